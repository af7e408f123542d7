//! How the flow engine helps with temporal formulas.
//!
//! A formula that is an invariant, a reachability question or a liveness form is restated as one
//! before any strategy sees it. In the others, conditions that the flow equations prove constant are
//! replaced. What is left may be a constant, or one of those forms, or at least an easier search.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::adapter::Adapter;
use crate::engine::Budget;
use crate::engine::flow::Prover;
use crate::engine::walk;
use crate::engine::{Ledger, Work};
use crate::kernel::proof::{Certificate, Constant, Proof};
use crate::model::trace::{ReplayError, Witness};
use crate::model::{Check, Condition, Network, Query, Start};
use crate::portfolio::{Board, Evidence, Outcome, Verdict};

/// The time for each question in the first round, at least. Each round has `GROWTH` times as much.
const FIRST_ATTEMPT: Duration = Duration::from_millis(4);
/// What the first round adds for each place and event, since a program takes time to set up.
const SETUP_TIME: Duration = Duration::from_micros(8);
const GROWTH: u32 = 4;
/// How often a search is told of a simpler formula. It starts that formula afresh each time.
const MOST_REVISIONS: usize = 6;
const BEYOND_FLOW: &str = "the flow engine takes a temporal formula only if it is an invariant, a reachability \
                           question or a liveness form; try --engine auto";

pub(super) fn is_temporal(check: &Check) -> bool {
    matches!(check.query, Query::Ltl(_) | Query::Ctl(_))
}

/// The check as scenarios where that is exact, and whether it was changed.
pub(super) fn restate(check: Check) -> (Check, bool) {
    let simplest = is_temporal(&check).then(|| check.query.simplified(&check.network));
    // The scenarios of a formula that is plainly false would ask for a whole run, where none is needed.
    match simplest.filter(|query| query.as_constant().is_none()).and_then(|query| query.restated(&check.network)) {
        Some(restatement) if restatement.is_exact => (Check::new(check.network, restatement.query), true),
        _ => (check, false),
    }
}

/// A ledger that shows each temporal check in the simplest form that has been proved equivalent.
pub(super) struct Simplifying {
    board: Arc<Board>,
    revisions: Vec<Vec<OnceLock<Check>>>,
    /// Whether a walk may supply a trace. Walks always serve to spare the solver idle questions.
    walks_decide: bool,
}

/// A formula on its way to being simpler.
struct Draft {
    index: usize,
    query: Query,
    constants: Vec<Constant>,
}

/// The answers so far to questions about one network.
struct Answers<'a> {
    network: &'a Arc<Network>,
    start: Start<'a>,
    constants: FxHashMap<Condition, Vec<Proof>>,
    /// Conditions that change, and those about which the prover has nothing more to try.
    closed: FxHashSet<Condition>,
}

impl Simplifying {
    pub fn new(board: Arc<Board>, walks_decide: bool) -> Self {
        let slots = |check| vec![OnceLock::new(); if is_temporal(check) { MOST_REVISIONS } else { 0 }];
        Self { revisions: board.checks().iter().map(slots).collect(), board, walks_decide }
    }

    /// Works on temporal checks of one network, in rounds that give each question more time.
    pub fn simplify(&self, prover: &Prover, indices: &[usize], budget: &Budget) {
        let network = &self.board.check(indices[0]).network;
        let (constants, closed) = Default::default();
        let mut answers = Answers { network, start: Start::new(network), constants, closed };
        let draft =
            |&index| Draft { index, query: self.board.check(index).query.simplified(network), constants: vec![] };
        let mut drafts: Vec<_> = indices.iter().map(draft).collect();
        let mut time = FIRST_ATTEMPT + SETUP_TIME * (network.place_count() + network.events().len()) as u32;
        while !drafts.is_empty() && budget.proceed() {
            let is_open = |condition: &Condition| !answers.closed.contains(condition);
            let conditions = drafts.iter().flat_map(|draft| draft.query.conditions()).filter(is_open).unique();
            let conditions = conditions.collect_vec();
            let questions = answers.questions(&conditions, time, budget);
            drafts.retain_mut(|draft| {
                let known = draft.constants.len();
                while self.is_open(draft.index) && answers.fold(draft) {}
                for (question, condition) in conditions.iter().enumerate() {
                    if self.is_open(draft.index) && draft.query.conditions().contains(condition) {
                        answers.ask(prover, &questions, question, condition, &budget.at_most(time));
                        while answers.fold(draft) {}
                    }
                }
                if draft.constants.len() > known {
                    self.revise(draft);
                }
                let is_unfinished = self.is_open(draft.index) && self.conclude(draft, prover, &budget.at_most(time));
                self.is_open(draft.index)
                    && (is_unfinished || draft.query.conditions().iter().any(|part| !answers.closed.contains(part)))
            });
            time = time.saturating_mul(GROWTH);
        }
    }

    fn revise(&self, draft: &Draft) {
        let check = self.board.check(draft.index);
        if let Some(slot) = self.revisions[draft.index].iter().find(|slot| slot.get().is_none()) {
            slot.get_or_init(|| Check::new(check.network.clone(), draft.query.clone()));
        }
    }

