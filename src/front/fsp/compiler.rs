//! The state of one compilation. Processes, composites and calls add their own methods to it.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Compiled;
use super::labels::Word;
use super::limits::NODE_COST;
use super::machine::{Machine, Origin, Title};
use super::part::Part;
use super::scope::{Bindings, Scope};
use super::syntax::tree::Definition;
use super::terms::Terms;
use crate::front::source::{Diagnostic, Span};

/// Turns the formula of the named `constraint` into a machine.
pub type Constrain<'a> = &'a dyn Fn(&mut Scope, Word, &Bindings) -> Compiled<Machine>;

/// How much a network tells apart. By default it has LTSA's states and transitions; a check that would
/// notice what LTSA merges gets a network of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Detail {
    /// Whether small composites are multiplied out, and their ends and parallel hidden steps merged.
    pub merges: bool,
    /// The local names that get states of their own, even where they only stand for another.
    pub names: BTreeSet<Word>,
}

impl Default for Detail {
    fn default() -> Self {
        Self { merges: true, names: BTreeSet::new() }
    }
}

pub struct Compiler<'a> {
    pub scope: &'a mut Scope,
    pub detail: Detail,
    pub terms: Terms<'a>,
    /// What is being built will lose the names of its states, as under `minimal`.
    pub loses_names: bool,
    /// By name and by whether it is a composite: a process and a composite may share a name.
    pub definitions: FxHashMap<(Word, bool), &'a Definition>,
    /// One warning for each process and undefined local state that it can reach on its own.
    pub undefined: FxHashMap<(Word, Word), Diagnostic>,
    pub constrain: Constrain<'a>,
    /// By title, and by [`Compiler::keeps_failures`].
    pub machines: FxHashMap<(Title, bool), Arc<Machine>>,
    pub merged_hidden: bool,
    pub depth: usize,
    units: u32,
}

impl<'a> Compiler<'a> {
    pub fn new(
        scope: &'a mut Scope,
        detail: Detail,
        terms: Terms<'a>,
        definitions: FxHashMap<(Word, bool), &'a Definition>,
        constrain: Constrain<'a>,
    ) -> Self {
        let (undefined, machines) = <_>::default();
        Self {
            scope,
            detail,
            terms,
            loses_names: false,
            definitions,
            undefined,
            constrain,
            machines,
            merged_hidden: false,
            depth: 0,
            units: 0,
        }
    }

    pub fn fresh_unit(&mut self) -> u32 {
        self.units += 1;
        self.units
    }

    pub fn part(&mut self, machine: Arc<Machine>, at: &Span) -> Compiled<Part> {
        self.scope.spend(3 * NODE_COST + 2 * machine.alphabet.len(), at)?;
        let mut part = Part::new(machine.clone(), self.fresh_unit());
        // Members of a product may each hide an action of the same name.
        let hidden = || machine.alphabet.iter().enumerate().filter(|(_, action)| action.is_hidden());
        if !self.detail.merges {
            let mut owners = FxHashMap::default();
            for (position, action) in hidden() {
                part.actions[position].1.owner = *owners.entry(action.owner).or_insert_with(|| self.fresh_unit());
            }
        } else if matches!(machine.origin, Origin::Product { .. }) {
            self.merged_hidden |= !hidden().map(|(_, action)| action.label).all_unique();
        }
        Ok(part)
    }

    pub fn merge_silent_edges(&mut self, mut machine: Machine) -> Machine {
        if self.detail.merges {
            self.merged_hidden |= machine.merge_parallel_silent_edges();
        }
        machine
    }

    /// Whether a product keeps the states of its other members when one fails.
    pub fn keeps_failures(&self) -> bool {
        !self.detail.merges && !self.loses_names
    }

    /// Does work whose result, if `loses` is true, will lose the names of its states.
    pub fn losing_names<T>(&mut self, loses: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.loses_names;
        self.loses_names |= loses;
        let result = work(self);
        self.loses_names = before;
        result
    }

    /// Does work one level further into the recursion.
    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = crate::front::syntax::limits::with_deep_stack(|| work(self));
        self.depth -= 1;
        result
    }
}
