//! A directed graph whose nodes get their edges one at a time, in any order.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::engine::Stopped;
use crate::engine::explicit::space::{Edge, Node};
use crate::engine::meter::{Meter, reserve};

const UNEXPANDED: (u32, u32) = (u32::MAX, u32::MAX);

/// An edge with its source and its position in the graph's list.
#[derive(Clone, Copy, Debug)]
pub struct Hop {
    pub from: Node,
    pub edge: Edge,
    pub position: usize,
}

/// A node that is not yet expanded has no edges.
#[derive(Debug, Default)]
pub struct Digraph {
    spans: Vec<(u32, u32)>,
    edges: Vec<Edge>,
    /// The nodes that have their edges, in the order in which they got them.
    pub expanded: Vec<Node>,
}

impl Digraph {
    /// More than the number of any node that an edge mentions.
    pub fn bound(&self) -> usize {
        self.spans.len()
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    #[inline]
    pub fn is_expanded(&self, node: Node) -> bool {
        self.spans.get(node as usize).is_some_and(|&span| span != UNEXPANDED)
    }

    /// The positions of a node's edges.
    #[inline]
    pub fn span(&self, node: Node) -> Range<usize> {
        match self.spans.get(node as usize) {
            None | Some(&UNEXPANDED) => 0..0,
            Some(&(start, end)) => start as usize..end as usize,
        }
    }

    #[inline]
    pub fn edge(&self, position: usize) -> Edge {
        self.edges[position]
    }

    #[inline]
    pub fn edges(&self, node: Node) -> &[Edge] {
        &self.edges[self.span(node)]
    }

    pub fn hops(&self, from: Node) -> impl Iterator<Item = Hop> {
        self.span(from).map(move |position| Hop { from, edge: self.edges[position], position })
    }

    /// Gives a node its edges. `nodes` is how many nodes there now are.
    pub fn expand(&mut self, node: Node, edges: &[Edge], nodes: usize, meter: &Meter) -> Result<(), Stopped> {
        let start = self.edges.len();
        let end = u32::try_from(start + edges.len() + 1).map_err(|_| Stopped::TooManyStates)? - 1;
        let added = nodes - self.spans.len();
        reserve(&mut self.edges, edges.len(), meter.budget)?;
        reserve(&mut self.spans, added, meter.budget)?;
        self.spans.resize(nodes, UNEXPANDED);
        self.spans[node as usize] = (start as u32, end);
        self.edges.extend_from_slice(edges);
        self.expanded.push(node);
        Ok(())
    }

    /// A shortest path of at least one hop, among allowed nodes, that ends with a wanted hop.
    pub fn path(
        &self,
        start: Node,
        allowed: impl Fn(Node) -> bool,
        wanted: impl Fn(Hop) -> bool,
        meter: &Meter,
    ) -> Result<Option<Vec<Hop>>, Stopped> {
        let mut arrivals = FxHashMap::<Node, Hop>::default();
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            meter.tick(1 + self.span(node).len())?;
            for hop in self.hops(node).filter(|hop| allowed(hop.edge.to)) {
                if wanted(hop) {
                    let back = std::iter::successors(Some(hop), |hop| arrivals.get(&hop.from).copied());
                    let mut path: Vec<_> = back.collect();
                    path.reverse();
                    return Ok(Some(path));
                }
                if hop.edge.to != start
                    && self.is_expanded(hop.edge.to)
                    && let Entry::Vacant(entry) = arrivals.entry(hop.edge.to)
                {
                    entry.insert(hop);
                    queue.push_back(hop.edge.to);
                }
            }
        }
        Ok(None)
    }

    /// A shortest path among allowed nodes to a wanted one, which may be the start.
    pub fn path_to(
        &self,
        start: Node,
        allowed: impl Fn(Node) -> bool,
        wanted: impl Fn(Node) -> bool,
        meter: &Meter,
    ) -> Result<Option<Vec<Hop>>, Stopped> {
        if wanted(start) { Ok(Some(Vec::new())) } else { self.path(start, allowed, |hop| wanted(hop.edge.to), meter) }
    }
}
