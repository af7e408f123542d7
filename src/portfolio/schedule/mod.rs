//! Time and memory, shared among strategies that are written as plain functions.
//!
//! Each strategy runs on a thread of its own, since a solver's model cannot move between threads,
//! but only while it holds one of `jobs` permits. It passes its permit on inside [`Budget::proceed`].

mod queue;
mod scheduler;
#[cfg(test)]
mod tests;

pub use queue::{Task, Team};
pub use scheduler::{Limits, run};
