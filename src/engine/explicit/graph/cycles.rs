//! Fair, accepting cycles in the state graph or in a product of it with some monitor.
//!
//! An edge may leave things pending, such as an `until` that it puts off. A cycle is accepting if nothing
//! is pending on all of its edges, and fair if it meets the demands of the states on it.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Components, Digraph, Hop, NO_EVENT};
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::engine::explicit::space::{Edge, Node, Space};
use crate::model::{EventId, Fairness, Network, Step};

/// A graph over the state graph.
pub trait ProductGraph {
    fn digraph(&self) -> &Digraph;

    /// The network's state in a node.
    fn state(&self, node: Node) -> Node;

    /// What the edge at this position leaves pending, in increasing order.
    fn pending(&self, position: usize) -> &[u32];

    /// The network's steps along a path.
    fn steps(&self, space: &Space, hops: &[Hop]) -> Vec<Step> {
        let real = hops.iter().filter(|hop| hop.edge.event != NO_EVENT);
        real.map(|hop| space.step(self.state(hop.from), Edge { to: self.state(hop.edge.to), ..hop.edge })).collect()
    }
}

impl ProductGraph for Digraph {
    fn digraph(&self) -> &Digraph {
        self
    }

    fn state(&self, node: Node) -> Node {
        node
    }

    fn pending(&self, _: usize) -> &[u32] {
        &[]
    }
}

