//! The Model Checking Contest's nets: what each engine answers, and how fast beside verifypn.

mod corpus;
mod run;
mod tables;

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::Args;
use itertools::Itertools;
use rayon::prelude::*;

use corpus::{Corpus, Examination, Half};
use run::{Row, Tool};

use crate::Fallible;

const EXAMINATIONS: [&str; 9] = [
    "cardinality",
    "fireability",
    "deadlock",
    "bounds",
    "ltl-cardinality",
    "ltl-fireability",
    "ctl-cardinality",
    "ctl-fireability",
    "state-space",
];

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The folder with models.tar.xz, instances.csv, expected.csv and verifypn.csv
    #[arg(long, default_value = "../shared/corpus/mcc")]
    corpus: PathBuf,
    /// What to run; verifypn only if --peer is given
    #[arg(long, value_delimiter = ',', default_value = "auto,flow,reach,verifypn")]
    tools: Vec<Tool>,
    #[arg(long, value_delimiter = ',', default_values = EXAMINATIONS)]
    examinations: Vec<Examination>,
    /// The tuning half has the 1st, 3rd, 5th... family in sorted order
    #[arg(long, value_delimiter = ',', default_value = "tuning,held-out")]
    halves: Vec<Half>,
    /// Seconds for each examination
    #[arg(long, default_value_t = 5.0)]
    timeout: f64,
    /// How many examinations run at once
    #[arg(long, default_value_t = 1)]
    at_once: usize,
    /// A verifypn binary. Without one, speed is compared with the times in verifypn.csv
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Measure again what an earlier run has measured for these tools and examinations
    #[arg(long)]
    fresh: bool,
    /// Measure nothing, and make the tables for all that has been measured
    #[arg(long)]
    report: bool,
}

/// Fails on a wrong answer of ours.
pub fn tables(arguments: &Arguments) -> Fallible<String> {
    let folder = crate::timing::scratch().join("contest");
    let corpus = Corpus::open(&arguments.corpus, &folder)?;
    let file = folder.join(format!("rows-{}s.csv", arguments.timeout));
    if !arguments.report {
        measure(arguments, &corpus, &file)?;
    }
    let rows = read_rows(&file)?;
    match rows.iter().find(|row| row.tool != Tool::Verifypn && !row.wrong.is_empty()) {
        Some(row) => Err(format!("{} is wrong on {}: {}", row.tool.name(), row.instance, row.wrong).into()),
        None => Ok(tables::text(&corpus, &rows, arguments.timeout)),
    }
}

/// The latest row of each measurement.
fn read_rows(file: &Path) -> Fallible<Vec<Row>> {
    let text = if file.exists() { fs::read(file)? } else { Vec::new() };
    let rows: Vec<Row> = csv::Reader::from_reader(text.as_slice()).deserialize().try_collect()?;
    Ok(rows.into_iter().rev().unique_by(|row| (row.tool, row.instance.clone(), row.examination)).collect())
}

fn measure(arguments: &Arguments, corpus: &Corpus, file: &Path) -> Fallible<()> {
    let known = read_rows(file)?;
    let instances = corpus.instances().filter(|&instance| arguments.halves.contains(&corpus.half(instance)));
    let tools = arguments.tools.iter().copied().filter(|&tool| tool != Tool::Verifypn || arguments.peer.is_some());
    let jobs = itertools::iproduct!(instances, arguments.examinations.iter().copied(), tools);
    let jobs = jobs.filter(|&(instance, examination, tool)| {
        let is_same = |row: &Row| (row.instance.as_str(), row.examination, row.tool) == (instance, examination, tool);
        tool.takes(examination) && (arguments.fresh || !known.iter().any(is_same))
    });
    let jobs = jobs.collect_vec();
    let output = OpenOptions::new().create(true).append(true).open(file)?;
    let writer = Mutex::new(csv::WriterBuilder::new().has_headers(output.metadata()?.len() == 0).from_writer(output));
    let progress = indicatif::ProgressBar::new(jobs.len() as u64);
    rayon::ThreadPoolBuilder::new().num_threads(arguments.at_once).build()?.install(|| {
        jobs.into_iter().par_bridge().try_for_each(|(instance, examination, tool)| {
            let row = run::measure(arguments, corpus, instance, examination, tool)?;
            let mut writer = writer.lock().map_err(|_| "a measurement panicked")?;
            writer.serialize(row)?;
            progress.inc(1);
            Ok(writer.flush()?)
        })
    })
}
