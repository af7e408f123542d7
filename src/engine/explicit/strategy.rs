//! The state searches as strategies.

use crate::engine::{Context, Fit, Goal, Strategy};
use crate::model::{Automaton, Check, Condition, Feature};

/// Stores states one by one, for every kind of query.
pub struct Search;

impl Strategy for Search {
    fn name(&self) -> &'static str {
        "the state search"
    }

    fn takes(&self, check: &Check) -> Fit {
        (!check.query.counts_in_formula()).into()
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
        super::tasks::decide(context.ledger, checks, context.budget, Some(context.portfolio));
    }
}

/// Looks for deep faults in networks of processes. On a net, the walks do that better.
pub struct DirectedSearch;

impl Strategy for DirectedSearch {
    fn name(&self) -> &'static str {
        "the directed search"
    }

    fn takes(&self, Check { network, query, .. }: &Check) -> Fit {
        let Some(Goal { condition, objective: None, .. }) = Goal::of_states(query) else { return Fit::No };
        (network.automata().iter().any(Automaton::is_single) && (*condition != Condition::Failed || network.can_fail()))
            .into()
    }

    fn supports(&self, feature: Feature) -> bool {
        Search.supports(feature)
    }

    fn shares_work(&self) -> bool {
        true
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        super::tasks::look_for_faults(context.ledger, checks, context.budget);
    }
}
