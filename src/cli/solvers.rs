//! Other people's solvers. What they claim is tabulated, and never becomes a verdict.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::ValueEnum;

use super::process;
use crate::front::source::Diagnostic;
use crate::output::export::milp::Milp;
use crate::output::export::{Format, ProgramFile};
use crate::portfolio::Options;

/// A solver is told its time limit. This much later it is ended.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Solver {
    /// HiGHS's own integer search, built in
    Highs,
    /// Needs `cbc`
    Cbc,
    /// Needs `glpsol`
    Glpk,
    /// Needs `scip`
    Scip,
    /// Needs `z3`, and gets one SMT-LIB file for a check
    Z3,
}

/// What a solver says of a program.
pub struct Claim {
    /// `unbounded` is said of the relaxation, so it does not imply `feasible`.
    pub status: &'static str,
    pub note: String,
    pub elapsed: Duration,
    /// In bytes, of a solver that is a program of its own.
    pub peak: Option<u64>,
}

impl Claim {
    pub fn new(status: &'static str, note: impl Into<String>, elapsed: Duration) -> Self {
        Self { status, note: note.into(), elapsed, peak: None }
    }
}

impl Solver {
    pub fn format(self) -> Format {
        if self == Self::Z3 { Format::Smt2 } else { Format::Lp }
    }

    /// Its command, an argument with which that ends at once, and where to get it.
    fn program(self) -> Option<(&'static str, &'static str, &'static str)> {
        match self {
            Self::Highs => None,
            Self::Cbc => Some(("cbc", "quit", "Debian's coinor-cbc")),
            Self::Glpk => Some(("glpsol", "--version", "Debian's glpk-utils")),
            Self::Scip => Some(("scip", "--version", "conda-forge's scip")),
            Self::Z3 => Some(("z3", "--version", "Debian's z3")),
        }
    }

    /// Makes sure that it can be run.
    pub fn find(self) -> Result<(), Diagnostic> {
        let Some((name, argument, package)) = self.program() else {
            let missing =
                Diagnostic::error("this quipu was built without HiGHS").hint("build it with the `highs` feature");
            return if cfg!(feature = "highs") { Ok(()) } else { Err(missing) };
        };
        Command::new(name).arg(argument).stdin(Stdio::null()).output().map(drop).map_err(|cause| {
            Diagnostic::error(format!("the solver `{name}` cannot be run: {}", cause.kind()))
                .hint(format!("install it on the PATH; it is in {package}"))
        })
    }

    /// Gives it the program, whose text is in its format, with the options' memory and one thread.
    pub fn solve(self, file: &ProgramFile, text: &str, time: Duration, options: &Options) -> std::io::Result<Claim> {
        let Some((name, ..)) = self.program() else {
            let started = Instant::now();
            let (status, note) = highs(&file.parts[0].milp, time);
            return Ok(Claim::new(status, note, started.elapsed()));
        };
        let (folder, input) = (tempfile::tempdir()?, format!("program.{}", self.format().extension()));
        std::fs::File::create(folder.path().join(&input))?.write_all(text.as_bytes())?;
        // Some take only whole seconds, in 32 bits of milliseconds.
        let (seconds, memory) = (time.as_secs_f64().ceil().min(2e6), (options.memory >> 20).clamp(1, 1 << 20));
        let mut command = Command::new(name);
        match self {
            Self::Highs => unreachable!("it is no program"),
            Self::Cbc => {
                command.arg(&input).args(format!("timeMode elapsed sec {seconds} solve solution stdout").split(' '))
            }
            Self::Glpk => command.args(format!("--lp {input} --tmlim {seconds} --memlim {memory}").split(' ')),
            Self::Scip => command.args([
                "-c",
                &format!("set limits time {seconds} set limits memory {memory} read {input} optimize quit"),
            ]),
            Self::Z3 => command.args([format!("-T:{seconds}"), format!("-memory:{memory}"), input]),
        };
        let Some(run) = process::run(command.current_dir(&folder), time + GRACE, &options.interrupt)? else {
            return Ok(Claim::new("unknown", "interrupted", Duration::ZERO));
        };
        let (status, note) = match self.status(&run.stdout, file.parts[0].milp.is_maximum) {
            _ if run.overran => ("unknown", "it overran the time limit and was ended".into()),
            Some(status) => (status, String::new()),
            None => {
                let last = [&run.stderr, &run.stdout].into_iter().find_map(|text| text.trim_end().lines().last());
                ("error", format!("{name} gave no answer ({}) {}", run.status, last.unwrap_or_default()))
            }
        };
        Ok(Claim { peak: Some(run.peak), ..Claim::new(status, note, run.elapsed) })
    }

