//! Whole protocols, written with parameters, variables, channels and broadcast.

use itertools::Itertools;
use quipu::{Design, Selection};

use crate::support::{project, quipu, records};

/// Checks every row of `cases/protocols/expected.csv` for one model, with the default engine.
fn expect_rows(name: &str) {
    let model = format!("{name}.lts");
    let mut rows = records(&std::fs::read_to_string(project("cases/protocols/expected.csv")).unwrap());
    rows.retain(|row| row["model"] == model);
    assert!(!rows.is_empty());
    let path = format!("cases/protocols/{model}");
    for rows in rows.chunk_by(|a, b| a["options"] == b["options"]) {
        let mut arguments = vec!["check", &path, "--format", "csv", "--timeout", "300"];
        arguments.extend(rows[0]["options"].split_whitespace());
        arguments.extend(rows.iter().flat_map(|row| ["--only", &row["check"]]));
        let [found, wanted] = [&quipu(&arguments).records()[..], rows].map(|rows| {
            rows.iter()
                .map(|row| format!("{} {} {}", row["check"], row["verdict"], row["value"]))
                .sorted()
                .collect_vec()
        });
        assert_eq!(found, wanted, "{model} {}", rows[0]["options"]);
    }
}

macro_rules! protocols {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            expect_rows(stringify!($name));
        }
    )*};
}

protocols!(alternating_bit bakery filter_lock go_back_n peterson safra shift_ring ticket_lock);
// Their proofs for every size, or past an unbounded channel, need the solver.
#[cfg(feature = "highs")]
protocols!(barrier chang_roberts memory_pool mesi quorum readers_writers);

#[test]
fn a_faulty_step_says_what_is_wrong() {
    let fails = |bug| quipu(&["check", "cases/protocols/shift_ring.lts", "--only", "error_free", "-D", bug]).exits(1);
    fails("BUG=1").prints("`Cell[0]` gets two different values, at line 12");
    fails("BUG=2").prints("an index is out of range or a divisor is 0, at line 12");
}

#[test]
#[ignore = "needs ../shared"]
fn every_threshold_automaton_loads_without_a_warning() {
    let corpus = project("../shared/corpus/thresholds");
    let rows = records(&std::fs::read_to_string(corpus.join("expected.csv")).unwrap());
    for file in rows.iter().map(|row| &row["model"]).unique() {
        let design = Design::open(corpus.join(file), &Selection::default()).unwrap_or_else(|error| panic!("{error}"));
        assert!(design.warnings().is_empty(), "{}", design.warnings()[0]);
    }
}
