//! The flow engine: solve the equations, order the solution, and refine away what cannot be ordered.

mod attempt;
mod candidate;
mod inquiry;
mod invariants;
mod prover;
mod reconstruct;
mod refine;
pub mod solver;
mod strategy;

pub use prover::Prover;
pub use refine::{Refinement, Settings};
