//! The work on all the cases of one query, taken in turn so that no hard case starves an easy one.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::attempt::{Attempt, Goal, Progress};
use super::prover::Analysis;
use super::refine::Settings;
use crate::engine::Budget;
use crate::engine::{Ledger, Work};
use crate::kernel::encode::{Case, Encoding, Ending, Skeleton};
use crate::kernel::proof::{Certificate, Proof, ProofStep, Rejection};
use crate::model::Network;

/// Rounds that a side question gets: whether an atom is constant, or how high a bound can be.
const SIDE_ROUNDS: usize = 8;
/// Times that the ceiling of an inexact bound is raised in search of a proof.
const CEILING_TRIES: usize = 6;

/// Where the work on one case stands.
enum Standing<'a> {
    Untouched(Case),
    Open(Box<Attempt<'a>>),
    Refuted(Case, Arc<Skeleton>, Proof),
    Abandoned(Box<Attempt<'a>>),
}

impl Standing<'_> {
    fn case(&self) -> &Case {
        match self {
            Self::Untouched(case) | Self::Refuted(case, ..) => case,
            Self::Open(attempt) | Self::Abandoned(attempt) => &attempt.case,
        }
    }
}

/// The cases of one query.
pub struct Inquiry<'a> {
    analysis: &'a Analysis,
    settings: &'a Settings,
    standings: Vec<Standing<'a>>,
    rounds: u64,
    /// The size of the largest program so far.
    work: Rc<Cell<Work>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(analysis: &'a Analysis, settings: &'a Settings, cases: Vec<Case>) -> Self {
        let standings = cases.into_iter().map(Standing::Untouched).collect();
        Self { analysis, settings, standings, rounds: 0, work: Cell::new(Work::flow(0, 0)).into() }
    }

    /// Seeks witnesses and a proof until the check is closed, or nothing or no time is left.
    pub fn pursue(&mut self, ledger: &dyn Ledger, index: usize, budget: &Budget) {
        let target = || ledger.best(index).map(|best| best + 1);
        let mut is_pumping = false;
        while ledger.is_open(index) && budget.proceed() {
            let (wanted, work) = (target(), Rc::clone(&self.work));
            let goal_stands = || ledger.is_open(index) && target() == wanted;
            let accept = |witness| {
                ledger.offer_shortened(index, witness, work.get()).is_ok() && (wanted.is_none() || !goal_stands())
            };
            let mut is_busy = self.round(&Goal { target: wanted, accept: Some(&accept) }, &goal_stands, budget);
            if self.is_refuted() {
                return self.conclude(ledger, index, ledger.best(index));
            }
            if !is_pumping && let Some(mut case) = self.unbounded_case() {
                (is_pumping, is_busy) = (true, true);
                case.ending = Ending::Pumping;
                self.standings.insert(0, Standing::Untouched(case));
            }
            if target() > wanted {
                self.reopen();
            } else if ledger.is_open(index) && (!is_busy || self.rounds.is_power_of_two()) {
                ledger.remark(index, self.cause(&ledger.check(index).network), self.work.get());
                if !is_busy {
                    return;
                }
            }
        }
    }

    /// Gives each open case a round while the goal stands. Returns whether any is still open.
    fn round(&mut self, goal: &Goal, goal_stands: &dyn Fn() -> bool, budget: &Budget) -> bool {
        self.rounds += 1;
        let standings = std::mem::take(&mut self.standings).into_iter().map(|standing| {
            let mut attempt = match standing {
                _ if !goal_stands() || !budget.proceed() => return standing,
                Standing::Untouched(case) => Box::new(Attempt::new(self.analysis, self.settings, case)),
                Standing::Open(attempt) => attempt,
                Standing::Refuted(..) | Standing::Abandoned(_) => return standing,
            };
            let size = attempt.encoding.program.size();
            self.work.update(|work| Work { program: work.program.max(Some(size)), ..work });
            match attempt.advance(goal, budget) {
                Progress::Working => Standing::Open(attempt),
                Progress::GaveUp => Standing::Abandoned(attempt),
                Progress::Refuted(proof) => Standing::Refuted(attempt.case, attempt.encoding.skeleton, proof),
            }
        });
        self.standings = standings.collect();
        self.standings.iter().any(|standing| matches!(standing, Standing::Untouched(_) | Standing::Open(_)))
    }

    /// A higher target gives the cases that were given up a new chance.
    fn reopen(&mut self) {
        let standings = std::mem::take(&mut self.standings).into_iter().map(|standing| match standing {
            Standing::Abandoned(attempt) if attempt.case.ending != Ending::Pumping => Standing::Open(attempt),
            _ => standing,
        });
        self.standings = standings.collect();
    }

    fn attempts(&self) -> impl Iterator<Item = &Attempt<'a>> {
        self.standings.iter().filter_map(|standing| match standing {
            Standing::Open(attempt) | Standing::Abandoned(attempt) => Some(&**attempt),
            Standing::Untouched(_) | Standing::Refuted(..) => None,
        })
    }

    /// A case whose objective may grow without limit. A run that fails has a prefix that does not.
    fn unbounded_case(&self) -> Option<Case> {
        let case = &self.attempts().find(|attempt| attempt.saw_unbounded())?.case;
        Some(case.clone())
    }

    /// The standings that a proof is about.
    fn claimed(&self) -> impl Iterator<Item = &Standing<'a>> {
        self.standings.iter().filter(|standing| standing.case().ending != Ending::Pumping)
    }

    fn is_refuted(&self) -> bool {
        self.claimed().all(|standing| matches!(standing, Standing::Refuted(..)))
    }

    pub fn try_to_refute(&mut self, target: Option<i128>, budget: &Budget) -> bool {
        for _ in 0..SIDE_ROUNDS {
            let is_busy = self.round(&Goal { target, accept: None }, &|| true, budget);
            if !is_busy || self.standings.iter().any(|standing| matches!(standing, Standing::Abandoned(_))) {
                break;
            }
        }
        self.is_refuted()
    }

    /// The refutations of all the cases, for the kernel to check.
    pub fn certificate(&self, ceiling: Option<i128>) -> Result<Certificate, Rejection> {
        let ceiling = ceiling.map(i64::try_from).transpose().map_err(|_| "the value is past 64 bits")?;
        let proofs = self.claimed().map(|standing| match standing {
            Standing::Refuted(_, _, proof) => Ok(proof.clone()),
            _ => Err("a case is not refuted"),
        });
        Ok(Certificate { ceiling, cases: proofs.collect::<Result<_, _>>()?, constants: Vec::new() })
    }

    pub fn conclude(&self, ledger: &dyn Ledger, index: usize, ceiling: Option<i128>) {
        match self.certificate(ceiling) {
            // The ledger itself reports a proof that the kernel rejects.
            Ok(certificate) => _ = ledger.proved(index, certificate, self.work.get()),
            Err(why) => ledger.remark(index, why.to_string(), self.work.get()),
        }
    }

    /// For a bound that stays inexact: refutes everything above the highest solution.
    pub fn some_ceiling(&mut self, reached: Option<i128>, budget: &Budget) -> Option<i128> {
        self.standings.retain(|standing| standing.case().ending != Ending::Pumping);
        for _ in 0..CEILING_TRIES {
            let ceiling =
                self.attempts().filter_map(|attempt| attempt.highest).max()?.max(reached.unwrap_or(i128::MIN));
            self.reopen();
            if self.try_to_refute(Some(ceiling + 1), budget) {
                return Some(ceiling);
            }
        }
        None
    }

    /// Each case's program with the windows and lemmas that it has by now.
    pub fn programs(&self) -> Vec<(Case, Encoding)> {
        let programs = self.claimed().map(|standing| match standing {
            Standing::Untouched(case) => (case.clone(), Encoding::new(Arc::clone(&self.analysis.skeleton), case)),
            Standing::Open(attempt) | Standing::Abandoned(attempt) => (attempt.case.clone(), attempt.encoding.clone()),
            Standing::Refuted(case, skeleton, proof) => {
                let mut encoding = Encoding::new(Arc::clone(skeleton), case);
                for step in &proof.steps {
                    if let ProofStep::Lemma(lemma) = step {
                        lemma.apply(&mut encoding).ok();
                    }
                }
                (case.clone(), encoding)
            }
        });
        programs.collect()
    }

    fn cause(&self, network: &Network) -> String {
        match self.attempts().find_map(|attempt| attempt.impasse.as_ref()) {
            Some(impasse) => format!(
                "the flow equations have a solution that no refinement has ruled out: {}",
                impasse.describe(network)
            ),
            None if self.attempts().any(|attempt| attempt.encoding.program.overflowed) => {
                "the numbers are too large for the flow equations".into()
            }
            None => "the search for an integer solution of the flow equations did not finish".into(),
        }
    }
}
