//! One instance of a machine in a composition. Renaming changes its table of actions, never its edges.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::labels::{Label, Labels};
use super::limits::EDGE_COST;
use super::machine::{Action, ERROR, Edge, Machine, Origin, Tag, number, offsets};
use super::scope::Scope;
use crate::front::source::{Diagnostic, Span};
use crate::model::{Copies, Linear};

/// How many sharers a part's name lists.
pub const NAMED_SHARERS: usize = 2;

#[derive(Clone, Debug)]
pub struct Part {
    pub machine: Arc<Machine>,
    /// Positions in the machine's alphabet, in order, and what each is called here.
    pub actions: Vec<(u32, Action)>,
    /// What `:` has put before its name.
    pub prefix: Label,
    /// The first few labels that `::` has put before its name.
    pub sharers: SmallVec<[Label; 4]>,
    pub copies: Copies,
    /// The number of copies, where parameters decide it.
    pub derived_copies: Option<Box<Linear>>,
    /// In a channel, what each position past the alphabet stands for: one in the alphabet, and a message.
    pub messages: Vec<(u32, Label)>,
    /// Equal for the parts of one named composite.
    pub unit: u32,
    /// Whether LTSA sees an END in it. That decides only which states of a product are merged.
    pub shows_end: bool,
}

impl Part {
    /// An instance whose hidden actions belong to `unit`, which must be fresh.
    pub fn new(machine: Arc<Machine>, unit: u32) -> Self {
        let own =
            |&action: &Action| Action { owner: if action.is_hidden() { unit } else { 0 }, ..action.tagged(Tag::NONE) };
        Self {
            actions: (0..).zip(machine.alphabet.iter().map(own)).collect(),
            shows_end: !machine.ends.is_empty(),
            prefix: Label::EMPTY,
            sharers: SmallVec::new(),
            copies: Copies::One,
            derived_copies: None,
            messages: Vec::new(),
            unit,
            machine,
        }
    }

    pub fn is_counter(&self) -> bool {
        matches!(self.machine.origin, Origin::Counter { .. })
    }

    pub fn is_channel(&self) -> bool {
        matches!(self.machine.origin, Origin::Channel { .. })
    }

    /// Whether it has states: it is neither a counter nor a channel.
    pub fn is_automaton(&self) -> bool {
        !self.is_counter() && !self.is_channel()
    }

    /// The actions that it takes part in, with their positions. The rest of its table is labels that stand for
    /// longer ones, and reactions.
    pub fn alphabet(&self) -> impl Iterator<Item = (u32, Action)> + Clone + '_ {
        let is_channel = self.is_channel();
        self.actions.iter().copied().filter(move |&(position, _)| match self.machine.alphabet.get(position as usize) {
            Some(own) => !is_channel && own.tag.reaction().is_none(),
            None => is_channel,
        })
    }

    /// The labels that it reacts to, with their positions.
    pub fn reactions(&self) -> impl Iterator<Item = (u32, Action)> + '_ {
        self.actions.iter().copied().filter(|&(position, _)| self.machine.tag(position).reaction().is_some())
    }

    pub fn visible(&self) -> impl Iterator<Item = Label> + '_ {
        self.alphabet().filter(|(_, action)| !action.is_hidden()).map(|(_, action)| action.label)
    }

    /// `prefix:P`
    pub fn label(&mut self, prefix: Label, labels: &mut Labels) {
        self.prefix = labels.join(prefix, self.prefix);
        self.actions.iter_mut().for_each(|(_, action)| action.label = labels.join(prefix, action.label));
    }

    /// `{sharers}::P`
    pub fn share(&mut self, sharers: &[Label], labels: &mut Labels) {
        if self.prefix == Label::EMPTY {
            self.sharers = sharers.iter().copied().take(NAMED_SHARERS + 1).collect();
        }
        self.replace(|label, renamed| renamed.extend(sharers.iter().map(|&sharer| labels.join(sharer, label))));
    }

    pub fn rename(&mut self, relation: &Relation, labels: &mut Labels) {
        self.replace(|label, renamed| relation.apply(label, labels, renamed));
    }

    fn replace(&mut self, mut rename: impl FnMut(Label, &mut Renamed)) {
        let (mut actions, mut renamed) = (Vec::with_capacity(self.actions.len()), Renamed::new());
        for &(position, action) in &self.actions {
            if action.is_hidden() {
                actions.push((position, action));
            } else {
                rename(action.label, &mut renamed);
                actions.extend(renamed.drain(..).map(|label| (position, Action::visible(label))));
            }
        }
        self.actions = actions;
    }

    /// Its edges over other numbers, one for each of `self.actions`, in order of source state.
    ///
    /// A property's edges to ERROR are written out if `complete` asks, and where two of its actions
    /// have become one, since that one may then both succeed and fail.
    pub fn edges(
        &self,
        numbers: &[u32],
        complete: bool,
        scope: &mut Scope,
        at: &Span,
    ) -> Result<Vec<Edge>, Diagnostic> {
        let machine = &*self.machine;
        let starts = offsets(machine.alphabet.len(), self.actions.iter().map(|&(position, _)| position));
        let renamed = |edge: Edge| {
            let own = &numbers[starts[edge.action as usize]..starts[edge.action as usize + 1]];
            own.iter().map(move |&action| Edge { action, ..edge })
        };
        let count = machine.edges.iter().map(|&edge| renamed(edge).len()).sum();
        scope.spend(EDGE_COST * count + machine.size, at)?;
        let mut edges = Vec::with_capacity(count);
        edges.extend(machine.edges.iter().copied().flat_map(renamed));
        if machine.property && (complete || !numbers.iter().all_unique()) {
            scope.spend(EDGE_COST * machine.size * numbers.len(), at)?;
            let all = (0..number(machine.size)).cartesian_product(0..number(machine.alphabet.len()));
            let missing =
                all.filter(|key| machine.edges.binary_search_by_key(key, |edge| (edge.from, edge.action)).is_err());
            edges.extend(missing.flat_map(|(from, action)| renamed(Edge { from, action, to: ERROR })));
            edges.sort_unstable();
        }
        Ok(edges)
    }

    /// Its edges, each with its action and its tag.
    pub fn tagged_edges(
        &self,
        scope: &mut Scope,
        at: &Span,
    ) -> Result<impl Iterator<Item = (Edge, Action, Tag)> + use<'_>, Diagnostic> {
        let edges = self.edges(&(0..number(self.actions.len())).collect_vec(), true, scope, at)?;
        Ok(edges.into_iter().map(|edge| {
            let (position, action) = self.actions[edge.action as usize];
            (edge, action, self.machine.tag(position))
        }))
    }

    /// The machine with this part's names built in, and with no implicit edges.
    pub fn baked(&self, scope: &mut Scope, at: &Span) -> Result<Machine, Diagnostic> {
        let mut alphabet = Alphabet::default();
        let tagged = self.actions.iter().map(|&(position, action)| action.tagged(self.machine.tag(position)));
        let edges = self.edges(&tagged.map(|action| alphabet.number(action)).collect_vec(), true, scope, at)?;
        let mut machine =
            Machine { alphabet: alphabet.actions, edges, property: false, ..Machine::clone(&self.machine) };
        machine.tidy(0);
        Ok(machine)
    }
}

