//! One tool on one examination, timed as a whole process.

use std::collections::BTreeMap;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Arguments;
use super::corpus::{Corpus, Examination};
use crate::Fallible;

/// Runs that are this short are repeated, and the median counts.
const SHORT: Duration = Duration::from_millis(100);
const REPEATS: usize = 5;
/// For printing the answers after the time limit.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    Auto,
    Flow,
    Reach,
    Verifypn,
}

impl Tool {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Counting states is the reachability engine's job, and temporal formulas are left to both together.
    pub fn takes(self, examination: Examination) -> bool {
        match self {
            Self::Auto | Self::Verifypn => examination != Examination::StateSpace,
            Self::Flow => Examination::REACHABILITY.contains(&examination),
            Self::Reach => Self::Flow.takes(examination) || examination == Examination::StateSpace,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub tool: Tool,
    pub instance: String,
    pub examination: Examination,
    pub formulas: usize,
    /// Wrong answers do not count.
    pub answered: usize,
    pub seconds: f64,
    /// The formulas whose answer differs from the consensus.
    pub wrong: String,
}

pub fn measure(
    arguments: &Arguments,
    corpus: &Corpus,
    instance: &str,
    examination: Examination,
    tool: Tool,
) -> Fallible<Row> {
    let expected = corpus.answers(instance, examination);
    let mut command = command(arguments, examination, tool, expected.len())?;
    command.current_dir(corpus.folder(instance)).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let limit =
        Duration::from_secs_f64(arguments.timeout) + if tool == Tool::Verifypn { Duration::ZERO } else { GRACE };
    let mut runs = vec![time(&mut command, limit)?];
    while runs[0].0 < SHORT && runs.len() < REPEATS {
        runs.push(time(&mut command, limit)?);
    }
    runs.sort();
    let (elapsed, output) = &runs[runs.len() / 2];
    let given = answers(output, examination);
    let judged = expected.iter().filter_map(|(formula, truth)| Some((formula, truth, *given.get(formula.as_str())?)));
    let (right, wrong): (Vec<_>, Vec<_>) = judged.partition(|&(_, truth, answer)| truth == "?" || truth == answer);
    Ok(Row {
        tool,
        instance: instance.into(),
        examination,
        formulas: expected.len(),
        answered: right.len(),
        seconds: elapsed.as_secs_f64(),
        wrong: wrong.iter().map(|(formula, ..)| formula).join(" "),
    })
}

fn command(arguments: &Arguments, examination: Examination, tool: Tool, formulas: usize) -> Fallible<Command> {
    let files = ["model.pnml".into(), format!("{examination:?}.xml")];
    if let (Tool::Verifypn, Some(peer)) = (tool, &arguments.peer) {
        let mut command = Command::new(peer.canonicalize()?);
        command
            .args(matches!(examination, Examination::LTLCardinality | Examination::LTLFireability).then_some("-ltl"));
        // Its default limits for simplifying and reducing are meant for the contest's whole hour.
        command.args(["-n", "-q", "2", "-d", "1", "-l", "1", "-x", &(1..=formulas).join(",")]).args(files);
        return Ok(command);
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_quipu"));
    if examination == Examination::StateSpace {
        command.args(["explore", &files[0], "--format", "csv", "--engine", "reach"]);
    } else {
        command.arg("check").args(files).args(["--format", "mcc", "--engine", &tool.name()]);
    }
    command.args(["--jobs", "1", "--memory", "4096", "--timeout", &arguments.timeout.to_string()]);
    Ok(command)
}

/// How long the command ran, and what it had printed when it ended or was ended.
fn time(command: &mut Command, limit: Duration) -> Fallible<(Duration, String)> {
    let started = Instant::now();
    let mut child = command.spawn()?;
    let mut pipe = child.stdout.take().ok_or("the output is not piped")?;
    let (finished, watch) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        if watch.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
            child.kill()?;
        }
        child.wait()
    });
    let mut output = Vec::new();
    pipe.read_to_end(&mut output)?;
    let elapsed = started.elapsed();
    drop(finished);
    watchdog.join().map_err(|_| "the watchdog panicked")??;
    Ok((elapsed, String::from_utf8_lossy(&output).into_owned()))
}

/// By formula.
fn answers(output: &str, examination: Examination) -> BTreeMap<&str, &str> {
    if examination == Examination::StateSpace {
        let counts = output.lines().nth(1).into_iter().flat_map(|row| row.split(',').skip(2));
        return ["STATES", "TRANSITIONS"].into_iter().zip(counts).filter(|(_, count)| !count.is_empty()).collect();
    }
    let lines = output.lines().filter_map(|line| line.strip_prefix("FORMULA ")?.split_whitespace().next_tuple());
    lines.filter(|&(_, answer)| answer != "CANNOT_COMPUTE").collect()
}
