//! Gives numbers to the members of a `copies`, which the network only counts.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::model::{AutomatonId, Marking, Move, Network, StateId};

type Members = Vec<RangeInclusive<i64>>;

/// Who is in each local state: a stack of ranges, so that a million copies cost as little as one.
/// The latest arrival moves first, so that a run is shown with as few copies as it needs.
pub struct CopyNumbers {
    members: FxHashMap<(AutomatonId, StateId), Members>,
}

impl CopyNumbers {
    pub fn new(network: &Network, initial: &Marking) -> Self {
        let groups = network.automaton_ids().filter(|&id| !network.automaton(id).is_single());
        let everyone = |id| 1..=initial.tokens[network.place_of(id, StateId::INITIAL).index()];
        let filled = groups.filter(|&id| !everyone(id).is_empty());
        Self { members: filled.map(|id| ((id, StateId::INITIAL), vec![everyone(id)])).collect() }
    }

    /// Takes up to `count` members out of a state.
    pub fn take(&mut self, group: AutomatonId, state: StateId, mut count: i64) -> Members {
        let source = self.members.entry((group, state)).or_default();
        let mut leaving = Vec::new();
        while count > 0
            && let Some((first, last)) = source.pop().map(RangeInclusive::into_inner)
        {
            let cut = last.min(first.saturating_add(count - 1));
            count -= cut - first + 1;
            leaving.push(first..=cut);
            if cut < last {
                source.push(cut + 1..=last);
            }
        }
        leaving
    }

    pub fn put(&mut self, group: AutomatonId, state: StateId, members: Members) {
        self.members.entry((group, state)).or_default().extend(members);
    }

    /// Applies further rounds of the moves. Where one member takes another's place, both count as
    /// one path, so that no state is drawn on before it is filled.
    pub fn repeat(&mut self, moves: &[(AutomatonId, Move)], rounds: i64) {
        let mut paths: Vec<(AutomatonId, Move)> = Vec::new();
        for &(group, mut path) in moves {
            if let Some(found) = paths.iter().rposition(|(id, other)| *id == group && other.to == path.from) {
                path.from = paths.remove(found).1.from;
            }
            if let Some(found) = paths.iter().rposition(|(id, other)| *id == group && other.from == path.to) {
                path.to = paths.remove(found).1.to;
            }
            if path.from != path.to {
                paths.push((group, path));
            }
        }
        for (group, path) in paths {
            let members = self.take(group, path.from, rounds);
            self.put(group, path.to, members);
        }
    }
}
