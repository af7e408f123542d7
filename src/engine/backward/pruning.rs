//! Rules out the markings that no reachable one covers, by sums of tokens that never rise.

use itertools::Itertools;

use super::antichain::Minimal;
use super::rules::{Rule, Rules};
use crate::engine::Facts;
use crate::model::{PlaceId, Table};

/// So many sums are grown from each place that starts with tokens, with at most so many places each.
const SUMS_PER_PLACE: usize = 4;
const MOST_PLACES: usize = 256;
/// The rules that may be looked at for each such place, and for all of them.
const EFFORT_PER_PLACE: usize = 1 << 14;
const EFFORT: usize = 1 << 20;

type Weights = Vec<(PlaceId, i64)>;

pub struct Pruning {
    /// By place: its weight in each sum.
    weights: Table<(usize, i64)>,
    /// By sum: its first value, and what the marking at hand has.
    limits: Vec<i128>,
    totals: Vec<i128>,
}

impl Pruning {
    /// The candidates are the sizes of the automata, the linear invariants and some sums with weights of 1. Each is checked against
    /// the rules, which unlike the network go on after ERROR.
    pub fn new(facts: &Facts, rules: &Rules) -> Self {
        let network = facts.network();
        let sizes =
            network.automaton_ids().map(|id| network.places_of(id).map(|place| (PlaceId::new(place), 1)).collect());
        let halves = facts.invariants().sums().flat_map(|sum| {
            let half = |sign: i64| {
                sum.iter()
                    .filter(|term| term.1.signum() == sign)
                    .map(|&(place, weight)| (place, weight * sign))
                    .collect()
            };
            [half(1), half(-1)]
        });
        let (mut weights, mut limits) = (Vec::new(), Vec::new());
        for sum in sizes.chain(halves).chain(grown_sums(rules)).filter(|sum: &Weights| !sum.is_empty()) {
            let first = |&(place, weight): &(PlaceId, i64)| {
                Some(i128::from(weight) * i128::from(rules.initial[place.index()]?))
            };
            let Some(limit) = sum.iter().try_fold(0_i128, |total, term| total.checked_add(first(term)?)) else {
                continue;
            };
            let mut producers = sum.iter().flat_map(|(place, _)| &rules.producers[place.index()]).unique();
            if producers.all(|&rule| never_raises(&rules.rules[rule as usize], &sum)) {
                weights.extend(sum.iter().map(|&(place, weight)| (place.index(), (limits.len(), weight))));
                limits.push(limit);
            }
        }
        Self { weights: Table::new(rules.initial.len(), &weights), totals: vec![0; limits.len()], limits }
    }

    pub fn excludes(&mut self, marking: &Minimal) -> bool {
        let mut is_excluded = false;
        for &(place, tokens) in marking {
            for &(sum, weight) in &self.weights[place.index()] {
                self.totals[sum] = self.totals[sum].saturating_add(i128::from(weight) * i128::from(tokens));
                is_excluded |= self.totals[sum] > self.limits[sum];
            }
        }
        for &(sum, _) in marking.iter().flat_map(|(place, _)| &self.weights[place.index()]) {
            self.totals[sum] = 0;
        }
        is_excluded
    }
}

/// A basis of the invariants mixes signs, and so hides most sums such as "the lock is free, or someone
/// has it". These are grown from a marked place, by adding what each rule that raises the sum takes.
fn grown_sums(rules: &Rules) -> Vec<Weights> {
    let marked = rules.initial.iter().positions(|tokens| tokens.is_some_and(|tokens| tokens > 0));
    let mut sums = Vec::new();
    for place in marked.take(EFFORT / EFFORT_PER_PLACE) {
        let mut growth =
            Growth { rules, sum: Vec::new(), pending: Vec::new(), effort: EFFORT_PER_PLACE, found: Vec::new() };
        growth.add(PlaceId::new(place), 0);
        sums.append(&mut growth.found);
    }
    sums.into_iter().unique().collect()
}

struct Growth<'a> {
    rules: &'a Rules,
    sum: Weights,
    /// The rules that raise a place of the sum.
    pending: Vec<u32>,
    effort: usize,
    found: Vec<Weights>,
}

impl Growth<'_> {
    /// Tries the sum with one more place. The first `checked` rules did not raise it before.
    fn add(&mut self, place: PlaceId, mut checked: usize) {
        let Err(position) = self.sum.binary_search_by_key(&place, |term| term.0) else { return };
        let (rules, before) = (self.rules, self.pending.len());
        if rules.initial[place.index()].is_none()
            || self.effort == 0
            || self.found.len() == SUMS_PER_PLACE
            || self.sum.len() == MOST_PLACES
        {
            return;
        }
        self.sum.insert(position, (place, 1));
        self.pending.extend(&rules.producers[place.index()]);
        self.effort = self.effort.saturating_sub(1 + self.pending.len() - before);
        while self.pending.get(checked).is_some_and(|&rule| never_raises(&rules.rules[rule as usize], &self.sum)) {
            self.effort = self.effort.saturating_sub(1);
            checked += 1;
        }
        if let Some(&rule) = self.pending.get(checked) {
            let Rule { effects, transfers, .. } = &rules.rules[rule as usize];
            let taken = effects.iter().filter(|effect| effect.change < 0).map(|effect| effect.counter);
            let sources = transfers.iter().flat_map(|transfer| transfer.sources.iter().copied());
            for other in taken.chain(sources).sorted_by_key(|other| rules.initial[other.index()]) {
                self.add(other, checked);
            }
        } else {
            self.found.push(self.sum.clone());
        }
        self.pending.truncate(before);
        self.sum.remove(position);
    }
}

/// The effects add nothing, and no token that stays for the transfers comes out of them heavier.
fn never_raises(rule: &Rule, sum: &Weights) -> bool {
    let weight =
        |place: PlaceId| sum.binary_search_by_key(&place, |term| term.0).map_or(0, |found| i128::from(sum[found].1));
    let gain = rule.effects.iter().map(|effect| weight(effect.counter) * i128::from(effect.change));
    let keeps_weight = |&source: &PlaceId| {
        let is_target = rule.transfers.iter().any(|transfer| transfer.place == source);
        let copies = rule.transfers.iter().flat_map(|transfer| {
            transfer.sources.iter().filter(move |&&other| other == source).map(|_| transfer.place)
        });
        copies.map(weight).sum::<i128>() <= if is_target { weight(source) } else { 0 }
    };
    gain.fold(0, i128::strict_add) <= 0
        && rule.transfers.iter().flat_map(|transfer| &transfer.sources).all(keeps_weight)
}
