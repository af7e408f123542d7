//! Counts every state and transition.

use std::sync::Arc;

use super::Stopped;
use super::pace::Pace;
use super::space::Machine;
use super::sweep::{Scope, Sweep};
use crate::engine::Budget;
use crate::model::{Condition, Network};

/// The size of a state graph, counted as LTSA does and, for a net, as the contest does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Census {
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
pub fn explore(network: &Network, budget: &Budget) -> Result<Census, Stopped> {
    if network.has_parameters() {
        return Err(Stopped::AnyCopies);
    }
    let stuck = |condition| Condition::all([Condition::Stuck, condition]);
    let goals = [stuck(!network.termination.clone()), stuck(network.termination.clone())];
    let mut meeting = [0; 2];
    let pace = Pace::new(budget);
    let mut sweep = Sweep::new(Arc::new(Machine::new(network, &[])), Scope::Census);
    while !sweep.is_complete() {
        for hit in sweep.round(&goals.each_ref(), &pace)? {
            meeting[hit.goal] += hit.nodes().count();
        }
    }
    let [deadlocked, terminated] = meeting;
    let merged = if network.automata().is_empty() { 0 } else { terminated.saturating_sub(1) };
    Ok(Census {
        states: (sweep.expanded() - merged) as u64,
        transitions: sweep.tally.transitions,
        deadlock: deadlocked > 0,
        error: sweep.tally.failures > 0,
    })
}
