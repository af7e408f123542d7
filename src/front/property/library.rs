//! The fluents, assertions and durations that properties may use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowered;
use crate::front::fsp::labels::{Label, Word};
use crate::front::fsp::scope::{Bindings, Scope, defined_twice};
use crate::front::fsp::syntax::tree::{Declaration, Expr, Fluent, Heading, Item, Pattern};

#[derive(Default)]
pub struct Library<'a> {
    /// By name and indices.
    pub fluents: FxHashMap<Label, (&'a Fluent, Bindings)>,
    pub fluent_names: FxHashSet<Word>,
    pub assertions: FxHashMap<Word, (&'a Heading, &'a Expr)>,
    pub durations: Vec<(&'a Pattern, &'a Expr, &'a Expr)>,
}

impl<'a> Library<'a> {
    pub fn new(declarations: impl IntoIterator<Item = &'a Declaration>, scope: &mut Scope) -> Lowered<Self> {
        let mut library = Self::default();
        for declaration in declarations {
            match &declaration.item {
                Item::Fluent(fluent) => {
                    let Fluent { name, indices, .. } = fluent;
                    library.fluent_names.insert(name.word);
                    for (label, bindings) in
                        scope.family(name.word, &indices.pieces, &indices.span, &Bindings::new())?
                    {
                        if library.fluents.insert(label, (fluent, bindings)).is_some() {
                            return Err(defined_twice(name));
                        }
                    }
                }
                Item::Assertion(heading, formula) => {
                    let earlier = library.assertions.insert(heading.name.word, (heading, formula));
                    earlier.map_or(Ok(()), |_| Err(defined_twice(&heading.name)))?;
                }
                Item::Duration(actions, low, high) => {
                    library.durations.push((actions, low, high.as_ref().unwrap_or(low)))
                }
                _ => {}
            }
        }
        Ok(library)
    }
}
