//! `quipu explore`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::arguments::{LimitArguments, ModelArguments};
use super::session::Session;
use super::status::{Failure, Status, all_written};
use super::{files, terminal};
use crate::engine::Stopped;
use crate::output::report::{Exploration, Format, Size};
use crate::portfolio::{Engine, Stop};

/// For the search to notice the time limit itself, and say how many states it had found.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Who counts: `auto` takes whichever is done first
    #[arg(long, default_value = "auto", value_parser = counting_engine())]
    engine: Engine,
    /// What goes to standard output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write the CSV report
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArguments,
}

fn counting_engine() -> impl TypedValueParser<Value = Engine> {
    let engines = [Engine::Auto, Engine::Reach, Engine::Symbolic];
    PossibleValuesParser::new(engines.iter().filter_map(Engine::to_possible_value))
        .try_map(|name| Engine::from_str(&name, false))
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    files::vet(&arguments.csv, std::slice::from_ref(&arguments.model.model))?;
    let session = Session::new(&arguments.limits, started);
    let design = session.load(&arguments.model)?;
    let options = session.options().engine(arguments.engine);
    let (model, target) = (design.name.clone(), design.model().target().to_owned());
    let found = session.supervise("exploring", GRACE, move || design.explore(&options)).map_err(Failure::Stopped)?;
    let found = if matches!(found, Err(Stopped::Unbounded)) { Ok(None) } else { found.map(Some) };
    let found = found.map_err(|stopped| {
        let limit = match stopped {
            Stopped::Time => session.options().cause(Stop::OutOfTime),
            Stopped::Memory => session.options().cause(Stop::OutOfMemory),
            Stopped::AnyCopies => Some(format!("{stopped} (fix a parameter with -D, and give `copies` a number)")),
            _ => None,
        };
        Failure::Stopped(limit.unwrap_or_else(|| stopped.to_string()))
    })?;
    let unbounded = Size { model: &model, target: &target, count: None, elapsed: started.elapsed() };
    let found = found.as_ref().map_or(unbounded, Exploration::size);
    let printed = terminal::print(|out| found.write(arguments.format, out));
    let saved = arguments.csv.map_or(Ok(()), |path| files::write(&path, |out| found.write(Format::Csv, out)));
    all_written([printed, saved])?;
    Ok(Status::Holds)
}
