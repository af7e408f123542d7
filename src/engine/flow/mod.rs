//! The flow engine: solve the equations, order the solution, and refine away what cannot be ordered.

mod attempt;
mod candidate;
mod feasibility;
mod inquiry;
mod invariants;
mod prover;
mod reconstruct;
mod refine;
mod solver;
mod statistics;
mod strategy;
#[cfg(all(test, feature = "highs"))]
mod tests;

pub use feasibility::is_feasible;
pub use prover::Prover;
pub use refine::{Refinement, Settings};
