//! Makes a walk fit to read: loops are cut, and steps that the goal does not need are dropped.
//!
//! Nothing here is trusted, since the result is replayed.

use itertools::Itertools;

use crate::engine::Goal;
use crate::engine::runs::{self, Firing, gain};
use crate::model::trace::{Block, Runner, Witness, replay_run};
use crate::model::{Check, Condition, Effect, EventId, Feature, Linear, Marking, Network, PlaceId, Step, Valuation};

/// The steps that may be replayed to shorten a run that another strategy has found.
const EFFORT: usize = 20_000;
/// What each step of the run adds to that, up to a limit. A bound has too many runs for it.
const EFFORT_PER_STEP: usize = 256;
const MOST_EFFORT: usize = 2_000_000;

/// A shorter run to the same goal, if one is found. It must be replayed like any other.
pub fn shortened(Check { network, query, .. }: &Check, witness: &Witness) -> Option<Witness> {
    let goal = Goal::all(query).find(|goal| goal.scenario == witness.scenario)?;
    // A repeated cycle is shorter to read as it stands.
    let firings = witness.blocks().map(Firing::of_block).collect::<Option<Vec<_>>>()?;
    if !witness.cycle.is_empty() || replay_run(network, witness).is_err() {
        return None;
    }
    let run = firings.into_iter().flatten().collect_vec();
    let effort = EFFORT + if goal.objective.is_some() { 0 } else { MOST_EFFORT.min(EFFORT_PER_STEP * run.len()) };
    let short = shorten(network, &witness.parameters, &goal, &run, effort);
    let short = Witness { intervals: vec![runs::compress(runs::blocks(&short))], ..witness.clone() };
    (short.length() < witness.length()).then_some(short)
}

/// A run that ends in the goal as well, with a bound's objective no lower. `effort` is the work that
/// may go into it, beyond a few passes. Every state of the run must fit 63 bits; then no product of
/// a change and its repetitions overflows.
pub fn shorten(
    network: &Network,
    parameters: &[(PlaceId, i64)],
    goal: &Goal,
    run: &[Firing],
    effort: usize,
) -> Vec<Firing> {
    let start = Runner::new(network, parameters);
    let is_linear = network.features().into_iter().all(|feature| match feature {
        Feature::Priority | Feature::Parameters | Feature::Actions => true,
        Feature::Guards | Feature::Transfers => false,
    });
    if !is_linear {
        return by_trial(&start, goal, runs::erase_loops(network, goal.condition, goal.objective, run), 8 * effort);
    }
    let mut short = Reasons::of(&start, goal, run).slice(run);
    short = runs::erase_loops(network, goal.condition, goal.objective, &short);
    Reasons::of(&start, goal, &short).prune(&start.marking, &mut short, effort);
    short
}

/// Leaves out ever shorter stretches, and with each the later steps that then cannot happen. This
/// needs no knowledge of why a step can happen.
fn by_trial(start: &Runner, goal: &Goal, mut run: Vec<Firing>, mut effort: usize) -> Vec<Firing> {
    let attempt = |firings: &mut dyn Iterator<Item = &Firing>| {
        let (mut runner, mut taken) = (start.clone(), Vec::new());
        for firing in firings {
            if runner.marking.allows(start.network, &firing.step) {
                runner.block(&Block { steps: vec![firing.step.clone()], times: firing.times }).ok()?;
                taken.push(firing.clone());
            }
        }
        goal.condition.holds(&runner).then(|| (goal.objective.map(|sum| sum.value(&runner)), taken))
    };
    let Some((value, _)) = attempt(&mut run.iter()) else { return run };
    let mut length = run.len() / 2;
    while length > 0 {
        let mut first = 0;
        while first + length <= run.len() {
            let Some(left) = effort.checked_sub(run.len() + start.network.size() / 16) else { return run };
            effort = left;
            match attempt(&mut run[..first].iter().chain(&run[first + length..])) {
                Some((reached, shorter)) if reached >= value => run = shorter,
                _ => first += length,
            }
        }
        length /= 2;
    }
    run
}

