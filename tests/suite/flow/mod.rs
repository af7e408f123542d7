//! The flow engine, its certificates and its exported programs.

mod agreement;
mod answers;
mod certificates;
mod forgeries;

use std::time::Duration;

use quipu::engine::Budget;
use quipu::engine::flow::{Prover, Settings};
use quipu::model::Check;
use quipu::portfolio::{Board, Outcome};
use quipu::{Design, Questions, Selection};

/// Nearly all random checks take a millisecond or two, and the refinement of the rest may never end.
fn brief() -> Budget {
    Budget::alone(Duration::from_millis(400), 1, 2 << 30)
}

fn decide(check: &Check, settings: Settings) -> Outcome {
    let board = Board::new(vec![check.clone()], 1);
    Prover::new(settings).decide(&board, 0, &brief());
    board.outcome(0, None)
}

fn check_of(model: &str, property: &str) -> Check {
    question_of(model, property).check()
}

fn question_of(model: &str, property: &str) -> quipu::front::Question {
    let design = Design::parse("model", model, &Selection::default()).unwrap();
    design.checks(&Questions::of([property])).unwrap().remove(0)
}
