//! How the flow engine helps with temporal formulas.
//!
//! Conditions that the flow equations prove constant are replaced. What is left may be a constant,
//! or an invariant, a reachability question or a liveness form, or at least an easier search.

use std::time::Duration;

use itertools::Itertools;

use super::{Budget, Constants, Context, Fit, Means, Method, Outcome, Strategy, Verdict, Work};
use crate::kernel::proof::{Certificate, Constant, Proof};
use crate::model::trace::Witness;
use crate::model::{Check, Feature, Query, Restatement};

/// The time for each question in the first round, at least. Each round has `GROWTH` times as much.
const FIRST_ATTEMPT: Duration = Duration::from_millis(4);
/// What the first round adds for each place and event, since a program takes time to set up.
const SETUP_TIME: Duration = Duration::from_micros(8);
const GROWTH: u32 = 4;
const BEYOND_FLOW: &str =
    "the flow engine takes a temporal formula only if it is an invariant, a reachability question or a liveness form";

/// Simplifies the formulas of one network, in rounds that give each question more time.
pub struct Simplification;

impl Strategy for Simplification {
    fn name(&self) -> &'static str {
        "the simplification of formulas"
    }

    fn takes(&self, check: &Check) -> Fit {
        check.query.is_formula().into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        true
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let Context { ledger, budget, .. } = *context;
        let network = context.facts.network();
        let mut constants = Constants::new(context);
        let formula =
            |&index| Formula { index, query: ledger.asked(index).query.simplified(network), constants: vec![] };
        let mut formulas: Vec<_> = checks.iter().map(formula).collect();
        let mut time = FIRST_ATTEMPT + SETUP_TIME * network.size() as u32;
        while !formulas.is_empty() && budget.proceed() {
            let conditions = formulas.iter().flat_map(|formula| formula.query.conditions()).unique().collect_vec();
            constants.walk(&conditions, &budget.at_most(2 * time));
            let mut tried = Vec::new();
            formulas.retain_mut(|formula| {
                let known = formula.constants.len();
                formula.fold(context, &constants);
                for condition in &conditions {
                    let is_needed = ledger.is_open(formula.index) && formula.query.conditions().contains(condition);
                    if is_needed && !tried.contains(&condition) {
                        tried.push(condition);
                        constants.prove(condition, &budget.at_most(time));
                        formula.fold(context, &constants);
                    }
                }
                if formula.constants.len() > known {
                    ledger.revise(formula.index, formula.query.clone());
                }
                let wants_time = ledger.is_open(formula.index) && formula.conclude(context, &budget.at_most(time));
                let may_simplify = || formula.query.conditions().iter().any(|part| constants.is_open(part));
                ledger.is_open(formula.index) && (wants_time || may_simplify())
            });
            time = time.saturating_mul(GROWTH);
        }
    }
}

/// A check's formula, with the proofs of the conditions that have been replaced in it.
struct Formula {
    index: usize,
    query: Query,
    constants: Vec<Constant>,
}

impl Formula {
    /// Replaces every condition that is known to be constant.
    fn fold(&mut self, context: &Context, constants: &Constants) {
        loop {
            let conditions = self.query.conditions();
            let known =
                conditions.iter().enumerate().find_map(|(position, part)| Some((position, constants.get(part)?)));
            let Some((position, (truth, cases))) = known else { return };
            self.query = self.query.assuming(context.facts.network(), &conditions[position], truth);
            self.constants.push(Constant { condition: position, truth, cases: cases.to_vec() });
        }
    }

    /// Tries the flow equations on what is left, and says whether more time might help.
    fn conclude(&self, context: &Context, budget: &Budget) -> bool {
        let (ledger, work) = (context.ledger, Work::by(Method::Flow));
        let is_linear = matches!(self.query, Query::Ltl(_));
        if is_linear && ledger.offer(self.index, Witness::of_steps(Vec::new()), work).is_ok() {
            return false;
        }
        let restatement = self.query.restated(context.facts.network());
        match (self.query.as_constant(), restatement) {
            // Every run breaks an LTL formula that is false, and one of them makes a better report than a proof.
            (Some(false), Some(restatement)) if is_linear => {
                self.decide(context, restatement, budget);
                self.certify(context, Vec::new(), work);
            }
            (Some(_), _) => self.certify(context, Vec::new(), work),
            (None, Some(restatement)) => {
                self.decide(context, restatement, budget);
                return budget.remaining().is_zero();
            }
            (None, None) => ledger.remark(self.index, BEYOND_FLOW.into(), work),
        }
        false
    }

    /// Asks the restated question, and hands in what its answer shows of the formula.
    fn decide(&self, context: &Context, restatement: Restatement, budget: &Budget) {
        let check = Check::new(context.facts.network().clone(), restatement.query);
        let walked = context
            .portfolio
            .allows(Means::Walk)
            .then(|| context.ask(Means::Walk, check.clone(), &budget.at_most(budget.remaining() / 4)));
        let Outcome { verdict, certificate, mut witnesses, work, note, .. } = match walked {
            Some(outcome) if outcome.verdict != Verdict::Unknown => outcome,
            _ => context.ask(Means::Flow, check, budget),
        };
        let (ledger, work) = (context.ledger, work.unwrap_or(Work::by(Method::Flow)));
        if let Some(proof) = certificate {
            self.certify(context, proof.cases.clone(), work);
        } else if let Some(run) = witnesses.pop().map(Witness::uncut) {
            if restatement.is_exact {
                ledger.shown(self.index, verdict == Verdict::Holds, run, work);
            } else if ledger.offer(self.index, run, work).is_err() {
                ledger.remark(self.index, BEYOND_FLOW.into(), work);
            }
        } else if !note.is_empty() {
            ledger.remark(self.index, note, work);
        }
    }

    fn certify(&self, context: &Context, cases: Vec<Proof>, work: Work) {
        let certificate = Certificate { ceiling: None, cases, constants: self.constants.clone() };
        // The ledger itself reports a proof that the kernel rejects.
        context.ledger.proved(self.index, certificate, work).ok();
    }
}
