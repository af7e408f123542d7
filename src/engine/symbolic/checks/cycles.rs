//! Fair cycles in a product, by a greatest fixed point (Emerson and Lei 1986; for strong fairness,
//! Kesten, Pnueli and Raviv 1998).
//!
//! What is left has every fair cycle, and each of its terminal components has one.

use super::product::{Edge, Point, Product, Region, difference, is_empty};
use crate::engine::symbolic::diagram::{Halt, Set};
use crate::engine::symbolic::space::Space;
use crate::model::{EventSet, Fairness, Step};

/// Something that a cycle must have.
#[derive(Clone)]
pub enum Demand {
    /// An edge that does not put off this term.
    Fulfilment(u32),
    /// One of these events.
    Recurrence(EventSet),
    /// One of these events, or a state where none is enabled.
    Weak(EventSet),
    /// One of these events, if it has a state where one is enabled.
    Strong(EventSet),
}

impl Demand {
    pub fn of_fairness(space: &Space, fairness: Fairness) -> Vec<Self> {
        let actions = space.network.fair_actions().into_iter();
        match fairness {
            Fairness::None => Vec::new(),
            Fairness::Weak => actions.map(Self::Weak).collect(),
            Fairness::Strong => actions.map(Self::Strong).collect(),
        }
    }

    /// The parts of the product's edges that meet it.
    fn edges(&self, space: &mut Space, product: &Product) -> Vec<Edge> {
        let edges = product.edges.iter();
        match self {
            Self::Fulfilment(term) => edges.filter(|edge| !edge.pending.contains(term)).cloned().collect(),
            Self::Recurrence(events) | Self::Weak(events) | Self::Strong(events) => edges
                .filter_map(|edge| {
                    Some(Edge { steps: Some(space.restricted(edge.steps.as_ref()?, events)), ..edge.clone() })
                })
                .collect(),
        }
    }

    /// The points of the region where its events are not enabled, if it is a demand of fairness.
    fn disabled(&self, space: &mut Space, region: &Region) -> Result<Region, Halt> {
        let (Self::Weak(events) | Self::Strong(events)) = self else { return Ok(vec![Set::empty(); region.len()]) };
        let enabled = region.iter().map(|set| space.enabled(set, events)).collect::<Result<_, _>>()?;
        difference(space, region, &enabled)
    }
}

/// The points of the region with one of these edges into it.
fn sources(space: &mut Space, edges: &[Edge], region: &Region) -> Result<Region, Halt> {
    let mut sources = vec![Set::empty(); region.len()];
    for edge in edges {
        let more = edge.sources(space, region)?;
        sources[edge.from] = space.forest.union(&sources[edge.from], &more)?;
    }
    Ok(sources)
}

fn union(space: &mut Space, region: &Region, other: &Region) -> Result<Region, Halt> {
    region.iter().zip(other).map(|(own, other)| space.forest.union(own, other)).collect()
}

impl Product {
    /// The greatest part of a region in which each point has a successor and can go on to meet each demand.
    pub fn fair_part(&self, space: &mut Space, mut region: Region, demands: &[Demand]) -> Result<Region, Halt> {
        // The demands that the region has met since it last shrank, the one for a successor included.
        let mut met = 0;
        for turn in (0..=demands.len()).cycle() {
            if met > demands.len() || is_empty(&region) {
                break;
            }
            let kept = match demands.get(turn) {
                Some(demand) => self.meeting(space, &region, demand)?,
                None => self.trimmed(space, &region, if met == demands.len() { usize::MAX } else { 1 })?,
            };
            met = if kept == region { met + 1 } else { 0 };
            region = kept;
        }
        Ok(region)
    }

    /// Takes away the points without a successor, at most so many times over.
    fn trimmed(&self, space: &mut Space, region: &Region, rounds: usize) -> Result<Region, Halt> {
        let mut region = region.clone();
        for _ in 0..rounds {
            let kept = sources(space, &self.edges, &region)?;
            if std::mem::replace(&mut region, kept) == region {
                break;
            }
        }
        Ok(region)
    }

