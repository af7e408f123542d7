//! The contest's answers on its smaller nets.

use std::collections::HashMap;
use std::process::Command;

use itertools::Itertools;

use crate::support::{Finished, Record, Scratch, project, records};

/// An instance with fewer states than this must be answered in full.
const SMALL: f64 = 100_000.0;
const EXAMINATIONS: [&str; 4] = ["LTLCardinality", "LTLFireability", "CTLCardinality", "CTLFireability"];

fn table(path: &str) -> Vec<Record> {
    records(&std::fs::read_to_string(project("../shared/corpus").join(path)).unwrap())
}

/// The instances with fewer states than the limit, unpacked.
pub fn instances(limit: f64) -> (Scratch, Vec<String>) {
    let is_small = |row: &Record| row["states"].parse().is_ok_and(|states: f64| states < limit);
    let names =
        table("mcc/instances.csv").into_iter().filter(is_small).map(|row| row["instance"].clone()).collect_vec();
    let (scratch, archive) = (Scratch::default(), project("../shared/corpus/mcc/models.tar.xz"));
    Finished::of(Command::new("tar").arg("-xf").arg(archive).args(&names).current_dir(scratch.path(""))).exits(0);
    (scratch, names)
}

/// By instance and formula.
pub fn consensus() -> HashMap<(String, String), String> {
    let entry = |row: Record| ((row["instance"].clone(), row["formula_id"].clone()), row["expected"].clone());
    table("mcc/expected.csv").into_iter().map(entry).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn states_and_transitions_are_counted_as_in_the_contest() {
    let ((scratch, names), expected) = (instances(30.0 * SMALL), consensus());
    for name in names {
        let counts = scratch.quipu(&["explore", &format!("{name}/model.pnml"), "--format", "csv"]).records().remove(0);
        for (ours, theirs) in [("states", "STATES"), ("transitions", "TRANSITIONS")] {
            assert_eq!(counts[ours], expected[&(name.clone(), theirs.into())], "{ours} of {name}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn temporal_formulas_on_small_nets_get_the_contests_answers() {
    let ((scratch, names), expected) = (instances(SMALL), consensus());
    for (name, examination) in names.iter().cartesian_product(EXAMINATIONS) {
        let (model, formulas) = (format!("{name}/model.pnml"), format!("{name}/{examination}.xml"));
        let answers = scratch.quipu(&["check", &model, &formulas, "--format", "csv"]).records();
        assert_eq!(answers.len(), 16, "{formulas}");
        for answer in answers {
            let verdicts = match expected[&(name.clone(), answer["check"].clone())].as_str() {
                "TRUE" => ["holds"].as_slice(),
                "FALSE" => &["violated"],
                _ => &["holds", "violated"],
            };
            assert!(verdicts.contains(&answer["verdict"].as_str()), "{answer:?}");
        }
    }
}
