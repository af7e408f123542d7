//! `compare` and `merge`.

use itertools::Itertools;

use crate::support::{Record, Scratch, project, records};

const RING: &str = "const N = 2
RING = AT[0], AT[i:0..N-1] = (hop[i] -> AT[(i+1)%N]).
bound Gap = max count(hop[0]) - count(hop[1])
";

fn folder() -> Scratch {
    let scratch = Scratch::with("models/ring.lts", RING);
    scratch.write("models/deep/Stops Here.LTS", "const N = 1\nP = (a -> STOP).");
    scratch
}

/// What must not depend on how a batch was run.
fn answers(rows: &[Record]) -> Vec<String> {
    rows.iter()
        .map(|row| {
            ["model", "options", "engine", "check", "verdict", "value"].map(|column| &row[column]).iter().join("|")
        })
        .sorted()
        .collect()
}

fn compare<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["compare", "models", "--engine", "auto,reach", "-D", "N=2,3"], more].concat()
}

#[test]
fn a_bad_file_costs_one_row_for_each_run() {
    let scratch = folder();
    scratch.write("models/broken.lts", "const N = 1\nP = (a -> ");
    scratch.write("models/._ring.lts", [0, 5, 22, 7]);
    let rows = scratch.quipu(&compare(&["--format", "csv"])).exits(3).says("no disagreement").records();
    assert_eq!(rows.len(), 4 * (1 + 2 + 3));
    let errors = rows.iter().filter(|row| row["verdict"] == "error").collect_vec();
    assert_eq!(errors.len(), 4);
    assert!(errors[0]["note"].starts_with("models/broken.lts:2:"), "{errors:?}");
    assert!(rows.iter().all(|row| row["peak_mib"].parse::<f64>().unwrap() > 0.0));
}

#[test]
fn a_wrong_expected_answer_is_loud() {
    let scratch = folder();
    let manifest = "model,properties,options,check,verdict,value\nring.lts,,-D N=3,Gap,holds,VALUE\nring.lts,,-D N=3,deadlock_free,holds,\n";
    scratch.write("models/expected.csv", manifest.replace("VALUE", "1"));
    scratch
        .quipu(&["compare", "models/expected.csv", "--engine", "reach"])
        .exits(0)
        .prints("2 expected answers confirmed");
    scratch.write("models/expected.csv", manifest.replace("VALUE", "2"));
    let finished = scratch.quipu(&compare(&["--expected", "./models/expected.csv"])).exits(1);
    finished.prints("DISAGREEMENT models/ring.lts -D N=3: Gap: auto says 1, reach says 1, expected 2");
    scratch.write("models/expected.csv", manifest.replace("VALUE", "2").replace("Gap", "Gaps"));
    scratch.quipu(&compare(&["--expected", "models/expected.csv"])).says("expected for `Gaps`").says("mean `Gap`?");
}

#[test]
fn a_spreadsheet_s_manifest_reads_like_a_clean_one() {
    let scratch = folder();
    let run = |contents: &[u8]| {
        scratch.write("list.CSV", contents);
        scratch.quipu(&["compare", "list.CSV", "--engine", "reach", "--format", "csv"])
    };
    let clean = answers(&run(b"model,options,check,value\nmodels/ring.lts,\"-D N=2,3\",Gap,1\n").exits(0).records());
    assert_eq!(clean.len(), 2);
    let saved =
        "\u{feff}My runs;;;\r\n;;;\r\n Value ;Check;Model;Options;\r\n1,0;Gap; models\\ring.lts ;'-D N=2,3;\r\n;;;\r\n";
    let wide = saved.replace(';', "\t").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    for variant in [saved.as_bytes(), &wide] {
        assert_eq!(answers(&run(variant).exits(0).says("2 expected answers confirmed").records()), clean);
    }
    run(b"model,options\nmodels/ring.lts,-D N=2,3\n").exits(2).says("list.CSV:2:1").says("more cells");
    run(b"model;check;value\nmodels/ring.lts;Gap;1.000\n").exits(2).says("`1.000`");
    run(b"model,options\nmodels/ring.lts,--csv x\n").exits(2).says("in `options`");
    run(b"```\nmodel,check\nmodels/ring.lts,Gap\n```\n").exits(0);
    run(b"model,check\nmodels/ring.lts,Gap\0\n").exits(3).prints("cannot be passed");
    run(b"").exits(2).says("`model` column");
}

