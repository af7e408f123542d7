//! Time and memory, shared among strategies that are written as plain functions.
//!
//! Each strategy runs on a thread of its own, since a solver's model cannot move between threads,
//! but only while it holds one of `jobs` batons. It passes its baton on inside [`Turn::proceed`].

mod memory;
mod queue;
mod relay;
mod turn;

pub use memory::default_memory;
pub use queue::{Task, Team};
pub use relay::{Ending, Limits, run};
pub use turn::Turn;
