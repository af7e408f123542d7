//! `quipu compare` and `quipu merge`.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::{Itertools, chain};

use super::arguments::LimitArguments;
use super::status::{Failure, Status, all_written};
use super::{files, session, terminal};
use crate::cli::batch::page;
use crate::cli::batch::{self, Batch, Choices, Column, Launcher, Row, Run, Shard, Summary};
use crate::front::source::{Diagnostic, Source};
use crate::output::report::words;
use crate::portfolio::Engine;

pub const EXIT_STATUS: &str = "Exit status: 1 engines disagree, with each other or with an expected answer; 3 they do \
                               not, but a check has no answer or the batch is unfinished; 2 bad input; otherwise 0.";

#[derive(Args)]
pub struct Arguments {
    /// Models, folders of models, manifests (.csv), and property files for all the models
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// The engines to compare
    #[arg(long, alias = "engines", value_enum, value_delimiter = ',', default_value = "flow,reach")]
    engine: Vec<Engine>,
    /// A CSV file of expected answers
    #[arg(long, value_name = "FILE")]
    expected: Option<PathBuf>,
    /// Run only part K of N, for `quipu merge` to join
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// How many runs at once; they share the cores and the default memory
    #[arg(long, value_name = "N", default_value = "1")]
    parallel: NonZeroUsize,
    /// Keep the finished runs in the results file, and do the others
    #[arg(long, requires = "csv", conflicts_with = "overwrite", help_heading = "Output")]
    resume: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: LimitArguments,
}

#[derive(Args)]
pub struct MergeArguments {
    /// The results of every shard of one batch
    #[arg(value_name = "FILE", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// The summary, after the rows unless they go to a file
    Text,
    /// The rows; the summary goes to standard error
    Csv,
    /// An array of the rows; the summary goes to standard error
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct Output {
    /// What goes to standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The results file
    #[arg(long, short = 'o', alias = "output", value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write a page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Replace results that exist
    #[arg(long, alias = "force")]
    overwrite: bool,
}

pub fn run(arguments: Arguments) -> Result<Status, Failure> {
    let Arguments { output, limits, .. } = &arguments;
    let engines = arguments.engine.iter().unique().filter_map(Engine::to_possible_value);
    let engines = engines.map(|engine| engine.get_name().to_owned()).collect_vec();
    let chosen =
        [Some(limits.timeout.as_millis() as usize), limits.memory.map(usize::from), limits.jobs.map(usize::from)];
    let chosen = chosen.map(|limit| limit.unwrap_or(0)).iter().join(" ");
    let batch = Batch::new(
        &arguments.paths,
        &arguments.choices,
        arguments.expected.as_deref(),
        &engines,
        &chosen,
        arguments.shard,
    )?;
    terminal::diagnose(&batch.warnings);
    output.vet(&batch.inputs, arguments.resume)?;

    let existing = output.csv.as_deref().filter(|path| path.is_file());
    let earlier = existing.filter(|_| arguments.resume).map(|path| batch::read_results(&Source::read(path)?));
    let (kept, remaining) = batch.resume(earlier.transpose()?.unwrap_or_default())?;
    if !kept.is_empty() {
        terminal::remark(format!(
            "resuming: {} of {} runs are done",
            batch.runs.len() - remaining.len(),
            batch.runs.len()
        ));
    }
    let mut sink = Sink::open(output, kept)?;
    let unfinished = remaining.len() - execute(&arguments, &batch, &remaining, &mut sink)?;
    let status = sink.close()?;
    if unfinished > 0 {
        let advice = if output.csv.is_some() { "; add --resume to go on" } else { "" };
        terminal::remark(format!("interrupted with {} to go{advice}", words::counted(unfinished, "run")));
    }
    Ok(if unfinished > 0 && status == Status::Holds { Status::Unknown } else { status })
}

pub fn merge(arguments: MergeArguments) -> Result<Status, Failure> {
    arguments.output.vet(&arguments.shards, false)?;
    let sources: Vec<_> = arguments.shards.iter().map(Source::read).try_collect()?;
    Sink::open(&arguments.output, batch::merge(&sources)?)?.close()
}

/// How many shards may be at work on this machine at once: as many as it has cores for, if this one
/// runs under GNU parallel or was told to take only some of them.
fn shards_here(Arguments { shard, limits, parallel, .. }: &Arguments) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let room = match limits.jobs {
        _ if std::env::var_os("PARALLEL_SEQ").is_some() => cores,
        Some(jobs) => cores / jobs / *parallel,
        None => 1,
    };
    shard.map_or(1, |shard| room.clamp(1, shard.parts))
}

