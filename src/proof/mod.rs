//! Certificates and their checker. Nothing here can call the solver.

mod certificate;

pub use certificate::Certificate;
