//! `quipu export`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use itertools::{Itertools, chain};

use super::arguments::{LimitArguments, ModelArguments, PropertyArguments, RefinementArguments};
use super::session::Session;
use super::status::{Failure, Status, all_written};
use super::{files, terminal};
use crate::front::source::Diagnostic;
use crate::output::export::Format;
use crate::{Export, Options, Program, Stage};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    properties: PropertyArguments,
    /// The file format [default: mps if FILE ends so, or else lp]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A file for a single program, or a directory for any number [default: standard output]
    #[arg(short, long, value_name = "FILE|DIRECTORY")]
    output: Option<PathBuf>,
    /// Write the programs that the refinement loop ends with, and not the first
    #[arg(long)]
    refined: bool,
    #[command(flatten)]
    refinements: RefinementArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let inputs = chain([&arguments.model.model], &arguments.properties.files).cloned().collect_vec();
    let output = arguments.output.as_ref();
    let folder = output.filter(|path| is_folder(path));
    files::vet(output.filter(|_| folder.is_none()), &inputs)?;
    let is_mps = output.and_then(|path| path.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("mps"));
    let format = arguments.format.unwrap_or(if is_mps { Format::Mps } else { Format::Lp });
    let programs = programs(&arguments, format, &Session::new(&arguments.limits, started))?;
    match (folder, output, programs.as_slice()) {
        (Some(folder), ..) => {
            files::make_folder(folder)?;
            let paths = files::paths_in(folder, format.extension(), programs.iter().map(|(name, _)| name.clone()));
            all_written(paths.iter().zip(&programs).map(|(path, (_, text))| {
                files::write_text(path, text)?;
                terminal::print(|out| writeln!(out, "{}", path.display()))
            }))?;
        }
        (None, Some(path), [(_, text)]) => files::write_text(path, text)?,
        (None, None, [(_, text)]) => terminal::print(|out| out.write_all(text.as_bytes()))?,
        (None, ..) => {
            let error = Diagnostic::error(format!("there are {} programs, and a file holds one", programs.len()));
            let hint = "give a directory, as in `-o programs/`; each check has a program for each of its cases";
            return Err(error.hint(hint).into());
        }
    }
    Ok(Status::Holds)
}

fn is_folder(path: &Path) -> bool {
    let has_slash = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    path.is_dir() || has_slash || (!path.exists() && path.extension().is_none())
}

/// Each program's name and text.
fn programs(arguments: &Arguments, format: Format, session: &Session) -> Result<Vec<(String, String)>, Failure> {
    let (_, checks) = session.load_checks(&arguments.model, arguments.properties.questions())?;
    let options = Options { flow: arguments.refinements.settings(), ..session.options() };
    let stage = if arguments.refined { Stage::Refined } else { Stage::First };
    let export = session.within("writing the programs", move || Export::of(&checks, format, stage, &options))??;
    terminal::diagnose(&export.warnings);
    let named = export.programs.into_iter().map(|Program { check, number, total, text }| {
        let stem = files::stem(&check);
        (if total == 1 { stem } else { format!("{stem}.{number}-of-{total}") }, text)
    });
    Ok(named.collect())
}
