//! Decides a check by working on all of its cases in turn.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::attempt::{Attempt, Goal, Progress};
use super::invariants::Invariants;
use super::refine::Settings;
use crate::encode::{Case, Encoding, Ending, Skeleton, cases};
use crate::evidence::{Ledger, Work};
use crate::model::{Condition, Network, Query, Scenario};
use crate::proof::{Certificate, Proof, Rejection, check_proof};
use crate::schedule::Turn;

/// Rounds that a side question gets: whether an atom is constant, or how high a bound can be.
const SIDE_ROUNDS: usize = 8;
/// Times that the ceiling of an inexact bound is raised in search of a proof.
const CEILING_TRIES: usize = 6;

/// What all checks of one network share.
pub struct Analysis {
    pub skeleton: Arc<Skeleton>,
    invariants: OnceLock<Invariants>,
}

impl Analysis {
    pub fn invariants(&self) -> &Invariants {
        self.invariants.get_or_init(|| Invariants::new(&self.skeleton))
    }
}

/// The flow engine. One prover serves any number of checks and threads.
pub struct Prover {
    pub(super) settings: Settings,
    analyses: Mutex<Vec<Arc<Analysis>>>,
}

/// Where the work on one case stands.
enum Standing<'a> {
    Untouched(Case),
    Open(Box<Attempt<'a>>),
    Refuted(Case, Arc<Skeleton>, Proof),
    Abandoned(Box<Attempt<'a>>),
}

impl Prover {
    pub fn new(settings: Settings) -> Self {
        Self { settings, analyses: Mutex::default() }
    }

    pub(super) fn analysis(&self, network: &Arc<Network>) -> Arc<Analysis> {
        let mut analyses = self.analyses.lock().unwrap_or_else(PoisonError::into_inner);
        analyses.iter().find(|known| Arc::ptr_eq(&known.skeleton.network, network)).cloned().unwrap_or_else(|| {
            let analysis = Arc::new(Analysis {
                skeleton: Arc::new(Skeleton::new(Arc::clone(network))),
                invariants: OnceLock::new(),
            });
            analyses.push(Arc::clone(&analysis));
            analysis
        })
    }

    /// Works on a check until it is closed, the turn is over, or nothing is left to try.
    pub fn decide(&self, ledger: &dyn Ledger, index: usize, turn: &Turn) {
        let check = ledger.check(index);
        let Some(cases) = cases(&check.network, &check.query) else {
            let cause = "the flow engine takes a temporal formula only if it is an invariant or a liveness form; try --engine auto";
            return ledger.remark(index, cause.into(), Work { program: None, ..Work::flow(0, 0) });
        };
        let analysis = self.analysis(&check.network);
        let mut inquiry = Inquiry::new(&analysis, &self.settings, cases);
        let target = || ledger.best(index).map(|best| best + 1);
        let mut is_pumping = false;
        while ledger.is_open(index) && turn.proceed() {
            let (wanted, work) = (target(), inquiry.work.clone());
            let accept = |witness| {
                ledger.offer(index, witness, work.get()).is_ok()
                    && (target() > wanted || !ledger.is_open(index) || wanted.is_none())
            };
            let is_busy = inquiry.round(
                &Goal { target: wanted, accept: Some(&accept) },
                &|| ledger.is_open(index) && target() == wanted,
                turn,
            );
            if inquiry.is_refuted() {
                return inquiry.conclude(ledger, index, ledger.best(index));
            }
            if !is_pumping && let Some(case) = inquiry.unbounded_case() {
                is_pumping = true;
                inquiry.standings.push(Standing::Untouched(Case { ending: Ending::Pumping, ..case }));
            } else if !is_busy && target() == wanted {
                break;
            } else if target() > wanted {
                inquiry.reopen();
            }
            if ledger.is_open(index) && inquiry.rounds.is_power_of_two() {
                ledger.remark(index, inquiry.cause(&check.network), inquiry.work.get());
            }
        }
        if ledger.is_open(index) {
            ledger.remark(index, inquiry.cause(&check.network), inquiry.work.get());
            inquiry.prove_some_ceiling(ledger, index, turn);
        }
    }

    /// Whether a short attempt finds a checked proof that no run reaches the condition.
    pub fn refutes(&self, network: &Arc<Network>, condition: &Condition, turn: &Turn) -> bool {
        let analysis = self.analysis(network);
        let cases = cases(network, &Query::Never(vec![Scenario::reaching(condition.clone())])).unwrap_or_default();
        let mut inquiry = Inquiry::new(&analysis, &self.settings, cases);
        inquiry.try_to_refute(None, turn) && inquiry.certificate(None).is_ok()
    }
}

/// The cases of one query.
struct Inquiry<'a> {
    analysis: &'a Analysis,
    settings: &'a Settings,
    standings: Vec<Standing<'a>>,
    rounds: u64,
    /// The size of the largest program so far.
    work: std::rc::Rc<std::cell::Cell<Work>>,
}

