//! The flow engine as a strategy.

use super::Prover;
use crate::engine::{Context, Fit, Strategy};
use crate::model::{Check, Feature};

impl Strategy for Prover {
    fn name(&self) -> &'static str {
        "the flow engine"
    }

    fn takes(&self, check: &Check) -> Fit {
        (!check.query.is_formula()).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        self.decide(context.facts, context.ledger, checks[0], context.budget);
    }
}
