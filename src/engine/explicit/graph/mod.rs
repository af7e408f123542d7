//! The state graph, built on demand and shared by every search that needs edges.

mod components;
mod cycles;
mod digraph;
mod frontier;

pub use components::Components;
pub use cycles::{Assumption, Cycles, ProductGraph};
pub use digraph::{Digraph, Hop};
pub use frontier::Frontier;

use std::ops::Range;

use super::space::{Edge, Node, Space};
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::model::{Condition, EventId};

/// Labels an edge that is no step of the network.
pub const NO_EVENT: EventId = EventId(u32::MAX);
/// After so much work in one call, a search no longer waits to dive.
pub const PATIENCE: usize = 1 << 15;

#[derive(Debug)]
pub struct Graph<'a> {
    pub space: Space<'a>,
    /// A node's edges are in order of their events.
    pub digraph: Digraph,
    frontier: Frontier,
    events: Vec<EventId>,
    edges: Vec<Edge>,
}

impl<'a> Graph<'a> {
    pub fn new(space: Space<'a>) -> Self {
        Self { space, digraph: Digraph::default(), frontier: Frontier::mixed(), events: Vec::new(), edges: Vec::new() }
    }

    /// How many states have been met.
    pub fn states(&self) -> usize {
        self.space.store.len()
    }

    pub fn is_complete(&self) -> bool {
        self.digraph.expanded.len() == self.states()
    }

    /// The positions of a state's edges, which are computed only once.
    #[inline]
    pub fn expand(&mut self, node: Node, meter: &Meter) -> Result<Range<usize>, Stopped> {
        if !self.digraph.is_expanded(node) {
            self.space.enabled(node, &mut self.events);
            self.events.sort_unstable();
            self.edges.clear();
            self.space.expand(node, &self.events, &mut self.edges, meter.budget)?;
            self.digraph.expand(node, &self.edges, self.space.store.len(), meter)?;
            let scanned = self.space.packed.network.events().len() / 64;
            meter.tick(scanned + (1 + self.edges.len()) * (1 + self.space.store.words().div_ceil(4)))?;
        }
        Ok(self.digraph.span(node))
    }

    /// Expands states for so much work, or until none is left.
    pub fn grow(&mut self, work: usize, meter: &Meter) -> Result<(), Stopped> {
        if work > PATIENCE {
            self.frontier.hasten();
        }
        let end = meter.done() + work;
        while meter.done() < end
            && let Some(node) = self.frontier.next(self.states(), |node| self.digraph.is_expanded(node))
        {
            self.expand(node, meter)?;
            self.frontier.follow(self.digraph.edges(node).iter().map(|&edge| (0, edge)));
        }
        Ok(())
    }

    /// Whether a condition without counts is true in a state.
    pub fn holds(&self, node: Node, condition: &Condition) -> bool {
        self.evaluate(node, condition, &mut 0)
    }

    pub fn holds_metered(&self, node: Node, condition: &Condition, meter: &Meter) -> Result<bool, Stopped> {
        let mut work = 0;
        let truth = self.evaluate(node, condition, &mut work);
        meter.tick(1 + work / 8).map(|()| truth)
    }

    fn evaluate(&self, node: Node, condition: &Condition, work: &mut usize) -> bool {
        if self.digraph.is_expanded(node) {
            return self.space.view(node).holds(
                condition,
                self.digraph.edges(node).iter().map(|edge| edge.event),
                work,
            );
        }
        let size = |atom: &Condition| match atom {
            Condition::NonNegative(sum) => sum.tokens.len(),
            Condition::Enabled(events) => events.iter().len(),
            _ => 1,
        };
        *work += condition.atoms().map(size).sum::<usize>();
        condition.holds(&self.space.view(node))
    }
}
