//! Other people's models, with LTSA's answers.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{answers, options};
use crate::{Design, Diagnostic, Questions, Selection};

type Record = BTreeMap<String, String>;

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/corpus/fsp");

fn table(name: &str) -> Vec<Record> {
    csv::Reader::from_path(format!("{CORPUS}/{name}")).unwrap().deserialize().map(Result::unwrap).collect()
}

fn open(row: &Record) -> Result<Design, Diagnostic> {
    let selection = Selection { target: row.get("target").cloned(), ..Selection::default() };
    Design::open(format!("{CORPUS}/{}", row["file"]), &selection)
}

#[test]
#[ignore = "needs ../shared"]
fn every_target_has_the_states_that_ltsa_finds() {
    let rows = table("expected.csv");
    let faults = rows.iter().filter_map(|row| {
        let (found, yes) = (open(row).unwrap().explore(&options()).unwrap(), |truth| if truth { "yes" } else { "no" });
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
        let model = open(&rows[0]).unwrap();
        let [fair, unfair] = [false, true]
            .map(|no_fair_choice| model.checks(&Questions { no_fair_choice, ..Questions::default() }).unwrap());
        let checks = rows.iter().map(|row| {
            if row["kind"] == "default_progress" {
                return model.checks(&Questions::of(["progress"])).unwrap().remove(0);
            }
            let mut declared = if row["fair_choice"] == "on" { &fair } else { &unfair }.iter();
            let named = declared.find(|check| {
                check.text.starts_with(&row["kind"]) && check.name.split('#').next() == Some(&row["name"])
            });
            named.unwrap_or_else(|| panic!("no check for {row:?}")).clone()
        });
        let wrong =
            rows.iter().zip(answers(&model, checks.collect())).filter(|(row, answer)| row["verdict"] != *answer);
        faults.extend(wrong.map(|(row, answer)| format!("{}: {answer}", row.values().join(" "))));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs ../shared"]
fn what_ltsa_rejects_gets_a_located_error_or_is_accepted_on_purpose() {
    let accepted = table("rejected.csv")
        .into_iter()
        .filter(|row| open(row).inspect_err(|error| assert!(error.span.is_some(), "{error}")).is_ok());
    // Curly quotes, a variable that is bound again, and ranges that use an earlier variable.
    let on_purpose = ["Filmina_3-msj_rendezvous", "blackbox-input15", "blackbox-input2", "src-input"];
    for (row, name) in accepted.zip_eq(on_purpose) {
        assert!(row["file"].ends_with(&format!("/{name}.lts")), "{row:?}");
    }
}
