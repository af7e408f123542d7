//! Where a batch's rows and its summary go.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use itertools::{Itertools, chain};

use super::page;
use super::row::{Column, Row, header};
use super::summary::Summary;
use crate::cli::status::{Failure, Status, all_written};
use crate::cli::{files, terminal};
use crate::front::source::Diagnostic;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// The summary, after the rows unless they go to a file
    Text,
    /// The rows; the summary goes to standard error
    Csv,
    /// An array of the rows; the summary goes to standard error
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// What goes to standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The results file
    #[arg(long, short = 'o', alias = "output", value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Also write a page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Replace results that exist
    #[arg(long, alias = "force")]
    overwrite: bool,
}

impl Output {
    pub fn vet(&self, inputs: &[PathBuf], resume: bool) -> Result<(), Diagnostic> {
        files::vet(chain(&self.csv, &self.html), inputs)?;
        let is_continued = |path: &PathBuf| resume && (Some(path) == self.csv.as_ref() || page::is_ours(path));
        let has_contents = |path: &PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        match chain(&self.csv, &self.html).find(|path| !self.overwrite && has_contents(path) && !is_continued(path)) {
            Some(path) if resume => {
                Err(Diagnostic::error(format!("{} exists, and is no batch's page", path.display()))
                    .hint("name another file after --html"))
            }
            None => Ok(()),
            Some(path) => Err(Diagnostic::error(format!("{} exists", path.display()))
                .hint("replace it with --overwrite, or go on with an interrupted batch with --resume")),
        }
    }
}

/// Where rows go as they come.
pub struct Sink<'a> {
    output: &'a Output,
    file: Option<(&'a Path, File)>,
    rows: Vec<Row>,
    /// Why standard output has failed. The batch goes on for as long as it has a file to write.
    printed: Result<(), Diagnostic>,
}

impl<'a> Sink<'a> {
    /// Starts the results with these rows, and with nothing that was cut short. A file that is finished stays as it is.
    pub fn open(output: &'a Output, rows: Vec<Row>, is_finished: bool) -> Result<Self, Diagnostic> {
        let contents = |out: &mut dyn Write| {
            chain([header()], rows.iter().map(Row::line)).try_for_each(|line| out.write_all(&line))
        };
        let file = match output.csv.as_deref().filter(|_| !is_finished) {
            Some(path) => Some((path, files::start(path, contents)?)),
            None => None,
        };
        let printed =
            if output.format == Format::Csv { terminal::print(|out| out.write_all(&header())) } else { Ok(()) };
        let mut sink = Self { output, file, rows: Vec::new(), printed };
        sink.show(rows)?;
        Ok(sink)
    }

    pub fn add(&mut self, rows: Vec<Row>) -> Result<(), Diagnostic> {
        if let Some((path, file)) = &mut self.file {
            let lines = rows.iter().flat_map(Row::line).collect_vec();
            file.write_all(&lines).map_err(|cause| files::cannot_write(path, cause.kind()))?;
        }
        self.show(rows)
    }

    fn show(&mut self, mut rows: Vec<Row>) -> Result<(), Diagnostic> {
        if self.printed.is_ok() {
            self.printed = terminal::print(|out| {
                for row in &rows {
                    match self.output.format {
                        Format::Csv => out.write_all(&row.line())?,
                        Format::Text if self.output.csv.is_none() => writeln!(out, "{row}")?,
                        Format::Text | Format::Json => {}
                    }
                }
                Ok(())
            });
        }
        if self.output.csv.is_none() && self.output.html.is_none() {
            self.printed.clone()?;
        }
        // Traces can be long, and neither the summary nor the page shows them.
        if self.output.format != Format::Json {
            for row in &mut rows {
                row.fill([(Column::Trace, String::new())]);
            }
        }
        self.rows.append(&mut rows);
        Ok(())
    }

    pub fn close(mut self) -> Result<Status, Failure> {
        self.rows.sort_by_key(|row| row.number(Column::Run));
        let summary = Summary::of(&self.rows);
        if self.output.format != Format::Text {
            terminal::remark(summary.styled().trim_end());
        }
        let printed = self.printed.and_then(|()| match self.output.format {
            Format::Text => terminal::print_styled(&format!(
                "{}{}",
                if self.output.csv.is_none() { "\n" } else { "" },
                summary.styled()
            )),
            Format::Json => terminal::print(|out| {
                serde_json::to_writer(&mut *out, &self.rows)?;
                writeln!(out)
            }),
            Format::Csv => Ok(()),
        });
        let page = self.output.html.as_ref().map_or(Ok(()), |path| files::write_text(path, &page::html(&self.rows)));
        all_written([printed, page])?;
        Ok(match (summary.is_alarming(), summary.open) {
            (false, 0) => Status::Holds,
            (false, _) => Status::Unknown,
            (true, _) => Status::Violated,
        })
    }
}
