//! Saving proofs and verifying them, as a user would.

use itertools::Itertools;

use crate::support::{Finished, Scratch, project, quipu};

fn saved(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.path(folder)).unwrap();
    entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).sorted().collect()
}

fn verify(scratch: &Scratch, model: &str, files: &[String], more: &[&str]) -> Finished {
    let files = files.iter().map(String::as_str);
    scratch.quipu(&["verify", model].into_iter().chain(files).chain(more.iter().copied()).collect_vec())
}

#[test]
fn every_saved_proof_of_the_cases_verifies() {
    let scratch = Scratch::with_cases();
    let models =
        saved(&scratch, "cases").into_iter().filter(|file| file.ends_with(".lts") && !file.contains("alternating"));
    let runs =
        models.map(|model| vec![model]).chain([vec!["cases/token_ring.lts".into(), "cases/token_ring.checks".into()]]);
    for (number, files) in runs.enumerate() {
        let folder = format!("proofs{number}");
        let mut arguments = vec!["check", "--engine", "flow", "--format", "csv", "--certificates", &folder];
        arguments.extend(files.iter().map(String::as_str));
        let proved = scratch.quipu(&arguments).records().iter().filter(|row| row["evidence"] == "certificate").count();
        let verified = verify(&scratch, &files[0], &saved(&scratch, &folder), &[]).exits(0);
        assert_eq!(verified.stdout.matches("verified").count(), proved, "{files:?}");
    }
}

#[test]
fn a_proof_fails_on_a_model_that_it_does_not_fit() {
    let scratch = Scratch::with_cases();
    let model = "cases/philosophers.lts";
    scratch.quipu(&["check", model, "-p", "deadlock_free", "-D", "N=4", "--certificates", "out"]).exits(0);
    let files = saved(&scratch, "out");
    verify(&scratch, model, &files, &[]).exits(0).prints("N=4");
    verify(&scratch, model, &files, &["-D", "LEFTY=0"]).exits(1).prints("rejected");
    verify(&scratch, "cases/three_tasks.lts", &files, &[]).exits(1).prints("rejected");
}

#[test]
fn a_proof_is_judged_by_the_models_own_wording_of_the_check() {
    let model = |limit| format!("P = (a -> b -> P). check Lead = always count(a) - count(b) <= {limit}");
    let scratch = Scratch::with("m.lts", model(1));
    scratch.quipu(&["check", "m.lts", "--only", "Lead", "--certificates", "out"]).exits(0);
    scratch.write("m.lts", model(0));
    verify(&scratch, "m.lts", &saved(&scratch, "out"), &[]).exits(1);
}

#[test]
fn a_contest_formula_is_verified_without_its_file() {
    let scratch = Scratch::with("net.pnml", crate::nets::files::plain());
    scratch.write("formulas.xml", crate::nets::formulas::file());
    scratch.quipu(&["check", "net.pnml", "formulas.xml", "--engine", "flow", "--certificates", "out"]);
    verify(&scratch, "net.pnml", &saved(&scratch, "out"), &[]).exits(0).prints("verified");
}

#[test]
fn what_is_no_certificate_is_bad_input() {
    let scratch = Scratch::with("m.lts", "P = (a -> P).");
    let texts = [
        ("{\n  \"format\": 3", "c.json:2:"),
        (r#"{"format":"quipu certificate","version":99}"#, "version 99"),
        ("", "not a certificate"),
    ];
    for (text, complaint) in texts {
        scratch.write("c.json", text);
        scratch.quipu(&["verify", "m.lts", "c.json"]).exits(2).says(complaint);
    }
}

/// If this fails, a change has renumbered the program. It then needs a new version and a migration.
#[test]
fn stored_certificates_of_version_1_still_verify() {
    let entries = std::fs::read_dir(project("tests/fixtures/certificates-1")).unwrap();
    let files =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "json").collect_vec();
    for file in &files {
        let models = ["lts", "pnml"].map(|extension| file.with_extension("").with_extension(extension));
        let model = models.iter().find(|model| model.exists()).unwrap();
        quipu(&["verify", model.to_str().unwrap(), file.to_str().unwrap()]).exits(0);
    }
    assert!(files.len() >= 10);
}

#[test]
fn a_proof_is_explained_in_the_models_names() {
    let scratch = Scratch::with("m.lts", "LOCK = (get -> HELD), HELD = (put -> LOCK).");
    let explained = scratch.quipu(&["check", "m.lts", "-p", "always count(get) - count(put) <= 1", "--explain"]);
    explained.exits(0).prints("count(get) - count(put) = at(HELD)");
}
