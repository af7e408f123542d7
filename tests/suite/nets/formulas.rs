//! The contest's formula files and result lines.

use itertools::Itertools;

use super::files::plain;
use super::reference::tag;
use crate::support::{Finished, Scratch};

const BUSY: &str = "<tokens-count><place>busy</place></tokens-count>";
const FORMULAS: [(&str, &str); 6] = [
    ("<exists-path><finally><deadlock/></finally></exists-path>", "TRUE"),
    ("<place-bound><place>busy</place><place>done</place></place-bound>", "2"),
    (
        "<all-paths><globally><integer-le><tokens-count><place>busy</place></tokens-count>
         <integer-constant>1</integer-constant></integer-le></globally></all-paths>",
        "FALSE",
    ),
    (
        "<all-paths><globally><integer-le><tokens-count><place>idle</place><place>done</place></tokens-count>
         <integer-constant>2</integer-constant></integer-le></globally></all-paths>",
        "TRUE",
    ),
    (
        "<exists-path><finally><conjunction><is-fireable><transition>start</transition></is-fireable>
         <is-fireable><transition>finish</transition></is-fireable></conjunction></finally></exists-path>",
        "TRUE",
    ),
    (
        "<exists-path><finally><conjunction><deadlock/><negation><integer-le><tokens-count><place>idle</place>
         </tokens-count><integer-constant>0</integer-constant></integer-le></negation></conjunction></finally></exists-path>",
        "FALSE",
    ),
];

pub fn file() -> String {
    let property =
        |(id, (formula, _))| format!("<property><id>f{id}</id><description/><formula>{formula}</formula></property>");
    format!("<property-set>{}</property-set>", FORMULAS.into_iter().enumerate().map(property).join("\n"))
}

fn check(formulas: &str, engine: &str) -> Finished {
    let scratch = Scratch::with("net.pnml", plain());
    scratch.write("formulas.xml", formulas);
    scratch.quipu(&["check", "net.pnml", "formulas.xml", "--format", "mcc", "--engine", engine])
}

#[test]
fn each_engine_prints_the_contests_lines() {
    for engine in ["auto", "flow", "reach"] {
        FORMULAS.iter().enumerate().fold(check(&file(), engine).exits(1), |finished, (id, (_, answer))| {
            finished.prints(&format!("FORMULA f{id} {answer} TECHNIQUES "))
        });
    }
}

#[test]
fn a_faulty_formula_is_refused_with_its_place() {
    for (text, cause) in [
        (file().replace(">busy<", ">bussy<"), "`busy`"),
        (file().replace("<deadlock/>", "<is-live/>"), "<is-live>"),
        (
            file().replace("<integer-constant>1</integer-constant>", &tag("integer-product", BUSY.repeat(2))),
            "not linear",
        ),
        (file().replace("f1", "f0"), "used twice"),
        (file().replace("<integer-constant>1</integer-constant>", ""), "needs 2"),
    ] {
        check(&text, "auto").exits(2).says(cause).says("formulas.xml:");
    }
}

fn one(id: &str, formula: &str) -> String {
    tag("property-set", tag("property", tag("id", id) + &tag("formula", formula)))
}

#[test]
fn the_examination_and_not_the_models_name_says_which_logic_is_meant() {
    let scratch = Scratch::with("net.pnml", plain().replace(">2<", ">0<").replace("\"jobs\"", "\"LTL\""));
    for (id, file, verdict) in [
        ("LTLtoBuchi-PT-1-CTLFireability-00", "f.xml", "holds"),
        ("CTLchecker-PT-1-LTLFireability-00", "f.xml", "violated"),
        ("LTLtoBuchi-PT-1-00", "f.xml", "holds"),
        ("LTL-CTLFireability-00", "f.xml", "holds"),
        ("myLTL", "f.xml", "violated"),
        ("first", "LTLFireability.xml", "violated"),
    ] {
        scratch.write(file, one(id, "<all-paths><next><false/></next></all-paths>"));
        assert_eq!(
            scratch.quipu(&["check", "net.pnml", file, "--format", "csv"]).records()[0]["verdict"],
            verdict,
            "{id}"
        );
    }
}

#[test]
fn an_id_that_begins_another_means_one_transition() {
    let scratch = Scratch::with("net.pnml", plain().replace("\"start\"", "\"t.1\"").replace("\"finish\"", "\"t\""));
    let fireable = format!(
        "<is-fireable><transition>t</transition></is-fireable><integer-eq>{BUSY}<integer-constant>0</integer-constant></integer-eq>"
    );
    scratch.write("f.xml", one("F", &tag("all-paths", tag("globally", tag("negation", tag("conjunction", fireable))))));
    scratch.quipu(&["check", "net.pnml", "f.xml", "--engine", "flow", "--certificates", "p"]).exits(0);
    scratch.quipu(&["verify", "net.pnml", "p/F.json"]).exits(0);
    scratch.quipu(&["check", "net.pnml", "-p", "always count(t) <= 2"]).exits(0);
}