impl<'a> Inquiry<'a> {
    fn new(analysis: &'a Analysis, settings: &'a Settings, cases: Vec<Case>) -> Self {
        let standings = cases.into_iter().map(Standing::Untouched).collect();
        Self { analysis, settings, standings, rounds: 0, work: std::cell::Cell::new(Work::flow(0, 0)).into() }
    }

    /// Gives each open case a round while the goal stands. Returns whether any is still open.
    fn round(&mut self, goal: &Goal, goal_stands: &dyn Fn() -> bool, turn: &Turn) -> bool {
        self.rounds += 1;
        let standings = std::mem::take(&mut self.standings).into_iter().map(|standing| {
            let mut attempt = match standing {
                _ if !goal_stands() || !turn.proceed() => return standing,
                Standing::Untouched(case) => Box::new(Attempt::new(self.analysis, self.settings, case)),
                Standing::Open(attempt) => attempt,
                Standing::Refuted(..) | Standing::Abandoned(_) => return standing,
            };
            let size = attempt.encoding.program.size();
            self.work.update(|work| Work { program: work.program.max(Some(size)), ..work });
            match attempt.advance(goal, turn) {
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
        self.standings.iter().filter(|standing| {
            let case = match standing {
                Standing::Untouched(case) | Standing::Refuted(case, ..) => case,
                Standing::Open(attempt) | Standing::Abandoned(attempt) => &attempt.case,
            };
            case.ending != Ending::Pumping
        })
    }

    fn is_refuted(&self) -> bool {
        self.claimed().all(|standing| matches!(standing, Standing::Refuted(..)))
    }

    fn try_to_refute(&mut self, target: Option<i128>, turn: &Turn) -> bool {
        for _ in 0..SIDE_ROUNDS {
            let is_busy = self.round(&Goal { target, accept: None }, &|| true, turn);
            if !is_busy || self.standings.iter().any(|standing| matches!(standing, Standing::Abandoned(_))) {
                break;
            }
        }
        self.is_refuted()
    }

    /// Runs the checker on every case, each encoded afresh.
    fn certificate(&self, ceiling: Option<i128>) -> Result<Certificate, Rejection> {
        let ceiling = ceiling.map(i64::try_from).transpose().map_err(|_| "the ceiling is out of range")?;
        let proofs = self.claimed().map(|standing| {
            let Standing::Refuted(case, skeleton, proof) = standing else { return Err("a case is not refuted".into()) };
            check_proof(Encoding::new(Arc::clone(skeleton), case), ceiling, &proof.steps).map(|()| proof.clone())
        });
        Ok(Certificate { ceiling, cases: proofs.collect::<Result<_, _>>()? })
    }

    fn conclude(&self, ledger: &dyn Ledger, index: usize, ceiling: Option<i128>) {
        match self.certificate(ceiling) {
            Ok(certificate) => ledger.proved(index, ceiling, Arc::new(certificate), self.work.get()),
            Err(why) => ledger.remark(
                index,
                format!("the checker rejected the solver's proof ({why}); please report it"),
                self.work.get(),
            ),
        }
    }

    /// For a bound that stays inexact: proves that nothing passes the highest solution.
    fn prove_some_ceiling(&mut self, ledger: &dyn Ledger, index: usize, turn: &Turn) {
        self.standings.retain(
            |standing| !matches!(standing, Standing::Abandoned(attempt) if attempt.case.ending == Ending::Pumping),
        );
        for _ in 0..CEILING_TRIES {
            let Some(ceiling) = self.attempts().filter_map(|attempt| attempt.highest).max().max(ledger.best(index))
            else {
                return;
            };
            self.reopen();
            if self.try_to_refute(Some(ceiling + 1), turn) {
                return self.conclude(ledger, index, Some(ceiling));
            }
        }
    }

    fn cause(&self, network: &Network) -> String {
        let cause = match self.attempts().find_map(|attempt| attempt.impasse.as_ref()) {
            Some(impasse) => format!(
                "the flow equations have a solution that no refinement has ruled out: {}",
                impasse.describe(network)
            ),
            None if self.attempts().any(|attempt| attempt.encoding.program.overflowed) => {
                "the numbers are too large for the flow equations".into()
            }
            None => "the search for an integer solution of the flow equations did not finish".into(),
        };
        format!("{cause}; try a longer --timeout, a smaller instance or the reachability engine")
    }
}
