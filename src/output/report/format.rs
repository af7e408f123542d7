//! The choice between the forms of a report.

use std::fmt;
use std::io::{self, Write};

use super::answer::Report;
use super::{csv, json, mcc, text};

/// A way to write a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people.
    #[default]
    Text,
    /// One row per check.
    Csv,
    /// Every detail, with the moves of each step.
    Json,
    /// The Model Checking Contest's result lines.
    Mcc,
}

impl Report {
    /// Writes the report, without colour.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => write!(out, "{self}"),
            Format::Csv => csv::write(self, out),
            Format::Json => json::write(self, None, out),
            Format::Mcc => mcc::write(self, out),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", anstream::adapter::strip_str(&text::styled(self)))
    }
}
