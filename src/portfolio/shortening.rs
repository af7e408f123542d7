//! Shortens the runs that a strategy hands in.

use std::sync::Arc;

use crate::evidence::{Ledger, Work};
use crate::model::Check;
use crate::proof::Certificate;
use crate::trace::{ReplayError, Witness};
use crate::walk;

/// A ledger that passes everything on, each run in its shortest known form.
pub(super) struct Shortening<'a>(pub &'a dyn Ledger);

impl Ledger for Shortening<'_> {
    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        let is_accepted =
            walk::shortened(self.check(index), &witness).is_some_and(|short| self.0.offer(index, short, work).is_ok());
        // Where several runs are wanted, different ones may have the same short form.
        if is_accepted && !self.is_open(index) { Ok(()) } else { self.0.offer(index, witness, work) }
    }

    fn check(&self, index: usize) -> &Check {
        self.0.check(index)
    }

    fn is_open(&self, index: usize) -> bool {
        self.0.is_open(index)
    }

    fn best(&self, index: usize) -> Option<i128> {
        self.0.best(index)
    }

    fn ceiling(&self, index: usize) -> Option<i128> {
        self.0.ceiling(index)
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.0.exhausted(index, ceiling, work);
    }

    fn proved(&self, index: usize, ceiling: Option<i128>, certificate: Arc<Certificate>, work: Work) {
        self.0.proved(index, ceiling, certificate, work);
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.0.decided(index, holds, illustration, work);
    }

    fn remark(&self, index: usize, cause: String, work: Work) {
        self.0.remark(index, cause, work);
    }
}
