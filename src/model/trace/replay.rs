//! Decides whether a witness is a run of the network that answers the query.

use super::runner::drift;
use super::{Block, Runner, Witness};
use crate::model::{Bound, Condition, EventSet, Fairness, Interval, Lasso, Linear, Network, PlaceId, Query, Step};

/// Why a witness is no evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("`{0}` cannot happen where the trace has it")]
    NotEnabled(String),
    #[error("the trace is too long to replay")]
    TooLong,
    #[error("a count passes the limit of 2^63 - 1")]
    TooLarge,
    #[error("{0}")]
    Misfit(&'static str),
}

/// What a replayed witness shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// The run fits its scenario, or breaks its formula.
    Fits,
    /// A bound's objective takes this value.
    Value(i128),
    /// A bound's objective grows without limit.
    Unbounded,
}

/// Replays a witness against its query.
pub fn replay(network: &Network, query: &Query, witness: &Witness) -> Result<Shown, ReplayError> {
    if let Query::Ltl(query) = query {
        return super::temporal::replay_ltl(network, query, witness).map(|()| Shown::Fits);
    }
    if let Query::Progress(progress) = query {
        return super::progress::replay_progress(network, progress, witness).map(|()| Shown::Fits);
    }
    let scenario = query.scenarios().get(witness.scenario).ok_or(ReplayError::Misfit("no such scenario"))?;
    require(scenario.intervals.len() == witness.intervals.len(), "the number of intervals differs")?;
    let mut runner = Runner::starting(network, witness)?;
    for (position, (interval, blocks)) in scenario.intervals.iter().zip(&witness.intervals).enumerate() {
        runner.begin_interval();
        run_interval(&mut runner, interval, blocks)?;
        if let Query::Bound(bound) = query
            && position + 1 == scenario.intervals.len()
            && !witness.cycle.is_empty()
        {
            return pump(runner, bound, interval, witness);
        }
        require(interval.condition.holds(&runner), "an interval's condition is false where it ends")?;
    }
    match (&scenario.lasso, query) {
        (Some(lasso), _) => run_lasso(runner, lasso, &witness.cycle).map(|()| Shown::Fits),
        (None, Query::Bound(bound)) => Ok(Shown::Value(bound.objective.value(&runner))),
        (None, _) => require(witness.cycle.is_empty(), "a finite scenario has a cycle").map(|()| Shown::Fits),
    }
}

/// Checks only that the witness is a run, and returns the point where its cycle begins.
pub fn replay_run<'a>(network: &'a Network, witness: &Witness) -> Result<Runner<'a>, ReplayError> {
    let mut runner = Runner::starting(network, witness)?;
    witness.blocks().try_for_each(|block| runner.block(block))?;
    if !witness.cycle.is_empty() {
        repeatable(&runner, &witness.cycle, false)?;
    }
    Ok(runner)
}

pub(super) fn require(truth: bool, otherwise: &'static str) -> Result<(), ReplayError> {
    if truth { Ok(()) } else { Err(ReplayError::Misfit(otherwise)) }
}

fn avoids<'a>(steps: impl IntoIterator<Item = &'a Step>, events: &EventSet) -> Result<(), ReplayError> {
    require(steps.into_iter().all(|step| !events.contains(step.event)), "a forbidden event happens")
}

fn run_interval(runner: &mut Runner, interval: &Interval, blocks: &[Block]) -> Result<(), ReplayError> {
    blocks.iter().try_for_each(|block| runner.block(block))?;
    let mut forbidden: i128 = interval.without.iter().map(|event| i128::from(runner.counts[event.index()])).sum();
    if let Some(closing) = &interval.last {
        let last = blocks.iter().rev().find_map(|block| block.steps.last());
        require(last.is_some_and(|step| closing.contains(step.event)), "an interval ends with the wrong event")?;
        forbidden -= i128::from(last.is_some_and(|step| interval.without.contains(step.event)));
    }
    require(forbidden == 0, "a forbidden event happens")
}

/// Checks that the cycle can be repeated for ever, and returns what one round changes.
///
/// With `growing`, it may use up idle members of a `copies(any)`: there are as many as needed.
pub(super) fn repeatable(start: &Runner, cycle: &[Step], growing: bool) -> Result<Vec<(PlaceId, i64)>, ReplayError> {
    require(!cycle.is_empty() && !cycle.iter().any(Step::fails), "the cycle is empty or fails")?;
    let network = start.network;
    let changes = start.clone().round(cycle)?.ok_or(ReplayError::Misfit("a transfer differs from round to round"))?;
    let is_supply = |place| growing && network.is_supply(place);
    require(changes.iter().all(|&(place, change)| change > 0 || is_supply(place)), "the cycle uses something up")?;
    let grows = |place| changes.binary_search_by_key(&place, |&(changed, _)| changed).is_ok();
    let mut effects = cycle.iter().flat_map(|step| &network.event(step.event).effects);
    require(!effects.any(|effect| effect.at_most.is_some() && grows(effect.counter)), "the cycle outgrows a guard")?;
    let lasting: Vec<_> = changes.iter().copied().filter(|&(_, change)| change > 0).collect();
    require(start.rounds_within_guards(cycle, &lasting)? == i64::MAX, "the cycle outgrows a guard")?;
    require(changes.is_empty() || network.preferred.is_empty(), "under priority a cycle must return to its state")?;
    Ok(changes)
}