/// Which cycles are fair.
#[derive(Clone, Copy)]
pub enum Assumption<'a> {
    None,
    /// Fairness to the actions of `Network::fair_actions`.
    Weak(&'a Network),
    Strong(&'a Network),
    /// Every step from a state on the cycle is on it too.
    Choices(&'a Network),
}

impl<'a> Assumption<'a> {
    pub fn of(fairness: Fairness, network: &'a Network) -> Self {
        match fairness {
            Fairness::None => Self::None,
            Fairness::Weak => Self::Weak(network),
            Fairness::Strong => Self::Strong(network),
        }
    }

    fn is_weak(self) -> bool {
        matches!(self, Self::Weak(_))
    }

    /// Whether the event makes a demand where it is enabled.
    fn covers(self, event: EventId) -> bool {
        match self {
            Self::None => false,
            Self::Weak(network) | Self::Strong(network) => {
                network.fair.as_ref().is_none_or(|fair| fair.contains(event))
            }
            Self::Choices(_) => true,
        }
    }
}

/// An action or, under fair choice, an edge of the state graph.
type Demand = (EventId, Node, Node);

/// A search for cycles in the part of a product that has been expanded.
pub struct Cycles<'a, P> {
    product: &'a P,
    states: &'a Digraph,
    pub assumption: Assumption<'a>,
    pub components: Components<'a>,
    meter: &'a Meter<'a>,
}

impl<'a, P: ProductGraph> Cycles<'a, P> {
    pub fn new(
        product: &'a P,
        states: &'a Digraph,
        assumption: Assumption<'a>,
        meter: &'a Meter<'a>,
    ) -> Result<Self, Stopped> {
        Ok(Self { product, states, assumption, components: Components::new(product.digraph(), meter)?, meter })
    }

    /// The disjoint sets, among these nodes, through which a fair and accepting cycle can be laid.
    /// Each has its lowest node first, and the lowest of all comes first.
    pub fn fair_sets(&mut self, nodes: &[Node]) -> Result<Vec<Vec<Node>>, Stopped> {
        let mut pending = self.components.split(nodes, self.meter)?;
        let mut fair = Vec::new();
        while let Some(mut members) = pending.pop() {
            if !self.is_accepting(&members)? {
                continue;
            }
            let starved = self.starved(&members)?;
            if starved.is_empty() {
                members.sort_unstable();
                fair.push(members);
            } else if !self.assumption.is_weak() {
                // A smaller cycle is still fair if it keeps away from where the starved are enabled.
                members.retain(|&node| self.demands(node).all(|demand| !starved.contains(&demand)));
                pending.extend(self.components.split(&members, self.meter)?);
            }
        }
        fair.sort_unstable_by_key(|members| members[0]);
        Ok(fair)
    }

    fn inner_hops(&self, node: Node) -> impl Iterator<Item = Hop> {
        self.product.digraph().hops(node).filter(move |hop| self.components.joins(node, hop.edge.to))
    }

    fn is_accepting(&self, members: &[Node]) -> Result<bool, Stopped> {
        let mut common: Option<Vec<u32>> = None;
        for hop in members.iter().flat_map(|&node| self.inner_hops(node)) {
            let pending = self.product.pending(hop.position);
            let common = common.get_or_insert_with(|| pending.to_vec());
            common.retain(|until| pending.contains(until));
            if common.is_empty() {
                return Ok(true);
            }
            self.meter.tick(1)?;
        }
        Ok(false)
    }

    fn demand(&self, from: Node, edge: Edge) -> Demand {
        match self.assumption {
            Assumption::Weak(network) | Assumption::Strong(network) if edge.event != NO_EVENT => {
                (network.action(edge.event), 0, 0)
            }
            Assumption::Choices(network) if edge.event != NO_EVENT => (network.action(edge.event), from, edge.to),
            _ => (edge.event, 0, 0),
        }
    }

    /// A demand may come more than once.
    fn demands(&self, node: Node) -> impl Iterator<Item = Demand> {
        let state = self.product.state(node);
        let edges = if matches!(self.assumption, Assumption::None) { &[] } else { self.states.edges(state) };
        edges.iter().filter(|edge| self.assumption.covers(edge.event)).map(move |&edge| self.demand(state, edge))
    }

    fn met_by(&self, hop: Hop) -> Demand {
        self.demand(self.product.state(hop.from), Edge { to: self.product.state(hop.edge.to), ..hop.edge })
    }

    /// The demands that even a cycle through the whole component leaves unmet.
    fn starved(&self, members: &[Node]) -> Result<FxHashSet<Demand>, Stopped> {
        if matches!(self.assumption, Assumption::None) {
            return Ok(FxHashSet::default());
        }
        let (mut met, mut made) = (FxHashSet::default(), FxHashMap::<Demand, (usize, Node)>::default());
        for &node in members {
            self.meter.tick(1 + 2 * self.product.digraph().span(node).len())?;
            met.extend(self.inner_hops(node).map(|hop| self.met_by(hop)));
        }
        for &node in members {
            self.meter.tick(1 + 2 * self.product.digraph().span(node).len())?;
            for demand in self.demands(node).filter(|demand| !met.contains(demand)) {
                let (nodes, latest) = made.entry(demand).or_insert((1, node));
                *nodes += usize::from(std::mem::replace(latest, node) != node);
            }
        }
        let binding = if self.assumption.is_weak() { members.len() } else { 1 };
        Ok(made.into_iter().filter(|&(_, (nodes, _))| nodes >= binding).map(|(demand, _)| demand).collect())
    }

    /// A short cycle from `start`, which is among the members of a fair set. It goes each time to
    /// the nearest edge that fulfils an until or meets a demand.
    pub fn tour(&self, members: &[Node], start: Node) -> Result<Vec<Hop>, Stopped> {
        let is_weak = self.assumption.is_weak();
        let hops = members.iter().flat_map(|&node| self.inner_hops(node));
        let mut pending_untils: Vec<_> =
            hops.flat_map(|hop| self.product.pending(hop.position)).copied().unique().collect();
        let mut unmet: FxHashSet<_> = self.demands(start).collect();
        let (mut met, mut cycle, mut at) = (FxHashSet::default(), Vec::new(), start);
        while cycle.is_empty() || at != start || !pending_untils.is_empty() || !unmet.is_empty() {
            let helps = |hop: Hop| {
                if pending_untils.is_empty() && unmet.is_empty() {
                    return hop.edge.to == start;
                }
                pending_untils.iter().any(|until| !self.product.pending(hop.position).contains(until))
                    || unmet.contains(&self.met_by(hop))
                    || is_weak
                        && self.demands(hop.edge.to).filter(|demand| unmet.contains(demand)).unique().count()
                            < unmet.len()
            };
            let path = self.product.digraph().path(at, |node| self.components.joins(start, node), helps, self.meter)?;
            for hop in path.expect("a fair set has an edge for every until and demand") {
                at = hop.edge.to;
                pending_untils.retain(|until| self.product.pending(hop.position).contains(until));
                unmet.remove(&self.met_by(hop));
                met.insert(self.met_by(hop));
                if is_weak {
                    unmet = self.demands(at).filter(|demand| unmet.contains(demand)).collect();
                } else {
                    unmet.extend(self.demands(at).filter(|demand| !met.contains(demand)));
                }
                cycle.push(hop);
            }
        }
        Ok(cycle)
    }

    /// A shortest path among allowed nodes into a fair set, and a cycle from where it arrives.
    pub fn lasso(
        &self,
        from: Node,
        allowed: impl Fn(Node) -> bool,
        members: &[Node],
    ) -> Result<(Vec<Hop>, Vec<Hop>), Stopped> {
        let arrived = |node| self.components.joins(members[0], node);
        let stem = self.product.digraph().path_to(from, allowed, arrived, self.meter)?.expect("the set is reachable");
        let cycle = self.tour(members, stem.last().map_or(from, |hop| hop.edge.to))?;
        Ok((stem, cycle))
    }
}
