//! A labelled graph, as a definition yields it and before any instance renames it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::labels::{Label, Labels, Value, Word};
use crate::front::data::{CommandId, Operation};
use crate::front::source::Span;
use crate::model::{Effect, Linear, StateId};

/// The target of an edge that fails.
pub const ERROR: u32 = StateId::ERROR.0;

/// In a tuple: states in which this member differed have been merged.
pub const MERGED: u32 = ERROR - 1;

/// A label, or a hidden action that remembers its label for traces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub label: Label,
    /// Zero if visible. Hidden actions synchronise only within one owner.
    pub owner: u32,
    /// In a machine's alphabet, an action stands once for each of its tags. Elsewhere it has none.
    pub tag: Tag,
}

/// The command that goes with an action, or the mark of a reaction to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(u32);

impl Tag {
    pub const NONE: Self = Self::of_command(CommandId::NONE);
    const REACTION: u32 = 1 << 31;

    pub const fn of_command(command: CommandId) -> Self {
        Self(command.0)
    }

    /// For the reaction at this position in the list of all.
    pub fn of_reaction(position: usize) -> Self {
        Self(Self::REACTION | number(position))
    }

    pub fn command(self) -> CommandId {
        if self.reaction().is_some() { CommandId::NONE } else { CommandId(self.0) }
    }

    pub fn reaction(self) -> Option<usize> {
        self.0.checked_sub(Self::REACTION).map(|position| position as usize)
    }
}

impl Action {
    pub fn visible(label: Label) -> Self {
        Self { label, owner: 0, tag: Tag::NONE }
    }

    pub fn is_hidden(self) -> bool {
        self.owner != 0
    }

    pub fn tagged(self, tag: Tag) -> Self {
        Self { tag, ..self }
    }

    /// A hidden action that neither reads nor writes.
    pub fn is_silent(self) -> bool {
        self.is_hidden() && self.tag == Tag::NONE
    }

    /// Whether it is visible, and one of these labels begins it.
    pub fn begins_with_any(self, prefixes: &FxHashSet<Label>, labels: &Labels) -> bool {
        !self.is_hidden() && labels.prefixes(self.label).any(|prefix| prefixes.contains(&prefix))
    }
}

/// The field order is the sort order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: u32,
    /// A position in the alphabet.
    pub action: u32,
    pub to: u32,
}

/// A named local state, or a point inside its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateName {
    pub local: Label,
    /// The action that led here, or `EMPTY` at the local state itself.
    pub after: Label,
}

/// A name for a state, or for one of the ways into it. The field order is the sort order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalName {
    pub name: Label,
    /// `ERROR` if nobody is ever there.
    pub state: u32,
    /// How many of the state's ways in lead through this name, and how many it has in all.
    pub ways: (u32, u32),
}

/// What a machine contributes to proper termination, which is judged on the whole target.
#[derive(Clone, Debug, Default)]
pub struct Termination {
    /// Where every process in it that has an END is there. Sorted.
    pub states: Vec<u32>,
    /// The positions in the alphabet that belong to none of those processes. Sorted.
    pub foreign: Vec<u32>,
}

/// What an action does to a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterUse {
    pub effect: Effect,
    /// How far it must be below a `max` that depends on parameters.
    pub room: Option<i64>,
    /// It is set to 0 before the change.
    pub resets: bool,
}

/// Where a machine's states came from.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// `locals` is sorted, and has aliases too.
    Written { names: Vec<StateName>, locals: Vec<LocalName> },
    /// Each state is a run of `members.len()` numbers in `tuples`. If it `hides_failures`, a member's step to
    /// ERROR takes the others out of their states too.
    Product { members: Vec<(Label, Arc<Machine>)>, tuples: Vec<u32>, hides_failures: bool },
    /// Not a graph at all: one effect for each action.
    Counter { initial: Linear, max: Option<Linear>, effects: Vec<CounterUse> },
    /// Nor this: one operation for each label of its definition.
    Channel { size: Option<usize>, is_ordered: bool, operations: Vec<Operation>, at: Span },
    #[default]
    Merged,
}

/// A definition and the arguments that it was given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Title {
    pub name: Word,
    pub arguments: SmallVec<[Value; 2]>,
}

impl Title {
    /// `PHIL(0)`
    pub fn write(&self, text: &mut String, labels: &Labels) {
        text.push_str(labels.spelling(self.name));
        for (position, &value) in self.arguments.iter().enumerate() {
            text.push(if position == 0 { '(' } else { ',' });
            text.push_str(&labels.value_text(value));
        }
        text.push_str(if self.arguments.is_empty() { "" } else { ")" });
    }
}

/// A process that starts in state 0.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub title: Title,
    pub alphabet: Vec<Action>,
    /// Sorted once the machine is tidy.
    pub edges: Vec<Edge>,
    pub size: usize,
    /// What LTSA takes for its END, and where `;` goes on: at most one state, unless names are kept apart.
    pub ends: Vec<u32>,
    /// Absent if no process in it has an END.
    pub termination: Option<Termination>,
    /// Every missing edge leads to ERROR.
    pub property: bool,
    pub origin: Origin,
    /// The processes and local states that were merged away, so that `at` can refuse them.
    pub buried: Vec<(Word, Word)>,
}

impl Machine {
    /// Where each state's edges begin, then the number of edges.
    pub fn offsets(&self) -> Vec<usize> {
        offsets(self.size, self.edges.iter().map(|edge| edge.from))
    }

    pub fn is_silent(&self, edge: &Edge) -> bool {
        self.alphabet[edge.action as usize].is_silent()
    }

