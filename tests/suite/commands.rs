//! `check` and `explore` as users meet them: formats, statuses, limits and files.

use std::io::Read;
use std::process::{Command, Stdio};

use crate::support::{BINARY, Scratch, records};

const DOOR: &str = "DOOR = (open -> close -> DOOR).
check Balanced = always count(open) - count(close) <= 1
check Shut = always count(open) == 0
bound Deficit = min count(close) - count(open) - 4
";

/// Far more states than any machine can search.
const VAST: &str =
    "P = Q[0], Q[i:0..9] = (step -> Q[(i+1)%10] | skip -> Q[(i+3)%10]).\n||ALL = forall [i:1..40] p[i]:P.";

#[test]
fn the_status_follows_the_worst_verdict() {
    let scratch = Scratch::with("door.lts", DOOR);
    scratch.quipu(&["check", "door.lts", "--only", "Balanced", "--only", "deadlock_free"]).exits(0).prints("2 hold");
    scratch.quipu(&["check", "door.lts"]).exits(1).prints("4 hold, 1 violated");
    scratch.quipu(&["check", "door.lts", "--only", "Balancd"]).exits(2).says("did you mean `Balanced`?");
    scratch.quipu(&["check", "absent.lts"]).exits(2).says("absent.lts");
    for bad in [["-D", "N"], ["--timeout", "-1"], ["--timeout", "NaN"], ["--jobs", "0"], ["--memory", "0"]] {
        scratch.quipu(&["check", "door.lts", bad[0], bad[1]]).exits(2).says(bad[0]);
    }
}

#[test]
fn every_format_gives_the_same_answers() {
    let scratch = Scratch::with("door.lts", DOOR);
    let run = |format| scratch.quipu(&["check", "door.lts", "--engine", "reach", "--format", format]).exits(1);
    let csv = run("csv");
    assert!(csv.stdout.starts_with(
        "model,target,check,verdict,value,engine,evidence,variables,constraints,states,seconds,trace,note\n"
    ));
    let json: serde_json::Value = serde_json::from_str(&run("json").stdout).unwrap();
    let rows = csv.records();
    assert_eq!(rows.len(), 5);
    for (row, entry) in rows.iter().zip(json["checks"].as_array().unwrap()) {
        assert_eq!(
            (&entry["check"], &entry["verdict"]),
            (&row["check"].as_str().into(), &row["verdict"].as_str().into())
        );
    }
    assert_eq!((rows[3]["evidence"].as_str(), rows[4]["value"].as_str()), ("trace", "-5"));
    assert_eq!(json["checks"][3]["runs"][0]["blocks"][0]["steps"][0]["moves"][0]["process"], "DOOR");
    run("mcc").prints("FORMULA Balanced TRUE TECHNIQUES").prints("FORMULA Shut FALSE").prints("FORMULA Deficit -5");
}

#[test]
fn explore_prints_its_columns() {
    let finished = Scratch::with("door.lts", DOOR).quipu(&["explore", "door.lts", "--format", "csv"]).exits(0);
    finished.prints("model,target,states,transitions,deadlock,error,seconds\ndoor.lts,DOOR,2,2,no,no,");
}

