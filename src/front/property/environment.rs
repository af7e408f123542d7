//! All that properties may ask of a model's constants, ranges, sets and labels.

use crate::front::data::Term;
use crate::front::fsp::places::{Counted, PlaceNames};
pub use crate::front::fsp::scope::{Bindings, defined_twice};
use crate::front::fsp::scope::{Dynamic, Expansion, Scope};
use crate::front::fsp::{Declared, terms::Terms};
use crate::front::source::{Diagnostic, Span};
use crate::front::syntax::labels::{Labels, Value, Word};
use crate::front::syntax::tree::{Expr, Heading, Pattern, Piece};
use crate::model::PlaceId;

pub type Lowered<T> = Result<T, Diagnostic>;

/// Evaluates, and declares nothing.
pub struct Environment<'a>(&'a mut Scope);

impl<'a> Environment<'a> {
    pub fn new(scope: &'a mut Scope) -> Self {
        Self(scope)
    }

    pub fn labels(&self) -> &Labels {
        &self.0.labels
    }

    pub fn labels_mut(&mut self) -> &mut Labels {
        &mut self.0.labels
    }

    /// In a net, a capitalised name that is no set stands for itself.
    pub fn is_net(&self) -> bool {
        self.0.literal_names
    }

    pub fn is_set(&self, word: Word) -> bool {
        self.0.is_set(word)
    }

    /// Whether it is a constant or a bound variable.
    pub fn has_value(&self, word: Word, bindings: &Bindings) -> bool {
        self.0.lookup(word, bindings).is_some()
    }

    pub fn dynamic(&self, word: Word, bindings: &Bindings) -> Option<Dynamic> {
        self.0.dynamic(word, bindings)
    }

    /// The variable that an element stands for, whose indices may read others.
    pub fn variable(&mut self, declared: &Declared, element: &Expr, bindings: &Bindings) -> Lowered<Term> {
        Terms::new(declared).finite(element, bindings, self.0)
    }

    /// The names of constants, parameters and variables.
    pub fn constants(&self) -> impl Iterator<Item = &Word> {
        self.0.globals.constants.keys().chain(self.0.globals.dynamic.keys())
    }

    pub fn value(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<Value> {
        self.0.value(expr, bindings)
    }

    pub fn number(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<i64> {
        self.0.number(expr, bindings).map(i64::from)
    }

    /// Binds parameters to the arguments, or to their defaults if there are none.
    pub fn bind(&mut self, heading: &Heading, arguments: &[Expr], at: &Span, bindings: &Bindings) -> Lowered<Bindings> {
        let arguments = self.0.values(arguments, bindings)?;
        self.0.bind(heading, &arguments, at)
    }

    /// The labels that a pattern stands for, each with the variables that it binds.
    pub fn expand(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<Expansion> {
        self.0.expand(pattern, bindings)
    }

    /// A name with each combination of indices.
    pub fn family(&mut self, name: Word, indices: &[Piece], at: &Span, bindings: &Bindings) -> Lowered<Expansion> {
        self.0.family(name, indices, at, bindings)
    }

    /// The weight of each place in the count of these local states and counters.
    pub fn count(
        &mut self,
        names: &PlaceNames,
        patterns: &[Pattern],
        bindings: &Bindings,
        counted: &mut Counted,
    ) -> Lowered<Vec<(PlaceId, i64)>> {
        names.count(patterns, bindings, self.0, counted)
    }

    /// Lends the scope for compiling the model once more.
    pub fn again<T>(&mut self, compile: impl FnOnce(&mut Scope) -> T) -> T {
        self.0.again(compile)
    }

    /// Counts work against the size limit.
    pub fn spend(&mut self, work: usize, at: &Span) -> Lowered<()> {
        self.0.spend(work, at)
    }

    /// Warns once per place.
    pub fn warn(&mut self, at: &Span, warning: impl FnOnce(&Labels) -> Diagnostic) {
        self.0.warn(at, warning);
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.0.warnings)
    }
}
