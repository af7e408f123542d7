//! Orders that keep the members of each edge of a hypergraph close together.

use std::collections::{BinaryHeap, VecDeque};

use itertools::Itertools;

use crate::engine::{Meter, Stopped};

/// How far sifting may move a vertex at once.
const WINDOW: usize = 400;
const FORCE_ROUNDS: usize = 40;
/// In Sloan's priority, against 1 for the distance.
const FRONT_WEIGHT: i64 = 2;

pub struct Hypergraph {
    /// Each has at least two vertices, and a weight.
    edges: Vec<(Vec<usize>, f64)>,
    /// For each vertex, its edges.
    incident: Vec<Vec<usize>>,
}

/// For each vertex, its place in an order.
pub fn positions(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &vertex)| positions[vertex] = position);
    positions
}

/// The first and the last position of some vertices.
pub fn extent(vertices: impl IntoIterator<Item = usize>, positions: &[usize]) -> (usize, usize) {
    vertices
        .into_iter()
        .fold((usize::MAX, 0), |(first, last), vertex| (first.min(positions[vertex]), last.max(positions[vertex])))
}

impl Hypergraph {
    pub fn new(vertices: usize, edges: impl Iterator<Item = (Vec<usize>, f64)>) -> Self {
        let edges = edges.filter(|(members, _)| members.len() > 1).collect_vec();
        let mut incident = vec![Vec::new(); vertices];
        for (number, (members, _)) in edges.iter().enumerate() {
            members.iter().for_each(|&vertex| incident[vertex].push(number));
        }
        Self { edges, incident }
    }

    pub fn size(&self) -> usize {
        self.incident.len() + self.incident.iter().map(Vec::len).sum::<usize>()
    }

    /// What sifting lowers.
    pub fn crossings(&self, order: &[usize]) -> f64 {
        self.cuts(order).iter().map(|cut| cut * cut).sum()
    }

    /// For each gap, the weight of the edges that cross it. Gap `g` lies before position `g`.
    fn cuts(&self, order: &[usize]) -> Vec<f64> {
        let (positions, mut cuts) = (positions(order), vec![0.0; order.len() + 1]);
        for (members, weight) in &self.edges {
            let (first, last) = extent(members.iter().copied(), &positions);
            cuts[first + 1] += weight;
            cuts[last + 1] -= weight;
        }
        (1..cuts.len()).for_each(|gap| cuts[gap] += cuts[gap - 1]);
        cuts
    }

    /// FORCE (Aloul, Markov and Sakallah 2003): each vertex moves to the mean of its edges' centres.
    pub fn force(&self, mut order: Vec<usize>, meter: &Meter) -> Result<Vec<usize>, Stopped> {
        for _ in 0..FORCE_ROUNDS {
            meter.tick(self.size() / 2)?;
            let positions = positions(&order);
            let centre = |members: &[usize]| {
                members.iter().map(|&vertex| positions[vertex]).sum::<usize>() as f64 / members.len() as f64
            };
            let centres = self.edges.iter().map(|(members, _)| centre(members)).collect_vec();
            let pull = |(edges, &position): (&Vec<usize>, &usize)| {
                let pulls =
                    edges.iter().map(|&edge| (centres[edge], self.edges[edge].1)).chain([(position as f64, 1e-6)]);
                let (sum, weight) =
                    pulls.fold((0.0, 0.0), |(sum, total), (centre, weight)| (sum + centre * weight, total + weight));
                sum / weight
            };
            let targets = self.incident.iter().zip(&positions).map(pull).collect_vec();
            order.sort_by(|&one, &other| targets[one].total_cmp(&targets[other]));
        }
        Ok(order)
    }

    /// In the graph that has a node for each vertex and then one for each edge.
    fn neighbours(&self, node: usize) -> impl ExactSizeIterator<Item = usize> {
        let (list, offset) = match node.checked_sub(self.incident.len()) {
            Some(edge) => (&self.edges[edge].0, 0),
            None => (&self.incident[node], self.incident.len()),
        };
        list.iter().map(move |other| other + offset)
    }

    /// The nodes that are connected to one, the nearest first. It leaves their distances in the table.
    fn spread(&self, source: usize, distances: &mut [Option<usize>]) -> Vec<usize> {
        let (mut found, mut queue) = (Vec::new(), VecDeque::from([(source, 0)]));
        distances[source] = Some(0);
        while let Some((node, distance)) = queue.pop_front() {
            found.push(node);
            for other in self.neighbours(node) {
                if distances[other].is_none() {
                    distances[other] = Some(distance + 1);
                    queue.push_back((other, distance + 1));
                }
            }
        }
        found
    }