#[test]
fn results_are_replaced_only_on_request() {
    let scratch = folder();
    scratch.write("out.csv", "precious");
    scratch.quipu(&compare(&["--csv", "out.csv"])).exits(2).says("--overwrite");
    scratch.quipu(&compare(&["--csv", "out.csv", "--resume"])).exits(2);
    assert_eq!(scratch.read("out.csv"), "precious");
    scratch.quipu(&compare(&["--csv", "out.csv", "--overwrite"])).exits(0);
    let whole = scratch.read("out.csv");
    scratch.write("models/ring.lts", RING.replace("hop[1]", "hop[0]"));
    scratch.quipu(&compare(&["--csv", "out.csv", "--resume"])).exits(2).says("this batch lacks");
    assert_eq!(scratch.read("out.csv"), whole);
}

#[test]
fn a_batch_resumes_from_wherever_its_file_was_cut() {
    let scratch = folder();
    scratch.quipu(&compare(&["--csv", "whole.csv"])).exits(0);
    let whole = scratch.read("whole.csv");
    let line_ends = whole.match_indices('\n').map(|(at, _)| at).collect_vec();
    for cut in [
        0,
        20,
        line_ends[0],
        line_ends[2] + 1,
        line_ends[3] + 1,
        line_ends[13] - 1,
        line_ends[13],
        whole.len() - 30,
        whole.len(),
    ] {
        scratch.write("cut.csv", &whole[..cut]);
        scratch.quipu(&compare(&["--csv", "cut.csv", "--resume", "--parallel", "2"])).exits(0);
        let resumed = scratch.read("cut.csv");
        assert_eq!(answers(&records(&resumed)), answers(&records(&whole)), "cut at {cut}");
        assert!(cut <= line_ends[2] || resumed.starts_with(&whole[..line_ends[2]]), "the first run was done again");
    }
}

#[test]
fn an_interrupted_run_leaves_no_row() {
    let scratch = folder();
    let script = "set -m; mkfifo z.lts; quipu compare models z.lts --engine reach --csv out.csv & exec 3>z.lts; kill -INT $!; wait $!";
    scratch.shell(script).exits(3).says("1 run to go");
    assert_eq!(records(&scratch.read("out.csv")).len(), 5);
}

#[test]
fn a_merge_has_every_row_once() {
    let scratch = folder();
    let whole = scratch.quipu(&compare(&["--format", "csv"])).exits(0).records();
    for part in ["1", "2", "3"] {
        scratch.quipu(&compare(&["--shard", &format!("{part}/3"), "--csv", &format!("{part}.csv")])).exits(0);
    }
    let merged = scratch.quipu(&["merge", "3.csv", "1.csv", "2.csv", "--format", "csv"]).exits(0).records();
    assert_eq!(answers(&merged), answers(&whole));
    scratch.quipu(&["merge", "1.csv", "3.csv", "--csv", "all.csv"]).exits(2).says("missing for 2 of the 8 runs: 3, 4");
    assert!(!scratch.path("all.csv").exists());
    scratch.quipu(&["merge", "1.csv", "2.csv", "3.csv", "2.csv"]).exits(2).says("repeated");
    scratch.write("short.csv", scratch.read("2.csv").lines().dropping_back(1).join("\n"));
    scratch.quipu(&["merge", "1.csv", "short.csv", "3.csv"]).exits(2).says("missing for 1 of the 8 runs: 4");
    scratch.quipu(&compare(&["--shard", "2/3", "--timeout", "59", "--csv", "other.csv"])).exits(0);
    scratch.quipu(&["merge", "1.csv", "other.csv", "3.csv"]).exits(2).says("different batches");
    scratch.quipu(&compare(&["--shard", "0/3"])).exits(2).says("from 1 to N");
}

