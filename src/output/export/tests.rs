//! Exported programs, as GLPK, CBC and Z3 read them, and exported nets, as we do.

use std::process::Command;
use std::time::Duration;

use itertools::{Itertools, iproduct};
use proptest::prelude::*;

use super::{ExportError, Format, ProgramFile, export, pnml};
use crate::engine::flow::{Prover, Settings};
use crate::engine::{Budget, Facts, explicit};
use crate::engine::{Value, Verdict};
use crate::front::Question;
use crate::front::load::{Model, Selection};
use crate::front::source::Source;
use crate::model::{Condition, Query};
use crate::testing::random::{FINITE, SCENARIOS, asked, checks, networks, searched, seeded};

const SOLVERS: [&str; 2] = ["glpsol", "cbc"];
const TIMED_OUT: i32 = 124;
const FORMATS: [Format; 2] = [Format::Lp, Format::Mps];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Found {
    Infeasible,
    /// In MPS a maximum is written as the minimum of its negative.
    Optimum(i64),
    /// Unbounded, or out of time.
    Open,
}

fn solve(solver: &str, format: Format, text: &str) -> Found {
    let file = format!("program.{}", format.extension());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(&file), text).unwrap();
    let arguments = match (solver, format) {
        ("glpsol", Format::Lp) => vec!["--tmlim", "2", "--lp", &file, "-o", "out"],
        ("glpsol", Format::Mps) => vec!["--tmlim", "2", "--freemps", &file, "-o", "out"],
        _ => vec![file.as_str(), "sec", "2", "solve", "solution", "out"],
    };
    let run = Command::new("timeout").args(["20", solver]).args(arguments).current_dir(&folder).output().unwrap();
    let log = String::from_utf8_lossy(&run.stdout);
    assert!(!log.contains("warning") && !log.contains("###") && !log.contains("errors on input"), "{log}\n{text}");
    // GLPK's presolve may go on past its time limit.
    if run.status.code() == Some(TIMED_OUT) {
        return Found::Open;
    }
    let result = std::fs::read_to_string(folder.path().join("out")).unwrap();
    let value =
        |after: &str| result.split(after).nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap();
    match solver {
        "glpsol" if result.contains("INTEGER OPTIMAL") => Found::Optimum(value(" = ").round() as i64),
        "glpsol" if result.contains("INTEGER EMPTY") => Found::Infeasible,
        "cbc" if result.starts_with("Optimal") => Found::Optimum(value("objective value").round() as i64),
        "cbc" if result.starts_with("Infeasible") || result.starts_with("Integer infeasible") => Found::Infeasible,
        _ => Found::Open,
    }
}

fn brief() -> Budget {
    Budget::alone(Duration::from_millis(400), 1, 2 << 30)
}

fn files(check: &Question, format: Format, refined: bool) -> Result<Vec<ProgramFile>, ExportError> {
    export(check, &Prover::new(Settings::default()), format, refined, &brief())
}

fn programs(check: &Question, format: Format, refined: bool) -> Result<Vec<String>, ExportError> {
    Ok(files(check, format, refined)?.iter().map(|file| file.text(check)).collect())
}

fn is_satisfiable(text: &str) -> bool {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let said = Command::new("z3").args(["-smt2", "smtlib2_compliant=true"]).arg(file.path()).output().unwrap().stdout;
    match String::from_utf8_lossy(&said).replace("success", "").trim() {
        "sat" => true,
        "unsat" => false,
        other => panic!("{other}\n{text}"),
    }
}

/// Whether a program is feasible, by each solver in each format.
fn feasibility(check: &Question, refined: bool) -> Vec<bool> {
    let is_feasible = |(solver, format)| {
        let found =
            programs(check, format, refined).unwrap().iter().map(|text| solve(solver, format, text)).collect_vec();
        assert!(!found.contains(&Found::Open), "{} by {solver}", check.name);
        found.iter().any(|&found| found != Found::Infeasible)
    };
    iproduct!(SOLVERS, FORMATS).map(is_feasible).collect()
}

fn case(name: &str) -> Vec<Question> {
    let path = format!("{}/cases/{name}.lts", env!("CARGO_MANIFEST_DIR"));
    Model::open(path, &Selection::default()).unwrap().checks(&[], &[]).unwrap()
}

