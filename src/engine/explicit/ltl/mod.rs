//! LTL: a search for a fair run that the automaton of the negated formula accepts.
//!
//! The product grows in rounds that get longer, and each round ends with a search for a cycle. A
//! counterexample thus costs about as much of the product as it needs.

mod buchi;
mod terms;

use fixedbitset::FixedBitSet;

use super::graph::{Assumption, Cycles, Digraph, Frontier, Graph, NO_EVENT, PATIENCE, ProductGraph};
use super::instance::{FIRST_ROUND, Instance, Task};
use super::space::{Edge, Node, ROOT, Store};
use crate::engine::Stopped;
use crate::engine::meter::reserve;
use crate::model::trace::{Witness, breaks_formula};
use crate::model::{EventId, Fairness, LtlQuery, Query};
use buchi::{Buchi, SATISFIED};
use terms::Terms;

/// Under fair choice, a cycle that makes every choice is shown only if there are so few to make.
const MOST_CHOICES_SHOWN: usize = 64;
const UNKNOWN: u32 = u32::MAX;

pub struct Emptiness<'a> {
    index: usize,
    query: &'a LtlQuery,
    buchi: Buchi,
    /// A state and the valuation of the step into it, then a state of the automaton.
    keys: Store,
    digraph: Digraph,
    /// For each edge, the number of the set of untils that it leaves pending.
    pending_untils: Vec<u32>,
    /// The valuation of each state and of each event, where known.
    state_valuations: Vec<u32>,
    event_valuations: Vec<u32>,
    /// The cost of one valuation of a state.
    reading_work: usize,
    /// Whether a run that leaves the automaton nothing to check is still worth handing in.
    tries_prefixes: bool,
    frontier: Frontier,
    edges: Vec<Edge>,
    work: usize,
}

impl<'a> Emptiness<'a> {
    pub fn new(index: usize, query: &'a LtlQuery) -> Self {
        let mut terms = Terms::new();
        let mut negation = terms.add(&query.formula.simplified(), false);
        if query.after_first_step {
            negation = terms.next(negation);
        }
        let reading_work = terms.conditions.iter().map(|condition| condition.atoms().count()).sum();
        let buchi = Buchi::new(terms, negation);
        let mut keys = Store::new(2);
        keys.insert(&[ROOT.into(), buchi.initial.into()]);
        Self {
            index,
            query,
            buchi,
            keys,
            digraph: Digraph::default(),
            pending_untils: Vec::new(),
            state_valuations: Vec::new(),
            event_valuations: Vec::new(),
            reading_work,
            tries_prefixes: true,
            frontier: Frontier::mixed(),
            edges: Vec::new(),
            work: FIRST_ROUND,
        }
    }

    fn state_valuation(&mut self, graph: &Graph, state: Node, instance: &Instance) -> Result<u32, Stopped> {
        let Buchi { terms, valuations, .. } = &mut self.buchi;
        let holds = |position: &usize| graph.holds(state, &terms.conditions[*position]);
        let mut work = 0;
        let valuation = cached(&mut self.state_valuations, state as usize, || {
            work = 4 + self.reading_work;
            valuations.number(&(0..terms.conditions.len()).filter(holds).collect())
        });
        instance.meter.tick(work).map(|()| valuation)
    }

    #[inline]
    fn event_valuation(&mut self, event: EventId) -> u32 {
        let Buchi { terms, valuations, .. } = &mut self.buchi;
        if event == NO_EVENT || terms.event_sets.is_empty() {
            return 0;
        }
        cached(&mut self.event_valuations, event.index(), || {
            let sets = terms.event_sets.iter().enumerate().filter(|(_, events)| events.contains(event));
            valuations.number(&sets.map(|(position, _)| position).collect::<FixedBitSet>())
        })
    }

    /// Gives a node its edges, and says whether a run to it breaks the formula however it goes on.
    fn expand(&mut self, node: Node, graph: &mut Graph, instance: &Instance) -> Result<bool, Stopped> {
        let meter = &instance.meter;
        let (state, &[position, obligations]) = (self.state(node), self.keys.get(node)) else {
            unreachable!("keys have two words")
        };
        let letter = (self.state_valuation(graph, state, instance)?, (position >> 32) as u32);
        let transitions = self.buchi.transitions(obligations as u32, letter, meter)?;
        let span = if transitions.is_empty() { 0..0 } else { graph.expand(state, meter)? };
        // A run that ends stays in its last state.
        let staying = span.is_empty().then_some(Edge { event: NO_EVENT, to: state });
        let most_new = transitions.len() * span.len().max(1);
        self.keys.reserve(most_new, meter.budget)?;
        reserve(&mut self.pending_untils, most_new, meter.budget)?;
        self.edges.clear();
        for edge in span.map(|position| graph.digraph.edge(position)).chain(staying) {
            let position = u64::from(self.event_valuation(edge.event)) << 32 | u64::from(edge.to);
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
        let assumption =
            if self.query.fair_choice { Assumption::Choices } else { Assumption::Events(self.query.fairness) };
        let mut cycles = Cycles::new(self, &graph.digraph, assumption, &instance.meter)?;
        let Some(members) = cycles.fair_sets(&self.digraph.expanded)?.into_iter().next() else { return Ok(false) };
        let choices: usize = members.iter().map(|&node| self.digraph.span(node).len()).sum();
        let is_abridged = self.query.fair_choice && choices > MOST_CHOICES_SHOWN;
        if is_abridged {
            cycles.assumption = Assumption::Events(Fairness::Strong);
        }
        let (stem, cycle) = cycles.lasso(ROOT, |_| true, &members)?;
        let lasso = Witness { cycle: graph.steps(self, &cycle), ..Witness::of_steps(graph.steps(self, &stem)) };
        let lasso = Witness { parameters: instance.parameters.to_vec(), ..lasso };
        if is_abridged && breaks_formula(instance.network, self.query, &lasso).is_ok() {
            instance.decided(self.index, false, Some(lasso), graph.states());
        } else {
            instance.offer(self.index, lasso, graph.states());
        }
        Ok(true)
    }
}

fn cached(table: &mut Vec<u32>, position: usize, compute: impl FnOnce() -> u32) -> u32 {
    if table.len() <= position {
        table.resize(position + 1, UNKNOWN);
    }
    if table[position] == UNKNOWN {
        table[position] = compute();
    }
    table[position]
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
                let run = Witness::of_steps(graph.steps(self, &path.expect("every node is reachable")));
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
