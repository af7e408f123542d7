//! Siphons and traps, generalised to bounds on places that a segment cannot leave.
//!
//! Suppose the bounds hold where the segment starts and certain flows are not used. Call a flow
//! *blocked* if its guard cannot be met within the bounds. If every flow that could cross a bound is
//! blocked or unused, then no step is the first to cross one. So the bounds hold throughout, and no
//! blocked flow is used. The same goes for the segment run backwards from its end.
//!
//! With "these places are empty" as the bounds, this is the usual siphon, or a cycle that the run
//! never enters. A trap is a siphon of the run backwards.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Rejection;
use crate::kernel::encode::{Encoding, FlowKind, Incidence};
use crate::kernel::ilp::{Formula, LIMIT, Origin, Var};
use crate::model::{Effect, EventId, PlaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    /// An effect as this direction meets it.
    pub fn orient(self, effect: Effect) -> Effect {
        match self {
            Self::Forwards => effect,
            Self::Backwards => Effect {
                counter: effect.counter,
                at_least: effect.at_least.saturating_add(effect.change),
                at_most: effect.at_most.and_then(|limit| limit.checked_add(effect.change)),
                change: effect.change.saturating_neg(),
            },
        }
    }

    /// Whether [`Direction::orient`] is right for every effect on this place.
    pub fn may_read(self, incidence: &Incidence, place: PlaceId) -> bool {
        self == Self::Forwards || incidence.is_reversible(place.index())
    }

    /// The points at which this direction enters and leaves a segment.
    pub fn ends(self, segment: usize) -> (usize, usize) {
        match self {
            Self::Forwards => (segment, segment + 1),
            Self::Backwards => (segment + 1, segment),
        }
    }
}

/// One bound of a siphon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlaceBound {
    AtMost(PlaceId, i64),
    AtLeast(PlaceId, i64),
}

impl PlaceBound {
    pub fn parts(self) -> (PlaceId, i64) {
        let (Self::AtMost(place, limit) | Self::AtLeast(place, limit)) = self;
        (place, limit)
    }

    /// Whether an effect on this bound's place needs a value beyond it.
    pub fn blocks(self, effect: Effect) -> bool {
        match self {
            Self::AtMost(_, limit) => effect.at_least > limit,
            Self::AtLeast(_, limit) => effect.at_most.is_some_and(|most| most < limit),
        }
    }

    /// Whether an effect on this bound's place could carry a value across it.
    pub fn is_crossed_by(self, effect: Effect) -> bool {
        match self {
            Self::AtMost(_, limit) => {
                effect.change > 0 && effect.at_most.is_none_or(|most| most.saturating_add(effect.change) > limit)
            }
            Self::AtLeast(_, limit) => effect.change < 0 && effect.at_least.saturating_add(effect.change) < limit,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Siphon {
    pub segment: usize,
    pub direction: Direction,
    #[serde(rename = "posts")]
    pub bounds: Vec<PlaceBound>,
    /// The flows that are supposed unused.
    pub unused: Vec<usize>,
}

impl Siphon {
    /// Adds: a bound fails on entry, or a supposedly unused flow is used, or no blocked flow is used
    /// and the places that were empty still are.
    pub(super) fn apply(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        let Encoding { incidence, program, points, segments, .. } = encoding;
        let flows = &segments.get(self.segment).ok_or("the siphon names no segment")?.flows;
        let exists =
            |(place, limit): (PlaceId, i64)| place.index() < incidence.place_count() && (0..LIMIT).contains(&limit);
        if !self.bounds.iter().all(|bound| exists(bound.parts())) || self.unused.iter().any(|&flow| flow >= flows.len())
        {
            return Err("the siphon names no place or flow".into());
        }
        if !self.bounds.iter().all(|bound| self.direction.may_read(incidence, bound.parts().0)) {
            return Err("the trap has a place that one step both transfers and tests".into());
        }
        let blocked = self.blocked(incidence);
        let stopped = blocked.iter().chain(&self.unused).copied().collect();
        let mut stopped = Stopped {
            incidence,
            is_forbidden: &|flow| program.constant_value(flows[flow]).is_some(),
            flows: stopped,
            arcs_stopped: FxHashMap::default(),
        };
        for bound in &self.bounds {
            let mut effects = incidence.effects_on(bound.parts().0.index());
            if effects
                .any(|(flow, effect)| bound.is_crossed_by(self.direction.orient(effect)) && !stopped.contains(flow))
            {
                return Err("a flow can cross a bound of the siphon".into());
            }
        }

        let (entry, exit) = self.direction.ends(self.segment);
        let empty = |point: usize| -> Vec<Var> {
            let places = self.bounds.iter().filter(|bound| matches!(bound, PlaceBound::AtMost(_, 0)));
            places.map(|bound| points[point][bound.parts().0.index()]).collect()
        };
        let mut cases = vec![!program.any_positive(blocked.iter().map(|&flow| flows[flow]).chain(empty(exit)))];
        cases.push(program.any_positive(empty(entry).into_iter().chain(self.unused.iter().map(|&flow| flows[flow]))));
        for &bound in &self.bounds {
            match bound {
                PlaceBound::AtMost(_, 0) => {}
                PlaceBound::AtMost(place, limit) => {
                    cases.push(program.atom(points[entry][place.index()].at_least(limit + 1)))
                }
                PlaceBound::AtLeast(place, limit) => {
                    cases.push(program.atom(points[entry][place.index()].at_most(limit - 1)))
                }
            }
        }
        program.require(&Formula::any(cases), Origin::Refinement);
        Ok(())
    }

    /// The flows whose own guard a bound blocks, in order.
    pub fn blocked(&self, incidence: &Incidence) -> Vec<usize> {
        let mut blocked = Vec::new();
        for bound in &self.bounds {
            let effects = incidence.effects_on(bound.parts().0.index());
            blocked.extend(
                effects.filter(|&(_, effect)| bound.blocks(self.direction.orient(effect))).map(|(flow, _)| flow),
            );
        }
        blocked.sort_unstable();
        blocked.dedup();
        blocked
    }
}

/// The flows that no step within the siphon uses.
struct Stopped<'a> {
    incidence: &'a Incidence,
    is_forbidden: &'a dyn Fn(usize) -> bool,
    flows: FxHashSet<usize>,
    /// By class, once worked out.
    arcs_stopped: FxHashMap<u32, bool>,
}

impl Stopped<'_> {
    /// An arc also stops when all the events of its class do, and a transfer when its event does.
    fn contains(&mut self, flow: usize) -> bool {
        match self.incidence.kind(flow) {
            FlowKind::Event(event) => self.event(event),
            FlowKind::Transfer(event, _) => self.itself(flow) || self.event(event),
            FlowKind::Arc(class) => {
                self.itself(flow) || self.incidence.classes[class].events.iter().all(|&event| self.event(event))
            }
        }
    }

    /// An event also stops when all the arcs of one participant do.
    fn event(&mut self, event: EventId) -> bool {
        self.itself(event.index())
            || self.incidence.event_classes[event.index()].iter().any(|&index| {
                let class = &self.incidence.classes[index as usize];
                let known = self.arcs_stopped.get(&index).copied();
                let stopped =
                    known.unwrap_or_else(|| class.is_choice() && class.flows.clone().all(|flow| self.itself(flow)));
                self.arcs_stopped.insert(index, stopped);
                stopped
            })
    }

    fn itself(&self, flow: usize) -> bool {
        self.flows.contains(&flow) || (self.is_forbidden)(flow)
    }
}