/// The stored file must never be regenerated: it stands for results that users have kept.
#[test]
fn stored_results_of_format_1_are_still_resumed_and_merged() {
    let stored = std::fs::read_to_string(project("tests/fixtures/results-1.csv")).unwrap();
    let scratch = folder();
    scratch.write("stored.csv", &stored);
    scratch.quipu(&compare(&["--csv", "stored.csv", "--resume"])).exits(0).says("8 of 8 runs are done");
    assert_eq!(scratch.read("stored.csv"), stored);
    scratch.write("cut.csv", stored.lines().take(7).join("\n"));
    scratch.quipu(&compare(&["--csv", "cut.csv", "--resume"])).exits(0).says("of 8 runs are done");
    assert_eq!(answers(&records(&scratch.read("cut.csv"))), answers(&records(&stored)));
    scratch.quipu(&compare(&["--shard", "1/2", "--csv", "new.csv"])).exits(0);
    let is_new = |line: &&str| scratch.read("new.csv").contains(line.rsplit(',').nth(2).unwrap());
    scratch
        .write("old.csv", stored.lines().take(1).chain(stored.lines().skip(1).filter(|line| !is_new(line))).join("\n"));
    scratch.quipu(&["merge", "old.csv", "new.csv"]).exits(0).prints("no disagreement");
    scratch.write("floats.csv", stored.replacen(",holds,1,", ",holds,1.0,", 1).replace(",1\n", ",1.0\n"));
    scratch.quipu(&["merge", "floats.csv"]).exits(0);
    scratch.write("edited.csv", stored.replacen("deadlock_free,violated", "deadlock_free,holds", 1));
    scratch.quipu(&["merge", "edited.csv"]).exits(1).prints("auto says holds, reach says violated");
    scratch.write("later.csv", stored.replace(",1\n", ",2\n"));
    scratch.quipu(&["merge", "later.csv"]).exits(2).says("format 2");
}

#[test]
fn resuming_replaces_a_batch_s_page_and_no_other_file() {
    let scratch = folder();
    scratch.write("NOTES", "precious");
    scratch.quipu(&compare(&["--csv", "new.csv", "--html", "NOTES", "--resume"])).exits(2).says("NOTES exists");
    assert_eq!(scratch.read("NOTES"), "precious");
    for _ in 0..2 {
        scratch.quipu(&compare(&["--csv", "new.csv", "--html", "page.html", "--resume"])).exits(0);
    }
}

/// Starts a batch whose last run waits on a pipe, and names the two processes `$batch` and `$child`.
const WAITING: &str = "mkfifo z.lts; quipu compare models z.lts --engine reach --csv out.csv & batch=$!
    exec 3>z.lts; child=$(cat /proc/$batch/task/*/children)";

#[test]
fn a_running_batch_s_file_is_not_replaced() {
    let scratch = folder();
    let others = "quipu check models/ring.lts --csv out.csv; first=$?; quipu compare models --csv out.csv --overwrite";
    let script = format!("{WAITING}; {others}; echo statuses $first $?; exec 3>&-; wait $batch");
    scratch.shell(&script).prints("statuses 2 2").says("a batch is writing to it");
    assert_eq!(records(&scratch.read("out.csv")).len(), 6);
}

#[test]
fn a_run_that_a_signal_ended_is_done_again() {
    for signal in ["TERM", "KILL"] {
        let scratch = folder();
        scratch.shell(&format!("{WAITING}; kill -{signal} $child; wait $batch")).exits(3);
        let again = "timeout 60 sh -c 'echo \"P = (a -> P).\" >z.lts' >/dev/null 2>&1 &
            quipu compare models z.lts --engine reach --csv out.csv --resume";
        scratch.shell(again).exits(0).says("2 of 3 runs are done");
        assert_eq!(records(&scratch.read("out.csv")).len(), 7);
    }
}

#[test]
fn a_batch_that_filled_the_disk_resumes_to_the_same_answers() {
    let scratch = folder();
    let whole = scratch.quipu(&compare(&["--format", "csv"])).exits(0).records();
    let script = format!("trap '' XFSZ; ulimit -f 1; quipu {}", compare(&["--csv", "out.csv"]).join(" "));
    scratch.shell(&script).exits(2).says("cannot write out.csv");
    scratch.quipu(&compare(&["--csv", "out.csv", "--resume"])).exits(0);
    assert_eq!(answers(&records(&scratch.read("out.csv"))), answers(&whole));
}

#[test]
fn a_run_ends_with_its_batch() {
    for signal in ["HUP", "KILL"] {
        // The pipe breaks once its reader has gone. One that lived on would read the spaces for a minute.
        let script = format!(
            "{WAITING}; kill -{signal} $batch; trap '' PIPE
            for try in $(seq 300); do echo ' ' >&3 || exit 0; sleep 0.1; done; exit 1"
        );
        folder().shell(&script).exits(0);
    }
}

#[test]
fn a_run_s_peak_is_its_own_however_large_the_batch() {
    let scratch = folder();
    let sizes = (2..2002).join(",");
    let peak = |more: &[&str]| {
        let rows =
            scratch.quipu(&[&["compare", "models/ring.lts", "--engine", "reach", "--format", "csv"], more].concat());
        rows.exits(0).records()[0]["peak_mib"].parse::<f64>().unwrap()
    };
    // Each of these instances holds a copy of the long property.
    let property = format!("always count(hop) >= 0 /* {} */", "x".repeat(20_000));
    let among_many = peak(&["-p", &property, "-D", &format!("N={sizes}"), "--shard", "1/2000"]);
    assert!(among_many < peak(&["-p", &property]) + 10.0, "{among_many}");
}

