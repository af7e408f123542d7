//! Solves integer programs: bound propagation and clause learning around HiGHS's simplex.
//!
//! Nothing here is trusted. A solution is re-checked in integers, and a refutation comes out as
//! proof steps for the checker.

mod analysis;
mod divisibility;
mod leaf;
mod log;
mod propagator;
mod rational;
mod relaxation;
mod search;
mod simplex;

pub use log::Derivation;
pub use search::{Solved, Solver};
