//! Ways to rewrite a text that change no answer. These need no reference, so they reach infinite designs too.

use std::fmt;

use itertools::Itertools;
use quipu::Engine;

use crate::generate::{Tape, Tapes, add_checks, model, text};
use crate::reference::labels::begins;
use crate::reference::{Expected, Reference, Unspecified, sample};
use crate::runner::{Failure, Tally, run};
use crate::syntax::*;
use crate::verdicts::{BRIEF, PATIENT, accepted, ask, options, said};

struct Pair {
    original: Text,
    rewritten: String,
}

impl fmt::Display for Pair {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}// and, rewritten:\n{}", self.original, self.rewritten)
    }
}

fn compare(pair: &Pair, engines: &[Engine], tally: &mut Tally) -> Result<(), Failure> {
    let Ok(reference) = Reference::new(&pair.original) else { return Ok(()) };
    // Which hidden steps `minimal` leaves depends on the order in which it meets them.
    let is_fixed = |check: &&Check| {
        !reference.graphs[0].system.is_weakly_minimised || reference.expect(&check.property) != Expected::Open
    };
    let names = pair.original.checks.iter().filter(is_fixed).map(|check| check.name.clone()).collect_vec();
    // Each pair costs two runs, so the engines take turns.
    let engine = engines[pair.rewritten.len() % engines.len()];
    let options = options(engine, if reference.is_exhaustive() { PATIENT } else { BRIEF });
    let failure = |why| Failure { engine, message: format!("{why}\n{pair}") };
    let mut answers = Vec::new();
    for source in [&pair.original.to_string(), &pair.rewritten] {
        let Some(design) = accepted(source, tally) else { return Ok(()) };
        answers.push(ask(&design, source, names.clone(), &options).map_err(failure)?);
    }
    for before in &answers[0] {
        let after = answers[1].iter().find(|after| after.name() == before.name()).unwrap();
        let (one, other) = (said(before, false), said(after, false));
        tally.add("asked");
        if one != Expected::Open && other != Expected::Open {
            tally.add("compared");
            if one != other {
                return Err(failure(format!("{} was {one}, and is {other}", before.name())));
            }
        }
    }
    Ok(())
}

fn changes_no_answer(make: impl Fn(&Tapes) -> Result<Pair, Unspecified>) {
    let tally = run(40, make, compare);
    tally.demand("accepted", 80, "texts");
    tally.demand("compared", 40, "asked");
    tally.demand("compared", 200, "generated");
}

fn rewritten(tapes: &Tapes, rewrite: impl Fn(Text) -> String) -> Result<Pair, Unspecified> {
    let original = text(tapes)?;
    Ok(Pair { rewritten: rewrite(original.clone()), original })
}

/// Names the target's first parts, hides what only they use, and perhaps builds their product.
fn regroup(tapes: &Tapes) -> Result<Pair, Unspecified> {
    let mut original = model(tapes)?;
    let mut grouped = original.clone();
    let mut tape = Tape(tapes.declarations[50..].iter());
    let mut target = grouped.composites.pop().unwrap();
    let movable = target.parts.iter().take_while(|part| !matches!(part, Part::Counter(_) | Part::Channel(_))).count();
    let parts = target.parts.drain(..movable.min(2)).collect();
    let alphabet = |composite: &Composite| {
        let text =
            Text { composites: [grouped.composites.clone(), vec![composite.clone()]].concat(), ..grouped.clone() };
        sample(&text)
            .map(|system| (system.root.alphabet.clone(), system.components.len() == system.processes().count()))
    };
    let mut group = Composite { modifier: None, name: "GROUP", parts, priority: None, hiding: None };
    let ((inside, is_finite), (outside, _)) = (alphabet(&group)?, alphabet(&target)?);
    let mut used = outside.into_iter().collect_vec();
    used.extend(sample(&original)?.root.listeners.into_iter().map(|listener| listener.seen));
    used.extend(original.channels.iter().flat_map(|channel| [channel.put.into(), channel.get.into()]));
    if let Some(Priority::High(labels) | Priority::Low(labels)) = &target.priority {
        used.extend(labels.clone());
    }
    let is_private =
        |event: &Label| event.chars().all(char::is_alphabetic) && !used.iter().any(|other| begins(other, event));
    let hidden = inside.into_iter().filter(is_private).filter(|_| tape.chance(70)).collect_vec();
    group.hiding = Some(Hiding::These(hidden.clone())).filter(|_| !hidden.is_empty());
    group.modifier =
        Some(Modifier::Compose).filter(|_| is_finite && !original.to_string().contains("any") && tape.chance(40));
    target.parts.insert(0, Part::Composite(group.name));
    grouped.composites.extend([group, target]);
    add_checks(&mut grouped, tapes)?;
    grouped
        .checks
        .retain(|check| !matches!(check.property, Property::ProgressOfAll | Property::Live | Property::QuasiLive));
    original.idle = grouped.idle.clone();
    (original.fluents, original.durations, original.checks) =
        (grouped.fluents.clone(), grouped.durations.clone(), grouped.checks.clone());
    Ok(Pair { original, rewritten: grouped.to_string() })
}

#[test]
fn regrouping_changes_no_answer() {
    changes_no_answer(regroup);
}

#[test]
fn renaming_changes_no_answer() {
    // The new names sort otherwise, begin alike, or are keywords elsewhere.
    let names = [
        ("a", "zz"),
        ("b", "z"),
        ("c", "counter"),
        ("d", "_d"),
        ("e", "zzz"),
        ("x", "x_1"),
        ("P", "ZP"),
        ("B", "Z"),
        ("C", "ZP1"),
    ];
    let rename = |word: String| names.iter().find(|(old, _)| *old == word).map_or(word, |(_, new)| new.to_string());
    changes_no_answer(|tapes| {
        rewritten(tapes, |text| {
            let source = text.to_string();
            source
                .chars()
                .chunk_by(|letter| letter.is_alphanumeric())
                .into_iter()
                .map(|(_, word)| rename(word.collect()))
                .collect()
        })
    });
}

fn reverse_body(body: &mut Body) {
    if let Body::Choice(branches) = body {
        branches.reverse();
        branches.iter_mut().for_each(|branch| reverse_body(&mut branch.next));
    }
}

#[test]
fn reordering_changes_no_answer() {
    changes_no_answer(|tapes| {
        rewritten(tapes, |mut text| {
            text.processes.reverse();
            text.checks.reverse();
            for process in &mut text.processes {
                process.locals.reverse();
                process.relabelling.reverse();
                reverse_body(&mut process.body);
                process.locals.iter_mut().for_each(|local| reverse_body(&mut local.body));
            }
            text.composites.iter_mut().for_each(|composite| composite.parts.reverse());
            text.to_string()
        })
    });
}

#[test]
fn padding_changes_no_answer() {
    changes_no_answer(|tapes| {
        rewritten(tapes, |mut text| {
            for process in &mut text.processes {
                process.locals.push(Local { name: "SPARE", last: None, body: Body::Stop });
                if let Body::Choice(branches) = &mut process.body {
                    let action = vec![Segment::Word("a")];
                    branches.push(Branch { guard: Some(Expr::Number(0)), ..Branch::new(action, Body::Error) });
                }
            }
            text.target().parts.insert(0, Part::Process("IDLE", None));
            let unused = "const Unused = 7\nIDLE = STOP.\nUNUSED = (a -> ERROR | b -> END).\n";
            format!("\u{feff}{unused}{text}").replace('\n', " /* -> */ // ||\r\n\r\n")
        })
    });
}
