//! Finds fences that a candidate breaks: first the largest one, then small parts of it.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::engine::flow::candidate::Candidate;
use crate::kernel::encode::{Class, Skeleton};
use crate::kernel::ilp::LIMIT;
use crate::kernel::proof::{Direction, Fence, Lemma, Post};
use crate::model::{EventId, PlaceId};

/// A search goes on past this many fences only until they have so many entries for each flow.
const ENOUGH_FENCES: usize = 12;
const SIZE_PER_FLOW: usize = 32;

/// Which flows may knock a post down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leeway {
    AllFlows,
    UsedFlows,
}

/// Every place starts fenced in at its value on entry; flows that can be used knock posts down.
struct Field<'a> {
    skeleton: &'a Skeleton,
    direction: Direction,
    entry: Vec<i64>,
    usable: FixedBitSet,
    /// Two bits a place, for its upper and its lower post.
    fallen: FixedBitSet,
}

pub fn fences(candidate: &Candidate, segment: usize, direction: Direction, leeway: Leeway) -> Vec<Lemma> {
    let skeleton = &*candidate.encoding.skeleton;
    let flows = candidate.flows(segment);
    let (entry, exit) = direction.ends(segment);
    let mut usable = FixedBitSet::with_capacity(flows.len());
    usable.extend(
        (0..flows.len())
            .filter(|&flow| flows[flow] > 0 || (leeway == Leeway::AllFlows && !candidate.is_forbidden(segment, flow))),
    );
    let fallen = FixedBitSet::with_capacity(2 * skeleton.place_count());
    let mut field = Field { skeleton, direction, entry: candidate.tokens(entry), usable, fallen };
    field.knock_down();

    // A post that is broken at the other end gives the strongest lemma, so those come first.
    let at_exit = candidate.tokens(exit);
    let blocking = flows.iter().positions(|&count| count > 0).filter_map(|flow| field.blockers(flow).next());
    let seeds = blocking.unique().sorted_by_key(|post| at_exit[post.parts().0.index()] == post.parts().1);
    let mut covered = FxHashSet::default();
    let mut lemmas = Vec::new();
    let mut size = 0;
    for seed in seeds {
        if (lemmas.len() < ENOUGH_FENCES || size < SIZE_PER_FLOW * skeleton.flow_count()) && !covered.contains(&seed) {
            let mut fence = field.grow(seed, segment);
            let blocked = fence.blocked(skeleton);
            fence.unused.retain(|flow| blocked.binary_search(flow).is_err() && !candidate.is_forbidden(segment, *flow));
            size += fence.posts.len() + fence.unused.len() + blocked.len();
            covered.extend(fence.posts.iter().copied());
            lemmas.push(Lemma::Fence(fence));
        }
    }
    lemmas
}

fn bit(post: Post) -> usize {
    2 * post.parts().0.index() + usize::from(matches!(post, Post::AtLeast(..)))
}

