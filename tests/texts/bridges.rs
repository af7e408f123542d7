//! `cover` and `conform` against the reference interpreter.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use quipu::{CaseStatus, Criterion, Engine, GoalStatus};

use crate::generate::{Tape, Tapes, text};
use crate::reference::component::Cell;
use crate::reference::graph::Graph;
use crate::reference::labels::{hides, is_hidden, matches};
use crate::reference::{Reference, Unspecified};
use crate::runner::{Failure, Tally, run};
use crate::syntax::{Label, Text};
use crate::verdicts::{PATIENT, accepted, options};

fn model(tapes: &Tapes) -> Result<Text, Unspecified> {
    let text = Text { checks: Vec::new(), fluents: Vec::new(), ..text(tapes)? };
    let reference = Reference::new(&text)?;
    match reference.is_exhaustive() {
        false => Err("too many states"),
        true if reference.graphs[0].system.is_weakly_minimised => Err("the hidden steps that `minimal` leaves"),
        true => Ok(text),
    }
}

/// The states that can follow by unseen steps, and then the event.
fn after(graph: &Graph, states: &BTreeSet<usize>, event: &str, is_seen: &dyn Fn(&str) -> bool) -> BTreeSet<usize> {
    let mut states = states.clone();
    loop {
        let edges = states.iter().flat_map(|&state| &graph.vertices[state].edges).collect_vec();
        let size = states.len();
        states.extend(edges.iter().filter(|edge| !is_seen(&edge.event)).map(|edge| edge.to));
        if states.len() == size {
            return edges.iter().filter(|edge| edge.event == event).map(|edge| edge.to).collect();
        }
    }
}

/// The events of a trace, with its repetitions written out.
fn unrolled(trace: &str) -> Vec<&str> {
    let (mut events, mut start) = (Vec::new(), 0);
    for word in trace.split_whitespace() {
        if word.starts_with('(') {
            start = events.len();
        }
        let (event, times) = word.split_once(")^").unwrap_or((word, "1"));
        events.push(event.trim_start_matches('('));
        events.extend(events[start..].repeat(times.parse::<usize>().unwrap() - 1));
    }
    events
}

/// Whether some run meets the goal `P.B` or `P: B -a-> C`, if its process and its states have just those names.
fn meets(graph: &Graph, goal: &str) -> Option<bool> {
    let goal = goal.replace('[', ".").replace(']', "");
    let (name, rest) = goal.split_once(": ").or(goal.split_once('.'))?;
    let (index, process) = graph.system.processes().filter(|(_, process)| process.name == name).exactly_one().ok()?;
    let states = &process.automaton.states;
    if process.is_minimised || !process.automaton.spliced.is_empty() || states.iter().any(|state| state.names.len() > 1)
    {
        return None;
    }
    let cell =
        |name: &str| states.iter().position(|state| state.names == [name] && !state.arcs.is_empty()).map(Cell::At);
    let Some((from, rest)) = rest.split_once(" -") else {
        return cell(rest).map(|cell| graph.vertices.iter().any(|vertex| vertex.state[index] == cell));
    };
    let (event, to) = rest.split_once("-> ")?;
    let (from, to) = (cell(from)?, cell(to)?);
    let mut edges = graph.vertices.iter().filter(|vertex| vertex.state[index] == from).flat_map(|vertex| &vertex.edges);
    Some(edges.any(|edge| edge.event == event && graph.vertices[edge.to].state[index] == to))
}

fn covers(text: &Text, engines: &[Engine], tally: &mut Tally) -> Result<(), Failure> {
    let source = text.to_string();
    let Some(design) = accepted(&source, tally) else { return Ok(()) };
    let (graph, engine) = (Reference::new(text).unwrap().graphs.remove(0), engines[source.len() % engines.len()]);
    let alphabet = &graph.system.root.alphabet;
    let require = |truth: bool, fault: String| {
        truth.then_some(()).ok_or(Failure { engine, message: format!("{fault}\n{source}") })
    };
    // A trace does not tell a hidden action from a visible one of the same name.
    let has_hidden = alphabet.iter().any(|event| is_hidden(event));
    let happen: BTreeSet<_> = graph.vertices.iter().flat_map(|vertex| &vertex.enabled).collect();
    for criterion in [Criterion::Events, Criterion::Arcs, Criterion::States] {
        let Ok(coverage) = design.cover(criterion, &options(engine, PATIENT)) else { continue };
        let traces = coverage.traces().collect_vec();
        for trace in traces.iter().filter(|_| !has_hidden) {
            let end = unrolled(trace).iter().fold([0].into(), |states, event| after(&graph, &states, event, &|_| true));
            require(!end.is_empty(), format!("`{trace}` is no run"))?;
            tally.add("runs");
        }
        for goal in &coverage.goals {
            tally.add("goals");
            tally.add(format!("{:?}", goal.status));
            require(!goal.note.contains("report"), format!("{}: {}", goal.name, goal.note))?;
            let is_reachable = match criterion {
                _ if goal.status == GoalStatus::Unknown => None,
                Criterion::Events if has_hidden => happen.contains(&goal.name).then_some(true),
                Criterion::Events => Some(happen.contains(&goal.name)),
                _ => meets(&graph, &goal.name).filter(|_| !has_hidden),
            };
            if let Some(is_reachable) = is_reachable {
                tally.add(format!("compared, {criterion:?}"));
                require(
                    is_reachable == (goal.status == GoalStatus::Covered),
                    format!("`{}` is {:?}", goal.name, goal.status),
                )?;
            }
            if let Some(test) = goal.test.filter(|_| criterion == Criterion::Events) {
                require(
                    unrolled(&traces[test - 1]).contains(&goal.name.as_str()),
                    format!("test {test} lacks {}", goal.name),
                )?;
            }
        }
        if criterion == Criterion::Events {
            let missing = happen
                .iter()
                .find(|event| !is_hidden(event) && coverage.goals.iter().all(|goal| goal.name != ***event));
            require(missing.is_none(), format!("{missing:?} is no goal"))?;
        }
    }
    Ok(())
}

