//! Searches the orders of a segment's counts, for when taking steps as they come runs aground.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::partial::PartialRun;
use crate::engine::Budget;
use crate::model::trace::Block;
use crate::model::{EventId, Feature, Step};

/// The search looks at an event no more often than this in all.
const EFFORT: usize = 150_000;
/// Longer segments are left to the greedy order.
const LONGEST: i128 = 5_000;

/// A depth-first search over the remaining counts. The run is complete if it succeeds.
pub fn order(partial: &mut PartialRun, is_complete: &dyn Fn(&PartialRun) -> bool, budget: &Budget) -> Vec<Block> {
    if partial.events_left() > LONGEST {
        return Vec::new();
    }
    let events: Vec<_> = partial.wanted_events().collect();
    let flows: Vec<_> = (0..partial.remaining.len()).filter(|&flow| partial.remaining[flow] > 0).collect();
    let network = partial.runner.network;
    let is_monotone =
        network.features().into_iter().all(|feature| match feature {
            Feature::Priority | Feature::Guards | Feature::Transfers => false,
            Feature::Parameters | Feature::Actions => true,
        }) && events.iter().flat_map(|&event| &network.event(event).effects).all(|effect| effect.at_most.is_none());
    // A collision only loses an order, never a proof.
    let mut seen = FxHashSet::default();
    let mut run = Vec::new();
    let mut untried = vec![options(partial, &events, is_monotone)];
    for visit in 1..EFFORT / events.len().max(8) {
        let Some(choices) =
            untried.last_mut().filter(|_| !is_complete(partial) && (visit % 256 != 0 || budget.proceed()))
        else {
            break;
        };
        let Some(step) = choices.pop() else {
            untried.pop();
            run.pop().inspect(|step| partial.take_back(step));
            continue;
        };
        partial.try_out(&step);
        let transferred =
            partial.incidence.transfers.iter().map(|(_, place)| partial.runner.marking.tokens[place.index()]);
        let state: Vec<_> = flows.iter().map(|&flow| partial.remaining[flow]).chain(transferred).collect();
        if seen.insert(FxBuildHasher.hash_one(state)) {
            run.push(step);
            untried.push(options(partial, &events, is_monotone));
        } else {
            partial.take_back(&step);
        }
    }
    vec![Block::once(run)]
}

/// The steps worth trying. One that takes nothing that another still needs can come first in any
/// order that exists, so it is tried alone.
fn options(partial: &PartialRun, events: &[EventId], is_monotone: bool) -> Vec<Step> {
    let (incidence, PartialRun { runner, .. }) = (partial.incidence, partial);
    let enabled =
        events.iter().filter(|&&event| partial.may_take(event) && runner.marking.is_enabled(runner.network, event));
    let steps = enabled.flat_map(|&event| runner.marking.steps(runner.network, event).take(256));
    let is_wanted = |step: &Step| {
        incidence
            .participant_classes(step.event)
            .zip(&step.moves)
            .all(|(class, &local)| partial.is_wanted(class, local))
    };
    let mut options: Vec<_> = steps.filter(is_wanted).collect();
    let is_harmless = |step: &Step| {
        incidence.flows_of(step).count() == 1
            && incidence.effects[step.event.index()].iter().all(|effect| {
                effect.change >= 0
                    || partial.demand[effect.counter.index()] == partial.remaining[step.event.index()].into()
            })
    };
    if let Some(harmless) = options.iter().position(|step| is_monotone && is_harmless(step)) {
        return vec![options.swap_remove(harmless)];
    }
    options
}