    /// Whether some action has a command or is a reaction.
    pub fn has_tags(&self) -> bool {
        self.alphabet.iter().any(|action| action.tag != Tag::NONE)
    }

    /// The tag of the action at this position.
    pub fn tag(&self, position: u32) -> Tag {
        self.alphabet.get(position as usize).map_or(Tag::NONE, |action| action.tag)
    }

    /// Whether termination has nothing more to wait for from it in this state.
    pub fn rests_in(&self, state: u32) -> bool {
        self.termination.as_ref().is_none_or(|termination| termination.states.binary_search(&state).is_ok())
    }

    /// Keeps what can be reached from `start`, which becomes state 0, and merges equal edges.
    /// Returns each old state's new number, or `ERROR` if it is gone.
    pub fn tidy(&mut self, start: u32) -> Vec<u32> {
        self.edges.sort_unstable();
        let offsets = self.offsets();
        let (mut order, mut numbers) = (Vec::with_capacity(self.size), vec![ERROR; self.size]);
        order.push(start);
        numbers[start as usize] = 0;
        let mut edges = Vec::with_capacity(self.edges.len());
        let mut from = 0;
        while let Some(&old) = order.get(from as usize) {
            let first = edges.len();
            for edge in self.edges[offsets[old as usize]..offsets[old as usize + 1]].iter().dedup() {
                if edge.to != ERROR && numbers[edge.to as usize] == ERROR {
                    numbers[edge.to as usize] = number(order.len());
                    order.push(edge.to);
                }
                edges.push(Edge { from, action: edge.action, to: renumbered(&numbers, edge.to) });
            }
            edges[first..].sort_unstable();
            from += 1;
        }
        self.renumber_ends(&numbers);
        (self.edges, self.size) = (edges, order.len());
        self.origin.reorder(&order, &numbers);
        numbers
    }

    /// Moves the marks of END along with the states, and drops those of states that are gone.
    pub fn renumber_ends(&mut self, numbers: &[u32]) {
        for states in [&mut self.ends].into_iter().chain(self.termination.as_mut().map(|own| &mut own.states)) {
            let moved = states.iter().map(|&state| numbers[state as usize]).filter(|&state| state != ERROR);
            *states = moved.sorted_unstable().dedup().collect();
        }
    }

    /// To LTSA all hidden actions are one tau, so parallel ones are one edge. Returns whether there were any.
    pub fn merge_parallel_silent_edges(&mut self) -> bool {
        let (mut edges, mut seen) = (std::mem::take(&mut self.edges), FxHashSet::default());
        let before = edges.len();
        edges.retain(|edge| !self.is_silent(edge) || seen.insert((edge.from, edge.to)));
        self.edges = edges;
        self.edges.len() < before
    }

    /// Becomes one state with a hidden step to ERROR, since ERROR is no place to start.
    pub fn fail_at_once(&mut self, labels: &mut Labels) {
        self.edges = vec![Edge { from: 0, action: number(self.alphabet.len()), to: ERROR }];
        self.alphabet.push(Action { owner: 1, ..Action::visible(labels.parse("tau")) });
        (self.size, self.ends, self.termination, self.origin) = (1, Vec::new(), None, Origin::Merged);
    }

    /// The processes and local states in it, without their indices.
    pub fn local_names(&self, labels: &Labels) -> Vec<(Word, Word)> {
        let own: Vec<_> = match &self.origin {
            Origin::Written { locals, .. } => {
                locals.iter().filter_map(|local| Some((self.title.name, labels.words(local.name).last()?))).collect()
            }
            Origin::Product { members, .. } => {
                members.iter().flat_map(|(_, inner)| inner.local_names(labels)).collect()
            }
            Origin::Counter { .. } | Origin::Channel { .. } => vec![(self.title.name, self.title.name)],
            Origin::Merged => Vec::new(),
        };
        own.into_iter().chain(self.buried.iter().copied()).sorted_unstable().dedup().collect()
    }

    /// Forgets where the states came from, before they are merged.
    pub fn bury(&mut self, labels: &Labels) {
        self.buried = self.local_names(labels);
        self.origin = Origin::Merged;
    }
}

impl Origin {
    fn reorder(&mut self, order: &[u32], numbers: &[u32]) {
        match self {
            Self::Written { names, locals } => {
                *names = order.iter().map(|&old| names[old as usize]).collect();
                // An unreachable local state keeps its name: nobody is ever in it.
                for local in locals {
                    local.state = renumbered(numbers, local.state);
                }
            }
            Self::Product { members, tuples, .. } => {
                let width = members.len();
                *tuples = order.iter().flat_map(|&old| &tuples[old as usize * width..][..width]).copied().collect();
            }
            Self::Counter { .. } | Self::Channel { .. } | Self::Merged => {}
        }
    }
}

/// Looks a state up in a renumbering, which leaves ERROR alone.
pub fn renumbered(numbers: &[u32], state: u32) -> u32 {
    if state == ERROR { ERROR } else { numbers[state as usize] }
}

/// A position as a state or action number.
pub fn number(index: usize) -> u32 {
    StateId::new(index).0
}

/// For keys below `size`: where each would begin if they were sorted, then their number.
pub fn offsets(size: usize, keys: impl Iterator<Item = u32>) -> Vec<usize> {
    let mut offsets = vec![0; size + 1];
    keys.for_each(|key| offsets[key as usize + 1] += 1);
    (0..size).for_each(|key| offsets[key + 1] += offsets[key]);
    offsets
}
