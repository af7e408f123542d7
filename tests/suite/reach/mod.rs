//! The reachability engine.

pub mod corpus;
mod formulas;
mod oracle;
mod properties;

use std::time::Duration;

use quipu::evidence::{Board, Outcome};
use quipu::model::Check;
use quipu::schedule::Turn;

/// A turn that no test uses up.
fn ample(threads: usize) -> Turn {
    Turn::alone(Duration::from_secs(3600), threads, 2 << 30)
}

fn decide_all(checks: Vec<Check>, counterexamples: usize, turn: &Turn) -> Vec<Outcome> {
    let indices: Vec<_> = (0..checks.len()).collect();
    let board = Board::new(checks, counterexamples);
    quipu::reach::decide(&board, &indices, turn);
    indices.into_iter().map(|index| board.outcome(index, None)).collect()
}

fn decide(check: &Check) -> Outcome {
    decide_all(vec![check.clone()], 1, &ample(1)).remove(0)
}
