//! Results files, read back and merged.

use itertools::Itertools;

use super::csv_file::{CsvFile, Record, whole_number};
use super::row::{COLUMNS, Column, Row, VERSION, header};
use crate::front::source::{Diagnostic, Source};
use crate::output::report::words;

const WHOLE_NUMBERS: [Column; 8] = [
    Column::Value,
    Column::Expected,
    Column::Run,
    Column::Runs,
    Column::Row,
    Column::Rows,
    Column::SizesLeft,
    Column::Format,
];

/// The whole rows of a results file. A last line that was cut short is left out.
pub fn read_results(source: &Source) -> Result<Vec<Row>, Diagnostic> {
    if header().starts_with(source.text().as_bytes()) {
        return Ok(Vec::new());
    }
    let file = CsvFile::read(source)?;
    if let Some((_, name)) = COLUMNS.iter().find(|(column, name)| column.is_required() && file.position(name).is_none())
    {
        return Err(Diagnostic::error(format!(
            "{} is no results file of `compare`: it has no column `{name}`",
            source.name()
        )));
    }
    let is_torn = |record: &&Record| !source.text().ends_with('\n') && file.cell(record, "format").is_empty();
    let whole = file.records.len() - file.records.last().filter(is_torn).iter().count();
    let positions = COLUMNS.iter().map(|(_, name)| file.position(name)).collect_vec();
    let rows = file.records[..whole].iter().map(|record| {
        let mut row = Row::of_cells(positions.iter().map(|&position| record.cell(position).to_owned()));
        // A data frame writes a column of whole numbers that has gaps as `3.0`.
        for column in WHOLE_NUMBERS {
            row.fill(whole_number(&row[column]).map(|number| (column, number.to_string())));
        }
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
        let what = format!("{} by {}, check {}", row.subject(), row.tool(), row.question());
        return Err(Diagnostic::error(format!("a row is repeated, in {one} and in {other}: {what}")));
    }
    let total = first.number(Column::Runs);
    let mut complete = Vec::new();
    for run in rows.chunk_by(|a, b| place(&a.1).0 == place(&b.1).0) {
        let row = &run[0].1;
        if run.len() == row.number(Column::Rows) {
            // No larger size is run after a miss. No series has a hundred sizes.
            let is_missed = !run.iter().all(|(_, row)| row.is_decided());
            let skipped = if is_missed { row.number(Column::SizesLeft).min(100) } else { 0 };
            complete.extend(place(row).0..=place(row).0.saturating_add(skipped).min(total));
        }
    }
    complete.sort_unstable();
    complete.dedup();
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
