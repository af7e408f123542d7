//! A saved proof.

/// A proof that no run fits a query.
#[derive(Clone, Debug)]
pub struct Certificate {}
