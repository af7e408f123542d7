//! Finds the checks that hold only because their opening event never happens.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::engine::{Outcome, Verdict};
use crate::front::Question;
use crate::model::{Check, Condition, Query};

/// Adds a warning wherever `decide` proves that the opening of a check that holds is never enabled.
pub(super) fn warn(checks: &[Question], outcomes: &mut [Outcome], decide: impl FnOnce(Vec<Check>) -> Vec<Outcome>) {
    let mut questions = Vec::new();
    let mut numbers = FxHashMap::default();
    let mut suspects = Vec::new();
    for (check, outcome) in checks.iter().zip(outcomes) {
        let Some((label, events)) = &check.opening else { continue };
        if outcome.verdict == Verdict::Holds && outcome.witnesses.is_empty() {
            let question = *numbers.entry((Arc::as_ptr(&check.network), events)).or_insert_with(|| {
                let query = Query::always(!Condition::Enabled(events.clone()));
                questions.push(Check::new(check.network.clone(), query));
                questions.len() - 1
            });
            suspects.push((outcome, label, question));
        }
    }
    if suspects.is_empty() {
        return;
    }
    let answers = decide(questions);
    for (outcome, label, question) in suspects {
        if answers[question].verdict == Verdict::Holds {
            outcome.warnings.push(format!("it holds vacuously: `{label}` can never happen"));
        }
    }
}
