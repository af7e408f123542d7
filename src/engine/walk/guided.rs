//! Walks through the intervals of any scenario, and may follow event counts on the way.
//!
//! A spurious solution of the flow equations often points the right way and misses only a detour,
//! which costs the equations nothing because it is a cycle. So take the solution's events where they
//! are enabled, take others where not, and watch for the scenario to be met.

use std::collections::hash_map::Entry;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::position::Position;
use super::thresholds::Thresholds;
use crate::engine::runs::{self, Firing};
use crate::engine::{Budget, Meter};
use crate::model::trace::{Block, Witness};
use crate::model::{EventId, Interval, Linear, Network, PlaceId, Scenario, Step};

/// A scenario, and the counts that a run of it is thought to have.
pub struct Guide<'a> {
    pub network: &'a Network,
    pub scenario: &'a Scenario,
    /// The scenario's position in its query.
    pub number: usize,
    pub objective: Option<&'a Linear>,
    /// The objective is of interest only from this value up.
    pub target: Option<i128>,
    /// Whether the run must end in a cycle: a lasso's, or one that raises the objective.
    pub seeks_cycle: bool,
    pub parameters: Vec<(PlaceId, i64)>,
    /// By interval and by event. With none, the walks are random.
    pub counts: Vec<Vec<i64>>,
}

/// Walks until a witness is accepted or about `effort` events have been looked at.
pub fn guided(guide: &Guide, seed: u64, effort: u64, budget: &Budget, accept: &dyn Fn(Witness) -> bool) -> bool {
    let thresholds = Thresholds::new(guide.network);
    let start = Position::initial(&thresholds, &guide.parameters);
    let mut walk = GuidedWalk {
        guide,
        accept,
        meter: Meter::new(budget),
        effort: effort as usize,
        position: start.clone(),
        target: guide.target,
        rng: Rng::with_seed(seed),
        loyalty: 0,
        is_accepted: false,
    };
    while walk.spend(1 + guide.network.events().len() / 8) {
        walk.position.reset(&start);
        walk.loyalty = [100, 95, 70][walk.rng.usize(..3)];
        let mut witness = Witness {
            scenario: guide.number,
            parameters: guide.parameters.clone(),
            intervals: vec![Vec::new(); guide.scenario.intervals.len()],
            ..Witness::default()
        };
        for number in 0..witness.intervals.len() {
            let Some(blocks) = walk.interval(number, &witness) else { break };
            witness.intervals[number] = blocks;
        }
    }
    walk.is_accepted
}

struct GuidedWalk<'a> {
    guide: &'a Guide<'a>,
    accept: &'a dyn Fn(Witness) -> bool,
    meter: Meter<'a>,
    effort: usize,
    position: Position<'a>,
    target: Option<i128>,
    rng: Rng,
    /// The percentage of steps that follow the counts where they can be followed.
    loyalty: u8,
    is_accepted: bool,
}

