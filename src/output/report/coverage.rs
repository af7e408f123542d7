//! The runs that cover a model, and what became of each goal.

use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::view::TraceView;
use super::words::{counted, printable};
use super::{Format, csv, json, text};
use crate::front::Question;
use crate::model::trace::Witness;

/// What [`Design::cover`](crate::Design::cover) gives. `Display` gives the text report.
#[derive(Clone, Debug)]
pub struct Coverage {
    /// The model's path, as it was given.
    pub model: String,
    /// The process or net that was covered.
    pub target: String,
    /// In the model's order.
    pub goals: Vec<Goal>,
    /// The network that the runs are of.
    pub(crate) subject: Question,
    pub(crate) runs: Vec<Witness>,
}

/// One event, arc or state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Goal {
    /// `EVENT`, `PROCESS: FROM -EVENT-> TO`, or `PROCESS.STATE`.
    #[serde(rename = "goal")]
    pub name: String,
    /// Whether a run meets it.
    pub status: GoalStatus,
    /// The first run that meets it, counted from 1.
    pub test: Option<usize>,
    /// What proves it unreachable, or why it is unknown.
    pub note: String,
}

/// Whether a run meets a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalStatus {
    /// One of the replayed runs does.
    Covered,
    /// It is proved that no run does.
    Unreachable,
    /// Neither was established.
    Unknown,
}

impl GoalStatus {
    fn word(self) -> &'static str {
        match self {
            Self::Covered => "covered",
            Self::Unreachable => "unreachable",
            Self::Unknown => "unknown",
        }
    }
}

impl Coverage {
    /// The runs, each as events with repetitions: `a (b c)^1000`.
    pub fn traces(&self) -> impl Iterator<Item = String> {
        self.runs.iter().map(|run| run.text(&self.subject.network))
    }

    /// How many goals have this status.
    pub fn count(&self, status: GoalStatus) -> usize {
        self.goals.iter().filter(|goal| goal.status == status).count()
    }

    /// Writes the report as text, CSV or JSON.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => write!(out, "{self}"),
            Format::Csv => self.write_csv(out),
            Format::Json => self.write_json(out),
            Format::Mcc => Err(io::Error::new(io::ErrorKind::Unsupported, "the contest has no format for tests")),
        }
    }

    /// A run stands only on its first row, since it may be as long as there are rows.
    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut traces = self.traces().collect_vec();
        out.write_all(&csv::line(["goal", "status", "test", "trace"]))?;
        for Goal { name, status, test, .. } in &self.goals {
            let trace = test.map(|test| std::mem::take(&mut traces[test - 1])).unwrap_or_default();
            out.write_all(&csv::line([name, status.word(), &test.iter().join(""), &trace]))?;
        }
        Ok(())
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            version: u32,
            model: &'a str,
            target: &'a str,
            goals: &'a [Goal],
        }
        let document =
            Document { version: json::VERSION, model: &self.model, target: &self.target, goals: &self.goals };
        json::open_list(out, 0, &document, "tests")?;
        for (position, run) in self.runs.iter().enumerate() {
            json::write_run(out, position, &self.subject, run, None)?;
        }
        writeln!(out, "]}}")
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}\n", text::title(&self.model, &self.target))?;
        let credits = self.goals.iter().filter_map(|goal| goal.test).counts();
        for ((run, trace), test) in self.runs.iter().zip(self.traces()).zip(1..) {
            let summary = TraceView::new(&self.subject, run, 0).summary();
            writeln!(out, "test {test}: {summary}, for {}", counted(credits[&test], "goal"))?;
            writeln!(out, "  {}\n", printable(&trace))?;
        }
        let missed = self.goals.iter().filter(|goal| goal.status != GoalStatus::Covered).collect_vec();
        for goal in &missed {
            writeln!(out, "{:<12} {}  ({})", goal.status.word(), printable(&goal.name), printable(&goal.note))?;
        }
        let statuses = [GoalStatus::Covered, GoalStatus::Unreachable, GoalStatus::Unknown];
        let present = statuses.iter().filter(|&&status| status == GoalStatus::Covered || self.count(status) > 0);
        let tally = present.map(|&status| format!("{} {}", self.count(status), status.word())).join(", ");
        let (gap, steps) =
            (if missed.is_empty() { "" } else { "\n" }, self.runs.iter().map(Witness::length).sum::<i128>());
        writeln!(out, "{gap}{tally}; {} with {}", counted(self.runs.len(), "test"), counted(steps, "step"))
    }
}