/// Numbers actions in the order in which they are met.
#[derive(Debug, Default)]
pub struct Alphabet {
    pub actions: Vec<Action>,
    numbers: FxHashMap<Action, u32>,
}

impl Alphabet {
    pub fn with_capacity(actions: usize) -> Self {
        Self {
            actions: Vec::with_capacity(actions),
            numbers: FxHashMap::with_capacity_and_hasher(actions, <_>::default()),
        }
    }

    pub fn number(&mut self, action: Action) -> u32 {
        *self.numbers.entry(action).or_insert_with(|| {
            self.actions.push(action);
            number(self.actions.len() - 1)
        })
    }

    pub fn find(&self, action: Action) -> Option<u32> {
        self.numbers.get(&action).copied()
    }

    pub fn numbers(&mut self, part: &Part) -> Vec<u32> {
        part.alphabet().map(|(_, action)| self.number(action)).collect()
    }
}

pub type Renamed = SmallVec<[Label; 4]>;

/// A relabelling: the new prefixes for each old one.
#[derive(Debug, Default)]
pub struct Relation(pub FxHashMap<Label, Renamed>);

impl Relation {
    /// Adds the label's new names. The longest old prefix decides.
    pub fn apply(&self, label: Label, labels: &mut Labels, renamed: &mut Renamed) {
        let longest = labels.prefixes(label).find_map(|prefix| self.0.get_key_value(&prefix));
        match longest {
            Some((&old, news)) => renamed.extend(news.iter().map(|&new| labels.graft(label, old, new))),
            None => renamed.push(label),
        }
    }

    /// Whether it gives one name to different actions of different parts. Renaming the parts one
    /// by one would then make them synchronise.
    pub fn confuses(&self, parts: &[Part], labels: &mut Labels) -> bool {
        let (mut sources, mut renamed) = (FxHashMap::default(), Renamed::new());
        for (position, part) in parts.iter().enumerate() {
            for old in part.visible() {
                self.apply(old, labels, &mut renamed);
                for new in renamed.drain(..) {
                    let (first, many_labels, many_parts) =
                        sources.entry(new).or_insert(((old, position), false, false));
                    *many_labels |= first.0 != old;
                    *many_parts |= first.1 != position;
                    if *many_labels && *many_parts {
                        return true;
                    }
                }
            }
        }
        false
    }
}

/// `<<` or `>>` with its labels.
pub struct Priority {
    pub high: bool,
    pub prefixes: FxHashSet<Label>,
}

impl Priority {
    /// Whether the action is of the class that shuts out the other.
    pub fn prefers(&self, action: Action, labels: &Labels) -> bool {
        action.begins_with_any(&self.prefixes, labels) == self.high
    }
}

/// The actions of the processes that have an END, or `None` if there is no such process.
pub fn awaited_actions(parts: &[Part]) -> Option<FxHashSet<Action>> {
    let mut awaited: Option<FxHashSet<_>> = None;
    for part in parts {
        if let Some(termination) = &part.machine.termination {
            let own = part.alphabet().filter(|(position, _)| termination.foreign.binary_search(position).is_err());
            awaited.get_or_insert_default().extend(own.map(|(_, action)| action));
        }
    }
    awaited
}

/// LTSA's test for merging the states in which these parts have ended. It overlooks hidden actions.
pub fn ltsa_sees_termination(parts: &[Part]) -> bool {
    let ending = || parts.iter().filter(|part| part.shows_end);
    let known: FxHashSet<_> = ending().flat_map(Part::visible).collect();
    let mut others = parts.iter().filter(|part| !part.shows_end && !part.is_channel()).flat_map(Part::visible);
    ending().next().is_some() && others.all(|label| known.contains(&label))
}