    /// Sloan's order (1986) of that graph: from one end of each component to the other, by a priority
    /// that weighs the distance still to go against the growth of the front.
    pub fn sloan(&self, meter: &Meter) -> Result<Vec<usize>, Stopped> {
        let nodes = self.incident.len() + self.edges.len();
        let (mut order, mut distances, mut priorities) = (Vec::new(), vec![None; nodes], vec![0; nodes]);
        let (mut is_in_front, mut is_numbered) = (vec![false; nodes], vec![false; nodes]);
        for seed in 0..self.incident.len() {
            if is_numbered[seed] {
                continue;
            }
            // Each search starts from the node that the one before found farthest away.
            let mut component = vec![seed];
            for _ in 0..3 {
                component.iter().for_each(|&node| distances[node] = None);
                component = self.spread(component[component.len() - 1], &mut distances);
            }
            for &node in &component {
                meter.tick(4 * self.neighbours(node).len())?;
                priorities[node] =
                    distances[node].unwrap_or(0) as i64 - FRONT_WEIGHT * (self.neighbours(node).len() as i64 + 1);
            }
            let mut queue = BinaryHeap::from([(0, component[component.len() - 1])]);
            while let Some((_, node)) = queue.pop() {
                if std::mem::replace(&mut is_numbered[node], true) {
                    continue;
                }
                order.push(node);
                for entering in self.neighbours(node).chain([node]) {
                    if !std::mem::replace(&mut is_in_front[entering], true) {
                        for other in self.neighbours(entering).chain([entering]).filter(|&other| !is_numbered[other]) {
                            priorities[other] += FRONT_WEIGHT;
                            queue.push((priorities[other], other));
                        }
                    }
                }
            }
        }
        order.retain(|&node| node < self.incident.len());
        Ok(order)
    }

    /// Moves each vertex in turn to where the squares of the cuts add up to least, until none moves or
    /// the effort is spent.
    pub fn sift(&self, order: &mut [usize], effort: usize, meter: &Meter) -> Result<(), Stopped> {
        let (mut positions, mut cuts, end) = (positions(order), self.cuts(order), meter.done() + effort);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let mut unmoved = 0;
        for vertex in (0..order.len()).cycle() {
            if unmoved == order.len() || meter.done() > end {
                break;
            }
            let old = positions[vertex];
            let (low, high) = (old.saturating_sub(WINDOW), (old + WINDOW).min(order.len() - 1));
            // With the vertex taken out, what its edges add to each gap if it is put back before that
            // gap, and if after. Both start as differences.
            for table in [&mut before, &mut after] {
                table.clear();
                table.resize(high - low + 2, 0.0);
            }
            let mut work = (high - low) / 2;
            for (members, weight) in self.incident[vertex].iter().map(|&edge| &self.edges[edge]) {
                let (first, last) = extent(members.iter().copied().filter(|&other| other != vertex), &positions);
                let gap_after = |position: usize| (position + usize::from(position < old)).clamp(low, high + 1) - low;
                before[0] += weight;
                before[gap_after(last)] -= weight;
                after[gap_after(first)] += weight;
                work += 1 + members.len() / 4;
            }
            meter.tick(work)?;
            for gap in 1..=high - low {
                before[gap] += before[gap - 1];
                after[gap] += after[gap - 1];
            }
            for (offset, gap) in (low..=high).enumerate() {
                let others = if gap <= old { cuts[gap] - after[offset] } else { cuts[gap + 1] - before[offset] };
                before[offset] += others;
                after[offset] += others;
            }
            let (mut cost, mut costs) = (0.0, vec![0.0]);
            for offset in 1..=high - low {
                cost += after[offset].powi(2) - before[offset - 1].powi(2);
                costs.push(cost);
            }
            let best = costs.iter().position_min_by(|one, other| one.total_cmp(other)).unwrap_or(0);
            if costs[best] > costs[old - low] - 1e-6 {
                unmoved += 1;
                continue;
            }
            let new = low + best;
            let moved = old.min(new)..=old.max(new);
            if new < old {
                order[moved.clone()].rotate_right(1)
            } else {
                order[moved.clone()].rotate_left(1)
            }
            moved.for_each(|position| positions[order[position]] = position);
            cuts[low..=new].copy_from_slice(&after[..=best]);
            cuts[new + 1..=high + 1].copy_from_slice(&before[best..=high - low]);
            unmoved = 0;
        }
        Ok(())
    }
}
