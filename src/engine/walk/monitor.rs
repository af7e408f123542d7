//! Many conditions, evaluated together and kept up to date from step to step.
//!
//! Each distinct sum, and each set of events, is one quantity. A quantity that passes a threshold flips
//! a gate, which may flip its parent. Priority and ERROR are left out of account: whoever is told
//! that a condition has become true must confirm it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::position::Position;
use crate::model::{Condition, EventId, EventSet, Feature, Linear, PlaceId, StateId, Step, Table};

/// A number that conditions compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity<'a> {
    Sum(&'a [(EventId, i64)], &'a [(PlaceId, i64)]),
    /// How many of these events are possible.
    Among(&'a EventSet),
    /// How many events are possible.
    Activity,
    /// 1 at ERROR.
    Failure,
}

const ACTIVITY: usize = 0;
const FAILURE: usize = 1;

#[derive(Clone, Debug)]
pub enum Kind {
    /// True while the quantity is at least `threshold`, or else while it is below.
    Leaf {
        number: usize,
        threshold: i128,
        is_floor: bool,
    },
    All(Range<usize>),
    Any(Range<usize>),
}

/// The gates of the conditions come first, in order.
#[derive(Debug)]
pub struct Monitor<'a> {
    pub gates: Vec<Kind>,
    pub quantities: Vec<Quantity<'a>>,
    pub values: Vec<i128>,
    /// By quantity: the events that raise it through counters and counts, and by how much.
    pub raisers: Table<(EventId, i128)>,
    /// The conditions that have become true; for the reader to clear.
    pub hits: Vec<usize>,
    /// By gate: how many more children must become true. A leaf has 0 or 1.
    unmet: Vec<i32>,
    parents: Vec<Option<u32>>,
    /// By quantity.
    leaves: Table<u32>,
    /// By event: what it adds to each sum, local states aside.
    gains: Table<(u32, i128)>,
    /// By event: the quantities that count it while it is possible.
    sets: Table<u32>,
    /// By place that changes other than by an effect: its weight in each sum.
    weights: Table<(u32, i64)>,
    start: (Vec<i128>, Vec<i32>),
}

/// A condition, and for a bound the sum that must also reach a threshold.
pub type Wanted<'a> = (&'a Condition, Option<(&'a Linear, i128)>);

#[derive(Default)]
struct Builder<'a> {
    gates: Vec<Kind>,
    parents: Vec<Option<u32>>,
    quantities: Vec<Quantity<'a>>,
    numbers: FxHashMap<Quantity<'a>, usize>,
}

impl<'a> Builder<'a> {
    fn allot(&mut self, count: usize, parent: Option<usize>) -> Range<usize> {
        let gates = self.gates.len()..self.gates.len() + count;
        self.gates.resize(gates.end, Kind::All(0..0));
        self.parents.resize(gates.end, parent.map(|parent| parent as u32));
        gates
    }

    fn number(&mut self, quantity: Quantity<'a>) -> usize {
        *self.numbers.entry(quantity).or_insert_with(|| {
            self.quantities.push(quantity);
            self.quantities.len() - 1
        })
    }

    fn at_least(&mut self, sum: &'a Linear, least: i128, is_floor: bool) -> Kind {
        let number = self.number(Quantity::Sum(&sum.counts, &sum.tokens));
        Kind::Leaf { number, threshold: least - i128::from(sum.constant), is_floor }
    }

    fn fill(&mut self, gate: usize, condition: &'a Condition, truth: bool) {
        self.gates[gate] = match condition {
            Condition::NonNegative(sum) => self.at_least(sum, 0, truth),
            Condition::Enabled(events) => {
                Kind::Leaf { number: self.number(Quantity::Among(events)), threshold: 1, is_floor: truth }
            }
            Condition::Stuck => Kind::Leaf { number: ACTIVITY, threshold: 1, is_floor: !truth },
            Condition::Failed => Kind::Leaf { number: FAILURE, threshold: 1, is_floor: truth },
            Condition::Not(inner) => return self.fill(gate, inner, !truth),
            Condition::All(parts) | Condition::Any(parts) => {
                let children = self.allot(parts.len(), Some(gate));
                children.clone().zip(parts).for_each(|(child, part)| self.fill(child, part, truth));
                if matches!(condition, Condition::All(_)) == truth { Kind::All(children) } else { Kind::Any(children) }
            }
        };
    }
}

