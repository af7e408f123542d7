//! A network's incidence matrix, with its guards: what the equations of every segment have in common.
//!
//! A *flow* is anything that gets a count. The events come first. Then come the arcs of those
//! participants that have a choice of arc; a participant's only arc needs no count of its own.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{AutomatonId, Copies, Effect, EventId, LocalArc, Move, Network, PlaceId, StateId, Step, product};

/// No product has more arcs than this.
const PRODUCT_ARC_LIMIT: usize = 50_000;

/// The events that one automaton cannot tell apart: they have the same arcs.
///
/// Counting each arc once for the whole class loses nothing, since any split of the totals among
/// the events is possible. It keeps a lock with N clients linear in N.
#[derive(Clone, Debug)]
pub struct Class {
    /// An automaton of the network, or past them a product.
    pub owner: usize,
    pub events: SmallVec<[EventId; 2]>,
    /// Sorted; without those to ERROR.
    pub moves: SmallVec<[Move; 1]>,
    /// The states with an explicit arc to ERROR.
    pub failing: Vec<StateId>,
    /// One flow per move, unless there is exactly one move.
    pub flows: Range<usize>,
}

impl Class {
    /// Whether the moves have flows of their own, tied to the events by a row.
    pub fn is_choice(&self) -> bool {
        self.moves.len() != 1
    }

    /// The flow of a move, if it has one of its own.
    pub fn flow_of(&self, local: Move) -> Option<usize> {
        let position = self.moves.binary_search_by_key(&(local.from, local.to), |other| (other.from, other.to)).ok()?;
        self.is_choice().then_some(self.flows.start + position)
    }

    /// The states with an explicit arc, in order.
    pub fn sources(&self) -> Vec<StateId> {
        self.moves.iter().map(|local| local.from).merge(self.failing.iter().copied()).dedup().collect()
    }
}

/// The product of a few automata, added beside them.
///
/// Every run without ERROR is a run of the product too, so its equations hold as well. They see
/// the order in which the members synchronise, which the members' own equations do not.
#[derive(Clone, Debug)]
pub struct PartialProduct {
    pub members: Vec<AutomatonId>,
    pub tuples: Vec<Vec<StateId>>,
}

#[derive(Clone, Debug)]
pub struct Incidence {
    pub network: Arc<Network>,
    pub products: Vec<PartialProduct>,
    /// The places of each automaton, then of each product.
    pub owners: Vec<Range<usize>>,
    /// What each flow needs of places and does to them.
    pub effects: Vec<SmallVec<[Effect; 2]>>,
    /// The same by place: each flow that touches it.
    pub touching: Vec<SmallVec<[u32; 4]>>,
    pub classes: Vec<Class>,
    /// The classes that are choices.
    pub choices: Vec<usize>,
    /// For each event its class in each participant, in their order, then in each product.
    pub event_classes: Vec<SmallVec<[u32; 2]>>,
    /// For each flow past the events, its class.
    arc_classes: Vec<u32>,
}

impl Incidence {
    pub fn new(network: Arc<Network>) -> Self {
        let mut incidence = Self {
            products: Vec::new(),
            owners: Vec::new(),
            effects: Vec::new(),
            touching: vec![SmallVec::new(); network.counters().len()],
            classes: Vec::new(),
            choices: Vec::new(),
            event_classes: vec![SmallVec::new(); network.events().len()],
            arc_classes: Vec::new(),
            network: Arc::clone(&network),
        };
        incidence.effects.resize(network.events().len(), SmallVec::new());
        for (flow, event) in network.events().iter().enumerate() {
            event.effects.iter().for_each(|&effect| incidence.add_effect(flow, effect));
        }
        for automaton in network.automata() {
            incidence.add_owner(automaton.states.len(), &automaton.alphabet, &automaton.arcs);
        }
        incidence
    }

    /// Adds the product of some single automata, given in increasing order. No earlier number
    /// changes. Returns false, and adds nothing, if they are not such or have over `arc_limit` arcs.
    pub fn add_product(&mut self, members: &[AutomatonId], arc_limit: usize) -> bool {
        let network = Arc::clone(&self.network);
        let is_single =
            |id: &AutomatonId| network.automata().get(id.index()).is_some_and(|automaton| automaton.is_single());
        if !members.is_sorted_by(|a, b| a < b) || !members.iter().all(is_single) {
            return false;
        }
        let Some(mut product) = product(&network, members, arc_limit.min(PRODUCT_ARC_LIMIT)) else { return false };
        product.arcs.sort_unstable();
        self.add_owner(product.tuples.len(), &product.alphabet, &product.arcs);
        self.products.push(PartialProduct { members: members.to_vec(), tuples: product.tuples });
        true
    }

