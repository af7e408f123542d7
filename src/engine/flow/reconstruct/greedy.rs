//! Orders a segment's counts in one pass, in time linear in what it writes.

use itertools::Itertools;

use super::repeat::Recorder;
use super::stage::{Agenda, Stage};
use crate::engine::Budget;
use crate::model::Step;
use crate::model::trace::Block;

/// No more steps than this are written out one by one.
const LONGEST_RUN: usize = 20_000_000;

/// Takes whatever is wanted and enabled, in turn or in an order drawn from `seed`, until nothing is.
/// `end` is the marking to arrive at.
pub fn order(stage: &mut Stage, end: &[i64], seed: Option<u64>, budget: &Budget) -> Vec<Block> {
    let exits = last_exits(stage, end);
    let is_premature = |stage: &Stage, flow: usize| {
        let mut leaving = stage.skeleton.effects[flow]
            .iter()
            .map(|effect| effect.counter.index())
            .filter(|&place| exits[place] == Some(flow));
        stage.remaining[flow] == 1
            && leaving.any(|place| stage.demand[place] > 1 && stage.runner.marking.tokens[place] == 1)
    };
    let mut random = seed.map(fastrand::Rng::with_seed);
    let mut agenda = Agenda::new(stage.skeleton, |flow| stage.remaining[flow] > 0);
    let mut recorder = Recorder::default();
    let mut postponed = Vec::new();
    // How reluctant to be: after a round without progress, premature steps are taken too.
    let (mut is_patient, mut has_moved) = (true, false);
    for visit in 1_u64.. {
        if stage.is_done() || recorder.len() > LONGEST_RUN || (visit % 4096 == 0 && !budget.proceed()) {
            break;
        }
        let position = random.as_mut().map_or(0, |random| random.usize(..agenda.events.len().max(1)));
        let Some(event) = agenda.remove(position) else {
            if postponed.is_empty() || !(is_patient || has_moved) {
                break;
            }
            is_patient = std::mem::take(&mut has_moved);
            postponed.drain(..).for_each(|event| agenda.push(event));
            continue;
        };
        let merit =
            |flow| (!is_premature(stage, flow), random.as_mut().map_or(stage.remaining[flow], |random| random.i64(..)));
        let Some(step) = stage.wanted_step(event, merit) else { continue };
        if !stage.is_unopposed(event)
            || (is_patient && stage.skeleton.flows_of(&step).any(|flow| is_premature(stage, flow)))
        {
            postponed.push(event);
            continue;
        }
        (is_patient, has_moved) = (true, true);
        let taken: &[Step] = recorder.take(stage, step);
        for step in taken {
            agenda.wake(stage.skeleton, step);
        }
        agenda.push(event);
    }
    recorder.finish()
}

/// For each place that the run must leave for good, a flow that leads towards where it ends.
///
/// A single process can use all of its arcs if it keeps each such exit for last (the argument of
/// the BEST theorem on Euler trails).
fn last_exits(stage: &Stage, end: &[i64]) -> Vec<Option<usize>> {
    let skeleton = stage.skeleton;
    let mut exits = vec![None; skeleton.place_count()];
    let mut nearer: std::collections::VecDeque<_> =
        end[..skeleton.place_count()].iter().positions(|&tokens| tokens > 0).collect();
    while let Some(place) = nearer.pop_front() {
        let owner = skeleton.owner_of(place);
        for (flow, _) in
            skeleton.effects_on(place).filter(|&(flow, effect)| effect.change > 0 && stage.remaining[flow] > 0)
        {
            let sources =
                skeleton.effects[flow].iter().filter(|effect| effect.change < 0).map(|effect| effect.counter.index());
            for source in sources.filter(|&source| end[source] == 0 && skeleton.owner_of(source) == owner) {
                if exits[source].is_none() {
                    exits[source] = Some(flow);
                    nearer.push_back(source);
                }
            }
        }
    }
    exits
}
