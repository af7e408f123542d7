//! Known answers: those of `cases`, those of LTSA, and a program that HiGHS gets wrong.

use itertools::Itertools;
use quipu::engine::flow::solver::{Answer, Search};
use quipu::engine::flow::{Refinement, Settings};
use quipu::kernel::ilp::{Meaning, Origin, Program};
use quipu::portfolio::Verdict;

use super::{brief, check_of, decide};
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
    assert!(plain.prints("unknown").prints("the candidate ordering sticks").status != 0);
}

#[test]
fn each_refinement_alone_settles_its_own_kind_of_spurious_solution() {
    let cases = [
        (Refinement::Connectivity, "P = (a -> Q), Q = (b -> c -> Q).", "always count(a) == 0 -> count(c) == 0"),
        (Refinement::Guards, "P = (a -> Q), Q = (b -> Q).", "always count(a) == 0 -> count(b) == 0"),
        (Refinement::Order, "P = (a -> b -> P). Q = (b -> a -> Q). R = (c -> R).", "always count(a) == 0"),
    ];
    for (refinement, model, property) in cases {
        let all = <Refinement as clap::ValueEnum>::value_variants();
        let others = all.iter().copied().filter(|&other| other != refinement).collect();
        let check = check_of(model, property);
        assert_eq!(decide(&check, Settings { without: others }).verdict, Verdict::Holds, "{refinement:?}");
        assert_eq!(decide(&check, Settings { without: all.to_vec() }).verdict, Verdict::Unknown, "{refinement:?}");
    }
}

#[test]
fn several_counterexamples_are_all_different() {
    let arguments = ["check", "cases/three_tasks.lts", "--only", "Lockstep", "--engine", "flow", "--format", "json"];
    let report = quipu(&[&arguments[..], &["--counterexamples", "3"]].concat()).exits(1).stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let traces = report["checks"][0]["runs"].as_array().unwrap().iter().map(|run| run["trace"].to_string());
    assert_eq!(traces.unique().count(), 3);
}

/// HiGHS's own integer search calls this infeasible.
#[test]
fn a_program_with_huge_coefficients_is_not_refuted() {
    const HUGE: i64 = 1_000_000_000;
    let mut program = Program::default();
    let [a, b, c, d, e, f] = [(); 6].map(|()| program.variable(Some(0), None, Meaning::Sum));
    let [p, q, r, s] = [(); 4].map(|()| program.variable(Some(0), Some(1), Meaning::Sum));
    program.equation(vec![(e, -1), (f, 1), (p, 1)], 0, Origin::Property, None);
    program.equation(vec![(a, 1), (b, 1), (d, -1)], 0, Origin::Property, None);
    program.at_most(vec![(c, -1), (e, 1), (f, 1), (q, -HUGE)], -2, Origin::Property);
    program.at_most(vec![(e, -1), (f, -1)], -11, Origin::Property);
    program.at_most(vec![(c, 1), (r, -HUGE)], 0, Origin::Property);
    program.at_most(vec![(e, 1), (s, -HUGE)], 0, Origin::Property);
    program.at_most(vec![(d, -1), (s, 1)], 0, Origin::Property);
    let mut search = Search::new(&program, true);
    let mut answers = std::iter::repeat_with(|| search.solve(&program, None, 100, &brief())).take(100);
    let last = answers.find(|answer| !matches!(answer, Answer::Paused | Answer::Fractional(_)));
    assert!(matches!(last, Some(Answer::Solution(_))), "{last:?}");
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
