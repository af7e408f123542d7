//! The names of checks from the text alone, for a run that stops before its model is built.

use std::path::{Path, PathBuf};

use itertools::chain;

use super::checks::STANDARD;
use super::{declarations, has_extension};
use crate::front::pnml;
use crate::front::property::StatementKind;
use crate::front::source::{Diagnostic, Source, read_bytes};
use crate::front::syntax::labels::Labels;
use crate::front::syntax::limits::with_deep_stack;

/// The names that [`Model::checks`](super::Model::checks) would give, with one name for a family of
/// checks. A property file that cannot be read stands under its own name.
pub fn check_names(model: &Path, files: &[PathBuf], properties: &[String]) -> Vec<String> {
    if files.is_empty() && properties.is_empty() {
        if has_extension(model, "spec") {
            return vec!["safe".into()];
        }
        return chain(STANDARD.map(String::from), declared_in(model).unwrap_or_default()).collect();
    }
    let declared = files.iter().flat_map(|path| declared_in(path).unwrap_or_else(|| vec![path.display().to_string()]));
    declared.chain(properties.iter().cloned()).collect()
}

fn declared_in(path: &Path) -> Option<Vec<String>> {
    // A pipe cannot be read twice, and a net declares nothing.
    if !path.is_file() || has_extension(path, "pnml") {
        return None;
    }
    if has_extension(path, "xml") {
        return pnml::formula_ids(&pnml::decode(&read_bytes(path).ok()?));
    }
    let read = || -> Result<_, Diagnostic> {
        let parsed = declarations::parse(&Source::read(path)?, &mut Labels::default())?;
        let names = parsed.into_iter().filter_map(|one| match one.right()?.kind {
            StatementKind::Check(named) => Some(named.name),
            StatementKind::Assertion(heading, _) => Some(heading.name.span.text().into()),
            StatementKind::Progress(name, ..) => Some(name.span.text().into()),
            _ => None,
        });
        Ok(names.collect())
    };
    with_deep_stack(read).ok()
}
