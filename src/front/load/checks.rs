//! Gathers the checks of a model, of property files and of the command line.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use itertools::{Either, Itertools, chain};
use rustc_hash::FxHashSet;

use super::{Model, Names, declarations, has_extension};
use crate::front::Question;
use crate::front::fsp::syntax::tree::{Declaration, Item};
use crate::front::pnml;
use crate::front::property::{Environment, QuestionBuilder, Statement, StatementKind, Symbols, contest_meaning};
use crate::front::source::{Diagnostic, Source, read_bytes};
use crate::front::syntax::limits::with_deep_stack;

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
        self.with_builder(&sources, fair_choice, |builder, statements| {
            for family in statements.iter().filter(|statement| is_family(statement)) {
                if let Some(member) = builder.declared(family)?.into_iter().find(|member| member.name == name) {
                    return Ok(member);
                }
            }
            builder.parse(name.into(), &Source::new(name, text))
        })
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
        self.with_builder(&sources, fair_choice, |builder, statements| {
            let mut names: FxHashSet<_> = checks.iter().map(|check| check.name.clone()).collect();
            let mut declared = Vec::new();
            for statement in if standard { &self.statements } else { statements } {
                for check in builder.declared(statement)? {
                    declared.push(named_apart(check, statement, &mut names)?);
                }
            }
            let typed =
                if standard { self.standard().to_vec() } else { properties.iter().map(String::as_str).collect() };
            let typed = typed.into_iter().filter(|&text| names.insert(text.into()));
            let typed: Vec<_> = typed.map(|text| builder.parse(text.into(), &Source::new("-p", text))).try_collect()?;
            checks.extend(if standard { chain(typed, declared) } else { chain(declared, typed) });
            if checks.is_empty() {
                let error = sources[0].span(0..0).error("this file has no check");
                return Err(error.hint("a check looks like `check Safe = always count(a) <= 3`"));
            }
            // Only `sound` gives a workflow net its token.
            if self.net.as_ref().is_some_and(|net| net.has_no_tokens() && net.is_workflow_at_start())
                && let Some(check) = checks.iter_mut().find(|check| Arc::ptr_eq(&check.network, &self.network))
            {
                check.warnings.push(super::no_tokens());
            }
            Ok(checks)
        })
    }

    fn standard(&self) -> &'static [&'static str] {
        match &self.net {
            Some(net) if net.targets.is_some() => &["safe"],
            Some(net) if net.is_workflow_at_start() => &["sound"],
            _ => &STANDARD,
        }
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
    fn with_builder<T: Send>(
        &self,
        sources: &[Source],
        fair_choice: bool,
        work: impl FnOnce(&mut QuestionBuilder, &[Statement]) -> Read<T> + Send,
    ) -> Read<T> {
        with_deep_stack(|| {
            let Names { scope, vocabulary } = &mut *self.names.lock().unwrap_or_else(PoisonError::into_inner);
            let vocabulary = vocabulary.get_or_insert_with(|| self.net_vocabulary(scope));
            scope.temporarily(|scope| {
                let parsed = sources.iter().map(|source| declarations::parse(source, &mut scope.labels));
                let mut parsed: Vec<_> = parsed.flatten_ok().try_collect()?;
                // Files that each stand alone may well repeat a declaration.
                let mut seen = FxHashSet::default();
                parsed.retain(|one| seen.insert(text(one).to_owned()));
                let supporting = supporting(&parsed);
                let (declarations, statements): (Vec<_>, Vec<_>) = parsed.into_iter().partition_map(|one| one);
                refuse_processes(&declarations)?;
                scope.declare(&declarations)?;
                let symbols = Symbols::new(chain(&self.statements, &statements), &mut Environment::new(scope))?;
                scope.exactly(|scope| {
                    let env = Environment::new(scope);
                    work(&mut QuestionBuilder::new(env, vocabulary, &symbols, supporting, fair_choice), &statements)
                })
            })
        })
    }
}

/// LTSA lets an `assert` and a `progress` share a name, so the later one gets a number.
fn named_apart(mut check: Question, statement: &Statement, names: &mut FxHashSet<String>) -> Read<Question> {
    if names.contains(&check.name) {
        if let StatementKind::Check(..) = statement.kind {
            return Err(statement.span.error(format!("another check is already called `{}`", check.name)));
        }
        let free = (2..).map(|ordinal| format!("{}#{ordinal}", check.name)).find(|name| !names.contains(name));
        check.name = free.expect("only finitely many names are taken");
    }
    names.insert(check.name.clone());
    Ok(check)
}

fn refuse_processes(declarations: &[Declaration]) -> Read<()> {
    let Some(stray) =
        declarations.iter().find(|one| !matches!(one.item, Item::Constant(..) | Item::Range(..) | Item::Set(..)))
    else {
        return Ok(());
    };
    Err(stray
        .span
        .error("a property file cannot define a process, or any other part of the model")
        .hint("the model comes first, and is one file"))
}

fn is_family(statement: &Statement) -> bool {
    matches!(&statement.kind, StatementKind::Check(named) if !named.indices.pieces.is_empty())
}

/// The text of the declarations that a property may depend on. A family's member depends on the family.
fn supporting(parsed: &[Either<Declaration, Statement>]) -> Arc<str> {
    let asks = |statement: &Statement| matches!(statement.kind, StatementKind::Check(..) | StatementKind::Progress(..));
    parsed
        .iter()
        .filter(|one| !one.as_ref().right().is_some_and(|one| asks(one) && !is_family(one)))
        .map(text)
        .join("\n")
        .into()
}

fn text(parsed: &Either<Declaration, Statement>) -> &str {
    parsed.as_ref().either(|declaration| &declaration.span, |statement| &statement.span).text()
}
