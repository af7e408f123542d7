//! A composition as a tree of operators over its components, and the steps that each operator allows.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::labels::matches;
use super::process::Automaton;
use crate::syntax::*;

/// The state of one component.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cell {
    At(usize),
    Failed,
    Tokens(i64),
}

/// A cell for each component.
pub type State = Vec<Cell>;

pub struct Instance {
    pub name: Name,
    pub prefixes: Vec<Name>,
    pub automaton: Automaton,
    /// Under `minimal`, which may lose its names.
    pub is_minimised: bool,
}

pub enum Component {
    Process(Instance),
    /// With whole events in its clauses.
    Counter(Counter),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub event: Label,
    pub changes: Vec<(usize, Cell)>,
}

pub enum Operator {
    Component(usize),
    Parallel(Vec<Node>),
    /// Exactly one of them takes each step.
    Copies(Vec<Node>),
    Rename(Box<Node>, BTreeMap<Label, Vec<Label>>),
    Priority(Box<Node>, Priority),
}

pub struct Node {
    pub operator: Operator,
    /// The components below, each with its alphabet as it is seen from here.
    pub members: BTreeMap<usize, BTreeSet<Label>>,
    pub alphabet: BTreeSet<Label>,
}

pub struct System {
    pub components: Vec<Component>,
    pub root: Node,
    /// The names of states that `at` cannot be asked about.
    pub lost: Vec<Label>,
    /// `minimal` met hidden actions, so that only the visible traces are certain.
    pub is_weakly_minimised: bool,
    /// Its graph has exactly the states that LTSA counts.
    pub has_plain_states: bool,
}

impl Step {
    pub fn after(&self, state: &State) -> State {
        let mut state = state.clone();
        for (component, cell) in &self.changes {
            state[*component] = cell.clone();
        }
        state
    }
}

pub fn initial(components: &[Component]) -> State {
    let cell = |component: &Component| match component {
        Component::Process(_) => Cell::At(0),
        Component::Counter(counter) => Cell::Tokens(counter.initial),
    };
    components.iter().map(cell).collect()
}

impl Component {
    fn steps(&self, cell: &Cell) -> Vec<(Label, Cell)> {
        match (self, cell) {
            (Self::Process(process), &Cell::At(state)) => {
                let arcs = process.automaton.states[state].arcs.iter();
                arcs.map(|arc| (arc.label.clone(), arc.to.map_or(Cell::Failed, Cell::At))).collect()
            }
            (Self::Counter(counter), &Cell::Tokens(tokens)) => {
                let step = |(change, event): &(Change, Label)| {
                    let (is_allowed, after) = match change {
                        Change::Up => (counter.max.is_none_or(|max| tokens < max), tokens + 1),
                        Change::Down => (tokens > 0, tokens - 1),
                        Change::Zero => (tokens == 0, 0),
                    };
                    is_allowed.then(|| (event.clone(), Cell::Tokens(after)))
                };
                counter.clauses.iter().filter_map(step).collect()
            }
            _ => unreachable!("nothing moves after ERROR"),
        }
    }
}

impl Node {
    pub fn steps(&self, components: &[Component], state: &State) -> Vec<Step> {
        match &self.operator {
            &Operator::Component(index) => {
                let steps = components[index].steps(&state[index]).into_iter();
                steps.map(|(event, cell)| Step { event, changes: vec![(index, cell)] }).collect()
            }
            Operator::Copies(nodes) => nodes.iter().flat_map(|node| node.steps(components, state)).collect(),
            Operator::Parallel(nodes) => {
                let offers = nodes.iter().map(|node| node.steps(components, state)).collect_vec();
                let mut steps = Vec::new();
                for event in &self.alphabet {
                    let needed = nodes.iter().zip(&offers).filter(|(node, _)| node.alphabet.contains(event));
                    let ways = needed.map(|(_, offer)| offer.iter().filter(|step| step.event == *event));
                    for parts in ways.multi_cartesian_product() {
                        let changes = parts.iter().flat_map(|part| part.changes.clone()).collect();
                        steps.push(Step { event: event.clone(), changes });
                    }
                }
                steps
            }
            Operator::Rename(node, images) => {
                let mut steps = Vec::new();
                for step in node.steps(components, state) {
                    steps.extend(images[&step.event].iter().map(|event| Step { event: event.clone(), ..step.clone() }));
                }
                steps
            }
            Operator::Priority(node, priority) => {
                let (high, low): (Vec<_>, _) =
                    node.steps(components, state).into_iter().partition(|step| match priority {
                        Priority::High(labels) => matches(&step.event, labels),
                        Priority::Low(labels) => !matches(&step.event, labels),
                    });
                if high.is_empty() { low } else { high }
            }
        }
    }
}

impl System {
    pub fn steps(&self, state: &State) -> Vec<Step> {
        if state.contains(&Cell::Failed) { Vec::new() } else { self.root.steps(&self.components, state) }
    }

    pub fn processes(&self) -> impl Iterator<Item = (usize, &Instance)> {
        self.root.members.keys().filter_map(|&index| match &self.components[index] {
            Component::Process(process) => Some((index, process)),
            _ => None,
        })
    }

    pub fn counters(&self) -> impl Iterator<Item = (usize, &Counter)> {
        self.root.members.keys().filter_map(|&index| match &self.components[index] {
            Component::Counter(counter) => Some((index, counter)),
            _ => None,
        })
    }

    /// Whether having no step here is proper termination.
    pub fn is_final(&self, state: &State) -> bool {
        let ending = self.processes().filter(|(_, process)| process.automaton.has_end()).collect_vec();
        let alphabet = |index: &usize| &self.root.members[index];
        let is_at_end = |(index, process): &(usize, &Instance)| matches!(state[*index], Cell::At(local) if process.automaton.states[local].is_end);
        !ending.is_empty()
            && ending.iter().all(is_at_end)
            && self.root.alphabet.iter().all(|action| ending.iter().any(|(index, _)| alphabet(index).contains(action)))
    }

    /// The value of a term that is no count.
    pub fn term(&self, term: &Term, state: &State) -> i64 {
        match term {
            Term::Count(_) | Term::Time => 0,
            Term::At(name) => {
                let is_there = |(index, process): &(usize, &Instance)| {
                    name.owner.is_none_or(|owner| process.name == owner || process.prefixes == [owner])
                        && matches!(state[*index], Cell::At(local) if process.automaton.states[local].names.contains(&name.state))
                };
                self.processes().filter(is_there).count() as i64
            }
            Term::Tokens(name) => {
                let cells =
                    self.counters().filter(|(_, counter)| counter.name == *name).map(|(index, _)| &state[index]);
                cells.map(|cell| if let Cell::Tokens(tokens) = cell { *tokens } else { 0 }).sum()
            }
        }
    }
}
