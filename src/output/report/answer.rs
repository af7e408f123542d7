//! The answers to a model's checks.

use super::words;
use crate::engine::{Evidence, Outcome, Value, Verdict};
use crate::front::Question;
use crate::model::Query;

/// The answers to the checks of one model. `Display` gives the text report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The model's path, as it was given.
    pub model: String,
    /// The process or net that was checked.
    pub target: String,
    /// One per check, in the order of the checks.
    pub answers: Vec<Answer>,
}

impl Report {
    /// `Violated` if any check is, otherwise `Unknown` if any check is, otherwise `Holds`.
    pub fn verdict(&self) -> Verdict {
        [Verdict::Violated, Verdict::Unknown]
            .into_iter()
            .find(|&verdict| self.count(verdict) > 0)
            .unwrap_or(Verdict::Holds)
    }

    /// How many checks have this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.answers.iter().filter(|answer| answer.verdict() == verdict).count()
    }

    /// The answer to the check with this name.
    pub fn answer(&self, name: &str) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.name() == name)
    }
}

/// The answer to one check.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(crate) check: Question,
    pub(crate) outcome: Outcome,
    /// In plain words, what the property asks and what a proof rests on. Empty until [`Report::explain`].
    pub explanation: Vec<String>,
}

impl Answer {
    /// The check's declared name, or the property's text if it has none.
    pub fn name(&self) -> &str {
        &self.check.name
    }

    /// Whether the property holds.
    pub fn verdict(&self) -> Verdict {
        self.outcome.verdict
    }

    /// The value of a bound that is exact.
    pub fn value(&self) -> Option<Value> {
        self.outcome.value
    }

    /// What the verdict rests on; `None` if it is unknown.
    pub fn evidence(&self) -> Option<Evidence> {
        self.outcome.evidence
    }

    /// The replayed runs that show the answer, each as events with repetitions: `a (b c)^1000`.
    pub fn traces(&self) -> impl Iterator<Item = String> {
        self.outcome.witnesses.iter().map(|witness| witness.text(&self.check.network))
    }

    /// For an unknown verdict, the cause and what to try. For a trace, the values of any parameters and `copies(any)`.
    pub fn note(&self) -> String {
        let sizes = self.outcome.witnesses.first().and_then(|witness| words::sizes(&self.check.network, witness));
        let note = Some(self.outcome.note.clone()).filter(|note| !note.is_empty());
        note.into_iter().chain(sizes).collect::<Vec<_>>().join("; ")
    }

    /// Reasons to doubt that the check says what was meant, such as that it holds vacuously.
    pub fn warnings(&self) -> &[String] {
        &self.outcome.warnings
    }

    /// What to call this check's runs.
    pub(crate) fn run_title(&self) -> &'static str {
        if self.verdict() == Verdict::Violated && !matches!(self.check.query, Query::Bound(_)) {
            "counterexample"
        } else {
            "example"
        }
    }
}
