//! `quipu cover`.

use std::time::{Duration, Instant};

use clap::Args;

use super::arguments::{LimitArguments, ModelArguments, general_format};
use super::session::Session;
use super::status::{Failure, Status};
use super::terminal;
use crate::{Criterion, Engine, Format, GoalStatus};

/// For the search to notice the time limit itself, and give the runs that it has.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// What the runs must cover between them
    #[arg(long, value_enum, default_value_t)]
    goal: Criterion,
    /// What decides the goals that are hard to reach
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    /// What goes to standard output
    #[arg(long, value_parser = general_format(), default_value = "text")]
    format: Format,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let session = Session::new(&arguments.limits, started);
    let design = session.load(&arguments.model)?;
    let options = session.options().engine(arguments.engine);
    let coverage = session
        .supervise("looking for runs", GRACE, move || design.cover(arguments.goal, &options))
        .map_err(Failure::Stopped)??;
    terminal::print(|out| coverage.write(arguments.format, out))?;
    Ok(if coverage.count(GoalStatus::Unknown) > 0 { Status::Unknown } else { Status::Holds })
}
