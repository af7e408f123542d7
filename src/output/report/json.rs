//! The JSON report: the CSV's columns, and every step of every run. Steps are written as they are
//! followed, since a run may have millions of moves.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::answer::{Answer, Report};
use super::cursor::Cursor;
use super::data::{self, Datum};
use super::end::End;
use super::step::{DataChange, StepView, blocks, state_name};
use super::{view, words};
use crate::engine::Value;
use crate::front::Question;
use crate::model::trace::{Rounds, Witness};
use crate::model::{self, Network};

/// Raised when a field is removed or changes its meaning.
pub const VERSION: u32 = 1;

/// A run with no more moves than this is never cut short: it takes a few milliseconds to write.
const ALWAYS_WRITTEN: usize = 100_000;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    model: &'a str,
    target: &'a str,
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
    work: Statistics,
}

/// What the engine did not measure is left out.
#[derive(Default, Serialize)]
struct Statistics {
    #[serde(skip_serializing_if = "Option::is_none")]
    rounds: Option<u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    lemmas: BTreeMap<&'static str, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conflicts: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    simplex_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof_steps: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peak_nodes: Option<u64>,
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
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<&'a str, i64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'a str, i128>,
    watched: Vec<&'a str>,
    initial: &'a [i128],
}

#[derive(Serialize)]
struct Block {
    times: Amount,
    restarts: bool,
}

#[derive(Serialize)]
struct Step<'a> {
    event: &'a str,
    moves: Vec<Move<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reactions: Vec<Reaction<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<Change<'a>>,
    values: &'a [i128],
}

#[derive(Serialize)]
struct Reaction<'a> {
    process: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    copies: Option<i64>,
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Change<'a> {
    Counter { counter: &'a str, from: i64, to: i64 },
    Variable { variable: &'a str, from: i128, to: i128 },
    Channel { channel: &'a str, messages: Vec<Message<'a>> },
}

#[derive(Serialize)]
struct Message<'a> {
    message: &'a str,
    count: i128,
}

#[derive(Serialize)]
struct Move<'a> {
    process: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    copy: Option<i64>,
    from: &'a str,
    to: &'a str,
}

/// Once the deadline has passed, a long run is written without its remaining steps, and says so.
pub fn write(report: &Report, deadline: Option<Instant>, out: &mut dyn Write) -> io::Result<()> {
    open_list(out, 0, &Document { version: VERSION, model: &report.model, target: &report.target }, "checks")?;
    for (position, answer) in report.answers.iter().enumerate() {
        open_list(out, position, &entry(answer), "runs")?;
        for (position, witness) in answer.outcome.witnesses.iter().enumerate() {
            write_run(out, position, &answer.check, witness, deadline)?;
        }
        write!(out, "]}}")?;
    }
    writeln!(out, "]}}")
}

/// Begins the element at `position` of a list: an object with these fields, and then a list that is left open.
pub(super) fn open_list(out: &mut dyn Write, position: usize, fields: &impl Serialize, list: &str) -> io::Result<()> {
    let text = serde_json::to_string(fields)?;
    write!(out, "{}{},\"{list}\":[", if position == 0 { "" } else { "," }, &text[..text.len() - 1])
}

fn entry(answer: &Answer) -> Entry<'_> {
    let Answer { check, outcome, explanation } = answer;
    let work = outcome.work.as_ref();
    let program = work.and_then(|work| work.program);
    Entry {
        check: &check.name,
        property: &check.text,
        verdict: words::verdict(outcome.verdict),
        value: outcome.value.map(|value| match value {
            Value::Exact(number) => Amount::Number(number),
            Value::Unbounded => Amount::Word("unbounded"),
        }),
        engine: work.map(|work| work.method.name()),
        evidence: outcome.evidence.map(words::evidence),
        variables: program.map(|(variables, _)| variables),
        constraints: program.map(|(_, constraints)| constraints),
        states: work.and_then(|work| work.states),
        seconds: seconds(outcome.elapsed),
        trace: answer.traces().next(),
        note: answer.note(),
        warnings: &outcome.warnings,
        explanation,
        work: work.map_or_else(Statistics::default, |work| Statistics {
            rounds: work.rounds,
            lemmas: work.lemmas.iter().collect(),
            conflicts: work.conflicts,
            simplex_seconds: work.simplex.map(seconds),
            proof_steps: work.proof_steps,
            peak_nodes: work.peak_nodes,
        }),
    }
}

fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

