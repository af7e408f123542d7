//! One run as a process of its own, so that a crash or a runaway costs only its own rows.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use itertools::Itertools;

use super::plan::Run;
use super::results::{Column, Row};
use crate::cli::process::{self, Finished};
use crate::engine::memory;
use crate::output::report::{Report, words};

/// A child keeps to its limit by itself. This is for writing its report, before it is killed.
const GRACE: Duration = Duration::from_secs(10);

/// Starts `quipu check` with fixed limits.
pub struct Launcher {
    pub program: PathBuf,
    pub timeout: Duration,
    pub memory_mib: usize,
    pub jobs: usize,
}

impl Launcher {
    /// At least one row, or `None` if the flag was raised first.
    pub fn run(&self, run: &Run, interrupt: &AtomicBool) -> io::Result<Option<Vec<Row>>> {
        let Some(finished) = process::run(&mut self.command(run), self.timeout + GRACE, interrupt)? else {
            return Ok(None);
        };
        let mut rows = Vec::new();
        if matches!(finished.status.code(), Some(0 | 1 | 3)) {
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(finished.stdout.as_bytes());
            rows = reader.records().map_ok(|record| Row::of_cells(&record)).try_collect()?;
        }
        if rows.is_empty() {
            let (verdict, note) = if finished.overran {
                ("unknown", "it overran the time limit and was ended".into())
            } else {
                ("error", complaint(&finished))
            };
            let target = run.instance.choices.target.clone().unwrap_or_default();
            rows.push(Row::default());
            rows[0].fill([(Column::Target, target), (Column::Verdict, verdict.into()), (Column::Note, note)]);
        }
        for row in &mut rows {
            row.fill([(Column::RunSeconds, words::seconds(finished.elapsed))]);
            if row[Column::PeakMib].is_empty() {
                row.fill([(Column::PeakMib, mebibytes(finished.peak))]);
            }
        }
        Ok(Some(rows))
    }

    fn command(&self, run: &Run) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(["check", "--batch-rows", "--engine", &run.engine])
            .arg(format!("--timeout={}", self.timeout.as_secs_f64()))
            .args([format!("--memory={}", self.memory_mib), format!("--jobs={}", self.jobs)])
            .args(run.instance.choices.arguments())
            .arg("--")
            .args(run.instance.files())
            .env("NO_COLOR", "1");
        command
    }
}

/// The child's side. It gives its own peak, since the one that Linux tells a parent includes the parent's.
pub fn write_rows(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let peak = memory::peak().map(mebibytes).unwrap_or_default();
    for answer in &report.answers {
        let mut row = Row::of_answer(report, answer);
        row.fill([(Column::PeakMib, peak.clone())]);
        out.write_all(&crate::output::report::csv::line(row.cells()))?;
    }
    Ok(())
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1}", bytes as f64 / f64::from(1 << 20))
}

/// Why a child gave no rows: its error with the place, or how it ended.
fn complaint(Finished { status, stderr, .. }: &Finished) -> String {
    let mut lines = stderr.lines().skip_while(|line| !line.starts_with("error: "));
    match (status.code(), lines.next().and_then(|line| line.strip_prefix("error: "))) {
        (Some(2), Some(message)) => match lines.next().and_then(|line| line.trim().strip_prefix("--> ")) {
            Some(place) => format!("{place}: {message}"),
            None => message.into(),
        },
        (Some(0), _) => "there is nothing to check".into(),
        _ => format!("the run crashed ({status}) {}", stderr.lines().last().unwrap_or_default()).trim().into(),
    }
}
