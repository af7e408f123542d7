//! The results file: `check`'s CSV, with columns that say which run each row is from.

use std::fmt;
use std::ops::Index;

use itertools::{Itertools, chain};

use super::csv_file::{CsvFile, Record};
use crate::front::source::{Diagnostic, Source};
use crate::output::report::{Answer, Report, csv, words};

/// Raised when a column is removed or changes its meaning.
const VERSION: &str = "1";

/// `format` is last, so that a line that was cut short anywhere lacks it.
const EXTRA_COLUMNS: [&str; 13] = [
    "properties",
    "options",
    "expected",
    "decided_by",
    "run_seconds",
    "peak_mib",
    "run",
    "runs",
    "row",
    "rows",
    "key",
    "batch",
    "format",
];

/// The columns that are read or filled in by name, numbered as in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Model,
    Target,
    Check,
    Verdict,
    Value,
    Engine,
    Seconds = 10,
    Trace,
    Note,
    Properties,
    Options,
    Expected,
    DecidedBy,
    RunSeconds,
    PeakMib,
    Run,
    Runs,
    Row,
    Rows,
    Key,
    Batch,
    Format,
}

fn column_names() -> impl Iterator<Item = &'static str> {
    chain(csv::COLUMNS, EXTRA_COLUMNS)
}

pub fn header() -> Vec<u8> {
    csv::line(column_names())
}

/// One check of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row(Vec<String>);

impl Default for Row {
    fn default() -> Self {
        Self(column_names().map(|name| if name == "format" { VERSION } else { "" }.into()).collect())
    }
}

impl Index<Column> for Row {
    type Output = String;

    fn index(&self, column: Column) -> &String {
        &self.0[column as usize]
    }
}

impl Row {
    pub(super) fn of_answer(report: &Report, answer: &Answer) -> Self {
        let mut row = Self::default();
        row.0.splice(..csv::COLUMNS.len(), csv::cells(report, answer));
        if row.answer().is_some() {
            row.fill([(Column::DecidedBy, row[Column::Engine].clone())]);
        }
        row
    }

    /// A row that a run has written, with every column.
    pub(super) fn of_cells(record: &::csv::StringRecord) -> Self {
        Self((0..column_names().count()).map(|column| csv::unguarded(record.get(column).unwrap_or_default())).collect())
    }

    pub(super) fn cells(&self) -> &[String] {
        &self.0
    }

    /// Whether it tells of a mishap, such as a signal or a file that could not be read, and not of the model.
    pub fn is_failed(&self) -> bool {
        self[Column::Verdict] == "error" || self[Column::Note].split("; ").any(|cause| cause.starts_with("interrupted"))
    }

    pub fn fill(&mut self, cells: impl IntoIterator<Item = (Column, String)>) {
        for (column, text) in cells {
            self.0[column as usize] = text;
        }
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

    /// The model with its property files and options.
    pub fn subject(&self) -> String {
        let parts = [Column::Model, Column::Properties, Column::Options].map(|column| &self[column]);
        words::printable(&parts.iter().filter(|part| !part.is_empty()).join(" "))
    }
}

/// One line for people: the answer, the engine, the time and what was asked.
impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        use Column::{Check, Engine, Note, RunSeconds, Seconds, Value, Verdict};
        let seconds = &self[if self[Seconds].is_empty() { RunSeconds } else { Seconds }];
        let value = if self[Value].is_empty() { String::new() } else { format!(" = {}", self[Value]) };
        let note = if self.answer().is_some() { "" } else { &self[Note] };
        let parts = [self.subject(), format!("{}{value}", self[Check]), note.into()];
        let question = words::printable(&parts.iter().filter(|part| !part.is_empty()).join(": "));
        write!(out, "{:<8}  {:<5}  {seconds:>7} s  {question}", self[Verdict], self[Engine])
    }
}

/// An object with each cell under its column's name.
impl serde::Serialize for Row {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(column_names().zip(&self.0))
    }
}

/// The whole rows of a results file. A last line that was cut short is left out.
pub fn read_results(source: &Source) -> Result<Vec<Row>, Diagnostic> {
    if header().starts_with(source.text().as_bytes()) {
        return Ok(Vec::new());
    }
    let file = CsvFile::read(source)?;
    if let Some(name) = column_names().find(|name| !file.has(name)) {
        return Err(Diagnostic::error(format!(
            "{} is no results file of `compare`: it has no column `{name}`",
            source.name()
        )));
    }
    let is_torn = |record: &&Record| !source.text().ends_with('\n') && file.cell(record, "format").is_empty();
    let whole = file.records.len() - file.records.last().filter(is_torn).iter().count();
    let rows = file.records[..whole].iter().map(|record| {
        let row = Row(column_names().map(|name| file.cell(record, name).to_owned()).collect());
        let is_within = |part, all| (1..=row.number(all)).contains(&row.number(part));
        if row.number(Column::Format) > 1 {
            Err(record
                .span
                .error(format!("this row has format {}, and this quipu reads {VERSION}", row[Column::Format])))
        } else if row[Column::Format] != VERSION
            || !is_within(Column::Run, Column::Runs)
            || !is_within(Column::Row, Column::Rows)
        {
            Err(record.span.error("this row is damaged").hint("delete the line; --resume then runs it again"))
        } else {
            Ok(row)
        }
    });
    rows.collect()
}

/// The rows of all shards of one batch, in order, if each is there exactly once.
pub fn merge(sources: &[Source]) -> Result<Vec<Row>, Diagnostic> {
    let mut rows = Vec::new();
    for source in sources {
        rows.extend(read_results(source)?.into_iter().map(|row| (source.name(), row)));
    }
    let place = |row: &Row| (row.number(Column::Run), row.number(Column::Row));
    rows.sort_by_key(|(_, row)| place(row));
    let (first_name, first) = rows.first().ok_or_else(|| Diagnostic::error("the files have no rows"))?;
    if let Some((name, _)) = rows.iter().find(|(_, row)| row[Column::Batch] != first[Column::Batch]) {
        return Err(Diagnostic::error(format!("{first_name} and {name} have rows of different batches"))
            .hint("every shard needs the same paths, files, options and limits"));
    }
    if let Some(((one, row), (other, _))) = rows.iter().tuple_windows().find(|(a, b)| place(&a.1) == place(&b.1)) {
        let what = format!("{} by {}, check {}", row.subject(), row[Column::Engine], row[Column::Check]);
        return Err(Diagnostic::error(format!("a row is repeated, in {one} and in {other}: {what}")));
    }
    let runs = rows.chunk_by(|a, b| place(&a.1).0 == place(&b.1).0);
    let complete =
        runs.filter(|run| run.len() == run[0].1.number(Column::Rows)).map(|run| place(&run[0].1).0).collect_vec();
    let total = first.number(Column::Runs);
    if complete.len() < total {
        let missing =
            (1..=total).filter(|number| complete.binary_search(number).is_err()).map(|number| number.to_string());
        let count = total - complete.len();
        let list = words::some_of(missing, count, 10, ", ");
        return Err(Diagnostic::error(format!("rows are missing for {count} of the {total} runs: {list}"))
            .hint("name every shard's file, and finish an interrupted shard with --resume"));
    }
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}
