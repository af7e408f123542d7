//! Turns a limit on a count of events into a condition on states, by an automaton that counts up to it.

use std::sync::Arc;

use crate::engine::Goal;
use crate::model::trace::Witness;
use crate::model::{Automaton, Check, Condition, Linear, LocalArc, Network, Query, Role, Scenario, StateId};

/// An observer with more states than this multiplies the states more than the shortcuts save.
const MOST_STATES: i64 = 64;

/// Whether the query is a goal in which every sum with counts only rises, or only falls, to a low limit.
pub fn applies(query: &Query) -> bool {
    let Some(Goal { condition, objective: None, .. }) = Goal::all(query).next() else { return false };
    let is_countable = |atom: &Condition| match atom {
        Condition::NonNegative(sum) => sum.counts.is_empty() || threshold(sum).is_some(),
        _ => true,
    };
    query.scenarios().len() == 1 && condition.has_counts() && condition.atoms().all(is_countable)
}

/// The total of the weights' sizes at which the sum's sign changes for good.
fn threshold(sum: &Linear) -> Option<i64> {
    let rises = sum.counts.first()?.1 > 0;
    let threshold = if rises { sum.constant.checked_neg()? } else { sum.constant.checked_add(1)? };
    let is_monotone = sum.tokens.is_empty() && sum.counts.iter().all(|&(_, weight)| (weight > 0) == rises);
    (is_monotone && threshold < MOST_STATES).then_some(threshold.max(0))
}

/// The same check without counts, on a network with the same runs.
pub fn observed(check: &Check) -> Option<Check> {
    let goal = Goal::all(&check.query).next().filter(|_| applies(&check.query))?;
    let mut network = Network::clone(&check.network);
    let condition = goal.condition.map_atoms(&mut |atom| {
        let Condition::NonNegative(sum) = atom else { return atom.clone() };
        let Some(top) = threshold(sum).map(|top| top as u64) else { return atom.clone() };
        let mut arcs = Vec::new();
        for &(event, weight) in &sum.counts {
            let to = |from: u64| StateId((from + weight.unsigned_abs()).min(top) as u32);
            arcs.extend((0..=top).map(|from| LocalArc { event, from: StateId(from as u32), to: to(from) }));
        }
        let states = (0..=top).map(|count| count.to_string()).collect();
        let id = network.add_automaton(Automaton { states, arcs, role: Role::Observer, ..Automaton::default() });
        let passed = Condition::at_least(Linear::of_place(network.place_of(id, StateId(top as u32))), 1);
        if sum.counts[0].1 > 0 { passed } else { !passed }
    });
    Some(Check::new(Arc::new(network), Query::Never(vec![Scenario::reaching(condition)])))
}

/// The run without the observers' moves, which come last in each step.
pub fn unobserved(original: &Network, mut witness: Witness) -> Witness {
    for step in witness.intervals.iter_mut().flatten().flat_map(|block| &mut block.steps) {
        step.moves.truncate(original.participants(step.event).len());
    }
    witness
}