    fn add_owner(&mut self, states: usize, alphabet: &[EventId], mut arcs: &[LocalArc]) {
        let (owner, first_place, first_class) = (self.owners.len(), self.place_count(), self.classes.len());
        self.owners.push(first_place..first_place + states);
        self.touching.resize(first_place + states, SmallVec::new());
        let mut known: FxHashMap<SmallVec<[Move; 1]>, usize> = FxHashMap::default();
        for &event in alphabet {
            let (own, rest) = arcs.split_at(arcs.partition_point(|arc| arc.event == event));
            arcs = rest;
            let all_moves = own.iter().map(|arc| Move { from: arc.from, to: arc.to }).collect();
            let class = *known.entry(all_moves).or_insert_with_key(|all_moves| {
                let moves = all_moves.iter().filter(|local| local.to != StateId::ERROR).copied().collect();
                let failing =
                    all_moves.iter().filter(|local| local.to == StateId::ERROR).map(|local| local.from).collect();
                self.classes.push(Class { owner, events: SmallVec::new(), moves, failing, flows: 0..0 });
                self.classes.len() - 1
            });
            self.classes[class].events.push(event);
            self.event_classes[event.index()].push(narrow(class));
        }
        for index in first_class..self.classes.len() {
            let Class { events, moves, .. } = self.classes[index].clone();
            if self.classes[index].is_choice() {
                let flows = self.effects.len()..self.effects.len() + moves.len();
                self.effects.resize(flows.end, SmallVec::new());
                self.arc_classes.extend(flows.clone().map(|_| narrow(index)));
                flows.clone().zip(moves).for_each(|(flow, local)| self.add_move(flow, first_place, local));
                self.classes[index].flows = flows;
                self.choices.push(index);
            } else {
                events.iter().for_each(|event| self.add_move(event.index(), first_place, moves[0]));
            }
        }
    }

    fn add_move(&mut self, flow: usize, first_place: usize, local: Move) {
        let effect = |state: StateId, at_least, change| Effect {
            counter: PlaceId::new(first_place + state.index()),
            at_least,
            at_most: None,
            change,
        };
        if local.from == local.to {
            self.add_effect(flow, effect(local.from, 1, 0));
        } else {
            self.add_effect(flow, effect(local.from, 1, -1));
            self.add_effect(flow, effect(local.to, 0, 1));
        }
    }

    fn add_effect(&mut self, flow: usize, effect: Effect) {
        self.effects[flow].push(effect);
        self.touching[effect.counter.index()].push(narrow(flow));
    }

    pub fn place_count(&self) -> usize {
        self.touching.len()
    }

    pub fn flow_count(&self) -> usize {
        self.effects.len()
    }

    pub fn event_count(&self) -> usize {
        self.event_classes.len()
    }

    /// Each flow that touches a place, with its effect there.
    pub fn effects_on(&self, place: usize) -> impl Iterator<Item = (usize, Effect)> + '_ {
        self.touching[place].iter().filter_map(move |&flow| {
            let effect = self.effects[flow as usize].iter().find(|effect| effect.counter.index() == place)?;
            Some((flow as usize, *effect))
        })
    }

    /// The class of a flow that is an arc.
    pub fn arc_class(&self, flow: usize) -> Option<usize> {
        Some(self.arc_classes[flow.checked_sub(self.event_count())?] as usize)
    }

    /// An event's class in each participant, then in each product.
    pub fn classes_of(&self, event: EventId) -> impl Iterator<Item = &Class> + Clone {
        self.event_classes[event.index()].iter().map(|&class| &self.classes[class as usize])
    }

    /// An event's class in each participant.
    pub fn participant_classes(&self, event: EventId) -> impl Iterator<Item = &Class> + Clone {
        self.classes_of(event).take(self.network.participants(event).len())
    }

    /// The flows that a step uses, products aside.
    pub fn flows_of<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = usize> + 'a {
        let arcs =
            self.participant_classes(step.event).zip(&step.moves).filter_map(|(class, local)| class.flow_of(*local));
        std::iter::once(step.event.index()).chain(arcs)
    }

    /// The automaton or product that a place is a state of.
    pub fn owner_of(&self, place: usize) -> Option<usize> {
        self.owners.partition_point(|places| places.start <= place).checked_sub(1)
    }

    /// How many processes an automaton or product stands for.
    pub fn copies(&self, owner: usize) -> Copies {
        self.network.automata().get(owner).map_or(Copies::One, |automaton| automaton.copies)
    }

    /// The tokens that a place starts with, unless parameters decide that.
    pub fn initial(&self, place: usize) -> Option<i64> {
        match self.owner_of(place) {
            None => Some(self.network.counters()[place].initial),
            Some(owner) if self.owners[owner].start == place => self.capacity(place),
            Some(_) => Some(0),
        }
    }

    /// The most tokens that a place can hold, where its kind or its guards say so.
    pub fn capacity(&self, place: usize) -> Option<i64> {
        match self.owner_of(place).map(|owner| self.copies(owner)) {
            Some(Copies::One) => Some(1),
            Some(Copies::Many(size)) => Some(size),
            Some(Copies::Any | Copies::Derived) => None,
            None => self
                .effects_on(place)
                .filter(|(_, effect)| effect.change > 0)
                .try_fold(self.network.counters()[place].initial, |most, (_, effect)| {
                    Some(most.max(effect.at_most?.checked_add(effect.change)?))
                }),
        }
    }
}

pub(super) fn narrow(index: usize) -> u32 {
    PlaceId::new(index).0
}
