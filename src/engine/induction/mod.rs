//! Proofs by inductive invariants, for what rests on order and values. `docs/induction.md` has the method.

mod closure;
mod cube;
mod database;
mod lemmas;
mod novelty;
mod observations;
mod pdr;
mod samples;
mod seeds;
mod solver;
mod strategy;
mod symmetry;
#[cfg(test)]
mod tests;
mod theory;
mod walker;

pub use lemmas::Strengthening;
pub use strategy::{Induction, complete};
