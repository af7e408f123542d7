//! A table with named columns, as a spreadsheet or a person saves it.

use crate::front::source::{Diagnostic, Source, Span};
use crate::output::report::csv::unguarded;

/// Titles and notes may stand above the header, on up to this many lines.
const LATEST_HEADER: usize = 30;

pub struct CsvFile {
    columns: Vec<String>,
    pub records: Vec<Record>,
}

pub struct Record {
    pub cells: Vec<String>,
    pub span: Span,
}

fn column_name(cell: &str) -> String {
    match cell.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "file" | "models" => "model".into(),
        name => name.into(),
    }
}

/// The records that are neither blank, nor a comment, nor the fence of a table pasted from Markdown.
fn records(source: &Source, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    // The source is valid text in memory and lengths may differ, so no record can fail.
    let records = builder.from_reader(source.text().as_bytes()).into_records().map_while(Result::ok).map(|record| {
        let after_previous = record.position().map_or(0, |position| position.byte() as usize);
        let rest = source.text()[after_previous..].trim_start_matches('\n');
        let start = source.text().len() - rest.len();
        let cells = record.iter().map(|cell| unguarded(cell.trim())).collect();
        Record { cells, span: source.span(start..start + rest.find('\n').unwrap_or(rest.len())) }
    });
    records.filter(|record| {
        record.cells.iter().any(|cell| !cell.is_empty()) && !record.span.text().starts_with(['#', '`'])
    })
}

impl CsvFile {
    /// The header is the first record with a `model` column, and shows which delimiter is in use.
    pub fn read(source: &Source) -> Result<Self, Diagnostic> {
        let headers = b"|\t;,".iter().filter_map(|&delimiter| {
            let names = |record: Record| record.cells.iter().map(|cell| column_name(cell)).collect::<Vec<_>>();
            let mut candidates = records(source, delimiter).take(LATEST_HEADER).map(names).enumerate();
            let (position, columns) = candidates.find(|(_, names)| names.iter().any(|name| name == "model"))?;
            Some((delimiter, position, columns))
        });
        let (delimiter, position, columns) = headers.max_by_key(|(_, _, columns)| columns.len()).ok_or_else(|| {
            let error = source.span(0..0).error("no header with a `model` column");
            error.hint("the first line names the columns, as in model,properties,options,check,verdict,value")
        })?;
        let is_header = |record: &Record| record.cells.iter().map(|cell| column_name(cell)).eq(columns.iter().cloned());
        let records: Vec<_> = records(source, delimiter).skip(position).filter(|record| !is_header(record)).collect();
        match records.iter().find(|record| record.cells.iter().skip(columns.len()).any(|cell| !cell.is_empty())) {
            Some(record) => Err(record
                .span
                .error("this row has more cells than the header")
                .hint(format!("put double quotes around a cell that contains `{}`", char::from(delimiter)))),
            None => Ok(Self { columns, records }),
        }
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    /// Empty if the column or the cell is missing.
    pub fn cell<'a>(&self, record: &'a Record, column: &str) -> &'a str {
        record.cell(self.position(column))
    }
}

impl Record {
    pub fn cell(&self, position: Option<usize>) -> &str {
        position.and_then(|position| self.cells.get(position)).map_or("", String::as_str)
    }
}

/// Also `3.0` and `3,00`. With three zeros, nobody can tell 3 from 3000.
pub fn whole_number(text: &str) -> Option<i128> {
    let digits = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
    digits.replace('−', "-").parse().ok()
}