/// Why the goal holds at the end of a run: any other end within these limits would do as well.
struct Reasons<'a> {
    end: Runner<'a>,
    /// By place: how far it may fall, and how far it may rise.
    slack: Vec<(i64, i64)>,
    /// The sums, and how far each may fall.
    sums: Vec<(&'a Linear, i128)>,
}

impl<'a> Reasons<'a> {
    fn of(start: &Runner<'a>, goal: &Goal<'a>, run: &[Firing]) -> Self {
        let mut end = start.clone();
        for Firing { step, times } in run {
            end.marking.apply(end.network, step);
            end.counts[step.event.index()] += times;
            if *times > 1 {
                shift(end.network, &mut end.marking.tokens, step, times - 1);
            }
        }
        let slack = end.marking.tokens.iter().map(|&tokens| (tokens, i64::MAX)).collect();
        let mut reasons = Self { end, slack, sums: goal.objective.map(|sum| (sum, 0)).into_iter().collect() };
        reasons.explain(goal.condition);
        reasons
    }

    fn explain(&mut self, condition: &'a Condition) {
        let network = self.end.network;
        match condition {
            Condition::NonNegative(sum) => self.sums.push((sum, sum.value(&self.end))),
            Condition::All(parts) => parts.iter().for_each(|part| self.explain(part)),
            Condition::Any(parts) => {
                parts.iter().find(|part| part.holds(&self.end)).into_iter().for_each(|part| self.explain(part));
            }
            // The step to ERROR is always kept.
            _ if self.end.failed() => {}
            Condition::Enabled(events) => self.keep_one_enabled(events.iter()),
            Condition::Stuck => network.event_ids().for_each(|event| self.keep_disabled(event)),
            Condition::Not(inner) => match &**inner {
                Condition::Enabled(events) => events.iter().for_each(|event| self.keep_disabled(event)),
                Condition::Stuck => self.keep_one_enabled(network.event_ids()),
                _ => {}
            },
            Condition::Failed => {}
        }
    }

    /// The place stays within these values, wherever the run now has it at `tokens`.
    fn pin(&mut self, place: PlaceId, tokens: i64, least: i64, most: Option<i64>) {
        let (fall, rise) = &mut self.slack[place.index()];
        *fall = (tokens - least).min(*fall);
        *rise = most.map_or(*rise, |most| (most - tokens).min(*rise));
    }

    fn keep_one_enabled(&mut self, mut events: impl Iterator<Item = EventId>) {
        let network = self.end.network;
        let event = events.find(|&event| self.end.enabled(event));
        let Some(step) = event.and_then(|event| self.end.marking.steps(network, event).next()) else { return };
        for Effect { counter, at_least, at_most, .. } in step.effects(network) {
            self.pin(counter, self.end.tokens(counter), at_least, at_most);
        }
    }

    fn keep_disabled(&mut self, event: EventId) {
        let Runner { network, ref marking, .. } = self.end;
        if let Some(effect) =
            network.event(event).effects.iter().find(|effect| !effect.allows(self.end.tokens(effect.counter)))
        {
            let tokens = self.end.tokens(effect.counter);
            match effect.at_most {
                Some(most) if tokens > most => self.pin(effect.counter, tokens, most + 1, None),
                _ => self.pin(effect.counter, tokens, 0, Some(effect.at_least - 1)),
            }
        } else if let Some(unready) =
            network.participants(event).iter().find(|part| marking.moves(network, part).next().is_none())
        {
            network
                .arcs(unready)
                .iter()
                .for_each(|arc| self.pin(network.place_of(unready.automaton, arc.from), 0, 0, Some(0)));
        }
    }

