//! Certificates and their checker. Nothing here can call the solver or uses floating point.

mod certificate;
mod checker;
mod claims;
mod combination;
pub mod induction;
mod siphon;
mod statement;
mod supply;
mod threshold;
mod verifier;

pub use certificate::{
    Argument, Certificate, Constant, Constraint, Lemma, MOST_PREFIXES, Multipliers, Proof, ProofStep, ProvedLemma, Ray,
};
pub use checker::{Rejection, check_proof};
pub use combination::Combination;
pub use siphon::{Direction, PlaceBound, Siphon};
pub use statement::Statement;
pub use supply::Supply;
pub use threshold::Threshold;
#[cfg(test)]
pub use verifier::verify;
pub use verifier::{Verified, Verifier};
