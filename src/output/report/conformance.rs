//! Whether each case of a log fits a model.

use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::words::{counted, printable, some_of};
use super::{Format, csv, json, text};
use crate::engine::Verdict;

const MOST_CASES_SHOWN: usize = 20;
const MOST_EVENTS_SHOWN: usize = 20;

/// What [`Design::conform`](crate::Design::conform) gives. `Display` gives the text report.
#[derive(Clone, Debug, Serialize)]
pub struct Conformance {
    version: u32,
    /// The model's path, as it was given.
    pub model: String,
    /// The process or net that the log was checked against.
    pub target: String,
    /// The log's name.
    pub log: String,
    /// How many of its lines had an event that is not observed.
    pub left_out: u64,
    #[serde(skip)]
    pub(crate) first_left_out: Option<(u64, String)>,
    /// Why the log was not read to its end, if it was not.
    pub stopped: Option<String>,
    /// In the order of their first events.
    pub cases: Vec<Case>,
}

/// One recorded run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// Empty if the log names no cases.
    #[serde(rename = "case")]
    pub name: String,
    /// Whether it is a run of the model.
    pub status: CaseStatus,
    /// How many observed events it has.
    pub events: u64,
    /// Its first event that does not fit.
    pub misfit: Option<Box<Misfit>>,
    /// Why it is unknown.
    pub note: String,
}

/// Whether a case is a run of the model, or the beginning of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    /// It is.
    Fits,
    /// It is not.
    Misfit,
    /// A limit was reached.
    Unknown,
}

/// An event that cannot happen where the log has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Misfit {
    /// Counted from 1.
    pub line: u64,
    /// As the model spells it.
    pub event: String,
    /// The observed events that could have come instead.
    pub possible: Vec<String>,
    /// Who stood in the way, in a few of the states that the model may have been in.
    pub refusals: Vec<String>,
}

impl Case {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.into(), status: CaseStatus::Fits, events: 0, misfit: None, note: String::new() }
    }
}

impl CaseStatus {
    fn word(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Misfit => "misfit",
            Self::Unknown => "unknown",
        }
    }
}

impl Conformance {
    pub(crate) fn new(model: &str, target: &str, log: &str) -> Self {
        let (left_out, first_left_out, stopped, cases) = <_>::default();
        Self {
            version: json::VERSION,
            model: model.into(),
            target: target.into(),
            log: log.into(),
            left_out,
            first_left_out,
            stopped,
            cases,
        }
    }

    /// How many cases have this status.
    pub fn count(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }

    /// `Violated` if some case does not fit, and `Holds` if the whole log was read and every case fits.
    pub fn verdict(&self) -> Verdict {
        if self.count(CaseStatus::Misfit) > 0 {
            Verdict::Violated
        } else if self.count(CaseStatus::Unknown) > 0 || self.stopped.is_some() {
            Verdict::Unknown
        } else {
            Verdict::Holds
        }
    }

    /// Writes the report as text, CSV or JSON.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => write!(out, "{self}"),
            Format::Csv => self.write_csv(out),
            Format::Json => {
                serde_json::to_writer(&mut *out, self).map_err(io::Error::from).and_then(|()| writeln!(out))
            }
            Format::Mcc => Err(io::Error::new(io::ErrorKind::Unsupported, "the contest has no format for logs")),
        }
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&csv::line(["case", "status", "events", "line", "event", "possible", "note"]))?;
        for Case { name, status, events, misfit, note } in &self.cases {
            let details = match misfit {
                Some(misfit) => [
                    misfit.line.to_string(),
                    misfit.event.clone(),
                    misfit.possible.join(" "),
                    misfit.refusals.join(", or "),
                ],
                None => [String::new(), String::new(), String::new(), note.clone()],
            };
            out.write_all(&csv::line([name.clone(), status.word().into(), events.to_string()].iter().chain(&details)))?;
        }
        Ok(())
    }
}

impl fmt::Display for Conformance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![format!("{} against {}", self.log, text::title(&self.model, &self.target)), String::new()];
        let is_shown =
            |case: &&Case| case.misfit.is_some() || case.status == CaseStatus::Unknown && self.stopped.is_none();
        for case in self.cases.iter().filter(is_shown).take(MOST_CASES_SHOWN) {
            let name = if case.name.is_empty() { String::new() } else { format!("case {}, ", case.name) };
            match case.misfit.as_deref() {
                Some(Misfit { line, event, possible, refusals }) => {
                    let instead = some_of(possible.iter().cloned(), possible.len(), MOST_EVENTS_SHOWN, " ");
                    lines.push(format!("misfit    {name}line {line}: {event} cannot happen"));
                    lines.extend(refusals.iter().map(|refusal| format!("          {refusal}")));
                    lines.push(format!(
                        "          possible there: {}",
                        if possible.is_empty() { "nothing" } else { &instead }
                    ));
                }
                None => lines.push(format!("unknown   {name}{}", case.note)),
            }
            lines.push(String::new());
        }
        if let more @ 1.. = self.cases.iter().filter(is_shown).count().saturating_sub(MOST_CASES_SHOWN) {
            lines.extend([format!("... and {more} more, which --format csv lists"), String::new()]);
        }
        lines.extend(self.stopped.iter().map(|cause| format!("unknown   {cause}")));
        if let Some((line, event)) = &self.first_left_out {
            let event = &event[..event.floor_char_boundary(80)];
            lines.push(format!(
                "{} left out as not observed, from `{event}` on line {line}",
                counted(self.left_out, "line")
            ));
        }
        let events = counted(self.cases.iter().map(|case| case.events).sum::<u64>(), "event");
        let tally = match [CaseStatus::Fits, CaseStatus::Misfit, CaseStatus::Unknown].map(|status| self.count(status)) {
            [1, 0, 0] => "it fits".into(),
            [0, 1, 0] => "it does not fit".into(),
            [_, 0, 0] => "all fit".into(),
            [fit, misfit, 0] => format!("{fit} fitting, {misfit} not"),
            [fit, misfit, unknown] => format!("{fit} fitting, {misfit} not, {unknown} unknown"),
        };
        lines.push(format!("{} with {events}: {tally}", counted(self.cases.len(), "case")));
        writeln!(out, "{}", lines.iter().map(|line| printable(line)).format("\n"))
    }
}
