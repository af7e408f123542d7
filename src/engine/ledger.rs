//! The contract between a search strategy and whoever wants its answers.

use std::sync::Arc;

use crate::kernel::proof::Certificate;
use crate::model::Check;
use crate::model::trace::{ReplayError, Witness};

/// The engine that a strategy belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    Flow,
    Reach,
}

/// Who found something, and how large the job was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub method: Method,
    /// Columns and rows of the integer program.
    pub program: Option<(usize, usize)>,
    /// States stored.
    pub states: Option<u64>,
}

impl Work {
    pub fn flow(variables: usize, constraints: usize) -> Self {
        Self { method: Method::Flow, program: Some((variables, constraints)), states: None }
    }

    pub fn reach(states: Option<u64>) -> Self {
        Self { method: Method::Reach, program: None, states }
    }
}

/// Numbered checks and the findings about them. Strategies run at once and share one ledger.
///
/// A `ceiling` is for bounds only: no run takes the objective above it. `None` says that no run
/// fits the scenarios at all.
pub trait Ledger: Sync {
    fn check(&self, index: usize) -> &Check;

    /// Whether more work on the check is wanted.
    fn is_open(&self, index: usize) -> bool;

    /// The greatest value of a bound's objective that a replayed run has reached.
    fn best(&self, index: usize) -> Option<i128>;

    /// The least ceiling of a bound's objective that has been proved.
    fn ceiling(&self, index: usize) -> Option<i128>;

    /// Hands in a run, which counts only if it replays. The check stays open if it is a bound that
    /// may go higher, or if more counterexamples are wanted.
    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError>;

    /// Reports a complete search that met no witness, or none above the ceiling.
    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work);

    /// Hands in a proof that the checker has accepted.
    fn proved(&self, index: usize, ceiling: Option<i128>, certificate: Arc<Certificate>, work: Work);

    /// Reports the truth of a temporal query from a complete search, with a run that illustrates it.
    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work);

    /// Says why a strategy has no answer so far, and what to try. It replaces the engine's earlier
    /// remark, and is shown only if the check stays unknown.
    fn remark(&self, index: usize, cause: String, work: Work);
}
