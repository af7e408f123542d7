//! Looks for a certificate where a complete search got there first.

use crate::model::Check;
use crate::portfolio::{Evidence, Outcome};

/// Replaces each outcome of a complete search by the same one with a certificate, if `decide` finds it.
pub(super) fn certify(checks: &[Check], outcomes: &mut [Outcome], decide: impl FnOnce(Vec<Check>) -> Vec<Outcome>) {
    let searched = checks.iter().zip(outcomes).filter(|(_, outcome)| outcome.evidence == Some(Evidence::Exhaustive));
    let (questions, outcomes): (Vec<_>, Vec<_>) = searched.map(|(check, outcome)| (check.clone(), outcome)).unzip();
    if questions.is_empty() {
        return;
    }
    for (outcome, proved) in outcomes.into_iter().zip(decide(questions)) {
        if proved.certificate.is_some() && (proved.verdict, proved.value) == (outcome.verdict, outcome.value) {
            *outcome = Outcome { elapsed: outcome.elapsed + proved.elapsed, ..proved };
        }
    }
}
