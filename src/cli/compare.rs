//! `quipu compare` and `quipu merge`.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::arguments::LimitArguments;
use super::solvers::Solver;
use super::status::{Failure, Status};
use super::{session, terminal};
use crate::cli::batch::{self, Batch, Choices, Column, Launcher, Output, Request, Row, Run, Shard, Sink, Tool};
use crate::engine::flow::Refinement;
use crate::front::source::{Diagnostic, Source};
use crate::output::report::words;
use crate::portfolio::Engine;

pub const EXIT_STATUS: &str = "Exit status: 1 engines disagree, with each other or with an expected answer, or a \
                               solver is wrong; 3 a check has no answer or the batch is unfinished; 2 bad input; \
                               otherwise 0.";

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
    /// Switch off these refinements, as in `check`; repeatable, for a run each; `none` is the whole engine
    #[arg(long, value_name = "LIST", value_parser = refinements)]
    without: Vec<String>,
    /// Also give each check's integer programs to these solvers
    #[arg(long, alias = "solvers", value_enum, value_delimiter = ',')]
    solver: Vec<Solver>,
    /// Where to save a program that a solver is wrong about [default: findings, beside the results file]
    #[arg(long, value_name = "DIR", requires = "solver", help_heading = "Output")]
    findings: Option<PathBuf>,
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

/// Reads a list of refinements, and spells it in one way.
fn refinements(text: &str) -> Result<String, String> {
    let names = text.split(',').map(str::trim).collect_vec();
    let known = Refinement::value_variants().iter().map(spelling).collect_vec();
    match names.iter().find(|name| !known.iter().any(|known| known == *name)) {
        Some(name) if names != ["none"] => Err(format!("`{name}` is none of {}", known.join(", "))),
        _ => Ok(known.iter().filter(|known| names.contains(&known.as_str())).join(",")),
    }
}

fn spelling(value: &impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().into()
}

/// Each engine with each list of refinements that bears on it, and then the solvers.
fn tools(arguments: &Arguments) -> Result<Vec<Tool>, Diagnostic> {
    let refines = |engine: &Engine| matches!(engine, Engine::Flow | Engine::Auto);
    if !arguments.without.is_empty() && !arguments.engine.iter().any(refines) {
        return Err(Diagnostic::error("--without is for the flow engine's refinements")
            .hint("add `flow` or `auto` to --engine"));
    }
    let mut tools = Vec::new();
    for engine in &arguments.engine {
        let lists =
            if refines(engine) && !arguments.without.is_empty() { &arguments.without[..] } else { &[String::new()] };
        tools.extend(lists.iter().map(|list| Tool { name: spelling(engine), without: list.clone(), is_solver: false }));
    }
    for solver in &arguments.solver {
        solver.find()?;
        tools.push(Tool { name: spelling(solver), without: String::new(), is_solver: true });
    }
    Ok(tools.into_iter().unique().collect())
}

pub fn run(arguments: Arguments) -> Result<Status, Failure> {
    let Arguments { output, limits, .. } = &arguments;
    let chosen =
        [Some(limits.timeout.as_millis() as usize), limits.memory.map(usize::from), limits.jobs.map(usize::from)];
    let batch = Batch::new(&Request {
        paths: &arguments.paths,
        choices: &arguments.choices,
        expected: arguments.expected.as_deref(),
        tools: &tools(&arguments)?,
        limits: chosen.map(|limit| limit.unwrap_or(0)).iter().join(" "),
        shard: arguments.shard,
    })?;
    terminal::diagnose(&batch.warnings);
    output.vet(&batch.inputs, arguments.resume)?;

    let existing =
        output.csv.as_deref().filter(|path| arguments.resume && path.is_file()).map(Source::read).transpose()?;
    let earlier = existing.as_ref().map_or(Ok(Vec::new()), batch::read_results)?;
    let (kept, remaining) = batch.resume(earlier.clone())?;
    if !kept.is_empty() {
        let done = kept.iter().filter(|row| row.number(Column::Row) == 1).count();
        terminal::remark(format!("resuming: {done} of {} runs are done", done + remaining.len()));
    }
    let is_finished =
        remaining.is_empty() && kept == earlier && existing.is_some_and(|file| file.text().ends_with('\n'));
    let mut sink = Sink::open(output, kept, is_finished)?;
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
    Sink::open(&arguments.output, batch::merge(&sources)?, false)?.close()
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

/// Does the runs, and says how many series finished before any interrupt.
fn execute(arguments: &Arguments, batch: &Batch, series: &[&[Run]], sink: &mut Sink) -> Result<usize, Diagnostic> {
    let (options, at_once) = (arguments.limits.options(), arguments.parallel.get().min(series.len().max(1)));
    let share =
        |whole: usize, among: usize, given: Option<_>| if given.is_some() { whole } else { (whole / among).max(1) };
    let cannot_run = |cause: io::Error| Diagnostic::error(format!("cannot start a run: {cause}"));
    let beside =
        arguments.output.csv.as_deref().filter(|path| path.is_file()).and_then(Path::parent).unwrap_or(Path::new(""));
    let launcher = Launcher {
        program: std::env::current_exe().map_err(cannot_run)?,
        timeout: options.timeout,
        memory_mib: share(options.memory >> 20, at_once * shards_here(arguments), arguments.limits.memory),
        jobs: share(options.jobs, at_once, arguments.limits.jobs),
        findings: arguments.findings.clone().unwrap_or_else(|| beside.join("findings")),
    };
    session::catch_interrupt(&options.interrupt);
    let stop: &AtomicBool = &options.interrupt;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}").expect("a fixed template");
    let bar = ProgressBar::new(series.len() as u64).with_style(style);
    bar.enable_steady_tick(std::time::Duration::from_millis(500));
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let result = thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, at_once) {
            let (launcher, next, bar) = (&launcher, &next, &bar);
            scope.spawn(move || {
                while let Some(&runs) = series.get(next.fetch_add(1, Ordering::Relaxed)) {
                    for (position, run) in runs.iter().enumerate() {
                        bar.set_message(format!("{} by {}", run.instance.model.display(), run.tool.name));
                        let rows =
                            if stop.load(Ordering::Relaxed) { None } else { launcher.run(run, stop).transpose() };
                        let Some(rows) = rows else { return };
                        let is_last = position + 1 == runs.len()
                            || !rows.as_ref().is_ok_and(|rows| rows.iter().all(Row::is_decided));
                        if sender.send((run, rows, is_last)).is_err() || is_last {
                            break;
                        }
                    }
                }
            });
        }
        let collect = || {
            for (run, rows, is_last) in receiver {
                let mut rows = rows.map_err(cannot_run)?;
                batch.label(run, &mut rows);
                bar.inc(is_last.into());
                bar.suspend(|| {
                    terminal::diagnose(run.unmet(&rows).as_slice());
                    sink.add(rows)
                })?;
            }
            Ok(bar.position() as usize)
        };
        let finished = collect();
        stop.store(true, Ordering::Relaxed);
        finished
    });
    bar.finish_and_clear();
    result
}
