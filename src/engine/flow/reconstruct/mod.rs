//! From counts to a run. Nothing here is trusted: whatever comes out is replayed.

mod backtrack;
mod greedy;
mod impasse;
mod partial;
mod repeat;

pub use impasse::Impasse;

use self::partial::PartialRun;
use super::candidate::Candidate;
use crate::engine::Budget;
use crate::engine::walk::{Guide, guided};
use crate::kernel::encode::{Case, CaseKind, Incidence};
use crate::model::Step;
use crate::model::trace::{Block, Runner, Witness};

/// A cycle is written out in full, up to this length.
const LONGEST_CYCLE: i64 = 1_000_000;
/// So many steps to ERROR are tried at the end of a run.
const FAILING_STEPS: usize = 64;
/// So many random orders are tried before all are searched.
const SHUFFLES: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// One pass over each segment.
    Greedy,
    /// A segment that resists is tried in other orders, and then searched.
    Thorough,
}

/// What to reconstruct, and who judges the result.
pub struct Reconstruction<'a> {
    /// Without partial products.
    pub incidence: &'a Incidence,
    pub case: &'a Case,
    pub candidate: &'a Candidate<'a>,
    /// Whether a run is a witness, and good enough.
    pub accept: &'a dyn Fn(Witness) -> bool,
    pub budget: &'a Budget,
}

impl<'a> Reconstruction<'a> {
    /// Puts exactly the candidate's events in order, each segment on its own.
    pub fn order(&self, effort: Effort) -> Result<(), Box<Impasse>> {
        let intervals = vec![Vec::new(); self.case.scenario.intervals.len()];
        let (scenario, parameters) = (self.case.number, self.candidate.parameters());
        let mut witness = Witness { scenario, parameters, intervals, ..Witness::default() };
        let mut runner = Runner::new(&self.incidence.network, &witness.parameters);
        // Transfers move what they find, so a run can have the candidate's events but not its tokens.
        let mut divergence = None;
        for (number, segment) in self.candidate.encoding.segments.iter().enumerate() {
            let (partial, blocks) = self.order_segment(runner, number, effort);
            if segment.kind.is_cycle() && partial.is_done() {
                witness.cycle = written_out(&blocks);
            } else {
                witness.intervals[segment.interval].extend(blocks);
            }
            if !partial.is_done() {
                return Err(divergence.unwrap_or_else(|| Impasse::at(&partial, number, witness).into()));
            }
            if divergence.is_none() && !self.has_arrived(&partial, number) {
                divergence = Some(Impasse::at(&partial, number, witness.clone()).into());
            }
            runner = partial.runner;
        }
        let is_accepted = match self.case.kind {
            CaseKind::Failing(position) => self.fail(&runner, &witness, position),
            CaseKind::ErrorFree | CaseKind::Pumping => (self.accept)(witness.clone()),
        };
        if is_accepted { Ok(()) } else { Err(divergence.unwrap_or_else(|| Impasse::unfit(witness).into())) }
    }

    fn has_arrived(&self, partial: &PartialRun, segment: usize) -> bool {
        self.incidence.transfers.is_empty()
            || self.candidate.tokens(segment + 1).starts_with(&partial.runner.marking.tokens)
    }

    /// A complete order of a segment, or else as much as the greedy one reaches.
    fn order_segment(&self, runner: Runner<'a>, number: usize, effort: Effort) -> (PartialRun<'a>, Vec<Block>) {
        let mut flows = self.candidate.flows(number);
        flows.truncate(self.incidence.flow_count());
        flows[self.incidence.event_count()..][..self.incidence.transfers.len()].fill(0);
        let start = PartialRun::new(self.incidence, runner, flows);
        let end = self.candidate.tokens(number + 1);
        let is_complete = |partial: &PartialRun| partial.is_done() && self.has_arrived(partial, number);
        let mut first = start.clone();
        let first_blocks = greedy::order(&mut first, &end, None, self.budget);
        if effort == Effort::Thorough && !is_complete(&first) {
            for seed in (0..SHUFFLES).map(Some).chain([None]) {
                let mut partial = start.clone();
                let blocks = match seed {
                    Some(_) => greedy::order(&mut partial, &end, seed, self.budget),
                    None => backtrack::order(&mut partial, &is_complete, self.budget),
                };
                if is_complete(&partial) {
                    return (partial, blocks);
                }
            }
        }
        (first, first_blocks)
    }

    /// Ends the run with a step to ERROR.
    fn fail(&self, Runner { network, marking, .. }: &Runner, witness: &Witness, position: usize) -> bool {
        let interval = &self.case.scenario.intervals[position];
        let events = self.candidate.failing_event().map_or_else(|| marking.enabled(network), |event| vec![event]);
        let allowed = events.into_iter().filter(|&event| interval.may_end_with(event));
        let steps = allowed.flat_map(|event| marking.steps(network, event).take(FAILING_STEPS).filter(Step::fails));
        steps.take(FAILING_STEPS).any(|step| {
            let mut witness = witness.clone();
            witness.intervals[position].push(Block::once(vec![step]));
            (self.accept)(witness)
        })
    }

    /// Follows the candidate loosely, with events that it lacks. Says whether a run was accepted.
    pub fn walk(&self, target: Option<i128>, seed: u64, effort: u64) -> bool {
        let Case { scenario, number, objective, kind, .. } = self.case;
        let mut counts = vec![vec![0_i64; self.incidence.event_count()]; scenario.intervals.len()];
        for (position, segment) in self.candidate.encoding.segments.iter().enumerate() {
            for (total, count) in counts[segment.interval].iter_mut().zip(self.candidate.flows(position)) {
                *total = total.saturating_add(count);
            }
        }
        if let (CaseKind::Failing(position), Some(event)) = (kind, self.candidate.failing_event()) {
            let total = &mut counts[*position][event.index()];
            *total = total.saturating_add(1);
        }
        let guide = Guide {
            network: &self.incidence.network,
            scenario,
            number: *number,
            objective: objective.as_ref(),
            target,
            seeks_cycle: scenario.lasso.is_some() || *kind == CaseKind::Pumping,
            parameters: self.candidate.parameters(),
            counts,
        };
        guided(&guide, seed, effort, self.budget, self.accept)
    }
}

fn written_out(blocks: &[Block]) -> Vec<Step> {
    let rounds = blocks.iter().flat_map(|block| (0..block.times.min(LONGEST_CYCLE)).flat_map(|_| &block.steps));
    rounds.take(LONGEST_CYCLE as usize).cloned().collect()
}
