//! The script that answers the contest's examinations.

use std::collections::HashMap;

use itertools::Itertools;

use super::files::plain;
use super::reference::tag;
use crate::support::{Scratch, project, records};

/// Each answer as `ID VALUE`.
fn examine(scratch: &Scratch, folder: &str, examination: &str, seconds: u32) -> Vec<String> {
    let script = project("recipes/BenchKit_head.sh");
    let command =
        format!("cd {folder}; BK_EXAMINATION={examination} BK_TIME_CONFINEMENT={seconds} '{}'", script.display());
    let lines = scratch.shell(&command).exits(0).stdout;
    let answer = |line: &str| line.split(' ').skip(usize::from(line.contains(' '))).take(2).join(" ");
    lines.lines().map(answer).collect()
}

#[test]
fn all_thirteen_examinations_are_answered() {
    let scratch = Scratch::with("model.pnml", plain());
    let fireable = "<is-fireable><transition>finish</transition></is-fireable>";
    let done = "<integer-le><integer-constant>2</integer-constant><tokens-count><place>done</place></tokens-count></integer-le>";
    let path = |paths: &str, operator: &str, inner: &str| tag(paths, tag(operator, inner));
    for (examination, formula, value) in [
        ("UpperBounds", tag("place-bound", "<place>busy</place>"), "2"),
        ("ReachabilityCardinality", path("exists-path", "finally", done), "TRUE"),
        ("ReachabilityFireability", path("all-paths", "globally", fireable), "FALSE"),
        ("CTLCardinality", path("all-paths", "globally", &path("exists-path", "finally", done)), "TRUE"),
        ("CTLFireability", path("exists-path", "globally", fireable), "FALSE"),
        ("LTLCardinality", path("all-paths", "finally", &tag("globally", done)), "TRUE"),
        ("LTLFireability", path("all-paths", "globally", &tag("finally", fireable)), "FALSE"),
    ] {
        let property = tag("id", format!("jobs-{examination}-00")) + &tag("formula", formula);
        scratch.write(&format!("{examination}.xml"), tag("property-set", tag("property", property)));
        assert_eq!(examine(&scratch, ".", examination, 60), [format!("jobs-{examination}-00 {value}")]);
    }
    for line in
        ["ReachabilityDeadlock TRUE", "OneSafe FALSE", "QuasiLiveness TRUE", "Liveness FALSE", "StableMarking FALSE"]
    {
        assert_eq!(examine(&scratch, ".", line.split(' ').next().unwrap(), 60), [line]);
    }
    let counts = ["STATES 6", "TRANSITIONS 6", "MAX_TOKEN_IN_PLACE 2", "MAX_TOKEN_PER_MARKING 2"];
    assert!(examine(&scratch, ".", "StateSpace", 60).iter().sorted().eq(counts.iter().sorted()));
    assert_eq!(examine(&scratch, ".", "Other", 60), ["DO_NOT_COMPETE"]);
    scratch.write("model.pnml", "<pnml/>");
    assert_eq!(examine(&scratch, ".", "OneSafe", 60), ["CANNOT_COMPUTE"]);
}

#[test]
#[ignore = "needs ../shared"]
fn small_coloured_nets_get_the_contests_answers() {
    let (scratch, corpus) = (Scratch::default(), project("../shared/corpus/mcc-large"));
    let expected = records(&std::fs::read_to_string(corpus.join("expected.csv")).unwrap());
    for instance in ["Philosophers-COL-000005", "TokenRing-COL-005", "LamportFastMutEx-COL-2", "NeoElection-COL-2"] {
        scratch.shell(&format!("tar xf '{}'/models/{instance}.*", corpus.display())).exits(0);
        let rows = expected.iter().filter(|row| row["instance"] == instance);
        for (examination, rows) in rows.into_group_map_by(|row| &row["examination"]) {
            let truths: HashMap<_, _> = rows.iter().map(|row| (&*row["formula_id"], &*row["expected"])).collect();
            let answers = examine(&scratch, instance, examination, 60);
            assert_eq!(answers.len(), truths.len(), "{instance} {examination}");
            for (id, value) in answers.iter().map(|answer| answer.split_once(' ').unwrap()) {
                assert!([value, "?"].contains(&truths[id]), "{instance}: {id} {value}");
            }
        }
    }
}