impl Field<'_> {
    fn standing(&self, place: PlaceId) -> impl Iterator<Item = Post> + '_ {
        let tokens = self.entry[place.index()].min(LIMIT - 1);
        [Post::AtMost(place, tokens), Post::AtLeast(place, tokens)]
            .into_iter()
            .filter(|&post| !self.fallen.contains(bit(post)))
    }

    /// The standing posts that block a flow's own guard.
    fn blockers(&self, flow: usize) -> impl Iterator<Item = Post> + '_ {
        self.skeleton.effects[flow].iter().flat_map(move |&effect| {
            self.standing(effect.counter).filter(move |post| post.blocks(self.direction.orient(effect)))
        })
    }

    fn is_free(&self, flow: usize) -> bool {
        self.usable.contains(flow) && self.blockers(flow).next().is_none()
    }

    /// Uses every flow that can be used, until nothing more falls.
    fn knock_down(&mut self) {
        let skeleton = self.skeleton;
        let mut fired = FixedBitSet::with_capacity(skeleton.flow_count());
        // By class: one of its arcs is free, and one of its events has fired.
        let mut offered = FixedBitSet::with_capacity(skeleton.classes.len());
        let mut called = offered.clone();
        let mut pending: Vec<_> = self.usable.ones().collect();
        while let Some(flow) = pending.pop() {
            if fired.contains(flow) || !self.is_free(flow) {
                continue;
            }
            if let Some(class) = skeleton.arc_class(flow) {
                if !offered.put(class) {
                    pending.extend(skeleton.classes[class].events.iter().map(|event| event.index()));
                }
                if !called.contains(class) {
                    continue;
                }
            } else {
                let choices = skeleton.event_classes[flow]
                    .iter()
                    .map(|&class| class as usize)
                    .filter(|&class| skeleton.classes[class].is_choice());
                if !choices.clone().all(|class| offered.contains(class)) {
                    continue;
                }
                pending.extend(
                    choices.filter(|&class| !called.put(class)).flat_map(|class| skeleton.classes[class].flows.clone()),
                );
            }
            fired.insert(flow);
            for &effect in &skeleton.effects[flow] {
                let crossed =
                    self.standing(effect.counter).find(|post| post.is_crossed_by(self.direction.orient(effect)));
                if let Some(post) = crossed {
                    self.fallen.insert(bit(post));
                    pending.extend(skeleton.touching[effect.counter.index()].iter().map(|&other| other as usize));
                }
            }
        }
    }

    /// A small fence with the given post: each flow that could cross it is stopped by a further post
    /// or supposed unused.
    fn grow(&self, seed: Post, segment: usize) -> Fence {
        let mut growth = Growth {
            field: self,
            posts: vec![seed],
            chosen: FxHashSet::from_iter([seed]),
            owners: FxHashSet::from_iter([self.skeleton.owner_of(seed.parts().0.index())]),
            unused: Vec::new(),
            stopped: FxHashSet::default(),
        };
        let mut next = 0;
        while let Some(&post) = growth.posts.get(next) {
            let effects = self.skeleton.effects_on(post.parts().0.index());
            effects
                .filter(|&(_, effect)| post.is_crossed_by(self.direction.orient(effect)))
                .for_each(|(flow, _)| growth.stop(flow));
            next += 1;
        }
        growth.posts.sort_unstable();
        growth.unused.sort_unstable();
        Fence { segment, direction: self.direction, posts: growth.posts, unused: growth.unused }
    }
}

struct Growth<'a> {
    field: &'a Field<'a>,
    posts: Vec<Post>,
    chosen: FxHashSet<Post>,
    owners: FxHashSet<Option<usize>>,
    unused: Vec<usize>,
    stopped: FxHashSet<usize>,
}

impl Growth<'_> {
    fn stop(&mut self, flow: usize) {
        let Field { skeleton, usable, .. } = self.field;
        if !self.stopped.insert(flow) || self.field.blockers(flow).any(|post| self.chosen.contains(&post)) {
            return;
        }
        if !usable.contains(flow) {
            return self.unused.push(flow);
        }
        // A fence that keeps to a few processes holds whatever the others do, and so rules out most.
        let cost = |post: &Post| {
            let (place, limit) = post.parts();
            let is_stranger = !self.owners.contains(&skeleton.owner_of(place.index()));
            (limit, is_stranger, skeleton.touching[place.index()].len())
        };
        if let Some(post) = self.field.blockers(flow).min_by_key(cost) {
            self.owners.insert(skeleton.owner_of(post.parts().0.index()));
            self.chosen.insert(post);
            return self.posts.push(post);
        }
        // The flow itself is free, so it waits for its events, or for the arcs of one participant.
        if let Some(class) = skeleton.arc_class(flow) {
            return skeleton.classes[class].events.iter().for_each(|event| self.stop(event.index()));
        }
        let is_shut = |class: &&Class| class.is_choice() && !class.flows.clone().any(|arc| self.field.is_free(arc));
        let shut = skeleton.classes_of(EventId::new(flow)).filter(is_shut).min_by_key(|class| class.flows.len());
        shut.into_iter().flat_map(|class| class.flows.clone()).for_each(|arc| self.stop(arc));
    }
}
