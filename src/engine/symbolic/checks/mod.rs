//! Answers checks on the diagram of the reachable states.

mod ctl;
mod cycles;
mod ltl;
mod product;
mod progress;
mod scenarios;

use super::diagram::{Halt, Set};
use super::space::{Layout, Space};
use crate::engine::{Ledger, Stopped, Work};
use crate::model::Query;
use crate::model::trace::Witness;

/// The work of a check's first slice beyond what the reachable states took, and how slices grow.
const FIRST_SLICE: usize = if cfg!(test) { 1 << 10 } else { 1 << 20 };
const GROWTH: usize = 4;

/// A space and its reachable states.
pub struct Answering<'a> {
    pub space: Space<'a>,
    pub reachable: Set,
}

/// Where the findings about one check go.
#[derive(Clone, Copy)]
struct Report<'a> {
    ledger: &'a dyn Ledger,
    index: usize,
}

impl Report<'_> {
    fn is_open(self) -> bool {
        self.ledger.is_open(self.index)
    }

    /// Says whether the run was accepted. Only one in a space with registers may fail to be.
    fn offer(self, witness: Witness, space: &Space) -> bool {
        let result = self.ledger.offer_shortened(self.index, witness, space.work());
        if let Err(error) = &result
            && space.layout.registers.is_empty()
        {
            self.remark(&format!("the symbolic engine found a run that could not be replayed: {error}"), space.work());
        }
        result.is_ok()
    }

    fn remark(self, cause: &str, work: Work) {
        self.ledger.remark(self.index, cause.into(), work);
    }
}

impl<'a> Answering<'a> {
    /// Gives the checks growing slices of work, so that a hard one does not hold up the others. A check
    /// starts each slice afresh, and finds most of what it had done in the caches.
    pub fn decide(&mut self, ledger: &dyn Ledger, checks: &[usize]) {
        let (mut pending, mut slice) = (checks.to_vec(), FIRST_SLICE + self.space.forest.work.done());
        while !pending.is_empty() {
            pending.retain(|&index| ledger.is_open(index));
            let is_alone = pending.len() == 1;
            for index in std::mem::take(&mut pending) {
                let (report, work) = (Report { ledger, index }, &mut self.space.forest.work);
                work.end = if is_alone { usize::MAX } else { work.done().saturating_add(slice) };
                match self.answer(report) {
                    Ok(()) => {}
                    Err(Halt::Paused) => pending.push(index),
                    Err(Halt::Stopped(Stopped::Time)) => return,
                    Err(Halt::Stopped(cause)) => report.remark(&super::cause(cause), self.space.work()),
                    Err(Halt::Overflow(_)) => unreachable!("every reachable state fits"),
                }
            }
            slice = slice.saturating_mul(GROWTH);
        }
    }

    fn answer(&mut self, report: Report) -> Result<(), Halt> {
        match &report.ledger.check(report.index).query {
            _ if !report.is_open() => Ok(()),
            query @ (Query::Never(_) | Query::Possibly(_) | Query::Bound(_)) => scenarios::decide(self, report, query),
            Query::Progress(progress) => progress::decide(self, report, progress),
            Query::Ltl(query) => ltl::decide(self, report, query),
            Query::Ctl(formula) => ctl::decide(self, report, formula),
            Query::Global(_) => unreachable!("it is not offered"),
        }
    }

    /// Does work in a space of its own, within what is left of the slice.
    fn in_another_space<T>(
        &mut self,
        layout: Layout<'a>,
        work: impl FnOnce(&mut Space) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let own = &self.space.forest.work;
        let mut space = Space::new(layout, own.meter.budget)?;
        space.forest.work.end = own.end.saturating_sub(own.done());
        let result = work(&mut space)?;
        own.meter.tick(space.forest.work.done())?;
        Ok(result)
    }
}
