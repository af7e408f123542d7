//! The state search as a strategy.

use crate::engine::{Context, Fit, Strategy};
use crate::model::{Check, Feature};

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
        super::decide(context.ledger, checks, context.budget);
    }
}
