//! One process, or a group of identical ones, as a labelled graph.

use std::sync::Arc;

use super::{EventId, StateId};

/// A labelled transition of one automaton. The field order is the sort order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalArc {
    pub event: EventId,
    pub from: StateId,
    /// May be [`StateId::ERROR`].
    pub to: StateId,
}

/// How many processes run an automaton. Exactly one of them takes part in each of its events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Copies {
    #[default]
    One,
    /// A fixed number.
    Many(i64),
    /// Every number from 1 up, chosen separately for each such automaton.
    Any,
    /// As many as `Network::derived` or `Network::parameters` says of its first state. It may be 0.
    Derived,
}

/// What an automaton is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Process,
    /// An FSP `property`: an event of its alphabet with no arc from the current state leads to
    /// ERROR. Those arcs stay implicit, since there are states × events of them.
    Property,
    /// Added for one check, as a fluent is. It has an arc for every event of its alphabet in
    /// every state, so it never changes which runs exist, and reports leave it out.
    Observer,
    /// Holds a variable's value or a channel's messages. Reports show those in its place.
    Data,
}

/// A process that starts in [`StateId::INITIAL`].
#[derive(Clone, Debug, Default)]
pub struct Automaton {
    pub name: String,
    /// One name per state, shared between the instances of a definition.
    pub states: Arc<[String]>,
    /// `Network::new` sorts these and drops repeats.
    pub arcs: Vec<LocalArc>,
    /// The events that need this automaton. `Network::new` adds those of the arcs and sorts.
    pub alphabet: Vec<EventId>,
    pub copies: Copies,
    pub role: Role,
}

impl Automaton {
    /// Whether exactly one process runs it, so that it has a current state.
    pub fn is_single(&self) -> bool {
        self.copies == Copies::One
    }

    /// Whether some step of it may lead to ERROR.
    pub fn can_fail(&self) -> bool {
        self.role == Role::Property || self.arcs.iter().any(|arc| arc.to == StateId::ERROR)
    }

    pub(super) fn normalise(&mut self) {
        self.arcs.sort_unstable();
        self.arcs.dedup();
        self.alphabet.extend(self.arcs.iter().map(|arc| arc.event));
        self.alphabet.sort_unstable();
        self.alphabet.dedup();
    }
}
