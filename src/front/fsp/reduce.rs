//! `minimal` and `deterministic`.

use itertools::Itertools;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::bisimulation::{self, TAU};
use super::limits::{EDGE_COST, NODE_COST, WORK};
use super::machine::{ERROR, Edge, Machine, number, offsets, renumbered};
use super::scope::Scope;
use crate::front::source::Span;

/// An action that only END can do, so that it stays apart from STOP.
const FINISH: u32 = TAU - 1;
/// The same for the other states in which a machine may terminate.
const REST: u32 = TAU - 2;

/// LTSA's tau reduction: an edge into a state with only hidden steps goes on to where they lead.
pub fn skip_silent_states(machine: &mut Machine, scope: &mut Scope, at: &Span) -> Compiled<()> {
    machine.bury(&scope.labels);
    loop {
        let alphabet = &machine.alphabet;
        machine.edges.retain(|edge| edge.from != edge.to || !alphabet[edge.action as usize].is_silent());
        let starts = machine.offsets();
        let from = |state: usize| &machine.edges[starts[state]..starts[state + 1]];
        let only_silent = |state| !from(state).is_empty() && from(state).iter().all(|edge| machine.is_silent(edge));
        let skipped = (0..machine.size).map(|state| state != 0 && only_silent(state)).collect_vec();
        if !skipped.contains(&true) {
            return Ok(());
        }
        let mut edges = Vec::with_capacity(machine.edges.len());
        for &edge in &machine.edges {
            if edge.to != ERROR && skipped[edge.to as usize] && !skipped[edge.from as usize] {
                scope.spend(EDGE_COST * from(edge.to as usize).len(), at)?;
                edges.extend(from(edge.to as usize).iter().map(|onward| Edge { to: onward.to, ..edge }));
            } else {
                edges.push(edge);
            }
        }
        scope.spend(edges.len(), at)?;
        machine.edges = edges;
        let before = machine.size;
        machine.tidy(0);
        machine.merge_parallel_silent_edges();
        if machine.size == before {
            return Ok(());
        }
    }
}

/// A machine as bisimulation sees it. State 0 is ERROR, and the edges are sorted.
struct Graph {
    size: usize,
    edges: Vec<Edge>,
    /// The state that each of the machine's has become.
    states: Vec<u32>,
}

impl Graph {
    fn new(machine: &Machine, resting: &[u32]) -> Self {
        let shifted = |edge: &Edge| Edge {
            from: edge.from + 1,
            action: if machine.is_silent(edge) { TAU } else { edge.action },
            to: edge.to.wrapping_add(1),
        };
        let mark = |action| move |state: &u32| Edge { from: state + 1, action, to: state + 1 };
        let marks = machine.ends.iter().map(mark(FINISH)).chain(resting.iter().map(mark(REST)));
        let edges = machine.edges.iter().map(shifted).chain(marks).collect();
        Self { size: machine.size + 1, edges, states: (1..=number(machine.size)).collect() }
    }

    /// Replaces each state by its class, and drops hidden steps within a class.
    fn merge(&mut self, classes: &[u32]) {
        self.size = classes.iter().max().map_or(0, |&last| last as usize + 1);
        self.states.iter_mut().for_each(|state| *state = classes[*state as usize]);
        self.edges.retain_mut(|edge| {
            (edge.from, edge.to) = (classes[edge.from as usize], classes[edge.to as usize]);
            edge.action != TAU || edge.from != edge.to
        });
        self.edges.sort_unstable();
        self.edges.dedup();
    }

    fn has_tau(&self) -> bool {
        self.edges.iter().any(|edge| edge.action == TAU)
    }

    /// Merges cycles of hidden steps, and numbers the states so that such steps lead downwards.
    fn collapse_cycles(&mut self) {
        let mut silent = DiGraph::<(), ()>::with_capacity(self.size, 0);
        (0..self.size).for_each(|_| _ = silent.add_node(()));
        silent.extend_with_edges(
            self.edges.iter().filter(|edge| edge.action == TAU && edge.to != 0).map(|edge| (edge.from, edge.to)),
        );
        let mut classes = vec![0; self.size];
        let components = petgraph::algo::kosaraju_scc(&silent).into_iter().filter(|states| states[0].index() != 0);
        for (class, states) in (1..).zip(components) {
            states.iter().for_each(|state| classes[state.index()] = class);
        }
        self.merge(&classes);
    }

    fn refine(&mut self, edges: Option<&[Edge]>, scope: &mut Scope, at: &Span) -> Compiled<()> {
        let allowed = WORK.saturating_sub(scope.work);
        let mut left = allowed;
        let classes = bisimulation::blocks(self.size, edges.unwrap_or(&self.edges), edges.is_none(), &mut left);
        scope.spend(if classes.is_some() { allowed - left } else { WORK }, at)?;
        self.merge(&classes.expect("running out of work is an error"));
        Ok(())
    }

    /// The branching quotient comes first: it is cheap, and leaves few hidden steps to saturate.
    fn quotient(mut self, scope: &mut Scope, at: &Span) -> Compiled<Self> {
        self.collapse_cycles();
        self.refine(None, scope, at)?;
        if self.has_tau() {
            self.collapse_cycles();
            let saturated = self.saturated(scope, at)?;
            self.refine(Some(&saturated), scope, at)?;
        }
        Ok(self)
    }

