//! Cuts in a stretch of a run.
//!
//! Any stretch either lacks some events, or has a first and a last occurrence of one. Cutting there
//! gives the equations a point in the middle of the run, at which that event must be enabled.

use serde::{Deserialize, Serialize};

use super::{Encoding, SegmentKind};
use crate::kernel::ilp::{Formula, Origin};
use crate::model::EventId;

/// Which occurrence a stretch is cut at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occurrence {
    First,
    Last,
}

/// One step singled out, if the stretch has such a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    /// The segment that becomes three: before the step, the step, and after it.
    pub segment: usize,
    pub at: Occurrence,
    #[serde(rename = "event")]
    pub events: Events,
}

/// The events that a cut looks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Events {
    Any,
    One(EventId),
    Several(Vec<EventId>),
}

impl Events {
    /// Those that are named.
    pub fn listed(&mut self) -> &mut [EventId] {
        match self {
            Self::Any => &mut [],
            Self::One(event) => std::slice::from_mut(event),
            Self::Several(events) => events,
        }
    }
}

impl Cut {
    fn matches(&self, event: EventId) -> bool {
        match &self.events {
            Events::Any => true,
            Events::One(own) => *own == event,
            Events::Several(own) => own.contains(&event),
        }
    }
}

/// Some steps, as one segment or cut into several.
#[derive(Clone, Debug, Default)]
pub enum Stretch {
    #[default]
    Whole,
    Cut(Cut, Box<[Stretch; 2]>),
}

impl Stretch {
    /// The number of its segments.
    pub(super) fn segments(&self) -> usize {
        match self {
            Self::Whole => 1,
            Self::Cut(_, sides) => sides[0].segments() + 1 + sides[1].segments(),
        }
    }

    /// Cuts the segment at a position within this stretch. Returns false if that is a step.
    pub(super) fn cut(&mut self, position: usize, cut: &Cut) -> bool {
        match self {
            Self::Whole => {
                *self = Self::Cut(cut.clone(), Box::default());
                true
            }
            Self::Cut(_, sides) => match position.checked_sub(sides[0].segments()) {
                None => sides[0].cut(position, cut),
                Some(0) => false,
                Some(beyond) => sides[1].cut(beyond - 1, cut),
            },
        }
    }
}

impl Encoding {
    /// Extends the run by a stretch that uses only the allowed events.
    pub(super) fn add_stretch(&mut self, stretch: &Stretch, interval: usize, allowed: &dyn Fn(EventId) -> bool) {
        let Stretch::Cut(cut, sides) = stretch else { return self.add_segment(SegmentKind::Run, interval, allowed) };
        let others = |event| allowed(event) && !cut.matches(event);
        let first = self.segments.len();
        self.add_stretch(&sides[0], interval, if cut.at == Occurrence::First { &others } else { allowed });
        let step = self.segments.len();
        self.add_segment(SegmentKind::OptionalStep, interval, |event| allowed(event) && cut.matches(event));
        self.add_stretch(&sides[1], interval, if cut.at == Occurrence::Last { &others } else { allowed });

        // Without the step, the whole stretch lies on the side that lacks the event.
        let rest = if cut.at == Occurrence::First { step + 1..self.segments.len() } else { first..step };
        let cases = [self.moves(step..step + 1), !self.moves(rest)];
        self.program.require(&Formula::any(cases), Origin::Refinement);
    }

    /// Some event happens in these segments.
    pub(super) fn moves(&mut self, segments: std::ops::Range<usize>) -> Formula {
        let events = self.incidence.event_count();
        self.program.any_positive(self.segments[segments].iter().flat_map(|segment| &segment.flows[..events]).copied())
    }
}