#[test]
fn cover_gives_runs_and_calls_only_dead_goals_unreachable() {
    let tally = run(150, model, covers);
    tally.demand("runs", 100, "generated");
    for kind in ["Covered", "Unreachable", "compared, Events"] {
        tally.demand(kind, 10, "goals");
    }
    tally.demand("compared, Arcs", 1, "goals");
    tally.demand("compared, States", 1, "goals");
}

struct Logs {
    text: Text,
    observe: Vec<Label>,
    /// A tape for each case.
    tapes: Vec<Vec<u8>>,
}

impl fmt::Display for Logs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{}// --observe {:?}\n{:?}",
            self.text,
            self.observe,
            self.cases().iter().map(|case| &case.0).collect_vec()
        )
    }
}

impl Logs {
    fn new(tapes: &Tapes) -> Result<Self, Unspecified> {
        let text = model(tapes)?;
        let mut tape = Tape(tapes.declarations[50..].iter());
        let labels = crate::generate::labels_of(&text)?;
        let observe = (0..tape.weighted(&[4, 1, 2, 1])).map(|_| tape.pick(&labels)).collect();
        Ok(Self { text, observe, tapes: tapes.checks.clone() })
    }

    fn is_seen(&self, event: &str) -> bool {
        let hiding = &self.text.composites.last().unwrap().hiding;
        let by_default =
            !event.is_empty() && !is_hidden(event) && hiding.as_ref().is_none_or(|hiding| !hides(hiding, event));
        if self.observe.is_empty() { by_default } else { matches(event, &self.observe) }
    }

    /// The events of each case, which mostly follow the model. If the last does not, those that could have come instead.
    fn cases(&self) -> Vec<(Vec<Label>, Option<Vec<Label>>)> {
        let graph = Reference::new(&self.text).unwrap().graphs.remove(0);
        let seen = graph.system.root.alphabet.iter().filter(|event| self.is_seen(event)).cloned().collect_vec();
        let next = |states: &BTreeSet<usize>, event: &str| after(&graph, states, event, &|event| self.is_seen(event));
        let case = |bytes: &Vec<u8>| {
            let (mut tape, mut states, mut events) = (Tape(bytes.iter()), BTreeSet::from([0]), Vec::new());
            for _ in 0..=tape.below(16) {
                let possible = seen.iter().filter(|event| !next(&states, event).is_empty()).cloned().collect_vec();
                let choices = if tape.chance(12) { &seen } else { &possible };
                if choices.is_empty() {
                    break;
                }
                events.push(tape.pick(choices));
                states = next(&states, &events[events.len() - 1]);
                if states.is_empty() {
                    return (events, Some(possible));
                }
            }
            (events, None)
        };
        self.tapes.iter().map(case).filter(|(events, _)| !events.is_empty()).collect()
    }
}

fn conforms(logs: &Logs, engines: &[Engine], tally: &mut Tally) -> Result<(), Failure> {
    let Some(design) = accepted(&logs.text.to_string(), tally) else { return Ok(()) };
    let failure = |fault: String| Failure { engine: engines[0], message: format!("{fault}\n{logs}") };
    let cases = logs.cases();
    // The cases take turns.
    let rows = cases
        .iter()
        .enumerate()
        .flat_map(|(case, (events, _))| events.iter().enumerate().map(move |(turn, event)| (turn, case, event)));
    let rows = rows.sorted().collect_vec();
    let log = format!(
        "case,event\n{}",
        rows.iter().map(|(_, case, event)| format!("{case},{}\n", crate::print::label(event))).join("")
    );
    let observe = Some(&logs.observe).filter(|labels| !labels.is_empty()).map(|labels| crate::print::labels(labels));
    let found = design.conform("log", log.as_bytes(), observe.as_deref(), &options(engines[0], 30 * PATIENT));
    let found = found.map_err(|error| failure(error.one_line()))?;
    for (number, (_, instead)) in cases.iter().enumerate() {
        let case = found
            .cases
            .iter()
            .find(|case| case.name == number.to_string())
            .ok_or_else(|| failure(format!("case {number} is lost")))?;
        let line = rows.iter().rposition(|row| row.1 == number).unwrap() as u64 + 2;
        let said =
            case.misfit.as_ref().map(|misfit| (misfit.line, misfit.possible.iter().cloned().sorted().collect_vec()));
        if case.status == CaseStatus::Unknown || said != instead.clone().map(|possible| (line, possible)) {
            return Err(failure(format!("{case:?}, but the events possible at a misfit are {instead:?}")));
        }
        tally.add("cases");
        tally.add(format!("{:?}", case.status));
    }
    Ok(())
}

#[test]
fn conform_accepts_exactly_the_runs_of_the_model() {
    let tally = run(200, Logs::new, conforms);
    tally.demand("cases", 300, "generated");
    tally.demand("Fits", 30, "cases");
    tally.demand("Misfit", 10, "cases");
}
