//! The report of `explore`.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use super::format::Format;
use super::{csv, json, text, words};

/// The size of a model's whole state graph. `Display` gives the text report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exploration {
    /// The model's path, as it was given.
    pub model: String,
    /// The process or net that was explored.
    pub target: String,
    /// The number of reachable states.
    pub states: u64,
    /// The number of steps between them.
    pub transitions: u64,
    /// Whether some run gets stuck, other than at proper termination or ERROR.
    pub deadlock: bool,
    /// Whether some run reaches ERROR.
    pub error: bool,
    /// How long the search took.
    pub elapsed: Duration,
}

fn yes_or_no(truth: bool) -> &'static str {
    if truth { "yes" } else { "no" }
}

impl Exploration {
    /// Writes the report.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let Self { model, target, states, transitions, deadlock, error, elapsed } = self;
        match format {
            Format::Text => write!(out, "{self}"),
            Format::Csv => {
                let (states, transitions, seconds) =
                    (states.to_string(), transitions.to_string(), words::seconds(*elapsed));
                out.write_all(&csv::line([
                    "model",
                    "target",
                    "states",
                    "transitions",
                    "deadlock",
                    "error",
                    "seconds",
                ]))?;
                out.write_all(&csv::line([
                    model,
                    target,
                    &states,
                    &transitions,
                    yes_or_no(*deadlock),
                    yes_or_no(*error),
                    &seconds,
                ]))
            }
            Format::Json => {
                let document = serde_json::json!({
                    "version": json::VERSION, "model": model, "target": target, "states": states,
                    "transitions": transitions, "deadlock": deadlock, "error": error, "seconds": elapsed.as_secs_f64(),
                });
                writeln!(out, "{document}")
            }
            Format::Mcc => {
                writeln!(out, "STATE_SPACE STATES {states} TECHNIQUES EXPLICIT")?;
                writeln!(out, "STATE_SPACE TRANSITIONS {transitions} TECHNIQUES EXPLICIT")
            }
        }
    }
}

impl fmt::Display for Exploration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}\n", text::title(&self.model, &self.target))?;
        writeln!(out, "states       {}", self.states)?;
        writeln!(out, "transitions  {}", self.transitions)?;
        writeln!(out, "deadlock     {}", yes_or_no(self.deadlock))?;
        writeln!(out, "error        {}", yes_or_no(self.error))?;
        writeln!(out, "time         {} s", words::seconds(self.elapsed))
    }
}
