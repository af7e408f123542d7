//! Certificates and their checker. Nothing here can call the solver or uses floating point.

mod certificate;
mod checker;
mod claims;
mod combination;
mod siphon;
mod supply;
mod verifier;

pub use certificate::{Argument, Certificate, Constant, Constraint, Lemma, Multipliers, Proof, ProofStep, Ray};
pub use checker::{Rejection, check_proof};
pub use claims::Claims;
pub use combination::Combination;
pub use siphon::{Direction, PlaceBound, Siphon};
pub use supply::Supply;
pub use verifier::{Verified, Verifier, verify};
