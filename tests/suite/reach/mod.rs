//! The reachability engine.

pub mod corpus;
mod oracle;
mod properties;

use std::time::Duration;

use quipu::engine::Budget;
use quipu::model::Check;
use quipu::portfolio::{Board, Outcome};

/// A budget that no test uses up.
fn ample(threads: usize) -> Budget {
    Budget::alone(Duration::from_secs(3600), threads, 2 << 30)
}

fn decide_all(checks: Vec<Check>, counterexamples: usize, budget: &Budget) -> Vec<Outcome> {
    let indices: Vec<_> = (0..checks.len()).collect();
    let board = Board::new(checks, counterexamples);
    quipu::engine::explicit::decide(&board, &indices, budget);
    indices.into_iter().map(|index| board.outcome(index, None)).collect()
}

fn decide(check: &Check) -> Outcome {
    decide_all(vec![check.clone()], 1, &ample(1)).remove(0)
}
