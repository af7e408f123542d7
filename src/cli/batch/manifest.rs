//! Manifests and files of expected answers, which have the same columns.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::csv_file::{CsvFile, Record, whole_number};
use super::instance::{Choices, Instance};
use crate::front::source::{Diagnostic, Source, Span};

/// One row: an instance, and perhaps one of its checks with the answer.
pub struct Entry {
    pub instance: Instance,
    pub check: Option<String>,
    /// A verdict, or a bound's value.
    pub answer: Option<String>,
    pub span: Span,
}

pub fn read(path: &Path) -> Result<Vec<Entry>, Diagnostic> {
    let file = CsvFile::read(&Source::read(path)?)?;
    let folder = path.parent().unwrap_or(path);
    let entry = |record: &Record| {
        let cell = |column| file.cell(record, column);
        let answer = answer(cell("verdict"), cell("value"), &record.span)?;
        let check = Some(cell("check").to_owned()).filter(|name| !name.is_empty());
        if answer.is_some() && check.is_none() {
            return Err(record.span.error("this row has an answer but names no `check`"));
        }
        Ok(Entry { instance: instance(&file, record, folder)?, check, answer, span: record.span.clone() })
    };
    file.records.iter().map(entry).collect()
}

fn instance(file: &CsvFile, record: &Record, folder: &Path) -> Result<Instance, Diagnostic> {
    let cell = |column| file.cell(record, column);
    let locate = |name: &str| folder.join(name.trim().replace('\\', "/"));
    if cell("model").is_empty() {
        return Err(record.span.error("this row names no model"));
    }
    // A spreadsheet takes `-D N=2` for a formula and may put `=` before it, or curl the quotes.
    let options = cell("options").trim_start_matches('=').replace(['“', '”'], "\"").replace(['–', '−'], "-");
    let words = shlex::split(&options).ok_or_else(|| record.span.error("a quote in `options` is not closed"))?;
    let mut choices = Choices::try_parse_from(words).map_err(|cause| {
        let cause = cause.to_string();
        let first_line = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
        record
            .span
            .error(format!("in `options`: {first_line}"))
            .hint("a row may have -t, -D, -p, --only and --no-fair-choice")
    })?;
    choices.target = choices.target.or_else(|| Some(cell("target").to_owned()).filter(|name| !name.is_empty()));
    let properties: Vec<PathBuf> =
        cell("properties").split(';').filter(|name| !name.trim().is_empty()).map(locate).collect();
    Ok(Instance { model: locate(cell("model")), properties, choices })
}

fn answer(verdict: &str, value: &str, span: &Span) -> Result<Option<String>, Diagnostic> {
    let verdict = match verdict.to_lowercase().as_str() {
        "holds" | "true" => Some("holds"),
        "violated" | "false" => Some("violated"),
        "" | "unknown" | "error" => None,
        _ => return Err(span.error(format!("`{verdict}` is no verdict")).hint("write `holds` or `violated`")),
    };
    match (verdict, value) {
        (_, "") => Ok(verdict.map(String::from)),
        (Some("violated"), _) => Err(span.error("a bound with a value `holds`; it cannot be `violated`")),
        _ if ["unbounded", "inf"].contains(&value.to_lowercase().as_str()) => Ok(Some("unbounded".into())),
        _ => match whole_number(value) {
            Some(number) => Ok(Some(number.to_string())),
            None => Err(span
                .error(format!("the value `{value}` is not plainly a whole number"))
                .hint("write digits with no separators, or `unbounded`")),
        },
    }
}