    /// Reads its log. Of the line starts below, the first that the log has counts.
    fn status(self, log: &str, is_maximum: bool) -> Option<&'static str> {
        // A count of events has a least value, so only a bound's program can be unbounded.
        let infeasible_or_unbounded = if is_maximum { "unbounded" } else { "infeasible" };
        let signs: &[(&str, &str)] = match self {
            Self::Highs => &[],
            Self::Cbc => &[
                ("Optimal - ", "feasible"),
                ("Unbounded - ", "unbounded"),
                ("Pre-processing says infeasible or unbounded", infeasible_or_unbounded),
                ("Infeasible - ", "infeasible"),
                ("Integer infeasible - ", "infeasible"),
                ("Stopped on time (no integer solution", "unknown"),
                ("Stopped on time - ", "feasible"),
                ("Stopped on ", "unknown"),
            ],
            Self::Glpk => &[
                ("INTEGER OPTIMAL SOLUTION FOUND", "feasible"),
                ("PROBLEM HAS NO INTEGER FEASIBLE SOLUTION", "infeasible"),
                ("PROBLEM HAS NO PRIMAL FEASIBLE SOLUTION", "infeasible"),
                ("PROBLEM HAS NO FEASIBLE SOLUTION", "infeasible"),
                ("LP HAS NO PRIMAL FEASIBLE SOLUTION", "infeasible"),
                ("LP HAS UNBOUNDED PRIMAL SOLUTION", "unbounded"),
                ("LP RELAXATION HAS NO DUAL FEASIBLE SOLUTION", infeasible_or_unbounded),
                ("PROBLEM HAS NO DUAL FEASIBLE SOLUTION", infeasible_or_unbounded),
                ("TIME LIMIT EXCEEDED", "unknown"),
                ("glp_alloc: memory allocation limit exceeded", "unknown"),
            ],
            Self::Scip => &[
                ("SCIP Status        : problem is solved [optimal solution found]", "feasible"),
                ("SCIP Status        : problem is solved [infeasible]", "infeasible"),
                ("SCIP Status        : problem is solved [infeasible or unbounded]", infeasible_or_unbounded),
                ("SCIP Status        : problem is solved [unbounded]", "unbounded"),
                ("SCIP Status        : solving was interrupted", "unknown"),
            ],
            // Z3 goes on after a command that it cannot read.
            Self::Z3 if log.contains("(error") => &[],
            Self::Z3 => &[("sat", "feasible"), ("unsat", "infeasible"), ("timeout", "unknown"), ("unknown", "unknown")],
        };
        signs.iter().find(|(start, _)| log.lines().any(|line| line.starts_with(start))).map(|&(_, status)| status)
    }
}

#[cfg(not(feature = "highs"))]
fn highs(_: &Milp, _: Duration) -> (&'static str, String) {
    ("error", "this quipu was built without HiGHS".into())
}

#[cfg(feature = "highs")]
fn highs(milp: &Milp, time: Duration) -> (&'static str, String) {
    use good_lp::{Expression, ProblemVariables, SolverModel, variable};
    use highs::HighsModelStatus as Status;

    use crate::output::export::milp::Sense;

    let mut problem = ProblemVariables::new();
    let columns = milp.columns.iter().map(|column| {
        let lower = column.lower.map_or(f64::NEG_INFINITY, |bound| bound as f64);
        let real = variable().min(lower).max(column.upper.map_or(f64::INFINITY, |bound| bound as f64));
        problem.add(if column.is_integer { real.integer() } else { real })
    });
    let columns: Vec<_> = columns.collect();
    let sum = |terms: &[(usize, i128)]| {
        terms.iter().map(|&(column, weight)| weight as f64 * columns[column]).sum::<Expression>()
    };
    let problem =
        if milp.is_maximum { problem.maximise(sum(&milp.objective)) } else { problem.minimise(sum(&milp.objective)) };
    let rows = milp.rows.iter().map(|row| match row.sense {
        Sense::Equal => sum(&row.terms).eq(row.rhs as f64),
        Sense::AtMost => sum(&row.terms).leq(row.rhs as f64),
        Sense::AtLeast => sum(&row.terms).geq(row.rhs as f64),
    });
    let model = problem.using(good_lp::highs).set_time_limit(time.as_secs_f64()).with_all(rows);
    match model.solve_with_highs_status() {
        Ok(Status::Optimal) => ("feasible", String::new()),
        Ok(Status::Unbounded | Status::UnboundedOrInfeasible) if milp.is_maximum => ("unbounded", String::new()),
        Ok(Status::Infeasible | Status::UnboundedOrInfeasible) => ("infeasible", String::new()),
        Ok(Status::ReachedTimeLimit) => ("unknown", String::new()),
        Ok(status) => ("error", format!("HiGHS ended with {status:?}")),
        Err(cause) => ("error", format!("HiGHS failed: {cause}")),
    }
}
