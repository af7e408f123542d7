//! The reachability engine: exact search over whole, bit-packed states.
//!
//! Questions about single states share a breadth-first search, which keeps no edges. All others
//! share one state graph, which is built as far as they need it. Beside them run searches that
//! start afresh in rounds: depth-first ones for formulas, and best-first ones for deep faults.

mod bfs;
mod count;
mod ctl;
mod depth;
mod directed;
mod graph;
mod hints;
mod instance;
mod ltl;
mod progress;
mod reachability;
mod scenario;
mod shortest;
mod space;
mod strategy;
mod stubborn;
mod tasks;
mod termination;
#[cfg(test)]
mod tests;

pub use count::explore;
pub use shortest::shortest;
pub use strategy::{DirectedSearch, Search};

/// The searches without the help of other strategies, which tests compare those with.
#[cfg(test)]
pub fn decide(ledger: &dyn super::Ledger, indices: &[usize], budget: &super::Budget) {
    tasks::decide(ledger, indices, budget, None);
}
