//! Stands between a strategy and the ledger, to rework the runs that it hands in.

use std::sync::Arc;

use crate::engine::Budget;
use crate::engine::reduce::Reduction;
use crate::engine::walk;
use crate::engine::{Ledger, Work};
use crate::kernel::proof::Certificate;
use crate::model::Check;
use crate::model::trace::{ReplayError, Witness};

/// Passes everything on, each run in its shortest known form.
pub(super) struct Adapter<'a> {
    pub ledger: &'a dyn Ledger,
    /// If given, the strategy sees this in place of the one check that it works on.
    pub reduction: Option<(&'a Reduction<'a>, &'a Budget)>,
}

impl Ledger for Adapter<'_> {
    fn check(&self, index: usize) -> &Check {
        self.reduction.map_or_else(|| self.ledger.check(index), |(reduction, _)| &reduction.check)
    }

    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        let witness =
            if let Some((reduction, budget)) = self.reduction { reduction.lift(&witness, budget) } else { witness };
        let short = walk::shortened(self.ledger.check(index), &witness);
        let is_accepted = short.is_some_and(|short| self.ledger.offer(index, short, work).is_ok());
        // Where several runs are wanted, different ones may have the same short form.
        if is_accepted && !self.is_open(index) { Ok(()) } else { self.ledger.offer(index, witness, work) }
    }

    fn is_open(&self, index: usize) -> bool {
        self.ledger.is_open(index)
    }

    fn best(&self, index: usize) -> Option<i128> {
        self.ledger.best(index)
    }

    fn ceiling(&self, index: usize) -> Option<i128> {
        self.ledger.ceiling(index)
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.ledger.exhausted(index, ceiling, work);
    }

    fn proved(&self, index: usize, ceiling: Option<i128>, certificate: Arc<Certificate>, work: Work) {
        assert!(self.reduction.is_none(), "the checker knows nothing of reductions");
        self.ledger.proved(index, ceiling, certificate, work);
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.ledger.decided(index, holds, illustration, work);
    }

    /// A remark about a net that the user has never seen would not help.
    fn remark(&self, index: usize, cause: String, work: Work) {
        if self.reduction.is_none() {
            self.ledger.remark(index, cause, work);
        }
    }
}
