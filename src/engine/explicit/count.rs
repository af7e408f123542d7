//! Counts every state and transition.

use std::sync::Arc;

use super::bfs::{Bfs, Successors};
use super::space::{PackedNetwork, ROOT};
use crate::engine::{Budget, Meter, StateCount, Stopped};
use crate::model::{Condition, Linear, Network, PlaceId, Valuation};

/// Visits every reachable state, with no reduction.
pub fn explore(network: &Network, budget: &Budget) -> Result<StateCount, Stopped> {
    if network.has_parameters() {
        return Err(Stopped::AnyCopies);
    }
    let stuck = |condition| Condition::all([Condition::Stuck, condition]);
    let (deadlock, termination) = (stuck(!network.termination.clone()), stuck(network.termination.clone()));
    let mut meeting = [0; 2];
    let meter = Meter::new(budget);
    let mut bfs = Bfs::new(Arc::new(PackedNetwork::new(network, &[])), Successors::Count);
    let mut records = Records::new(network);
    records.note(&bfs.space.view(ROOT));
    while !bfs.is_complete() {
        for hit in bfs.round(&[&deadlock, &termination, &records.passed], &meter)? {
            match meeting.get_mut(hit.goal) {
                Some(states) => *states += hit.nodes().count(),
                None => hit.nodes().for_each(|node| records.note(&bfs.space.view(node))),
            }
        }
    }
    let [deadlocked, terminated] = meeting;
    let merged = if network.automata().is_empty() { 0 } else { terminated.saturating_sub(1) };
    let singles = network.automata().iter().filter(|automaton| automaton.is_single()).count();
    Ok(StateCount {
        states: (bfs.expanded() - merged).into(),
        transitions: bfs.totals.transitions.into(),
        deadlock: deadlocked > 0,
        error: bfs.totals.failures > 0,
        most_in_place: records.in_place.max((singles > 0).into()).into(),
        most_in_marking: records.in_marking + singles as i128,
    })
}

/// The most tokens so far, those of single processes aside.
struct Records {
    places: Vec<PlaceId>,
    in_place: i64,
    in_marking: i128,
    /// True of every state that beats one of them.
    passed: Condition,
}

impl Records {
    fn new(network: &Network) -> Self {
        let groups = network.automaton_ids().filter(|&id| !network.automaton(id).is_single());
        let places = (0..network.counters().len()).chain(groups.flat_map(|id| network.places_of(id)));
        Self { places: places.map(PlaceId::new).collect(), in_place: -1, in_marking: 0, passed: Condition::FALSE }
    }

    fn note(&mut self, state: &impl Valuation) {
        let tokens = self.places.iter().map(|&place| state.tokens(place));
        let in_place = tokens.clone().fold(self.in_place.max(0), i64::max);
        let in_marking = self.in_marking.max(tokens.map(i128::from).sum());
        if (in_place, in_marking) != (self.in_place, self.in_marking) {
            (self.in_place, self.in_marking) = (in_place, in_marking);
            let above = |sum, record: i128| Condition::at_least(sum, (record + 1).min(i64::MAX.into()) as i64);
            let all = Linear { tokens: self.places.iter().map(|&place| (place, 1)).collect(), ..Linear::default() };
            let each = self.places.iter().map(|&place| above(Linear::of_place(place), in_place.into()));
            self.passed = Condition::any(each.chain([above(all, in_marking)]));
        }
    }
}
