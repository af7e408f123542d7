//! The time and memory of whole processes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Fallible;

/// A command is run three times, and again until this much time has gone.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

impl Cost {
    pub fn time(self) -> String {
        match self.seconds {
            ..0.01 => format!("{:.1} ms", 1000.0 * self.seconds),
            ..1.0 => format!("{:.0} ms", 1000.0 * self.seconds),
            seconds => format!("{seconds:.2} s"),
        }
    }

    pub fn memory(self) -> String {
        format!("{:.0} MiB", self.mebibytes)
    }
}

pub fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).into()
}

/// The arguments are quoted as in a shell, and `OUT` stands for a scratch folder.
pub fn quipu(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quipu"));
    let words = shlex::split(arguments).expect("the quotes are balanced");
    command.args(words.iter().map(|word| word.replace("OUT", &scratch().to_string_lossy())));
    command
}

/// The median of several runs. Every check must be decided in each.
pub fn measure(command: &mut Command) -> Fallible<Cost> {
    median(|| {
        let started = Instant::now();
        let usage = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
        if !matches!(usage.status.code(), Some(0 | 1)) {
            return Err(format!("{command:?} ended with {}", usage.status).into());
        }
        Ok(Cost {
            seconds: started.elapsed().as_secs_f64(),
            mebibytes: usage.rusage.maxrss as f64 / f64::from(1 << 20),
        })
    })
}

pub fn median(mut run: impl FnMut() -> Fallible<Cost>) -> Fallible<Cost> {
    let (started, mut costs) = (Instant::now(), Vec::new());
    while costs.len() < 3 || started.elapsed() < PATIENCE {
        costs.push(run()?);
    }
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    Ok(costs[costs.len() / 2])
}
