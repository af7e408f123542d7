//! Certificates as files. Nothing here is trusted: what is read goes to the checker like any proof.

mod dictionary;
mod file;
mod renumber;

pub use file::{CertificateFile, Claim, SavedVerdict};
