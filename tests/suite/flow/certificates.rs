//! Saving proofs and verifying them, as a user would.

use std::path::PathBuf;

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

/// The certificates in a folder of fixtures, each with its model.
fn fixtures(version: u32) -> Vec<[String; 2]> {
    let entries = std::fs::read_dir(project(&format!("tests/fixtures/certificates-{version}"))).unwrap();
    let files = entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "json");
    let with_model = |file: PathBuf| {
        let models = ["lts", "pnml"].map(|extension| file.with_extension("").with_extension(extension));
        [models.into_iter().find(|model| model.exists()).unwrap(), file].map(|path| path.display().to_string())
    };
    files.map(with_model).collect()
}

/// If this fails, a change has renumbered the program of version 1, or renamed a part of version 2.
#[test]
fn stored_certificates_of_every_version_still_verify() {
    for version in [1, 2] {
        let files = fixtures(version);
        for [model, file] in &files {
            quipu(&["verify", model, file]).exits(0);
        }
        assert!(files.len() >= 10);
    }
}

#[test]
fn a_proof_survives_a_change_in_the_order_of_processes_and_branches() {
    let model = |is_reversed: bool| {
        let listed = |parts: &[&str], between| {
            if is_reversed { parts.iter().rev().join(between) } else { parts.iter().join(between) }
        };
        let user = |me: usize| {
            let waits = listed(&[&format!("down{} -> IN", 1 - me), &format!("turn{me}[{me}] -> IN")], " | ");
            format!(
                "U{me} = (raise{me} -> give{me} -> TRY), TRY = ({waits}), IN = (enter{me} -> lower{me} -> U{me})
                     + {{turn{me}[{me}]}}. F{me} = ({}).",
                listed(&[&format!("down{me} -> F{me}"), &format!("raise{me} -> lower{me} -> F{me}")], " | ")
            )
        };
        let parts = listed(&["U0", "U1", "F0", "F1", "TURN", "ONE", "L", "R", "Held"], " || ");
        format!(
            "{} {}
             TURN = T[0], T[t:0..1] = ({}).
             property ONE = (enter0 -> lower0 -> ONE | enter1 -> lower1 -> ONE).
             L = (a -> b -> L). R = (b -> a -> R).
             counter Held up enter0, enter1 down lower0, lower1
             ||SYS = ({parts}).
             check Crossed = always count(a) == 0
             check Served = raise0 leads to enter0 assuming weak fairness
             bound Most = max count(enter0) + count(enter1) - count(lower0) - count(lower1)",
            user(0),
            user(1),
            listed(
                &["give0 -> T[1]", "give1 -> T[0]", "when (t == 0) turn0[0] -> T[0]", "when (t == 1) turn1[1] -> T[1]"],
                " | "
            )
        )
    };
    let scratch = Scratch::with("m.lts", model(false));
    scratch.write("reversed.lts", model(true));
    scratch.quipu(&["check", "m.lts", "--engine", "flow", "--certificates", "out"]).exits(0);
    let verified = verify(&scratch, "reversed.lts", &saved(&scratch, "out"), &[]).exits(0);
    assert_eq!(verified.stdout.matches("verified").count(), 5);
}

#[test]
fn a_proof_counts_only_for_the_verdict_that_was_saved() {
    let model =
        |open, check| format!("const OPEN = {open} P = (when (OPEN) a -> P | b -> P) + {{a}}. check Ready = {check}");
    for formula in ["ltl enabled(a)", "ctl enabled(a)"] {
        let scratch = Scratch::with("m.lts", model(1, formula));
        scratch.write("shut.lts", model(0, formula));
        scratch.write("other.lts", model(1, "ctl !enabled(a)"));
        scratch.quipu(&["check", "m.lts", "--engine", "flow", "--only", "Ready", "--certificates", "."]).exits(0);
        let mut old: serde_json::Value = serde_json::from_str(&scratch.read("Ready.json")).unwrap();
        old["version"] = 1.into();
        old.as_object_mut().unwrap().retain(|field, _| field != "verdict" && field != "names");
        scratch.write("old.json", old.to_string());
        for file in ["Ready.json", "old.json"] {
            scratch.quipu(&["verify", "m.lts", file]).exits(0).prints("holds");
            scratch.quipu(&["verify", "m.lts", file, "-D", "OPEN=0"]).exits(1).prints("it was saved as a proof that");
            scratch.quipu(&["verify", "other.lts", file]).exits(1);
        }
        scratch.quipu(&["verify", "shut.lts", "Ready.json"]).exits(1);
        // Version 1 has the very same file for a CTL formula that is violated.
        scratch.quipu(&["verify", "shut.lts", "old.json"]).exits(formula.starts_with("ltl").into());
    }
}

