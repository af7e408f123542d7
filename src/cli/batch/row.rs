//! A row of the results: `check`'s CSV, with columns that say which run it is from and what that cost.

use std::fmt;
use std::ops::Index;

use itertools::Itertools;

use crate::output::report::{Answer, Report, csv, words};

/// Raised when a column is removed or changes its meaning.
pub const VERSION: &str = "1";

macro_rules! columns {
    ($($variant:ident $name:literal)*) => {
        /// In the order of the file. `format` is last, so that a line that was cut short anywhere lacks it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Column { $($variant),* }

        pub const COLUMNS: &[(Column, &str)] = &[$((Column::$variant, $name)),*];
    };
}

columns! {
    Model "model" Target "target" Check "check" Verdict "verdict" Value "value" Engine "engine" Evidence "evidence"
    Variables "variables" Constraints "constraints" States "states" Seconds "seconds" Trace "trace" Note "note"
    Properties "properties" Options "options" Expected "expected" DecidedBy "decided_by"
    RunSeconds "run_seconds" PeakMib "peak_mib" Run "run" Runs "runs" Row "row" Rows "rows" Key "key" Batch "batch"
    Without "without" Growing "growing" SizesLeft "sizes_left"
    Rounds "rounds" Lemmas "lemmas" Conflicts "conflicts" SimplexSeconds "simplex_seconds" ProofSteps "proof_steps"
    PeakNodes "peak_nodes"
    Program "program" Status "status" Exact "exact" ExactSeconds "exact_seconds" ProgramFile "program_file"
    Format "format"
}

impl Column {
    /// Whether every file of this format has it. The others were added later.
    pub fn is_required(self) -> bool {
        self <= Self::Batch || self == Self::Format
    }
}

pub fn header() -> Vec<u8> {
    csv::line(COLUMNS.iter().map(|(_, name)| name))
}

/// One check by an engine, or one program of a check by a solver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row(Vec<String>);

impl Index<Column> for Row {
    type Output = String;

    fn index(&self, column: Column) -> &String {
        &self.0[column as usize]
    }
}

impl Row {
    /// With these cells in the first columns, and the others empty.
    pub fn of_cells(cells: impl IntoIterator<Item = String>) -> Self {
        let mut cells = Vec::from_iter(cells);
        cells.resize(COLUMNS.len(), String::new());
        Self(cells)
    }

    pub fn with(cells: impl IntoIterator<Item = (Column, String)>) -> Self {
        let mut row = Self::of_cells([]);
        row.fill(cells);
        row
    }

    pub fn of_answer(report: &Report, answer: &Answer) -> Self {
        let mut row = Self::of_cells(csv::cells(report, answer));
        if row.answer().is_some() {
            row.fill([(Column::DecidedBy, row[Column::Engine].clone())]);
        }
        if let Some(work) = answer.outcome.work {
            row.fill([
                (Column::Rounds, csv::optional(work.rounds)),
                (Column::Lemmas, work.lemmas.iter().map(|(kind, count)| format!("{kind}={count}")).join(" ")),
                (Column::Conflicts, csv::optional(work.conflicts)),
                (Column::SimplexSeconds, csv::optional(work.simplex.map(words::seconds))),
                (Column::ProofSteps, csv::optional(work.proof_steps)),
                (Column::PeakNodes, csv::optional(work.peak_nodes)),
            ]);
        }
        row
    }

    pub fn fill(&mut self, cells: impl IntoIterator<Item = (Column, String)>) {
        for (column, text) in cells {
            self.0[column as usize] = text;
        }
    }

    /// The row as a run hands it to its batch.
    pub fn record(&self) -> Vec<u8> {
        csv::line(&self.0)
    }

    /// The row on exactly one line.
    pub fn line(&self) -> Vec<u8> {
        csv::line(self.0.iter().map(|cell| cell.replace(['\n', '\r'], " ")))
    }

