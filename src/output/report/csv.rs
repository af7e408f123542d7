//! The CSV report, and cells that a spreadsheet will not run.

use std::io::{self, Write};

use itertools::Itertools;

use super::answer::{Answer, Report};
use super::words;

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
    for answer in &report.answers {
        out.write_all(&line(cells(report, answer)))?;
    }
    Ok(())
}

/// An empty cell for no value.
pub fn optional(cell: Option<impl ToString>) -> String {
    cell.map(|cell| cell.to_string()).unwrap_or_default()
}

pub fn cells(report: &Report, answer: &Answer) -> [String; COLUMNS.len()] {
    let work = answer.outcome.work.as_ref();
    let program = work.and_then(|work| work.program);
    [
        report.model.clone(),
        report.target.clone(),
        answer.name().into(),
        words::verdict(answer.verdict()).into(),
        optional(answer.value().map(words::value)),
        optional(work.map(|work| work.method.name())),
        optional(answer.evidence().map(words::evidence)),
        optional(program.map(|(variables, _)| variables)),
        optional(program.map(|(_, constraints)| constraints)),
        optional(work.and_then(|work| work.states)),
        words::seconds(answer.outcome.elapsed),
        optional(answer.traces().next()),
        answer.note(),
    ]
}

/// A spreadsheet that is set for semicolons or tabs splits at these, even between our quotes.
const BREAKS: [char; 4] = [';', '\t', '\n', '\r'];

/// One record, with its line end.
pub fn line<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> Vec<u8> {
    // The csv crate cannot be told to quote at other delimiters than its own.
    let quoted = |cell: String| {
        if cell.contains(BREAKS) || cell.contains([',', '"']) {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell
        }
    };
    (cells.into_iter().map(|cell| quoted(guarded(cell.as_ref()))).join(",") + "\n").into_bytes()
}

fn starts_formula(piece: &str) -> bool {
    piece
        .trim_start_matches(|letter: char| letter.is_whitespace() || "'\"".contains(letter))
        .starts_with(['=', '+', '-', '@'])
}

/// Spreadsheets take a leading apostrophe to mean text.
fn guarded(cell: &str) -> String {
    if cell
        .strip_prefix('-')
        .is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return cell.into();
    }
    cell.split_inclusive(BREAKS).flat_map(|piece| [if starts_formula(piece) { "'" } else { "" }, piece]).collect()
}

/// A cell as it was before it was written.
pub fn unguarded(cell: &str) -> String {
    let pieces = cell.split_inclusive(BREAKS);
    pieces.map(|piece| piece.strip_prefix('\'').filter(|rest| starts_formula(rest)).unwrap_or(piece)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::random::seeded(500))]

        #[test]
        fn a_cell_reads_back_and_starts_no_formula_under_any_delimiter(cell in "[a1;,'\" \t\n=+@-]{0,6}") {
            let text = line(["x", &cell, "y"]);
            for delimiter in *b",;\t" {
                let mut builder = ::csv::ReaderBuilder::new();
                let mut reader = builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(&*text);
                let records: Vec<_> = reader.records().map(Result::unwrap).collect();
                for found in records.iter().flatten().filter(|found| found.parse::<i64>().is_err()) {
                    prop_assert!(!found.trim_start().starts_with(['=', '+', '-', '@']), "{found:?}");
                }
                prop_assert!(delimiter != b',' || unguarded(&records[0][1]) == cell);
            }
        }
    }
}
