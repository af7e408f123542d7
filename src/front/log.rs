//! A log of events, read as a stream: one on each line, or CSV or JSON Lines with an `event` and perhaps a `case`.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;

use crate::front::source::Diagnostic;

/// A title may stand above the header of a CSV file, within so many lines.
const LINES_BEFORE_HEADER: usize = 10;

/// One event of a log, as it is spelt there.
pub struct Entry<'a> {
    pub line: u64,
    /// Empty if the log names none.
    pub case: &'a str,
    pub event: &'a str,
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow, alias = "Event")]
    event: Cow<'a, str>,
    #[serde(default, alias = "Case")]
    case: serde_json::Value,
}

struct Columns {
    delimiter: u8,
    event: usize,
    case: Option<usize>,
}

/// An error at a line. The text is long gone, so it cannot be quoted.
pub fn error(name: &str, line: u64, message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("{name}:{line}: {message}"))
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot read {name}: {cause}"))
}

/// An event as traces spell it: `a[1]` is `a.1`. Quotes around it and a separator after it are dropped.
pub fn plain_spelling(event: &str) -> String {
    let bare = event.trim_end_matches([',', ';', ' ']).trim_matches('"');
    let segments = bare.split(['[', ']', '.']).map(|segment| segment.trim().trim_start_matches('\''));
    segments.filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join(".")
}

/// Hands each entry to `visit`, until that returns false. A log that begins with a known event has no header.
pub fn read(
    name: &str,
    input: impl Read,
    is_event: impl Fn(&str) -> bool,
    visit: impl FnMut(Entry) -> Result<bool, Diagnostic>,
) -> Result<(), Diagnostic> {
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(input);
    let mut rest = BufReader::with_capacity(1 << 16, LineEnds { inner: text, is_after_return: false });
    let (mut head, mut lines, mut filled) = (String::new(), 0, 0);
    while filled < LINES_BEFORE_HEADER {
        let start = head.len();
        if rest.read_line(&mut head).map_err(|cause| unreadable(name, cause))? == 0 {
            break;
        }
        let text = head[start..].trim();
        lines += 1;
        if text.starts_with('{') || is_event(text) {
            break;
        }
        if !text.is_empty() {
            filled += 1;
            if let Some(columns) = header(&head[start..]) {
                return read_table(name, rest, lines, &columns, visit);
            }
        }
    }
    let is_json = head.trim_start().starts_with('{');
    read_lines(name, Cursor::new(head).chain(rest), is_json, visit)
}

fn header(line: &str) -> Option<Columns> {
    b",;\t|".iter().find_map(|&delimiter| {
        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(line.as_bytes());
        let names = reader.headers().ok()?;
        let find = |wanted| names.iter().position(|name| name.trim().trim_matches('"').eq_ignore_ascii_case(wanted));
        Some(Columns { delimiter, event: find("event")?, case: find("case") })
    })
}

fn read_lines(
    name: &str,
    mut input: impl BufRead,
    is_json: bool,
    mut visit: impl FnMut(Entry) -> Result<bool, Diagnostic>,
) -> Result<(), Diagnostic> {
    let mut buffer = String::new();
    for line in 1.. {
        buffer.clear();
        if input.read_line(&mut buffer).map_err(|cause| unreadable(name, cause))? == 0 {
            break;
        }
        let text = buffer.trim();
        let goes_on = if text.is_empty() {
            true
        } else if is_json {
            let Object { event, case } = serde_json::from_str(text).map_err(|cause| {
                let cause = cause.to_string().replace(" at line 1 column ", " at column ");
                error(name, line, cause).hint("each line must be one JSON object, whose `event` is a string")
            })?;
            let case = match case {
                serde_json::Value::Null => String::new(),
                serde_json::Value::String(case) => case,
                other => other.to_string(),
            };
            visit(Entry { line, case: case.trim(), event: event.trim() })?
        } else {
            visit(Entry { line, case: "", event: text })?
        };
        if !goes_on {
            break;
        }
    }
    Ok(())
}

fn read_table(
    name: &str,
    input: impl Read,
    lines_above: u64,
    columns: &Columns,
    mut visit: impl FnMut(Entry) -> Result<bool, Diagnostic>,
) -> Result<(), Diagnostic> {
    // With a last line end, only a record with an open quote reaches the end of the input.
    let input = input.chain(&b"\n\n"[..]);
    let mut reader =
        csv::ReaderBuilder::new().delimiter(columns.delimiter).has_headers(false).flexible(true).from_reader(input);
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(|cause| unreadable(name, cause))? {
        // A record's own position is that of any blank lines before it.
        let inner_lines = record.as_slice().bytes().filter(|&byte| byte == b'\n').count() as u64;
        let line = lines_above + reader.position().line() - 1 - inner_lines;
        if reader.get_ref().get_ref().1.is_empty() && record.as_slice().ends_with("\n\n") {
            return Err(error(name, line + 1, "a quote is not closed"));
        }
        let cell = |column| record.get(column).unwrap_or_default().trim();
        let (event, case) = (cell(columns.event), columns.case.map_or("", cell));
        if event.is_empty() && !record.as_slice().trim().is_empty() {
            return Err(error(name, line, "this row has no event"));
        }
        if !event.is_empty() && !visit(Entry { line, case, event })? {
            break;
        }
    }
    Ok(())
}

/// Turns CRLF and CR into LF.
struct LineEnds<R> {
    inner: R,
    is_after_return: bool,
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.inner.read(buffer)?;
            if !self.is_after_return && !buffer[..length].contains(&b'\r') {
                return Ok(length);
            }
            let mut kept = 0;
            for position in 0..length {
                let byte = buffer[position];
                if byte != b'\n' || !self.is_after_return {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
                self.is_after_return = byte == b'\r';
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}
