//! `cover` on the philosophers, and `conform` on their logs.

use std::fs::File;
use std::io::{BufWriter, Write};

use crate::Fallible;
use crate::timing::{measure, quipu, scratch};

/// A meal of any philosopher but the first, who is left-handed.
const MEAL: [&str; 5] = ["right.get", "left.get", "eat", "left.put", "right.put"];
const CASES: usize = 1000;

type Line = fn(usize, &str) -> String;

/// Each of the cases in turn has a meal of a random philosopher.
fn write_log(header: &str, line: Line, philosophers: usize, events: usize) -> Fallible<()> {
    let (mut out, mut random) = (BufWriter::new(File::create(scratch().join("log"))?), fastrand::Rng::with_seed(0));
    write!(out, "{header}")?;
    for meal in 0..events / MEAL.len() {
        let philosopher = random.usize(1..philosophers);
        for action in MEAL {
            writeln!(out, "{}", line(meal % CASES, &format!("p.{philosopher}.{action}")))?;
        }
    }
    Ok(out.flush()?)
}

pub fn table() -> Fallible<String> {
    let mut rows = Vec::new();
    for (goal, size) in [("events", 1000), ("events", 10_000), ("arcs", 1000)] {
        let command = format!("cover cases/philosophers.lts --goal {goal} -D N={size}");
        let (cost, report) = (measure(&mut quipu(&command))?, String::from_utf8(quipu(&command).output()?.stdout)?);
        let result = report.lines().last().unwrap_or_default().into();
        rows.push(vec![format!("`cover --goal {goal}`"), size.to_string(), cost.time(), cost.memory(), result]);
    }
    let plain: Line = |_, event| event.into();
    let logs: [(&str, &str, Line, usize, usize, &str); 6] = [
        ("a million lines", "", plain, 5, 1_000_000, ""),
        ("ten million lines", "", plain, 5, 10_000_000, ""),
        ("ten million lines", "", plain, 1000, 10_000_000, ""),
        ("the same, with `eat` unseen", "", plain, 1000, 10_000_000, "--observe 'p[0..N-1].{left, right}'"),
        ("ten million rows of CSV", "case,event\n", |case, event| format!("{case},{event}"), 5, 10_000_000, ""),
        (
            "ten million JSON Lines",
            "",
            |case, event| format!(r#"{{"case":{case},"event":"{event}"}}"#),
            5,
            10_000_000,
            "",
        ),
    ];
    for (name, header, line, size, events, options) in logs {
        write_log(header, line, size, events)?;
        let cost = measure(&mut quipu(&format!("conform cases/philosophers.lts OUT/log -D N={size} {options}")))?;
        let rate = format!("{:.1} million lines a second", events as f64 / cost.seconds / 1e6);
        rows.push(vec![format!("`conform`, {name}"), size.to_string(), cost.time(), cost.memory(), rate]);
    }
    Ok(crate::table(&["Job", "Philosophers", "Time", "Memory", "Result"], rows))
}
