//! Runs as evidence: their compact form, and the replay that every one must pass.

mod progress;
mod replay;
mod runner;
mod schema;
mod temporal;
#[cfg(test)]
mod tests;
mod witness;

pub use replay::{ReplayError, Shown, replay, replay_run};
pub use runner::Runner;
pub use schema::Schema;
pub use temporal::breaks_formula;
pub use witness::{Block, Rounds, Witness};
