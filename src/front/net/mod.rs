//! A Petri net as the readers of PNML and of `.spec` files hand it on.

pub mod coloured;
mod workflow;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use coloured::Folding;
pub use workflow::Workflow;

use crate::front::source::Diagnostic;
use crate::model::{Condition, Effect, EventId, Linear, Network, PlaceId};

/// Leaves room to add several such numbers in 64 bits.
pub const NUMBER_LIMIT: i64 = 1_000_000_000_000_000_000;

/// A place or a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Place(PlaceId),
    Transition(EventId),
}

/// A network of counters, with the names of its nodes.
#[derive(Clone, Debug)]
pub struct Net {
    pub id: String,
    pub network: Arc<Network>,
    pub warnings: Vec<Diagnostic>,
    /// The markings that `safe` forbids, if the file names any.
    pub targets: Option<Condition>,
    /// By id, those of reference nodes included.
    pub nodes: FxHashMap<Box<str>, Node>,
    /// The names that the network spells otherwise, and that stand for one node of their kind.
    pub respelled: Vec<(String, Node)>,
    /// If it stands for a coloured net.
    pub folding: Option<Arc<Folding>>,
    /// Properties know only the coloured names.
    pub hides_own_names: bool,
}

impl Net {
    /// A net whose nodes have no names but those in the network.
    pub fn new(id: String, network: Network) -> Self {
        let (warnings, targets, nodes, respelled, folding) = <_>::default();
        Self { id, network: Arc::new(network), warnings, targets, nodes, respelled, folding, hides_own_names: false }
    }

    pub fn has_no_tokens(&self) -> bool {
        let places = self.network.counters();
        self.targets.is_none() && !places.is_empty() && places.iter().all(|place| place.initial == 0)
    }

    /// Whether it is a workflow net with no tokens, or just one in its source.
    pub fn is_workflow_at_start(&self) -> bool {
        let mut tokens = self.network.counters().iter().map(|counter| counter.initial).filter(|&tokens| tokens > 0);
        self.folding.is_none()
            && matches!((tokens.next(), tokens.next()), (None | Some(1), None))
            && Workflow::of(&self.network).is_ok_and(|workflow| workflow.is_at_start(&self.network))
    }

    /// The nodes under their names in the network.
    pub fn names(&self) -> impl Iterator<Item = (&str, Node)> {
        let places = self.network.counters().iter().enumerate();
        let places = places.map(|(index, counter)| (counter.name.as_str(), Node::Place(PlaceId::new(index))));
        places.chain(self.network.event_ids().map(|id| (self.network.event(id).name.as_str(), Node::Transition(id))))
    }

    /// What else a user may call the nodes, beside their names in the network.
    pub fn aliases(&self) -> impl Iterator<Item = (&str, Node)> {
        let ids = self.nodes.iter().map(|(id, &node)| (&**id, node));
        let respelled = self.respelled.iter().map(|(name, node)| (name.as_str(), *node));
        ids.chain(respelled).chain(self.folding.iter().flat_map(|folding| folding.members()))
    }
}

/// The effect's place is within its bounds.
pub fn within(effect: &Effect) -> Condition {
    let at_least =
        |least| Condition::at_least(Linear { tokens: vec![(effect.counter, 1)], ..Linear::default() }, least);
    let floor = (effect.at_least > 0).then(|| at_least(effect.at_least));
    Condition::all(floor.into_iter().chain(effect.at_most.map(|most| !at_least(most + 1))))
}
