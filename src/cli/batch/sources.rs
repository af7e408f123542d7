//! From paths and options to the instances of models that they stand for.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use super::expected::Expected;
use super::instance::{Choices, Instance, MOST_INSTANCES};
use super::manifest::{self, Entry};
use crate::cli::files::Kind;
use crate::front::source::Diagnostic;

/// Reads a file of expected answers, and warns of those that no instance can be held against.
pub fn add_answers(
    path: &Path,
    instances: &[Instance],
    expected: &mut Expected,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let entries = manifest::read(path)?.into_iter().filter(|entry| entry.answer.is_some()).collect_vec();
    if entries.is_empty() {
        return Err(Diagnostic::error(format!("{} has no expected answer", path.display()))
            .hint("it needs the columns model, check and verdict"));
    }
    expected.add(&entries)?;
    let subjects = instances.iter().flat_map(Instance::sizes).map(|instance| instance.subject()).counts();
    let mut unused = entries.iter().filter(|entry| {
        !entry
            .instance
            .sweep()
            .flat_map(|instance| instance.sizes())
            .any(|instance| subjects.contains_key(&instance.subject()))
    });
    Ok(unused.next().map(|first| {
        let message =
            format!("{} of the {} expected answers are for no run of this batch", unused.count() + 1, entries.len());
        first
            .span
            .warning(message)
            .hint("models are found from that file's folder; give it as a PATH to run all its rows")
    }))
}

pub fn instances(paths: &[PathBuf], choices: &Choices, expected: &mut Expected) -> Result<Vec<Instance>, Diagnostic> {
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
                expected.add(&entries)?;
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
    if let Some(instance) = instances.iter().find(|instance| instance.growing().count() > 1) {
        let names = instance.growing().map(|(position, _)| &instance.choices.defines[position].0).join(" and ");
        return Err(Diagnostic::error(format!("only one constant can grow, not {names}"))
            .hint("give the other an end, as in 2..10"));
    }
    if instances.is_empty() {
        return Err(
            Diagnostic::error("there is no model to run").hint("models end in .lts, .fsp, .pnml, .tapn or .spec")
        );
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