/// What one round of a cycle adds to a sum.
fn gain(sum: &Linear, cycle: &[Step], changes: &[(PlaceId, i64)]) -> i128 {
    let weight = |step: &Step| {
        sum.counts.binary_search_by_key(&step.event, |&(event, _)| event).map_or(0, |found| sum.counts[found].1.into())
    };
    cycle.iter().map(weight).fold(drift(sum, changes), i128::strict_add)
}

fn pump(mut runner: Runner, bound: &Bound, interval: &Interval, witness: &Witness) -> Result<Shown, ReplayError> {
    // More processes at the start could spoil a condition on the way, and a changed state one after.
    let unconditional = bound.scenario.intervals.iter().all(|interval| interval.condition == Condition::TRUE);
    let changes = repeatable(&runner, &witness.cycle, unconditional)?;
    avoids(witness.cycle.iter().chain(witness.exit.iter().flat_map(|block| &block.steps)), &interval.without)?;
    // A process that the cycle takes from the supply was not idle before: it was added for this round.
    let lasting: Vec<_> = changes.iter().copied().filter(|&(_, change)| change > 0).collect();
    require(gain(&bound.objective, &witness.cycle, &lasting) > 0, "the cycle gains nothing")?;
    require(changes.is_empty() || interval.condition == Condition::TRUE, "the cycle changes the state")?;
    witness.exit.iter().try_for_each(|block| runner.block(block))?;
    require(interval.condition.holds(&runner), "an interval's condition is false where it ends")?;
    Ok(Shown::Unbounded)
}

fn run_lasso(mut runner: Runner, lasso: &Lasso, cycle: &[Step]) -> Result<(), ReplayError> {
    let changes = repeatable(&runner, cycle, false)?;
    avoids(cycle, &lasso.without)?;
    let recurs = |events: &EventSet| cycle.iter().any(|step| events.contains(step.event));
    require(lasso.recurring.as_ref().is_none_or(recurs), "the cycle lacks its recurring event")?;

    // Only the limit matters. There a sum that drifts has its drift's sign, and a counter that
    // grows is past every guard.
    let condition = lasso.eventually_always.map_atoms(&mut |atom| match atom {
        Condition::NonNegative(sum) if gain(sum, cycle, &changes) != 0 => {
            Condition::constant(gain(sum, cycle, &changes) > 0)
        }
        _ => atom.clone(),
    });
    if !changes.is_empty() {
        let rounds = rounds_until_settled(runner.clone(), cycle, &changes, &[])?;
        runner.skip_rounds(cycle, &changes, rounds)?;
    }

    run_fairly(runner, cycle, lasso.fairness, &condition)
}

/// After so many rounds of a cycle that only raises places, no bound or guard of any event, and no
/// comparison in the conditions, changes its truth at any point of the cycle.
pub(super) fn rounds_until_settled(
    mut runner: Runner,
    cycle: &[Step],
    changes: &[(PlaceId, i64)],
    conditions: &[&Condition],
) -> Result<i64, ReplayError> {
    let events = runner.network.events();
    let guards = events.iter().map(|event| &event.guard);
    let atoms = guards.chain(conditions.iter().copied()).flat_map(Condition::atoms);
    let rising = events.iter().flat_map(|event| &event.effects);
    let rising = rising.filter(|effect| changes.binary_search_by_key(&effect.counter, |&(place, _)| place).is_ok());
    let drifting: Vec<_> = atoms
        .filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some((sum, drift(sum, changes))) } else { None })
        .filter(|&(_, drift)| drift != 0)
        .collect();
    let mut rounds = rising.map(|effect| effect.at_most.unwrap_or(0).max(effect.at_least)).max().unwrap_or(0).into();
    for step in cycle {
        rounds = drifting.iter().map(|&(sum, drift)| -sum.value(&runner) / drift).fold(rounds, i128::max);
        runner.step(step)?;
    }
    i64::try_from(rounds + 1).map_err(|_| ReplayError::TooLarge)
}

/// Runs one round of a cycle that stays within the condition and starves no action.
pub(super) fn run_fairly(
    mut runner: Runner,
    cycle: &[Step],
    fairness: Fairness,
    condition: &Condition,
) -> Result<(), ReplayError> {
    let network = runner.network;
    let actions = if fairness == Fairness::None { Vec::new() } else { network.fair_actions() };
    let taken: EventSet = cycle.iter().map(|step| network.action(step.event)).collect();
    let neglected: Vec<_> =
        actions.iter().filter(|action| !action.iter().any(|one| taken.contains(network.action(one)))).collect();
    let mut positions_enabled = vec![0; neglected.len()];
    for step in cycle {
        require(condition.holds(&runner), "the cycle leaves its condition")?;
        if !neglected.is_empty() {
            let enabled: EventSet = runner.marking.enabled(network).into_iter().collect();
            for (positions, action) in positions_enabled.iter_mut().zip(&neglected) {
                *positions += usize::from(action.iter().any(|event| enabled.contains(event)));
            }
        }
        runner.step(step)?;
    }
    let starving = if fairness == Fairness::Weak { cycle.len() } else { 1 };
    require(positions_enabled.into_iter().all(|positions| positions < starving), "the cycle is unfair")
}
