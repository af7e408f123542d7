//! What each refinement adds, on the random networks of the tests.

use std::time::Duration;

use itertools::{Itertools, chain};
use quipu::engine::Ledger;
use quipu::engine::flow::{Prover, Refinement, Settings};
use quipu::engine::{Budget, Facts};
use quipu::model::Check;
use quipu::portfolio::Board;

use crate::random::{FINITE, SCENARIOS, checks, edges, sample};

const SAMPLE: usize = 2000;
const TIME: Duration = Duration::from_millis(100);

fn percent_decided(checks: &[Check], without: &[Refinement]) -> String {
    let is_decided = |check: &&Check| {
        let board = Board::new(vec![Check::clone(check)], 1);
        Prover::new(Settings { without: without.to_vec() }).decide(
            &Facts::new(check.network.clone()),
            &board,
            0,
            &Budget::alone(TIME, 1, 2 << 30),
        );
        !board.is_open(0)
    };
    format!("{:.2}%", 100.0 * checks.iter().filter(is_decided).count() as f64 / checks.len() as f64)
}

pub fn table() -> String {
    let (limits, mixed) = (sample(edges(), SAMPLE / 2).concat(), sample(checks(FINITE, SCENARIOS), SAMPLE));
    let all = Refinement::ALL;
    let alone = all
        .iter()
        .map(|&one| (format!("Only {}", one.name()), all.iter().copied().filter(|&other| other != one).collect_vec()));
    let lacking = all.iter().map(|&one| (format!("All but {}", one.name()), vec![one]));
    let settings = chain!([("None".into(), all.to_vec())], alone, lacking, [("All".into(), Vec::new())]);
    let rows = settings
        .map(|(name, without)| vec![name, percent_decided(&limits, &without), percent_decided(&mixed, &without)]);
    let caption = format!("The share of {SAMPLE} checks that the flow engine decides, in {TIME:?} each:");
    format!("{caption}\n\n{}", crate::table(&["Refinements", "Limits at the edge", "Every form"], rows))
}
