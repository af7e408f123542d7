//! Searches the orders of a segment's counts, for when taking steps as they come runs aground.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::stage::Stage;
use crate::engine::Budget;
use crate::model::trace::Block;
use crate::model::{EventId, Step};

/// The search looks at an event no more often than this in all.
const EFFORT: usize = 150_000;
/// Longer segments are left to the greedy order.
const LONGEST: i128 = 5_000;

/// A depth-first search over the remaining counts. The stage is done if it succeeds.
pub fn order(stage: &mut Stage, budget: &Budget) -> Vec<Block> {
    if stage.events_left() > LONGEST {
        return Vec::new();
    }
    let events: Vec<_> = stage.wanted_events().collect();
    let flows: Vec<_> = (0..stage.remaining.len()).filter(|&flow| stage.remaining[flow] > 0).collect();
    let network = stage.runner.network;
    let is_monotone = network.preferred.is_empty()
        && events.iter().flat_map(|&event| &network.event(event).effects).all(|effect| effect.at_most.is_none());
    // The remaining counts determine the state. A collision only loses an order, never a proof.
    let mut seen = FxHashSet::default();
    let mut run = Vec::new();
    let mut untried = vec![options(stage, &events, is_monotone)];
    for visit in 1..EFFORT / events.len().max(8) {
        let Some(choices) = untried.last_mut().filter(|_| !stage.is_done() && (visit % 256 != 0 || budget.proceed()))
        else {
            break;
        };
        let Some(step) = choices.pop() else {
            untried.pop();
            run.pop().inspect(|step| stage.take_back(step));
            continue;
        };
        stage.take(&step);
        if seen.insert(FxBuildHasher.hash_one(flows.iter().map(|&flow| stage.remaining[flow]).collect::<Vec<_>>())) {
            run.push(step);
            untried.push(options(stage, &events, is_monotone));
        } else {
            stage.take_back(&step);
        }
    }
    vec![Block::once(run)]
}

/// The steps worth trying. One that takes nothing that another still needs can come first in any
/// order that exists, so it is tried alone.
fn options(stage: &Stage, events: &[EventId], is_monotone: bool) -> Vec<Step> {
    let (skeleton, Stage { runner, .. }) = (stage.skeleton, stage);
    let enabled = events
        .iter()
        .filter(|&&event| stage.remaining[event.index()] > 0 && runner.marking.is_enabled(runner.network, event));
    let steps = enabled.flat_map(|&event| runner.marking.steps(runner.network, event).take(256));
    let is_wanted = |step: &Step| {
        skeleton.participant_classes(step.event).zip(&step.moves).all(|(class, &local)| stage.is_wanted(class, local))
    };
    let mut options: Vec<_> = steps.filter(is_wanted).collect();
    let is_harmless = |step: &Step| {
        skeleton.flows_of(step).count() == 1
            && skeleton.effects[step.event.index()].iter().all(|effect| {
                effect.change >= 0 || stage.demand[effect.counter.index()] == stage.remaining[step.event.index()].into()
            })
    };
    if let Some(harmless) = options.iter().position(|step| is_monotone && is_harmless(step)) {
        return vec![options.swap_remove(harmless)];
    }
    options
}
