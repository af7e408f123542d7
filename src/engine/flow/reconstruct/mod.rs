//! From counts to a run. Nothing here is trusted: whatever comes out is replayed.

mod backtrack;
mod borrow;
mod greedy;
mod impasse;
mod repeat;
mod stage;

pub use borrow::borrow;
pub use impasse::Impasse;

use self::stage::Stage;
use super::candidate::Candidate;
use crate::engine::Budget;
use crate::kernel::encode::{Case, Ending, Skeleton};
use crate::model::Step;
use crate::model::trace::{Block, Runner, Witness};

/// A cycle is written out in full, up to this length.
const LONGEST_CYCLE: i64 = 1_000_000;
/// So many steps to ERROR are tried at the end of a run.
const FAILING_STEPS: usize = 64;

/// What to reconstruct, and who judges the result.
pub struct Job<'a> {
    /// Without windows.
    pub skeleton: &'a Skeleton,
    pub case: &'a Case,
    pub candidate: &'a Candidate<'a>,
    /// Whether a run is a witness, and good enough.
    pub accept: &'a dyn Fn(Witness) -> bool,
    pub budget: &'a Budget,
}

impl Job<'_> {
    fn empty_witness(&self) -> Witness {
        let intervals = vec![Vec::new(); self.case.scenario.intervals.len()];
        Witness { scenario: self.case.number, parameters: self.candidate.parameters(), intervals, ..Witness::default() }
    }

    fn flows(&self, segment: usize) -> Vec<i64> {
        let mut flows = self.candidate.flows(segment);
        flows.truncate(self.skeleton.flow_count());
        flows
    }
}

/// Puts exactly the candidate's events in order, each segment on its own. With `thorough`, a
/// segment that resists is tried in other orders and then searched.
pub fn order(job: &Job, thorough: bool) -> Result<(), Box<Impasse>> {
    let mut witness = job.empty_witness();
    let mut runner = Runner::new(&job.skeleton.network, &witness.parameters);
    let mut interval = 0;
    for (number, segment) in job.candidate.encoding.segments.iter().enumerate() {
        if std::mem::replace(&mut interval, segment.interval) != segment.interval {
            runner.begin_interval();
        }
        let start = Stage::new(job.skeleton, runner, job.flows(number));
        let end = job.candidate.tokens(number + 1);
        let mut stage = start.clone();
        let mut blocks = greedy::order(&mut stage, &end, None, job.budget);
        if thorough && !stage.is_done() {
            let mut shuffled = (0..4).map(Some).chain([None]).map(|seed| {
                let mut stage = start.clone();
                let blocks = if seed.is_some() {
                    greedy::order(&mut stage, &end, seed, job.budget)
                } else {
                    backtrack::order(&mut stage, job.budget)
                };
                (stage, blocks)
            });
            (stage, blocks) = shuffled.find(|(stage, _)| stage.is_done()).unwrap_or((stage, blocks));
        }
        let is_cycle = segment.kind.is_cycle();
        if is_cycle && stage.is_done() {
            witness.cycle = written_out(&blocks);
        } else {
            witness.intervals[interval].extend(blocks);
        }
        if !stage.is_done() {
            return Err(Impasse::at(&stage, number, witness).into());
        }
        runner = stage.runner;
    }
    let is_accepted = match job.case.ending {
        Ending::Failing(position) => fail(job, &mut runner, &witness, position),
        Ending::Sound | Ending::Pumping => (job.accept)(witness.clone()),
    };
    if is_accepted { Ok(()) } else { Err(Impasse::unfit(witness).into()) }
}

/// Ends the run with a step to ERROR.
fn fail(job: &Job, runner: &mut Runner, witness: &Witness, position: usize) -> bool {
    let network = runner.network;
    let interval = &job.case.scenario.intervals[position];
    let events = job.candidate.failing_event().map_or_else(|| runner.marking.enabled(network), |event| vec![event]);
    let allowed = events.into_iter().filter(|&event| interval.may_end_with(event));
    let steps = allowed.flat_map(|event| runner.marking.steps(network, event).take(FAILING_STEPS).filter(Step::fails));
    steps.take(FAILING_STEPS).any(|step| {
        let mut witness = witness.clone();
        witness.intervals[position].push(Block::once(vec![step]));
        (job.accept)(witness)
    })
}

fn written_out(blocks: &[Block]) -> Vec<Step> {
    let rounds = blocks.iter().flat_map(|block| (0..block.times.min(LONGEST_CYCLE)).flat_map(|_| &block.steps));
    rounds.take(LONGEST_CYCLE as usize).cloned().collect()
}
