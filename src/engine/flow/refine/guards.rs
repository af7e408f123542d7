//! The refinement for guards and self-loops.
//!
//! In a real run each event is enabled before it first happens, so something earlier has enabled
//! it. The flow equations see only net changes: reading a variable, or borrowing a token and giving
//! it back, costs them nothing, and events can enable each other in a circle.

use itertools::{Itertools, iproduct};

use super::cuts::has_room_for_segments;
use super::siphons::{Usable, siphons};
use crate::engine::flow::candidate::Candidate;
use crate::engine::flow::reconstruct::Impasse;
use crate::kernel::proof::{Direction, Lemma, MOST_PREFIXES, Supply, Threshold};
use crate::model::{Condition, PlaceId};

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
        if !direction.may_read(incidence, PlaceId::new(place)) {
            continue;
        }
        let used = incidence.effects_on(place).filter(|&(flow, _)| flows[flow] > 0);
        for needed in used.map(|(_, effect)| direction.orient(effect).at_least).filter(|&needed| needed > 1).unique() {
            let lemma = Supply { segment, direction, place: PlaceId::new(place), needed };
            if candidate.value(&lemma.parts(candidate.encoding).1) < needed.into() {
                lemmas.push(Lemma::Supply(lemma));
            }
        }
    }
    lemmas
}

/// Guards whose sums the candidate's flows cannot bring to their thresholds.
pub fn unmet_thresholds(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    let (encoding, network) = (candidate.encoding, &candidate.encoding.incidence.network);
    let flows = candidate.flows(segment);
    let used = network.event_ids().filter(|&event| flows[event.index()] > 0 && network.event(event).has_guard());
    let mut lemmas = Vec::new();
    for (event, direction) in iproduct!(used, [Direction::Forwards, Direction::Backwards]) {
        let lemma = Threshold { segment, direction, event };
        let weakened = network.event(event).guard.map_atoms(&mut |comparison| {
            let highest = lemma.highest(encoding, comparison);
            Condition::constant(highest.is_none_or(|(terms, constant)| candidate.value(&terms) >= -constant))
        });
        if weakened == Condition::FALSE {
            lemmas.push(Lemma::Threshold(lemma));
        }
    }
    lemmas
}

/// Prefixes for the events that an ordering waits for in vain: each alone, then all of them together.
/// Outside a cycle they serve only guards, since there a cut does more for the other events.
pub fn prefixes(candidate: &Candidate, impasse: &Impasse) -> Vec<Lemma> {
    let encoding = candidate.encoding;
    let Some(segment) =
        impasse.segment.filter(|_| encoding.prefixes < MOST_PREFIXES && has_room_for_segments(encoding, 1))
    else {
        return Vec::new();
    };
    let is_cycle = encoding.segments[segment].kind.is_cycle();
    let waiting = impasse.waiting.iter().filter(|event| impasse.guarded.contains(event) || is_cycle);
    let mut sets = waiting.map(|&event| vec![event]).collect_vec();
    if !sets.is_empty() && impasse.guarded.len() > 1 {
        sets.push(impasse.guarded.clone());
    }
    sets.into_iter().map(|events| Lemma::Prefix { segment, events }).collect()
}
