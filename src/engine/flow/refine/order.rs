//! The refinement for order conflicts.
//!
//! A real run, seen by any few of its processes, is a run of their product. So the product's flow
//! equations hold too, and unlike the processes' own they know in which order those synchronise.
//! Such a *window* is opened on processes that wait for each other, and widened while they still
//! do. It never takes in the whole network: that would be enumeration.

use itertools::Itertools;

use crate::kernel::encode::Skeleton;
use crate::model::AutomatonId;

/// All windows together stay within this many flows.
const FLOW_BUDGET: usize = 40_000;
const WINDOWS_PER_ROUND: usize = 4;
/// A round gives up after this many products that were too large.
const FAILURES_PER_ROUND: usize = 8;

/// The skeleton with windows on some of the pairs in conflict, or `None` if none can be added.
/// `used` tells which events the spurious solution has.
pub fn widen(skeleton: &Skeleton, plain: &Skeleton, conflicts: &[[AutomatonId; 2]], used: &[bool]) -> Option<Skeleton> {
    let network = &skeleton.network;
    let is_single = |id: &AutomatonId| network.automaton(*id).is_single();
    let covers = |skeleton: &Skeleton, group: &[AutomatonId]| {
        skeleton.windows.iter().any(|window| group.iter().all(|member| window.members.contains(member)))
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
    let mut wider = skeleton.clone();
    let mut failures = 0;
    while !groups.is_empty() && wider.windows.len() == skeleton.windows.len() {
        let (known, fresh): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| covers(skeleton, group));
        for group in
            fresh.iter().filter(|group| group.len() < network.automata().len() || !network.counters().is_empty())
        {
            if failures < FAILURES_PER_ROUND && wider.windows.len() < skeleton.windows.len() + WINDOWS_PER_ROUND {
                let room = (plain.flow_count() + FLOW_BUDGET).saturating_sub(wider.flow_count());
                failures += usize::from(!wider.add_window(group, room));
            }
        }
        let grown = known.iter().flat_map(|group| {
            partners(group).into_iter().map(|other| group.iter().copied().chain([other]).sorted().collect_vec())
        });
        groups = grown.unique().take(64).collect();
    }
    (wider.windows.len() > skeleton.windows.len()).then_some(wider)
}
