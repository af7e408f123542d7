//! Finds siphons that a candidate breaks: first the largest one, then small parts of it.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::engine::flow::candidate::Candidate;
use crate::kernel::encode::{Class, FlowKind, Incidence};
use crate::kernel::ilp::LIMIT;
use crate::kernel::proof::{Direction, Lemma, PlaceBound, Siphon};
use crate::model::PlaceId;

/// A search goes on past this many siphons only until they have so many entries for each flow.
const ENOUGH_SIPHONS: usize = 12;
const SIZE_PER_FLOW: usize = 32;
const MANY_DEAD_FLOWS: usize = 50;

/// Which flows may cross a bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usable {
    AllFlows,
    UsedFlows,
}

/// The greatest siphon. Every place starts bounded at its value on entry, and a bound is dropped
/// once a usable flow can cross it.
struct Greatest<'a> {
    incidence: &'a Incidence,
    direction: Direction,
    entry: Vec<i64>,
    usable: FixedBitSet,
    /// Two bits a place, for its upper and its lower bound.
    dropped: FixedBitSet,
}

pub fn siphons(candidate: &Candidate, segment: usize, direction: Direction, which: Usable) -> Vec<Lemma> {
    let incidence = &*candidate.encoding.incidence;
    let flows = candidate.flows(segment);
    let (entry, exit) = direction.ends(segment);
    let mut usable = FixedBitSet::with_capacity(flows.len());
    usable.extend(
        (0..flows.len())
            .filter(|&flow| flows[flow] > 0 || (which == Usable::AllFlows && !candidate.is_forbidden(segment, flow))),
    );
    let mut dropped = FixedBitSet::with_capacity(2 * incidence.place_count());
    for place in
        (0..incidence.network.counters().len()).filter(|&place| !direction.may_read(incidence, PlaceId::new(place)))
    {
        dropped.insert_range(2 * place..2 * place + 2);
    }
    let mut greatest = Greatest { incidence, direction, entry: candidate.tokens(entry), usable, dropped };
    greatest.shrink();

    // A bound that is broken at the other end gives the strongest lemma, so those come first.
    let at_exit = candidate.tokens(exit);
    let blocking = flows.iter().positions(|&count| count > 0).filter_map(|flow| greatest.blockers(flow).next());
    let seeds = blocking.unique().sorted_by_key(|bound| at_exit[bound.parts().0.index()] == bound.parts().1);
    let mut covered = FxHashSet::default();
    let mut lemmas = Vec::new();
    let mut size = 0;
    for seed in seeds {
        if (lemmas.len() < ENOUGH_SIPHONS || size < SIZE_PER_FLOW * incidence.flow_count()) && !covered.contains(&seed)
        {
            let mut siphon = greatest.grow(seed, segment);
            let blocked = siphon.blocked(incidence);
            siphon
                .unused
                .retain(|flow| blocked.binary_search(flow).is_err() && !candidate.is_forbidden(segment, *flow));
            size += siphon.bounds.len() + siphon.unused.len() + blocked.len();
            covered.extend(siphon.bounds.iter().copied());
            lemmas.push(Lemma::Siphon(siphon));
        }
    }
    lemmas
}

/// The greatest set of places that start empty and stay so, if it rules out many flows.
/// Piece by piece, that would take a round for each few of them.
pub fn never_marked(incidence: &Incidence) -> Option<Siphon> {
    let (places, flows) = (incidence.place_count(), incidence.flow_count());
    let mut dropped = FixedBitSet::with_capacity(2 * places);
    for place in 0..places {
        dropped.set(2 * place, incidence.initial(place) != Some(0));
        dropped.insert(2 * place + 1);
    }
    let (direction, usable) = (Direction::Forwards, (0..flows).collect());
    let mut greatest = Greatest { incidence, direction, entry: vec![0; places], usable, dropped };
    greatest.shrink();
    let bounds = (0..places).flat_map(|place| greatest.kept(PlaceId::new(place))).collect();
    let siphon = Siphon { segment: 0, direction, bounds, unused: Vec::new() };
    (siphon.blocked(incidence).len() > MANY_DEAD_FLOWS).then_some(siphon)
}

fn bit(bound: PlaceBound) -> usize {
    2 * bound.parts().0.index() + usize::from(matches!(bound, PlaceBound::AtLeast(..)))
}

