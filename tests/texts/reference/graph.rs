//! The states of a system, or the first few hundred of them, and what is true in each.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::component::{Cell, State, initial};
use super::labels::{begins, matches};
use super::process::apply;
use super::system::System;
use crate::syntax::*;

const MOST_STATES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// Empty in the loop by which a run that has ended stays where it is.
    pub event: Label,
    pub to: usize,
}

pub struct Vertex {
    pub state: State,
    pub fluents: Vec<bool>,
    pub enabled: Vec<Label>,
    /// Without those to states past the limit.
    pub edges: Vec<Edge>,
}

pub struct Graph<'a> {
    pub text: &'a Text,
    pub system: System,
    pub vertices: Vec<Vertex>,
    pub is_complete: bool,
}

/// What the counts of each comparison add up to.
pub type Counts<'a> = [(&'a Comparison, i64)];

impl<'a> Graph<'a> {
    pub fn new(text: &'a Text, system: System) -> Self {
        let start = (initial(&system.components), text.fluents.iter().map(|fluent| fluent.initially).collect_vec());
        let mut numbers = FxHashMap::from_iter([(start.clone(), 0)]);
        let mut found = vec![start];
        let mut graph = Self { text, system, vertices: Vec::new(), is_complete: true };
        while let Some((state, fluents)) = found.get(graph.vertices.len()).cloned() {
            let steps = graph.system.steps(&state);
            let mut edges = Vec::new();
            for step in &steps {
                let is = |label| graph.is_named(&step.event, label);
                let after =
                    text.fluents.iter().zip(&fluents).map(|(fluent, &was)| is(&fluent.on) || was && !is(&fluent.off));
                let next = (step.after(&state), after.collect_vec());
                if !numbers.contains_key(&next) && found.len() < MOST_STATES {
                    numbers.insert(next.clone(), found.len());
                    found.push(next.clone());
                }
                match numbers.get(&next) {
                    Some(&to) => edges.push(Edge { event: step.event.clone(), to }),
                    None => graph.is_complete = false,
                }
            }
            if steps.is_empty() {
                edges.push(Edge { event: Label::new(), to: graph.vertices.len() });
            }
            let enabled = steps.into_iter().map(|step| step.event).unique().collect();
            graph.vertices.push(Vertex { state, fluents, enabled, edges: edges.into_iter().unique().collect() });
        }
        graph
    }

    /// As fluents match: a whole action if the target has one, and otherwise a prefix.
    fn is_named(&self, event: &str, label: &Label) -> bool {
        if self.system.root.alphabet.contains(label) { event == label } else { begins(event, label) }
    }

    pub fn has_ended(&self, vertex: usize) -> bool {
        self.vertices[vertex].enabled.is_empty()
    }

    /// The sum without its counts.
    pub fn level(&self, sum: &Sum, vertex: usize) -> i64 {
        sum.iter().map(|(coefficient, term)| coefficient * self.system.term(term, &self.vertices[vertex].state)).sum()
    }

    /// The most that the event adds to the sum's counts.
    pub fn gain(&self, sum: &Sum, event: &str) -> i64 {
        let gain = |(coefficient, term): &(i64, Term)| match term {
            Term::Count(labels) if matches(event, labels) => *coefficient,
            Term::Time => {
                let durations = self.text.durations.iter().filter(|duration| begins(event, &duration.label));
                let chosen = durations.max_by_key(|duration| duration.label.len());
                chosen.map_or(0, |duration| (coefficient * duration.low).max(coefficient * duration.high))
            }
            _ => 0,
        };
        sum.iter().map(gain).sum()
    }

    /// Whether a formula without temporal operators is true.
    pub fn is_true(&self, formula: &Formula, vertex: usize, counts: &Counts) -> bool {
        let Vertex { state, fluents, enabled, .. } = &self.vertices[vertex];
        match formula {
            Formula::Compare(comparison) => {
                let counted = counts.iter().find(|(other, _)| *other == comparison).map_or(0, |(_, count)| *count);
                apply(counted + self.level(&comparison.sum, vertex), comparison.relation, comparison.constant) != 0
            }
            Formula::Enabled(labels) => enabled.iter().any(|event| matches(event, labels)),
            Formula::Fluent(name) => fluents[self.text.fluents.iter().position(|fluent| fluent.name == *name).unwrap()],
            Formula::Ending("ERROR") => state.contains(&Cell::Failed),
            Formula::Ending(_) if !enabled.is_empty() || state.contains(&Cell::Failed) => false,
            Formula::Ending("stuck") => true,
            Formula::Ending("terminated") => self.system.is_final(state),
            Formula::Ending("deadlock") => !self.system.is_final(state),
            Formula::Unary("!", inner) => !self.is_true(inner, vertex, counts),
            Formula::Binary(left, operator, right) => {
                connect(self.is_true(left, vertex, counts), operator, self.is_true(right, vertex, counts))
            }
            _ => unreachable!("{formula} is no condition"),
        }
    }
}

pub fn connect(left: bool, operator: Name, right: bool) -> bool {
    match operator {
        "&&" => left && right,
        "||" => left || right,
        "->" => !left || right,
        "<->" => left == right,
        _ => unreachable!("{operator}"),
    }
}