impl<'a> Monitor<'a> {
    pub fn new(wanted: &[Wanted<'a>], start: &Position) -> Self {
        let mut builder = Builder::default();
        builder.number(Quantity::Activity);
        builder.number(Quantity::Failure);
        for (root, &(condition, objective)) in builder.allot(wanted.len(), None).zip(wanted) {
            let Some((sum, least)) = objective else {
                builder.fill(root, condition, true);
                continue;
            };
            let children = builder.allot(2, Some(root));
            builder.gates[children.start] = builder.at_least(sum, least, true);
            builder.fill(children.start + 1, condition, true);
            builder.gates[root] = Kind::All(children);
        }
        let Builder { gates, parents, quantities, .. } = builder;

        let rules = start.rules;
        let (counters, events) = (rules.network.counters().len(), rules.network.events().len());
        let (mut gains, mut raisers, mut sets, mut weights) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let has_transfers = rules.network.features().contains(&Feature::Transfers);
        let (mut totals, mut touched) = (vec![0; events], Vec::new());
        for (number, quantity) in quantities.iter().enumerate() {
            match *quantity {
                Quantity::Among(events) => sets.extend(events.iter().map(|event| (event.index(), number as u32))),
                Quantity::Sum(counts, tokens) => {
                    let mut add = |event: EventId, gain: i128| {
                        totals[event.index()] += gain;
                        touched.push(event);
                    };
                    counts.iter().for_each(|&(event, weight)| add(event, weight.into()));
                    for &(place, weight) in tokens {
                        if place.index() >= counters || has_transfers {
                            weights.push((place.index(), (number as u32, weight)));
                        }
                        for &(event, change) in &rules.changers[place.index()] {
                            add(event, i128::from(weight) * i128::from(change));
                        }
                    }
                    for event in touched.drain(..) {
                        let gain = std::mem::take(&mut totals[event.index()]);
                        if gain != 0 {
                            gains.push((event.index(), (number as u32, gain)));
                        }
                        if gain > 0 {
                            raisers.push((number, (event, gain)));
                        }
                    }
                }
                Quantity::Activity | Quantity::Failure => {}
            }
        }
        let leaf = |(gate, kind): (usize, &Kind)| {
            if let Kind::Leaf { number, .. } = *kind { Some((number, gate as u32)) } else { None }
        };
        let leaves: Vec<_> = gates.iter().enumerate().filter_map(leaf).collect();
        let mut monitor = Self {
            values: quantities.iter().map(|quantity| quantity.at(start)).collect(),
            raisers: Table::new(quantities.len(), &raisers),
            hits: Vec::new(),
            unmet: vec![0; gates.len()],
            leaves: Table::new(quantities.len(), &leaves),
            gains: Table::new(events, &gains),
            sets: Table::new(events, &sets),
            weights: Table::new(rules.network.place_count(), &weights),
            start: Default::default(),
            gates,
            quantities,
            parents,
        };
        for gate in (0..monitor.gates.len()).rev() {
            let count = |children: &Range<usize>, truth| {
                children.clone().filter(|&child| monitor.holds(child) == truth).count() as i32
            };
            monitor.unmet[gate] = match &monitor.gates[gate] {
                &Kind::Leaf { number, threshold, is_floor } => {
                    i32::from((monitor.values[number] >= threshold) != is_floor)
                }
                Kind::All(children) => count(children, false),
                Kind::Any(children) => 1 - count(children, true),
            };
        }
        monitor.start = (monitor.values.clone(), monitor.unmet.clone());
        monitor
    }

    /// Goes back to the position for which it was built.
    pub fn reset(&mut self) {
        self.values.copy_from_slice(&self.start.0);
        self.unmet.copy_from_slice(&self.start.1);
        self.hits.clear();
    }

    #[inline]
    pub fn holds(&self, gate: usize) -> bool {
        self.unmet[gate] <= 0
    }

    /// The gate that compares a bound's objective.
    pub fn objective_gate(&self, root: usize) -> usize {
        if let Kind::All(children) = &self.gates[root] { children.start } else { root }
    }

    /// Asks for more of a bound's objective than it has now.
    pub fn raise_threshold(&mut self, root: usize) {
        let gate = self.objective_gate(root);
        if let Kind::Leaf { number, threshold, .. } = &mut self.gates[gate] {
            *threshold = self.values[*number] + 1;
            if self.start.1[gate] == 0 && self.start.0[*number] < *threshold {
                self.start.1[gate] += 1;
                self.start.1[root] += 1;
            }
            self.flip(gate, false);
        }
    }

    /// Follows a step that the position has just taken, or taken back.
    #[inline]
    pub fn follow(&mut self, position: &mut Position, step: &Step, times: i64) {
        let mut work = 0;
        for slot in 0..self.gains[step.event.index()].len() {
            let (number, gain) = self.gains[step.event.index()][slot];
            work += self.add(number as usize, if times == 1 { gain } else { gain.saturating_mul(times.into()) });
        }
        for (event, is_possible) in position.flips.drain(..) {
            for slot in 0..self.sets[event.index()].len() {
                work += self.add(self.sets[event.index()][slot] as usize, if is_possible { 1 } else { -1 });
            }
        }
        for &(place, change) in &position.transferred {
            work += self.add_tokens(place, change);
        }
        if !step.moves.is_empty() {
            let network = position.rules.network;
            for (participant, local) in network.participants(step.event).iter().zip(&step.moves) {
                for (state, sign) in [(local.from, -times), (local.to, times)] {
                    if state != StateId::ERROR {
                        work += self.add_tokens(network.place_of(participant.automaton, state), sign);
                    }
                }
            }
            self.add(FAILURE, i128::from(position.has_failed) - self.values[FAILURE]);
        }
        self.add(ACTIVITY, position.possible.len() as i128 - self.values[ACTIVITY]);
        position.work += work;
    }

    #[inline]
    fn add_tokens(&mut self, place: PlaceId, change: i64) -> usize {
        let mut work = 0;
        for slot in 0..self.weights[place.index()].len() {
            let (number, weight) = self.weights[place.index()][slot];
            work += self.add(number as usize, i128::from(weight) * i128::from(change));
        }
        work
    }

    #[inline]
    fn add(&mut self, number: usize, change: i128) -> usize {
        let value = self.values[number] + change;
        self.values[number] = value;
        let leaves = self.leaves[number].len();
        for slot in 0..leaves {
            let gate = self.leaves[number][slot] as usize;
            if let Kind::Leaf { threshold, is_floor, .. } = self.gates[gate]
                && ((value >= threshold) == is_floor) != self.holds(gate)
            {
                self.flip(gate, !self.holds(gate));
            }
        }
        2 + 2 * leaves
    }

    fn flip(&mut self, mut gate: usize, truth: bool) {
        loop {
            self.unmet[gate] += if truth { -1 } else { 1 };
            match self.parents[gate] {
                _ if self.unmet[gate] != i32::from(!truth) => return,
                Some(parent) => gate = parent as usize,
                None if truth => return self.hits.push(gate),
                None => return,
            }
        }
    }

    /// A guess at how far the gate is from being true; 0 exactly when it is.
    pub fn distance(&self, gate: usize, position: &Position, work: &mut usize) -> u64 {
        *work += 2;
        match &self.gates[gate] {
            _ if self.holds(gate) => 0,
            Kind::All(children) => {
                children.clone().map(|child| self.distance(child, position, work)).fold(0, u64::saturating_add)
            }
            Kind::Any(children) => {
                children.clone().map(|child| self.distance(child, position, work)).min().unwrap_or(u64::MAX)
            }
            &Kind::Leaf { number, is_floor: true, .. } if let Quantity::Among(events) = self.quantities[number] => {
                *work += events.iter().len();
                let nearest = events.iter().min_by_key(|event| position.unmet[event.index()]);
                let guards = nearest.iter().flat_map(|event| &position.rules.guards[event.index()]);
                guards.map(|guard| guard.gap(&position.cells).max(0).unsigned_abs()).fold(0, u64::saturating_add).max(1)
            }
            &Kind::Leaf { number, threshold, is_floor } => {
                u64::try_from(threshold.abs_diff(self.values[number]) + u128::from(!is_floor)).unwrap_or(u64::MAX)
            }
        }
    }
}

impl Quantity<'_> {
    fn at(&self, start: &Position) -> i128 {
        match *self {
            Self::Sum(_, tokens) => {
                tokens.iter().map(|&(place, weight)| i128::from(weight) * i128::from(start.cells[place.index()])).sum()
            }
            Self::Among(events) => events.iter().filter(|event| start.unmet[event.index()] == 0).count() as i128,
            Self::Activity => start.possible.len() as i128,
            Self::Failure => 0,
        }
    }
}
