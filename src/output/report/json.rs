//! The JSON report: the CSV's columns, and every step of every run.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::ending::Ending;
use super::story::{Passage, Scene, Story, state_name};
use super::{Answer, Report, words};
use crate::model::Network;
use crate::model::trace::Rounds;
use crate::portfolio::Value;

/// Raised when a field is removed or changes its meaning.
pub const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    model: &'a str,
    target: &'a str,
    checks: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    check: &'a str,
    property: &'a str,
    verdict: &'a str,
    value: Option<Amount>,
    engine: Option<&'a str>,
    evidence: Option<&'a str>,
    variables: Option<usize>,
    constraints: Option<usize>,
    states: Option<u64>,
    seconds: f64,
    trace: Option<String>,
    note: String,
    warnings: &'a [String],
    explanation: &'a [String],
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Amount {
    Number(i128),
    Word(&'static str),
}

#[derive(Serialize)]
struct Run<'a> {
    trace: String,
    copies: BTreeMap<&'a str, i64>,
    watched: Vec<&'a str>,
    initial: Vec<i128>,
    blocks: Vec<Block<'a>>,
    ending: Ending<'a>,
}

#[derive(Serialize)]
struct Block<'a> {
    times: Amount,
    restarts: bool,
    steps: Vec<Step<'a>>,
    values: Vec<i128>,
}

#[derive(Serialize)]
struct Step<'a> {
    event: &'a str,
    moves: Vec<Move<'a>>,
    values: Vec<i128>,
}

#[derive(Serialize)]
struct Move<'a> {
    process: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    copy: Option<i128>,
    from: &'a str,
    to: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let checks = report.answers.iter().map(entry).collect();
    serde_json::to_writer(
        &mut *out,
        &Document { version: VERSION, model: &report.model, target: &report.target, checks },
    )?;
    writeln!(out)
}

fn entry(answer: &Answer) -> Entry<'_> {
    let Answer { check, outcome, explanation } = answer;
    let program = outcome.work.and_then(|work| work.program);
    Entry {
        check: &check.name,
        property: &check.text,
        verdict: words::verdict(outcome.verdict),
        value: outcome.value.map(|value| match value {
            Value::Exact(number) => Amount::Number(number),
            Value::Unbounded => Amount::Word("unbounded"),
        }),
        engine: outcome.work.map(|work| words::engine(work.method)),
        evidence: outcome.evidence.map(words::evidence),
        variables: program.map(|(variables, _)| variables),
        constraints: program.map(|(_, constraints)| constraints),
        states: outcome.work.and_then(|work| work.states),
        seconds: outcome.elapsed.as_micros() as f64 / 1e6,
        trace: answer.traces().next(),
        note: answer.note(),
        warnings: &outcome.warnings,
        explanation,
        runs: outcome.witnesses.iter().map(|witness| run(Story::new(check, witness))).collect(),
    }
}

fn run(story: Story<'_>) -> Run<'_> {
    let Story { network, witness, watched, initial, passages, ending } = story;
    let block = |Passage { scenes, rounds, restarts, values, .. }| Block {
        times: match rounds {
            Rounds::Times(times) => Amount::Number(times.into()),
            Rounds::Forever => Amount::Word("forever"),
        },
        restarts,
        steps: scenes.into_iter().map(|scene| step(network, scene)).collect(),
        values,
    };
    let copies = words::group_sizes(network, witness).into_iter().collect();
    Run {
        trace: witness.text(network),
        copies,
        watched,
        initial,
        blocks: passages.into_iter().map(block).collect(),
        ending,
    }
}

fn step(network: &Network, scene: Scene) -> Step<'_> {
    let moves = scene.movers.iter().map(|mover| {
        let automaton = network.automaton(mover.automaton);
        let (from, to) = (state_name(automaton, mover.local.from), state_name(automaton, mover.local.to));
        Move { process: &automaton.name, copy: mover.copy, from, to }
    });
    Step { event: &network.event(scene.event).name, moves: moves.collect(), values: scene.values }
}
