//! The refinement for order conflicts.
//!
//! A real run, seen by any few of its processes, is a run of their product. So the product's flow
//! equations hold too, and unlike the processes' own they know in which order those synchronise.
//! Such a partial product is built of processes that wait for each other, and widened while they still
//! do. It never takes in the whole network: that would be enumeration.

use itertools::Itertools;

use crate::engine::flow::candidate::Candidate;
use crate::engine::flow::reconstruct::Impasse;
use crate::kernel::encode::Incidence;
use crate::model::AutomatonId;

/// All products together stay within this many flows.
const FLOW_BUDGET: usize = 40_000;
const PRODUCTS_PER_ROUND: usize = 4;
/// A round gives up after this many products that were too large.
const FAILURES_PER_ROUND: usize = 8;

/// The incidence with further products of processes that may be at fault, if any can be added.
pub fn wider_products(candidate: &Candidate, plain: &Incidence, impasse: &Impasse) -> Option<Incidence> {
    let (incidence, network) = (&candidate.encoding.incidence, &plain.network);
    let used = candidate.used_events();
    widen(incidence, plain, &impasse.conflicts, &used).or_else(|| {
        // Where nobody waits for anybody, any processes that meet may be at fault.
        let meetings = network.event_ids().filter(|event| used[event.index()]).flat_map(|event| {
            network.participants(event).windows(2).map(|pair| [pair[0].automaton, pair[1].automaton])
        });
        widen(incidence, plain, &meetings.unique().take(16).collect_vec(), &used)
    })
}

/// Adds the products of some of the pairs or, where those are there, of larger groups. `used` tells
/// which events the spurious solution has.
fn widen(incidence: &Incidence, plain: &Incidence, conflicts: &[[AutomatonId; 2]], used: &[bool]) -> Option<Incidence> {
    let network = &incidence.network;
    let is_single = |id: &AutomatonId| network.automaton(*id).is_single();
    let covers = |incidence: &Incidence, group: &[AutomatonId]| {
        incidence.products.iter().any(|product| group.iter().all(|member| product.members.contains(member)))
    };
    // The partners of a group, those with whom it shares most of the solution's events first.
    let partners = |group: &[AutomatonId]| {
        let events =
            group.iter().flat_map(|&member| &network.automaton(member).alphabet).filter(|event| used[event.index()]);
        let others = events.flat_map(|&event| network.participants(event)).map(|participant| participant.automaton);
        let ranked = others.filter(|other| is_single(other) && !group.contains(other)).sorted().dedup_with_count();
        ranked.sorted_by_key(|&(shared, _)| std::cmp::Reverse(shared)).map(|(_, other)| other).collect_vec()
    };

    let mut groups: Vec<Vec<_>> = conflicts
        .iter()
        .filter(|pair| pair.iter().all(is_single))
        .map(|pair| pair.iter().copied().sorted().collect())
        .unique()
        .collect();
    let mut wider = incidence.clone();
    let mut failures = 0;
    while !groups.is_empty() && wider.products.len() == incidence.products.len() {
        let (known, fresh): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| covers(incidence, group));
        for group in
            fresh.iter().filter(|group| group.len() < network.automata().len() || !network.counters().is_empty())
        {
            if failures < FAILURES_PER_ROUND && wider.products.len() < incidence.products.len() + PRODUCTS_PER_ROUND {
                let room = (plain.flow_count() + FLOW_BUDGET).saturating_sub(wider.flow_count());
                failures += usize::from(!wider.add_product(group, room));
            }
        }
        let grown = known.iter().flat_map(|group| {
            partners(group).into_iter().map(|other| group.iter().copied().chain([other]).sorted().collect_vec())
        });
        groups = grown.unique().take(64).collect();
    }
    (wider.products.len() > incidence.products.len()).then_some(wider)
}
