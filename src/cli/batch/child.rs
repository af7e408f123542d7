//! One run as a process of its own, so that a crash or a runaway costs only its own rows.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use itertools::Itertools;

use super::plan::Run;
use super::row::{Column, Row};
use crate::cli::process::{self, Finished};
use crate::engine::memory;
use crate::output::report::csv::unguarded;
use crate::output::report::words;

/// A child keeps to its limit by itself. This is for writing its report, before it is killed.
const GRACE: Duration = Duration::from_secs(10);

/// Starts `quipu check` or `quipu solve` with fixed limits.
pub struct Launcher {
    pub program: PathBuf,
    pub timeout: Duration,
    pub memory_mib: usize,
    pub jobs: usize,
    /// Where a program goes that a solver is wrong about.
    pub findings: PathBuf,
}

impl Launcher {
    /// At least one row, or `None` if the flag was raised first.
    pub fn run(&self, run: &Run, interrupt: &AtomicBool) -> io::Result<Option<Vec<Row>>> {
        // A solver has the time for each check, and is itself a child that is ended if it overruns.
        let limit = if run.tool.is_solver { Duration::MAX } else { self.timeout + GRACE };
        let unanswered = |word: &str, note: String| {
            let column = if run.tool.is_solver { Column::Status } else { Column::Verdict };
            let target = run.instance.choices.target.clone().unwrap_or_default();
            vec![Row::with([(Column::Target, target), (column, word.into()), (Column::Note, note)])]
        };
        let finished = match process::run(&mut self.command(run), limit, interrupt) {
            Ok(Some(finished)) => finished,
            Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::ArgumentListTooLong) => {
                return Ok(Some(unanswered("error", format!("its options cannot be passed to a run: {cause}"))));
            }
            other => return other.map(|_| None),
        };
        let mut rows = Vec::new();
        if matches!(finished.status.code(), Some(0 | 1 | 3)) {
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(finished.stdout.as_bytes());
            rows = reader.records().map_ok(|record| Row::of_cells(record.iter().map(unguarded))).try_collect()?;
        }
        if rows.is_empty() {
            rows = if finished.overran {
                unanswered("unknown", "it overran the time limit and was ended".into())
            } else {
                unanswered("error", complaint(&finished))
            };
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
        if run.tool.is_solver {
            // The key keeps the files of different runs apart.
            command.args(["solve", "--solver", &run.tool.name, "--key", &run.key, "--findings"]).arg(&self.findings);
        } else {
            command.args(["check", "--batch-rows", "--engine", &run.tool.name]);
        }
        if !run.tool.without.is_empty() {
            command.args(["--without", &run.tool.without]);
        }
        command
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
pub fn write_rows(rows: impl IntoIterator<Item = Row>, out: &mut dyn Write) -> io::Result<()> {
    let peak = memory::peak().unwrap_or(0);
    for mut row in rows {
        if peak > 0 && row[Column::PeakMib].is_empty() {
            row.fill([(Column::PeakMib, mebibytes(peak))]);
        }
        out.write_all(&row.record())?;
    }
    Ok(())
}

pub fn mebibytes(bytes: u64) -> String {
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
