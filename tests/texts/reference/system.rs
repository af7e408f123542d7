//! A composition as a tree of operators over its components, and the steps that each operator allows.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::component::{Cell, Component, Instance, State, Step, term};
use super::labels::{begins, matches};
use super::process::Kind;
use crate::syntax::*;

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
    pub listeners: Vec<Listener>,
}

/// A label to which a process reacts in some state.
#[derive(Clone)]
pub struct Listener {
    pub component: usize,
    pub own: Label,
    /// The same, as it is seen from outside.
    pub seen: Label,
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
    /// Under `each`, the copies that the property is not about.
    pub siblings: Vec<usize>,
}

impl Node {
    pub fn steps(&self, components: &[Component], state: &State) -> Vec<Step> {
        match &self.operator {
            &Operator::Component(index) => components[index].steps(index, components, state),
            Operator::Copies(nodes) => nodes.iter().flat_map(|node| node.steps(components, state)).collect(),
            Operator::Parallel(nodes) => {
                let offers = nodes.iter().map(|node| node.steps(components, state)).collect_vec();
                let mut steps = Vec::new();
                for event in &self.alphabet {
                    let needed = nodes.iter().zip(&offers).filter(|(node, _)| node.alphabet.contains(event));
                    let ways = needed.map(|(_, offer)| offer.iter().filter(|step| step.event == *event));
                    for parts in ways.multi_cartesian_product() {
                        let mut step = Step { event: event.clone(), ..Step::default() };
                        for part in parts {
                            step.changes.extend(part.changes.clone());
                            step.writes.extend(&part.writes);
                            step.is_faulty |= part.is_faulty;
                        }
                        steps.push(step);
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
        if state.contains(&Cell::Failed) {
            return Vec::new();
        }
        let mut steps = self.root.steps(&self.components, state);
        for step in &mut steps {
            let movers = step.changes.iter().map(|(component, _)| *component).collect_vec();
            for (index, process) in self.processes().filter(|(index, _)| !movers.contains(index)) {
                if let Cell::At(local) = state[index] {
                    step.changes
                        .extend(self.reactions(index, process, local, &step.event).pop().map(|cell| (index, cell)));
                }
            }
            step.write();
            if movers.iter().any(|mover| self.siblings.contains(mover)) {
                step.event += "#sibling";
            }
        }
        steps
    }

    /// Where a process goes from this state when it hears the event.
    pub fn reactions(&self, index: usize, process: &Instance, local: usize, event: &str) -> Vec<Cell> {
        let hears = |own: &Label| {
            let mut listeners =
                self.root.listeners.iter().filter(|listener| listener.component == index && listener.own == *own);
            listeners.any(|listener| listener.seen == event || begins(event, &listener.seen))
        };
        let arcs = process.automaton.states[local]
            .arcs
            .iter()
            .filter(|arc| matches!(arc.kind, Kind::Reaction) && hears(&arc.label));
        arcs.map(|arc| arc.to.map_or(Cell::Failed, Cell::At)).unique().collect()
    }

    pub fn processes(&self) -> impl Iterator<Item = (usize, &Instance)> {
        self.root.members.keys().filter_map(|&index| match &self.components[index] {
            Component::Process(process) => Some((index, process)),
            _ => None,
        })
    }

    /// Whether having no step here is proper termination.
    pub fn is_final(&self, state: &State) -> bool {
        let ending = self.processes().filter(|(_, process)| process.automaton.has_end()).collect_vec();
        let alphabet = |index: &usize| &self.root.members[index];
        let is_at_end = |(index, process): &(usize, &Instance)| matches!(state[*index], Cell::At(local) if process.automaton.states[local].is_end);
        let others =
            self.root.members.keys().filter(|&&index| !matches!(self.components[index], Component::Channel(..)));
        let mut actions = others.flat_map(alphabet);
        !ending.is_empty()
            && ending.iter().all(is_at_end)
            && actions.all(|action| ending.iter().any(|(index, _)| alphabet(index).contains(action)))
    }

    /// The value of a term in a property.
    pub fn term(&self, wanted: &Term, state: &State) -> i64 {
        term(&self.components, &self.siblings, wanted, state)
    }
}
