//! Decides whether a run breaks an LTL formula, by evaluating the formula on it directly.
//!
//! A run is a list of positions of which the last is followed by an earlier one. A run that ends
//! gets a last position with no event, which follows itself. So does a mere beginning of a run, but
//! nothing is known there, and the formula must be false even if every doubt is settled in its favour.
//! A cycle that raises counters is written out until no condition can change its truth any more.

use rustc_hash::{FxHashMap, FxHashSet};

use super::replay::{repeatable, require, rounds_until_settled, run_fairly};
use super::{ReplayError, Runner, Witness};
use crate::model::{Condition, EventId, Ltl, LtlQuery, Network, Step};

/// The most positions of a run, with its repetitions written out.
const POSITION_LIMIT: i128 = 50_000_000;
/// The most positions that are added for a cycle that raises counters.
const SETTLING_LIMIT: i128 = 1_000_000;

/// Checks that the witness is a fair run, or the beginning of one, that breaks the formula.
pub(super) fn replay_ltl(network: &Network, query: &LtlQuery, witness: &Witness) -> Result<(), ReplayError> {
    let start = breaks_formula(network, query, witness)?;
    if witness.cycle.is_empty() {
        return Ok(());
    }
    if query.fair_choice {
        require(makes_every_choice(start.clone(), &witness.cycle)?, "the cycle leaves a choice untried")?;
    }
    run_fairly(start, &witness.cycle, query.fairness, &Condition::TRUE)
}

/// Checks all but fairness, and returns the point where the cycle begins.
pub fn breaks_formula<'a>(
    network: &'a Network,
    query: &LtlQuery,
    witness: &Witness,
) -> Result<Runner<'a>, ReplayError> {
    let length = witness.length();
    if length > POSITION_LIMIT {
        return Err(ReplayError::TooLong);
    }
    let mut run = Positions::default();
    run.watch(&query.formula);
    let mut runner = Runner::starting(network, witness)?;
    run.record(&runner, None);
    for block in witness.blocks().filter(|block| !block.steps.is_empty()) {
        (0..block.times).try_for_each(|_| run.take(&mut runner, &block.steps))?;
    }
    if !witness.cycle.is_empty() {
        let changes = repeatable(&runner, &witness.cycle, false)?;
        if !changes.is_empty() {
            require(!query.fair_choice, "under fair choice a cycle must return to its state")?;
            let conditions: Vec<_> = run.conditions.keys().copied().collect();
            let rounds = rounds_until_settled(runner.clone(), &witness.cycle, &changes, &conditions)?;
            if i128::from(rounds) * witness.cycle.len() as i128 > SETTLING_LIMIT {
                return Err(ReplayError::TooLong);
            }
            (0..rounds).try_for_each(|_| run.take(&mut runner, &witness.cycle))?;
        }
    }
    run.return_to = run.events.len();
    if witness.cycle.is_empty() {
        run.record(&runner, None);
        run.is_open = !Condition::ended().holds(&runner);
    } else {
        run.take(&mut runner, &witness.cycle)?;
    }
    require(
        !run.truth(&query.formula, true)[usize::from(query.after_first_step)],
        "the run does not break the formula",
    )?;
    Ok(runner)
}

fn makes_every_choice(mut runner: Runner, cycle: &[Step]) -> Result<bool, ReplayError> {
    let network = runner.network;
    let (mut offered, mut made) = (FxHashSet::default(), FxHashSet::default());
    for step in cycle {
        let source = runner.marking.clone();
        for event in source.enabled(network) {
            for choice in source.steps(network, event) {
                let mut target = source.clone();
                target.apply(network, &choice);
                offered.insert((source.tokens.clone(), network.action(event), target.tokens));
            }
        }
        runner.step(step)?;
        made.insert((source.tokens, network.action(step.event), runner.marking.tokens.clone()));
    }
    Ok(offered == made)
}

#[derive(Default)]
struct Positions<'a> {
    /// The step into each position.
    events: Vec<Option<EventId>>,
    conditions: FxHashMap<&'a Condition, Vec<bool>>,
    /// The position that follows the last.
    return_to: usize,
    /// Whether the last position stands for an unknown future.
    is_open: bool,
}

impl<'a> Positions<'a> {
    fn watch(&mut self, formula: &'a Ltl) {
        match formula {
            Ltl::State(condition) => drop(self.conditions.insert(condition, Vec::new())),
            Ltl::Event(_) => {}
            Ltl::Not(inner) | Ltl::Next(inner) | Ltl::Eventually(inner) | Ltl::Always(inner) => self.watch(inner),
            Ltl::All(parts) | Ltl::Any(parts) => parts.iter().for_each(|part| self.watch(part)),
            Ltl::Until(left, right) | Ltl::WeakUntil(left, right) => {
                [left, right].iter().for_each(|side| self.watch(side))
            }
        }
    }

    fn record(&mut self, runner: &Runner, event: Option<EventId>) {
        self.events.push(event);
        self.conditions.iter_mut().for_each(|(condition, truth)| truth.push(condition.holds(runner)));
    }

    fn take(&mut self, runner: &mut Runner, steps: &[Step]) -> Result<(), ReplayError> {
        steps.iter().try_for_each(|step| runner.step(step).map(|()| self.record(runner, Some(step.event))))
    }

    /// The formula's truth at each position, with unknown atoms taken to be `doubt`.
    fn truth(&self, formula: &Ltl, doubt: bool) -> Vec<bool> {
        let all = |truth| vec![truth; self.events.len()];
        let of = |formula| self.truth(formula, doubt);
        let doubted = |mut truth: Vec<bool>| {
            truth[self.return_to] = if self.is_open { doubt } else { truth[self.return_to] };
            truth
        };
        let combine = |parts: &[Ltl], neutral: bool| {
            parts.iter().fold(all(neutral), |so_far, part| {
                let pairs = so_far.into_iter().zip(self.truth(part, doubt));
                pairs.map(|(left, right)| if left == neutral { right } else { left }).collect()
            })
        };
        match formula {
            Ltl::State(condition) => {
                condition.as_constant().map_or_else(|| doubted(self.conditions[condition].clone()), all)
            }
            Ltl::Event(set) => {
                doubted(self.events.iter().map(|step| step.is_some_and(|event| set.contains(event))).collect())
            }
            Ltl::Not(inner) => self.truth(inner, !doubt).into_iter().map(|truth| !truth).collect(),
            Ltl::All(parts) => combine(parts, true),
            Ltl::Any(parts) => combine(parts, false),
            Ltl::Next(inner) => {
                let truth = of(inner);
                truth[1..].iter().copied().chain([truth[self.return_to]]).collect()
            }
            Ltl::Eventually(inner) => self.until(&all(true), of(inner), false),
            Ltl::Always(inner) => self.until(&of(inner), all(false), true),
            Ltl::Until(left, right) => self.until(&of(left), of(right), false),
            Ltl::WeakUntil(left, right) => self.until(&of(left), of(right), true),
        }
    }

    /// Goes backwards twice round the cycle, and then through the rest. The first round settles the
    /// truth where the cycle begins, starting from the truth of waiting for ever.
    fn until(&self, left: &[bool], mut right: Vec<bool>, waiting: bool) -> Vec<bool> {
        let round = (self.return_to..left.len()).rev();
        let mut later = round.fold(waiting, |later, position| right[position] || left[position] && later);
        for position in (0..left.len()).rev() {
            right[position] |= left[position] && later;
            later = right[position];
        }
        right
    }
}
