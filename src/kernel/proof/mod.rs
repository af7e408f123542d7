//! Certificates and their checker. Nothing here can call the solver or uses floating point.

mod certificate;
mod checker;
mod claims;
mod combination;
mod explain;
mod fence;
mod file;
mod supply;
mod verifier;

pub use certificate::{Argument, Certificate, Constant, Fact, Lemma, Multipliers, Proof, ProofStep, Ray};
pub use checker::{Rejection, check_proof};
pub use claims::Claims;
pub use combination::Combination;
pub use explain::explain;
pub use fence::{Direction, Fence, Post};
pub use file::{CertificateFile, Claim};
pub use supply::Supply;
pub use verifier::{Verified, Verifier, verify};
