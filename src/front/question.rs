//! A check as the user knows it.

use std::sync::Arc;

use crate::front::source::Diagnostic;
use crate::model::{Check, EventSet, Linear, Network, Query};

/// One named check, with what reports say about it.
#[derive(Clone, Debug)]
pub struct Question {
    pub name: String,
    /// The name that it shares with others that differ only in indices.
    pub family: Option<String>,
    /// The property as `-p` would take it, and then the values of a family's indices.
    pub text: String,
    /// What `text` may need from property files: their constants, sets, fluents, durations and assertions.
    pub declarations: Arc<str>,
    /// What the property asks, in plain words.
    pub meaning: String,
    /// Likely mistakes in the property.
    pub warnings: Vec<Diagnostic>,
    /// The quantities that the property mentions, as written, for display along a trace.
    pub watched: Vec<(String, Linear)>,
    /// The events without which the check holds vacuously, with their label as written.
    pub opening: Option<(String, EventSet)>,
    /// The model's own network, shared between questions, or a copy with observers added.
    pub network: Arc<Network>,
    pub query: Query,
}

impl Question {
    /// A question with nothing to display but its name.
    pub fn new(name: impl Into<String>, network: Arc<Network>, query: Query) -> Self {
        let (text, declarations, meaning, warnings, watched) = <_>::default();
        Self {
            name: name.into(),
            family: None,
            text,
            declarations,
            meaning,
            warnings,
            watched,
            opening: None,
            network,
            query,
        }
    }

    /// All that the engines see of it.
    pub fn check(&self) -> Check {
        Check::new(Arc::clone(&self.network), self.query.clone())
    }
}
