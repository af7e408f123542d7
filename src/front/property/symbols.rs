//! The declared fluents, assertions, lemmas, durations and constraints.

use rustc_hash::{FxHashMap, FxHashSet};

use super::environment::{Bindings, Environment, Lowered, defined_twice};
use super::syntax::tree::{EventDuration, Fluent, NamedProperty, PropertyExpr, Statement, StatementKind};
use crate::front::syntax::labels::{Label, Word};
use crate::front::syntax::tree::Heading;

#[derive(Default)]
pub struct Symbols<'a> {
    /// By name and indices.
    pub fluents: FxHashMap<Label, (&'a Fluent, Bindings)>,
    pub fluent_names: FxHashSet<Word>,
    pub assertions: FxHashMap<Word, (&'a Heading, &'a PropertyExpr)>,
    pub lemmas: Vec<&'a NamedProperty>,
    pub durations: Vec<&'a EventDuration>,
    pub constraints: FxHashMap<Word, &'a PropertyExpr>,
}

impl<'a> Symbols<'a> {
    pub fn new(statements: impl IntoIterator<Item = &'a Statement>, env: &mut Environment) -> Lowered<Self> {
        let mut symbols = Self::default();
        for statement in statements {
            match &statement.kind {
                StatementKind::Fluent(fluent) => {
                    let Fluent { name, indices, .. } = fluent;
                    symbols.fluent_names.insert(name.word);
                    for (label, bindings) in env.family(name.word, &indices.pieces, &indices.span, &Bindings::new())? {
                        if symbols.fluents.insert(label, (fluent, bindings)).is_some() {
                            return Err(defined_twice(name));
                        }
                    }
                }
                StatementKind::Assertion(heading, formula) => {
                    if symbols.assertions.insert(heading.name.word, (heading, formula)).is_some() {
                        return Err(defined_twice(&heading.name));
                    }
                }
                StatementKind::Constraint(name, formula) => _ = symbols.constraints.insert(name.word, formula),
                StatementKind::Duration(duration) => symbols.durations.push(duration),
                StatementKind::Check(named) if named.is_lemma => symbols.lemmas.push(named),
                StatementKind::Check(..) | StatementKind::Progress(..) => {}
            }
        }
        Ok(symbols)
    }
}