    fn meeting(&self, space: &mut Space, region: &Region, demand: &Demand) -> Result<Region, Halt> {
        let disabled = demand.disabled(space, region)?;
        if disabled == *region {
            return Ok(disabled);
        }
        let edges = demand.edges(space, self);
        let mut meeting = sources(space, &edges, region)?;
        // Where an action can be taken within the region whenever it is enabled, nothing is lost.
        let either = union(space, &meeting, &disabled)?;
        if either == *region {
            return Ok(either);
        } else if matches!(demand, Demand::Weak(_)) {
            meeting = either;
        }
        let leading = self.backward(space, meeting, region)?;
        union(space, &leading, &disabled)
    }

    /// A terminal component of a region that is not empty, if possible that of the given point.
    pub fn terminal_component(&self, space: &mut Space, region: &Region, mut point: Point) -> Result<Region, Halt> {
        let mut ahead = region.clone();
        loop {
            ahead = self.forward(space, &point, &ahead)?;
            let only = self.only(space, &point)?;
            let component = self.backward(space, only, &ahead)?;
            ahead = difference(space, &ahead, &component)?;
            let Some(location) = ahead.iter().rposition(|set| !set.is_empty()) else { return Ok(component) };
            // A state that is unlike this one is likely to lie many components further on.
            let far: Vec<_> = point
                .1
                .iter()
                .zip(&space.start)
                .map(|(now, first)| if now == first { u32::MAX } else { *now })
                .collect();
            point = (location, space.forest.pick(&ahead[location], &far));
        }
    }

    /// A cycle from a point of a component in which the demands can be met.
    pub fn tour(
        &self,
        space: &mut Space,
        component: &Region,
        start: &Point,
        demands: &[Demand],
    ) -> Result<Vec<Step>, Halt> {
        let (mut cycle, mut visited, mut taken) = (Vec::<Step>::new(), vec![start.clone()], Vec::<Edge>::new());
        let mut at = start.clone();
        for demand in demands.iter().map(Some).chain([None]) {
            let disabled = demand.map_or_else(|| Ok(self.nowhere()), |demand| demand.disabled(space, component))?;
            let happens = |events: &EventSet| cycle.iter().any(|step| events.contains(step.event));
            let is_met = match demand {
                Some(Demand::Fulfilment(term)) => taken.iter().any(|edge| !edge.pending.contains(term)),
                Some(Demand::Recurrence(events)) => happens(events),
                Some(Demand::Weak(events)) => {
                    happens(events)
                        || visited.iter().any(|(location, state)| space.forest.contains(&disabled[*location], state))
                }
                Some(Demand::Strong(events)) => happens(events) || disabled == *component,
                None => !taken.is_empty() || !cycle.is_empty(),
            };
            if is_met {
                continue;
            }
            let edges = demand.map_or_else(|| self.edges.clone(), |demand| demand.edges(space, self));
            let mut goal = sources(space, &edges, component)?;
            if matches!(demand, Some(Demand::Weak(_))) {
                goal = union(space, &goal, &disabled)?;
            }
            at = self.walk(space, &at, component, &goal, &mut cycle)?;
            for edge in edges {
                if edge.from == at.0
                    && edge.sources(space, component).map(|sources| space.forest.contains(&sources, &at.1))?
                {
                    at = edge.take(space, at.1, component, &mut cycle)?;
                    taken.push(edge);
                    break;
                }
            }
            visited.push(at.clone());
        }
        let home = self.only(space, start)?;
        self.walk(space, &at, component, &home, &mut cycle)?;
        Ok(cycle)
    }

    /// A path within `care` from a point into a terminal component of a fair part that it can reach,
    /// and a cycle from there.
    pub fn lasso(
        &self,
        space: &mut Space,
        start: &Point,
        care: &Region,
        fair: &Region,
        demands: &[Demand],
    ) -> Result<[Vec<Step>; 2], Halt> {
        let nearest = self.walk(space, start, care, fair, &mut Vec::new())?;
        let component = self.terminal_component(space, fair, nearest)?;
        let mut stem = Vec::new();
        let entry = self.walk(space, start, care, &component, &mut stem)?;
        Ok([stem, self.tour(space, &component, &entry, demands)?])
    }
}