impl GuidedWalk<'_> {
    /// Says whether to go on.
    fn spend(&mut self, work: usize) -> bool {
        if !self.meter.proceed(work) {
            self.effort = 0;
        }
        self.meter.done() < self.effort && !self.is_accepted
    }

    /// Returns the interval's blocks if the walk is to go on with the next.
    fn interval(&mut self, number: usize, before: &Witness) -> Option<Vec<Block>> {
        let Guide { network, scenario, .. } = *self.guide;
        let interval = &scenario.intervals[number];
        let is_final = number + 1 == scenario.intervals.len();
        let seeks_cycle = is_final && self.guide.seeks_cycle;
        let objective = self.guide.objective.filter(|_| is_final);
        let counts = self.guide.counts.get(number).map_or(&[][..], Vec::as_slice);
        let mut left = counts.iter().fold(0_i64, |total, &count| total.saturating_add(count));
        let length = (left as usize).saturating_mul(3).saturating_add(16 << self.rng.u8(..8));
        let condition_cost = interval.condition.atoms().count();
        let shortened = |run: &[Firing]| {
            let (rest, last) = run.split_at(run.len() - usize::from(interval.last.is_some()));
            runs::blocks(&[&runs::erase_loops(network, &interval.condition, objective, rest), last].concat())
        };
        let with = |blocks| {
            let mut witness = before.clone();
            witness.intervals[number] = blocks;
            witness
        };

        self.position.counts.fill(0);
        let (mut run, mut best) = (Vec::<Firing>::new(), None);
        let (mut print, mut first_visits, mut longest_cycle) = (0_u64, FxHashMap::default(), 0);
        while self.spend(self.position.possible.len() + condition_cost) {
            let last = run.last().map(|firing| firing.step.event);
            let may_end = last.map_or(interval.last.is_none(), |event| interval.may_end_with(event));
            let is_shut = last.is_some_and(|event| interval.without.contains(event));
            let step = if is_shut || run.len() == length { None } else { self.pick(interval, counts) };
            if may_end && !seeks_cycle && interval.condition.holds(&self.position) {
                let value = objective.map(|sum| sum.value(&self.position));
                if !is_final && (left == 0 || step.is_none() || self.rng.u8(..100) >= self.loyalty) {
                    return Some(shortened(&run));
                } else if is_final && value.is_none() {
                    self.offer(with(shortened(&run)));
                } else if is_final && value >= self.target {
                    self.target = value.map(|value| value + 1);
                    best = Some(run.len());
                }
            }
            // A walk that stays in one terminal component takes all of its events in the end, so
            // ever longer cycles are ever more likely to be fair.
            if seeks_cycle {
                match first_visits.entry(print) {
                    Entry::Vacant(entry) => drop(entry.insert(run.len())),
                    Entry::Occupied(first) if run.len() - first.get() > longest_cycle => {
                        let (stem, cycle) = run.split_at(*first.get());
                        longest_cycle = cycle.len() * 5 / 4;
                        let cycle = cycle.iter().map(|firing| firing.step.clone()).collect();
                        self.offer(Witness { cycle, ..with(runs::blocks(stem)) });
                    }
                    Entry::Occupied(_) => {}
                }
            }
            let Some(step) = step else { break };
            left -= i64::from(self.is_wanted(step.event, counts));
            self.position.fire(&step, 1);
            let changes = step.effects(network).map(|effect| (effect.counter, effect.change));
            for (place, change) in changes.chain(self.position.transferred.iter().copied()) {
                print = print.wrapping_add(runs::fingerprint(place, change));
            }
            self.position.flips.clear();
            run.push(Firing { step, times: 1 });
        }
        if let Some(length) = best {
            self.offer(with(shortened(&run[..length])));
        }
        if seeks_cycle && longest_cycle == 0 && self.spend(run.len()) {
            self.is_accepted = runs::offer_pump(network, &with(runs::blocks(&run)), objective, self.accept);
        }
        None
    }

    fn offer(&mut self, witness: Witness) {
        self.spend(witness.length() as usize + witness.cycle.len() + self.guide.network.events().len() / 8);
        self.is_accepted |= (self.accept)(witness);
    }

    fn is_wanted(&self, event: EventId, counts: &[i64]) -> bool {
        counts.get(event.index()).is_some_and(|&count| self.position.counts[event.index()] < count)
    }

    /// A step that the interval allows: one of the counts if loyalty says so and there is one.
    fn pick(&mut self, interval: &Interval, counts: &[i64]) -> Option<Step> {
        if self.position.is_over() {
            return None;
        }
        let (before, after) = self.position.possible.split_at(self.rng.usize(..self.position.possible.len()));
        let is_loyal = self.rng.u8(..100) < self.loyalty;
        let is_preferred = &self.position.rules.is_preferred;
        let has_preferred =
            !is_preferred.is_empty() && before.iter().chain(after).any(|event| is_preferred[event.index()]);
        let mut allowed = after.iter().chain(before).copied().filter(|&event| {
            (!has_preferred || is_preferred[event.index()])
                && (!interval.without.contains(event) || interval.may_end_with(event))
        });
        let wanted = if is_loyal { allowed.clone().find(|&event| self.is_wanted(event, counts)) } else { None };
        let event = wanted.or_else(|| allowed.next())?;
        Some(self.position.some_step(event, &mut self.rng))
    }
}
