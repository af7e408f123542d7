//! The work on all the cases of one query, taken in turn so that no hard case starves an easy one.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::attempt::{Attempt, Request, Round};
use super::refine::Settings;
use super::statistics::Statistics;
use crate::engine::{Budget, Facts, Ledger, Work};
use crate::kernel::encode::{Case, CaseKind, Encoding, Incidence};
use crate::kernel::proof::{Certificate, Proof, ProofStep};
use crate::model::Query;
use crate::model::trace::{Shown, replay};

/// Rounds that a ceiling above the best value gets to be proved.
const CEILING_ROUNDS: usize = 8;
/// Times that the ceiling of an inexact bound is raised in search of a proof.
const CEILING_TRIES: usize = 6;

/// With more places and events than this, a linear program takes longer than a second proof.
const LARGE: usize = 2000;

/// Where the work on one case stands.
enum Status<'a> {
    Untouched(Case),
    Open(Box<Attempt<'a>>),
    Refuted(Case, Arc<Incidence>, Proof),
    Abandoned(Box<Attempt<'a>>),
}

impl Status<'_> {
    fn case(&self) -> &Case {
        match self {
            Self::Untouched(case) | Self::Refuted(case, ..) => case,
            Self::Open(attempt) | Self::Abandoned(attempt) => &attempt.case,
        }
    }
}

