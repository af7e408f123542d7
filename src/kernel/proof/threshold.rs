//! An event happens only if the sums in its guard can be high enough.
//!
//! Before the event first happens, a sum is at most its value at the start plus all that the other
//! flows ever add to it. Before it last happens, the sum is at most its value at the end plus all that
//! they ever take. If the event happens at all, its guard is true of those amounts.
//!
//! Other events that need the same comparison count as the event itself: the comparison is true before
//! the first and the last of them all.

use serde::{Deserialize, Serialize};

use super::{Direction, Rejection};
use crate::kernel::encode::{Encoding, FlowKind};
use crate::kernel::ilp::{Formula, Origin, Terms};
use crate::model::{Condition, EventId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Threshold {
    pub segment: usize,
    pub direction: Direction,
    pub event: EventId,
}

impl Threshold {
    /// For a comparison of the guard, terms and a constant that add up to at least its sum.
    pub fn highest(&self, encoding: &Encoding, comparison: &Condition) -> Option<(Terms, i128)> {
        let Condition::NonNegative(sum) = comparison else { return None };
        let (incidence, flows) = (&encoding.incidence, &encoding.segments[self.segment].flows);
        let tokens = &encoding.points[self.direction.ends(self.segment).0];
        let mut terms: Terms = sum.tokens.iter().map(|&(place, weight)| (tokens[place.index()], weight)).collect();
        let changes = incidence.changes_of(sum)?;
        let needs_it = |event: EventId| match &incidence.network.event(event).guard {
            Condition::All(parts) => parts.contains(comparison),
            whole => whole == comparison,
        };
        let mut last_change = changes.get(&self.event.index()).copied().unwrap_or(0);
        for (flow, change) in changes {
            let gain = if self.direction == Direction::Forwards { change } else { change.checked_neg()? };
            match incidence.kind(flow) {
                _ if gain < 0 => {}
                FlowKind::Event(event) if event == self.event || needs_it(event) => {
                    last_change = last_change.min(change)
                }
                FlowKind::Event(_) | FlowKind::Transfer(..) | FlowKind::Arc(_) => terms.push((flows[flow], gain)),
            }
        }
        let undone = if self.direction == Direction::Forwards { 0 } else { last_change };
        Some((terms, i128::from(sum.constant) - i128::from(undone)))
    }

    pub(super) fn apply(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        let network = encoding.incidence.network.clone();
        let (Some(segment), Some(event)) =
            (encoding.segments.get(self.segment), network.events().get(self.event.index()))
        else {
            return Err("the threshold lemma names no segment or event".into());
        };
        let happens = encoding.program.any_positive([segment.flows[self.event.index()]]);
        let can_be_true = self.weakened(encoding, &event.guard);
        encoding.program.require(&Formula::any([!happens, can_be_true]), Origin::Refinement);
        Ok(())
    }

    fn weakened(&self, encoding: &mut Encoding, guard: &Condition) -> Formula {
        match guard {
            Condition::All(parts) => Formula::all(parts.iter().map(|part| self.weakened(encoding, part))),
            Condition::Any(parts) => Formula::any(parts.iter().map(|part| self.weakened(encoding, part))),
            _ => match self.highest(encoding, guard) {
                Some((terms, constant)) => encoding.program.at_least(terms, -constant),
                None => Formula::TRUE,
            },
        }
    }
}
