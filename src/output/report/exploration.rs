//! The report of `explore`.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;

use super::format::Format;
use super::{csv, json, text, words};
use crate::engine::{Method, StateCount};

/// The size of a model's whole state graph. `Display` gives the text report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exploration {
    /// The model's path, as it was given.
    pub model: String,
    /// The process or net that was explored.
    pub target: String,
    /// The number of reachable states, in decimal digits.
    pub exact_states: String,
    /// The number of steps between them, in decimal digits.
    pub exact_transitions: String,
    /// The number of states, or `u64::MAX` if it is greater.
    pub states: u64,
    /// The number of steps, or `u64::MAX` if it is greater.
    pub transitions: u64,
    /// The most tokens that one place ever has. Local states count as places.
    pub most_in_place: i128,
    /// The most tokens that one state has in all.
    pub most_in_marking: i128,
    /// Whether some run gets stuck, other than at proper termination or ERROR.
    pub deadlock: bool,
    /// Whether some run reaches ERROR.
    pub error: bool,
    /// How long the count took.
    pub elapsed: Duration,
    method: Method,
}

/// What a report says. Without a count, a loop has shown that there are infinitely many states.
pub(crate) struct Size<'a> {
    pub model: &'a str,
    pub target: &'a str,
    pub count: Option<&'a Exploration>,
    pub elapsed: Duration,
}

impl Exploration {
    pub(crate) fn new(model: &str, target: &str, (count, method): (StateCount, Method), elapsed: Duration) -> Self {
        Self {
            model: model.into(),
            target: target.into(),
            exact_states: count.states.to_string(),
            exact_transitions: count.transitions.to_string(),
            states: count.states.try_into().unwrap_or(u64::MAX),
            transitions: count.transitions.try_into().unwrap_or(u64::MAX),
            most_in_place: count.most_in_place,
            most_in_marking: count.most_in_marking,
            deadlock: count.deadlock,
            error: count.error,
            elapsed,
            method,
        }
    }

    pub(crate) fn size(&self) -> Size<'_> {
        Size { model: &self.model, target: &self.target, count: Some(self), elapsed: self.elapsed }
    }

    /// Writes the report.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        self.size().write(format, out)
    }
}

impl Size<'_> {
    /// The states, the transitions and the two maxima.
    fn numbers(&self) -> [String; 4] {
        self.count.map_or(["inf"; 4].map(String::from), |count| {
            let [in_place, in_marking] = [count.most_in_place, count.most_in_marking].map(|most| most.to_string());
            [count.exact_states.clone(), count.exact_transitions.clone(), in_place, in_marking]
        })
    }

    /// Whether there is a deadlock, and whether an error.
    fn findings(&self) -> [&'static str; 2] {
        self.count.map_or(["unknown"; 2], |count| [count.deadlock, count.error].map(|is| if is { "yes" } else { "no" }))
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let Self { model, target, count, elapsed } = *self;
        match format {
            Format::Text => write!(out, "{self}"),
            Format::Csv => {
                let ([states, transitions, ..], [deadlock, error]) = (self.numbers(), self.findings());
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
                    deadlock,
                    error,
                    &words::seconds(elapsed),
                ]))
            }
            Format::Json => {
                // A `Value` cannot hold an integer of any length, so the members are written one by one.
                let numbers =
                    self.numbers().map(|number| if count.is_some() { number } else { format!("\"{number}\"") });
                let others = [
                    ("version", Value::from(json::VERSION)),
                    ("model", model.into()),
                    ("target", target.into()),
                    ("deadlock", count.map(|count| count.deadlock).into()),
                    ("error", count.map(|count| count.error).into()),
                    ("seconds", elapsed.as_secs_f64().into()),
                ];
                let members = ["states", "transitions", "most_in_place", "most_in_marking"].into_iter().zip(numbers);
                let members = members.chain(others.map(|(name, value)| (name, value.to_string()))).sorted();
                writeln!(out, "{{{}}}", members.map(|(name, value)| format!("\"{name}\":{value}")).join(","))
            }
            Format::Mcc => {
                let technique = count.map_or(Method::Reach, |count| count.method).technique();
                let names = ["STATES", "TRANSITIONS", "MAX_TOKEN_IN_PLACE", "MAX_TOKEN_PER_MARKING"];
                for (name, number) in names.into_iter().zip(self.numbers()) {
                    writeln!(out, "STATE_SPACE {name} {number} TECHNIQUES {technique}")?;
                }
                Ok(())
            }
        }
    }
}

impl fmt::Display for Size<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ([states, transitions, ..], [deadlock, error]) = (self.numbers(), self.findings());
        let remark = if self.count.is_some() { "" } else { " (unbounded: a loop adds tokens for ever)" };
        writeln!(out, "{}\n", text::title(self.model, self.target))?;
        writeln!(out, "states       {states}{remark}")?;
        writeln!(out, "transitions  {transitions}")?;
        writeln!(out, "deadlock     {deadlock}")?;
        writeln!(out, "error        {error}")?;
        writeln!(out, "time         {} s", words::seconds(self.elapsed))
    }
}

impl fmt::Display for Exploration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.size().fmt(out)
    }
}
