//! How a command ends.

use crate::engine::Verdict;
use crate::front::source::Diagnostic;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Holds = 0,
    Violated = 1,
    BadInput = 2,
    Unknown = 3,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Holds,
            Verdict::Violated => Self::Violated,
            Verdict::Unknown => Self::Unknown,
        }
    }
}

/// Why a command has no result, or not all of it.
#[derive(Debug)]
pub enum Failure {
    /// Bad input, or outputs that could not be written.
    Errors(Vec<Diagnostic>),
    /// A limit was reached, or the user interrupted.
    Stopped(String),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Errors(vec![diagnostic])
    }
}

/// Takes the results of outputs that have all been tried, so that one that fails costs no other.
pub fn all_written(results: impl IntoIterator<Item = Result<(), Diagnostic>>) -> Result<(), Failure> {
    let errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    if errors.is_empty() { Ok(()) } else { Err(Failure::Errors(errors)) }
}