fn question_of(model: &str, property: &str) -> Question {
    let model = Model::from_source(Source::new("model", model), &Selection::default()).unwrap();
    model.checks(&[], &[property.to_owned()]).unwrap().remove(0)
}

#[test]
fn both_solvers_agree_with_us_in_both_formats() {
    for check in ["three_tasks", "philosophers", "buffer_chain", "token_ring"].into_iter().flat_map(case) {
        if matches!(check.query, Query::Never(_)) {
            assert_eq!(
                feasibility(&check, false),
                [searched(&check.check()).verdict == Verdict::Violated; 4],
                "{}",
                check.name
            );
        }
    }
}

#[test]
fn only_the_refined_program_rules_out_a_spurious_solution() {
    let check = question_of("P = (a -> b -> P). Q = (b -> a -> Q).", "always count(a) == 0");
    assert_eq!((feasibility(&check, false), feasibility(&check, true)), (vec![true; 4], vec![false; 4]));
}

#[test]
fn the_optimum_of_a_bound_is_its_value() {
    let check = question_of("P = (a -> a -> a -> b -> P).", "max count(a) - 3 * count(b) + 10");
    for (solver, format) in iproduct!(SOLVERS, FORMATS) {
        let found = solve(solver, format, &programs(&check, format, false).unwrap()[0]);
        assert_eq!(found, Found::Optimum(if format == Format::Lp { 13 } else { -13 }), "{solver}");
    }
}

#[test]
fn names_stay_names_and_comments_stay_comments() {
    let model = r#"P = ("e1 >= 3" -> "End \ Subject To" -> "é:*" -> P)."#;
    let check =
        Question { name: "x\nEnd".into(), ..question_of(model, r#"always count("e1 >= 3") <= count("é:*") + 1"#) };
    assert_eq!(feasibility(&check, false), [false; 4]);
    assert!(!is_satisfiable(&programs(&check, Format::Smt2, false).unwrap()[0]));
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn z3_and_the_exact_status_agree_in_every_format(check in checks(FINITE, SCENARIOS), refined: bool) {
        let (question, facts) = (asked(&check), Facts::new(check.network.clone()));
        let smt = files(&question, Format::Smt2, refined).unwrap().remove(0);
        let claim = is_satisfiable(&smt.text(&question));
        prop_assert_ne!(smt.is_feasible(&facts, &brief()), Some(!claim));
        prop_assert!(claim || searched(&check).witnesses.is_empty());
        for file in files(&question, Format::Lp, refined).unwrap_or_default().iter().take(3) {
            let is_infeasible = match solve("cbc", Format::Lp, &file.text(&question)) {
                Found::Open => continue,
                found => found == Found::Infeasible,
            };
            prop_assert_ne!(file.is_feasible(&facts, &brief()), Some(is_infeasible));
            prop_assert!(claim || is_infeasible || refined);
        }
    }

    #[test]
    fn a_net_has_its_network_s_states_and_steps(mut network in networks(FINITE)) {
        network.termination = Condition::FALSE;
        let net = Model::from_source(Source::new("net", pnml::text(&network, "n").unwrap()), &Selection::default()).unwrap();
        let budget = Budget::alone(Duration::from_secs(600), 1, 2 << 30);
        let [own, exported] = [&network, &**net.network()].map(|network| explicit::explore(network, &budget).unwrap());
        prop_assert_eq!((own.states, own.transitions, own.deadlock), (exported.states, exported.transitions, exported.deadlock));
    }

    #[test]
    fn a_program_never_excludes_a_real_run(check in checks(FINITE, SCENARIOS), refined: bool, choice in 0..4usize) {
        let (solver, format, truth) = (SOLVERS[choice / 2], FORMATS[choice % 2], searched(&check));
        let programs = programs(&asked(&check), format, refined).ok().filter(|texts| texts.len() < 10 && !truth.witnesses.is_empty());
        let Some(programs) = programs else { return Ok(()) };
        let allows_the_run = |text: &String| match (solve(solver, format, text), &check.query, truth.value) {
            (Found::Optimum(optimum), Query::Bound(bound), Some(Value::Exact(value))) => {
                i128::from(if format == Format::Lp { optimum } else { -optimum }) >= if bound.negated { -value } else { value }
            }
            (found, ..) => found != Found::Infeasible || truth.value == Some(Value::Unbounded),
        };
        prop_assert!(programs.iter().any(allows_the_run), "{}", programs.join("\n"));
    }
}
