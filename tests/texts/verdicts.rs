//! Every engine's verdicts against those of the reference interpreter.

use std::time::Duration;

use itertools::Itertools;
use quipu::{Answer, Design, Engine, Evidence, Options, Questions, Selection, Source, Value, Verdict, verify};

use crate::generate;
use crate::reference::component::Cell;
use crate::reference::{Expected, MOST_COPIES, Reference};
use crate::runner::{Failure, Tally, engines, run};
use crate::syntax::{Declaration, Property, Text};

/// Enough for a small finite design on a loaded machine.
pub const PATIENT: Duration = Duration::from_millis(600);
/// For what an engine may pursue for ever.
pub const BRIEF: Duration = Duration::from_millis(30);

pub fn options(engine: Engine, timeout: Duration) -> Options {
    Options::default().engine(engine).timeout(timeout).jobs(1)
}

/// The values that a text's comments `// -D N=1` give.
pub fn selection(source: &str) -> Selection {
    let defines = source.lines().filter_map(|line| line.split_once("-D ")?.1.split(' ').next()?.split_once('='));
    Selection { target: None, defines: defines.map(|(name, value)| (name.into(), value.into())).collect() }
}

/// The answers to the named checks. Each certificate among them has been verified against the text.
pub fn ask(design: &Design, source: &str, names: Vec<String>, options: &Options) -> Result<Vec<Answer>, String> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mut questions = Questions::of([""; 0]);
    questions.only = names;
    let answers = design.check(&questions, options).map_err(|refusal| refusal.one_line())?.answers;
    let proved = answers.iter().filter(|answer| answer.evidence() == Some(Evidence::Certificate)).collect_vec();
    if !proved.is_empty() {
        let file = tempfile::Builder::new().suffix(".lts").tempfile().unwrap();
        std::fs::write(&file, source).unwrap();
        for answer in proved {
            let certificate =
                design.certificate(&questions, answer).ok_or(format!("{} has no certificate", answer.name()))?;
            let checked = verify(&file, &Source::new("certificate", certificate), &Selection::default());
            let finding = checked.map_err(|error| error.one_line())?.finding;
            finding.map_err(|why| format!("the certificate of {} is rejected: {why}", answer.name()))?;
        }
    }
    Ok(answers)
}

/// What an answer says, in the reference's terms.
pub fn said(answer: &Answer, is_bound: bool) -> Expected {
    match (answer.verdict(), answer.value()) {
        (Verdict::Holds, Some(Value::Exact(value))) => Expected::Value(value.try_into().unwrap()),
        (Verdict::Holds, Some(_)) => Expected::Unbounded,
        (Verdict::Holds, None) if is_bound => Expected::NoValue,
        (Verdict::Holds, None) => Expected::Holds,
        (Verdict::Violated, _) => Expected::Violated,
        _ => Expected::Open,
    }
}

fn agrees(expected: Expected, said: Expected, note: &str) -> bool {
    match (expected, said) {
        (_, Expected::Open) => !note.contains("panic") && !note.contains("report"),
        (Expected::Open, _) | (Expected::HoldsWhenSmall, Expected::Holds) => true,
        (Expected::AtLeast(_) | Expected::AtMost(_), Expected::Unbounded) => true,
        (Expected::AtLeast(least), Expected::Value(value)) => value >= least,
        (Expected::AtMost(most), Expected::Value(value)) => value <= most,
        // The note names the sizes of a violation.
        (Expected::HoldsWhenSmall, Expected::Violated) => note
            .split(|letter: char| !letter.is_ascii_digit())
            .any(|digits| digits.parse().is_ok_and(|size: i64| size > MOST_COPIES)),
        _ => expected == said,
    }
}

/// The design, or `None` if quipu refuses the text or one of its checks with a message.
pub fn accepted(source: &str, tally: &mut Tally) -> Option<Design> {
    tally.add("texts");
    let design = Design::parse("text.lts", source, &selection(source)).and_then(|design| {
        design.check(&Questions::default(), &options(Engine::Reach, Duration::ZERO)).map(|_| design)
    });
    match &design {
        Ok(_) => tally.add("accepted"),
        Err(refusal) => tally.add(format!("refused: {}", refusal.message.split('`').step_by(2).join("_"))),
    }
    design.ok()
}

