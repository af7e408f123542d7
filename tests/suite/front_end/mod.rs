//! Reading models and properties.

mod corpus;
mod files;
mod language;
mod properties;

use std::time::Duration;

use quipu::engine::Budget;
use quipu::engine::explicit::{self, StateCount};
use quipu::front::Question;
use quipu::front::load::{Model, Selection};
use quipu::front::source::{Diagnostic, Source};
use quipu::portfolio::{self, Engine, Options};
use quipu::portfolio::{Value, Verdict};

fn load(text: &str) -> Result<Model, Diagnostic> {
    Model::from_source(Source::new("m", text), &Selection::default())
}

#[track_caller]
fn model(text: &str) -> Model {
    load(text).unwrap_or_else(|error| panic!("{error}"))
}

fn targeting(name: &str) -> Selection {
    Selection { target: Some(name.into()), ..Selection::default() }
}

fn census(model: &Model) -> StateCount {
    explicit::explore(model.counted_network(), &Budget::alone(Duration::from_secs(120), 1, 4 << 30)).unwrap()
}

/// The reachability engine's answers: `holds`, `violated`, `unknown` or a bound's value.
fn answers(checks: Vec<Question>) -> Vec<String> {
    let outcomes = portfolio::run(&checks, &Options { engine: Engine::Reach, jobs: 1, ..Options::default() });
    let answer = |verdict, value| match (verdict, value) {
        (Verdict::Holds, Some(Value::Exact(number))) => number.to_string(),
        (Verdict::Holds, Some(Value::Unbounded)) => "unbounded".into(),
        _ => format!("{verdict:?}").to_lowercase(),
    };
    outcomes.iter().map(|outcome| answer(outcome.verdict, outcome.value)).collect()
}
