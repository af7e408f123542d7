//! Gives numbers to the members of a `copies`, which the network only counts.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::model::{AutomatonId, Marking, Move, Network, StateId};

/// Who is in each local state: a stack of ranges, so that a million copies cost as little as one.
/// The latest arrival moves first, which tells a run with as few copies as it needs.
#[derive(Default)]
pub struct Roster {
    members: FxHashMap<(AutomatonId, StateId), Vec<Range<i128>>>,
}

impl Roster {
    pub fn new(network: &Network, initial: &Marking) -> Self {
        let groups = network.automaton_ids().filter(|&id| !network.automaton(id).is_single());
        let everyone = |id| 1..1 + i128::from(initial.tokens[network.place_of(id, StateId::INITIAL).index()]);
        Self { members: groups.map(|id| ((id, StateId::INITIAL), vec![everyone(id)])).collect() }
    }

    /// Moves up to `count` members, and returns the number of the first.
    pub fn transfer(&mut self, group: AutomatonId, local: Move, mut count: i128) -> Option<i128> {
        let source = self.members.get_mut(&(group, local.from))?;
        let mut leaving = Vec::new();
        while count > 0
            && let Some(top) = source.pop()
        {
            let cut = top.end.min(top.start + count);
            count -= cut - top.start;
            leaving.push(top.start..cut);
            source.extend(Some(cut..top.end).filter(|rest| !rest.is_empty()));
        }
        let first = leaving.first().map(|range| range.start);
        self.members.entry((group, local.to)).or_default().extend(leaving);
        first
    }

    /// Applies further rounds of the moves. Where one member takes another's place, both count as
    /// one journey, so that no state is drawn on before it is filled.
    pub fn repeat(&mut self, moves: impl Iterator<Item = (AutomatonId, Move)>, rounds: i64) {
        let mut journeys: Vec<(AutomatonId, Move)> = Vec::new();
        for (group, mut journey) in moves {
            if let Some(found) = journeys.iter().rposition(|(id, other)| *id == group && other.to == journey.from) {
                journey.from = journeys.remove(found).1.from;
            }
            if let Some(found) = journeys.iter().rposition(|(id, other)| *id == group && other.from == journey.to) {
                journey.to = journeys.remove(found).1.to;
            }
            if journey.from != journey.to {
                journeys.push((group, journey));
            }
        }
        for (group, journey) in journeys {
            self.transfer(group, journey, rounds.into());
        }
    }
}
