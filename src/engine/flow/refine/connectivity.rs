//! The connectivity refinement.
//!
//! Take any set of one process's states. A real run that moves out of one of them either started
//! among them or entered them from outside. The flow equations miss this: a cycle balances itself,
//! so it can carry flow although the run never comes near it.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::engine::flow::candidate::Candidate;
use crate::kernel::proof::{Direction, Lemma, PlaceBound, Siphon};
use crate::model::PlaceId;

/// For each process with flow that its start does not reach, a siphon round the states with that flow.
pub fn detached_cycles(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    let incidence = &candidate.encoding.incidence;
    let (flows, start) = (candidate.flows(segment), candidate.tokens(segment));
    let mut arcs = Vec::new();
    for class in incidence.classes.iter().filter(|class| class.events.iter().any(|event| flows[event.index()] > 0)) {
        let first = incidence.owners[class.owner].start;
        let used = class.moves.iter().filter(|&&local| class.flow_of(local).is_none_or(|flow| flows[flow] > 0));
        arcs.extend(used.map(|local| (first + local.from.index(), first + local.to.index())));
    }
    for (flow, &(_, source)) in (incidence.event_count()..).zip(&incidence.transfers) {
        if flows[flow] > 0 && incidence.owner_of(source.index()).is_some() {
            let targets = incidence.effects[flow].iter().filter(|effect| effect.change > 0);
            arcs.extend(targets.map(|effect| (source.index(), effect.counter.index())));
        }
    }
    arcs.sort_unstable();

    let mut reached = FixedBitSet::with_capacity(incidence.place_count());
    let mut pending: Vec<_> = start.iter().positions(|&tokens| tokens > 0).collect();
    while let Some(place) = pending.pop() {
        if !reached.put(place) {
            let from_here =
                arcs[arcs.partition_point(|&(from, _)| from < place)..].iter().take_while(|&&(from, _)| from == place);
            pending.extend(from_here.map(|&(_, to)| to));
        }
    }

    let detached = arcs.iter().map(|&(from, _)| from).dedup().filter(|&place| !reached.contains(place));
    let by_process = detached.chunk_by(|&place| incidence.owner_of(place));
    let siphons = by_process.into_iter().map(|(_, places)| {
        let bounds = places.map(|place| PlaceBound::AtMost(PlaceId::new(place), 0)).collect();
        let mut siphon = Siphon { segment, direction: Direction::Forwards, bounds, unused: Vec::new() };
        let inside = siphon.blocked(incidence);
        let entering = siphon
            .bounds
            .iter()
            .flat_map(|bound| incidence.effects_on(bound.parts().0.index()))
            .filter(|(_, effect)| effect.change > 0);
        siphon.unused = entering
            .map(|(flow, _)| flow)
            .filter(|flow| inside.binary_search(flow).is_err())
            .sorted()
            .dedup()
            .collect();
        Lemma::Siphon(siphon)
    });
    siphons.collect()
}
