//! Place/transition nets in PNML, and the Model Checking Contest's formula files.

mod arithmetic;
mod assemble;
mod document;
mod formula;
mod names;
mod page;
mod parts;
mod phrase;
mod query;
mod tapaal;
#[cfg(test)]
mod tests;
mod xml;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use xml::decode;

use crate::front::Question;
use crate::front::source::Diagnostic;
use crate::model::{EventId, Network, PlaceId};

/// A place or a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Place(PlaceId),
    Transition(EventId),
}

/// A net as a network of counters.
#[derive(Debug)]
pub struct Net {
    pub id: String,
    pub network: Arc<Network>,
    pub warnings: Vec<Diagnostic>,
    /// By id, those of reference nodes included.
    nodes: FxHashMap<Box<str>, Node>,
    /// The names that the network spells otherwise, and that stand for one node of their kind.
    respelled: Vec<(String, Node)>,
}

impl Net {
    /// The nodes under their names in the network.
    fn names(&self) -> impl Iterator<Item = (&str, Node)> {
        let places = self.network.counters().iter().enumerate();
        let places = places.map(|(index, counter)| (counter.name.as_str(), Node::Place(PlaceId::new(index))));
        places.chain(self.network.event_ids().map(|id| (self.network.event(id).name.as_str(), Node::Transition(id))))
    }

    /// What else a user may call the nodes, beside their names in the network.
    pub fn aliases(&self) -> impl Iterator<Item = (&str, Node)> {
        let ids = self.nodes.iter().map(|(id, &node)| (&**id, node));
        ids.chain(self.respelled.iter().map(|(name, node)| (name.as_str(), *node)))
    }
}

/// Reads a PNML document. `target` is the id of the net to take, needed if there are several.
pub fn read(file: &str, text: &str, target: Option<&str>) -> Result<Net, Diagnostic> {
    let locate = |fault: xml::Fault| fault.locate(file, text);
    let parts = document::read(text, target).map_err(locate)?;
    let net = assemble::net(&parts).map_err(locate)?;
    Ok(Net { warnings: parts.warnings.into_iter().map(locate).collect(), ..net })
}

/// Reads a contest formula file: one check for each property, named by its id.
pub fn formulas(file: &str, text: &str, net: &Net) -> Result<Vec<Question>, Diagnostic> {
    formula::read(text, net)
        .and_then(|properties| query::checks(properties, net, file, text))
        .map_err(|fault| fault.locate(file, text))
}

/// The ids in a contest formula file, which can be read without the net.
pub fn formula_ids(text: &str) -> Option<Vec<String>> {
    formula::ids(text).ok()
}
