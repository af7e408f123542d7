//! What texts mean, case by case.

mod corpus;
mod counts;
mod data;
mod grouping;
mod language;
mod mistakes;

use crate::front::Question;
use crate::{Design, Diagnostic, Engine, Options, Questions, Selection, Value, Verdict};

/// `options` are words such as `SYS` for the target and `N=2` for a constant.
fn load_with(text: &str, options: &str) -> Result<Design, Diagnostic> {
    let mut selection = Selection::default();
    for word in options.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) => selection.defines.push((name.into(), value.into())),
            None => selection.target = Some(word.into()),
        }
    }
    Design::parse("m", text, &selection)
}

fn load(text: &str) -> Result<Design, Diagnostic> {
    load_with(text, "")
}

#[track_caller]
fn model(text: &str) -> Design {
    load(text).unwrap_or_else(|error| panic!("{error}"))
}

fn options() -> Options {
    Options { engine: Engine::Reach, jobs: 1, ..Options::default() }
}

/// The reachability engine's answers: `holds`, `violated`, `unknown` or a bound's value.
fn answers(design: &Design, checks: Vec<Question>) -> Vec<String> {
    let answer = |verdict, value| match (verdict, value) {
        (Verdict::Holds, Some(Value::Exact(number))) => number.to_string(),
        (Verdict::Holds, Some(Value::Unbounded)) => "unbounded".into(),
        _ => format!("{verdict:?}").to_lowercase(),
    };
    design.decide(checks, &options()).answers.iter().map(|one| answer(one.verdict(), one.value())).collect()
}

/// Each case is a property and its answer, or a part of the error that it gets.
#[track_caller]
fn expect_answers(text: &str, options: &str, cases: &[(&str, &str)]) {
    let design = load_with(text, options).unwrap_or_else(|error| panic!("{error}"));
    for &(property, wanted) in cases {
        match design.checks(&Questions::of([property])) {
            Ok(checks) => assert_eq!(answers(&design, checks), [wanted], "{property} of {options} in {text}"),
            Err(error) => assert!(wanted.contains(' ') && error.to_string().contains(wanted), "{property}: {error}"),
        }
    }
}

/// Each case is a text and a part of the located error that it gets.
#[track_caller]
fn expect_errors(common: &str, cases: &[(&str, &str)]) {
    for &(text, wanted) in cases {
        let error = load(&format!("{text}\n{common}")).err().unwrap_or_else(|| panic!("{text} is accepted"));
        assert!(error.span.is_some() && error.to_string().contains(wanted), "{text}: {error}");
    }
}
