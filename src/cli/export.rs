//! `quipu export`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use itertools::{Itertools, chain};

use super::arguments::{LimitArguments, ModelArguments, PropertyArguments, RefinementArguments};
use super::session::Session;
use super::status::{Failure, Status, all_written};
use super::{files, terminal};
use crate::api::{Exported, Stage};
use crate::engine::{Budget, Facts};
use crate::front::source::Diagnostic;
use crate::output::export::{Format, index};
use crate::portfolio::Options;

/// The share of the time that is left after the programs are written, for finding their status.
const SEARCHING: f64 = 0.8;

/// No program's status gets more than this share of the time limit, since most users want only the files.
const SEARCHING_ONE: f64 = 0.1;

#[derive(Clone, Copy)]
enum Product {
    Programs(Format),
    Net,
}

impl ValueEnum for Product {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Programs(Format::Lp), Self::Programs(Format::Mps), Self::Programs(Format::Smt2), Self::Net]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Programs(format) => format.to_possible_value(),
            Self::Net => {
                Some(PossibleValue::new("pnml").help("The model as a place/transition net, with the same states"))
            }
        }
    }
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    properties: PropertyArguments,
    /// The file format [default: as FILE ends, or else lp]
    #[arg(long, value_enum)]
    format: Option<Product>,
    /// A file for a single program, or a directory for any number [default: standard output]
    #[arg(short, long, value_name = "FILE|DIRECTORY")]
    output: Option<PathBuf>,
    /// Write each program's origin, size and exact status here [default: programs.csv in DIRECTORY]
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write the programs that the refinement loop ends with, and not the first
    #[arg(long)]
    refined: bool,
    #[command(flatten)]
    refinements: RefinementArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let output = arguments.output.as_deref();
    let by_ending = output.and_then(|path| Product::from_str(path.extension()?.to_str()?, true).ok());
    let session = Session::new(&arguments.limits, started);
    match arguments.format.or(by_ending).unwrap_or(Product::Programs(Format::Lp)) {
        Product::Programs(format) => export_programs(&arguments, format, &session)?,
        Product::Net => export_net(&arguments, &session)?,
    }
    Ok(Status::Holds)
}

fn is_folder(path: &Path) -> bool {
    let has_slash = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    path.is_dir() || has_slash || (!path.exists() && path.extension().is_none())
}

fn export_net(arguments: &Arguments, session: &Session) -> Result<(), Failure> {
    let (PropertyArguments { files, properties, only, .. }, model) = (&arguments.properties, &arguments.model.model);
    if !(files.is_empty() && properties.is_empty() && only.is_empty()) || arguments.refined || arguments.csv.is_some() {
        let error = Diagnostic::error("a net is exported without properties, --refined or --csv");
        return Err(error.hint("those are for the integer programs: --format lp, mps or smt2").into());
    }
    let mut output = arguments.output.clone();
    if let Some(folder) = output.as_mut().filter(|path| is_folder(path)) {
        files::make_folder(folder)?;
        folder.push(Path::new(model.file_name().unwrap_or_default()).with_extension("pnml"));
    }
    files::vet(&output, std::slice::from_ref(model))?;
    let design = session.load(&arguments.model)?;
    let text = session.within("writing the net", move || design.pnml())??;
    Ok(files::write_or_print(output.as_deref(), &text)?)
}

fn export_programs(arguments: &Arguments, format: Format, session: &Session) -> Result<(), Failure> {
    let inputs = chain([&arguments.model.model], &arguments.properties.files).cloned().collect_vec();
    let folder = arguments.output.as_ref().filter(|path| is_folder(path));
    let file = arguments.output.as_ref().filter(|_| folder.is_none());
    files::vet(
        chain(file, arguments.csv.iter().filter(|path| folder.is_none_or(|folder| !path.starts_with(folder)))),
        &inputs,
    )?;
    let (design, checks) =
        session.load_checks(&arguments.model, arguments.properties.questions(), crate::Design::checks)?;
    let options = Options { flow: arguments.refinements.settings(), ..session.options() };
    let stage = if arguments.refined { Stage::Refined } else { Stage::First };
    let exported =
        Arc::new(session.within("writing the programs", move || Exported::of(checks, format, stage, &options))??);
    terminal::diagnose(&exported.warnings);

    let mut written = Vec::new();
    let paths = match (folder, exported.files().collect_vec().as_slice()) {
        (Some(folder), programs) => {
            files::make_folder(folder)?;
            let stems = programs.iter().map(|(check, program)| files::program_stem(&check.name, program));
            let paths = files::paths_in(folder, format.extension(), stems);
            for (path, (check, program)) in paths.iter().zip(programs) {
                let saved = files::write_text(path, &program.text(check));
                written.push(saved.and_then(|()| terminal::print(|out| writeln!(out, "{}", path.display()))));
            }
            paths
        }
        (None, [(check, program)]) => {
            written.push(files::write_or_print(file.map(PathBuf::as_path), &program.text(check)));
            vec![file.cloned().unwrap_or_default()]
        }
        (None, programs) => {
            let error = Diagnostic::error(format!("there are {} programs, and a file holds one", programs.len()));
            let hint = "give a directory, as in `-o programs/`, or one check and --format smt2";
            return Err(error.hint(hint).into());
        }
    };
    if let Some(path) = arguments.csv.clone().or_else(|| Some(folder?.join("programs.csv"))) {
        let from = index::Provenance {
            model: arguments.model.model.display().to_string(),
            target: design.model().target().into(),
            options: arguments.model.defines.iter().map(|(name, value)| format!("-D {name}={value}")).join(" "),
            stage: if arguments.refined { "refined" } else { "first" },
        };
        let mut lines = index::header();
        for ((path, (check, program)), known) in paths.iter().zip(exported.files()).zip(statuses(&exported, session)) {
            lines.extend(index::line(
                &path.file_name().unwrap_or_default().to_string_lossy(),
                &from,
                check,
                program,
                known,
            ));
        }
        written.push(files::write(&path, |out| out.write_all(&lines)));
    }
    all_written(written)
}

/// What is known exactly of each program, and how long that took. At a limit the rest stay unknown.
fn statuses(exported: &Arc<Exported>, session: &Session) -> impl Iterator<Item = (Option<bool>, Duration)> {
    let (exported, options, (sender, found)) = (Arc::clone(exported), session.options(), std::sync::mpsc::channel());
    let search = move || {
        let whole = Budget::alone(options.timeout.saturating_sub(options.spent).mul_f64(SEARCHING), 1, options.memory);
        let mut left = exported.files().count();
        for (check, programs) in &exported.checks {
            let facts = Facts::new(Arc::clone(&check.network));
            for program in programs {
                let (started, share) = (Instant::now(), whole.remaining().div_f64(left as f64));
                let known =
                    program.is_feasible(&facts, &whole.at_most(share.min(options.timeout.mul_f64(SEARCHING_ONE))));
                let _ = sender.send((known, started.elapsed()));
                left -= 1;
            }
        }
    };
    let _ = session.within("finding the programs' status", search);
    found.try_iter().collect_vec().into_iter().chain(std::iter::repeat((None, Duration::ZERO)))
}
