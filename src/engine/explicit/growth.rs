//! Guesses at cycles that never return to a state, because they only add tokens.

use rustc_hash::FxHashMap;

use super::inquiry::Inquiry;
use crate::model::trace::{Block, Runner, Witness};
use crate::model::{Copies, Linear, Place, PlaceId, StateId, Step};

/// How many ends of one run are worth a replay.
const ATTEMPTS: usize = 4;

/// Proposes the run with some of its last steps as a cycle, for each of the shortest ends that use
/// nothing up and raise the objective, if there is one. Replay judges the rest. Says whether it
/// accepted one.
pub fn propose_growth(
    inquiry: &Inquiry,
    index: usize,
    run: &Witness,
    objective: Option<&Linear>,
    states: usize,
) -> bool {
    let network = inquiry.network;
    let Some(Block { steps, times: 1 }) = run.intervals.last().and_then(|blocks| blocks.last()) else { return false };
    let is_supply = |place| {
        objective.is_some()
            && matches!(network.place(place), Place::State(id, StateId::INITIAL) if network.automaton(id).copies == Copies::Any)
    };
    let counts: FxHashMap<_, _> = objective.iter().flat_map(|sum| sum.counts.iter().copied()).collect();
    let tokens: FxHashMap<_, _> = objective.iter().flat_map(|sum| sum.tokens.iter().copied()).collect();
    let runner = Runner::new(network, inquiry.parameters);
    let (mut totals, mut shortages, mut gain) = (FxHashMap::<PlaceId, i128>::default(), 0_isize, 0_i128);
    let mut is_promising = |step: &Step| {
        gain += i128::from(counts.get(&step.event).copied().unwrap_or(0));
        for (place, change) in runner.changes(std::slice::from_ref(step)) {
            if !is_supply(place) {
                let total = totals.entry(place).or_default();
                shortages -= isize::from(*total < 0);
                *total += i128::from(change);
                shortages += isize::from(*total < 0);
                gain += i128::from(tokens.get(&place).copied().unwrap_or(0)) * i128::from(change);
            }
        }
        shortages == 0 && (gain > 0 || objective.is_none())
    };
    let mut cuts = (0..steps.len()).rev().filter(|&cut| is_promising(&steps[cut])).take(ATTEMPTS);
    cuts.any(|cut| {
        let mut lasso = run.clone();
        if let Some(last) = lasso.intervals.last_mut().and_then(|blocks| blocks.last_mut()) {
            lasso.cycle = last.steps.split_off(cut);
        }
        inquiry.propose(index, lasso, states).is_ok()
    })
}
