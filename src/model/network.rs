//! Automata and counters that synchronise on events.
//!
//! An event happens when every participating automaton has an arc for it, every counter that it
//! touches is within its bounds, and its guard is true. A Petri net is the case with counters only.

use std::ops::Range;

use smallvec::SmallVec;

use super::validation::{validate_automaton, validate_event, validate_tokens};
use super::{
    Automaton, AutomatonId, Channel, Condition, Copies, Event, EventId, EventSet, Feature, Linear, LocalArc, Move,
    PlaceId, Role, StateId, Variable,
};

/// A natural number that takes part in events: an FSP `counter` or a place of a net.
#[derive(Clone, Debug)]
pub struct Counter {
    pub name: String,
    pub initial: i64,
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
    derived: Vec<(PlaceId, Linear)>,
    assumption: Condition,
    /// Those that the events have, which never change.
    event_features: Vec<Feature>,
    /// While one of these events is possible, no other happens. Empty without priority.
    pub preferred: EventSet,
    /// Where being stuck is proper termination and not deadlock. It mentions only tokens.
    pub termination: Condition,
    /// If given, fairness is assumed of these events alone.
    pub fair: Option<EventSet>,
    /// What the user claims of every reachable state. None is believed until it is proved.
    pub lemmas: Vec<Condition>,
    pub variables: Vec<Variable>,
    pub channels: Vec<Channel>,
    /// Sets of places that the file says hold at most one token between them. Only a hint.
    pub units: Vec<Vec<PlaceId>>,
}

impl Network {
    /// A network without priority in which every stuck state is a deadlock. It panics if the parts do
    /// not fit together.
    pub fn new(mut events: Vec<Event>, automata: Vec<Automaton>, counters: Vec<Counter>) -> Self {
        events.iter_mut().for_each(guard_transfers);
        let mut network = Self {
            participants: vec![SmallVec::new(); events.len()],
            first_places: vec![counters.len()],
            automata: Vec::with_capacity(automata.len()),
            counters,
            parameters: Vec::new(),
            derived: Vec::new(),
            assumption: Condition::TRUE,
            fair: None,
            event_features: features_of(&events),
            lemmas: Vec::new(),
            variables: Vec::new(),
            channels: Vec::new(),
            units: Vec::new(),
            preferred: EventSet::default(),
            termination: Condition::FALSE,
            events,
        };
        for automaton in automata {
            network.add_automaton(automaton);
        }
        assert!(network.counters.iter().all(|counter| counter.initial >= 0), "a counter starts below 0");
        network.events.iter().for_each(|event| validate_event(&network, event));
        network
    }

    /// Opens the first values of more places, beside those of each `copies(any)`.
    pub fn set_initial(&mut self, parameters: Vec<Parameter>, derived: Vec<(PlaceId, Linear)>, assumption: Condition) {
        self.parameters.extend(parameters);
        self.parameters.sort_unstable_by_key(|parameter| parameter.place);
        self.parameters.dedup();
        let is_parameter = |place| self.parameter(place).is_some();
        validate_tokens(&assumption, is_parameter);
        for (_, sum) in &derived {
            validate_tokens(&Condition::NonNegative(sum.clone()), is_parameter);
        }
        (self.derived, self.assumption) = (derived, assumption);
    }

    /// The network without parameters that starts from these values. No identifier changes.
    pub fn instance(&self, values: &[(PlaceId, i64)]) -> Self {
        let tokens = self.initial_tokens(values);
        let mut network = self.clone();
        (network.parameters, network.derived, network.assumption) = <_>::default();
        for (counter, &initial) in network.counters.iter_mut().zip(&tokens) {
            counter.initial = initial;
        }
        for (automaton, &first) in network.automata.iter_mut().zip(&self.first_places) {
            if !automaton.is_single() {
                automaton.copies = Copies::Many(tokens[first]);
            }
        }
        network
    }

    /// The same network, with these tokens in its counters at the start.
    pub fn with_tokens(&self, tokens: &[i64]) -> Self {
        let mut network = self.clone();
        for (counter, &initial) in network.counters.iter_mut().zip(tokens) {
            counter.initial = initial;
        }
        network
    }

    /// The tokens at the start. A parameter that is not given has its least value.
    pub fn initial_tokens(&self, values: &[(PlaceId, i64)]) -> Vec<i64> {
        let mut tokens: Vec<_> = self.counters.iter().map(|counter| counter.initial).collect();
        tokens.resize(self.place_count(), 0);
        for (automaton, &first) in self.automata.iter().zip(&self.first_places) {
            tokens[first] = if let Copies::Many(size) = automaton.copies { size } else { 1 };
        }
        for parameter in &self.parameters {
            tokens[parameter.place.index()] = parameter.least;
        }
        for &(place, value) in values {
            if let Some(parameter) = self.parameter(place) {
                tokens[place.index()] = value.max(parameter.least);
            }
        }
        for (place, sum) in &self.derived {
            let value = sum.tokens_value(&|place| tokens[place.index()]);
            tokens[place.index()] = i64::try_from(value).expect("a first value is past 64 bits");
        }
        tokens
    }