impl Greatest<'_> {
    fn kept(&self, place: PlaceId) -> impl Iterator<Item = PlaceBound> + '_ {
        let tokens = self.entry[place.index()].min(LIMIT - 1);
        [PlaceBound::AtMost(place, tokens), PlaceBound::AtLeast(place, tokens)]
            .into_iter()
            .filter(|&bound| !self.dropped.contains(bit(bound)))
    }

    /// The kept bounds that block a flow's own guard.
    fn blockers(&self, flow: usize) -> impl Iterator<Item = PlaceBound> + '_ {
        self.incidence.effects[flow].iter().flat_map(move |&effect| {
            self.kept(effect.counter).filter(move |bound| bound.blocks(self.direction.orient(effect)))
        })
    }

    fn is_free(&self, flow: usize) -> bool {
        self.usable.contains(flow) && self.blockers(flow).next().is_none()
    }

    /// Uses every flow that can be used, until no more bounds are dropped.
    fn shrink(&mut self) {
        let incidence = self.incidence;
        let mut fired = FixedBitSet::with_capacity(incidence.flow_count());
        // By class: one of its arcs is free, and one of its events has fired.
        let mut offered = FixedBitSet::with_capacity(incidence.classes.len());
        let mut called = offered.clone();
        let mut pending: Vec<_> = self.usable.ones().collect();
        while let Some(flow) = pending.pop() {
            if fired.contains(flow) || !self.is_free(flow) {
                continue;
            }
            match incidence.kind(flow) {
                FlowKind::Arc(class) => {
                    if !offered.put(class) {
                        pending.extend(incidence.classes[class].events.iter().map(|event| event.index()));
                    }
                    if !called.contains(class) {
                        continue;
                    }
                }
                FlowKind::Transfer(event, _) if !fired.contains(event.index()) => continue,
                FlowKind::Transfer(..) => {}
                FlowKind::Event(event) => {
                    let classes = incidence.event_classes[flow].iter().map(|&class| class as usize);
                    let choices = classes.filter(|&class| incidence.classes[class].is_choice());
                    if !choices.clone().all(|class| offered.contains(class)) {
                        continue;
                    }
                    let newly_called = choices.filter(|&class| !called.put(class));
                    pending.extend(newly_called.flat_map(|class| incidence.classes[class].flows.clone()));
                    pending.extend(incidence.transfers_of(event).map(|(transfer, _)| transfer));
                }
            }
            fired.insert(flow);
            for &effect in &incidence.effects[flow] {
                let crossed =
                    self.kept(effect.counter).find(|bound| bound.is_crossed_by(self.direction.orient(effect)));
                if let Some(bound) = crossed {
                    self.dropped.insert(bit(bound));
                    pending.extend(incidence.touching[effect.counter.index()].iter().map(|&(other, _)| other as usize));
                }
            }
        }
    }

    /// A small siphon with the given bound: each flow that could cross it is stopped by a further bound
    /// or supposed unused.
    fn grow(&self, seed: PlaceBound, segment: usize) -> Siphon {
        let mut growth = Growth {
            greatest: self,
            bounds: vec![seed],
            chosen: FxHashSet::from_iter([seed]),
            owners: FxHashSet::from_iter([self.incidence.owner_of(seed.parts().0.index())]),
            unused: Vec::new(),
            stopped: FxHashSet::default(),
        };
        let mut next = 0;
        while let Some(&bound) = growth.bounds.get(next) {
            let effects = self.incidence.effects_on(bound.parts().0.index());
            effects
                .filter(|&(_, effect)| bound.is_crossed_by(self.direction.orient(effect)))
                .for_each(|(flow, _)| growth.stop(flow));
            next += 1;
        }
        growth.bounds.sort_unstable();
        growth.unused.sort_unstable();
        Siphon { segment, direction: self.direction, bounds: growth.bounds, unused: growth.unused }
    }
}

struct Growth<'a> {
    greatest: &'a Greatest<'a>,
    bounds: Vec<PlaceBound>,
    chosen: FxHashSet<PlaceBound>,
    owners: FxHashSet<Option<usize>>,
    unused: Vec<usize>,
    stopped: FxHashSet<usize>,
}

impl Growth<'_> {
    fn stop(&mut self, flow: usize) {
        let Greatest { incidence, usable, .. } = self.greatest;
        if !self.stopped.insert(flow) || self.greatest.blockers(flow).any(|bound| self.chosen.contains(&bound)) {
            return;
        }
        if !usable.contains(flow) {
            return self.unused.push(flow);
        }
        // A siphon that keeps to a few processes holds whatever the others do, and so rules out most.
        let cost = |bound: &PlaceBound| {
            let (place, limit) = bound.parts();
            let is_foreign = !self.owners.contains(&incidence.owner_of(place.index()));
            (limit, is_foreign, incidence.touching[place.index()].len())
        };
        if let Some(bound) = self.greatest.blockers(flow).min_by_key(cost) {
            self.owners.insert(incidence.owner_of(bound.parts().0.index()));
            self.chosen.insert(bound);
            return self.bounds.push(bound);
        }
        // The flow itself is free, so it waits for its events, or for the arcs of one participant.
        match incidence.kind(flow) {
            FlowKind::Arc(class) => incidence.classes[class].events.iter().for_each(|event| self.stop(event.index())),
            FlowKind::Transfer(event, _) => self.stop(event.index()),
            FlowKind::Event(event) => {
                let is_shut =
                    |class: &&Class| class.is_choice() && !class.flows.clone().any(|arc| self.greatest.is_free(arc));
                let shut = incidence.classes_of(event).filter(is_shut).min_by_key(|class| class.flows.len());
                shut.into_iter().flat_map(|class| class.flows.clone()).for_each(|arc| self.stop(arc));
            }
        }
    }
}
