//! The CSV report, and cells that a spreadsheet will not run.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Answer, Report, words};

pub const COLUMNS: [&str; 13] = [
    "model",
    "target",
    "check",
    "verdict",
    "value",
    "engine",
    "evidence",
    "variables",
    "constraints",
    "states",
    "seconds",
    "trace",
    "note",
];

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&line(COLUMNS))?;
    report.answers.iter().try_for_each(|answer| out.write_all(&line(cells(report, answer))))
}

fn cells(report: &Report, answer: &Answer) -> [String; COLUMNS.len()] {
    fn optional(cell: Option<impl ToString>) -> String {
        cell.map(|cell| cell.to_string()).unwrap_or_default()
    }
    let work = answer.outcome.work;
    let program = work.and_then(|work| work.program);
    [
        report.model.clone(),
        report.target.clone(),
        answer.name().into(),
        words::verdict(answer.verdict()).into(),
        optional(answer.value().map(words::value)),
        optional(work.map(|work| words::engine(work.method))),
        optional(answer.evidence().map(words::evidence)),
        optional(program.map(|(variables, _)| variables)),
        optional(program.map(|(_, constraints)| constraints)),
        optional(work.and_then(|work| work.states)),
        words::seconds(answer.outcome.elapsed),
        optional(answer.traces().next()),
        answer.note(),
    ]
}

/// One record, with its line end.
pub fn line<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> Vec<u8> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    let written = writer.write_record(cells.into_iter().map(|cell| guarded(cell.as_ref()).into_owned()));
    written.ok().and_then(|()| writer.into_inner().ok()).expect("writing to memory cannot fail")
}

fn starts_formula(cell: &str) -> bool {
    let is_negative_number =
        cell.strip_prefix('-').is_some_and(|digits| digits.parse::<u128>().is_ok() && !digits.starts_with('+'));
    !is_negative_number && (cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']))
}

/// Spreadsheets take a leading apostrophe to mean text.
fn guarded(cell: &str) -> Cow<'_, str> {
    if starts_formula(cell.trim_start_matches('\'')) { format!("'{cell}").into() } else { cell.into() }
}

/// A cell as it was before it was written.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| starts_formula(rest.trim_start_matches('\''))).unwrap_or(cell)
}
