//! A proof in the model's own names.

use super::Certificate;
use crate::model::Check;

/// The invariants and lemmas that a certificate uses, one a line.
pub fn explain(_certificate: &Certificate, _check: &Check) -> Vec<String> {
    Vec::new()
}
