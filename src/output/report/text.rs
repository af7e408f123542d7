//! The report for people. It carries ANSI styles, which the caller keeps or strips.

use anstyle::{AnsiColor, Style};
use itertools::{Itertools, chain};

use super::story::{Passage, Story};
use super::table::{Align, Table};
use super::words::{self, printable};
use super::{Answer, Report};
use crate::model::trace::Rounds;
use crate::portfolio::Verdict;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const INDENT: &str = "          ";

/// A longer trace loses its middle, and keeps half as many steps.
pub const LONGEST_WHOLE_TRACE: usize = 60;
const MOST_MOVERS: usize = 4;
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
        lines.extend((!details.is_empty()).then(String::new));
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
        let story = Story::new(check, witness);
        let number = if outcome.witnesses.len() > 1 { format!(" {}", position + 1) } else { String::new() };
        lines.push(format!("{}{number}: {}", answer.run_title(), printable(&story.summary())));
        lines.extend(story_lines(&story, LONGEST_WHOLE_TRACE));
    }
    lines
}

/// The table of a run's steps, then how it ends.
pub fn story_lines(story: &Story, longest: usize) -> Vec<String> {
    let mut lines = Vec::new();
    if !story.passages.is_empty() || !story.watched.is_empty() {
        lines.extend(steps_table(story, longest).lines().map(|line| format!("  {line}")));
        lines[0] = format!("{DIM}{}{DIM:#}", lines[0]);
    }
    lines.extend(story.ending.headline().map(String::from));
    lines.extend(story.ending.details(MOST_WAITERS).iter().map(|sentence| format!("  {}", printable(sentence))));
    lines
}

/// What the rows of a long run leave out: all but the first and the last few scenes.
pub fn elided(story: &Story, longest: usize) -> std::ops::Range<usize> {
    let total = story.scenes().count();
    if total > longest { longest / 6..total - longest / 3 } else { 0..0 }
}

/// What to say above a passage that is not simply taken once.
pub fn repetition(passage: &Passage) -> Option<String> {
    match passage.rounds {
        Rounds::Times(1) => None,
        Rounds::Times(times) => Some(format!("repeat {times} times")),
        Rounds::Forever => Some("repeat for ever".into()),
    }
}

fn steps_table(story: &Story, longest: usize) -> Table {
    let cast = if story.network.automata().is_empty() { "places" } else { "processes" };
    let heading = [("step", Align::Right), ("event", Align::Left), (cast, Align::Left)];
    let mut table = Table::new(chain(heading, story.watched.iter().map(|&name| (name, Align::Right))));
    let row = |number: i128, event: String, cast: String, values: &[i128]| {
        chain([number.to_string(), event, cast], values.iter().map(i128::to_string)).collect_vec()
    };
    let remark = |text: String| vec![String::new(), text];
    if !story.watched.is_empty() {
        table.row(row(0, "(start)".into(), String::new(), &story.initial));
    }
    let hidden = elided(story, longest);
    let mut position = 0;
    for passage in &story.passages {
        let repetition = repetition(passage);
        let is_shown = !(hidden.contains(&position) && hidden.contains(&(position + passage.scenes.len() - 1)));
        if is_shown {
            let restart = passage.restarts.then(|| "(the counts start again from 0)".to_owned());
            chain(restart, repetition.iter().map(|text| format!("{text}:"))).for_each(|text| table.row(remark(text)));
        }
        let margin = if repetition.is_some() { "| " } else { "" };
        for scene in &passage.scenes {
            if !hidden.contains(&position) {
                let event = format!("{margin}{}", story.network.event(scene.event).name);
                table.row(row(scene.number, event, story.cast(scene, MOST_MOVERS), &scene.values));
            } else if position == hidden.start {
                table.row(remark(format!("... {} rows left out; --format csv or json has them all", hidden.len())));
            }
            position += 1;
        }
        if is_shown && matches!(passage.rounds, Rounds::Times(2..)) {
            table.row(row(passage.last_number, "(last round)".into(), String::new(), &passage.values));
        }
    }
    table
}