    /// Tries the flow equations on what is left of a formula, and says whether more time might help.
    fn conclude(&self, draft: &Draft, prover: &Prover, budget: &Budget) -> bool {
        let (index, network) = (draft.index, &self.board.check(draft.index).network);
        let no_program = Work { program: None, ..Work::flow(0, 0) };
        let certify = |holds, cases, work| {
            let certificate = Certificate { ceiling: None, cases, constants: draft.constants.clone() };
            self.board.settle(index, (holds, Evidence::Certificate), None, Some(Arc::new(certificate)), work);
        };
        let truth = draft.query.as_constant();
        let is_linear = matches!(draft.query, Query::Ltl(_));
        // Every run breaks an LTL formula that is false, and one of them makes a better report than a proof.
        if is_linear && self.offer(index, Witness::of_steps(Vec::new()), no_program).is_ok() {
            return false;
        }
        let restatement = draft.query.restated(network).filter(|_| truth.is_none() || is_linear);
        let outcome = restatement.map(|restatement| {
            let board = Board::new(vec![Check::new(network.clone(), restatement.query)], 1);
            if self.walks_decide {
                walk::decide(&board, &[0], &budget.at_most(budget.remaining() / 4));
            }
            if board.is_open(0) {
                prover.decide(&Adapter { ledger: &board, reduction: None }, 0, budget);
            }
            (board.outcome(0, None), restatement.is_exact)
        });
        match outcome {
            Some((Outcome { verdict, certificate: Some(proof), work, .. }, _)) => {
                certify(verdict == Verdict::Holds, proof.cases.clone(), work.unwrap_or(no_program));
            }
            Some((Outcome { verdict, mut witnesses, work, .. }, is_exact)) if verdict != Verdict::Unknown => {
                let (run, work) = (witnesses.pop().map(Witness::uncut), work.unwrap_or(no_program));
                if is_exact {
                    self.board.settle(index, (verdict == Verdict::Holds, Evidence::Trace), run, None, work);
                } else if run.is_none_or(|run| self.offer(index, run, work).is_err()) {
                    self.remark(index, BEYOND_FLOW.into(), work);
                }
            }
            Some((Outcome { note, work, .. }, _)) if truth.is_none() => {
                if !note.is_empty() {
                    self.remark(index, note, work.unwrap_or(no_program));
                }
                return budget.remaining().is_zero();
            }
            _ => self.remark(index, BEYOND_FLOW.into(), no_program),
        }
        if let Some(truth) = truth {
            certify(truth, Vec::new(), no_program);
        }
        false
    }
}

impl Answers<'_> {
    /// For each condition, the check that it keeps its first truth value. Walks settle most of them.
    fn questions(&self, conditions: &[Condition], time: Duration, budget: &Budget) -> Board {
        let question = |condition: &Condition| {
            let lasting = if condition.holds(&self.start) { condition.clone() } else { !condition.clone() };
            Check::new(self.network.clone(), Query::always(lasting))
        };
        let board = Board::new(conditions.iter().map(question).collect(), 1);
        walk::decide(&board, &(0..conditions.len()).collect_vec(), &budget.at_most(2 * time));
        board
    }

    fn ask(&mut self, prover: &Prover, questions: &Board, question: usize, condition: &Condition, budget: &Budget) {
        if self.closed.contains(condition) {
            return;
        }
        if questions.is_open(question) {
            prover.decide(questions, question, budget);
        }
        if !questions.is_open(question) || !budget.remaining().is_zero() {
            self.closed.insert(condition.clone());
        }
        if let Some(certificate) = questions.outcome(question, None).certificate {
            self.constants.insert(condition.clone(), certificate.cases.clone());
        }
    }

    /// Replaces a condition that is known to be constant, and says whether there was one.
    fn fold(&self, draft: &mut Draft) -> bool {
        let conditions = draft.query.conditions();
        let Some((position, condition)) = conditions.iter().find_position(|part| self.constants.contains_key(part))
        else {
            return false;
        };
        let truth = condition.holds(&self.start);
        draft.query = draft.query.assuming(self.network, condition, truth);
        draft.constants.push(Constant { condition: position, truth, cases: self.constants[condition].clone() });
        true
    }
}

impl Ledger for Simplifying {
    fn check(&self, index: usize) -> &Check {
        self.revisions[index].iter().rev().find_map(OnceLock::get).unwrap_or_else(|| self.board.check(index))
    }

    fn is_open(&self, index: usize) -> bool {
        self.board.is_open(index)
    }

    fn best(&self, index: usize) -> Option<i128> {
        self.board.best(index)
    }

    fn ceiling(&self, index: usize) -> Option<i128> {
        self.board.ceiling(index)
    }

    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        self.board.offer(index, witness, work)
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.board.exhausted(index, ceiling, work);
    }

    fn proved(&self, index: usize, ceiling: Option<i128>, certificate: Arc<Certificate>, work: Work) {
        self.board.proved(index, ceiling, certificate, work);
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.board.decided(index, holds, illustration, work);
    }

    fn remark(&self, index: usize, cause: String, work: Work) {
        self.board.remark(index, cause, work);
    }
}
