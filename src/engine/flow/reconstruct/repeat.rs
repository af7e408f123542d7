//! Notices when a run comes round again, and repeats that stretch by arithmetic.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::stage::Stage;
use crate::model::trace::Block;
use crate::model::{PlaceId, Step};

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
    pub fn take(&mut self, stage: &mut Stage, step: Step) -> &[Step] {
        self.credit += 2 * STARTS;
        if stage.remaining[step.event.index()] >= FEWEST_ROUNDS {
            if let Some(start) = self.repeat_from(stage, &step) {
                self.written += self.steps.len();
                self.positions.clear();
                let times = start.1 + 1;
                let round = self.steps.split_off(start.0);
                self.blocks.extend([Block::once(std::mem::take(&mut self.steps)), Block { steps: round, times }]);
                return &self.blocks[self.blocks.len() - 1].steps;
            }
            self.positions.entry(step.clone()).or_default().push(self.steps.len());
        }
        stage.take(&step);
        self.steps.push(step);
        &self.steps[self.steps.len() - 1..]
    }

    /// Repeats the stretch since an earlier occurrence of the step. Returns its start and the
    /// number of further rounds.
    fn repeat_from(&mut self, stage: &mut Stage, step: &Step) -> Option<(usize, i64)> {
        for &start in self.positions.get(step)?.iter().rev().take(STARTS) {
            let round = &self.steps[start..];
            self.credit = self.credit.checked_sub(round.len())?;
            let changes = stage.runner.changes(round);
            let rounds = further_rounds(stage, round, &changes);
            if rounds + 1 >= FEWEST_ROUNDS {
                stage.runner.skip_rounds(round, &changes, rounds).ok()?;
                round.iter().for_each(|step| stage.charge(step, rounds));
                return Some((start, rounds));
            }
        }
        None
    }

    /// The blocks, with each repetition taking in the copies of itself that follow it.
    pub fn finish(mut self) -> Vec<Block> {
        self.blocks.push(Block::once(self.steps));
        let mut blocks: Vec<Block> = Vec::new();
        for mut block in self.blocks {
            if let Some(last) = blocks.last_mut().filter(|last| last.times > 1) {
                if block.times > 1 && block.steps == last.steps {
                    last.times += block.times;
                    continue;
                }
                while block.times == 1 && block.steps.starts_with(&last.steps) {
                    block.steps.drain(..last.steps.len());
                    last.times += 1;
                }
            }
            blocks.extend(Some(block).filter(|block| !block.steps.is_empty()));
        }
        blocks
    }
}

/// How often the round that was just taken can be taken again. One use of each flow is left over,
/// since a last exit may still need it.
fn further_rounds(stage: &Stage, round: &[Step], changes: &[(PlaceId, i64)]) -> i64 {
    let skeleton = stage.skeleton;
    if !changes.is_empty() && !skeleton.network.preferred.is_empty() {
        return 0;
    }
    let flows = || round.iter().flat_map(|step| skeleton.flows_of(step));
    let by_counts =
        flows().sorted_unstable().dedup_with_count().map(|(uses, flow)| (stage.remaining[flow] - 1) / uses as i64);
    let mut rounds = by_counts.min().unwrap_or(0);
    // Each changing place's tokens at the current step of the next round, and its drift.
    let mut drifting: FxHashMap<_, _> =
        changes.iter().map(|&(place, drift)| (place, (stage.runner.marking.tokens[place.index()], drift))).collect();
    for effect in flows().flat_map(|flow| &skeleton.effects[flow]) {
        let Some((tokens, drift)) = drifting.get_mut(&effect.counter) else { continue };
        if !effect.allows(*tokens) {
            return 0;
        }
        let room =
            if *drift < 0 { Some(*tokens - effect.at_least) } else { effect.at_most.map(|limit| limit - *tokens) };
        rounds = room.map_or(rounds, |room| rounds.min(room / drift.abs() + 1));
        *tokens += effect.change;
    }
    rounds
}
