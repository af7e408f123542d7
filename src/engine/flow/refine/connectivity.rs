//! The connectivity refinement.
//!
//! Take any set of one process's states. A real run that moves out of one of them either started
//! among them or entered them from outside. The flow equations miss this: a cycle balances itself,
//! so it can carry flow although the run never comes near it.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::engine::flow::candidate::Candidate;
use crate::kernel::proof::{Direction, Fence, Lemma, Post};
use crate::model::PlaceId;

/// For each process with flow that its start does not reach, a fence round the states with that flow.
pub fn detached_cycles(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    let skeleton = &candidate.encoding.skeleton;
    let (flows, start) = (candidate.flows(segment), candidate.tokens(segment));
    let mut arcs = Vec::new();
    for class in skeleton.classes.iter().filter(|class| class.events.iter().any(|event| flows[event.index()] > 0)) {
        let first = skeleton.owners[class.owner].start;
        let used = class.moves.iter().filter(|&&local| class.flow_of(local).is_none_or(|flow| flows[flow] > 0));
        arcs.extend(used.map(|local| (first + local.from.index(), first + local.to.index())));
    }
    arcs.sort_unstable();

    let mut reached = FixedBitSet::with_capacity(skeleton.place_count());
    let mut pending: Vec<_> = start.iter().positions(|&tokens| tokens > 0).collect();
    while let Some(place) = pending.pop() {
        if !reached.put(place) {
            let from_here =
                arcs[arcs.partition_point(|&(from, _)| from < place)..].iter().take_while(|&&(from, _)| from == place);
            pending.extend(from_here.map(|&(_, to)| to));
        }
    }

    let detached = arcs.iter().map(|&(from, _)| from).dedup().filter(|&place| !reached.contains(place));
    let by_process = detached.chunk_by(|&place| skeleton.owner_of(place));
    let fences = by_process.into_iter().map(|(_, places)| {
        let posts = places.map(|place| Post::AtMost(PlaceId::new(place), 0)).collect();
        let mut fence = Fence { segment, direction: Direction::Forwards, posts, unused: Vec::new() };
        let inside = fence.blocked(skeleton);
        let entering = fence
            .posts
            .iter()
            .flat_map(|post| skeleton.effects_on(post.parts().0.index()))
            .filter(|(_, effect)| effect.change > 0);
        fence.unused = entering
            .map(|(flow, _)| flow)
            .filter(|flow| inside.binary_search(flow).is_err())
            .sorted()
            .dedup()
            .collect();
        Lemma::Fence(fence)
    });
    fences.collect()
}
