//! Finds the conditions that keep their first truth value in every reachable state.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::{Budget, Context, Means, Verdict};
use crate::kernel::proof::{Proof, Verified};
use crate::model::{Check, Condition, Query, Start};

/// The answers so far about the conditions of one network.
pub struct Constants<'a> {
    context: &'a Context<'a>,
    start: Start<'a>,
    proved: FxHashMap<Condition, Arc<Verified>>,
    /// Conditions that change, and those about which the flow engine has nothing more to try.
    given_up: FxHashSet<Condition>,
}

impl<'a> Constants<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let (proved, given_up) = <_>::default();
        Self { context, start: Start::new(context.facts.network()), proved, given_up }
    }

    /// Whether more work might still prove the condition constant.
    pub fn is_open(&self, condition: &Condition) -> bool {
        !self.given_up.contains(condition) && !self.proved.contains_key(condition)
    }

    /// The truth value of a constant condition, and its proof.
    pub fn get(&self, condition: &Condition) -> Option<(bool, &[Proof])> {
        Some((condition.holds(&self.start), &self.proved.get(condition)?.cases))
    }

    /// Walks show that most conditions change, which spares the solver idle questions.
    pub fn walk(&mut self, conditions: &[Condition], budget: &Budget) {
        let open: Vec<_> = conditions.iter().filter(|condition| self.is_open(condition)).collect();
        let questions = open.iter().map(|condition| self.question(condition)).collect();
        for (condition, outcome) in open.into_iter().zip(self.context.portfolio.ask(Means::Walk, questions, budget)) {
            if outcome.verdict == Verdict::Violated {
                self.given_up.insert(condition.clone());
            }
        }
    }

    /// Puts an open condition to the flow engine.
    pub fn prove(&mut self, condition: &Condition, budget: &Budget) {
        if !self.is_open(condition) || !budget.proceed() {
            return;
        }
        let outcome = self.context.ask(Means::Flow, self.question(condition), budget);
        if let Some(proof) = outcome.certificate {
            self.proved.insert(condition.clone(), proof);
        } else if outcome.verdict != Verdict::Unknown || !budget.remaining().is_zero() {
            self.given_up.insert(condition.clone());
        }
    }

    fn question(&self, condition: &Condition) -> Check {
        let lasting = if condition.holds(&self.start) { condition.clone() } else { !condition.clone() };
        Check::new(self.context.facts.network().clone(), Query::always(lasting))
    }
}
