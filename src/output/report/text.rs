//! The report for people. It carries ANSI styles, which the caller keeps or strips.

use anstyle::{AnsiColor, Style};
use itertools::{Itertools, chain};

use super::answer::{Answer, Report};
use super::table::{Align, Table};
use super::view::{Row, TraceView, repetition};
use super::words::{self, printable};
use crate::engine::Verdict;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const INDENT: &str = "          ";

/// A longer trace loses its middle, and keeps half as many steps.
const LONGEST_WHOLE_TRACE: usize = 60;
const MOST_MOVERS: usize = 4;
const MOST_CHANGES: usize = 16;
const MOST_WAITERS: usize = 12;

pub fn verdict_style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Holds => AnsiColor::Green,
        Verdict::Violated => AnsiColor::Red,
        Verdict::Unknown => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

pub fn styled(report: &Report) -> String {
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", title(&report.model, &report.target)), String::new()];
    for answer in &report.answers {
        lines.push(headline(answer));
        let details = details(answer);
        lines.extend(details.iter().map(|line| format!("{INDENT}{line}")));
        if !details.is_empty() {
            lines.push(String::new());
        }
    }
    lines.pop_if(|line| line.is_empty());
    format!("{}\n\n{}\n", lines.join("\n"), tally(report))
}

pub fn title(model: &str, target: &str) -> String {
    printable(&if target.is_empty() { model.to_owned() } else { format!("{target} in {model}") })
}

/// `2 hold, 1 violated`.
pub fn tally(report: &Report) -> String {
    let counts = [Verdict::Holds, Verdict::Violated, Verdict::Unknown].map(|verdict| (report.count(verdict), verdict));
    let phrases = counts.iter().filter(|(count, _)| *count > 0).map(|&(count, verdict)| match verdict {
        Verdict::Holds if count > 1 => format!("{count} hold"),
        _ => format!("{count} {}", words::verdict(verdict)),
    });
    if report.answers.is_empty() { "nothing to check".into() } else { phrases.format(", ").to_string() }
}

fn headline(answer: &Answer) -> String {
    let style = verdict_style(answer.verdict());
    let value = answer.value().map(|value| format!(" = {}", words::value(value))).unwrap_or_default();
    format!(
        "{style}{:<8}{style:#}  {BOLD}{}{value}{BOLD:#}  {DIM}({}){DIM:#}",
        words::verdict(answer.verdict()),
        printable(answer.name()),
        words::provenance(&answer.outcome)
    )
}

fn details(answer: &Answer) -> Vec<String> {
    let Answer { check, outcome, explanation } = answer;
    let notable = answer.verdict() != Verdict::Holds || !outcome.witnesses.is_empty() || !explanation.is_empty();
    let property = (notable && check.text != check.name).then(|| check.text.split_whitespace().join(" "));
    let sentences = chain![&property, explanation, [&outcome.note]];
    let mut lines: Vec<_> = sentences.filter(|text| !text.is_empty()).map(|text| printable(text)).collect();
    for (position, witness) in outcome.witnesses.iter().enumerate() {
        let trace = TraceView::new(check, witness, LONGEST_WHOLE_TRACE);
        let number = if outcome.witnesses.len() > 1 { format!(" {}", position + 1) } else { String::new() };
        lines.push(format!("{}{number}: {}", answer.run_title(), printable(&trace.summary())));
        lines.extend(trace_lines(&trace));
    }
    lines
}

/// The table of a run's steps, then how it ends.
pub fn trace_lines(trace: &TraceView) -> Vec<String> {
    let mut lines = Vec::new();
    if !trace.rows.is_empty() || !trace.watched.is_empty() {
        lines.extend(steps_table(trace).lines().map(|line| format!("  {line}")));
        lines[0] = format!("{DIM}{}{DIM:#}", lines[0]);
    }
    lines.extend(trace.end.headline().map(String::from));
    lines.extend(trace.end.details(MOST_WAITERS).iter().map(|sentence| format!("  {}", printable(sentence))));
    lines
}

fn steps_table(trace: &TraceView) -> Table {
    let network = trace.network;
    let participants = if network.automata().is_empty() { "places" } else { "processes" };
    let heading = [("step", Align::Right), ("event", Align::Left), (participants, Align::Left)];
    let watched = trace.watched.iter().map(|&name| (name, Align::Right));
    let has_changes = trace.steps().any(|step| !step.data.is_empty() || !step.reactions.is_empty());
    let mut table = Table::new(chain![heading, watched, has_changes.then_some(("changes", Align::Left))]);
    let cells = |number: i128, event: String, participants: String, values: &[i128], changes: String| {
        let values = values.iter().map(i128::to_string);
        chain![[number.to_string(), event, participants], values, has_changes.then_some(changes)].collect_vec()
    };
    let remark = |text: String| vec![String::new(), text];
    if !trace.watched.is_empty() {
        table.row(cells(0, "(start)".into(), String::new(), &trace.samples[0].1, String::new()));
    }
    let mut margin = "";
    for row in &trace.rows {
        match row {
            Row::Step(step) => {
                let event = format!("{margin}{}", network.event(step.event).name);
                table.row(cells(
                    step.number,
                    event,
                    step.participants(network, MOST_MOVERS),
                    &step.values,
                    step.changes(network, MOST_CHANGES),
                ));
            }
            Row::Restart => table.row(remark("(the counts start again from 0)".into())),
            Row::Repeat(rounds) => {
                margin = "| ";
                table.row(remark(format!("{}:", repetition(*rounds))));
            }
            Row::Repeated(last) => {
                margin = "";
                if let Some((number, values)) = last {
                    table.row(cells(*number, "(last round)".into(), String::new(), values, String::new()));
                }
            }
            Row::Omitted(rows) => {
                table.row(remark(format!("... {rows} rows left out; --format csv or json has them all")))
            }
        }
    }
    table
}
