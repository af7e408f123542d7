//! Distinct index types, so that a state is never taken for an event.

use std::sync::Arc;

/// Declares a 32-bit index with a checked conversion from `usize`.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The identifier at this position.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("size limits keep indices within 32 bits"))
            }

            /// The position that this identifies.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use index_type;

index_type!(
    /// An event of a network.
    EventId
);
index_type!(
    /// An automaton of a network.
    AutomatonId
);
index_type!(
    /// A local state of one automaton.
    StateId
);
index_type!(
    /// Anything that holds tokens: the counters come first, then each automaton's states.
    PlaceId
);

impl StateId {
    /// Where every automaton starts.
    pub const INITIAL: Self = Self(0);
    /// The target of an arc that fails the whole run. It is not a state and has no place.
    pub const ERROR: Self = Self(u32::MAX);
}

/// A sorted set of events that is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EventSet(Arc<[EventId]>);

impl EventSet {
    /// Whether the event is a member.
    pub fn contains(&self, event: EventId) -> bool {
        self.0.binary_search(&event).is_ok()
    }

    /// The members in increasing order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = EventId> + Clone + '_ {
        self.0.iter().copied()
    }

    /// Whether there is no member.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<EventId> for EventSet {
    fn from_iter<I: IntoIterator<Item = EventId>>(events: I) -> Self {
        let mut events: Vec<_> = events.into_iter().collect();
        events.sort_unstable();
        events.dedup();
        Self(events.into())
    }
}
