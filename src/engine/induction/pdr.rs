//! Property-directed reachability (Bradley 2011; Eén, Mishchenko and Brayton 2011).
//!
//! A cube at level k has no state within k steps of a start. It is forbidden together with the literal
//! `selector <= k`, so a query that fixes the selector sees the cubes of that level and above.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::closure::{Closure, Halt};
use super::cube::{self, Cube};
use super::database::GroupId;
use super::observations::Sighting;
use super::solver::Answer;
use crate::kernel::proof::induction::{Literal, TransitionId, Values};

/// A cube from which the goal is reached.
struct Obligation {
    cube: Cube,
    /// The step from here, and the obligation that it leads into.
    next: Option<(TransitionId, usize)>,
}

pub struct Pdr<'a, 'b> {
    /// For its solver, whose other cubes must be invariant, and its samples.
    closure: &'b mut Closure<'a>,
    /// The cubes of each level that are at no higher one. Level 0 is the starts, and has none.
    levels: Vec<Vec<(Cube, GroupId)>>,
}

impl<'a, 'b> Pdr<'a, 'b> {
    pub fn new(closure: &'b mut Closure<'a>) -> Self {
        Self { closure, levels: vec![Vec::new(); 2] }
    }

    /// Returns cubes that are inductive together and rule out the goal. It reports each level's first
    /// state that leads to the goal.
    pub fn run(mut self, report: &mut dyn FnMut(&Closure, &[Literal])) -> Result<Vec<Cube>, Halt> {
        loop {
            let top = self.levels.len() - 1;
            self.closure.depth = top;
            while let Some(cube) = self.state(vec![self.closure.solver.system.space.goal()], top, false)? {
                if let Some(doubt) = self.block(cube, top)? {
                    report(self.closure, &doubt);
                }
            }
            self.levels.push(Vec::new());
            for level in 1..=top {
                for (cube, id) in self.levels[level].clone() {
                    if self.levels[level].iter().any(|own| own.1 == id) && self.predecessor(&cube, level)?.is_none() {
                        self.add(cube, level + 1);
                    }
                }
                if self.levels[level].is_empty() {
                    let cubes = self.levels.split_off(level).concat();
                    for (_, id) in self.levels.iter().flatten().chain(&cubes) {
                        self.closure.solver.database.retract(*id);
                    }
                    return Ok(cubes.into_iter().map(|(cube, _)| cube).collect());
                }
            }
        }
    }

    /// A cube in which the literals are true, with a state that the level allows.
    fn state(&mut self, mut literals: Vec<Literal>, level: usize, splits: bool) -> Result<Option<Cube>, Halt> {
        let solver = &mut self.closure.solver;
        if level == 0
            && !solver.system.may_start_in(literals.iter().filter(|one| !solver.system.space.is_marker(one.var)))
        {
            return Ok(None);
        }
        let level = level as i64;
        literals.extend([Literal::at_least(solver.selector, level), Literal::at_most(solver.selector, level)]);
        Ok(if let Answer::Open(cube) = solver.solve(&literals, splits && level > 0)? { Some(cube) } else { None })
    }

    /// A transition into the cube from outside it, and its preimage, with a state that the level allows.
    fn predecessor(&mut self, cube: &[Literal], level: usize) -> Result<Option<(TransitionId, Cube)>, Halt> {
        for literal in cube {
            let outside = self.closure.solver.system.space.negated(literal);
            for transition in self.closure.solver.system.entering(literal) {
                self.closure.solver.meter.tick(cube.len())?;
                let Some(mut before) = cube::preimage(&mut self.closure.solver.system, cube, transition) else {
                    continue;
                };
                before.push(outside.clone());
                if let Some(found) = self.state(before, level, true)? {
                    return Ok(Some((transition, found)));
                }
            }
        }
        Ok(None)
    }

