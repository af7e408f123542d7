//! Properties that speak of all the events or all the places at once.

use std::sync::Arc;

use super::{Condition, EventSet, PlaceId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Global {
    /// Each action can happen.
    QuasiLive(Arc<[Named<EventSet>]>),
    /// From every reachable state, each action can happen.
    Live(Arc<[Named<EventSet>]>),
    /// One of the conditions is never true. Each is reachable exactly if its place can change.
    StablePlace(Arc<[Named<Condition>]>),
    /// The network is a workflow net with this sink, and starts with one token in its source. It can always
    /// still mark the sink, does so only with its last token, and has no dead event.
    Sound { sink: PlaceId },
}

/// With the name that an answer gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named<T> {
    pub name: String,
    pub item: T,
}
