//! Gives numbers to the members of a `copies`, which the network only counts.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::model::{AutomatonId, Marking, Move, Network, StateId};

/// Who is in each local state: a stack of ranges, so that a million copies cost as little as one.
/// The latest arrival moves first, so that a run is shown with as few copies as it needs.
pub struct CopyNumbers {
    members: FxHashMap<(AutomatonId, StateId), Vec<RangeInclusive<i64>>>,
}

impl CopyNumbers {
    pub fn new(network: &Network, initial: &Marking) -> Self {
        let groups = network.automaton_ids().filter(|&id| !network.automaton(id).is_single());
        let everyone = |id| 1..=initial.tokens[network.place_of(id, StateId::INITIAL).index()];
        Self { members: groups.map(|id| ((id, StateId::INITIAL), vec![everyone(id)])).collect() }
    }

    /// Moves up to `count` members, and returns the number of the first.
    pub fn transfer(&mut self, group: AutomatonId, local: Move, mut count: i64) -> Option<i64> {
        let source = self.members.get_mut(&(group, local.from))?;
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
        let first = leaving.first().map(|range| *range.start());
        self.members.entry((group, local.to)).or_default().extend(leaving);
        first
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
            self.transfer(group, path, rounds);
        }
    }
}
