//! Walks as a strategy.

use crate::engine::{Context, Fit, Strategy};
use crate::model::{Check, Feature};

/// Looks for runs without storing states.
pub struct Walks;

impl Strategy for Walks {
    fn name(&self) -> &'static str {
        "the walks"
    }

    fn takes(&self, check: &Check) -> Fit {
        (!check.query.scenarios().is_empty()).into()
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
