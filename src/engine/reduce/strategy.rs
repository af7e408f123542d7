//! Searches and walks on the part of the network that one check needs.

use std::time::Duration;

use crate::engine::reduce::{Reduction, goal};
use crate::engine::{Budget, Constants, Context, Facts, Fit, Ledger, Means, Strategy, Work};
use crate::kernel::proof::{Certificate, Rejection};
use crate::model::trace::{ReplayError, Witness};
use crate::model::{Check, Condition, Feature, Network};

/// What each brief attempt gets, beside as long again as the work before it took.
const BRIEF: Duration = Duration::from_millis(2);
/// The time for all the proofs about atoms, in brief attempts.
const PROVING: u32 = 8;

/// Reduces, and searches what is left. If a first look settles nothing, the atoms that the flow
/// equations prove constant are dropped, which may let more go.
pub struct ReducedSearch;

impl Strategy for ReducedSearch {
    fn name(&self) -> &'static str {
        "the search of a reduced net"
    }

    fn takes(&self, check: &Check) -> Fit {
        goal(&check.query).is_some().into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority => true,
            Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => false,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let (check, budget) = (context.ledger.check(checks[0]), context.budget);
        let Some(goal) = goal(&check.query) else { return };
        let Some(mut reduction) = Reduction::new(check, goal, budget) else { return };
        let brief = |times: u32| budget.at_most((BRIEF + budget.used()) * times);
        let attempt = |reduction: &Reduction, means, budget: &Budget| {
            if budget.proceed() && (is_smaller(&reduction.check.network, &check.network) || reduction.is_settled()) {
                let ledger = &Lifting { ledger: context.ledger, reduction, budget };
                let facts = &Facts::new(reduction.check.network.clone());
                context.portfolio.delegate(means, &Context { ledger, facts, budget, ..*context }, checks);
            }
        };
        attempt(&reduction, Means::Search, &brief(1));
        attempt(&reduction, Means::Walk, &brief(1));
        if context.portfolio.allows(Means::Flow) {
            let simpler = without_constant_atoms(context, goal, &brief(PROVING));
            if simpler != *goal {
                reduction = Reduction::new(check, &simpler, budget).unwrap_or(reduction);
            }
        }
        attempt(&reduction, Means::Search, budget);
    }
}

/// Whether a search of its own is likely to beat the one that all checks share.
fn is_smaller(reduced: &Network, original: &Network) -> bool {
    10 * reduced.events().len() < 9 * original.events().len()
}

/// An atom that can never differ from its first value is replaced by that value.
fn without_constant_atoms(context: &Context, goal: &Condition, budget: &Budget) -> Condition {
    let mut constants = Constants::new(context);
    goal.map_atoms(&mut |atom| {
        if matches!(atom, Condition::NonNegative(_) | Condition::Enabled(_)) && atom != goal {
            constants.prove(atom, &budget.at_most(budget.remaining() / 4));
        }
        constants.get(atom).map_or_else(|| atom.clone(), |(truth, _)| Condition::constant(truth))
    })
}

/// Shows a strategy the reduced check, and hands in its runs as those of the original.
struct Lifting<'a> {
    ledger: &'a dyn Ledger,
    reduction: &'a Reduction<'a>,
    budget: &'a Budget,
}

impl Ledger for Lifting<'_> {
    fn check(&self, _: usize) -> &Check {
        &self.reduction.check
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

    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        self.ledger.offer_shortened(index, self.reduction.lift(&witness, self.budget), work)
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.ledger.exhausted(index, ceiling, work);
    }

    fn proved(&self, _: usize, _: Certificate, _: Work) -> Result<(), Rejection> {
        Err("the kernel knows nothing of reductions".into())
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.ledger.decided(index, holds, illustration.map(|run| self.reduction.lift(&run, self.budget)), work);
    }

    /// A remark about a net that the user has never seen would not help.
    fn remark(&self, _: usize, _: String, _: Work) {}
}
