//! One run as a process of its own, so that a crash or a runaway costs only its own rows.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use itertools::Itertools;
use wait4::{ResUse, Wait4};

use super::{Column, Row, Run};
use crate::output::report::words;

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
        // Files and not pipes, which would fill up while nobody reads.
        let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let started = Instant::now();
        let mut child = self.command(run).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let (usage, overran) = loop {
            if let Some(usage) = child.try_wait4()? {
                break (usage, false);
            }
            if interrupt.load(Ordering::Relaxed) || started.elapsed() > self.timeout + GRACE {
                child.kill()?;
                break (child.wait4()?, true);
            }
            // Often enough that the time is right to 2%.
            std::thread::sleep((started.elapsed() / 50).clamp(Duration::from_micros(200), Duration::from_millis(20)));
        };
        let elapsed = started.elapsed();
        if interrupt.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut rows = match usage.status.code() {
            Some(0 | 1 | 3) => reported(&contents(&mut stdout)?)?,
            _ => Vec::new(),
        };
        if rows.is_empty() {
            let (verdict, note) = if overran {
                ("unknown", "it overran the time limit and was ended".into())
            } else {
                ("error", complaint(&usage, &contents(&mut stderr)?))
            };
            let target = run.case.choices.target.clone().unwrap_or_default();
            rows.push(Row::default());
            rows[0].fill([(Column::Target, target), (Column::Verdict, verdict.into()), (Column::Note, note)]);
        }
        let peak = format!("{:.1}", usage.rusage.maxrss as f64 / f64::from(1 << 20));
        for row in &mut rows {
            row.fill([(Column::RunSeconds, words::seconds(elapsed)), (Column::PeakMib, peak.clone())]);
        }
        Ok(Some(rows))
    }

    fn command(&self, run: &Run) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(["check", "--format=csv", "--engine", &run.engine])
            .arg(format!("--timeout={}", self.timeout.as_secs_f64()))
            .args([format!("--memory={}", self.memory_mib), format!("--jobs={}", self.jobs)])
            .args(run.case.choices.arguments())
            .arg("--")
            .args(run.case.files())
            .env("NO_COLOR", "1")
            .stdin(Stdio::null());
        // Ctrl-C must not reach a child, which would report its open checks as unknown for good.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }
}

fn contents(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn reported(text: &str) -> io::Result<Vec<Row>> {
    Ok(csv::Reader::from_reader(text.as_bytes()).records().map_ok(|record| Row::of_report(&record)).try_collect()?)
}

/// Why a child gave no rows: its error with the place, or how it ended.
fn complaint(usage: &ResUse, stderr: &str) -> String {
    let mut lines = stderr.lines().skip_while(|line| !line.starts_with("error: "));
    match (usage.status.code(), lines.next().and_then(|line| line.strip_prefix("error: "))) {
        (Some(2), Some(message)) => match lines.next().and_then(|line| line.trim().strip_prefix("--> ")) {
            Some(place) => format!("{place}: {message}"),
            None => message.into(),
        },
        (Some(0), _) => "there is nothing to check".into(),
        _ => format!("the run crashed ({}) {}", usage.status, stderr.lines().last().unwrap_or_default()).trim().into(),
    }
}
