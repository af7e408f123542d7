//! The order in which a search expands its nodes.
//!
//! Breadth first gives short traces, but in a large graph it reaches no depth and closes no cycle.
//! A mixed search therefore dives now and then. Half of the dives rank the events once, like a
//! deterministic scheduler, which soon comes back to a state; the others choose at random.

use crate::engine::explicit::space::{Edge, Node};
use crate::engine::runs::scramble;

/// Graphs with no more nodes than this are searched breadth first throughout.
const SHALLOW: usize = 1024;

#[derive(Debug)]
pub struct Frontier {
    /// Every node before this one is done.
    oldest: usize,
    served: usize,
    /// The current dive lasts until so many nodes are served, and the next begins at `next_dive`.
    dive_end: usize,
    next_dive: usize,
    stack: Vec<Node>,
    ranked: Vec<(usize, u64, Node)>,
    ranking: Option<u64>,
    random: fastrand::Rng,
}

impl Frontier {
    pub fn breadth_first() -> Self {
        Self { next_dive: usize::MAX, ..Self::mixed() }
    }

    pub fn mixed() -> Self {
        Self {
            oldest: 0,
            served: 0,
            dive_end: 0,
            next_dive: SHALLOW,
            stack: Vec::new(),
            ranked: Vec::new(),
            ranking: None,
            random: fastrand::Rng::with_seed(1),
        }
    }

    /// Lets the dives begin now, for a graph whose first levels are already costly.
    pub fn hasten(&mut self) {
        if self.next_dive == SHALLOW {
            self.next_dive = self.served;
        }
    }

    /// The next of `nodes` nodes to expand; `None` once all are done.
    pub fn next(&mut self, nodes: usize, is_done: impl Fn(Node) -> bool) -> Option<Node> {
        self.served += 1;
        if self.served > self.next_dive {
            let length = 16 << self.random.u32(..=(self.served / 32).max(1).ilog2());
            self.dive_end = self.served + length;
            self.next_dive = self.dive_end + length / 2;
            self.ranking = self.random.bool().then(|| self.random.u64(..) | 1);
            // Some dives go on from the last, so that a random one is followed by one that settles.
            if self.random.bool() {
                self.stack.clear();
            }
        }
        while self.served < self.dive_end
            && let Some(node) = self.stack.pop()
        {
            if !is_done(node) {
                return Some(node);
            }
        }
        self.oldest = (self.oldest..nodes).find(|&node| !is_done(node as Node)).unwrap_or(nodes);
        (self.oldest < nodes).then_some(self.oldest as Node)
    }

    /// Takes note of the last node's edges. A dive follows those with the least cost first.
    pub fn follow(&mut self, edges: impl Iterator<Item = (usize, Edge)>) {
        if self.served >= self.dive_end {
            return;
        }
        self.ranked.clear();
        self.ranked.extend(edges.map(|(cost, edge)| {
            let rank = match self.ranking {
                Some(seed) => scramble(seed ^ u64::from(edge.event.0)),
                None => self.random.u64(..),
            };
            (cost, rank, edge.to)
        }));
        self.ranked.sort_unstable();
        self.stack.extend(self.ranked.iter().rev().map(|&(_, _, node)| node));
    }
}
