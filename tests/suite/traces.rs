//! Parameters, variables, channels and reactions, as reports and pictures show them.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Finished, Scratch};

fn check(model: &str, property: &str, more: &[&str]) -> Finished {
    let scratch = Scratch::with("m.lts", model);
    let mut finished =
        scratch.quipu(&[&["check", "m.lts", "--engine", "reach", "--jobs", "1", "-p", property], more].concat());
    finished.stdout = finished.stdout.lines().map(|line| line.split_whitespace().join(" ")).join("\n");
    finished.exits(1)
}

fn run(model: &str, property: &str) -> Value {
    serde_json::from_str::<Value>(&check(model, property, &["--format", "json"]).stdout).unwrap()["checks"][0]["runs"]
        [0]
    .take()
}

const SWAP: &str = "var A : 0..3 = 1
var B[i:0..1] : 0..3 = 2
P = (swap do {A = B[1], B[1] = A} -> (when (A == 3) go -> STOP | when (A == 0) go -> P)).";

#[test]
fn a_step_shows_each_variable_that_changes_and_a_deadlock_the_one_that_must() {
    check(SWAP, "deadlock_free", &[])
        .prints("1 swap P A = 2, B[1] = 1\n")
        .prints("waits for go (needs a change of A = 2)");
    let run = run(SWAP, "deadlock_free");
    assert_eq!(run["variables"], json!({"A": 1, "B[0]": 2, "B[1]": 2}));
    let step = &run["blocks"][0]["steps"][0];
    assert_eq!(
        step["changes"],
        json!([{"variable": "A", "from": 1, "to": 2}, {"variable": "B[1]", "from": 2, "to": 1}])
    );
    assert_eq!(step["moves"].as_array().unwrap().len(), 1);
}

#[test]
fn a_channel_shows_its_messages_however_it_is_lowered() {
    let model = |kind| {
        format!(
            "channel C size {kind} put send get recv\nP = (send[7] -> send[5] -> send[7] -> recv[7] -> STOP) + {{recv[5]}}.\n||S = (P || C)."
        )
    };
    for (kind, full, last) in [
        ("3", "7, 5, 7", "5, 7"),
        ("20", "7, 5, 7", "5, 7"),
        ("3 unordered", "7 ×2, 5", "7, 5"),
        ("any unordered", "7 ×2, 5", "7, 5"),
    ] {
        check(&model(kind), "deadlock_free", &[])
            .prints(&format!("3 send.7 P C = [{full}]\n4 recv.7 P C = [{last}]\n"));
        let messages = last.split(", ").map(|message| json!({"message": message, "count": 1})).collect_vec();
        let held = json!([{"channel": "C", "messages": messages}]);
        assert_eq!(run(&model(kind), "deadlock_free")["blocks"][0]["steps"][3]["changes"], held, "{kind}");
    }
}

const FLUSH: &str = "W = (take -> HELD), HELD = (on flush -> W).
LAMP = (on flush -> LIT), LIT = STOP.
BOSS = (when (at(HELD) == 3) flush -> STOP).
counter Taken up take reset flush
||S = (copies(3) W || LAMP || BOSS || Taken).";

#[test]
fn reactions_and_resets_are_shown_apart_from_those_that_take_the_step() {
    check(FLUSH, "always count(flush) == 0", &[])
        .prints("4 flush BOSS Taken(-3) 1 LAMP: LAMP -> STOP, 3 of W: HELD -> W");
    let run = run(FLUSH, "always count(flush) == 0");
    let step = run["blocks"].as_array().unwrap().last().unwrap()["steps"].as_array().unwrap().last().unwrap();
    assert_eq!(step["reactions"][1], json!({"process": "W", "copies": 3, "from": "HELD", "to": "W"}));
    assert_eq!(step["changes"], json!([{"counter": "Taken", "from": 3, "to": 0}]));
}

#[test]
fn a_repetition_with_resets_ends_with_the_right_values() {
    let scratch =
        Scratch::with("m.lts", "counter C = 5 up add reset clear\nP = (add -> P | clear -> P).\n||S = (P || C).");
    let trace = "(clear add add)^1000000000000 add";
    let shown =
        scratch.quipu(&["replay", "m.lts", "--trace", trace, "--watch", "tokens(C) + count(clear)"]).exits(0).stdout;
    let lines = shown.lines().map(|line| line.split_whitespace().join(" ")).collect_vec();
    assert!(lines.contains(&"3000000000001 add P C(+1) 1000000000003".into()), "{shown}");
    let watches = ["--watch=tokens(C)"; 9];
    scratch.quipu(&[&["replay", "m.lts", "--trace", "add"][..], &watches].concat()).exits(2).says("at most 8");
}

#[test]
fn a_trace_names_the_values_of_parameters() {
    let model = "param N, F assume N > F && F >= 1\nP = (go -> STOP).\n||S = (copies(N - F) P).";
    let property = "always count(go) <= 1";
    let run = run(model, property);
    let [n, f] = ["N", "F"].map(|name| run["parameters"][name].as_i64().unwrap());
    assert!(n - f >= 2 && run["copies"]["P"] == n - f, "{run}");
    let note = check(model, property, &["--format", "csv"]).records().remove(0).remove("note").unwrap();
    assert!(note.starts_with("with N = ") && note.contains(", F = ") && note.ends_with("copies of P"), "{note}");
    Scratch::with("m.lts", model).quipu(&["draw", "m.lts", "--format", "dot"]).exits(0).prints("copies(N - F) P");
}

#[test]
fn pictures_have_no_part_of_the_lowering() {
    let scratch = Scratch::with("swap.lts", SWAP);
    let dot = scratch.quipu(&["draw", "swap.lts", "--format", "dot"]).exits(0).prints("var B[1]").stdout;
    assert_eq!((dot.matches("subgraph").count(), dot.matches(r#"[label="swap"];"#).count()), (2, 1), "{dot}");
    scratch.write("flush.lts", FLUSH);
    let dot = scratch.quipu(&["draw", "flush.lts", "--format", "dot"]).exits(0).prints("reset").stdout;
    assert_eq!(dot.matches("on flush").count(), 2, "{dot}");
    scratch.quipu(&["check", "swap.lts", "--html", "swap.html"]).exits(1);
    assert!(scratch.read("swap.html").contains("var A"));
}
