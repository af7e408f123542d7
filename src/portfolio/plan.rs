//! Which strategies run, and with what share of the time.

use std::sync::Arc;

use super::{Engine, Options};
use crate::evidence::Board;
use crate::schedule::Team;

/// Holds what the strategies share between one list of checks and the next.
pub(super) struct Planner {
    engine: Engine,
}

impl Planner {
    pub fn new(options: &Options) -> Self {
        Self { engine: options.engine }
    }

    pub fn teams(&self, _board: &Arc<Board>) -> Vec<Team> {
        match self.engine {
            Engine::Auto | Engine::Flow | Engine::Reach => Vec::new(),
        }
    }
}
