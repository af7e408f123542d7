//! From paths and options to a numbered list of runs, the same on every machine.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::{Itertools, chain};
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::expected::Expected;
use super::instance::{Choices, Instance, Kind};
use super::manifest::{self, Entry};
use super::results::{Column, Row};
use crate::front::source::Diagnostic;

/// At a second each, this many runs take more than a week.
const MOST_INSTANCES: usize = 1_000_000;

/// Part K of N, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    part: usize,
    pub parts: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(part, parts)| (part.parse(), parts.parse())) {
            Some((Ok(part), Ok(parts))) if (1..=parts).contains(&part) => Ok(Self { part, parts }),
            _ => Err("expected K/N with K from 1 to N, such as 2/8"),
        }
    }
}

/// One instance by one engine.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its place in the whole batch, from 1.
    pub number: usize,
    pub instance: Instance,
    pub engine: String,
    /// A digest of all that the result depends on: the files' contents, the options and the limits.
    pub key: String,
    expected: BTreeMap<String, String>,
}

impl Run {
    /// A warning if the run was free to answer an expected check, and has no check of that name.
    pub fn unmet(&self, rows: &[Row]) -> Option<Diagnostic> {
        let Choices { properties, only, .. } = &self.instance.choices;
        let checks: FxHashSet<_> = rows.iter().map(|row| &row[Column::Check]).filter(|name| !name.is_empty()).collect();
        let is_whole = properties.is_empty() && only.is_empty() && !checks.is_empty();
        let name = self.expected.keys().find(|name| is_whole && !checks.contains(name))?;
        let message = format!("an answer is expected for `{name}`, but {} has no such check", rows[0].subject());
        Some(Diagnostic::warning(message).suggest(name, checks))
    }
}

/// The runs of a batch, or of one shard of it.
#[derive(Debug)]
pub struct Batch {
    pub runs: Vec<Run>,
    /// Every file that is read.
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    total: usize,
    batch: String,
}

impl Batch {
    /// `limits` stands for the limits that the user chose.
    pub fn new(
        paths: &[PathBuf],
        choices: &Choices,
        expected_file: Option<&Path>,
        engines: &[String],
        limits: &str,
        shard: Option<Shard>,
    ) -> Result<Self, Diagnostic> {
        let mut expected = Expected::default();
        let instances = instances(paths, choices, &mut expected)?;
        let warnings = expected_file.map_or(Ok(None), |path| add_answers(path, &instances, &mut expected))?;
        let files = instances.iter().flat_map(Instance::files).unique();
        let contents: FxHashMap<_, _> = files.map(|path| (path, Digest::of_file(path))).collect();
        let (mut runs, mut batch) = (Vec::new(), Digest::default());
        for (position, instance) in instances.iter().enumerate() {
            for (offset, engine) in engines.iter().enumerate() {
                let files = instance.files().flat_map(|path| [path.display().to_string(), contents[path].clone()]);
                let key = Digest::of(chain![files, instance.choices.arguments(), [engine.clone(), limits.into()]]);
                batch.add(key.as_bytes());
                // An instance's engines stay together, so that their times come from one machine.
                if shard.is_none_or(|Shard { part, parts }| position % parts + 1 == part) {
                    let number = position * engines.len() + offset + 1;
                    runs.push(Run {
                        number,
                        instance: instance.clone(),
                        engine: engine.clone(),
                        key,
                        expected: expected.of(instance),
                    });
                }
            }
        }
        let inputs = chain![paths, contents.into_keys()].cloned().chain(expected_file.map(PathBuf::from)).collect();
        Ok(Self {
            runs,
            inputs,
            warnings: Vec::from_iter(warnings),
            total: instances.len() * engines.len(),
            batch: batch.text(),
        })
    }

    /// Fills in the columns that say which run the rows are from.
    pub fn label(&self, run: &Run, rows: &mut [Row]) {
        let count = rows.len();
        for (position, row) in rows.iter_mut().enumerate() {
            let expected = run.expected.get(&row[Column::Check]).cloned().unwrap_or_default();
            row.fill([
                (Column::Model, run.instance.model.display().to_string()),
                (Column::Engine, run.engine.clone()),
                (Column::Properties, run.instance.properties.iter().map(|path| path.display()).join(";")),
                (Column::Options, run.instance.choices.instance_arguments().join(" ")),
                (Column::Expected, expected),
                (Column::Run, run.number.to_string()),
                (Column::Runs, self.total.to_string()),
                (Column::Row, (position + 1).to_string()),
                (Column::Rows, count.to_string()),
                (Column::Key, run.key.clone()),
                (Column::Batch, self.batch.clone()),
            ]);
        }
    }

