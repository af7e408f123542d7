//! A network's incidence matrix, with its guards: what the equations of every segment have in common.
//!
//! A *flow* is anything that gets a count. The events come first. Then come the tokens that each
//! event transfers from each source, and then the arcs of those participants that have a choice of
//! arc; a participant's only arc needs no count of its own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{
    AutomatonId, Copies, Effect, EventId, Linear, LocalArc, Move, Network, Place, PlaceId, StateId, Step, Transfer,
    merge_terms, product,
};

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

/// What a flow counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowKind {
    Event(EventId),
    /// The tokens that the event finds in a place that it transfers, once the movers have left.
    Transfer(EventId, PlaceId),
    /// A move of this class.
    Arc(usize),
}

#[derive(Clone, Debug)]
pub struct Incidence {
    pub network: Arc<Network>,
    pub products: Vec<PartialProduct>,
    /// The places of each automaton, then of each product.
    pub owners: Vec<Range<usize>>,
    /// What each flow needs of places and does to them.
    pub effects: Vec<SmallVec<[Effect; 2]>>,
    /// The same by place: each flow that touches it, with the position among that flow's effects.
    pub touching: Vec<SmallVec<[(u32, u32); 2]>>,
    pub classes: Vec<Class>,
    /// The classes that are choices.
    pub choices: Vec<usize>,
    /// For each event its class in each participant, in their order, then in each product.
    pub event_classes: Vec<SmallVec<[u32; 2]>>,
    /// The event and the source of each flow that is a transfer, in order.
    pub transfers: Vec<(EventId, PlaceId)>,
    /// For each flow that is an arc, its class.
    arc_classes: Vec<u32>,
}

impl Incidence {
    pub fn new(network: Arc<Network>) -> Self {
        let mut incidence = Self {
            products: Vec::new(),
            owners: Vec::new(),
            effects: Vec::new(),
            touching: vec![SmallVec::new(); network.place_count()],
            classes: Vec::new(),
            choices: Vec::new(),
            event_classes: vec![SmallVec::new(); network.events().len()],
            transfers: Vec::new(),
            arc_classes: Vec::new(),
            network: Arc::clone(&network),
        };
        incidence.effects.resize(network.events().len(), SmallVec::new());
        for (flow, event) in network.events().iter().enumerate() {
            event.effects.iter().for_each(|&effect| incidence.add_effect(flow, effect));
        }
        network.event_ids().for_each(|event| incidence.add_transfers(event));
        for (id, automaton) in network.automaton_ids().zip(network.automata()) {
            incidence.add_owner(network.places_of(id), &automaton.alphabet, &automaton.arcs);
        }
        incidence
    }

    /// Each token of a source leaves it if it is filled anew, and arrives wherever it is summed.
    fn add_transfers(&mut self, event: EventId) {
        let network = Arc::clone(&self.network);
        let mut changes: BTreeMap<PlaceId, Vec<(PlaceId, i64)>> = BTreeMap::new();
        for Transfer { place, sources } in &network.event(event).transfers {
            changes.entry(*place).or_default().push((*place, -1));
            sources.iter().for_each(|&source| changes.entry(source).or_default().push((*place, 1)));
        }
        for (source, mut changes) in changes {
            merge_terms(&mut changes);
            if changes.is_empty() {
                continue;
            }
            let owner = |place| if let Place::State(id, _) = network.place(place) { Some(id) } else { None };
            let mut processes = changes.iter().filter_map(|&(place, change)| Some((owner(place)?, change))).collect();
            merge_terms(&mut processes);
            assert!(processes.is_empty(), "a transfer changes the number of an automaton's copies");
            if changes.iter().all(|&(place, _)| place != source) {
                changes.push((source, 0));
            }
            self.transfers.push((event, source));
            self.effects.push(SmallVec::new());
            for (counter, change) in changes {
                let effect = Effect { counter, at_least: i64::from(counter == source), at_most: None, change };
                self.add_effect(self.effects.len() - 1, effect);
            }
        }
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
        let places = self.place_count()..self.place_count() + product.tuples.len();
        self.touching.resize(places.end, SmallVec::new());
        self.add_owner(places, &product.alphabet, &product.arcs);
        self.products.push(PartialProduct { members: members.to_vec(), tuples: product.tuples });
        true
    }

    fn add_owner(&mut self, places: Range<usize>, alphabet: &[EventId], mut arcs: &[LocalArc]) {
        let (owner, first_place, first_class) = (self.owners.len(), places.start, self.classes.len());
        self.owners.push(places);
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
        self.touching[effect.counter.index()].push((narrow(flow), narrow(self.effects[flow].len())));
        self.effects[flow].push(effect);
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
        self.touching[place]
            .iter()
            .map(|&(flow, position)| (flow as usize, self.effects[flow as usize][position as usize]))
    }

    pub fn kind(&self, flow: usize) -> FlowKind {
        let Some(later) = flow.checked_sub(self.event_count()) else { return FlowKind::Event(EventId::new(flow)) };
        match self.transfers.get(later) {
            Some(&(event, source)) => FlowKind::Transfer(event, source),
            None => FlowKind::Arc(self.arc_classes[later - self.transfers.len()] as usize),
        }
    }

    pub fn is_transfer(&self, flow: usize) -> bool {
        matches!(self.kind(flow), FlowKind::Transfer(..))
    }

    /// The flows of an event's transfers, each with its source.
    pub fn transfers_of(&self, event: EventId) -> impl Iterator<Item = (usize, usize)> + '_ {
        let first = self.transfers.partition_point(|&(other, _)| other < event);
        let own = self.transfers[first..].iter().take_while(move |&&(other, _)| other == event);
        (self.event_count() + first..).zip(own.map(|(_, source)| source.index()))
    }

    /// Whether each flow's guard on the place says what is there after a step too. It does not if
    /// one step both transfers the place and tests or changes it.
    pub fn is_reversible(&self, place: usize) -> bool {
        let has_effect =
            |event: EventId| self.effects[event.index()].iter().any(|effect| effect.counter.index() == place);
        self.transfers.is_empty()
            || self.owner_of(place).is_some()
            || !self
                .effects_on(place)
                .any(|(flow, _)| matches!(self.kind(flow), FlowKind::Transfer(event, _) if has_effect(event)))
    }

    /// What each use of a flow adds to a sum of tokens, where that is not 0. `None` if it overflows.
    pub fn changes_of(&self, sum: &Linear) -> Option<BTreeMap<usize, i64>> {
        let mut changes = BTreeMap::new();
        for &(place, weight) in &sum.tokens {
            for (flow, effect) in self.effects_on(place.index()) {
                let change: &mut i64 = changes.entry(flow).or_default();
                *change = change.checked_add(weight.checked_mul(effect.change)?)?;
            }
        }
        changes.retain(|_, change| *change != 0);
        Some(changes)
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
            None => {
                let (network, id) = (&self.network, PlaceId::new(place));
                let is_open =
                    network.parameter(id).is_some() || network.derived().iter().any(|&(other, _)| other == id);
                (!is_open).then_some(network.counters()[place].initial)
            }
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
                .try_fold(self.initial(place)?, |most, (_, effect)| {
                    Some(most.max(effect.at_most?.checked_add(effect.change)?))
                }),
        }
    }
}

pub(super) fn narrow(index: usize) -> u32 {
    PlaceId::new(index).0
}