/// Does the runs, and says how many finished before any interrupt.
fn execute(arguments: &Arguments, batch: &Batch, runs: &[&Run], sink: &mut Sink) -> Result<usize, Diagnostic> {
    let (options, at_once) = (arguments.limits.options(), arguments.parallel.get().min(runs.len().max(1)));
    let share =
        |whole: usize, among: usize, given: Option<_>| if given.is_some() { whole } else { (whole / among).max(1) };
    let cannot_run = |cause: io::Error| Diagnostic::error(format!("cannot start a run: {cause}"));
    let launcher = Launcher {
        program: std::env::current_exe().map_err(cannot_run)?,
        timeout: options.timeout,
        memory_mib: share(options.memory >> 20, at_once * shards_here(arguments), arguments.limits.memory),
        jobs: share(options.jobs, at_once, arguments.limits.jobs),
    };
    session::catch_interrupt(&options.interrupt);
    let stop: &AtomicBool = &options.interrupt;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}").expect("a fixed template");
    let bar = ProgressBar::new(runs.len() as u64).with_style(style);
    bar.enable_steady_tick(std::time::Duration::from_millis(500));
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let result = thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, at_once) {
            let (launcher, next, bar) = (&launcher, &next, &bar);
            scope.spawn(move || {
                while let Some(&run) = runs.get(next.fetch_add(1, Ordering::Relaxed))
                    && !stop.load(Ordering::Relaxed)
                {
                    bar.set_message(format!("{} by {}", run.instance.model.display(), run.engine));
                    if sender.send((run, launcher.run(run, stop))).is_err() {
                        return;
                    }
                }
            });
        }
        let finished = receiver.into_iter().try_fold(0, |finished, (run, rows)| {
            let Some(mut rows) = rows.map_err(cannot_run)? else { return Ok(finished) };
            batch.label(run, &mut rows);
            bar.inc(1);
            bar.suspend(|| {
                terminal::diagnose(run.unmet(&rows).as_slice());
                sink.add(rows).map(|()| finished + 1)
            })
        });
        stop.store(true, Ordering::Relaxed);
        finished
    });
    bar.finish_and_clear();
    result
}

impl Output {
    fn vet(&self, inputs: &[PathBuf], resume: bool) -> Result<(), Diagnostic> {
        files::vet(chain(&self.csv, &self.html), inputs)?;
        let is_continued = |path: &PathBuf| resume && (Some(path) == self.csv.as_ref() || page::is_ours(path));
        let has_contents = |path: &PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        match chain(&self.csv, &self.html).find(|path| !self.overwrite && has_contents(path) && !is_continued(path)) {
            Some(path) if resume => {
                Err(Diagnostic::error(format!("{} exists, and is no batch's page", path.display()))
                    .hint("name another file after --html"))
            }
            None => Ok(()),
            Some(path) => Err(Diagnostic::error(format!("{} exists", path.display()))
                .hint("replace it with --overwrite, or go on with an interrupted batch with --resume")),
        }
    }
}

/// Where rows go as they come.
struct Sink<'a> {
    output: &'a Output,
    file: Option<(&'a Path, File)>,
    rows: Vec<Row>,
    /// Why standard output has failed. The batch goes on for as long as it has a file to write.
    printed: Result<(), Diagnostic>,
}

impl<'a> Sink<'a> {
    /// Starts the results with these rows, and with nothing that was cut short.
    fn open(output: &'a Output, rows: Vec<Row>) -> Result<Self, Diagnostic> {
        let contents = |out: &mut dyn Write| {
            chain([batch::header()], rows.iter().map(Row::line)).try_for_each(|line| out.write_all(&line))
        };
        let file = match output.csv.as_deref() {
            Some(path) => Some((path, files::start(path, contents)?)),
            None => None,
        };
        let printed =
            if output.format == Format::Csv { terminal::print(|out| out.write_all(&batch::header())) } else { Ok(()) };
        let mut sink = Self { output, file, rows: Vec::new(), printed };
        sink.show(rows)?;
        Ok(sink)
    }

    fn add(&mut self, rows: Vec<Row>) -> Result<(), Diagnostic> {
        if let Some((path, file)) = &mut self.file {
            let lines = rows.iter().flat_map(Row::line).collect_vec();
            file.write_all(&lines).map_err(|cause| files::cannot_write(path, cause.kind()))?;
        }
        self.show(rows)
    }

    fn show(&mut self, mut rows: Vec<Row>) -> Result<(), Diagnostic> {
        if self.printed.is_ok() {
            self.printed = terminal::print(|out| {
                for row in &rows {
                    match self.output.format {
                        Format::Csv => out.write_all(&row.line())?,
                        Format::Text if self.file.is_none() => writeln!(out, "{row}")?,
                        Format::Text | Format::Json => {}
                    }
                }
                Ok(())
            });
        }
        if self.file.is_none() && self.output.html.is_none() {
            self.printed.clone()?;
        }
        // Traces can be long, and neither the summary nor the page shows them.
        if self.output.format != Format::Json {
            for row in &mut rows {
                row.fill([(Column::Trace, String::new())]);
            }
        }
        self.rows.append(&mut rows);
        Ok(())
    }

    fn close(mut self) -> Result<Status, Failure> {
        self.rows.sort_by_key(|row| row.number(Column::Run));
        let summary = Summary::of(&self.rows);
        if self.output.format != Format::Text {
            terminal::remark(summary.styled().trim_end());
        }
        let printed = self.printed.and_then(|()| match self.output.format {
            Format::Text => {
                terminal::print_styled(&format!("{}{}", if self.file.is_none() { "\n" } else { "" }, summary.styled()))
            }
            Format::Json => terminal::print(|out| {
                serde_json::to_writer(&mut *out, &self.rows)?;
                writeln!(out)
            }),
            Format::Csv => Ok(()),
        });
        let page = self.output.html.as_ref().map_or(Ok(()), |path| files::write_text(path, &page::html(&self.rows)));
        all_written([printed, page])?;
        Ok(match (summary.disagreements.len(), summary.open) {
            (0, 0) => Status::Holds,
            (0, _) => Status::Unknown,
            _ => Status::Violated,
        })
    }
}