    /// 0 for a cell that is no whole number.
    pub fn number(&self, column: Column) -> usize {
        self[column].parse().unwrap_or(0)
    }

    /// A time or a size, also with the decimal comma that a spreadsheet may have put in.
    pub fn measure(&self, column: Column) -> f64 {
        self[column].replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite()).unwrap_or(0.0)
    }

    /// A bound's value, or the verdict; `None` if the check was not decided.
    pub fn answer(&self) -> Option<&str> {
        let decided = ["holds", "violated"].contains(&self[Column::Verdict].as_str());
        decided.then(|| if self[Column::Value].is_empty() { &*self[Column::Verdict] } else { &*self[Column::Value] })
    }

    /// A solver's row has a status, and never a verdict.
    pub fn is_solver_s(&self) -> bool {
        !self[Column::Status].is_empty()
    }

    /// Whether the engine has an answer, or the solver claims one.
    pub fn is_decided(&self) -> bool {
        self.answer().is_some() || ["feasible", "infeasible", "unbounded"].contains(&self[Column::Status].as_str())
    }

    /// Whether the solver's claim is the opposite of what is known exactly.
    pub fn is_refuted(&self) -> bool {
        matches!(
            (&*self[Column::Status], &*self[Column::Exact]),
            ("infeasible", "feasible") | ("feasible", "infeasible")
        )
    }

    /// Whether it tells of a mishap, such as a signal or a file that could not be read, and not of the model.
    pub fn is_failed(&self) -> bool {
        [Column::Verdict, Column::Status].iter().any(|&column| self[column] == "error")
            || self[Column::Note].split("; ").any(|cause| cause.starts_with("interrupted"))
    }

    /// The engine or the solver, with any refinements that it went without.
    pub fn tool(&self) -> String {
        match &*self[Column::Without] {
            "" => self[Column::Engine].clone(),
            without => format!("{} without {without}", self[Column::Engine]),
        }
    }

    /// The model with its property files and options.
    pub fn subject(&self) -> String {
        let parts = [Column::Model, Column::Properties, Column::Options].map(|column| &self[column]);
        words::printable(&parts.iter().filter(|part| !part.is_empty()).join(" "))
    }

    /// The subject with the value of a constant left open, and that value.
    pub fn family(&self, constant: &str) -> Option<(String, i64)> {
        let setting = self[Column::Options]
            .split(' ')
            .find(|word| word.split_once('=').is_some_and(|(name, _)| name == constant))?;
        let size = setting[constant.len() + 1..].parse().ok()?;
        let open = |word: &str| if word == setting { format!("{constant}=…") } else { word.into() };
        Some((self.subject().split(' ').map(open).join(" "), size))
    }

    /// The check, and for a solver which of its programs.
    pub fn question(&self) -> String {
        match &*self[Column::Program] {
            "" | "1 of 1" => self[Column::Check].clone(),
            program => format!("{}, program {program}", self[Column::Check]),
        }
    }

    /// The verdict, or a solver's status.
    pub fn result(&self) -> &str {
        &self[if self.is_solver_s() { Column::Status } else { Column::Verdict }]
    }
}

/// One line for people: the answer, the engine, the time and what was asked.
impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        use Column::{Note, RunSeconds, Seconds, Value};
        let seconds = &self[if self[Seconds].is_empty() { RunSeconds } else { Seconds }];
        let value = if self[Value].is_empty() { String::new() } else { format!(" = {}", self[Value]) };
        let note = if self.is_decided() { "" } else { &self[Note] };
        let parts = [self.subject(), format!("{}{value}", self.question()), note.into()];
        let question = words::printable(&parts.iter().filter(|part| !part.is_empty()).join(": "));
        write!(out, "{:<10}  {:<9}  {seconds:>7} s  {question}", self.result(), self.tool())
    }
}

/// An object with each cell under its column's name.
impl serde::Serialize for Row {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(COLUMNS.iter().map(|(_, name)| name).zip(&self.0))
    }
}
