//! The flow engine against the search, and the kernel against forgeries of its proofs.

mod agreement;
mod features;
mod forgeries;
mod refinements;

use std::time::Duration;

use super::{Prover, Settings};
use crate::engine::{Budget, Facts, Outcome};
use crate::model::Check;
use crate::portfolio::Board;
use crate::{Design, Questions, Selection};

/// Nearly all random checks take a millisecond or two, and the refinement of the rest may never end.
const TIME: Duration = Duration::from_millis(400);

fn decide(check: &Check, settings: Settings) -> Outcome {
    decide_within(TIME, check, settings)
}

fn decide_within(time: Duration, check: &Check, settings: Settings) -> Outcome {
    let board = Board::new(vec![check.clone()], 1);
    Prover::new(settings).decide(&Facts::new(check.network.clone()), &board, 0, &Budget::alone(time, 1, 2 << 30));
    board.outcome(0, None)
}

fn check_of(model: &str, property: &str) -> Check {
    let design = Design::parse("model", model, &Selection::default()).unwrap();
    design.checks(&Questions::of([property])).unwrap().remove(0).check()
}
