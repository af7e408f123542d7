//! What can happen in a network, and what that asks of its places and does to them.

use std::sync::Arc;

use super::{AutomatonId, Condition, EventId, PlaceId};

/// Something that can happen.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// As traces print it. Several events may have one name.
    pub name: String,
    /// Hidden inside a component, so that no label in a property matches it.
    pub internal: bool,
    pub effects: Vec<Effect>,
    /// True before the step. Its atoms are comparisons of tokens.
    pub guard: Condition,
    /// Made all at once, after the movers have left their states. Then the movers arrive, and the
    /// effects' changes are added.
    pub transfers: Vec<Transfer>,
    /// Where an action is split by the values that it reads, the first of its events.
    pub variant_of: Option<EventId>,
    /// The participants that only react to it. Each has an arc from every state.
    pub reacting: Vec<AutomatonId>,
    /// For reports: why its guard or its update leads to ERROR.
    pub fault: Option<Arc<str>>,
}

impl Event {
    pub fn has_guard(&self) -> bool {
        self.guard != Condition::TRUE
    }

    /// The places that its transfers read or write.
    pub fn transferred(&self) -> impl Iterator<Item = PlaceId> + '_ {
        self.transfers.iter().flat_map(|transfer| transfer.sources.iter().copied().chain([transfer.place]))
    }
}

/// What one event asks of one counter and does to it. An event has at most one per counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Effect {
    /// A counter's place number is its position in the list of counters.
    pub counter: PlaceId,
    /// The least value before the event. It is never negative, and below `-change` only where a
    /// transfer fills the counter.
    pub at_least: i64,
    /// The greatest value before the event: a `max`, a `zero` test or an inhibitor arc.
    pub at_most: Option<i64>,
    pub change: i64,
}

impl Effect {
    /// Whether the event may happen while the counter has this value.
    #[inline]
    pub fn allows(&self, value: i64) -> bool {
        value >= self.at_least && self.at_most.is_none_or(|limit| value <= limit)
    }
}

/// Gives a place the sum of some places, which without any is a reset. A source keeps its tokens
/// unless it has a transfer of its own. All are counters, or states of automata with copies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transfer {
    pub place: PlaceId,
    pub sources: Vec<PlaceId>,
}
