//! The state graph joined with a small automaton, which is kept explicit: a set of states for each
//! of its locations.

use std::collections::VecDeque;

use crate::engine::symbolic::diagram::{Halt, IDENTITY, Rule, Set, State};
use crate::engine::symbolic::space::{Relation, Run, Space};
use crate::model::Step;

/// For each location, some states.
pub type Region = Vec<Set>;

/// A location and a state.
pub type Point = (usize, State);

#[derive(Clone)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// The states that it can be taken from.
    pub guard: Set,
    /// Without steps the state stays, as it does where a run has ended.
    pub steps: Option<Relation>,
    /// The terms of a formula that it puts off.
    pub pending: Vec<u32>,
}

impl Edge {
    fn rule(&self) -> Rule {
        self.steps.as_ref().map_or(IDENTITY, |steps| steps.step)
    }

    /// The states of the region with such an edge into it.
    pub fn sources(&self, space: &mut Space, region: &Region) -> Result<Set, Halt> {
        let guarded = space.forest.intersection(&region[self.from], &self.guard)?;
        space.forest.preimage(&region[self.to], self.rule(), &guarded)
    }

    /// Takes it from one of its sources.
    pub fn take(&self, space: &mut Space, state: State, region: &Region, run: &mut Vec<Step>) -> Result<Point, Halt> {
        let Some(steps) = &self.steps else { return Ok((self.to, state)) };
        let Run { steps, end, .. } = space.first_step(&state, steps, &region[self.to])?;
        run.extend(steps);
        Ok((self.to, end))
    }
}

pub struct Product {
    pub edges: Vec<Edge>,
    /// For each location, the steps of its loops and the states that they can be taken from. Its
    /// loops with steps must all have the same ones.
    loops: Vec<Option<(Relation, Set)>>,
}

/// States that a forward search added to a location: the seeds, and what its loops made of them.
struct Stage {
    location: usize,
    seeds: Set,
    reached: Set,
    /// The earlier stage and the edge that gave the seeds.
    origin: Option<(usize, usize)>,
}

pub fn is_empty(region: &Region) -> bool {
    region.iter().all(Set::is_empty)
}

pub fn difference(space: &mut Space, region: &Region, other: &Region) -> Result<Region, Halt> {
    region.iter().zip(other).map(|(own, other)| space.forest.difference(own, other)).collect()
}

impl Product {
    pub fn new(space: &mut Space, locations: usize, edges: Vec<Edge>) -> Result<Self, Halt> {
        let mut loops: Vec<Option<(Relation, Set)>> = vec![None; locations];
        for edge in edges.iter().filter(|edge| edge.from == edge.to) {
            if let Some(steps) = &edge.steps {
                let known = loops[edge.from].take().map_or_else(Set::empty, |(_, guard)| guard);
                loops[edge.from] = Some((steps.clone(), space.forest.union(&known, &edge.guard)?));
            }
        }
        Ok(Self { edges, loops })
    }

    /// The state graph itself, as far as these steps go.
    pub fn plain(steps: &Relation) -> Self {
        let edge = Edge { from: 0, to: 0, guard: Set::anything(), steps: Some(steps.clone()), pending: Vec::new() };
        Self { edges: vec![edge], loops: vec![Some((steps.clone(), Set::anything()))] }
    }

    pub fn nowhere(&self) -> Region {
        vec![Set::empty(); self.loops.len()]
    }

    pub fn only(&self, space: &mut Space, (location, state): &Point) -> Result<Region, Halt> {
        let mut region = self.nowhere();
        region[*location] = space.forest.singleton(state)?;
        Ok(region)
    }

    /// What paths within `care` reach from a point of it.
    pub fn forward(&self, space: &mut Space, start: &Point, care: &Region) -> Result<Region, Halt> {
        Ok(self.search(space, start, care, &self.nowhere())?.0)
    }

