//! Automata and counters that synchronise on events.
//!
//! An event happens when every participating automaton has an arc for it and every counter that it
//! touches is within the event's guard. A Petri net is the case with counters only.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Automaton, AutomatonId, Condition, Copies, EventId, EventSet, LocalArc, PlaceId, StateId};

/// A natural number that takes part in events: an FSP `counter` or a place of a net.
#[derive(Clone, Debug)]
pub struct Counter {
    pub name: String,
    pub initial: i64,
}

/// What one event asks of one counter and does to it. An event has at most one per counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Effect {
    /// A counter's place number is its position in the list of counters.
    pub counter: PlaceId,
    /// The least value before the event; never negative and never below `-change`.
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

/// Something that can happen.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// As traces print it. Only internal events may share a name with another event.
    pub name: String,
    /// Hidden inside a component, so that no label in a property matches it.
    pub internal: bool,
    pub effects: Vec<Effect>,
}

/// An automaton that an event needs.
#[derive(Clone, Debug)]
pub struct Participant {
    pub automaton: AutomatonId,
    arcs: Range<u32>,
}

/// What a place number stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Counter(usize),
    State(AutomatonId, StateId),
}

/// A place whose first value is any number from `least` up, as the first state of a `copies(any)` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub place: PlaceId,
    pub least: i64,
}

/// A concurrent design.
#[derive(Clone, Debug)]
pub struct Network {
    events: Vec<Event>,
    automata: Vec<Automaton>,
    counters: Vec<Counter>,
    participants: Vec<SmallVec<[Participant; 2]>>,
    /// Each automaton's first place, then the number of places.
    first_places: Vec<usize>,
    parameters: Vec<Parameter>,
    /// While one of these events is possible, no other happens. Empty without priority.
    pub preferred: EventSet,
    /// Where being stuck is proper termination and not deadlock. It mentions only tokens.
    pub termination: Condition,
}

impl Network {
    /// A network without priority in which every stuck state is a deadlock.
    pub fn new(events: Vec<Event>, automata: Vec<Automaton>, counters: Vec<Counter>) -> Self {
        let mut network = Self {
            participants: vec![SmallVec::new(); events.len()],
            first_places: vec![counters.len()],
            automata: Vec::with_capacity(automata.len()),
            events,
            counters,
            parameters: Vec::new(),
            preferred: EventSet::default(),
            termination: Condition::FALSE,
        };
        for automaton in automata {
            network.add_automaton(automaton);
        }
        network
    }

    /// Adds an automaton over existing events. No earlier identifier changes.
    pub fn add_automaton(&mut self, mut automaton: Automaton) -> AutomatonId {
        automaton.normalise();
        let id = AutomatonId::new(self.automata.len());
        let mut end = 0;
        for &event in &automaton.alphabet {
            let start = end;
            while automaton.arcs.get(end as usize).is_some_and(|arc| arc.event == event) {
                end += 1;
            }
            self.participants[event.index()].push(Participant { automaton: id, arcs: start..end });
        }
        if automaton.copies == Copies::Any {
            self.parameters.push(Parameter { place: PlaceId::new(self.place_count()), least: 1 });
        }
        self.first_places.push(self.place_count() + automaton.states.len());
        self.automata.push(automaton);
        id
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn automata(&self) -> &[Automaton] {
        &self.automata
    }

    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    #[inline]
    pub fn event(&self, id: EventId) -> &Event {
        &self.events[id.index()]
    }

    #[inline]
    pub fn automaton(&self, id: AutomatonId) -> &Automaton {
        &self.automata[id.index()]
    }

    pub fn event_ids(&self) -> impl ExactSizeIterator<Item = EventId> + Clone + use<> {
        (0..self.events.len()).map(EventId::new)
    }

    pub fn automaton_ids(&self) -> impl ExactSizeIterator<Item = AutomatonId> + Clone + use<> {
        (0..self.automata.len()).map(AutomatonId::new)
    }

    /// The automata that an event needs, in increasing order.
    #[inline]
    pub fn participants(&self, event: EventId) -> &[Participant] {
        &self.participants[event.index()]
    }

    /// A participant's explicit arcs for its event, sorted by source state.
    #[inline]
    pub fn arcs(&self, participant: &Participant) -> &[LocalArc] {
        let Range { start, end } = participant.arcs;
        &self.automaton(participant.automaton).arcs[start as usize..end as usize]
    }

    /// A participant's explicit arcs for its event from one state.
    pub fn arcs_from(&self, participant: &Participant, state: StateId) -> &[LocalArc] {
        let arcs = self.arcs(participant);
        let arcs = &arcs[arcs.partition_point(|arc| arc.from < state)..];
        &arcs[..arcs.iter().take_while(|arc| arc.from == state).count()]
    }

    /// Counters plus local states.
    pub fn place_count(&self) -> usize {
        self.first_places[self.automata.len()]
    }

    /// Places plus events: what most work on it grows with.
    pub fn size(&self) -> usize {
        self.place_count() + self.events.len()
    }

    /// The place that counts the processes in a local state.
    #[inline]
    pub fn place_of(&self, automaton: AutomatonId, state: StateId) -> PlaceId {
        PlaceId::new(self.first_places[automaton.index()] + state.index())
    }

    /// The place numbers of an automaton's states.
    #[inline]
    pub fn places_of(&self, automaton: AutomatonId) -> Range<usize> {
        self.first_places[automaton.index()]..self.first_places[automaton.index() + 1]
    }

    pub fn place(&self, id: PlaceId) -> Place {
        match self.first_places.partition_point(|&first| first <= id.index()).checked_sub(1) {
            None => Place::Counter(id.index()),
            Some(owner) => Place::State(AutomatonId::new(owner), StateId::new(id.index() - self.first_places[owner])),
        }
    }

    /// A counter's name, or `PROCESS.STATE`.
    pub fn place_name(&self, id: PlaceId) -> String {
        match self.place(id) {
            Place::Counter(index) => self.counters[index].name.clone(),
            Place::State(owner, state) => {
                let automaton = self.automaton(owner);
                format!("{}.{}", automaton.name, automaton.states[state.index()])
            }
        }
    }

    /// The places whose first value is left open, in increasing order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Whether it has more than one initial marking.
    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty()
    }

    /// Whether any step may lead to ERROR.
    pub fn can_fail(&self) -> bool {
        self.automata.iter().any(Automaton::can_fail)
    }
}
