//! The reachability engine: exact search over whole, bit-packed states.
//!
//! Questions about single states share a breadth-first search, which keeps no edges. All others
//! share one state graph, which is built as far as they need it.

mod bfs;
mod count;
mod ctl;
mod graph;
mod instance;
mod ltl;
mod progress;
mod reachability;
mod scenario;
mod space;
mod stubborn;
mod tasks;
#[cfg(test)]
mod tests;

pub use count::{StateCount, explore};
pub use tasks::decide;
