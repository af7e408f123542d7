//! The refinement for guards and self-loops.
//!
//! In a real run each event is enabled before it first happens, so something earlier has enabled
//! it. The flow equations see only net changes: reading a variable, or borrowing a token and giving
//! it back, costs them nothing, and events can enable each other in a circle.

use itertools::{Itertools, iproduct};

use super::siphons::{Usable, siphons};
use crate::engine::flow::candidate::Candidate;
use crate::kernel::proof::{Direction, Lemma, Supply};
use crate::model::PlaceId;

/// Events that the candidate uses although no run from its start can enable them.
pub fn never_enabled(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    siphons(candidate, segment, Direction::Forwards, Usable::AllFlows)
}

/// Events that the candidate uses although nothing that it uses can enable them first.
pub fn not_enabled(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    siphons(candidate, segment, Direction::Forwards, Usable::UsedFlows)
}

/// Guards on counters that ask for more than the candidate ever supplies.
pub fn short_supply(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    let incidence = &candidate.encoding.incidence;
    let flows = candidate.flows(segment);
    let mut lemmas = Vec::new();
    for (place, direction) in
        iproduct!(0..incidence.network.counters().len(), [Direction::Forwards, Direction::Backwards])
    {
        let used = incidence.effects_on(place).filter(|&(flow, _)| flows[flow] > 0);
        for needed in used.map(|(_, effect)| direction.orient(effect).at_least).filter(|&needed| needed > 1).unique() {
            let lemma = Supply { segment, direction, place: PlaceId::new(place), needed };
            let supply = lemma.parts(candidate.encoding).1;
            let supplied: i128 = supply
                .iter()
                .map(|&(var, weight)| i128::from(weight) * i128::from(candidate.values[var.index()]))
                .sum();
            if supplied < needed.into() {
                lemmas.push(Lemma::Supply(lemma));
            }
        }
    }
    lemmas
}