    /// An edge for every way of doing one action among any number of hidden steps.
    fn saturated(&self, scope: &mut Scope, at: &Span) -> Compiled<Vec<Edge>> {
        let starts = offsets(self.size, self.edges.iter().map(|edge| edge.from));
        let from = |state: usize| &self.edges[starts[state]..starts[state + 1]];
        let mut silent: Vec<Vec<u32>> = Vec::with_capacity(self.size);
        for state in 0..self.size {
            let onward =
                from(state).iter().filter(|edge| edge.action == TAU).flat_map(|edge| &silent[edge.to as usize]);
            scope.spend(onward.clone().count(), at)?;
            silent.push(onward.copied().chain([number(state)]).sorted_unstable().dedup().collect());
        }
        let (mut edges, mut done) = (Vec::<Edge>::new(), vec![0]);
        for state in 0..self.size {
            let mut moves = silent[state].iter().map(|&to| (TAU, to)).collect_vec();
            for edge in from(state) {
                let to = edge.to as usize;
                match edge.action {
                    TAU => moves.extend(edges[done[to]..done[to + 1]].iter().map(|edge| (edge.action, edge.to))),
                    action => moves.extend(silent[to].iter().map(|&to| (action, to))),
                }
            }
            scope.spend(EDGE_COST * moves.len(), at)?;
            edges.extend(moves.into_iter().sorted_unstable().dedup().map(|(action, to)| Edge {
                from: number(state),
                action,
                to,
            }));
            done.push(edges.len());
        }
        Ok(edges)
    }
}

/// Merges the states that are observationally equivalent.
pub fn minimise(machine: &mut Machine, scope: &mut Scope, at: &Span) -> Compiled<()> {
    machine.bury(&scope.labels);
    let mut graph = Graph::new(machine, &[]).quotient(scope, at)?;
    if let Some(termination) = machine.termination.as_ref().filter(|own| own.states != machine.ends) {
        // Version 1 certificates rely on the first numbering, so it stays if it loses nothing.
        let finer = Graph::new(machine, &termination.states).quotient(scope, at)?;
        if finer.size > graph.size {
            graph = finer;
        }
    }
    let (classes, alphabet) = (&graph.states, &machine.alphabet);
    machine.edges.retain_mut(|edge| {
        (edge.from, edge.to) = (classes[edge.from as usize], renumbered(classes, edge.to));
        edge.from != edge.to || !alphabet[edge.action as usize].is_silent()
    });
    machine.size = graph.size;
    machine.renumber_ends(classes);
    machine.tidy(classes[0]);
    machine.merge_parallel_silent_edges();
    Ok(())
}

/// The least deterministic machine with the same traces. A trace that may fail does.
pub fn determinise(machine: &mut Machine, scope: &mut Scope, at: &Span) -> Compiled<()> {
    machine.bury(&scope.labels);
    let starts = machine.offsets();
    let from = |&state: &u32| &machine.edges[starts[state as usize]..starts[state as usize + 1]];
    let mut seen = vec![false; machine.size];
    // The states after any hidden steps, or `None` if ERROR is among them.
    let mut closure = |mut pending: Vec<u32>| {
        let (mut states, mut fails) = (Vec::new(), false);
        while let Some(state) = pending.pop() {
            if state == ERROR {
                fails = true;
            } else if !std::mem::replace(&mut seen[state as usize], true) {
                states.push(state);
                pending.extend(from(&state).iter().filter(|edge| machine.is_silent(edge)).map(|edge| edge.to));
            }
        }
        states.iter().for_each(|&state| seen[state as usize] = false);
        states.sort_unstable();
        (!fails).then_some(states)
    };
    let Some(start) = closure(vec![0]) else {
        machine.fail_at_once(&mut scope.labels);
        return Ok(());
    };
    let (mut numbers, mut pending) = (FxHashMap::from_iter([(start.clone(), 0)]), vec![(start, 0)]);
    let (mut edges, mut ended, mut resting) = (Vec::new(), Vec::new(), Vec::new());
    while let Some((subset, source)) = pending.pop() {
        let visible = subset.iter().flat_map(from).filter(|edge| !machine.is_silent(edge));
        let moves = visible.map(|edge| (edge.action, edge.to)).sorted_unstable().collect_vec();
        if moves.is_empty() && machine.ends.iter().any(|end| subset.contains(end)) {
            ended.push(source);
        }
        // It has terminated if it may have, and can do nothing that it could not do then.
        let at_rest = || subset.iter().filter(|&&state| machine.rests_in(state));
        let offered: FxHashSet<_> = at_rest().flat_map(from).map(|edge| edge.action).collect();
        if at_rest().next().is_some() && moves.iter().all(|(action, _)| offered.contains(action)) {
            resting.push(source);
        }
        for group in moves.chunk_by(|a, b| a.0 == b.0) {
            let target = closure(group.iter().map(|&(_, to)| to).collect());
            scope.spend(NODE_COST + group.len() + target.as_ref().map_or(machine.size / 16, Vec::len), at)?;
            let fresh = number(numbers.len());
            let to = target.map_or(ERROR, |target| {
                *numbers.entry(target).or_insert_with_key(|target| {
                    pending.push((target.clone(), fresh));
                    fresh
                })
            });
            edges.push(Edge { from: source, action: group[0].0, to });
        }
    }
    ended.sort_unstable();
    edges.iter_mut().filter(|edge| ended.binary_search(&edge.to).is_ok()).for_each(|edge| edge.to = ended[0]);
    ended.truncate(1);
    resting.sort_unstable();
    (machine.edges, machine.size, machine.ends) = (edges, numbers.len(), ended);
    match &mut machine.termination {
        Some(termination) if !resting.is_empty() || termination.states.is_empty() => termination.states = resting,
        lost => *lost = None,
    }
    minimise(machine, scope, at)
}