    /// The rows of an earlier attempt that need not be run again, and the runs that remain.
    pub fn resume(&self, earlier: Vec<Row>) -> Result<(Vec<Row>, Vec<&Run>), Diagnostic> {
        let mut by_key = earlier.into_iter().into_group_map_by(|row| row[Column::Key].clone());
        let (mut kept, mut remaining) = (Vec::new(), Vec::new());
        for run in &self.runs {
            let rows = by_key.remove(&run.key).unwrap_or_default().into_iter();
            let mut rows = rows.sorted_by_key(|row| row.number(Column::Row)).collect_vec();
            rows.dedup_by_key(|row| row.number(Column::Row));
            if rows.first().is_some_and(|row| row.number(Column::Rows) == rows.len())
                && !rows.iter().any(Row::is_failed)
            {
                self.label(run, &mut rows);
                kept.append(&mut rows);
            } else {
                remaining.push(run);
            }
        }
        match by_key.values().flatten().min_by_key(|row| row.number(Column::Run)) {
            None => Ok((kept, remaining)),
            Some(row) => {
                Err(Diagnostic::error(format!("the results have a run that this batch lacks: {}", row.subject())).hint(
                    "its files, options, limits or shard differ; name another file, or start again with --overwrite",
                ))
            }
        }
    }
}

/// Reads a file of expected answers, and warns of those that no instance can be held against.
fn add_answers(path: &Path, instances: &[Instance], expected: &mut Expected) -> Result<Option<Diagnostic>, Diagnostic> {
    let entries = manifest::read(path)?.into_iter().filter(|entry| entry.answer.is_some()).collect_vec();
    if entries.is_empty() {
        return Err(Diagnostic::error(format!("{} has no expected answer", path.display()))
            .hint("it needs the columns model, check and verdict"));
    }
    entries.iter().try_for_each(|entry| expected.add(entry))?;
    let subjects = instances.iter().map(Instance::subject).counts();
    let mut unused = entries
        .iter()
        .filter(|entry| !entry.instance.sweep().any(|instance| subjects.contains_key(&instance.subject())));
    Ok(unused.next().map(|first| {
        let message =
            format!("{} of the {} expected answers are for no run of this batch", unused.count() + 1, entries.len());
        first
            .span
            .warning(message)
            .hint("models are found from that file's folder; give it as a PATH to run all its rows")
    }))
}

fn instances(paths: &[PathBuf], choices: &Choices, expected: &mut Expected) -> Result<Vec<Instance>, Diagnostic> {
    let plain = |model: PathBuf| Instance { model, properties: Vec::new(), choices: Choices::default() };
    let (mut found, mut property_files) = (Vec::new(), Vec::new());
    for path in paths {
        let metadata =
            path.metadata().map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display())))?;
        match Kind::of(path) {
            _ if metadata.is_dir() => found.extend(models_under(path)?.into_iter().map(plain)),
            Some(Kind::Model) | None => found.push(plain(path.clone())),
            Some(Kind::Properties) => property_files.push(path.clone()),
            Some(Kind::Manifest) => {
                let entries = manifest::read(path)?;
                entries.iter().try_for_each(|entry| expected.add(entry))?;
                found.extend(grouped(entries));
            }
        }
    }
    let mut instances = Vec::new();
    for mut instance in found {
        instance.properties.extend(property_files.iter().cloned());
        instance.choices = instance.choices.overridden_by(choices);
        instances.extend(instance.sweep().take(MOST_INSTANCES + 1));
        if instances.len() > MOST_INSTANCES {
            return Err(Diagnostic::error(format!("the batch has more than {MOST_INSTANCES} instances of models")));
        }
    }
    if instances.is_empty() {
        return Err(Diagnostic::error("there is no model to run").hint("models end in .lts, .fsp or .pnml"));
    }
    Ok(instances.into_iter().unique_by(|instance| (instance.subject(), instance.choices.clone())).collect())
}

fn models_under(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    // Hidden files are mostly other programs' leavings, such as the `._model.lts` of macOS.
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden());
    let paths = visible
        .map_ok(|entry| entry.into_path())
        .filter_ok(|path| Kind::of(path) == Some(Kind::Model) && !path.is_dir());
    paths.try_collect().map_err(|cause| Diagnostic::error(format!("cannot list {}: {cause}", folder.display())))
}

/// Rows that differ only in their check become one instance, which runs just those checks.
fn grouped(entries: Vec<Entry>) -> impl Iterator<Item = Instance> {
    let order = entries.iter().map(|entry| entry.instance.clone()).unique().collect_vec();
    let mut checks = entries.into_iter().map(|entry| (entry.instance, entry.check)).into_group_map();
    order.into_iter().map(move |mut instance| {
        let named: Option<Vec<_>> = checks.remove(&instance).into_iter().flatten().unique().collect();
        instance.choices.only.extend(named.unwrap_or_default());
        instance
    })
}

/// FNV-1a. Digests are stored, so the function must not change with a library's version.
struct Digest(u64);

impl Default for Digest {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Digest {
    fn of(parts: impl Iterator<Item = String>) -> String {
        let mut digest = Self::default();
        parts.for_each(|part| digest.add(format!("{part}\0").as_bytes()));
        digest.text()
    }

    /// Empty for a file that cannot be read, whose run will say so.
    fn of_file(path: &Path) -> String {
        let mut digest = Self::default();
        let copied = path.is_file() && File::open(path).and_then(|mut file| io::copy(&mut file, &mut digest)).is_ok();
        if copied { digest.text() } else { String::new() }
    }

    fn add(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    }

    /// The letter keeps a spreadsheet from reading it as a number.
    fn text(&self) -> String {
        format!("h{:016x}", self.0)
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
