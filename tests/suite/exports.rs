//! `quipu export`.

use itertools::Itertools;

use crate::support::{Record, Scratch, project, quipu, records};

#[test]
fn the_same_input_gives_the_same_bytes() {
    for format in ["lp", "mps", "smt2"] {
        let run =
            || quipu(&["export", "cases/philosophers.lts", "-p", "deadlock_free", "--format", format]).exits(0).stdout;
        assert_eq!(run(), run());
    }
}

#[test]
fn several_programs_need_a_directory() {
    let scratch = Scratch::with("m.lts", "P = (a -> P | b -> P).");
    let export = |output| scratch.quipu(&["export", "m.lts", "-p", "always count(a) == count(b)", "-o", output]);
    export("one.lp").exits(2).says("there are 2 programs");
    assert!(!scratch.path("one.lp").exists());
    export("all/").exits(0).prints("2-of-2.lp");
}

#[test]
fn a_number_that_solvers_would_round_is_refused() {
    let net = r#"<pnml><net id="n"><place id="p"><initialMarking><text>TOKENS</text></initialMarking></place>
        <transition id="t"/><arc id="a" source="p" target="t"/></net></pnml>"#;
    let export = |tokens: i64, format| {
        let property = format!("always count(t) != 1 || tokens(p) != {}", tokens - 1);
        let scratch = Scratch::with("big.pnml", net.replace("TOKENS", &tokens.to_string()));
        scratch.quipu(&["export", "big.pnml", "-p", &property, "--format", format])
    };
    for format in ["lp", "mps"] {
        export((1 << 53) + 1, format).exits(2).says("round numbers from 2^53 up");
        export((1 << 53) - 1, format).exits(0).prints("9007199254740991");
    }
}

#[test]
fn a_directory_has_a_list_of_its_programs_with_their_exact_status() {
    let scratch = Scratch::with("m.lts", "P = (a -> P | b -> a -> P).");
    let export = |format| {
        scratch
            .quipu(&[
                "export",
                "m.lts",
                "-p",
                "always count(a) <= count(b) + 7",
                "-p",
                "always count(b) <= count(a) + 1",
                "--format",
                format,
                "-o",
                "out/",
            ])
            .exits(0);
        records(&scratch.read("out/programs.csv"))
    };
    for format in ["lp", "smt2"] {
        let rows = export(format);
        assert_eq!(rows.iter().map(|row| &row["status"]).collect_vec(), ["feasible", "infeasible"]);
        for row in rows {
            let origins = row
                .iter()
                .filter(|(name, _)| name.starts_with("from_"))
                .map(|(_, size)| size.parse::<usize>().unwrap());
            assert_eq!(origins.sum::<usize>().to_string(), row["constraints"]);
            assert!(scratch.read(&format!("out/{}", row["file"])).contains(&row["property"]));
        }
    }
}

#[test]
fn refinements_give_way_where_they_would_make_too_many_files() {
    let pool = "WORKER = (lock -> TEST), TEST = (pop -> unlock -> run -> WORKER | empty -> wait -> wake -> WORKER).
        SUBMITTER = (s.lock -> push -> (wake -> DONE | nobody -> DONE) | quit -> STOP), DONE = (s.unlock -> SUBMITTER).
        MUTEX = ({lock, s.lock} -> {unlock, s.unlock, wait} -> MUTEX).
        counter Queue up push down pop zero empty
        counter Waiters up wait down wake zero nobody
        ||SYS = (copies(3) WORKER || SUBMITTER || MUTEX || Queue || Waiters).
        check Done = finally tokens(Queue) == 0";
    let scratch = Scratch::with("pool.lts", pool);
    scratch.quipu(&["export", "pool.lts", "--only", "Done", "--refined", "-o", "out/"]).exits(0).prints("out/Done");
}

#[test]
fn z3_agrees_with_every_exported_case() {
    let scratch = Scratch::with_cases();
    let batch =
        scratch.quipu(&["compare", "cases/expected.csv", "--engine", "auto", "--solver", "z3", "--format", "csv"]);
    let rows = batch.records();
    let (programs, checks): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["engine"] == "z3");
    let mut compared = 0;
    for row in programs.into_iter().filter(|row| row["status"] != "skipped") {
        assert!(row["status"] == row["exact"] && row["status"].ends_with("feasible"), "{row:?}");
        let is_same = |check: &&&Record| {
            ["model", "properties", "options", "check"].iter().all(|&column| row[column] == check[column])
        };
        let has_run = !checks.iter().find(is_same).unwrap()["trace"].is_empty();
        assert!(!has_run || row["status"] == "feasible", "{row:?}");
        compared += 1;
    }
    assert!(compared * 10 >= checks.len() * 9 && !batch.stderr.contains("FINDING"), "{compared}: {}", batch.stderr);
}

#[test]
fn a_net_has_as_many_states_as_its_model() {
    let scratch = Scratch::with(
        "rich.lts",
        "W = (take -> (give -> W | drop -> ERROR) | idle -> W). counter Free = 2 max 2 down take up give
        counter Left = 3 down idle zero rest
        R = (rest -> R). property ONCE = (take -> give -> ONCE | rest -> ONCE).
        ||SYS = (copies(3) W || Free || Left || R || ONCE) << {give}.",
    );
    let cases = ["philosophers", "peterson", "gas_station_counters"].map(|name| project(&format!("cases/{name}.lts")));
    for model in cases.iter().map(|path| path.to_str().unwrap()).chain(["rich.lts"]) {
        scratch.quipu(&["export", model, "-o", "net.pnml"]).exits(0);
        let size = |model| {
            let row = scratch.quipu(&["explore", model, "--format", "csv"]).exits(0).records().remove(0);
            [row["states"].clone(), row["transitions"].clone()]
        };
        assert_eq!(size("net.pnml"), size(model), "{model}");
    }
    scratch.write("mine.pnml", "<pnml/>");
    scratch.quipu(&["export", "rich.lts", "-o", "mine.pnml"]).exits(2).says("would replace an input");
    scratch.write("any.lts", "W = (a -> W). ||S = (copies(any) W).");
    scratch.quipu(&["export", "any.lts", "--format", "pnml"]).exits(2).says("one initial marking");
}
