//! `quipu solve`, which `compare --solver` starts: the programs of one model by one solver, as rows of a batch.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;

use super::arguments::{LimitArguments, ModelArguments, PropertyArguments};
use super::batch::{self, Column, Row};
use super::session::Session;
use super::solvers::{Claim, Solver};
use super::status::{Failure, Status};
use super::{files, terminal};
use crate::engine::flow::Prover;
use crate::engine::{Budget, Facts};
use crate::front::Question;
use crate::output::export::{self, ProgramFile};
use crate::output::report::words;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    properties: PropertyArguments,
    #[arg(long, value_enum)]
    solver: Solver,
    /// Where a program goes that the solver is wrong about, and a word for its name
    #[arg(long)]
    findings: PathBuf,
    #[arg(long)]
    key: String,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let mut session = Session::new(&arguments.limits, started);
    let mut rows = Vec::new();
    match session.load_checks(&arguments.model, arguments.properties.questions(), crate::Design::checks) {
        Err(Failure::Stopped(cause)) => {
            rows.push(Row::with([(Column::Status, "unknown".into()), (Column::Note, cause)]))
        }
        loaded => {
            let (design, checks) = loaded?;
            for check in checks.into_iter().map(Arc::new) {
                for mut row in solve_check(&arguments, &check, &mut session) {
                    row.fill([(Column::Target, design.model().target().into()), (Column::Check, check.name.clone())]);
                    rows.push(row);
                }
            }
        }
    }
    terminal::print(|out| batch::write_rows(rows, out))?;
    Ok(Status::Holds)
}

/// The solver has the whole time limit for the programs of a check, and so has the exact search.
fn solve_check(arguments: &Arguments, check: &Arc<Question>, session: &mut Session) -> Vec<Row> {
    let (options, solver, shared) = (session.options(), arguments.solver, Arc::clone(check));
    let budget = Budget::alone(options.timeout / 2, 1, options.memory);
    let prover = Prover::new(options.flow.clone());
    let exported = session
        .afresh("writing the programs", move || export::export(&shared, &prover, solver.format(), false, &budget));
    let files = match exported {
        Ok(Ok(files)) => files,
        Ok(Err(why)) => return vec![Row::with([(Column::Status, "skipped".into()), (Column::Note, why.to_string())])],
        Err(cause) => return vec![Row::with([(Column::Status, "unknown".into()), (Column::Note, cause)])],
    };
    let facts = Arc::new(Facts::new(Arc::clone(&check.network)));
    let (mut solver_time, mut exact_time) = (options.timeout, options.timeout);
    let mut rows = Vec::new();
    for file in files.into_iter().map(Arc::new) {
        let text = Arc::new(file.text(check));
        let (shared, facts, budget) =
            (Arc::clone(&file), Arc::clone(&facts), Budget::alone(exact_time, 1, options.memory));
        let started = Instant::now();
        let exact = session.afresh("searching exactly", move || shared.is_feasible(&facts, &budget)).ok().flatten();
        let exact_elapsed = started.elapsed();
        let claim = claim(solver, &file, &text, solver_time, session);
        (solver_time, exact_time) =
            (solver_time.saturating_sub(claim.elapsed), exact_time.saturating_sub(exact_elapsed));
        let milps = || file.parts.iter().map(|part| &part.milp);
        let mut row = Row::with([
            (Column::Program, format!("{} of {}", file.number, file.total)),
            (Column::Variables, milps().map(|milp| milp.columns.len()).sum::<usize>().to_string()),
            (Column::Constraints, milps().map(|milp| milp.rows.len() + milp.clauses.len()).sum::<usize>().to_string()),
            (Column::Status, claim.status.into()),
            (Column::Seconds, words::seconds(claim.elapsed)),
            (Column::PeakMib, claim.peak.map(batch::mebibytes).unwrap_or_default()),
            (Column::Note, claim.note),
            (Column::Exact, export::status(exact).into()),
            (Column::ExactSeconds, words::seconds(exact_elapsed)),
        ]);
        if row.is_refuted() {
            row.fill([(Column::ProgramFile, save(arguments, check, &file, &text))]);
        }
        rows.push(row);
    }
    rows
}

fn claim(solver: Solver, file: &Arc<ProgramFile>, text: &Arc<String>, time: Duration, session: &mut Session) -> Claim {
    const OUT_OF_TIME: &str = "the time limit for the check's programs ran out";
    if time.is_zero() {
        return Claim::new("unknown", OUT_OF_TIME, time);
    }
    let (file, text, options, started) = (Arc::clone(file), Arc::clone(text), session.options(), Instant::now());
    match session.afresh("solving", move || solver.solve(&file, &text, time, &options)) {
        // A solver whose limit is rounded up to a second must not gain by it.
        Ok(Ok(claim)) if claim.elapsed > time && claim.status != "error" => {
            Claim { peak: claim.peak, ..Claim::new("unknown", OUT_OF_TIME, claim.elapsed) }
        }
        Ok(Ok(claim)) => claim,
        Ok(Err(cause)) => Claim::new("error", format!("the solver could not be run: {cause}"), started.elapsed()),
        Err(cause) => Claim::new("unknown", cause, started.elapsed()),
    }
}

/// The path of the saved program, or why it is not saved.
fn save(arguments: &Arguments, check: &Question, file: &ProgramFile, text: &str) -> String {
    let model = files::stem(&arguments.model.model.file_stem().unwrap_or_default().to_string_lossy());
    let name =
        format!("{model}.{}.{}", files::program_stem(&check.name, file), batch::digest([&arguments.key, &check.name]));
    let path = arguments.findings.join(format!("{name}.{}", arguments.solver.format().extension()));
    match files::make_folder(&arguments.findings).and_then(|()| files::write_text(&path, text)) {
        Ok(()) => path.display().to_string(),
        Err(error) => format!("not saved: {}", error.message),
    }
}