    /// Goes through the run backwards, and drops each step that the later ones can do without.
    fn slice(mut self, run: &[Firing]) -> Vec<Firing> {
        let network = self.end.network;
        let mut tokens = std::mem::take(&mut self.end.marking.tokens);
        let mut kept = Vec::new();
        for Firing { step, times } in run.iter().rev() {
            let mut dropped = if step.fails() { 0 } else { *times };
            for Effect { counter, change, .. } in step.effects(network).filter(|effect| effect.change != 0) {
                tokens[counter.index()] -= change * times;
                let (fall, rise) = self.slack[counter.index()];
                let room = if change > 0 { fall } else { rise };
                if room < change.abs() * dropped {
                    dropped = room.max(0) / change.abs();
                }
            }
            for &(sum, slack) in &self.sums {
                let gain = if dropped > 0 { gain(network, sum, step) } else { break };
                if gain > 0 {
                    dropped = (slack.max(0) / gain).min(dropped.into()) as i64;
                }
            }
            if dropped > 0 {
                self.sums.iter_mut().for_each(|(sum, slack)| *slack -= gain(network, sum, step) * i128::from(dropped));
                for Effect { counter, change, .. } in step.effects(network) {
                    let (fall, rise) = &mut self.slack[counter.index()];
                    (*fall, *rise) = (fall.saturating_sub(change * dropped), rise.saturating_add(change * dropped));
                }
            }
            if dropped < *times {
                let times = times - dropped;
                for Effect { counter, at_least, at_most, change } in step.effects(network) {
                    let first = tokens[counter.index()];
                    self.pin(counter, first, at_least, at_most);
                    self.pin(counter, first + change * (times - 1), at_least, at_most);
                }
                kept.push(Firing { step: step.clone(), times });
            }
        }
        kept.reverse();
        kept
    }

    /// Leaves out one step, and with it the later ones that then cannot happen. This removes the
    /// loops that one process makes while others move.
    fn prune(mut self, start: &Marking, run: &mut Vec<Firing>, mut effort: usize) {
        let network = self.end.network;
        let end = &self.end.marking.tokens;
        let is_free = |place: usize| self.slack[place] == (end[place], i64::MAX);
        let pinned: Vec<_> = (0..end.len()).filter(|&place| !is_free(place)).collect();
        let mut tokens = start.tokens.clone();
        let (mut first, mut taken) = (0, Vec::new());
        while first < run.len()
            && let Some(left) = effort.checked_sub(run.len() - first + pinned.len() / 8)
        {
            effort = left;
            taken.clear();
            for (index, Firing { step, times }) in run.iter().enumerate().skip(first + 1) {
                let allows = |effect: Effect| {
                    let before = tokens[effect.counter.index()];
                    effect.allows(before)
                        && before
                            .checked_add(effect.change * times)
                            .is_some_and(|after| effect.allows(after - effect.change))
                };
                if step.effects(network).all(allows) {
                    shift(network, &mut tokens, step, *times);
                    taken.push(index);
                }
            }
            let left_out =
                || (first..run.len()).filter(|index| taken.binary_search(index).is_err()).map(|index| &run[index]);
            let loss = |sum| {
                left_out().map(|firing| gain(network, sum, &firing.step) * i128::from(firing.times)).sum::<i128>()
            };
            let is_within =
                |&place: &usize| (-self.slack[place].0..=self.slack[place].1).contains(&(tokens[place] - end[place]));
            let fits = pinned.iter().all(is_within)
                && self.sums.iter().all(|&(sum, slack)| loss(sum) <= slack)
                && !left_out().any(|firing| firing.step.fails());
            taken.iter().rev().for_each(|&index| shift(network, &mut tokens, &run[index].step, -run[index].times));
            if fits {
                self.sums.iter_mut().for_each(|(sum, slack)| *slack -= loss(sum));
                taken.iter().enumerate().for_each(|(offset, &index)| run.swap(first + offset, index));
                run.truncate(first + taken.len());
            } else {
                shift(network, &mut tokens, &run[first].step, run[first].times);
                first += 1;
            }
        }
    }
}

fn shift(network: &Network, tokens: &mut [i64], step: &Step, times: i64) {
    step.effects(network).for_each(|effect| tokens[effect.counter.index()] += effect.change * times);
}
