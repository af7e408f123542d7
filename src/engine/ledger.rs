//! Where a strategy hands in what it finds.

use super::{Evidence, Work};
use crate::kernel::proof::{Certificate, Rejection};
use crate::model::trace::{ReplayError, Witness};
use crate::model::{Check, Query};

/// Numbered checks and the findings about them. Strategies run at once and share one ledger.
///
/// A `ceiling` is for bounds only: no run takes the objective above it. `None` says that no run
/// fits the scenarios at all.
pub trait Ledger: Sync {
    /// The check in the simplest form that has been proved equivalent.
    fn check(&self, index: usize) -> &Check;

    /// The check in its first form, which is what a certificate must be about.
    fn asked(&self, index: usize) -> &Check {
        self.check(index)
    }

    /// Whether more work on the check is wanted.
    fn is_open(&self, index: usize) -> bool;

    /// The greatest value of a bound's objective that a replayed run has reached.
    fn best(&self, index: usize) -> Option<i128>;

    /// The least ceiling of a bound's objective that has been proved.
    fn ceiling(&self, index: usize) -> Option<i128>;

    /// Hands in a run, which counts only if it replays. The check stays open if it is a bound that
    /// may go higher, or if more counterexamples are wanted.
    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError>;

    /// The same for a run that may have needless steps, which are taken out first.
    fn offer_shortened(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        self.offer(index, witness, work)
    }

    /// Reports a complete search that met no witness, or none above the ceiling.
    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work);

    /// Hands in a proof, which counts only if the kernel accepts all of it for the check as it was asked.
    fn proved(&self, index: usize, certificate: Certificate, work: Work) -> Result<(), Rejection>;

    /// Reports the truth of a temporal query from a complete search, with a run that illustrates it.
    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work);

    /// Reports the truth of a temporal query from a run that has been replayed against an equivalent one.
    fn shown(&self, index: usize, holds: bool, run: Witness, work: Work) {
        self.decided(index, holds, Some(run), work);
    }

    /// Reports the truth of a global property, which rests on the answers to sub-questions, with a note for the user.
    fn concluded(&self, index: usize, holds: bool, _: Evidence, run: Option<Witness>, _note: String, work: Work) {
        self.decided(index, holds, run, work);
    }

    /// Offers other strategies a simpler formula that has been proved equivalent.
    fn revise(&self, _index: usize, _query: Query) {}

    /// Says why a strategy has no answer so far. It replaces the engine's earlier remark, and is
    /// shown only if the check stays unknown. The portfolio adds the advice.
    fn remark(&self, index: usize, cause: String, work: Work);
}
