//! Orders a segment's counts in one pass, in time linear in what it writes.

use itertools::Itertools;

use super::partial::{PartialRun, Worklist};
use super::repeat::Recorder;
use crate::engine::Budget;
use crate::model::Step;
use crate::model::trace::Block;

/// No more steps than this are written out one by one.
const LONGEST_RUN: usize = 20_000_000;

/// Takes whatever is wanted and enabled, in turn or in an order drawn from `seed`, until nothing is.
/// `end` is the marking to arrive at.
pub fn order(partial: &mut PartialRun, end: &[i64], seed: Option<u64>, budget: &Budget) -> Vec<Block> {
    let exits = last_exits(partial, end);
    let is_premature = |partial: &PartialRun, flow: usize| {
        let mut leaving = partial.incidence.effects[flow]
            .iter()
            .map(|effect| effect.counter.index())
            .filter(|&place| exits[place] == Some(flow));
        partial.remaining[flow] == 1
            && leaving.any(|place| partial.demand[place] > 1 && partial.runner.marking.tokens[place] == 1)
    };
    let mut random = seed.map(fastrand::Rng::with_seed);
    let mut worklist = Worklist::new(partial.incidence, |flow| partial.remaining[flow] > 0);
    let mut recorder = Recorder::default();
    let mut postponed = Vec::new();
    // How reluctant to be: after a round without progress, premature steps are taken too.
    let (mut is_patient, mut has_moved) = (true, false);
    for visit in 1_u64.. {
        if partial.is_done() || recorder.len() > LONGEST_RUN || (visit % 4096 == 0 && !budget.proceed()) {
            break;
        }
        let position = random.as_mut().map_or(0, |random| random.usize(..worklist.events.len().max(1)));
        let Some(event) = worklist.remove(position) else {
            if postponed.is_empty() || !(is_patient || has_moved) {
                break;
            }
            is_patient = std::mem::take(&mut has_moved);
            postponed.drain(..).for_each(|event| worklist.push(event));
            continue;
        };
        let merit = |flow| {
            (!is_premature(partial, flow), random.as_mut().map_or(partial.remaining[flow], |random| random.i64(..)))
        };
        let Some(step) = partial.wanted_step(event, merit) else { continue };
        if !partial.is_unopposed(event)
            || (is_patient && partial.incidence.flows_of(&step).any(|flow| is_premature(partial, flow)))
        {
            postponed.push(event);
            continue;
        }
        (is_patient, has_moved) = (true, true);
        let taken: &[Step] = recorder.take(partial, step);
        for step in taken {
            worklist.wake(partial.incidence, step);
        }
        worklist.push(event);
    }
    recorder.finish()
}

/// For each place that the run must leave for good, a flow that leads towards where it ends.
///
/// A single process can use all of its arcs if it keeps each such exit for last (the argument of
/// the BEST theorem on Euler trails).
fn last_exits(partial: &PartialRun, end: &[i64]) -> Vec<Option<usize>> {
    let incidence = partial.incidence;
    let mut exits = vec![None; incidence.place_count()];
    let mut nearer: std::collections::VecDeque<_> =
        end[..incidence.place_count()].iter().positions(|&tokens| tokens > 0).collect();
    while let Some(place) = nearer.pop_front() {
        let owner = incidence.owner_of(place);
        for (flow, _) in
            incidence.effects_on(place).filter(|&(flow, effect)| effect.change > 0 && partial.remaining[flow] > 0)
        {
            let sources =
                incidence.effects[flow].iter().filter(|effect| effect.change < 0).map(|effect| effect.counter.index());
            for source in sources.filter(|&source| end[source] == 0 && incidence.owner_of(source) == owner) {
                if exits[source].is_none() {
                    exits[source] = Some(flow);
                    nearer.push_back(source);
                }
            }
        }
    }
    exits
}