#[test]
fn a_range_gives_each_of_its_values() {
    let scratch = folder();
    let run = |values| {
        scratch.quipu(&[
            "compare",
            "models/ring.lts",
            "--only",
            "Gap",
            "--engine",
            "reach",
            "-D",
            values,
            "--format",
            "csv",
        ])
    };
    let rows = run("N=2..4,7").exits(0).records();
    assert_eq!(rows.iter().map(|row| &row["options"][4..]).join(" "), "N=2 N=3 N=4 N=7");
    run("N=4..2").exits(2).says("is empty");
    run("N=1..2000000000").exits(2).says("more than 1000000");
}

#[test]
fn sizes_grow_until_each_engine_s_first_miss() {
    // From size 7 on, the flow engine is asked what it cannot decide without refinements.
    let model = "const N = 2\nconst M = 1 / (N < 20)\nP = (a -> b -> P).\nQ = (when (N >= 7) b -> a -> Q) + {a}.
        check Still = always count(a) == 0";
    let scratch = Scratch::with("m.lts", model);
    let all = "connectivity,traps,guards,order,cuts,divisibility";
    let command = |more: &[&str]| {
        scratch.quipu(
            &[&["compare", "m.lts", "--only", "Still", "-D", "N=2..", "--without", all, "--timeout", "2"], more]
                .concat(),
        )
    };
    let summary = command(&["--csv", "out.csv", "--html", "out.html"]).exits(0).stdout;
    assert!(summary.lines().any(|line| line.split_whitespace().join(" ") == "m.lts -D N=… 6 16"), "{summary}");
    let whole = scratch.read("out.csv");
    let sizes = |engine| {
        records(&whole).iter().filter(|row| row["engine"] == engine).map(|row| row["options"][6..].to_owned()).join(" ")
    };
    assert_eq!((sizes("flow"), sizes("reach")), ("2 3 4 6 8".into(), "2 3 4 6 8 12 16 24".into()));
    scratch.quipu(&["merge", "out.csv"]).exits(0);
    scratch.write("cut.csv", whole.lines().take(8).join("\n"));
    scratch.quipu(&["merge", "cut.csv"]).exits(2).says("rows are missing");
    command(&["--csv", "cut.csv", "--resume"]).exits(0).says("7 of 8 runs are done");
    assert_eq!(answers(&records(&scratch.read("cut.csv"))), answers(&records(&whole)));
    command(&["-D", "M=1.."]).exits(2).says("only one constant can grow");
}

#[test]
fn each_list_of_refinements_is_a_run_with_its_work() {
    let scratch = Scratch::with("m.lts", "P = (a -> b -> P). Q = (b -> a -> Q). check Still = always count(a) == 0");
    let run =
        |more: &[&str]| scratch.quipu(&[&["compare", "m.lts", "--only", "Still", "--format", "csv"], more].concat());
    let rows = run(&["--without", "none", "--without", "order,traps", "--without", "traps,order"])
        .exits(0)
        .says("flow without traps,order")
        .records();
    assert_eq!(
        rows.iter().map(|row| format!("{}/{}", row["engine"], row["without"])).join(" "),
        "flow/ flow/traps,order reach/"
    );
    assert!(
        rows[0]["rounds"].parse::<u64>().unwrap() > 0
            && rows[0]["lemmas"].contains('=')
            && !rows[0]["proof_steps"].is_empty(),
        "{rows:?}"
    );
    run(&["--without", "trap"]).exits(2).says("none of");
    run(&["--without", "traps", "--engine", "reach"]).exits(2).says("flow engine");
}

