//! The texts in `kept`, each shrunk from a failure. A comment after a check gives its answer.

use quipu::Design;

use crate::reference::Expected;
use crate::runner::engines;
use crate::verdicts::{PATIENT, ask, options, said, selection};

#[test]
fn no_engine_repeats_an_old_failure() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/texts/kept")).unwrap() {
        let path = entry.unwrap().path();
        let source = std::fs::read_to_string(&path).unwrap();
        let design = Design::open(&path, &selection(&source)).unwrap();
        let checks = source.lines().filter_map(|line| line.split_once(" // "));
        assert!(checks.clone().count() > 0, "{} expects nothing", path.display());
        for (check, expected) in checks {
            let name = check.split(' ').nth(1).unwrap();
            let mut is_decided = false;
            for (engine, _) in engines() {
                let answers = ask(&design, &source, vec![name.into()], &options(engine, PATIENT)).unwrap();
                let answer = answers.iter().find(|answer| answer.name() == name).unwrap();
                let said = said(answer, check.starts_with("bound"));
                if said != Expected::Open {
                    assert_eq!(said.to_string(), expected, "{name} of {} by {engine:?}", path.display());
                    is_decided = true;
                }
            }
            assert!(is_decided || engines().len() == 1, "no engine decides {name} of {}", path.display());
        }
    }
}
