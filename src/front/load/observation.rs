//! Which events a log shows.

use std::sync::PoisonError;

use rustc_hash::FxHashSet;

use super::{Model, Names};
use crate::front::fsp::Program;
use crate::front::fsp::scope::{Bindings, Scope};
use crate::front::fsp::syntax::tree::{Item, Meaning};
use crate::front::source::{Diagnostic, Source};
use crate::front::syntax::limits::with_deep_stack;
use crate::front::syntax::tree::Set;
use crate::front::syntax::{self, Builder, Rule};

/// The events under some labels, or all others.
#[derive(Debug, Default)]
pub struct Observation {
    labels: FxHashSet<String>,
    is_only_these: bool,
}

impl Observation {
    /// Whether a log would show an event of this name, be it the model's or not.
    pub fn includes(&self, name: &str) -> bool {
        leading_segments(name).any(|start| self.labels.contains(start)) == self.is_only_these
    }
}

fn leading_segments(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('.').map(|(end, _)| &name[..end]).chain([name])
}

impl Model {
    /// The events under these labels, or by default all that the target does not hide.
    pub fn observation(&self, labels: Option<&str>) -> Result<Observation, Diagnostic> {
        with_deep_stack(|| {
            let Names { scope, vocabulary } = &mut *self.names.lock().unwrap_or_else(PoisonError::into_inner);
            match (labels, vocabulary.as_ref().and_then(|vocabulary| vocabulary.program.as_ref())) {
                (Some(labels), _) => self.chosen(labels, scope),
                (None, Some(program)) => self.not_hidden(program, scope),
                (None, None) => Ok(Observation::default()),
            }
        })
    }

    fn chosen(&self, labels: &str, scope: &mut Scope) -> Result<Observation, Diagnostic> {
        let source = Source::new("--observe", format!("{{{labels}}}"));
        let node = syntax::parse(Rule::set, &source)?;
        let mut builder = Builder::new(&source, &mut scope.labels);
        let end = builder.span(&node).bytes().end;
        if end < source.text().len() {
            return Err(source.span(end - 1..end).error("this closes no set"));
        }
        let set = builder.set(&node)?;
        let labels = texts(&set, &Bindings::new(), scope)?;
        let visible = self.network.events().iter().filter(|event| !event.internal);
        let known: FxHashSet<_> = visible.flat_map(|event| leading_segments(&event.name)).collect();
        if let Some(label) = labels.iter().filter(|label| !known.contains(label.as_str())).min() {
            return Err(Diagnostic::error(format!("--observe: `{label}` matches no event")).suggest(label, known));
        }
        Ok(Observation { labels, is_only_these: true })
    }

    /// The network has the target's events as they are before its own hiding.
    fn not_hidden(&self, program: &Program, scope: &mut Scope) -> Result<Observation, Diagnostic> {
        let named = program.declarations.iter().filter_map(|declaration| match &declaration.item {
            Item::Definition(definition) if definition.heading.name.span.text() == self.target => Some(definition),
            _ => None,
        });
        let target = named.max_by_key(|definition| matches!(definition.meaning, Meaning::Composite(_)));
        let hidden = target.and_then(|target| match &target.meaning {
            Meaning::Composite(composite) => Some(&target.heading).zip(composite.hiding.as_ref()),
            Meaning::Process(process) => Some(&target.heading).zip(process.hiding.as_ref()),
            _ => None,
        });
        let Some((heading, hiding)) = hidden else { return Ok(Observation::default()) };
        let mut bindings = scope.bind(heading, &[], &heading.name.span)?;
        for (word, value) in &mut bindings {
            *value = scope.overrides.get(word).copied().unwrap_or(*value);
        }
        Ok(Observation { labels: texts(&hiding.set, &bindings, scope)?, is_only_these: hiding.keeps })
    }
}

fn texts(set: &Set, bindings: &Bindings, scope: &mut Scope) -> Result<FxHashSet<String>, Diagnostic> {
    Ok(scope.set(set, bindings)?.iter().map(|&label| scope.labels.text(label)).collect())
}
