//! Known answers: those of `cases` and those of LTSA.

use itertools::Itertools;

use crate::support::{Record, project, quipu, records};

/// `docs/method.md` says why these need the search.
const BEYOND_FLOW: [&str; 2] = ["ExactlyOnce", "CanAlwaysAsk"];

fn answer(row: &Record, engine: &str) -> Record {
    let files = [&row["model"], &row["properties"]].into_iter().filter(|file| !file.is_empty());
    let files = files.map(|file| format!("cases/{file}")).collect_vec();
    let mut arguments = vec!["check", "--format", "csv", "--engine", engine, "--only", &row["check"]];
    arguments.extend(files.iter().map(String::as_str).chain(row["options"].split_whitespace()));
    quipu(&arguments).records().remove(0)
}

#[test]
fn every_case_has_its_expected_answer() {
    for row in records(&std::fs::read_to_string(project("cases/expected.csv")).unwrap()) {
        let is_beyond = BEYOND_FLOW.contains(&row["check"].as_str());
        for engine in ["auto", "flow"].into_iter().filter(|&engine| engine == "auto" || !is_beyond) {
            let found = answer(&row, engine);
            assert_eq!((&found["verdict"], &found["value"]), (&row["verdict"], &row["value"]), "{row:?} by {engine}");
            assert!(engine == "auto" || found["evidence"] != "exhaustive");
        }
    }
}

#[test]
fn a_solution_that_is_no_run_is_unknown_until_it_is_refined_away() {
    let every = ["connectivity", "traps", "guards", "order", "cuts", "divisibility"].join(",");
    let plain = quipu(&["check", "cases/spurious_order.lts", "--engine", "flow", "--without", &every]);
    assert!(plain.prints("unknown").prints("they still call for").status != 0);
}

#[test]
fn several_counterexamples_are_all_different() {
    let arguments = ["check", "cases/three_tasks.lts", "--only", "Lockstep", "--engine", "flow", "--format", "json"];
    let report = quipu(&[&arguments[..], &["--counterexamples", "3"]].concat()).exits(1).stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let traces = report["checks"][0]["runs"].as_array().unwrap().iter().map(|run| run["trace"].to_string());
    assert_eq!(traces.unique().count(), 3);
}

#[test]
#[cfg(not(feature = "highs"))]
fn without_highs_the_other_commands_work_and_the_flow_engine_says_what_it_lacks() {
    let model = "cases/three_tasks.lts";
    quipu(&["check", model, "--engine", "reach", "--only", "Lockstep"]).exits(1);
    quipu(&["replay", model, "--trace", "a b"]).exits(0);
    quipu(&["explore", model]).exits(0);
    quipu(&["check", model, "--engine", "flow", "--only", "AAheadByOne"]).exits(0).prints("certificate");
    quipu(&["check", "cases/peterson.lts", "--engine", "flow"]).prints("built without the feature `highs`");
}

#[test]
#[ignore = "needs ../shared"]
fn the_flow_engine_decides_most_of_the_corpus_and_contradicts_nothing() {
    let rows = records(&std::fs::read_to_string(project("../shared/corpus/fsp/expected.csv")).unwrap());
    let mut open = Vec::new();
    for row in &rows {
        let file = format!("../shared/corpus/fsp/{}", row["file"]);
        let options =
            ["-p", "deadlock_free", "-p", "error_free", "--engine", "flow", "--timeout", "5", "--format", "csv"];
        let answers = quipu(&[&["check", &file, "-t", &row["target"]][..], &options].concat()).records();
        for (answer, column) in answers.iter().zip_eq(["deadlock", "error"]) {
            match answer["verdict"].as_str() {
                "unknown" => open.push(format!("{file} {} {column}", row["target"])),
                verdict => assert_eq!(verdict == "violated", row[column] == "yes", "{row:?}"),
            }
        }
    }
    println!("{}", open.join("\n"));
    assert!(100 * open.len() <= 5 * 2 * rows.len());
}

#[test]
#[ignore = "needs ../shared"]
fn every_threshold_automaton_is_decided_for_all_parameter_values() {
    let rows = records(&std::fs::read_to_string(project("../shared/corpus/thresholds/expected.csv")).unwrap());
    for row in &rows {
        let file = format!("../shared/corpus/thresholds/{}", row["model"]);
        let found = quipu(&["check", &file, "--only", &row["check"], "--engine", "flow", "--format", "csv"]).records();
        assert_eq!(found[0]["verdict"], row["verdict"], "{row:?}");
        assert!(row["verdict"] == "violated" || found[0]["evidence"] == "certificate", "{row:?}");
    }
}
