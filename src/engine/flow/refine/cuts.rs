//! The refinement that cuts a run.
//!
//! A real run that has an event has a first and a last occurrence of it, and is in a state that
//! enables the event just before each. The flow equations see only the end of the run, so a cut
//! there gives them, and every other refinement, one more point to look at.

use crate::engine::flow::candidate::Candidate;
use crate::engine::flow::reconstruct::Impasse;
use crate::kernel::encode::{Case, Cut, MOST_CUTS, Occurrence, SegmentKind};
use crate::model::EventId;

/// All segments together stay within this many flows and places.
const SIZE_BUDGET: usize = 150_000;

/// The cut to make next, near where the ordering sticks.
pub fn next_cut(candidate: &Candidate, case: &Case, impasse: &Impasse) -> Option<Cut> {
    let encoding = candidate.encoding;
    let size = encoding.incidence.flow_count() + encoding.incidence.place_count();
    let is_run = |&segment: &usize| encoding.segments[segment].kind == SegmentKind::Run;
    if case.cuts().len() >= MOST_CUTS / 2 || (encoding.segments.len() + 2) * size > SIZE_BUDGET {
        return None;
    }
    // The shortest run to a condition has it false before the last step, which is much to know.
    if case.cuts().is_empty() && case.may_be_shortest() {
        return Some(Cut { segment: encoding.segments.len() - 1, at: Occurrence::Last, event: None });
    }
    let stuck = impasse.segment.filter(is_run);
    stuck.into_iter().chain((0..encoding.segments.len()).filter(is_run)).find_map(|segment| {
        let flows = candidate.flows(segment);
        let used = (0..encoding.incidence.event_count()).filter(|&event| flows[event] > 0).map(EventId::new);
        let rarest = used.min_by_key(|event| (!impasse.waiting.contains(event), flows[event.index()]))?;
        let earlier = |at| case.cuts().iter().filter(|cut| (cut.at, cut.event) == (at, Some(rarest))).count();
        let at = [Occurrence::First, Occurrence::Last].into_iter().min_by_key(|&at| earlier(at))?;
        Some(Cut { segment, at, event: Some(rarest) })
    })
}
