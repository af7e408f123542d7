//! Finds the states of a graph that behave alike, by refining a partition on signatures.

use itertools::Itertools;
use smallvec::SmallVec;

use super::machine::{Edge, number, offsets};

/// The action that stands for every hidden one.
pub const TAU: u32 = u32::MAX;

/// The actions and blocks that a state can move to.
type Signature = SmallVec<[(u32, u32); 4]>;

/// Each state's block in the coarsest bisimulation that keeps state 0 on its own, or `None` if
/// that takes more than the work allowed. The edges are sorted.
///
/// With `branching`, a `TAU` inside a block is no move; every `TAU` must then lead to a lower
/// state. Only states next to a change are looked at again, and the larger side of a split keeps
/// its number, so a long chain takes linear time.
pub fn blocks(size: usize, edges: &[Edge], branching: bool, allowance: &mut usize) -> Option<Vec<u32>> {
    let starts = offsets(size, edges.iter().map(|edge| edge.from));
    let back_starts = offsets(size, edges.iter().map(|edge| edge.to));
    let (mut backward, mut free) = (edges.to_vec(), back_starts.clone());
    for edge in edges {
        backward[free[edge.to as usize]] = *edge;
        free[edge.to as usize] += 1;
    }
    let into = |state: u32| &backward[back_starts[state as usize]..back_starts[state as usize + 1]];

    let mut block = vec![1; size];
    block[0] = 0;
    // Each block is a range of `members`.
    let mut members = (0..number(size)).collect_vec();
    let mut positions = (0..size).collect_vec();
    let mut ranges = vec![0..1, 1..size];
    let mut signatures = vec![Signature::new(); size];
    let (mut dirty, mut is_dirty, mut moved) = (members.clone(), vec![true; size], Vec::new());
    let mut batch = Vec::new();
    while !dirty.is_empty() {
        dirty.sort_unstable_by_key(|&state| (block[state as usize], state));
        for &state in &dirty {
            let mut signature = Signature::new();
            for edge in &edges[starts[state as usize]..starts[state as usize + 1]] {
                if branching && edge.action == TAU && block[edge.to as usize] == block[state as usize] {
                    signature.extend_from_slice(&signatures[edge.to as usize]);
                } else {
                    signature.push((edge.action, block[edge.to as usize]));
                }
            }
            *allowance = allowance.checked_sub(1 + signature.len())?;
            signature.sort_unstable();
            signature.dedup();
            (signatures[state as usize], is_dirty[state as usize]) = (signature, false);
        }

        let mut rest = dirty.as_slice();
        while let Some(&first) = rest.first() {
            let old = block[first as usize];
            let count = rest.iter().take_while(|&&state| block[state as usize] == old).count();
            let range = ranges[old as usize].clone();
            // The states that were not looked at still agree with each other.
            batch.clear();
            batch.extend(if 2 * count > range.len() { &members[range.clone()] } else { &rest[..count] });
            rest = &rest[count..];
            batch.sort_unstable_by(|&a, &b| signatures[a as usize].cmp(&signatures[b as usize]));
            let groups = || batch.chunk_by(|&a, &b| signatures[a as usize] == signatures[b as usize]);
            let keeper = groups().max_by_key(|group| group.len()).filter(|_| batch.len() == range.len());
            for group in groups().filter(|group| keeper.is_none_or(|keeper| keeper[0] != group[0])) {
                let end = ranges[old as usize].end;
                for &state in group {
                    ranges[old as usize].end -= 1;
                    let (here, last) = (positions[state as usize], ranges[old as usize].end);
                    positions.swap(state as usize, members[last] as usize);
                    members.swap(here, last);
                    block[state as usize] = number(ranges.len());
                }
                ranges.push(end - group.len()..end);
                moved.extend_from_slice(group);
            }
        }

        dirty.clear();
        let mut mark = |state: u32, dirty: &mut Vec<u32>| {
            if !std::mem::replace(&mut is_dirty[state as usize], true) {
                dirty.push(state);
            }
        };
        for state in moved.drain(..) {
            if branching {
                mark(state, &mut dirty);
            }
            into(state).iter().for_each(|edge| mark(edge.from, &mut dirty));
        }
        let mut next = 0;
        while let Some(&state) = dirty.get(next).filter(|_| branching) {
            let inert = |edge: &&Edge| edge.action == TAU && block[edge.from as usize] == block[state as usize];
            into(state).iter().filter(inert).for_each(|edge| mark(edge.from, &mut dirty));
            next += 1;
        }
    }
    Some(block)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Whether each two states are bisimilar, straight from the definition.
    fn bisimilar(size: u32, edges: &[Edge], branching: bool) -> Vec<Vec<bool>> {
        let from = |state: u32| edges.iter().filter(move |edge| edge.from == state);
        let mut related = (0..size).map(|a| (0..size).map(|b| (a == 0) == (b == 0)).collect_vec()).collect_vec();
        loop {
            let alike = |a: u32, b: u32| related[a as usize][b as usize];
            let is_silent = |edge: &Edge| branching && edge.action == TAU;
            let answers = |state: u32, step: &Edge| {
                let mut pending = vec![state];
                while let Some(state) = pending.pop() {
                    if alike(step.from, state)
                        && from(state).any(|edge| edge.action == step.action && alike(edge.to, step.to))
                    {
                        return true;
                    }
                    pending.extend(from(state).filter(|edge| is_silent(edge)).map(|edge| edge.to));
                }
                false
            };
            let follows = |a, b| from(a).all(|step| is_silent(step) && alike(step.to, b) || answers(b, step));
            let row = |a| (0..size).map(|b| alike(a, b) && follows(a, b) && follows(b, a)).collect_vec();
            let finer = (0..size).map(row).collect_vec();
            if finer == related {
                return related;
            }
            related = finer;
        }
    }

    proptest! {
        #![proptest_config(crate::testing::random::seeded(500))]

        #[test]
        fn blocks_are_the_classes_of_the_definition(
            arcs in prop::collection::vec((1..8_u32, 0..3_u32, 0..8_u32), 0..14),
            branching: bool,
        ) {
            let edge = |(from, action, to)| Edge { from, action: if action == 2 && to < from { TAU } else { action }, to };
            let edges = arcs.into_iter().map(edge).sorted().dedup().collect_vec();
            let found = blocks(8, &edges, branching, &mut 1_000_000).unwrap();
            let same = found.iter().map(|a| found.iter().map(|b| a == b).collect_vec()).collect_vec();
            prop_assert_eq!(same, bisimilar(8, &edges, branching));
        }
    }

    #[test]
    fn a_chain_takes_linear_work_and_stops_at_the_allowance() {
        let chain = (1..10_000).map(|from| Edge { from, action: 0, to: from - 1 }).collect_vec();
        assert!(blocks(10_000, &chain, false, &mut 100_000).unwrap().iter().all_unique());
        assert_eq!(blocks(10_000, &chain, false, &mut 10_000), None);
    }
}