#[test]
fn a_bound_past_64_bits_is_proved_and_saved() {
    let net = r#"<pnml><net id="n"><place id="k"><initialMarking><text>1000000000000</text></initialMarking></place>
        <place id="p"><initialMarking><text>3</text></initialMarking></place><place id="q"/><transition id="t"/>
        <arc source="p" target="t"/><arc source="t" target="q"/></net></pnml>"#;
    let scratch = Scratch::with("n.pnml", net);
    let bound = "max 2000000000*tokens(k) + tokens(q)";
    scratch.quipu(&["check", "n.pnml", "-p", bound, "--engine", "flow", "--certificates", "out"]).exits(0);
    verify(&scratch, "n.pnml", &saved(&scratch, "out"), &[]).exits(0).prints("at most 2000000000000000000003");
}

#[test]
fn a_proof_is_explained_in_the_models_names() {
    let scratch = Scratch::with("m.lts", "LOCK = (get -> HELD), HELD = (put -> LOCK).");
    let explained = scratch.quipu(&["check", "m.lts", "-p", "always count(get) - count(put) <= 1", "--explain"]);
    explained.exits(0).prints("count(get) - count(put) = at(HELD)");
    let ring =
        quipu(&["check", "cases/token_ring.lts", "-D", "N=30", "-p", "error_free", "--engine", "flow", "--explain"]);
    assert!(ring.exits(0).prints("forall [i:").prints("sum [k:").stdout.len() < 1000);
}

#[test]
fn proofs_for_all_parameter_values_are_saved_explained_and_fail_on_a_faulty_model() {
    let expected =
        [("votes", "Agreement", "reject happens only when"), ("owner", "Alone", "a shortest counterexample")];
    for (model, check, explanation) in expected {
        let model = project(&format!("tests/fixtures/certificates-2/{model}.lts")).display().to_string();
        let (scratch, arguments) = (Scratch::default(), ["check", &model, "--only", check, "--engine", "flow"]);
        scratch.quipu(&[&arguments[..], &["--explain", "--certificates", "out"]].concat()).exits(0).prints(explanation);
        verify(&scratch, &model, &saved(&scratch, "out"), &[]).exits(0);
        verify(&scratch, &model, &saved(&scratch, "out"), &["-D", "SLACK=1"]).exits(1);
        scratch.quipu(&[&arguments[..], &["-D", "SLACK=1"]].concat()).exits(1);
    }
}

#[test]
fn a_true_lemma_is_assumed_and_saved_and_a_false_one_is_not() {
    let model = |lemma| {
        format!(
            "P = (a -> Q), Q = (b -> R), R = (c -> R). lemma Known = always {lemma}
                 check Ordered = always count(a) == 0 -> count(c) == 0
                 check Idle = always count(c) == 0"
        )
    };
    let scratch = Scratch::with("m.lts", model("count(c) == 0 || at(R) == 1"));
    let check = |name| {
        scratch.quipu(&["check", "m.lts", "--engine", "flow", "--only", name, "--explain", "--certificates", "out"])
    };
    check("Ordered").exits(0).prints("by a lemma");
    scratch.write("m.lts", model("at(R) == 0"));
    verify(&scratch, "m.lts", &["out/Ordered.json".into()], &[]).exits(0);
    check("Idle").exits(1);
}
