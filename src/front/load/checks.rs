//! Gathers the checks of a model, of property files and of the command line.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use itertools::{Itertools, chain};
use rustc_hash::FxHashSet;

use super::{Model, Names, has_extension};
use crate::front::Question;
use crate::front::fsp::limits::with_deep_stack;
use crate::front::fsp::syntax;
use crate::front::fsp::syntax::tree::{Declaration, Item};
use crate::front::pnml;
use crate::front::property::{Checker, Library, contest_meaning};
use crate::front::source::{Diagnostic, Source, read_bytes};

type Read<T> = Result<T, Diagnostic>;

/// What is checked of every model unless other checks are given.
pub(super) const STANDARD: [&str; 2] = ["deadlock_free", "error_free"];

impl Model {
    /// The checks in these files and these properties, or with neither, the standard ones and the model's own.
    pub fn checks(&self, files: &[PathBuf], properties: &[String]) -> Read<Vec<Question>> {
        self.gather(files, properties, true)
    }

    /// Like [`Model::checks`], but `assert` is judged on every run, without LTSA's assumption of fair choice.
    pub fn checks_without_fair_choice(&self, files: &[PathBuf], properties: &[String]) -> Read<Vec<Question>> {
        self.gather(files, properties, false)
    }

    /// The check that had this [`Question::name`], [`Question::text`] and [`Question::declarations`].
    pub fn rebuild(&self, name: &str, text: &str, declarations: &str, fair_choice: bool) -> Read<Question> {
        let sources = [Source::new("stored declarations", declarations)];
        self.with_checker(&sources, fair_choice, |checker, _| checker.parse(name.into(), &Source::new(name, text)))
    }

    /// The model's own check of this name.
    pub fn declared(&self, name: &str, fair_choice: bool) -> Option<Question> {
        self.gather(&[], &[], fair_choice).ok()?.into_iter().find(|check| check.name == name)
    }

    fn gather(&self, files: &[PathBuf], properties: &[String], fair_choice: bool) -> Read<Vec<Question>> {
        let standard = files.is_empty() && properties.is_empty();
        let (formulas, files): (Vec<_>, Vec<_>) = files.iter().unique().partition(|path| has_extension(path, "xml"));
        let mut checks: Vec<_> = formulas.iter().map(|path| self.contest_checks(path)).flatten_ok().try_collect()?;
        if let Some(name) = checks.iter().map(|check| &check.name).duplicates().next() {
            return Err(Diagnostic::error(format!("two formula files use the id `{name}`")));
        }
        if !standard && files.is_empty() && properties.is_empty() {
            return Ok(checks);
        }
        let sources: Vec<_> = files.iter().map(Source::read).try_collect()?;
        self.with_checker(&sources, fair_choice, |checker, declarations| {
            let mut names: FxHashSet<_> = checks.iter().map(|check| check.name.clone()).collect();
            let mut declared = Vec::new();
            for declaration in if standard { &self.declarations } else { declarations } {
                for check in checker.declared(declaration)? {
                    declared.push(named_apart(check, declaration, &mut names)?);
                }
            }
            let typed = if standard { STANDARD.to_vec() } else { properties.iter().map(String::as_str).collect() };
            let typed = typed.into_iter().filter(|&text| names.insert(text.into()));
            let typed: Vec<_> = typed.map(|text| checker.parse(text.into(), &Source::new("-p", text))).try_collect()?;
            checks.extend(if standard { chain(typed, declared) } else { chain(declared, typed) });
            if checks.is_empty() {
                let error = sources[0].span(0..0).error("this file has no check");
                return Err(error.hint("a check looks like `check Safe = always count(a) <= 3`"));
            }
            Ok(checks)
        })
    }

    fn contest_checks(&self, path: &Path) -> Read<Vec<Question>> {
        let file = path.display().to_string();
        let Some(net) = &self.net else {
            let error = Diagnostic::error(format!("{file} holds contest formulas, which speak of a Petri net"));
            return Err(error.hint("an FSP model takes a `.checks` file"));
        };
        let checks = pnml::formulas(&file, &pnml::decode(&read_bytes(path)?), net)?;
        Ok(checks
            .into_iter()
            .map(|check| Question { meaning: contest_meaning(&check.query).into(), ..check })
            .collect())
    }

    /// Does work that sees the model's declarations and those of the property files, which it is given.
    fn with_checker<T: Send>(
        &self,
        sources: &[Source],
        fair_choice: bool,
        work: impl FnOnce(&mut Checker, &[Declaration]) -> Read<T> + Send,
    ) -> Read<T> {
        with_deep_stack(|| {
            let Names { scope, vocabulary } = &mut *self.names.lock().unwrap_or_else(PoisonError::into_inner);
            let vocabulary = vocabulary.get_or_insert_with(|| self.net_vocabulary(scope));
            scope.temporarily(|scope| {
                let declarations = sources.iter().map(|source| syntax::declarations(source, &mut scope.labels));
                let mut declarations: Vec<_> = declarations.flatten_ok().try_collect()?;
                refuse_processes(&declarations)?;
                // Files that each stand alone may well repeat a declaration.
                let mut seen = FxHashSet::default();
                declarations.retain(|declaration| seen.insert(declaration.span.text().to_owned()));
                scope.declare(&declarations)?;
                let library = Library::new(chain(&self.declarations, &declarations), scope)?;
                let mut checker = Checker::new(scope, vocabulary, &library, supporting(&declarations), fair_choice);
                work(&mut checker, &declarations)
            })
        })
    }
}

/// LTSA lets an `assert` and a `progress` share a name, so the later one gets a number.
fn named_apart(mut check: Question, declaration: &Declaration, names: &mut FxHashSet<String>) -> Read<Question> {
    if names.contains(&check.name) {
        if let Item::Check(..) = declaration.item {
            return Err(declaration.span.error(format!("another check is already called `{}`", check.name)));
        }
        let free = (2..).map(|ordinal| format!("{}#{ordinal}", check.name)).find(|name| !names.contains(name));
        check.name = free.expect("only finitely many names are taken");
    }
    names.insert(check.name.clone());
    Ok(check)
}

fn refuse_processes(declarations: &[Declaration]) -> Read<()> {
    let Some(stray) = declarations.iter().find(|one| matches!(one.item, Item::Definition(_))) else { return Ok(()) };
    Err(stray.span.error("a property file cannot define a process").hint("the model comes first, and is one file"))
}

/// The text of the declarations that a property may depend on.
fn supporting(declarations: &[Declaration]) -> Arc<str> {
    let kept = declarations.iter().filter(|one| !matches!(one.item, Item::Check(..) | Item::Progress(..)));
    kept.map(|declaration| declaration.span.text()).join("\n").into()
}
