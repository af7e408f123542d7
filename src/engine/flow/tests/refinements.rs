//! What each refinement adds on random networks. The benchmarks copy this table to the manual.

use std::time::Duration;

use itertools::{Itertools, chain};

use super::decide_within;
use crate::engine::Verdict;
use crate::engine::flow::{Refinement, Settings};
use crate::model::Check;
use crate::testing::random::{FINITE, SCENARIOS, checks, edges, sample};

const TIME: Duration = Duration::from_millis(100);

fn percent_decided(checks: &[Check], without: &[Refinement]) -> f64 {
    let verdict = |check| decide_within(TIME, check, Settings { without: without.to_vec() }).verdict;
    100.0 * checks.iter().filter(|check| verdict(check) != Verdict::Unknown).count() as f64 / checks.len() as f64
}

#[test]
#[ignore = "a benchmark"]
fn table() {
    let size = std::env::var("QUIPU_SAMPLE").map_or(100, |size| size.parse().expect("a number of checks"));
    let (limits, mixed) = (sample(edges(), size / 2).concat(), sample(checks(FINITE, SCENARIOS), size));
    let all = Refinement::ALL;
    let others = |one| all.iter().copied().filter(|&other| other != one).collect_vec();
    let alone = all.iter().map(|&one| (format!("Only {}", one.name()), others(one)));
    let lacking = all.iter().map(|&one| (format!("All but {}", one.name()), vec![one]));
    println!("\nThe share of {size} checks that the flow engine decides, in {TIME:?} each:\n");
    println!("| Refinements | Limits at the edge | Every form |\n| --- | ---: | ---: |");
    let mut shares = Vec::new();
    for (name, without) in chain!([("None".into(), all.to_vec())], alone, lacking, [("All".into(), Vec::new())]) {
        let [edge, every] = [&limits, &mixed].map(|checks| percent_decided(checks, &without));
        println!("| {name} | {edge:.2}% | {every:.2}% |");
        shares.push(edge + every);
    }
    assert!(shares.first() < shares.last(), "the refinements add nothing");
}
