//! Notices when a run comes round again, and repeats that stretch by arithmetic.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::partial::PartialRun;
use crate::engine::runs::{compress, most_rounds};
use crate::model::Step;
use crate::model::trace::Block;

/// A stretch with fewer rounds than this reads better written out.
const FEWEST_ROUNDS: i64 = 5;
/// So many earlier occurrences of a step are tried as the start of a round.
const STARTS: usize = 4;

/// The run so far.
#[derive(Default)]
pub struct Recorder {
    blocks: Vec<Block>,
    /// The steps since the last repetition.
    steps: Vec<Step>,
    written: usize,
    /// Where in `steps` each of them stands.
    positions: FxHashMap<Step, Vec<usize>>,
    /// Looking for a repetition may cost only a constant for each step taken.
    credit: usize,
}

impl Recorder {
    /// The number of steps that are written out.
    pub fn len(&self) -> usize {
        self.written + self.steps.len()
    }

    /// Takes an enabled step, or many rounds of a stretch that it begins. Returns one round.
    pub fn take(&mut self, partial: &mut PartialRun, step: Step) -> &[Step] {
        self.credit += 2 * STARTS;
        if partial.remaining[step.event.index()] >= FEWEST_ROUNDS {
            if let Some((start, rounds)) = self.repeat_from(partial, &step) {
                self.written += self.steps.len();
                self.positions.clear();
                let times = rounds + 1;
                let round = self.steps.split_off(start);
                self.blocks.extend([Block::once(std::mem::take(&mut self.steps)), Block { steps: round, times }]);
                return &self.blocks[self.blocks.len() - 1].steps;
            }
            self.positions.entry(step.clone()).or_default().push(self.steps.len());
        }
        partial.take(&step);
        self.steps.push(step);
        &self.steps[self.steps.len() - 1..]
    }

    /// Repeats the stretch since an earlier occurrence of the step. Returns its start and the
    /// number of further rounds.
    fn repeat_from(&mut self, partial: &mut PartialRun, step: &Step) -> Option<(usize, i64)> {
        for &start in self.positions.get(step)?.iter().rev().take(STARTS) {
            let round = &self.steps[start..];
            self.credit = self.credit.checked_sub(round.len())?;
            let rounds = further_rounds(partial, round);
            if rounds + 1 >= FEWEST_ROUNDS {
                let changes = partial.runner.changes(round);
                partial.runner.skip_rounds(round, &changes, rounds).ok()?;
                round.iter().for_each(|step| partial.charge(step, rounds));
                return Some((start, rounds));
            }
        }
        None
    }

    pub fn finish(mut self) -> Vec<Block> {
        self.blocks.push(Block::once(self.steps));
        compress(self.blocks)
    }
}

/// How often the round that was just taken can be taken again. One use of each flow is left over,
/// since a last exit may still need it.
fn further_rounds(partial: &PartialRun, round: &[Step]) -> i64 {
    let flows = round.iter().flat_map(|step| partial.incidence.flows_of(step)).sorted_unstable();
    let by_counts = flows.dedup_with_count().map(|(uses, flow)| (partial.remaining[flow] - 1) / uses as i64);
    most_rounds(&partial.runner, round, by_counts.min().unwrap_or(0).max(0)).unwrap_or(0)
}