    /// The same in stages, up to the first that meets the goal.
    fn search(
        &self,
        space: &mut Space,
        start: &Point,
        care: &Region,
        goal: &Region,
    ) -> Result<(Region, Vec<Stage>), Halt> {
        let (mut region, mut stages) = (self.nowhere(), Vec::new());
        let mut pending = VecDeque::from([(start.0, space.forest.singleton(&start.1)?, None)]);
        while let Some((location, seeds, origin)) = pending.pop_front() {
            if space.forest.difference(&seeds, &region[location])?.is_empty() {
                continue;
            }
            let mut reached = seeds.clone();
            if let Some((steps, guard)) = &self.loops[location] {
                let within = space.forest.intersection(&care[location], guard)?;
                let looping = space.forest.intersection(&seeds, &within)?;
                let closed = space.forward(&looping, steps, &within)?;
                reached = space.forest.union(&reached, &closed)?;
            }
            region[location] = space.forest.union(&region[location], &reached)?;
            stages.push(Stage { location, seeds, reached: reached.clone(), origin });
            if !space.forest.intersection(&reached, &goal[location])?.is_empty() {
                break;
            }
            for (number, edge) in self.edges.iter().enumerate().filter(|(_, edge)| edge.from == location) {
                let sources = space.forest.intersection(&reached, &edge.guard)?;
                if edge.to != location || edge.guard != Set::anything() {
                    let targets = space.forest.image(&sources, edge.rule(), &care[edge.to])?;
                    pending.push_back((edge.to, targets, Some((stages.len() - 1, number))));
                }
            }
        }
        Ok((region, stages))
    }

    /// The points from which a path within `care` reaches the region, which lies within it.
    pub fn backward(&self, space: &mut Space, mut region: Region, care: &Region) -> Result<Region, Halt> {
        let mut has_grown: Vec<_> = region.iter().map(|set| !set.is_empty()).collect();
        while let Some(location) = has_grown.iter().rposition(|&has| has) {
            has_grown[location] = false;
            if let Some((steps, guard)) = &self.loops[location] {
                // A path may as well end at its first state in the region, so the guard need not hold there.
                let within = space.forest.intersection(&care[location], guard)?;
                let within = space.forest.union(&within, &region[location])?;
                region[location] = space.backward(&region[location], steps, &within)?;
            }
            for edge in self.edges.iter().filter(|edge| edge.to == location && edge.from != location) {
                let guarded = space.forest.intersection(&care[edge.from], &edge.guard)?;
                let sources = space.forest.preimage(&region[location], edge.rule(), &guarded)?;
                let more = space.forest.union(&region[edge.from], &sources)?;
                has_grown[edge.from] |= more != region[edge.from];
                region[edge.from] = more;
            }
        }
        Ok(region)
    }

    /// Adds the steps of a path within `care` to some point of the goal, which it returns. There must be one.
    pub fn walk(
        &self,
        space: &mut Space,
        start: &Point,
        care: &Region,
        goal: &Region,
        run: &mut Vec<Step>,
    ) -> Result<Point, Halt> {
        if space.forest.contains(&goal[start.0], &start.1) {
            return Ok(start.clone());
        }
        let (_, stages) = self.search(space, start, care, goal)?;
        let mut stage = &stages[stages.len() - 1];
        let mut ends = space.forest.intersection(&stage.reached, &goal[stage.location])?;
        let (mut pieces, mut end) = (Vec::new(), None);
        loop {
            let piece = self.within_stage(space, stage, care, &ends)?;
            end.get_or_insert((stage.location, piece.end));
            pieces.push(piece.steps);
            let Some((earlier, edge)) = stage.origin else { break };
            let (edge, mut state) = (&self.edges[edge], piece.start);
            stage = &stages[earlier];
            if let Some(steps) = &edge.steps {
                let sources = space.forest.intersection(&stage.reached, &edge.guard)?;
                let step = space.last_step(&sources, steps, &state)?;
                pieces.push(step.steps);
                state = step.start;
            }
            ends = space.forest.singleton(&state)?;
        }
        run.extend(pieces.into_iter().rev().flatten());
        Ok(end.expect("there is a stage"))
    }

    /// A run from a stage's seeds to one of these of its states.
    fn within_stage(&self, space: &mut Space, stage: &Stage, care: &Region, ends: &Set) -> Result<Run, Halt> {
        let at_once = space.forest.intersection(&stage.seeds, ends)?;
        match &self.loops[stage.location] {
            Some((steps, guard)) if at_once.is_empty() => {
                let within = space.forest.intersection(&care[stage.location], guard)?;
                let looping = space.forest.intersection(&stage.seeds, &within)?;
                space.run(&looping, steps, &within, ends)
            }
            _ => {
                let state = space.forest.pick(&at_once, &space.start);
                Ok(Run { start: state.clone(), steps: Vec::new(), end: state })
            }
        }
    }
}
