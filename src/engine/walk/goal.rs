//! What walks can look for, and how a find is handed in.

use itertools::Itertools;

use super::position::Firing;
use super::{pump, shorten};
use crate::engine::{Ledger, Work};
use crate::model::trace::{Block, Witness, replay_run};
use crate::model::{Check, Condition, Linear, PlaceId, Query};

/// The steps that may be replayed to shorten a run that another strategy has found.
const EFFORT: usize = 20_000;

/// A scenario that asks only to reach a condition.
#[derive(Clone, Copy, Debug)]
pub struct Goal<'a> {
    pub check: usize,
    scenario: usize,
    pub condition: &'a Condition,
    /// For a bound, the sum to raise.
    pub objective: Option<&'a Linear>,
}

impl<'a> Goal<'a> {
    pub fn all(ledger: &'a dyn Ledger, indices: &[usize]) -> Vec<Self> {
        indices.iter().flat_map(|&check| Self::of(check, &ledger.check(check).query)).collect()
    }

    fn of(check: usize, query: &'a Query) -> impl Iterator<Item = Self> {
        let objective = if let Query::Bound(bound) = query { Some(&bound.objective) } else { None };
        query.scenarios().iter().enumerate().filter_map(move |(scenario, shape)| {
            let condition = shape.as_reaching().filter(|condition| **condition != Condition::FALSE)?;
            Some(Self { check, scenario, condition, objective })
        })
    }

    /// Shortens a run that ends in the goal and offers it. `effort` is the work that may go into
    /// shortening, beyond a few passes.
    pub fn submit(&self, ledger: &dyn Ledger, parameters: &[(PlaceId, i64)], run: &[Firing], effort: usize) {
        let network = &*ledger.check(self.check).network;
        let witness = |run: &[Firing]| Witness {
            scenario: self.scenario,
            parameters: parameters.to_vec(),
            intervals: vec![blocks(run)],
            ..Witness::default()
        };
        let offer = |witness| ledger.offer(self.check, witness, Work::reach(None)).is_ok();
        let short = shorten::shorten(network, parameters, self, run, effort);
        // Under priority a step that looks needless may be what lets another happen.
        if !offer(witness(&short)) && !offer(witness(&shorten::without_loops(network, self, run))) {
            offer(witness(run));
        }
        if let Some(objective) = self.objective.filter(|_| ledger.ceiling(self.check).is_none())
            && let Some((start, cycle)) = pump::find(network, objective, &short)
        {
            offer(Witness { cycle, ..witness(&short[..start]) });
        }
    }
}

/// A shorter run to the same goal, if one is found. It must be replayed like any other.
pub fn shortened(Check { network, query, .. }: &Check, witness: &Witness) -> Option<Witness> {
    let goal = Goal::of(0, query).find(|goal| goal.scenario == witness.scenario)?;
    // A repeated cycle is shorter to read as it stands.
    let is_plain = |block: &Block| block.times == 1 || block.steps.len() == 1;
    if !witness.cycle.is_empty() || !witness.blocks().all(is_plain) || replay_run(network, witness).is_err() {
        return None;
    }
    let firings =
        |block: &Block| block.steps.iter().map(|step| Firing { step: step.clone(), times: block.times }).collect_vec();
    let run = witness.blocks().flat_map(firings).collect_vec();
    let short = shorten::shorten(network, &witness.parameters, &goal, &run, EFFORT);
    let length = |run: &[Firing]| run.iter().map(|firing| i128::from(firing.times)).sum::<i128>();
    (length(&short) < length(&run)).then(|| Witness { intervals: vec![blocks(&short)], ..witness.clone() })
}

/// Runs of one step become a repetition where that is shorter to read.
fn blocks(run: &[Firing]) -> Vec<Block> {
    let mut blocks = vec![Block::once(Vec::new())];
    for same in run.chunk_by(|one, next| one.step == next.step) {
        let (step, times) = (&same[0].step, same.iter().map(|firing| firing.times).sum());
        match blocks.last_mut() {
            _ if times > 3 => blocks.push(Block { steps: vec![step.clone()], times }),
            Some(last) if last.times == 1 => last.steps.extend((0..times).map(|_| step.clone())),
            _ => blocks.push(Block::once(vec![step.clone(); times as usize])),
        }
    }
    blocks
}
