//! Certificates and their checker. Nothing here can call the solver or uses floating point.

mod certificate;
mod checker;
mod combination;
mod explain;
mod fence;
mod supply;

pub use certificate::{Argument, Certificate, Fact, Lemma, Multipliers, Proof, ProofStep};
pub use checker::{Rejection, check_proof, verify};
pub use combination::Combination;
pub use explain::explain;
pub use fence::{Direction, Fence, Post};
pub use supply::Supply;
