//! `quipu conform`.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;

use super::arguments::{LimitArguments, ModelArguments, general_format};
use super::session::Session;
use super::status::{Failure, Status};
use super::terminal;
use crate::{Diagnostic, Format};

/// For the reader to notice the time limit itself, and say how far it came.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// One event on each line, or CSV or JSON Lines with `event` and perhaps `case`; - is standard input
    log: PathBuf,
    /// The events that the log records; others may happen unseen; repeatable [default: all but the hidden ones]
    #[arg(long, value_name = "LABELS")]
    observe: Vec<String>,
    /// What goes to standard output
    #[arg(long, value_parser = general_format(), default_value = "text")]
    format: Format,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let session = Session::new(&arguments.limits, started);
    let design = session.load(&arguments.model)?;
    let (options, path) = (session.options(), arguments.log);
    let observe = Some(arguments.observe.join(", ")).filter(|_| !arguments.observe.is_empty());
    let found = session
        .supervise("reading the log", GRACE, move || {
            let name = path.display().to_string();
            let log: Box<dyn Read> = match name.as_str() {
                "-" => Box::new(io::stdin()),
                _ => Box::new(
                    File::open(&path).map_err(|cause| Diagnostic::error(format!("cannot read {name}: {cause}")))?,
                ),
            };
            design.conform(&name, log, observe.as_deref(), &options)
        })
        .map_err(Failure::Stopped)??;
    if found.cases.is_empty() && found.stopped.is_none() {
        terminal::diagnose(&[Diagnostic::warning(format!("{} has no observed event", found.log))]);
    }
    terminal::print(|out| found.write(arguments.format, out))?;
    Ok(found.verdict().into())
}
