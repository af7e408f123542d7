//! Follows a solution loosely, borrowing events that it lacks.
//!
//! A spurious solution often points the right way and misses only a detour, which costs the
//! equations nothing because it is a cycle. So take the solution's steps where they are enabled,
//! take others where not, and watch for the scenario to be met.

use std::collections::hash_map::Entry;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::Job;
use super::stage::{Agenda, Stage};
use crate::kernel::encode::Ending;
use crate::model::trace::{Block, Runner, Witness};
use crate::model::{Condition, EventId, Interval, Marking, Move, StateId, Step};

/// Walks until a witness is accepted or about `effort` events have been looked at. A bound's
/// objective is of interest only from `target` up.
pub fn borrow(job: &Job, target: Option<i128>, seed: u64, effort: u64) -> bool {
    let agenda = Agenda::new(job.skeleton, |_| true);
    let mut walker = Walker {
        job,
        target,
        random: Rng::with_seed(seed),
        effort,
        agenda: agenda.clone(),
        loyalty: 0,
        is_accepted: false,
    };
    while walker.effort > 0 && !walker.is_accepted {
        walker.agenda = agenda.clone();
        walker.loyalty = [100, 95, 70][walker.random.usize(..3)];
        walker.spend(job.skeleton.flow_count() / 8);
        walker.walk();
    }
    walker.is_accepted
}

struct Walker<'a> {
    job: &'a Job<'a>,
    target: Option<i128>,
    random: Rng,
    effort: u64,
    agenda: Agenda,
    /// The percentage of steps that follow the solution where it can be followed.
    loyalty: u8,
    is_accepted: bool,
}

/// The steps of the current interval, and where each state was first met.
#[derive(Default)]
struct Path {
    steps: Vec<Step>,
    /// Of the state, relative to the interval's start. A collision costs a failed replay.
    hash: u64,
    first_seen: FxHashMap<u64, usize>,
    hashes: Vec<u64>,
}

