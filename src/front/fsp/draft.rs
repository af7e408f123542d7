//! A process under construction, in which a node may turn out to be another name for a state.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Compiled;
use super::labels::{Label, Word};
use super::limits::EDGE_COST;
use super::machine::{ERROR, Edge, LocalName, StateName, number, renumbered};
use super::part::Alphabet;
use super::scope::Scope;
use super::syntax::tree::Name;
use crate::front::source::Span;
use crate::model::Table;

/// The nodes of the local states that are used but not defined, each with its first use.
pub type Undefined<'t> = Vec<(u32, &'t Name)>;

/// Node 0 is the process's own name.
#[derive(Default)]
pub struct Draft {
    pub names: Vec<StateName>,
    /// What each node stands for: itself, another node or ERROR.
    pub aliases: Vec<u32>,
    pub edges: Vec<Edge>,
    pub alphabet: Alphabet,
    nodes: FxHashMap<Label, u32>,
    /// The defined names of nodes, those of processes spliced in by `;` included.
    pub locals: Vec<LocalName>,
    pub ends: Vec<u32>,
    pub buried: Vec<(Word, Word)>,
}

impl Draft {
    pub fn node(&mut self, name: StateName) -> u32 {
        let node = number(self.names.len());
        self.names.push(name);
        self.aliases.push(node);
        node
    }

    /// The node of a local state, and whether it is new.
    pub fn local(&mut self, local: Label) -> (u32, bool) {
        let fresh = number(self.names.len());
        let node = *self.nodes.entry(local).or_insert(fresh);
        if node == fresh {
            self.node(StateName { local, after: Label::EMPTY });
        }
        (node, node == fresh)
    }

    /// Like [`Draft::local`], for a name that `at` can find.
    pub fn define(&mut self, name: Label) -> (u32, bool) {
        let (state, fresh) = self.local(name);
        if fresh {
            self.locals.push(LocalName { name, state, ways: (1, 1) });
        }
        (state, fresh)
    }

    /// The state that each node stands for. A circle of aliases is one stuck state.
    pub fn resolved(&self) -> Vec<u32> {
        let (mut states, mut seen, mut path) = (self.aliases.clone(), vec![false; self.aliases.len()], Vec::new());
        for first in 0..number(states.len()) {
            let mut node = first;
            while node != ERROR && !std::mem::replace(&mut seen[node as usize], true) {
                path.push(node);
                node = states[node as usize];
            }
            let state = if path.contains(&node) { node } else { renumbered(&states, node) };
            for step in path.drain(..) {
                states[step as usize] = state;
            }
        }
        states
    }

    /// Makes a state of each alias with one of these names, unless it stands for ERROR. The new state behaves as
    /// the one that it stood for, and has every name on the way there.
    pub fn keep_apart(&mut self, words: &BTreeSet<Word>, scope: &mut Scope, at: &Span) -> Compiled<()> {
        let states = self.resolved();
        let is_alias = |node: u32| ![node, ERROR].contains(&states[node as usize]);
        let is_wanted = |name| scope.labels.words(name).last().is_some_and(|word| words.contains(&word));
        let kept = self.locals.iter().filter(|local| is_alias(local.state) && is_wanted(local.name));
        let kept = kept.map(|local| local.state).unique().collect_vec();
        if kept.is_empty() {
            return Ok(());
        }
        let size = self.names.len();
        let exits = Table::new(size, &self.edges.iter().map(|&edge| (edge.from as usize, edge)).collect_vec());
        let names = Table::new(size, &self.locals.iter().map(|&local| (local.state as usize, local)).collect_vec());
        for &alias in &kept {
            let (mut node, state) = (alias, states[alias as usize]);
            while node != state {
                scope.spend(EDGE_COST, at)?;
                node = self.aliases[node as usize];
                self.locals.extend(names[node as usize].iter().map(|&local| LocalName { state: alias, ..local }));
            }
            scope.spend(EDGE_COST * exits[state as usize].len(), at)?;
            self.edges.extend(exits[state as usize].iter().map(|&edge| Edge { from: alias, ..edge }));
            if self.ends.contains(&state) {
                self.ends.push(alias);
            }
        }
        for alias in kept {
            self.aliases[alias as usize] = alias;
        }
        Ok(())
    }
}

/// Moves names from nodes to states, and counts the ways into each state: the `entered` nodes that stand for it.
pub fn name_states(locals: &mut Vec<LocalName>, states: &[u32], entered: &[bool]) {
    let mut totals = vec![0; states.len()];
    for (&state, _) in states.iter().zip(entered).filter(|&(&state, &entered)| entered && state != ERROR) {
        totals[state as usize] += 1;
    }
    locals.retain(|local| states[local.state as usize] != ERROR);
    for local in locals.iter_mut() {
        let (node, state) = (local.state, states[local.state as usize]);
        let total = totals[state as usize];
        let own = if node == state { total } else { entered[node as usize].into() };
        // A name from a spliced process may have been shared there already.
        local.ways = (if local.ways.0 >= local.ways.1 { own } else { 0 }, total);
        local.state = state;
    }
    locals.sort_unstable();
}