const SPLIT: &str = "P = (a -> P | b -> a -> P).
check Equal = always count(a) == 2 * count(b)
check Follows = always count(b) <= count(a) + 1
check Branching = ctl AG EF EX enabled(b)
bound Many = max count(a)";

#[test]
fn solvers_agree_with_the_exact_search() {
    // Debian has no SCIP.
    let has_scip = Scratch::default().shell("command -v scip").status == 0;
    let solvers = if has_scip { "highs,cbc,glpk,z3,scip" } else { "highs,cbc,glpk,z3" };
    let scratch = Scratch::with("m.lts", SPLIT);
    scratch
        .quipu(&["compare", "m.lts", "--engine", "auto", "--solver", solvers, "--csv", "out.csv", "--html", "out.html"])
        .exits(0)
        .prints("exactly feasible");
    let rows = records(&scratch.read("out.csv"));
    for solver in solvers.split(',') {
        let said = |check: &str| {
            let own = rows.iter().filter(|row| row["engine"] == solver && row["check"] == check);
            own.map(|row| format!("{}{}/{}", row["verdict"], row["status"], row["exact"])).dedup().join(" ")
        };
        let many = if solver == "z3" { "feasible/feasible" } else { "unbounded/feasible" };
        assert_eq!(
            ["Equal", "Follows", "Branching", "Many"].map(said),
            ["feasible/feasible", "infeasible/infeasible", "skipped/", many],
            "{solver}"
        );
        assert!(scratch.read("out.html").contains(&format!("Each program by {solver}")));
    }
    assert!(!scratch.path("findings").exists());
}

#[test]
fn a_solver_that_is_wrong_is_a_finding_and_no_verdict() {
    let scratch = Scratch::with("m.lts", SPLIT);
    scratch.write("bin/scip", "#!/bin/sh\necho 'SCIP Status        : problem is solved [infeasible]'");
    let script = "chmod +x bin/scip; PATH=$PWD/bin:$PATH quipu compare m.lts --only Equal --only Follows --solver scip --csv out.csv";
    let summary = scratch.shell(script).exits(1).prints("no disagreement, 2 FINDINGS about solvers").stdout;
    let rows = records(&scratch.read("out.csv"));
    let wrong = rows.iter().find(|row| !row["program_file"].is_empty()).unwrap();
    assert!(
        summary.contains(&format!("scip says infeasible, but it is feasible: {}", wrong["program_file"])),
        "{summary}"
    );
    assert!(scratch.read(&wrong["program_file"]).contains("check Equal"));
    assert!(rows.iter().filter(|row| row["check"] == "Equal").all(|row| row["verdict"] != "holds"));
    scratch.quipu(&["merge", "out.csv"]).exits(1).prints("FINDING m.lts");
}

#[test]
fn a_missing_solver_is_an_error_before_any_run() {
    let scratch = Scratch::with("m.lts", SPLIT);
    let script = "quipu=$(command -v quipu); PATH=/nowhere $quipu compare m.lts --solver highs,glpk --csv out.csv";
    scratch.shell(script).exits(2).says("`glpsol` cannot be run").says("glpk-utils");
    assert!(!scratch.path("out.csv").exists());
}

#[test]
fn shards_under_gnu_parallel_share_the_default_memory() {
    let slow = "P = (a -> b -> P).\n||ALL = forall [i:1..400000] p[i]:P.";
    let command = "SLURM_MEM_PER_NODE=8 PARALLEL_SEQ=1 quipu compare m.lts --engine reach --shard 1/2 --format csv";
    let shards = std::thread::available_parallelism().unwrap().get().min(2);
    Scratch::with("m.lts", slow).shell(command).exits(3).prints(&format!("memory limit of {} MiB", 4 / shards));
}
