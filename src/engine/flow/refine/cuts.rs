//! The refinement that cuts a run.
//!
//! A real run that has an event has a first and a last occurrence of it, and is in a state that
//! enables the event just before each. The flow equations see only the end of the run, so a cut
//! there gives them, and every other refinement, one more point to look at.

use itertools::Itertools;

use crate::engine::flow::candidate::Candidate;
use crate::engine::flow::reconstruct::Impasse;
use crate::kernel::encode::{Case, Cut, Encoding, Events, MOST_CUTS, Occurrence, SegmentKind};
use crate::model::EventId;

/// All segments together stay within this many flows and places.
const SIZE_BUDGET: usize = 150_000;

pub fn has_room_for_segments(encoding: &Encoding, more: usize) -> bool {
    let size = encoding.incidence.flow_count() + encoding.incidence.place_count();
    (encoding.segments.len() + encoding.prefixes + more) * size <= SIZE_BUDGET
}

/// The cut to make next, near where the ordering sticks.
pub fn next_cut(candidate: &Candidate, case: &Case, impasse: &Impasse) -> Option<Cut> {
    let encoding = candidate.encoding;
    let is_run = |&segment: &usize| encoding.segments[segment].kind == SegmentKind::Run;
    if case.cuts().len() >= MOST_CUTS / 2 || !has_room_for_segments(encoding, 2) {
        return None;
    }
    // The shortest run to a condition has it false before the last step, which is much to know.
    if case.cuts().is_empty() && case.may_be_shortest() {
        return Some(Cut { segment: encoding.segments.len() - 1, at: Occurrence::Last, events: Events::Any });
    }
    // Only in a single step is a transfer exact, and the last one decides most about the end.
    let transfers = encoding.incidence.transfers.iter().map(|&(event, _)| event).dedup().collect_vec();
    let has_transfer = |&segment: &usize| {
        let flows = &encoding.segments[segment].flows;
        transfers.iter().any(|event| candidate.values[flows[event.index()].index()] > 0)
    };
    let is_at_fault = |&segment: &usize| impasse.segment.is_none_or(|stuck| segment <= stuck);
    if let Some(segment) = (0..encoding.segments.len()).filter(is_run).filter(is_at_fault).rfind(has_transfer) {
        return Some(Cut { segment, at: Occurrence::Last, events: Events::Several(transfers) });
    }
    let stuck = impasse.segment.filter(is_run);
    stuck.into_iter().chain((0..encoding.segments.len()).filter(is_run)).find_map(|segment| {
        let flows = candidate.flows(segment);
        let used = (0..encoding.incidence.event_count()).filter(|&event| flows[event] > 0).map(EventId::new);
        let rarest = used.min_by_key(|event| (!impasse.waiting.contains(event), flows[event.index()]))?;
        let earlier = |at| case.cuts().iter().filter(|cut| cut.at == at && cut.events == Events::One(rarest)).count();
        let at = [Occurrence::First, Occurrence::Last].into_iter().min_by_key(|&at| earlier(at))?;
        Some(Cut { segment, at, events: Events::One(rarest) })
    })
}