pub(super) fn write_run(
    out: &mut dyn Write,
    position: usize,
    check: &Question,
    witness: &Witness,
    deadline: Option<Instant>,
) -> io::Result<()> {
    let (network, watched) = (&*check.network, view::watched(check));
    let mut cursor = Cursor::new(network, witness, watched);
    let run = Run {
        trace: witness.text(network),
        copies: words::group_sizes(network, witness).into_iter().collect(),
        parameters: words::parameter_values(network, witness).into_iter().collect(),
        variables: network
            .variables
            .iter()
            .map(|variable| (variable.name.as_str(), variable.value.value(&cursor.runner)))
            .collect(),
        watched: watched.iter().map(|(name, _)| name.as_str()).collect(),
        initial: &cursor.latest.values,
    };
    open_list(out, position, &run, "blocks")?;
    let (mut moves, mut omitted, mut text) = (0, 0_usize, Vec::new());
    for (position, block) in blocks(witness).iter().enumerate() {
        let times = match block.rounds {
            Rounds::Times(times) => Amount::Number(times.into()),
            Rounds::Forever => Amount::Word("forever"),
        };
        open_list(out, position, &Block { times, restarts: cursor.enter(block) }, "steps")?;
        for (position, step) in block.steps.iter().enumerate() {
            let view = cursor.step(step);
            moves += 1 + view.movers.len() + view.counters.len() + view.data.len();
            if omitted > 0 || (moves > ALWAYS_WRITTEN && deadline.is_some_and(|end| Instant::now() > end)) {
                omitted += 1;
                continue;
            }
            text.clear();
            if position > 0 {
                text.push(b',');
            }
            serde_json::to_writer(&mut text, &step_of(network, view))?;
            out.write_all(&text)?;
        }
        cursor.leave(block);
        write!(out, "],\"values\":{}}}", serde_json::to_string(&cursor.latest.values)?)?;
    }
    write!(out, "],")?;
    if omitted > 0 {
        write!(out, "\"omitted_steps\":{omitted},")?;
    }
    write!(out, "\"ending\":{}}}", serde_json::to_string(&End::of(cursor, witness))?)
}

fn step_of<'a>(network: &'a Network, view: &'a StepView) -> Step<'a> {
    let names = |id, local: model::Move| {
        let automaton = network.automaton(id);
        (automaton.name.as_str(), state_name(automaton, local.from), state_name(automaton, local.to))
    };
    let moves = view.movers.iter().map(|mover| {
        let (process, from, to) = names(mover.automaton, mover.local);
        Move { process, copy: mover.copy, from, to }
    });
    let reactions = view.reactions.iter().map(|reaction| {
        let (process, from, to) = names(reaction.automaton, reaction.local);
        Reaction { process, copies: reaction.copies, from, to }
    });
    let counters = view.counters.iter().map(|change| Change::Counter {
        counter: &network.counters()[change.counter.index()].name,
        from: change.from,
        to: change.to,
    });
    let data = view.data.iter().map(|DataChange { datum, from, to }| match *datum {
        Datum::Variable(_) => Change::Variable { variable: datum.name(network), from: from[0], to: to[0] },
        Datum::Channel(channel) => {
            let messages =
                data::messages(network, channel, to).into_iter().map(|(message, count)| Message { message, count });
            Change::Channel { channel: datum.name(network), messages: messages.collect() }
        }
    });
    let (event, changes) = (&network.event(view.event).name, counters.chain(data).collect());
    Step { event, moves: moves.collect(), reactions: reactions.collect(), changes, values: &view.values }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Outcome;
    use crate::front::load::{Model, Selection};
    use crate::front::source::Source;
    use crate::model::{EventId, Marking};

    #[test]
    fn past_the_deadline_a_long_run_loses_steps_and_says_so() {
        let text = "P = (tick -> P). ||SYS = forall [i:1..499] P.";
        let model = Model::from_source(Source::new("wide", text), &Selection::default()).unwrap();
        let check = model.checks(&[], &[]).unwrap().remove(0);
        let tick = Marking::initial(&check.network, &[]).steps(&check.network, EventId::new(0)).next().unwrap();
        let witnesses = vec![Witness::of_steps(vec![tick; 210])];
        let outcome = Outcome { witnesses, ..Outcome::unknown("", Duration::ZERO) };
        let answers = vec![Answer { check, outcome, explanation: Vec::new() }];
        let report = Report { model: "wide".into(), target: "SYS".into(), answers };
        for (deadline, written, omitted) in [(None, 210, None), (Some(Instant::now()), 200, Some(10))] {
            let mut text = Vec::new();
            write(&report, deadline, &mut text).unwrap();
            let run = serde_json::from_slice::<serde_json::Value>(&text).unwrap()["checks"][0]["runs"][0].take();
            assert_eq!(run["blocks"][0]["steps"].as_array().unwrap().len(), written);
            assert_eq!((run["omitted_steps"].as_u64(), run["ending"]["kind"].as_str()), (omitted, Some("open")));
        }
    }
}
