//! Searches and walks on the part of the network that one check needs.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Reduction, observe};
use crate::engine::translate::Translation;
use crate::engine::{Budget, Constants, Context, Facts, Fit, Goal, Means, Strategy};
use crate::model::trace::Witness;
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
        (Goal::of_states(&check.query).is_some() || observe::applies(&check.query)).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            // Counts are observed on any network. `Net::of` declines what cannot be reduced.
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let check = context.ledger.check(checks[0]);
        let Some(observed) = observe::observed(check) else { return search_reduced(context, checks[0]) };
        let lift = |_, witness| observe::unobserved(&check.network, witness);
        translated(context, checks[0], &observed, &lift, |context| {
            context.portfolio.delegate(
                Means::Search,
                &Context { budget: &context.budget.at_most(PROVING * BRIEF), ..*context },
                checks,
            );
            search_reduced(context, checks[0]);
            context.portfolio.delegate(Means::Search, context, checks);
        });
    }
}

/// Does some work on another check in place of the one with this index.
fn translated(
    context: &Context,
    index: usize,
    check: &Check,
    lift: &(dyn Fn(usize, Witness) -> Witness + Sync),
    work: impl FnOnce(&Context),
) {
    let ledger = &Translation { ledger: context.ledger, checks: FxHashMap::from_iter([(index, check)]), lift };
    work(&Context { ledger, facts: &Facts::new(check.network.clone()), ..*context });
}

fn search_reduced(context: &Context, index: usize) {
    let (check, budget) = (context.ledger.check(index), context.budget);
    let Some(Goal { condition: goal, .. }) = Goal::of_states(&check.query) else { return };
    let Some(mut reduction) = Reduction::new(check, goal, budget) else { return };
    let brief = |times: u32| budget.at_most((BRIEF + budget.used()) * times);
    let attempt = |reduction: &Reduction, means, budget: &Budget| {
        if budget.proceed() && (is_smaller(&reduction.check.network, &check.network) || reduction.is_settled()) {
            translated(context, index, &reduction.check, &|_, witness| reduction.lift(&witness, budget), |context| {
                context.portfolio.delegate(means, &Context { budget, ..*context }, &[index]);
            });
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
