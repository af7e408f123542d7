//! The contest's formula files and result lines.

use itertools::Itertools;
use proptest::prelude::*;
use quipu::front::pnml;

use super::files::plain;
use crate::random::{mutations, seeded};
use crate::support::{Finished, Scratch};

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
        (file().replace("f1", "f0"), "used twice"),
        (file().replace("<integer-constant>1</integer-constant>", ""), "needs 2"),
    ] {
        check(&text, "auto").exits(2).says(cause).says("formulas.xml:");
    }
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn damaged_formulas_are_read_or_get_a_located_error(bytes in mutations(file())) {
        let net = pnml::read("net", &plain(), None).unwrap();
        if let Err(error) = pnml::formulas("formulas", &pnml::decode(&bytes), &net) {
            prop_assert!(error.one_line().starts_with("formulas:"), "{}", error.one_line());
        }
    }
}
