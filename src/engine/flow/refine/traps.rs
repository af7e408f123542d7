//! The trap refinement.
//!
//! A trap is a set of places such that every event that takes a token from it also puts one in. Once
//! a real run has marked a trap, it stays marked. Read backwards from the end of the run, a trap
//! is a siphon.

use super::siphons::{Usable, siphons};
use crate::engine::flow::candidate::Candidate;
use crate::kernel::proof::{Direction, Lemma};

/// Traps of the whole network that the candidate marks and then leaves empty.
pub fn emptied(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    siphons(candidate, segment, Direction::Backwards, Usable::AllFlows)
}

/// Sets that are traps as long as the flows that the candidate leaves unused stay so.
pub fn not_left(candidate: &Candidate, segment: usize) -> Vec<Lemma> {
    siphons(candidate, segment, Direction::Backwards, Usable::UsedFlows)
}