fn compare_counts(design: &Design, reference: &Reference, engine: Engine) -> Result<(), String> {
    let graph = &reference.graphs[0];
    let found =
        design.explore(&options(engine, Duration::from_secs(60))).map_err(|why| format!("explore stopped: {why}"))?;
    let states = graph
        .vertices
        .iter()
        .map(|vertex| &vertex.state)
        .filter(|state| !state.contains(&Cell::Failed))
        .unique()
        .count();
    if graph.system.has_plain_states && found.states.to_string() != states.to_string() {
        return Err(format!("explore counts {} states, not {states}", found.states));
    }
    if found.error != (reference.expect(&Property::ErrorFree) == Expected::Violated) {
        return Err(format!("explore is wrong about ERROR: {}", found.error));
    }
    Ok(())
}

fn compare(text: &Text, engines: &[Engine], tally: &mut Tally) -> Result<(), Failure> {
    let Ok(reference) = Reference::new(text).inspect_err(|why| tally.add(format!("left out: {why}"))) else {
        return Ok(());
    };
    let source = text.to_string();
    let Some(design) = accepted(&source, tally) else { return Ok(()) };
    if reference.graphs[0].vertices.len() >= 10 {
        tally.add("with ten states or more");
    }
    if reference.is_exhaustive() {
        [Engine::Reach, Engine::Symbolic]
            .into_iter()
            .try_for_each(|engine| compare_counts(&design, &reference, engine))
            .map_err(|why| Failure { engine: engines[0], message: format!("{why}\n{source}") })?;
    }
    let expected = text
        .checks
        .iter()
        .map(|check| (check, reference.expect(&check.property)))
        .filter(|(_, expected)| *expected != Expected::Open)
        .collect_vec();
    for &engine in engines {
        let is_finite = reference.is_exhaustive();
        let names = expected.iter().map(|(check, _)| check.name.clone()).collect();
        let answers = ask(&design, &source, names, &options(engine, if is_finite { PATIENT } else { BRIEF }));
        for answer in answers.map_err(|why| Failure { engine, message: format!("{why}\n{source}") })? {
            let Some(&(check, expected)) = expected.iter().find(|(check, _)| check.name == answer.name()) else {
                continue;
            };
            let said = said(&answer, matches!(check.property, Property::Max(..) | Property::Min(..)));
            if !agrees(expected, said, &answer.note()) {
                let mut model = text.clone();
                model
                    .checks
                    .retain(|other| other.name != check.name && !matches!(other.declaration, Declaration::Plain));
                let (trace, note) = (answer.traces().join(", "), answer.note());
                return Err(Failure {
                    engine,
                    message: format!("quipu says {said} [{trace}] {note}\n{model}{check} // {expected}"),
                });
            }
            let kind = if is_finite { "finite" } else { "other" };
            tally.add(format!("{engine:?} asked, {kind}"));
            if said != Expected::Open {
                tally.add(format!("{engine:?} decided, {kind}"));
            }
            if answer.evidence() == Some(Evidence::Certificate) {
                tally.add("certificates");
            }
        }
    }
    for (_, expected) in expected {
        tally.add("checks");
        tally.add(format!("expected {}", format!("{expected:?}").split('(').next().unwrap()));
    }
    Ok(())
}

#[test]
fn every_engine_agrees_with_the_reference() {
    let tally = run(300, generate::text, compare);
    tally.demand("accepted", 75, "generated");
    tally.demand("accepted", 90, "texts");
    tally.demand("with ten states or more", 25, "accepted");
    for (kind, percent) in [("Holds", 20), ("Violated", 20), ("Value", 3)] {
        tally.demand(&format!("expected {kind}"), percent, "checks");
    }
    for (engine, percent) in engines() {
        tally.demand(&format!("{engine:?} decided, finite"), percent, &format!("{engine:?} asked, finite"));
    }
}
