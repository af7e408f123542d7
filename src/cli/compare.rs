//! `quipu compare` and `quipu merge`.

use std::fs::{File, TryLockError};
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
use super::{Failure, Status, files, session, terminal};
use crate::cli::batch::page;
use crate::cli::batch::{self, Choices, Column, Launcher, Plan, Row, Run, Shard, Summary};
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
    let plan = Plan::new(
        &arguments.paths,
        &arguments.choices,
        arguments.expected.as_deref(),
        &engines,
        &chosen,
        arguments.shard,
    )?;
    terminal::warn(&plan.warnings);
    output.vet(&plan.inputs, arguments.resume)?;

    let existing = output.csv.as_deref().filter(|path| path.is_file());
    let _lock = existing.map(|path| lock(path, File::options().append(true).open(path))).transpose()?;
    let earlier = existing.filter(|_| arguments.resume).map(|path| batch::read_results(&Source::read(path)?));
    let (kept, remaining) = plan.resume(earlier.transpose()?.unwrap_or_default())?;
    if !kept.is_empty() {
        terminal::remark(format!(
            "resuming: {} of {} runs are done",
            plan.runs.len() - remaining.len(),
            plan.runs.len()
        ));
    }
    let mut sink = Sink::open(output, kept)?;
    let unfinished = remaining.len() - execute(&arguments, &plan, &remaining, &mut sink)?;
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
    Ok(Sink::open(&arguments.output, batch::merge(&sources)?)?.close()?)
}

/// Does the runs, and says how many finished before any interrupt.
fn execute(arguments: &Arguments, plan: &Plan, runs: &[&Run], sink: &mut Sink) -> Result<usize, Diagnostic> {
    let (options, at_once) = (arguments.limits.options(), arguments.parallel.get().min(runs.len().max(1)));
    let share =
        |whole: usize, given: Option<NonZeroUsize>| if given.is_some() { whole } else { (whole / at_once).max(1) };
    let cannot_run = |cause: io::Error| Diagnostic::error(format!("cannot start a run: {cause}"));
    let launcher = Launcher {
        program: std::env::current_exe().map_err(cannot_run)?,
        timeout: options.timeout,
        memory_mib: share(options.memory >> 20, arguments.limits.memory),
        jobs: share(options.jobs, arguments.limits.jobs),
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
                    bar.set_message(format!("{} by {}", run.case.model.display(), run.engine));
                    if sender.send((run, launcher.run(run, stop))).is_err() {
                        return;
                    }
                }
            });
        }
        let finished = receiver.into_iter().try_fold(0, |finished, (run, rows)| {
            let Some(mut rows) = rows.map_err(cannot_run)? else { return Ok(finished) };
            plan.label(run, &mut rows);
            bar.inc(1);
            bar.suspend(|| {
                terminal::warn(run.unmet(&rows).as_slice());
                sink.add(rows).map(|()| finished + 1)
            })
        });
        stop.store(true, Ordering::Relaxed);
        finished
    });
    bar.finish_and_clear();
    result
}

/// Keeps a second batch from writing to the same file. A file system without locks goes without.
fn lock(path: &Path, file: io::Result<File>) -> Result<File, Diagnostic> {
    let file = file.map_err(|cause| files::cannot_write(path, cause.kind()))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(files::cannot_write(path, "another batch is writing to it")),
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

impl Output {
    fn vet(&self, inputs: &[PathBuf], resume: bool) -> Result<(), Diagnostic> {
        files::vet(chain(&self.csv, &self.html), inputs)?;
        let has_contents = |path: &&PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        match chain(&self.csv, &self.html).find(has_contents).filter(|_| !self.overwrite && !resume) {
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
}

impl<'a> Sink<'a> {
    /// Starts the results with these rows, and with nothing that was cut short.
    fn open(output: &'a Output, rows: Vec<Row>) -> Result<Self, Diagnostic> {
        let contents = |out: &mut dyn Write| {
            chain([batch::header()], rows.iter().map(Row::line)).try_for_each(|line| out.write_all(&line))
        };
        let file = match output.csv.as_deref() {
            Some(path) => Some((path, lock(path, Ok(files::write(path, contents)?))?)),
            None => None,
        };
        if output.format == Format::Csv {
            terminal::print(|out| out.write_all(&batch::header()))?;
        }
        let mut sink = Self { output, file, rows: Vec::new() };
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
        match self.output.format {
            Format::Csv => terminal::print(|out| rows.iter().try_for_each(|row| out.write_all(&row.line())))?,
            Format::Text if self.file.is_none() => {
                terminal::print(|out| rows.iter().try_for_each(|row| writeln!(out, "{row}")))?
            }
            Format::Text | Format::Json => {}
        }
        // Traces can be long, and Linux counts a parent's memory into the peak of each child.
        if self.output.format != Format::Json {
            rows.iter_mut().for_each(|row| row.fill([(Column::Trace, String::new())]));
        }
        self.rows.append(&mut rows);
        Ok(())
    }

    fn close(mut self) -> Result<Status, Diagnostic> {
        self.rows.sort_by_key(|row| row.number(Column::Run));
        let summary = Summary::of(&self.rows);
        match self.output.format {
            Format::Text => {
                terminal::print_styled(&format!("{}{}", if self.file.is_none() { "\n" } else { "" }, summary.styled()))?
            }
            Format::Csv | Format::Json => terminal::remark(summary.styled().trim_end()),
        }
        if self.output.format == Format::Json {
            terminal::print(|out| {
                serde_json::to_writer(&mut *out, &self.rows).map_err(io::Error::from).and_then(|()| writeln!(out))
            })?;
        }
        if let Some(path) = &self.output.html {
            files::write(path, |out| out.write_all(page::html(&self.rows).as_bytes()))?;
        }
        Ok(match (summary.disagreements.len(), summary.open) {
            (0, 0) => Status::Holds,
            (0, _) => Status::Unknown,
            _ => Status::Violated,
        })
    }
}
