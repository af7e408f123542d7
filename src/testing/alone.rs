//! Runs one strategy with no other beside it.

use std::time::Duration;

use crate::engine::{Budget, Context, Means, Outcome, Portfolio, Strategy};
use crate::front::load::{Model, Selection};
use crate::front::source::Source;
use crate::model::Check;
use crate::portfolio::Board;

struct Nobody;

impl Portfolio for Nobody {
    fn allows(&self, _: Means) -> bool {
        false
    }

    fn ask(&self, _: Means, checks: Vec<Check>, _: &Budget) -> Vec<Outcome> {
        checks.iter().map(|_| Outcome::unknown("nobody was asked", Duration::ZERO)).collect()
    }

    fn delegate(&self, _: Means, _: &Context, _: &[usize]) {}
}

pub fn check_of(model: &str, property: &str) -> Check {
    let model = Model::from_source(Source::new("model", model), &Selection::default()).unwrap();
    model.checks(&[], &[property.to_owned()]).unwrap()[0].check()
}

/// Without a limit, the strategy must come to an end by itself.
pub fn alone(strategy: &dyn Strategy, check: &Check, milliseconds: Option<u64>) -> Outcome {
    let time = Duration::from_millis(milliseconds.unwrap_or(60_000));
    let (board, budget) = (Board::new(vec![check.clone()], 1), Budget::alone(time, 1, usize::MAX));
    strategy.run(&Context { ledger: &board, facts: board.facts(0), budget: &budget, portfolio: &Nobody }, &[0]);
    board.outcome(0, None)
}