#[test]
fn no_cell_starts_a_formula() {
    let scratch = Scratch::with("=door.lts", DOOR);
    let rows = scratch.quipu(&["check", "=door.lts", "--format", "csv", "--only", "Deficit"]).exits(0).records();
    assert_eq!((rows[0]["model"].as_str(), rows[0]["value"].as_str()), ("'=door.lts", "-5"));
    scratch.write("stop.lts", r#"P = ("a;=1+1;" -> STOP)."#);
    let text = scratch.quipu(&["check", "stop.lts", "--format", "csv"]).exits(1).stdout;
    assert!(text.contains("a;'=1+1;") && !text.contains(";="), "{text}");
}

#[test]
fn a_deadlock_says_who_waits_and_an_error_who_fails() {
    let scratch = Scratch::with("stuck.lts", "P = (a -> b -> P).\nQ = (b -> a -> Q).");
    scratch.quipu(&["check", "stuck.lts"]).exits(1).prints("P waits for a (needs Q)");
    scratch.write("wrong.lts", "P = (a -> a -> b -> P).\nproperty TURNS = (a -> b -> TURNS).\n||S = (P || TURNS).");
    scratch.quipu(&["check", "wrong.lts"]).exits(1).prints("property TURNS does not allow a");
}

#[test]
fn a_trace_names_its_copies() {
    let scratch = Scratch::with("pool.lts", "W = (take -> give -> W).\n||POOL = (copies(any) W).");
    let check = |format| {
        scratch
            .quipu(&["check", "pool.lts", "-p", "always count(take) - count(give) <= 2", "--format", format])
            .exits(1)
    };
    check("text").prints("copies of W").prints("W#1");
    assert!(check("csv").records()[0]["note"].ends_with("copies of W"));
}

#[test]
fn explore_counts_past_64_bits_and_sees_that_a_model_is_unbounded() {
    let scratch = Scratch::with("bits.lts", "P = (a -> b -> P).\n||ALL = forall [i:1..70] p[i]:P.");
    let (states, transitions) = (1_u128 << 70, 70_u128 << 70);
    scratch.quipu(&["explore", "bits.lts"]).exits(0).prints(&format!("{states}\ntransitions  {transitions}\n"));
    scratch.quipu(&["explore", "bits.lts", "--format", "json"]).exits(0).prints(&format!("\"states\":{states},"));
    scratch.quipu(&["explore", "bits.lts", "--engine", "flow"]).exits(2).says("auto, reach, symbolic");
    scratch.write("heap.lts", "P = (a -> b -> P).\ncounter Heap = 0 up a\n||ALL = (P || Heap).");
    let row = scratch.quipu(&["explore", "heap.lts", "--format", "csv"]).exits(0).records().remove(0);
    assert_eq!([&row["states"], &row["deadlock"]], ["inf", "unknown"]);
}

#[test]
fn limits_leave_a_row_for_every_check() {
    let scratch = Scratch::with("vast.lts", VAST);
    scratch.quipu(&["explore", "vast.lts", "--engine", "reach", "--timeout", "0.05"]).exits(3).says("--timeout");
    scratch.quipu(&["explore", "vast.lts", "--engine", "reach", "--memory", "40"]).exits(3).says("--memory");
    scratch
        .write("slow.lts", "P = (a -> b -> P).\n||ALL = forall [i:1..400000] p[i]:P.\ncheck Few = always count(p) < 9");
    let rows = scratch.quipu(&["check", "slow.lts", "--timeout", "0.001", "--format", "csv"]).exits(3).records();
    assert_eq!(rows.iter().map(|row| &row["check"]).collect::<Vec<_>>(), ["deadlock_free", "error_free", "Few"]);
    assert!(rows.iter().all(|row| row["verdict"] == "unknown" && row["note"].contains("--timeout")), "{rows:?}");
}

#[test]
fn many_checks_fit_a_small_address_space() {
    let script = "ulimit -v 700000; quipu check cases/token_ring.lts cases/token_ring.checks -D N=30 --jobs 2";
    Scratch::with_cases().shell(script).exits(1).prints("6 hold, 1 violated");
    let scratch = Scratch::with("door.lts", DOOR);
    scratch.shell("ulimit -v 262144; quipu check door.lts").exits(1).prints("4 hold, 1 violated");
    scratch.write("vast.lts", VAST);
    scratch.shell("ulimit -v 200000; quipu explore vast.lts --engine reach --memory 9000").exits(3).says("ulimit");
    scratch.shell("SLURM_MEM_PER_NODE=80 quipu explore vast.lts --engine reach").exits(3).says("limit of 40 MiB");
}

#[test]
fn an_interrupt_still_gives_a_report() {
    let scratch = Scratch::default();
    // Opening the pipe for writing waits until quipu reads it, by when it has its handler.
    let script = "set -m; mkfifo m.lts; quipu check m.lts --format csv & exec 3>m.lts; kill -INT $!; wait $!";
    scratch.shell(script).exits(3).prints("interrupted");
}

#[test]
fn a_failed_run_leaves_earlier_output_alone() {
    let scratch = Scratch::with("door.lts", DOOR);
    scratch.quipu(&["check", "door.lts", "--csv", "out.csv", "--html", "out.html"]).exits(1);
    let earlier = (scratch.read("out.csv"), scratch.read("out.html"));
    assert_eq!(records(&earlier.0).len(), 5);
    scratch.quipu(&["check", "door.lts", "-p", "always (", "--csv", "out.csv", "--html", "out.html"]).exits(2);
    assert_eq!((scratch.read("out.csv"), scratch.read("out.html")), earlier);
    scratch.quipu(&["check", "door.lts", "--csv", "./door.lts"]).exits(2).says("would replace an input");
    scratch.quipu(&["check", "door.lts", "--csv", "absent/out.csv"]).exits(2).says("cannot write");
    assert_eq!(scratch.read("door.lts"), DOOR);
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn colour_is_for_those_who_want_it() {
    let scratch = Scratch::with("door.lts", DOOR);
    let is_coloured =
        |settings| scratch.shell(&format!("env -u NO_COLOR {settings} quipu check door.lts")).stdout.contains('\x1b');
    assert_eq!(["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(is_coloured), [false, true, false]);
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let scratch = Scratch::with("door.lts", DOOR);
    for (arguments, status) in [(["check", "door.lts"], 1), (["completions", "bash"], 0), (["draw", "door.lts"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(BINARY);
        let mut child = command
            .args(arguments)
            .current_dir(scratch.path(""))
            .stdout(writer)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut complaint = String::new();
        child.stderr.take().unwrap().read_to_string(&mut complaint).unwrap();
        assert_eq!((child.wait().unwrap().code(), complaint.as_str()), (Some(status), ""));
    }
}

#[test]
fn completions_and_manual_pages_know_the_options() {
    let scratch = Scratch::default();
    scratch
        .shell("quipu completions bash > quipu.bash && source quipu.bash && complete -p quipu")
        .exits(0)
        .prints("_quipu");
    scratch.quipu(&["man"]).exits(0).prints(".TH quipu 1");
    scratch.quipu(&["man", "check"]).exits(0).prints(r"\-\-counterexamples");
}

#[test]
fn an_output_that_fails_costs_no_other() {
    let scratch = Scratch::with("door.lts", DOOR);
    let script = "mkdir -p proofs/deadlock_free.json
        quipu check door.lts --engine flow --csv kept.csv --html kept.html --certificates proofs >/dev/full";
    scratch.shell(script).exits(2).says("standard output").says("deadlock_free.json");
    assert_eq!(records(&scratch.read("kept.csv")).len(), 5);
    assert!(scratch.read("kept.html").contains("Deficit") && scratch.read("proofs/Balanced.json").contains("Balanced"));
    scratch.shell("quipu check door.lts --csv /dev/full --html page.html").exits(2).prints("4 hold");
    assert!(scratch.read("page.html").contains("Deficit"));
    scratch.shell("quipu explore door.lts --csv counts.csv >/dev/full").exits(2);
    assert_eq!(records(&scratch.read("counts.csv"))[0]["states"], "2");
    scratch.shell("quipu compare door.lts --format csv --csv all.csv --html all.html >/dev/full").exits(2);
    assert_eq!(records(&scratch.read("all.csv")).len(), 10);
    assert!(scratch.read("all.html").contains("no disagreement"));
}
