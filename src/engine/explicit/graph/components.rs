//! Strongly connected components, by Tarjan's algorithm without recursion.

use super::Digraph;
use crate::engine::Stopped;
use crate::engine::explicit::space::Node;
use crate::engine::meter::{Meter, ask_room};

const OUTSIDE: u32 = u32::MAX;
const UNVISITED: u32 = 0;

/// Splits sets of nodes into components, and remembers the latest component of each node.
pub struct Components<'a> {
    graph: &'a Digraph,
    /// The least visit number that a node is known to reach, or one of the two marks.
    low: Vec<u32>,
    labels: Vec<u32>,
    last_label: u32,
}

impl<'a> Components<'a> {
    pub fn new(graph: &'a Digraph, meter: &Meter) -> Result<Self, Stopped> {
        ask_room(graph.bound() * 2 * size_of::<u32>(), meter.budget)?;
        Ok(Self { graph, low: vec![OUTSIDE; graph.bound()], labels: vec![0; graph.bound()], last_label: 0 })
    }

    /// Whether a node is in the component of a member of one that `split` returned.
    #[inline]
    pub fn joins(&self, member: Node, node: Node) -> bool {
        self.labels[member as usize] == self.labels[node as usize]
    }

    /// Whether a node is in a component that `split` returned.
    pub fn is_cyclic(&self, node: Node) -> bool {
        self.labels[node as usize] != 0
    }

    /// The components of the subgraph on these nodes that have a cycle.
    pub fn split(&mut self, nodes: &[Node], meter: &Meter) -> Result<Vec<Vec<Node>>, Stopped> {
        nodes.iter().for_each(|&node| self.low[node as usize] = UNVISITED);
        let (mut found, mut open, mut calls, mut visits) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &root in nodes {
            let mut entering = (self.low[root as usize] == UNVISITED).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    visits += 1;
                    self.low[node as usize] = visits;
                    calls.push((node, visits, open.len(), self.graph.edges(node).iter()));
                    open.push(node);
                    meter.tick(1 + self.graph.edges(node).len() / 4)?;
                }
                let Some((node, visit, height, edges)) = calls.last_mut() else { break };
                let mut low = self.low[*node as usize];
                for edge in edges {
                    if self.low[edge.to as usize] == UNVISITED {
                        entering = Some(edge.to);
                        break;
                    }
                    low = low.min(self.low[edge.to as usize]);
                }
                self.low[*node as usize] = low;
                if entering.is_some() {
                    continue;
                }
                if low == *visit {
                    found.extend(self.close(&open[*height..]));
                    open.truncate(*height);
                }
                calls.pop();
                if let Some(&(caller, ..)) = calls.last() {
                    self.low[caller as usize] = self.low[caller as usize].min(low);
                }
            }
        }
        Ok(found)
    }

    fn close(&mut self, members: &[Node]) -> Option<Vec<Node>> {
        let has_cycle = members.len() > 1 || self.graph.edges(members[0]).iter().any(|edge| edge.to == members[0]);
        self.last_label += u32::from(has_cycle);
        for &member in members {
            self.low[member as usize] = OUTSIDE;
            self.labels[member as usize] = if has_cycle { self.last_label } else { 0 };
        }
        has_cycle.then(|| members.to_vec())
    }
}
