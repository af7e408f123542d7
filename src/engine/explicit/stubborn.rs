//! Stubborn sets: the few enabled events that a search for one goal must try.
//!
//! A set starts from events of which every way to the goal has one. It is then closed, so that
//! events outside it cannot enable a member, and no enabled member disables one of them. On any way
//! to the goal the first member can therefore be taken first, and the goal comes a step nearer.
//! Priority breaks this argument, since there any event may disable any other.

use super::space::PackedNetwork;
use crate::model::{
    AutomatonId, Condition, EventId, Feature, Linear, Network, Place, PlaceId, Role, StateId, Valuation,
};

/// How many enabled events are tried as the start of a set when the goal is to get stuck.
const SEEDS: usize = 4;

/// Lists of events that enter a set together.
#[derive(Clone, Copy)]
enum Group {
    Raising(PlaceId),
    Lowering(PlaceId),
    /// For a counter, events that need tokens in it; for a local state, those with an arc from it.
    Needing(PlaceId),
    /// For a counter, events that need it low; for an initial local state, the whole alphabet.
    Limiting(PlaceId),
    Failing,
}

impl Group {
    fn index(self) -> usize {
        match self {
            Self::Failing => 0,
            Self::Raising(place) => 4 * place.index() + 1,
            Self::Lowering(place) => 4 * place.index() + 2,
            Self::Needing(place) => 4 * place.index() + 3,
            Self::Limiting(place) => 4 * place.index() + 4,
        }
    }
}

/// How the events of a network bear on each other.
#[derive(Debug)]
pub struct Dependencies {
    groups: Vec<Vec<EventId>>,
    can_fail: Vec<bool>,
}

impl Dependencies {
    /// `None` where an event may bear on another in a way that the groups do not show.
    pub fn new(network: &Network) -> Option<Self> {
        for feature in network.features() {
            match feature {
                Feature::Parameters | Feature::Actions => {}
                Feature::Priority | Feature::Guards | Feature::Transfers => return None,
            }
        }
        let mut groups = vec![Vec::new(); 4 * network.place_count() + 1];
        let mut can_fail = vec![false; network.events().len()];
        for event in network.event_ids() {
            let mut file = |member: bool, group: Group| {
                if member && groups[group.index()].last() != Some(&event) {
                    groups[group.index()].push(event);
                }
            };
            for effect in &network.event(event).effects {
                file(effect.change > 0, Group::Raising(effect.counter));
                file(effect.change < 0, Group::Lowering(effect.counter));
                file(effect.at_least > 0, Group::Needing(effect.counter));
                file(effect.at_most.is_some(), Group::Limiting(effect.counter));
            }
            for participant in network.participants(event) {
                let place = |state| network.place_of(participant.automaton, state);
                file(true, Group::Limiting(place(StateId::INITIAL)));
                can_fail[event.index()] |= network.automaton(participant.automaton).role == Role::Property;
                for arc in network.arcs(participant) {
                    file(true, Group::Needing(place(arc.from)));
                    if arc.to == StateId::ERROR {
                        can_fail[event.index()] = true;
                    } else if arc.to != arc.from {
                        file(true, Group::Lowering(place(arc.from)));
                        file(true, Group::Raising(place(arc.to)));
                    }
                }
            }
            file(can_fail[event.index()], Group::Failing);
        }
        Some(Self { groups, can_fail })
    }
}

/// Working memory for building sets.
#[derive(Debug, Default)]
pub struct Stubborn {
    /// A group or an event is in the current set if it bears this stamp.
    stamp: u64,
    group_stamps: Vec<u64>,
    event_stamps: Vec<u64>,
    pending: Vec<EventId>,
    chosen: Vec<EventId>,
    best: Vec<EventId>,
    /// Events examined, as a measure of cost.
    pub work: usize,
}

impl Stubborn {
    /// Drops from `enabled` the events that a search for the goal can do without in this state.
    pub fn reduce(
        &mut self,
        packed: &PackedNetwork,
        dependencies: &Dependencies,
        state: &[u64],
        goal: &Condition,
        enabled: &mut Vec<EventId>,
    ) {
        if enabled.len() < 2 || goal.holds(&packed.view(state)) {
            return;
        }
        self.group_stamps.resize(dependencies.groups.len(), 0);
        self.event_stamps.resize(dependencies.can_fail.len(), 0);
        self.best.clone_from(enabled);
        for &seed in enabled.iter().step_by(enabled.len().div_ceil(SEEDS)) {
            self.stamp += 1;
            self.pending.clear();
            self.chosen.clear();
            let mut closure = Closure { set: self, packed, dependencies, state, seed, seed_used: false };
            closure.approach(goal);
            let (smaller, seed_used) = (closure.close(), closure.seed_used);
            if smaller {
                std::mem::swap(&mut self.best, &mut self.chosen);
            }
            if !seed_used || self.best.len() <= 1 {
                break;
            }
        }
        enabled.clone_from(&self.best);
    }
}