impl Walker<'_> {
    fn spend(&mut self, effort: usize) {
        let before = self.effort;
        self.effort = before.saturating_sub(effort as u64 + 1);
        if before >> 14 != self.effort >> 14 && !self.job.budget.proceed() {
            self.effort = 0;
        }
    }

    fn walk(&mut self) {
        let job = self.job;
        let mut witness = job.empty_witness();
        let mut runner = Runner::new(&job.skeleton.network, &witness.parameters);
        for position in 0..witness.intervals.len() {
            let mut flows = vec![0; job.skeleton.flow_count()];
            for (number, _) in
                job.candidate.encoding.segments.iter().enumerate().filter(|(_, segment)| segment.interval == position)
            {
                flows.iter_mut().zip(job.flows(number)).for_each(|(total, count)| *total += count);
            }
            runner.begin_interval();
            let mut stage = Stage::new(job.skeleton, runner, flows);
            let Some(steps) = self.walk_interval(&mut stage, position, &witness) else { return };
            witness.intervals[position].push(Block::once(steps));
            runner = stage.runner;
        }
    }

    /// Returns the interval's steps if the walk is to go on with the next.
    fn walk_interval(&mut self, stage: &mut Stage, position: usize, before: &Witness) -> Option<Vec<Step>> {
        let case = self.job.case;
        let interval = &case.scenario.intervals[position];
        let is_final = position + 1 == case.scenario.intervals.len();
        let seeks_cycle = is_final && (case.scenario.lasso.is_some() || case.ending == Ending::Pumping);
        let objective = case.objective.as_ref().filter(|_| is_final);
        let erases_loops =
            !seeks_cycle && !interval.condition.has_counts() && objective.is_none_or(|sum| sum.counts.is_empty());
        let with = |steps: &[Step]| {
            let mut witness = before.clone();
            witness.intervals[position].push(Block::once(steps.to_vec()));
            witness
        };
        let condition_cost = interval.condition.atoms().count();
        let mut path = Path::default();
        let mut best = None;
        let mut next_cycle = 0;
        let mut may_end = interval.last.is_none();
        let length = usize::try_from(stage.events_left())
            .unwrap_or(usize::MAX)
            .saturating_mul(3)
            .saturating_add(16 << self.random.u8(..8));
        for _ in 0..length {
            let options = self.options(stage);
            self.spend(options.len() + condition_cost);
            if may_end && !seeks_cycle && is_met(&interval.condition, stage, &options) {
                let value = objective.map(|sum| sum.value(&stage.runner));
                if !is_final && (stage.is_done() || options.is_empty() || self.random.u8(..100) >= self.loyalty) {
                    return Some(path.steps);
                } else if is_final && value.is_none() {
                    self.offer(with(&path.steps));
                } else if is_final && value >= self.target {
                    self.target = value.map(|value| value + 1);
                    best = Some(path.steps.len());
                }
            }
            if case.ending == Ending::Failing(position) {
                self.try_failing(stage, interval, &options, |last| with(&[&path.steps[..], &[last]].concat()));
            }
            // A walk that stays in one terminal component takes all of its events in the end, so
            // ever longer cycles are ever more likely to be fair.
            match path.visit() {
                Some(first) if erases_loops && best.is_none() && may_end == interval.last.is_none() => {
                    path.cut_back_to(first)
                }
                Some(first) if seeks_cycle && path.steps.len() - first > next_cycle => {
                    next_cycle = (path.steps.len() - first) * 5 / 4;
                    self.offer(Witness { cycle: path.steps[first..].to_vec(), ..with(&path.steps[..first]) });
                }
                _ => {}
            }
            let is_shut = path.steps.last().is_some_and(|last| interval.without.contains(last.event));
            let closes = |event: EventId| interval.last.as_ref().is_some_and(|last| last.contains(event));
            let allowed: Vec<_> = options
                .into_iter()
                .filter(|&event| !is_shut && (!interval.without.contains(event) || closes(event)))
                .collect();
            let Some(step) = self.pick(stage, &allowed).filter(|_| self.effort > 0 && !self.is_accepted) else { break };
            may_end = interval.last.is_none() || closes(step.event);
            stage.take(&step);
            self.agenda.wake(stage.skeleton, &step);
            path.push(stage, step);
        }
        if let Some(length) = best {
            self.offer(with(&path.steps[..length]));
        }
        let is_closed = path.steps.last().is_some_and(|last| interval.without.contains(last.event));
        (!is_final && is_closed && interval.condition.holds(&stage.runner)).then_some(path.steps)
    }

    fn offer(&mut self, witness: Witness) {
        self.spend(
            witness.blocks().map(|block| block.steps.len()).sum::<usize>()
                + witness.cycle.len()
                + self.job.skeleton.flow_count() / 8,
        );
        self.is_accepted |= (self.job.accept)(witness);
    }

    /// The enabled events.
    fn options(&mut self, stage: &Stage) -> Vec<EventId> {
        let Runner { network, marking, .. } = &stage.runner;
        let mut position = 0;
        while let Some(&event) = self.agenda.events.get(position) {
            if marking.is_possible(network, event) {
                position += 1;
            } else {
                self.agenda.remove(position);
                self.effort = self.effort.saturating_sub(1);
            }
        }
        let possible = self.agenda.events.iter().copied();
        let is_opposed = possible.clone().any(|event| network.preferred.contains(event));
        possible.filter(|&event| !is_opposed || network.preferred.contains(event)).collect()
    }

    /// A step of the solution if loyalty says so and there is one, or else any that does not fail.
    fn pick(&mut self, stage: &Stage, allowed: &[EventId]) -> Option<Step> {
        let start = self.random.usize(..allowed.len().max(1));
        let mut events = allowed[start..].iter().chain(&allowed[..start]);
        if self.random.u8(..100) < self.loyalty
            && let Some(step) = events.clone().find_map(|&event| stage.wanted_step(event, |_| self.random.u32(..)))
        {
            return Some(step);
        }
        let Runner { network, marking, .. } = &stage.runner;
        events.find_map(|&event| {
            let moves = network.participants(event).iter().map(|participant| {
                marking
                    .moves(network, participant)
                    .filter(|local| local.to != StateId::ERROR)
                    .max_by_key(|_| self.random.u32(..))
            });
            Some(Step { event, moves: moves.collect::<Option<_>>()? })
        })
    }

    fn try_failing(
        &mut self,
        stage: &mut Stage,
        interval: &Interval,
        options: &[EventId],
        ended_by: impl Fn(Step) -> Witness,
    ) {
        let network = stage.runner.network;
        let can_fail = |marking: &Marking, event| {
            network
                .participants(event)
                .iter()
                .any(|participant| marking.moves(network, participant).any(|Move { to, .. }| to == StateId::ERROR))
        };
        for &event in options.iter().filter(|&&event| interval.may_end_with(event)) {
            if self.is_accepted || !can_fail(&stage.runner.marking, event) {
                continue;
            }
            let steps: Vec<_> = stage.runner.marking.steps(network, event).take(16).filter(Step::fails).collect();
            for step in steps {
                stage.take(&step);
                let value = self.job.case.objective.as_ref().map(|sum| sum.value(&stage.runner));
                let is_promising = interval.condition.holds(&stage.runner) && value >= self.target;
                stage.take_back(&step);
                if is_promising {
                    self.offer(ended_by(step));
                }
            }
        }
    }
}

/// Spares the scan of all events that being stuck would otherwise cost at every step.
fn is_met(condition: &Condition, stage: &Stage, options: &[EventId]) -> bool {
    match condition {
        Condition::Stuck => options.is_empty(),
        Condition::All(parts) => parts.iter().all(|part| is_met(part, stage, options)),
        Condition::Any(parts) => parts.iter().any(|part| is_met(part, stage, options)),
        _ => condition.holds(&stage.runner),
    }
}

impl Path {
    fn push(&mut self, stage: &Stage, step: Step) {
        for effect in stage.skeleton.flows_of(&step).flat_map(|flow| &stage.skeleton.effects[flow]) {
            let key = Rng::with_seed(effect.counter.0.into()).u64(..);
            self.hash = self.hash.wrapping_add(key.wrapping_mul(effect.change.cast_unsigned()));
        }
        self.steps.push(step);
    }

    /// Notes the current state, and returns the length at which it was first met if it is not new.
    fn visit(&mut self) -> Option<usize> {
        self.hashes.push(self.hash);
        match self.first_seen.entry(self.hash) {
            Entry::Occupied(first) => Some(*first.get()),
            Entry::Vacant(slot) => {
                slot.insert(self.steps.len());
                None
            }
        }
    }

    fn cut_back_to(&mut self, length: usize) {
        self.steps.truncate(length);
        for hash in self.hashes.drain(length + 1..) {
            if self.first_seen.get(&hash).is_some_and(|&first| first > length) {
                self.first_seen.remove(&hash);
            }
        }
    }
}
