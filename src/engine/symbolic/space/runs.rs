//! Runs of the network, from paths in the diagrams.

use std::rc::Rc;

use super::{Relation, Space};
use crate::engine::symbolic::diagram::{Changes, Forest, Halt, Set, State};
use crate::model::{Move, StateId, Step};

/// The work that the first search for a shortest path may take. One that fails quarters it for the next.
pub const PATIENCE: usize = if cfg!(test) { 1 << 8 } else { 1 << 22 };

pub struct Run {
    pub start: State,
    pub steps: Vec<Step>,
    pub end: State,
}

impl Space<'_> {
    /// A run within `care` from the set to `goal`, all of whose states must be reachable so. It is a
    /// shortest one if that is soon found.
    pub fn run(&mut self, set: &Set, relation: &Relation, care: &Set, goal: &Set) -> Result<Run, Halt> {
        let shortest = |forest: &mut Forest| forest.shortest_path(set, relation.step, care, goal, &self.start);
        let (start, changes) = match self.forest.attempt(self.patience, shortest)? {
            Some(path) => path,
            None => {
                self.patience /= 4;
                self.any_path(set, relation, care, self.forest.pick(goal, &self.start))?
            }
        };
        self.follow(start, &changes, relation)
    }

    fn any_path(
        &mut self,
        set: &Set,
        relation: &Relation,
        care: &Set,
        end: State,
    ) -> Result<(State, Vec<Changes>), Halt> {
        let running = self.running(set)?;
        if self.forest.contains(set, &end) {
            return Ok((end, Vec::new()));
        } else if end[self.top as usize] == 0 {
            return self.forest.path(&running, relation.safe, care, end);
        }
        let closed = self.forest.forward(&running, relation.safe, care)?;
        let before = self.forest.predecessor(&end, relation.failing, &closed)?;
        let last = Forest::changes(&before, &end);
        let (start, mut changes) = self.forest.path(&running, relation.safe, care, before)?;
        changes.push(last);
        Ok((start, changes))
    }

    /// One step from a state of the set to `end`. There must be one.
    pub fn last_step(&mut self, set: &Set, relation: &Relation, end: &[u32]) -> Result<Run, Halt> {
        let start = self.forest.predecessor(end, relation.step, set)?;
        let changes = Forest::changes(&start, end);
        self.follow(start, &[changes], relation)
    }

    /// One step from `start` into the set. There must be one.
    pub fn first_step(&mut self, start: &[u32], relation: &Relation, set: &Set) -> Result<Run, Halt> {
        let source = self.forest.singleton(start)?;
        let targets = self.forest.image(&source, relation.step, set)?;
        self.follow(start.to_vec(), &[Forest::changes(start, &self.forest.pick(&targets, start))], relation)
    }

    fn follow(&mut self, start: State, path: &[Changes], relation: &Relation) -> Result<Run, Halt> {
        let (mut before, mut after, mut steps) = (start.clone(), start.clone(), Vec::new());
        for changes in path {
            changes.iter().for_each(|&(level, value)| after[level as usize] = value);
            steps.push(self.step(&before, &after, changes, relation)?);
            changes.iter().for_each(|&(level, value)| before[level as usize] = value);
        }
        Ok(Run { start, steps, end: after })
    }

    /// A step of the relation that makes these changes.
    fn step(&mut self, before: &[u32], after: &[u32], changes: &Changes, relation: &Relation) -> Result<Step, Halt> {
        let encoding = Rc::clone(&self.layout.encoding);
        let writers = changes.iter().filter_map(|&(level, _)| encoding.writers.get(self.variable(level)?));
        let candidates: Vec<_> = match writers.min_by_key(|writers| writers.len()) {
            Some(writers) => writers.iter().filter_map(|&transition| relation.member(transition)).collect(),
            None => relation.members.to_vec(),
        };
        let fails = after[self.top as usize] == 1;
        for member in candidates {
            self.forest.work.tick(8)?;
            let transition = &encoding.net.transitions[member.transition];
            let mut rule = if fails { member.failing } else { member.safe };
            if !self.network.preferred.contains(transition.event) {
                rule = self.forest.rules.only_where(rule, self.preferred, false);
            }
            if self.forest.rules.relates(rule, before, after, changes.len() - usize::from(fails)) {
                let mut copies = transition.moves.iter().copied();
                let moves = self.network.participants(transition.event).iter().filter_map(|participant| {
                    let places = self.network.places_of(participant.automaton);
                    if !self.network.automaton(participant.automaton).is_single() {
                        return copies.next();
                    }
                    let level = self.level(encoding.readings[places.start].variable()?) as usize;
                    let to = if after[level] as usize == places.len() { StateId::ERROR } else { StateId(after[level]) };
                    Some(Move { from: StateId(before[level]), to })
                });
                return Ok(Step { event: transition.event, moves: moves.collect() });
            }
        }
        unreachable!("a member of the relation made the step")
    }
}
