//! `quipu check`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use itertools::{Itertools, chain};

use super::arguments::{LimitArguments, ModelArguments, PropertyArguments, RefinementArguments};
use super::session::Session;
use super::status::{Failure, Status, all_written};
use super::terminal::{self, Spinner};
use super::{batch, files};
use crate::engine::{Evidence, Outcome};
use crate::front::Question;
use crate::front::load::check_names;
use crate::front::source::Diagnostic;
use crate::model::{Network, Query};
use crate::output::report::{Answer, Format, Report, json, text};
use crate::portfolio::{Engine, Options};
use crate::{Design, Questions};

const TIME_FOR_NAMES: Duration = Duration::from_millis(500);

/// For the steps of long runs, when the engines have used all the time.
const TIME_FOR_STEPS: Duration = Duration::from_millis(200);

type Written = Result<(), Diagnostic>;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    properties: PropertyArguments,
    /// Which engines may run
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    #[command(flatten)]
    refinements: RefinementArguments,
    /// Look for this many different traces for each violated check
    #[arg(long, value_name = "N", default_value = "1")]
    counterexamples: NonZeroUsize,
    /// Spend the time that is left on making each finite trace a shortest one
    #[arg(long)]
    shortest: bool,
    /// Say in plain words what each property asks, and show each proof's invariants
    #[arg(long, help_heading = "Output")]
    explain: bool,
    /// What goes to standard output
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
    /// Also write the CSV report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    csv: Option<PathBuf>,
    /// Also write one self-contained page, with diagrams of the traces
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Save each proof as a file in this directory, for `quipu verify`
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    certificates: Option<PathBuf>,
    /// Print the rows of a batch's results, as `compare` asks of its runs
    #[arg(long, hide = true)]
    batch_rows: bool,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let inputs = chain([&arguments.model.model], &arguments.properties.files).cloned().collect_vec();
    files::vet(chain(&arguments.csv, &arguments.html), &inputs)?;
    if let Some(folder) = &arguments.certificates {
        files::make_folder(folder)?;
    }
    let session = Session::new(&arguments.limits, started);
    let (mut report, mut written) = match decide(&arguments, &session) {
        Ok(decided) => decided,
        Err(Failure::Stopped(cause)) => (unread(&arguments, &cause, started), Vec::new()),
        Err(failure) => return Err(failure),
    };
    if arguments.explain {
        report.explain();
    }
    let warnings = report.answers.iter().flat_map(|answer| {
        answer.warnings().iter().map(|warning| Diagnostic::warning(format!("{}: {warning}", answer.name())))
    });
    terminal::diagnose(&warnings.collect_vec());
    let deadline = (started + arguments.limits.timeout).max(Instant::now() + TIME_FOR_STEPS);
    written.push(match arguments.format {
        _ if arguments.batch_rows => terminal::print(|out| {
            batch::write_rows(report.answers.iter().map(|answer| batch::Row::of_answer(&report, answer)), out)
        }),
        Format::Text => terminal::print_styled(&text::styled(&report)),
        Format::Json => terminal::print(|out| json::write(&report, Some(deadline), out)),
        format => terminal::print(|out| report.write(format, out)),
    });
    if let Some(path) = &arguments.csv {
        written.push(files::write(path, |out| report.write(Format::Csv, out)));
    }
    if let Some(path) = &arguments.html {
        report.explain();
        written.push(files::write_text(path, &report.html()));
    }
    let status = report.verdict().into();
    // The process is about to end, and freeing a large network piece by piece takes time.
    std::mem::forget(report);
    all_written(written)?;
    Ok(status)
}

/// The report, and how the saving of each certificate went.
fn decide(arguments: &Arguments, session: &Session) -> Result<(Report, Vec<Written>), Failure> {
    let (design, checks) =
        session.load_checks(&arguments.model, arguments.properties.questions(), Design::checks_to_decide)?;
    let spinner = Arc::new(Spinner::default());
    let (shown, limits) = (spinner.clone(), session.options());
    let options = Options {
        engine: arguments.engine,
        flow: arguments.refinements.settings(),
        prefer_certificates: arguments.explain || arguments.certificates.is_some() || arguments.html.is_some(),
        counterexamples: arguments.counterexamples.get(),
        shortest: arguments.shortest,
        progress: Some(Arc::new(move |progress| {
            let doing = format_args!("{} of {} checks decided", progress.settled, progress.total);
            shown.show(limits.spent + progress.elapsed, doing);
        })),
        ..limits
    };
    let report = design.decide(checks, &options);
    spinner.clear();
    let save = |folder| save_certificates(folder, &design, &arguments.properties.questions(), &report);
    let written = arguments.certificates.as_deref().map(save).unwrap_or_default();
    std::mem::forget(design);
    Ok((report, written))
}

fn save_certificates(folder: &Path, design: &Design, questions: &Questions, report: &Report) -> Vec<Written> {
    let searched = report.answers.iter().filter(|answer| answer.evidence() == Some(Evidence::Exhaustive));
    let lack = |answer: &Answer| format!("{}: no certificate is saved, as a complete search decided it", answer.name());
    terminal::diagnose(&searched.map(lack).map(Diagnostic::warning).collect_vec());
    let text = |answer: &Answer| Some((files::stem(answer.name()), design.certificate(questions, answer)?));
    let (names, texts): (Vec<_>, Vec<_>) = report.answers.iter().filter_map(text).unzip();
    files::paths_in(folder, "json", names)
        .iter()
        .zip(texts)
        .map(|(path, text)| files::write_text(path, &text))
        .collect()
}

/// Rows for a run that stopped before its checks were read.
fn unread(arguments: &Arguments, cause: &str, started: Instant) -> Report {
    let PropertyArguments { files, properties, only, .. } = arguments.properties.clone();
    let (model, (sender, receiver)) = (arguments.model.model.clone(), mpsc::channel());
    let fallback = check_names(Path::new(""), &[], &properties);
    let names = if only.is_empty() {
        // A text so large that reading it was what took the time is not waited for again.
        let _ = thread::Builder::new().spawn(move || sender.send(check_names(&model, &files, &properties)));
        receiver.recv_timeout(TIME_FOR_NAMES).unwrap_or(fallback)
    } else {
        only
    };
    let network = Arc::new(Network::new(Vec::new(), Vec::new(), Vec::new()));
    let checks = names.iter().unique().map(|name| Question::new(name, network.clone(), Query::error_free()));
    let answers = checks.map(|check| Answer {
        check,
        outcome: Outcome::unknown(cause, started.elapsed()),
        explanation: Vec::new(),
    });
    let ModelArguments { model, target, .. } = &arguments.model;
    Report {
        model: model.display().to_string(),
        target: target.clone().unwrap_or_default(),
        answers: answers.collect(),
    }
}
