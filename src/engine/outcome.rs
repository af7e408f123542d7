//! The answer to one check.

use std::sync::Arc;
use std::time::Duration;

use super::Work;
use crate::kernel::proof::Verified;
use crate::model::trace::Witness;

/// Whether a property holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The property is true, or the bound is exact.
    Holds,
    /// The property is false.
    Violated,
    /// Nothing was established; the note says why.
    Unknown,
}

/// What a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// A proof checked in exact arithmetic.
    Certificate,
    /// A complete search.
    Exhaustive,
    /// A replayed run.
    Trace,
}

/// The value of a bound, with the sign that the user asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// The tightest number.
    Exact(i128),
    /// There is no limit.
    Unbounded,
}

/// A verdict with everything that reports say about it.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    pub value: Option<Value>,
    /// `None` exactly when the verdict is unknown.
    pub evidence: Option<Evidence>,
    /// The work that settled the check, or the last that was tried.
    pub work: Option<Work>,
    /// From the start of the run until the check was settled or given up.
    pub elapsed: Duration,
    /// Replayed runs, all different. The first is the one to show.
    pub witnesses: Vec<Witness>,
    pub certificate: Option<Arc<Verified>>,
    pub note: String,
    /// For standard error, such as that the check holds vacuously.
    pub warnings: Vec<String>,
}

impl Outcome {
    /// No verdict, for this cause.
    pub fn unknown(cause: &str, elapsed: Duration) -> Self {
        let (value, evidence, work, witnesses, certificate, warnings) = <_>::default();
        let (verdict, note) = (Verdict::Unknown, cause.into());
        Self { verdict, value, evidence, work, elapsed, witnesses, certificate, note, warnings }
    }
}