/// The cases of one query.
pub struct Inquiry<'a> {
    facts: &'a Facts,
    settings: &'a Settings,
    /// Read while a round is under way, for the witnesses that it finds.
    statistics: &'a RefCell<Statistics>,
    cases: Vec<Status<'a>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(
        facts: &'a Facts,
        settings: &'a Settings,
        statistics: &'a RefCell<Statistics>,
        cases: Vec<Case>,
    ) -> Self {
        Self { facts, settings, statistics, cases: cases.into_iter().map(Status::Untouched).collect() }
    }

    /// Seeks witnesses and a proof until the check is closed, or nothing or no time is left.
    pub fn decide(&mut self, ledger: &dyn Ledger, index: usize, budget: &Budget) {
        let statistics = self.statistics;
        let work = || statistics.borrow().work();
        let hand_in = |certificate: Certificate| {
            let proof_steps = Some(certificate.cases.iter().map(|proof| proof.steps.len() as u64).sum());
            // The ledger itself reports a proof that the kernel rejects.
            _ = ledger.proved(index, certificate, Work { proof_steps, ..work() });
        };
        let next_target = || ledger.best(index).map(|best| best.saturating_add(1));
        if self.facts.network().size() > LARGE
            && let Some(certificate) = self.implied_ceiling(budget)
        {
            hand_in(certificate);
        }
        let mut rounds = 0_u64;
        while ledger.is_open(index) && budget.proceed() {
            rounds += 1;
            let target = next_target();
            let is_wanted = || ledger.is_open(index) && next_target() == target;
            // A run of a bound is good enough only if it raises the best value.
            let accept = |run| ledger.offer_shortened(index, run, work()).is_ok() && (target.is_none() || !is_wanted());
            self.round(&Request { target, accept: Some(&accept) }, &is_wanted, budget);
            if let Some(certificate) = self.certificate(ledger.best(index)) {
                return hand_in(certificate);
            }
            self.seek_pump();
            if next_target() > target {
                self.reopen();
            } else if ledger.is_open(index) && (!self.is_busy() || rounds.is_power_of_two()) {
                ledger.remark(index, self.cause(), work());
                if !self.is_busy() {
                    break;
                }
            }
        }
        if ledger.is_open(index)
            && let Some(certificate) = self.some_ceiling(ledger.best(index), budget)
        {
            hand_in(certificate);
        }
    }

    /// Refines until the query has a proof or a witness, and reports neither.
    pub fn refine(&mut self, query: &Query, budget: &Budget) {
        let (network, target, is_settled) = (self.facts.network(), Cell::new(None), Cell::new(false));
        let accept = |run| match replay(network, query, &run) {
            Ok(Shown::Value(value)) => target.replace(target.get().max(Some(value + 1))) <= Some(value),
            Ok(Shown::Fits | Shown::Unbounded) => !is_settled.replace(true),
            Err(_) => false,
        };
        while self.is_busy() && !is_settled.get() && budget.proceed() {
            self.round(&Request { target: target.get(), accept: Some(&accept) }, &|| !is_settled.get(), budget);
        }
    }

    /// Gives each open case a round, for as long as the request is wanted.
    fn round(&mut self, request: &Request, is_wanted: &dyn Fn() -> bool, budget: &Budget) {
        for status in std::mem::take(&mut self.cases) {
            let status = match status {
                _ if !is_wanted() || !budget.proceed() => status,
                Status::Untouched(case) => {
                    self.advance(Box::new(Attempt::new(self.facts, self.settings, case)), request, budget)
                }
                Status::Open(attempt) => self.advance(attempt, request, budget),
                Status::Refuted(..) | Status::Abandoned(_) => status,
            };
            self.cases.push(status);
        }
    }

    fn advance(&self, mut attempt: Box<Attempt<'a>>, request: &Request, budget: &Budget) -> Status<'a> {
        self.statistics.borrow_mut().add(&Statistics { program: attempt.encoding.program.size(), ..<_>::default() });
        let round = attempt.advance(request, budget);
        self.statistics.borrow_mut().add(&std::mem::take(&mut attempt.statistics));
        match round {
            Round::Working => Status::Open(attempt),
            Round::GaveUp => Status::Abandoned(attempt),
            Round::Refuted(proof) => Status::Refuted(attempt.case, attempt.encoding.incidence, proof),
        }
    }

    fn is_busy(&self) -> bool {
        self.cases.iter().any(|status| matches!(status, Status::Untouched(_) | Status::Open(_)))
    }

    /// A higher target gives the cases that were given up a new chance.
    fn reopen(&mut self) {
        let cases = std::mem::take(&mut self.cases).into_iter().map(|status| match status {
            Status::Abandoned(attempt) if attempt.case.kind != CaseKind::Pumping => Status::Open(attempt),
            _ => status,
        });
        self.cases = cases.collect();
    }

    fn attempts(&self) -> impl Iterator<Item = &Attempt<'a>> {
        self.cases.iter().filter_map(|status| match status {
            Status::Open(attempt) | Status::Abandoned(attempt) => Some(&**attempt),
            Status::Untouched(_) | Status::Refuted(..) => None,
        })
    }

    /// Once an objective seems to grow without limit, adds the case of a cycle that raises it. That
    /// serves for runs that fail too, since those have a prefix that does not.
    fn seek_pump(&mut self) {
        if self.cases.iter().any(|status| status.case().kind == CaseKind::Pumping) {
            return;
        }
        let unbounded = self.attempts().find(|attempt| attempt.saw_unbounded()).map(|attempt| attempt.case.clone());
        if let Some(mut case) = unbounded {
            case.kind = CaseKind::Pumping;
            self.cases.insert(0, Status::Untouched(case));
        }
    }

    /// The cases that a proof is about.
    fn claimed(&self) -> impl Iterator<Item = &Status<'a>> {
        self.cases.iter().filter(|status| status.case().kind != CaseKind::Pumping)
    }

    /// The refutations, for the kernel to check, if every case has one.
    fn certificate(&self, ceiling: Option<i128>) -> Option<Certificate> {
        let proofs =
            self.claimed().map(|status| if let Status::Refuted(.., proof) = status { Some(proof) } else { None });
        let cases = proofs.collect::<Option<Vec<_>>>()?.into_iter().cloned().collect();
        Some(Certificate { ceiling, cases, ..Certificate::default() })
    }

    /// Proves the ceiling that the invariants give a bound, and leaves the cases as they were. With it, a
    /// run from any engine can settle the bound before a linear program has been set up.
    fn implied_ceiling(&mut self, budget: &Budget) -> Option<Certificate> {
        let [Status::Untouched(case @ Case { objective: Some(_), .. })] = &self.cases[..] else { return None };
        let (case, mut attempt) = (case.clone(), Box::new(Attempt::new(self.facts, self.settings, case.clone())));
        let Some(ceiling) = attempt.implied_ceiling() else {
            self.cases = vec![Status::Open(attempt)];
            return None;
        };
        self.cases = vec![self.advance(attempt, &Request { target: Some(ceiling + 1), accept: None }, budget)];
        let certificate = self.certificate(Some(ceiling));
        self.cases = vec![Status::Untouched(case)];
        certificate
    }

    /// Spends a few rounds on a proof alone.
    pub fn try_to_refute(&mut self, target: Option<i128>, budget: &Budget) {
        for _ in 0..CEILING_ROUNDS {
            self.round(&Request { target, accept: None }, &|| true, budget);
            if !self.is_busy() || self.cases.iter().any(|status| matches!(status, Status::Abandoned(_))) {
                break;
            }
        }
    }

    /// For a bound that stays inexact: refutes everything above the highest solution.
    pub fn some_ceiling(&mut self, reached: Option<i128>, budget: &Budget) -> Option<Certificate> {
        self.cases.retain(|status| status.case().kind != CaseKind::Pumping);
        for _ in 0..CEILING_TRIES {
            let ceiling = Some(self.attempts().filter_map(|attempt| attempt.highest).max()?).max(reached);
            self.reopen();
            self.try_to_refute(ceiling.map(|ceiling| ceiling.saturating_add(1)), budget);
            if let Some(certificate) = self.certificate(ceiling) {
                return Some(certificate);
            }
        }
        None
    }

    /// Each case's program with the products and lemmas that it has by now.
    pub fn programs(&self) -> Vec<(Case, Encoding)> {
        let programs = self.claimed().map(|status| match status {
            Status::Untouched(case) => (case.clone(), Encoding::new(Arc::clone(self.facts.incidence()), case)),
            Status::Open(attempt) | Status::Abandoned(attempt) => (attempt.case.clone(), attempt.encoding.clone()),
            Status::Refuted(case, incidence, proof) => {
                let mut encoding = Encoding::new(Arc::clone(incidence), case);
                for step in &proof.steps {
                    if let ProofStep::Lemma(lemma) = step {
                        lemma.apply(&mut encoding).expect("it applied when the proof was made");
                    }
                }
                (case.clone(), encoding)
            }
        });
        programs.collect()
    }

    fn cause(&self) -> String {
        if self.attempts().any(|attempt| attempt.encoding.program.overflowed) {
            return "the numbers pass the flow equations' limits of 2^61 for a value and 2^40 for a weight".into();
        }
        match self.attempts().find_map(|attempt| attempt.impasse.as_ref()) {
            _ if !cfg!(feature = "highs") => {
                "the flow equations need a simplex here, and this quipu was built without the feature `highs`".into()
            }
            Some(impasse) => {
                format!(
                    "the flow equations allow counts that seem to fit no run: {}",
                    impasse.describe(self.facts.network())
                )
            }
            None => "the search for an integer solution of the flow equations did not finish".into(),
        }
    }
}
