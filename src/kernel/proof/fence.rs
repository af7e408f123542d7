//! Bounds on places that a segment cannot leave.
//!
//! Suppose the bounds hold where the segment starts and certain flows are not used. Call a flow
//! *blocked* if its guard cannot be met within the bounds. If every flow that could cross a bound is
//! blocked or unused, then no step is the first to cross one. So the bounds hold throughout, and no
//! blocked flow is used. The same goes for the segment run backwards from its end.
//!
//! With "these places are empty" as the bounds, forwards this is a siphon, or a cycle that the run
//! never enters; backwards it is a trap.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Rejection;
use crate::kernel::encode::{Encoding, Skeleton};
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
                change: -effect.change,
            },
        }
    }

    /// The points at which this direction enters and leaves a segment.
    pub fn ends(self, segment: usize) -> (usize, usize) {
        match self {
            Self::Forwards => (segment, segment + 1),
            Self::Backwards => (segment + 1, segment),
        }
    }
}

/// One bound of a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Post {
    AtMost(PlaceId, i64),
    AtLeast(PlaceId, i64),
}

impl Post {
    pub fn parts(self) -> (PlaceId, i64) {
        let (Self::AtMost(place, limit) | Self::AtLeast(place, limit)) = self;
        (place, limit)
    }

    /// Whether an effect on this post's place needs a value beyond it.
    pub fn blocks(self, effect: Effect) -> bool {
        match self {
            Self::AtMost(_, limit) => effect.at_least > limit,
            Self::AtLeast(_, limit) => effect.at_most.is_some_and(|most| most < limit),
        }
    }

    /// Whether an effect on this post's place could carry a value across it.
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
pub struct Fence {
    pub segment: usize,
    pub direction: Direction,
    pub posts: Vec<Post>,
    /// The flows that are supposed unused.
    pub unused: Vec<usize>,
}

impl Fence {
    /// Adds: a bound fails on entry, or a supposedly unused flow is used, or no blocked flow is used
    /// and the places that were empty still are.
    pub(super) fn apply(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        let Encoding { skeleton, program, points, segments, .. } = encoding;
        let flows = &segments.get(self.segment).ok_or("the fence names no segment")?.flows;
        let exists =
            |(place, limit): (PlaceId, i64)| place.index() < skeleton.place_count() && (0..LIMIT).contains(&limit);
        if !self.posts.iter().all(|post| exists(post.parts())) || self.unused.iter().any(|&flow| flow >= flows.len()) {
            return Err("the fence names no place or flow".into());
        }
        let blocked = self.blocked(skeleton);
        let stopped = blocked.iter().chain(&self.unused).copied().collect();
        let mut stopped = Stopped {
            skeleton,
            is_forbidden: &|flow| program.constant_value(flows[flow]).is_some(),
            flows: stopped,
            arcs_stopped: FxHashMap::default(),
        };
        for post in &self.posts {
            let mut effects = skeleton.effects_on(post.parts().0.index());
            if effects
                .any(|(flow, effect)| post.is_crossed_by(self.direction.orient(effect)) && !stopped.contains(flow))
            {
                return Err("a flow can cross the fence".into());
            }
        }

        let (entry, exit) = self.direction.ends(self.segment);
        let empty = |point: usize| -> Vec<Var> {
            let places = self.posts.iter().filter(|post| matches!(post, Post::AtMost(_, 0)));
            places.map(|post| points[point][post.parts().0.index()]).collect()
        };
        let mut cases = vec![!program.any_positive(blocked.iter().map(|&flow| flows[flow]).chain(empty(exit)))];
        cases.push(program.any_positive(empty(entry).into_iter().chain(self.unused.iter().map(|&flow| flows[flow]))));
        for &post in &self.posts {
            match post {
                Post::AtMost(_, 0) => {}
                Post::AtMost(place, limit) => {
                    cases.push(program.atom(points[entry][place.index()].at_least(limit + 1)))
                }
                Post::AtLeast(place, limit) => {
                    cases.push(program.atom(points[entry][place.index()].at_most(limit - 1)))
                }
            }
        }
        program.require(&Formula::any(cases), Origin::Refinement);
        Ok(())
    }

    /// The flows whose own guard a post blocks, in order.
    pub fn blocked(&self, skeleton: &Skeleton) -> Vec<usize> {
        let mut blocked = Vec::new();
        for post in &self.posts {
            let effects = skeleton.effects_on(post.parts().0.index());
            blocked.extend(
                effects.filter(|&(_, effect)| post.blocks(self.direction.orient(effect))).map(|(flow, _)| flow),
            );
        }
        blocked.sort_unstable();
        blocked.dedup();
        blocked
    }
}

/// The flows that no step within the fence uses.
struct Stopped<'a> {
    skeleton: &'a Skeleton,
    is_forbidden: &'a dyn Fn(usize) -> bool,
    flows: FxHashSet<usize>,
    /// By class, once worked out.
    arcs_stopped: FxHashMap<u32, bool>,
}

impl Stopped<'_> {
    /// An arc also stops when all the events of its class do.
    fn contains(&mut self, flow: usize) -> bool {
        match self.skeleton.arc_class(flow) {
            Some(class) => {
                self.itself(flow) || self.skeleton.classes[class].events.iter().all(|&event| self.event(event))
            }
            None => self.event(EventId::new(flow)),
        }
    }

    /// An event also stops when all the arcs of one participant do.
    fn event(&mut self, event: EventId) -> bool {
        self.itself(event.index())
            || self.skeleton.event_classes[event.index()].iter().any(|&index| {
                let class = &self.skeleton.classes[index as usize];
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