    /// Rules out a cube of the goal up to this level. Returns its first predecessor, if it has one.
    fn block(&mut self, cube: Cube, top: usize) -> Result<Option<Cube>, Halt> {
        let mut obligations = vec![Obligation { cube, next: None }];
        let mut queue = BinaryHeap::from([(Reverse(top), 0)]);
        while let Some((Reverse(level), index)) = queue.pop() {
            let cube = obligations[index].cube.clone();
            match self.closure.observations.sighting(&self.closure.solver.system, &cube) {
                Sighting::Sample(sample) => return Err(self.follow(&obligations, index, sample)),
                Sighting::None if level > 0 => {}
                // The start that was thought to be there did not have the priority to move.
                Sighting::Doubtful | Sighting::None => return Err(Halt::Undecided(cube)),
            }
            let mut reached = level;
            if self.state(cube.clone(), level, false)?.is_some() {
                if let Some((transition, before)) = self.predecessor(&cube, level - 1)? {
                    queue.extend([(Reverse(level), index), (Reverse(level - 1), obligations.len())]);
                    obligations.push(Obligation { cube: before, next: Some((transition, index)) });
                    continue;
                }
                let cube = self.generalised(cube, level)?;
                while reached < top && self.predecessor(&cube, reached)?.is_none() {
                    reached += 1;
                }
                self.add(cube, reached);
            }
            if reached < top {
                queue.push((Reverse(reached + 1), index));
            }
        }
        Ok(obligations.into_iter().nth(1).map(|obligation| obligation.cube))
    }

    /// Takes the steps from a sample in an obligation to the goal.
    fn follow(&mut self, obligations: &[Obligation], mut index: usize, mut sample: usize) -> Halt {
        while let Some((transition, next)) = obligations[index].next {
            let Ok(after) = self.closure.observations.step(&self.closure.solver.system, sample, transition) else {
                return Halt::Stopped;
            };
            (sample, index) = (after, next);
        }
        Halt::Reached(sample)
    }

    /// Drops and widens literals for as long as nothing leads into the cube from the level below.
    fn generalised(&mut self, mut cube: Cube, level: usize) -> Result<Cube, Halt> {
        for index in (0..cube.len()).rev() {
            let shorter = [&cube[..index], &cube[index + 1..]].concat();
            if self.is_blocked(&shorter, level)? {
                cube = shorter;
            }
        }
        for index in 0..cube.len() {
            let space = &self.closure.solver.system.space;
            let (var, widest) =
                (cube[index].var, self.closure.observations.widened(space, &self.closure.symmetry, &cube, index));
            // If all the values are too many, it tries each half of them, and so on.
            let mut pending = vec![widest.values];
            for _ in 0..8 {
                let Some(values) = pending.pop().filter(|values| !values.is_within(&cube[index].values)) else {
                    continue;
                };
                let (space, mut wider) = (&self.closure.solver.system.space, cube.clone());
                let mut more = Vec::new();
                wider[index] = match (&values, &cube[index].values) {
                    (Values::Among(new), Values::Among(old)) => {
                        more.extend(new.iter().filter(|&value| !old.contains(value)));
                        space.among(var, new.iter().chain(old.iter()))
                    }
                    _ => Literal { var, values },
                };
                let halves: Vec<_> = more
                    .chunks(more.len().div_ceil(2).max(1))
                    .map(|half| space.among(var, half.iter().copied()).values)
                    .collect();
                if self.is_blocked(&wider, level)? {
                    cube = wider;
                } else if halves.len() > 1 {
                    pending.splice(..0, halves);
                }
            }
        }
        Ok(cube::normalised(&self.closure.solver.system.space, cube))
    }

    /// A cube with a sample is not worth a query, since it cannot be part of an invariant.
    fn is_blocked(&mut self, cube: &[Literal], level: usize) -> Result<bool, Halt> {
        let system = &self.closure.solver.system;
        let is_seen =
            self.closure.observations.samples.find(&system.space, cube).is_some() || system.may_start_in(cube.iter());
        Ok(!is_seen && self.predecessor(cube, level - 1)?.is_none())
    }

    /// Forbids a cube at a level, in place of those up to there that lie within it.
    fn add(&mut self, cube: Cube, level: usize) {
        let solver = &mut self.closure.solver;
        let is_within = |other: &Cube| {
            cube.iter().all(|own| other.iter().any(|one| one.var == own.var && one.values.is_within(&own.values)))
        };
        for cubes in &mut self.levels[..=level] {
            cubes.extract_if(.., |(other, _)| is_within(other)).for_each(|(_, id)| _ = solver.database.retract(id));
        }
        let id = solver.database.add(&[&cube[..], &[Literal::at_most(solver.selector, level as i64)]].concat());
        self.levels[level].push((cube, id));
        self.closure.added += 1;
    }
}
