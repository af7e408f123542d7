//! The product of a graph with a monitor, and its fair cycles.

use std::hash::Hash;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Edge, Graph};
use super::labels::matches;
use crate::syntax::{Fairness, Label};

const MOST_NODES: usize = 2500;

pub struct Product<'a, Phase> {
    pub graph: &'a Graph<'a>,
    /// A vertex of the graph and a state of the monitor.
    pub nodes: Vec<(usize, Phase)>,
    pub edges: Vec<Vec<(&'a Edge, usize)>>,
    pub is_complete: bool,
}

impl<'a, Phase: Clone + Eq + Hash> Product<'a, Phase> {
    pub fn new(graph: &'a Graph, first: Vec<Phase>, mut next: impl FnMut(&Phase, &'a Edge) -> Vec<Phase>) -> Self {
        let mut nodes = first.into_iter().map(|phase| (0, phase)).collect_vec();
        let mut numbers: FxHashMap<_, _> = nodes.iter().cloned().zip(0..).collect();
        let (mut edges, mut is_complete) = (Vec::new(), graph.is_complete);
        while let Some((vertex, phase)) = nodes.get(edges.len()).cloned() {
            let mut leaving = Vec::new();
            for edge in &graph.vertices[vertex].edges {
                for phase in next(&phase, edge) {
                    let node = (edge.to, phase);
                    if let Some(&number) = numbers.get(&node) {
                        leaving.push((edge, number));
                    } else if nodes.len() < MOST_NODES {
                        leaving.push((edge, nodes.len()));
                        numbers.insert(node.clone(), nodes.len());
                        nodes.push(node);
                    } else {
                        is_complete = false;
                    }
                }
            }
            edges.push(leaving);
        }
        Self { graph, nodes, edges, is_complete }
    }

    pub fn select(&self, is_wanted: impl Fn(usize, &Phase) -> bool) -> Vec<usize> {
        self.nodes.iter().positions(|(vertex, phase)| is_wanted(*vertex, phase)).collect()
    }

    /// `None` if nothing was found, but the product was cut short.
    pub fn conclude(&self, is_found: bool) -> Option<bool> {
        (is_found || self.is_complete).then_some(is_found)
    }

    /// The strongly connected components among these nodes that have a cycle.
    pub fn components(&self, among: &[usize]) -> Vec<Vec<usize>> {
        let mut part = DiGraph::<usize, ()>::new();
        let numbers: FxHashMap<usize, NodeIndex> = among.iter().map(|&node| (node, part.add_node(node))).collect();
        for from in among {
            for to in self.edges[*from].iter().filter_map(|(_, to)| numbers.get(to)) {
                part.add_edge(numbers[from], *to, ());
            }
        }
        let cyclic =
            kosaraju_scc(&part).into_iter().filter(|nodes| nodes.len() > 1 || part.contains_edge(nodes[0], nodes[0]));
        cyclic.map(|nodes| nodes.iter().map(|&node| part[node]).collect()).collect()
    }

    /// Whether a fair run can stay among these nodes for ever, and visit each of the `recurring` sets again and again.
    pub fn has_fair_cycle(&self, among: &[usize], recurring: &[Vec<usize>], fairness: &Fairness) -> bool {
        self.components(among).iter().any(|component| {
            let inside: FxHashSet<_> = component.iter().collect();
            if !recurring.iter().all(|set| set.iter().any(|node| inside.contains(node))) {
                return false;
            }
            let vertex = |node: usize| &self.graph.vertices[self.nodes[node].0];
            let taken =
                component.iter().flat_map(|&from| self.edges[from].iter().map(move |&(edge, to)| (from, edge, to)));
            let taken = taken.filter(|(_, _, to)| inside.contains(to));
            let events: FxHashSet<_> = taken.clone().map(|(_, edge, _)| &edge.event).collect();
            let is_excused = |event: &Label, chosen: &[Label]| !chosen.is_empty() && !matches(event, chosen);
            let fair = match fairness {
                Fairness::None => return true,
                Fairness::Weak(chosen) => {
                    let is_served = |event| {
                        events.contains(event)
                            || is_excused(event, chosen)
                            || component.iter().any(|&node| !vertex(node).enabled.contains(event))
                    };
                    return vertex(component[0]).enabled.iter().all(is_served);
                }
                Fairness::Strong(chosen) => {
                    let is_fair = |&node: &usize| {
                        vertex(node).enabled.iter().all(|event| events.contains(event) || is_excused(event, chosen))
                    };
                    component.iter().copied().filter(is_fair).collect_vec()
                }
                Fairness::Choice => {
                    let choice =
                        |from, edge: &'a Edge| (&vertex(from).state, &edge.event, &self.graph.vertices[edge.to].state);
                    let made: FxHashSet<_> = taken.map(|(from, edge, _)| choice(from, edge)).collect();
                    let is_fair =
                        |&node: &usize| vertex(node).edges.iter().all(|edge| made.contains(&choice(node, edge)));
                    component.iter().copied().filter(is_fair).collect_vec()
                }
            };
            fair.len() == component.len() || self.has_fair_cycle(&fair, recurring, fairness)
        })
    }
}

/// The graph itself, for its components.
pub fn plain<'a>(graph: &'a Graph) -> Product<'a, ()> {
    Product::new(graph, vec![()], |_, _| vec![()])
}