struct Closure<'a> {
    set: &'a mut Stubborn,
    packed: &'a PackedNetwork<'a>,
    dependencies: &'a Dependencies,
    state: &'a [u64],
    /// The enabled event that is to be disabled, if the goal is to get stuck.
    seed: EventId,
    seed_used: bool,
}

impl Closure<'_> {
    fn add_event(&mut self, event: EventId) {
        if std::mem::replace(&mut self.set.event_stamps[event.index()], self.set.stamp) != self.set.stamp {
            self.set.pending.push(event);
        }
    }

    fn add(&mut self, group: Group) {
        if std::mem::replace(&mut self.set.group_stamps[group.index()], self.set.stamp) != self.set.stamp {
            let events = &self.dependencies.groups[group.index()];
            self.set.work += events.len() / 8;
            events.iter().for_each(|&event| self.add_event(event));
        }
    }

    fn cost(&self, group: Group) -> usize {
        let added = self.set.group_stamps[group.index()] == self.set.stamp;
        if added { 0 } else { self.dependencies.groups[group.index()].len() }
    }

    /// The events of which one is the automaton's next.
    fn next_moves(&self, id: AutomatonId) -> Group {
        let network = self.packed.network;
        if network.automaton(id).is_single() && network.automaton(id).role != Role::Property {
            Group::Needing(network.place_of(id, StateId(self.packed.layout.local(id).get(self.state) as u32)))
        } else {
            Group::Limiting(network.place_of(id, StateId::INITIAL))
        }
    }

    /// Adds events of which one must happen before a false condition becomes true.
    fn approach(&mut self, goal: &Condition) {
        let view = self.packed.view(self.state);
        match goal {
            Condition::NonNegative(sum) => self.raise(sum),
            Condition::Enabled(events) => events.iter().for_each(|event| self.add_event(event)),
            Condition::Stuck => {
                self.seed_used = true;
                self.disable(self.seed);
            }
            Condition::Failed => self.add(Group::Failing),
            Condition::Not(inner) => match &**inner {
                Condition::Enabled(events) => {
                    self.add(Group::Failing);
                    events.iter().find(|&event| view.enabled(event)).into_iter().for_each(|event| self.disable(event));
                }
                other => self.approach(&!other.clone()),
            },
            Condition::All(parts) => {
                parts.iter().find(|part| !part.holds(&view)).into_iter().for_each(|part| self.approach(part));
            }
            Condition::Any(parts) => parts.iter().for_each(|part| self.approach(part)),
        }
    }

    fn raise(&mut self, sum: &Linear) {
        self.set.work += sum.tokens.len() / 4;
        for &(place, weight) in &sum.tokens {
            if weight > 0 {
                self.add(Group::Raising(place));
            } else if self.packed.layout.tokens(self.state, place) > 0 {
                self.add(Group::Lowering(place));
                if matches!(self.packed.network.place(place), Place::State(..)) {
                    self.add(Group::Failing);
                }
            }
        }
    }

    /// Adds every event that could be the first to disable an enabled one, ERROR aside.
    fn disable(&mut self, event: EventId) {
        for effect in &self.packed.network.event(event).effects {
            if effect.at_least > 0 {
                self.add(Group::Lowering(effect.counter));
            }
            if effect.at_most.is_some() {
                self.add(Group::Raising(effect.counter));
            }
        }
        for participant in self.packed.network.participants(event) {
            self.add(self.next_moves(participant.automaton));
        }
    }

    /// Closes the set, and says whether it has fewer enabled events than the best so far.
    fn close(&mut self) -> bool {
        let (packed, state) = (self.packed, self.state);
        while let Some(event) = self.set.pending.pop() {
            self.set.work += 1;
            if let Some(enablers) = self.cheapest_enablers(event) {
                self.add(enablers);
                continue;
            }
            let participants = packed.network.participants(event);
            let fails =
                |participant| packed.find_move(state, participant, |local| local.to == StateId::ERROR).is_some();
            self.set.chosen.push(event);
            // A step to ERROR disables everything.
            if self.set.chosen.len() >= self.set.best.len()
                || self.dependencies.can_fail[event.index()] && participants.iter().any(fails)
            {
                return false;
            }
            for effect in packed.network.event(event).effects.iter().filter(|effect| effect.change != 0) {
                self.add(if effect.change < 0 { Group::Needing } else { Group::Limiting }(effect.counter));
            }
            participants.iter().for_each(|participant| self.add(self.next_moves(participant.automaton)));
        }
        true
    }

    /// Events of which one must happen before this one can; `None` if it is enabled.
    fn cheapest_enablers(&self, event: EventId) -> Option<Group> {
        let (packed, state) = (self.packed, self.state);
        let counters = packed.network.event(event).effects.iter().filter_map(|effect| {
            let value = packed.layout.tokens(state, effect.counter);
            let remedy = if value < effect.at_least { Group::Raising } else { Group::Lowering };
            (!effect.allows(value)).then(|| remedy(effect.counter))
        });
        let waiting = packed.network.participants(event).iter().filter(|part| !packed.is_ready(state, part));
        counters.chain(waiting.map(|part| self.next_moves(part.automaton))).min_by_key(|&group| self.cost(group))
    }
}