    /// Whether the network can start from these values.
    pub fn allows_values(&self, values: &[(PlaceId, i64)]) -> bool {
        let value = |place| {
            let least = self.parameter(place).map_or(0, |parameter| parameter.least);
            values.iter().rfind(|given| given.0 == place).map_or(least, |given| given.1.max(least))
        };
        let is_natural = |(_, sum): &(_, Linear)| (0..=i64::MAX.into()).contains(&sum.tokens_value(&value));
        self.assumption.holds_of_tokens(&value) && self.derived.iter().all(is_natural)
    }

    /// Adds an automaton over existing events. No earlier identifier changes.
    pub fn add_automaton(&mut self, mut automaton: Automaton) -> AutomatonId {
        automaton.normalise();
        validate_automaton(&automaton, self.events.len());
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

    /// A participant's moves from one state, with the implicit one of a property to ERROR.
    pub fn moves_from(&self, participant: &Participant, from: StateId) -> impl Iterator<Item = Move> + Clone + use<'_> {
        let arcs = self.arcs_from(participant, from);
        let fails = arcs.is_empty() && self.automaton(participant.automaton).role == Role::Property;
        arcs.iter().map(|arc| arc.to).chain(fails.then_some(StateId::ERROR)).map(move |to| Move { from, to })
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

    pub fn parameter(&self, place: PlaceId) -> Option<Parameter> {
        Some(self.parameters[self.parameters.binary_search_by_key(&place, |parameter| parameter.place).ok()?])
    }

    /// The places whose first value is a sum over those of the parameters.
    pub fn derived(&self) -> &[(PlaceId, Linear)] {
        &self.derived
    }

    /// What the parameters' first values satisfy. Some do, and none makes a derived value negative.
    pub fn assumption(&self) -> &Condition {
        &self.assumption
    }

    /// Whether the place holds the idle members of a `copies(any)`, and more of them never disable a step.
    pub fn is_supply(&self, place: PlaceId) -> bool {
        let is_any =
            matches!(self.place(place), Place::State(id, StateId::INITIAL) if self.automaton(id).copies == Copies::Any);
        let lowers = |atom: &Condition| matches!(atom, Condition::NonNegative(sum) if sum.tokens.iter().any(|term| term.0 == place && term.1 < 0));
        let minds = |event: &Event| event.transferred().any(|other| other == place) || event.guard.atoms().any(lowers);
        is_any && !self.events.iter().any(minds)
    }

    /// The first event of the action that this one is a variant of, or else itself.
    pub fn action(&self, event: EventId) -> EventId {
        self.event(event).variant_of.unwrap_or(event)
    }

    /// What fairness is assumed of. An action is enabled if one of its events is, and likewise taken.
    pub fn fair_actions(&self) -> Vec<EventSet> {
        let mut actions = vec![Vec::new(); self.events.len()];
        for event in self.event_ids().filter(|&event| self.fair.as_ref().is_none_or(|fair| fair.contains(event))) {
            actions[self.action(event).index()].push(event);
        }
        actions.into_iter().filter(|events| !events.is_empty()).map(EventSet::from_iter).collect()
    }

    /// What it has beyond automata and counters. [`Feature::Actions`] matters only under fairness.
    pub fn features(&self) -> Vec<Feature> {
        let is_named = |parameter: &Parameter| parameter.place.index() < self.counters.len();
        let mut features = self.event_features.clone();
        if !self.preferred.is_empty() {
            features.push(Feature::Priority);
        }
        if self.parameters.iter().any(is_named) || self.automata.iter().any(|one| one.copies == Copies::Derived) {
            features.push(Feature::Parameters);
        }
        if self.fair.is_some() && !features.contains(&Feature::Actions) {
            features.push(Feature::Actions);
        }
        features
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

fn features_of(events: &[Event]) -> Vec<Feature> {
    let is_variant = |(index, event): (usize, &Event)| event.variant_of.is_some_and(|first| first.index() != index);
    let present = [
        (Feature::Guards, events.iter().any(Event::has_guard)),
        (Feature::Transfers, events.iter().any(|event| !event.transfers.is_empty())),
        (Feature::Actions, events.iter().enumerate().any(is_variant)),
    ];
    present.into_iter().filter(|&(_, is_present)| is_present).map(|(feature, _)| feature).collect()
}

/// Makes an event wait where a counter that it fills would end below zero.
fn guard_transfers(event: &mut Event) {
    for transfer in &event.transfers {
        let Some(effect) = event.effects.iter().find(|effect| effect.counter == transfer.place) else { continue };
        let needed = event.effects.iter().filter(|other| transfer.sources.contains(&other.counter));
        if needed.map(|other| i128::from(other.at_least)).sum::<i128>() + i128::from(effect.change) < 0 {
            let tokens = transfer.sources.iter().map(|&source| (source, 1)).collect();
            let enough = Condition::at_least(Linear { tokens, constant: effect.change, counts: Vec::new() }, 0);
            event.guard = Condition::all([std::mem::take(&mut event.guard), enough]);
        }
    }
}
