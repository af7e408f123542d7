//! LTL: a search for a fair run that the automaton of the negated formula accepts.
//!
//! The product grows in rounds that get longer, and each round ends with a search for a cycle. A
//! counterexample thus costs about as much of the product as it needs.

mod on_the_fly;

pub use on_the_fly::OnTheFly;

use super::graph::{Assumption, Cycles, Digraph, Frontier, Graph, NO_EVENT, PATIENCE, ProductGraph};
use super::instance::{FIRST_ROUND, Instance, Task};
use super::space::{Edge, Node, ROOT, Store};
use crate::engine::Stopped;
use crate::engine::buchi::{Buchi, SATISFIED};
use crate::engine::meter::reserve;
use crate::model::trace::{Witness, breaks_formula};
use crate::model::{LtlQuery, Query};

/// Under fair choice, a cycle that makes every choice is shown only if there are so few to make.
const MOST_CHOICES_SHOWN: usize = 64;

pub struct Emptiness<'a> {
    index: usize,
    query: &'a LtlQuery,
    buchi: Buchi,
    /// A state and the valuation of the step into it, then a state of the automaton.
    keys: Store,
    digraph: Digraph,
    /// For each edge, the number of the set of untils that it leaves pending.
    pending_untils: Vec<u32>,
    /// Whether a run that leaves the automaton nothing to check is still worth handing in.
    tries_prefixes: bool,
    frontier: Frontier,
    edges: Vec<Edge>,
    work: usize,
}

impl<'a> Emptiness<'a> {
    pub fn new(index: usize, query: &'a LtlQuery) -> Self {
        let buchi = Buchi::of_negation(query);
        let mut keys = Store::new(2);
        keys.insert(&[ROOT.into(), buchi.initial.into()]);
        Self {
            index,
            query,
            buchi,
            keys,
            digraph: Digraph::default(),
            pending_untils: Vec::new(),
            tries_prefixes: true,
            frontier: Frontier::mixed(),
            edges: Vec::new(),
            work: FIRST_ROUND,
        }
    }

    /// Gives a node its edges, and says whether a run to it breaks the formula however it goes on.
    fn expand(&mut self, node: Node, graph: &mut Graph, instance: &Instance) -> Result<bool, Stopped> {
        let meter = &instance.meter;
        let (state, &[position, obligations]) = (self.state(node), self.keys.get(node)) else {
            unreachable!("keys have two words")
        };
        let valuation =
            self.buchi.valuation(obligations as u32, |condition| graph.holds_metered(state, condition, meter))?;
        let letter = (valuation, (position >> 32) as u32);
        let transitions = self.buchi.transitions(obligations as u32, letter, meter)?;
        let span = if transitions.is_empty() { 0..0 } else { graph.expand(state, meter)? };
        // A run that ends stays in its last state.
        let staying = span.is_empty().then_some(Edge { event: NO_EVENT, to: state });
        let most_new = transitions.len() * span.len().max(1);
        self.keys.reserve(most_new, meter.budget)?;
        reserve(&mut self.pending_untils, most_new, meter.budget)?;
        self.edges.clear();
        for edge in span.map(|position| graph.digraph.edge(position)).chain(staying) {
            let position = u64::from(self.buchi.event_valuation(edge.event)) << 32 | u64::from(edge.to);
            for step in transitions.iter() {
                self.edges.push(Edge { to: self.keys.insert(&[position, step.to.into()]).0, ..edge });
                self.pending_untils.push(step.pending);
            }
        }
        self.digraph.expand(node, &self.edges, self.keys.len(), meter)?;
        let costs = transitions.iter().map(|step| self.buchi.sets.get(step.pending).len()).cycle();
        self.frontier.follow(costs.zip(self.edges.iter().copied()));
        meter.tick(2 + self.edges.len())?;
        Ok(transitions.iter().any(|step| step.to == SATISFIED))
    }

    /// Hands in a fair, accepted lasso if the product has one so far, and says whether it had.
    fn report_lasso(&self, graph: &Graph, instance: &Instance) -> Result<bool, Stopped> {
        let network = instance.network;
        let assumption = if self.query.fair_choice {
            Assumption::Choices(network)
        } else {
            Assumption::of(self.query.fairness, network)
        };
        let mut cycles = Cycles::new(self, &graph.digraph, assumption, &instance.meter)?;
        let Some(members) = cycles.fair_sets(&self.digraph.expanded)?.into_iter().next() else { return Ok(false) };
        let choices: usize = members.iter().map(|&node| self.digraph.span(node).len()).sum();
        let is_abridged = self.query.fair_choice && choices > MOST_CHOICES_SHOWN;
        if is_abridged {
            cycles.assumption = Assumption::Strong(network);
        }
        let (stem, cycle) = cycles.lasso(ROOT, |_| true, &members)?;
        let lasso =
            Witness { cycle: self.steps(&graph.space, &cycle), ..Witness::of_steps(self.steps(&graph.space, &stem)) };
        let lasso = Witness { parameters: instance.parameters.to_vec(), ..lasso };
        if is_abridged && breaks_formula(instance.network, self.query, &lasso).is_ok() {
            instance.decided(self.index, false, Some(lasso), graph.states());
        } else {
            instance.offer(self.index, lasso, graph.states());
        }
        Ok(true)
    }
}

impl ProductGraph for Emptiness<'_> {
    fn digraph(&self) -> &Digraph {
        &self.digraph
    }

    fn state(&self, node: Node) -> Node {
        self.keys.get(node)[0] as Node
    }

    fn pending(&self, position: usize) -> &[u32] {
        self.buchi.sets.get(self.pending_untils[position])
    }
}

impl<'a> Task<'a> for Emptiness<'a> {
    fn checks(&self) -> Vec<usize> {
        vec![self.index]
    }

    fn advance(&mut self, graph: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        let meter = &instance.meter;
        if let Query::Ltl(query) = &instance.ledger.check(self.index).query
            && !std::ptr::eq(query, self.query)
        {
            *self = Self::new(self.index, query);
        }
        if self.work > PATIENCE {
            self.frontier.hasten();
        }
        let end = meter.done() + self.work;
        self.work += self.work / 2;
        while meter.done() < end
            && let Some(node) = self.frontier.next(self.keys.len(), |node| self.digraph.is_expanded(node))
        {
            if self.expand(node, graph, instance)? && std::mem::take(&mut self.tries_prefixes) {
                let path = self.digraph.path_to(ROOT, |_| true, |other| other == node, meter)?;
                let run = Witness::of_steps(self.steps(&graph.space, &path.expect("every node is reachable")));
                if instance.propose(self.index, run, graph.states()).is_ok() {
                    return Ok(false);
                }
            }
        }
        if self.report_lasso(graph, instance)? {
            return Ok(false);
        }
        let is_complete = self.digraph.expanded.len() == self.keys.len();
        if is_complete {
            instance.decided(self.index, true, None, graph.states());
        }
        Ok(!is_complete)
    }
}
