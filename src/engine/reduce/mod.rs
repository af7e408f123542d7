//! Shrinks a network to what one question needs.
//!
//! Every run of the reduced net stands for a run of the original, and whenever the original reaches
//! the goal so does the reduced net, with a bound's objective no lower. Each rule's file says why.
//! The proof checker knows nothing of reductions, so only searches and walks run on the result.

mod agglomerate;
mod goal;
mod net;
mod observe;
mod prune;
mod redundant;
mod strategy;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use goal::NetGoal;
use net::Net;
pub use strategy::ReducedSearch;

use crate::engine::{Budget, Goal, runs};
use crate::model::trace::{Block, Runner, Witness, replay_run};
use crate::model::{Bound, Check, Condition, Counter, Event, Network, PlaceId, Query, Scenario, Step};

/// Passes may visit so many arcs, and each of the original's so many times more. Some nets shrink by
/// only a place or two in each pass.
const EFFORT: usize = 1 << 20;
const EFFORT_PER_ARC: usize = 16;

/// A smaller check with the same answer.
pub struct Reduction<'a> {
    pub check: Check,
    original: &'a Network,
    net: Net,
    seeks_deadlock: bool,
}

impl<'a> Reduction<'a> {
    /// `condition` is true in the same reachable states as the check's [`Goal`]. `None` where
    /// the network is no plain net, or too large as one.
    pub fn new(check: &'a Check, condition: &Condition, budget: &Budget) -> Option<Self> {
        let mut net = Net::of(&check.network)?;
        let objective = Goal::of_states(&check.query)?.objective;
        let mut goal = NetGoal::new(&net, condition, objective)?;
        let mut effort = EFFORT + EFFORT_PER_ARC * net.size();
        while budget.proceed() {
            let before = net.size();
            prune::drop_dead(&mut net, &mut goal)?;
            prune::drop_irrelevant(&mut net, &goal);
            redundant::merge_transitions(&mut net);
            redundant::merge_places(&mut net, &mut goal)?;
            agglomerate::agglomerate(&mut net, &mut goal)?;
            effort = effort.saturating_sub(before + net.initial.len());
            if effort == 0 || net.size() == before {
                break;
            }
        }
        let (network, goal) = renumbered(&net, goal);
        let stuck = goal.seeks_deadlock.then_some(Condition::Stuck);
        let scenario = Scenario::reaching(Condition::all(stuck.into_iter().chain([goal.condition])));
        let query = match &check.query {
            Query::Bound(bound) => Query::Bound(Bound { scenario, objective: goal.objective, negated: bound.negated }),
            Query::Possibly(_) => Query::Possibly(scenario),
            _ => Query::Never(vec![scenario]),
        };
        let reduced = Check::new(Arc::new(network), query);
        Some(Self { check: reduced, original: &check.network, net, seeks_deadlock: goal.seeks_deadlock })
    }

    /// Whether the reduction alone has shown that the goal cannot be reached.
    pub fn is_settled(&self) -> bool {
        Goal::of_states(&self.check.query).is_some_and(|goal| *goal.condition == Condition::FALSE)
    }

    /// The run of the original network that a run of the reduced one stands for.
    pub fn lift(&self, witness: &Witness, budget: &Budget) -> Witness {
        let steps = |steps: &[Step]| {
            self.net.steps(steps.iter().map(|step| self.net.transitions[step.event.index()].expansion))
        };
        let mut blocks = vec![Block::once(self.net.steps(self.net.prefix.iter().copied()))];
        blocks.extend(witness.blocks().map(|block| Block { steps: steps(&block.steps), times: block.times }));
        blocks.retain(|block| !block.steps.is_empty());
        // A net goes on after ERROR, and a network does not.
        if let Some((number, last)) = blocks
            .iter()
            .enumerate()
            .find_map(|(number, block)| Some((number, block.steps.iter().position(Step::fails)?)))
        {
            blocks.truncate(number + 1);
            blocks[number] = Block::once(blocks[number].steps[..=last].to_vec());
        }
        let mut lifted = Witness { intervals: vec![blocks], cycle: steps(&witness.cycle), ..Witness::default() };
        if self.seeks_deadlock
            && let Ok(end) = replay_run(self.original, &lifted)
        {
            lifted.intervals[0].push(Block::once(put_off_steps(end, budget)));
        }
        Witness { intervals: vec![runs::compress(lifted.intervals.concat())], ..lifted }
    }
}

/// At a deadlock of the reduced net, all that can still happen is what agglomeration has put off.
fn put_off_steps(mut end: Runner, budget: &Budget) -> Vec<Step> {
    const MOST_STEPS: usize = 1 << 20;
    let (network, mut steps) = (end.network, Vec::new());
    while steps.len() < MOST_STEPS && !end.marking.failed && !end.marking.is_stuck(network) && budget.proceed() {
        for event in network.event_ids() {
            let step =
                end.marking.is_possible(network, event).then(|| end.marking.steps(network, event).next()).flatten();
            steps.extend(step.inspect(|step| end.marking.apply(network, step)));
        }
    }
    steps
}

/// The net as a network, without the places that nothing mentions.
fn renumbered(net: &Net, mut goal: NetGoal) -> (Network, NetGoal) {
    let (mut numbers, mut counters) = (vec![None; net.initial.len()], Vec::new());
    let mut number = |place: &mut PlaceId| {
        *place = *numbers[place.index()].get_or_insert_with(|| {
            counters.push(Counter { name: String::new(), initial: net.initial[place.index()] });
            PlaceId::new(counters.len() - 1)
        });
    };
    let mut events = Vec::new();
    for transition in &net.transitions {
        let mut effects = transition.effects.clone();
        effects.iter_mut().for_each(|effect| number(&mut effect.counter));
        effects.sort_unstable();
        events.push(Event { effects, ..Event::default() });
    }
    goal.rename(number);
    (Network::new(events, Vec::new(), counters), goal)
}
