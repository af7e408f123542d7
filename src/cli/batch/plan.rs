//! The numbered runs of a batch, the same on every machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::{Itertools, chain};
use rustc_hash::{FxHashMap, FxHashSet};

use super::digest::{Digest, digest};
use super::expected::Expected;
use super::instance::{Choices, Instance};
use super::row::{Column, Row, VERSION};
use super::sources::{add_answers, instances};
use crate::front::source::Diagnostic;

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

/// An engine or a solver.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tool {
    pub name: String,
    /// As `check --without` takes it, or empty.
    pub without: String,
    pub is_solver: bool,
}

/// One instance by one tool.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its place in the whole batch, from 1.
    pub number: usize,
    pub instance: Instance,
    pub tool: Tool,
    /// A digest of all that the result depends on: the files' contents, the options and the limits.
    pub key: String,
    /// The constant that grows, and how many larger sizes follow unless this one is missed.
    growing: Option<(String, usize)>,
    expected: BTreeMap<String, String>,
}

impl Run {
    /// A warning if the run was free to answer an expected check, and has no check of that name.
    pub fn unmet(&self, rows: &[Row]) -> Option<Diagnostic> {
        let Choices { properties, only, .. } = &self.instance.choices;
        let checks: FxHashSet<_> = rows.iter().map(|row| &row[Column::Check]).filter(|name| !name.is_empty()).collect();
        let is_whole = !self.tool.is_solver && properties.is_empty() && only.is_empty() && !checks.is_empty();
        let name = self.expected.keys().find(|name| is_whole && !checks.contains(name))?;
        let message = format!("an answer is expected for `{name}`, but {} has no such check", rows[0].subject());
        Some(Diagnostic::warning(message).suggest(name, checks))
    }
}

/// What the user asked for.
pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    pub choices: &'a Choices,
    pub expected: Option<&'a Path>,
    pub tools: &'a [Tool],
    /// Stands for the limits that the user chose.
    pub limits: String,
    pub shard: Option<Shard>,
}

/// The runs of a batch, or of one shard of it.
#[derive(Debug)]
pub struct Batch {
    /// Each is one run, or growing sizes of which the first that is missed is the last to be run.
    series: Vec<Vec<Run>>,
    /// Every file that is read.
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    total: usize,
    digest: String,
}

impl Batch {
    pub fn new(request: &Request) -> Result<Self, Diagnostic> {
        let mut expected = Expected::default();
        let instances = instances(request.paths, request.choices, &mut expected)?;
        let warning = request.expected.map_or(Ok(None), |path| add_answers(path, &instances, &mut expected))?;
        let files = instances.iter().flat_map(Instance::files).unique();
        let contents: FxHashMap<_, _> = files.map(|path| (path, Digest::of_file(path))).collect();
        let key = |instance: &Instance, tool: &Tool| {
            let files = instance.files().flat_map(|path| [path.display().to_string(), contents[path].clone()]);
            let without = Some(tool.without.clone()).filter(|list| !list.is_empty());
            digest(chain![files, instance.choices.arguments(), [tool.name.clone(), request.limits.clone()], without])
        };
        let (mut series, mut digest, mut total) = (Vec::new(), Digest::default(), 0);
        for (position, family) in instances.iter().enumerate() {
            // An instance's tools stay together, so that their times come from one machine.
            let is_ours = request.shard.is_none_or(|Shard { part, parts }| position % parts + 1 == part);
            let constant = family.growing().next().map(|(position, _)| &family.choices.defines[position].0);
            let sizes = family.sizes();
            for tool in request.tools {
                let mut runs = Vec::with_capacity(sizes.len());
                for (instance, left) in sizes.iter().zip((0..sizes.len()).rev()) {
                    let key = key(instance, tool);
                    digest.add(key.as_bytes());
                    total += 1;
                    if is_ours {
                        let (growing, expected) = (constant.map(|name| (name.clone(), left)), expected.of(instance));
                        runs.push(Run {
                            number: total,
                            instance: instance.clone(),
                            tool: tool.clone(),
                            key,
                            growing,
                            expected,
                        });
                    }
                }
                if is_ours {
                    series.push(runs);
                }
            }
        }
        let inputs = chain(request.paths, contents.into_keys()).cloned().chain(request.expected.map(PathBuf::from));
        Ok(Self { series, inputs: inputs.collect(), warnings: Vec::from_iter(warning), total, digest: digest.text() })
    }

    /// Fills in the columns that say which run the rows are from.
    pub fn label(&self, run: &Run, rows: &mut [Row]) {
        let count = rows.len();
        for (position, row) in rows.iter_mut().enumerate() {
            let expected =
                run.expected.get(&row[Column::Check]).filter(|_| !run.tool.is_solver).cloned().unwrap_or_default();
            let (growing, left) =
                run.growing.as_ref().map(|(name, left)| (name.clone(), left.to_string())).unwrap_or_default();
            row.fill([
                (Column::Model, run.instance.model.display().to_string()),
                (Column::Engine, run.tool.name.clone()),
                (Column::Without, run.tool.without.clone()),
                (Column::Growing, growing),
                (Column::SizesLeft, left),
                (Column::Properties, run.instance.properties.iter().map(|path| path.display()).join(";")),
                (Column::Options, run.instance.choices.instance_arguments().join(" ")),
                (Column::Expected, expected),
                (Column::Run, run.number.to_string()),
                (Column::Runs, self.total.to_string()),
                (Column::Row, (position + 1).to_string()),
                (Column::Rows, count.to_string()),
                (Column::Key, run.key.clone()),
                (Column::Batch, self.digest.clone()),
                (Column::Format, VERSION.into()),
            ]);
        }
    }

    /// The rows of an earlier attempt that need not be run again, and what remains of each series.
    pub fn resume(&self, earlier: Vec<Row>) -> Result<(Vec<Row>, Vec<&[Run]>), Diagnostic> {
        let mut by_key = earlier.into_iter().into_group_map_by(|row| row[Column::Key].clone());
        let (mut kept, mut remaining, mut known) = (Vec::new(), Vec::new(), FxHashSet::default());
        for series in &self.series {
            known.extend(series.iter().map(|run| &run.key));
            for (position, run) in series.iter().enumerate() {
                let mut rows = by_key.remove(&run.key).unwrap_or_default();
                rows.sort_by_key(|row| row.number(Column::Row));
                rows.dedup_by_key(|row| row.number(Column::Row));
                if rows.first().is_none_or(|row| row.number(Column::Rows) != rows.len())
                    || rows.iter().any(Row::is_failed)
                {
                    remaining.push(&series[position..]);
                    break;
                }
                self.label(run, &mut rows);
                let is_missed = !rows.iter().all(Row::is_decided);
                kept.append(&mut rows);
                if is_missed {
                    break;
                }
            }
        }
        by_key.retain(|key, _| !known.contains(key));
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
