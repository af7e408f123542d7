//! Other people's models, with LTSA's answers.

use itertools::Itertools;
use quipu::front::load::{Model, Selection};

use super::{answers, census, targeting};
use crate::support::{Record, project, records};

fn table(name: &str) -> Vec<Record> {
    records(&std::fs::read_to_string(project("../shared/corpus/fsp").join(name)).unwrap())
}

fn open(row: &Record) -> Model {
    let selection = row.get("target").map_or_else(Selection::default, |target| targeting(target));
    let path = project("../shared/corpus/fsp").join(&row["file"]);
    Model::open(path, &selection).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
#[ignore = "needs ../shared"]
fn every_target_has_the_states_that_ltsa_finds() {
    let rows = table("expected.csv");
    let faults = rows.iter().filter_map(|row| {
        let (found, yes) = (census(&open(row)), |truth| if truth { "yes" } else { "no" });
        let found = format!("{} {} {} {}", found.states, found.transitions, yes(found.deadlock), yes(found.error));
        let wanted = ["states", "transitions", "deadlock", "error"].map(|column| row[column].as_str()).join(" ");
        (found != wanted).then(|| format!("{} {}: {found}, not {wanted}", row["file"], row["target"]))
    });
    assert_eq!(faults.collect_vec(), [""; 0]);
    assert_eq!(rows.len(), 425);
}

#[test]
#[ignore = "needs ../shared"]
fn progress_and_assert_have_the_verdicts_that_ltsa_gives() {
    let rows = table("liveness.csv");
    let mut faults = Vec::new();
    for rows in rows.chunk_by(|a, b| (&a["file"], &a["target"]) == (&b["file"], &b["target"])) {
        let model = open(&rows[0]);
        let (fair, unfair) = (model.checks(&[], &[]).unwrap(), model.checks_without_fair_choice(&[], &[]).unwrap());
        let checks = rows.iter().map(|row| {
            if row["kind"] == "default_progress" {
                return model.checks(&[], &["progress".into()]).unwrap().remove(0);
            }
            let mut declared = if row["fair_choice"] == "on" { &fair } else { &unfair }.iter();
            let named = declared.find(|check| {
                check.text.starts_with(&row["kind"]) && check.name.split('#').next() == Some(&row["name"])
            });
            named.unwrap_or_else(|| panic!("no check for {row:?}")).clone()
        });
        let wrong = rows.iter().zip(answers(checks.collect())).filter(|(row, answer)| row["verdict"] != *answer);
        faults.extend(wrong.map(|(row, answer)| format!("{}: {answer}", row.values().join(" "))));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs ../shared"]
fn what_ltsa_rejects_gets_a_located_error_or_is_accepted_on_purpose() {
    let accepted = table("rejected.csv").into_iter().filter(|row| {
        let read = Model::open(project("../shared/corpus/fsp").join(&row["file"]), &Selection::default());
        read.inspect_err(|error| assert!(error.span.is_some(), "{error}")).is_ok()
    });
    // Curly quotes, a variable that is bound again, and ranges that use an earlier variable.
    let on_purpose = ["Filmina_3-msj_rendezvous", "blackbox-input15", "blackbox-input2", "src-input"];
    for (row, name) in accepted.zip_eq(on_purpose) {
        assert!(row["file"].ends_with(&format!("/{name}.lts")), "{row:?}");
    }
}
