//! Counts every state and transition.

use std::sync::Arc;

use super::bfs::{Bfs, Successors};
use super::space::PackedNetwork;
use crate::engine::Budget;
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::model::{Condition, Network};

/// The size of a state graph, counted as LTSA does and, for a net, as the contest does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateCount {
    /// ERROR is not a state, and processes that have all terminated are in one state.
    pub states: u64,
    /// One for each way in which an event can happen in a state, those to ERROR included.
    pub transitions: u64,
    /// Whether a run gets stuck other than at proper termination.
    pub deadlock: bool,
    /// Whether a run reaches ERROR.
    pub error: bool,
}

/// Visits every reachable state, with no reduction.
pub fn explore(network: &Network, budget: &Budget) -> Result<StateCount, Stopped> {
    if network.has_parameters() {
        return Err(Stopped::AnyCopies);
    }
    let stuck = |condition| Condition::all([Condition::Stuck, condition]);
    let goals = [stuck(!network.termination.clone()), stuck(network.termination.clone())];
    let mut meeting = [0; 2];
    let meter = Meter::new(budget);
    let mut bfs = Bfs::new(Arc::new(PackedNetwork::new(network, &[])), Successors::Count);
    while !bfs.is_complete() {
        for hit in bfs.round(&goals.each_ref(), &meter)? {
            meeting[hit.goal] += hit.nodes().count();
        }
    }
    let [deadlocked, terminated] = meeting;
    let merged = if network.automata().is_empty() { 0 } else { terminated.saturating_sub(1) };
    Ok(StateCount {
        states: (bfs.expanded() - merged) as u64,
        transitions: bfs.totals.transitions,
        deadlock: deadlocked > 0,
        error: bfs.totals.failures > 0,
    })
}
