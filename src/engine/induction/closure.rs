//! Works backwards from the goal, forbidding cubes until no step leads into one from outside them all.
//!
//! If each cube is exactly the preimage of an earlier one, this unrolls the system: a cube at depth k
//! with a start in it is a run of k steps, and if depth k adds nothing, the property is k-inductive.
//! If each is guessed larger, far fewer are needed. A guess that turns out to have a reachable state
//! is pruned, and that state keeps it from being made again.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::cube::{self, Cube};
use super::database::{GroupId, Status};
use super::observations::{Observations, Sighting};
use super::samples::{Origin, UNKNOWN};
use super::solver::{Answer, Solver};
use super::symmetry::Symmetry;
use crate::engine::{Meter, Stopped, states};
use crate::kernel::proof::induction::{Invariant, Literal, System, TransitionId};
use crate::model::Network;

/// It gives up after so many doubts.
const MOST_DOUBTS: usize = 200;
/// More samples are taken when so many cubes have been pruned, and again at each fourfold.
const FIRST_PRUNED: usize = 32;

/// Why work on a system ended without an invariant.
pub enum Halt {
    /// This sample is in the goal.
    Reached(usize),
    /// Arithmetic could neither rule out this cube nor find a state in it.
    Undecided(Cube),
    /// It needs more cubes or longer ones than it was allowed.
    Spent,
    Stopped,
}

impl From<Stopped> for Halt {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

/// Why a cube cannot be forbidden.
enum Obstacle {
    Sample(usize),
    /// A guess would need too many literals, or has a doubt in it.
    TooWide,
    Pruning,
}

/// What is done about a state that leads into a forbidden cube.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The cube is given up.
    Prune,
    /// The preimage is forbidden too.
    Unroll,
    /// So is a larger cube without samples, and its images.
    Guess,
}

pub struct Closure<'a> {
    pub solver: Solver<'a>,
    pub observations: Observations<'a>,
    pub symmetry: Symmetry,
    pub mode: Mode,
    /// It has no cube, and uses what rules out the goal.
    goal: GroupId,
    /// The first cube of each group that was forbidden.
    known: FxHashMap<Cube, GroupId>,
    pub added: usize,
    /// The most cubes that it may add.
    allowance: usize,
    /// The most literals that a guess may have, and the doubts that this has caused.
    pub width: usize,
    doubts: usize,
    pub pruned: usize,
    /// The depth of the deepest cube so far.
    pub depth: usize,
}

impl<'a> Closure<'a> {
    pub fn new(network: &'a Network, system: System, meter: &'a Meter<'a>) -> Self {
        let observations = Observations::new(network, &system);
        let mut solver = Solver::new(system, meter);
        let goal = solver.database.store([], false);
        let (symmetry, known, added, pruned, depth) = <_>::default();
        Self {
            solver,
            observations,
            symmetry,
            mode: Mode::Unroll,
            goal,
            known,
            allowance: usize::MAX,
            width: usize::MAX,
            doubts: 0,
            added,
            pruned,
            depth,
        }
    }

    /// Assumes a cube unreachable, unless it is seen not to be. It is checked if a proof uses it.
    pub fn suppose(&mut self, cube: Cube) -> Option<GroupId> {
        let is_unseen = matches!(self.observations.sighting(&self.solver.system, &cube), Sighting::None);
        is_unseen.then(|| self.solver.database.add(&cube))
    }

    /// Gives up every cube that was not supposed.
    pub fn forget(&mut self) {
        for (_, id) in self.known.drain() {
            self.solver.database.retract(id);
        }
    }

    /// Those of the groups that are inductive together with what else is supposed.
    pub fn prune(&mut self, mut groups: Vec<GroupId>) -> Result<Vec<GroupId>, Halt> {
        let mode = std::mem::replace(&mut self.mode, Mode::Prune);
        loop {
            groups.retain(|&id| self.solver.database[id].status != Status::Retracted);
            if !self.round(&groups)? {
                self.mode = mode;
                return Ok(groups);
            }
        }
    }

    /// Goes on until there is an invariant, or until it has added so many cubes in all. Now and then
    /// it reports a cube that leads to the goal and is not ruled out yet.
    pub fn run(&mut self, most: usize, report: &mut dyn FnMut(&Self, &[Literal])) -> Result<Invariant, Halt> {
        let (mut next_report, mut next_walk) = (self.added + 1, 2 * self.pruned + FIRST_PRUNED);
        self.allowance = most;
        while self.round(&[self.goal])? {
            if self.added >= next_report {
                next_report = 2 * self.added;
                if let Some(cube) = self.doubt() {
                    report(self, &cube);
                }
            }
            if self.mode == Mode::Guess && self.pruned >= next_walk {
                next_walk *= 4;
                self.observations.search(&self.solver.system, self.solver.meter)?;
                self.walk()?;
            }
        }
        Ok(self.solver.database.invariant(&self.solver.system.space, &[self.goal]))
    }

    /// Takes more samples, and gives up the cubes that have one.
    pub fn walk(&mut self) -> Result<(), Stopped> {
        let Solver { system, database, meter, .. } = &mut self.solver;
        self.observations.walk(system, meter)?;
        for id in database.ids().filter(|&id| id != self.goal) {
            if matches!(database[id].status, Status::Open | Status::Inductive)
                && self.observations.samples.find(&system.space, &database.cube(database[id].cubes.start)).is_some()
            {
                database.retract(id);
            }
            meter.tick(16)?;
        }
        Ok(())
    }

    /// Of the cubes between the goal and the nearest open one, the second.
    fn doubt(&self) -> Option<Cube> {
        let database = &self.solver.database;
        let cone = database.cone(&[self.goal]);
        let open = cone.iter().position(|&(id, _)| database[id].status == Status::Open)?;
        let chain =
            std::iter::successors(Some(open), |&position| Some(cone[position].1)).take_while(|&position| position > 0);
        let chain: Vec<_> =
            chain.map(|position| &database[cone[position].0]).filter(|group| group.status != Status::Implied).collect();
        Some(database.cube(chain.get(chain.len().saturating_sub(2))?.cubes.start))
    }

    /// Checks the open groups that the roots rest on, and says whether there were any. It ends early
    /// where those that are pruned may have left many others without a use.
    fn round(&mut self, roots: &[GroupId]) -> Result<bool, Halt> {
        let cone = self.solver.database.cone(roots);
        self.solver.meter.tick(cone.len())?;
        let mut depths = vec![0; cone.len()];
        (roots.len()..cone.len()).for_each(|position| depths[position] = depths[cone[position].1] + 1);
        let is_open = |solver: &Solver, id| solver.database[id].status == Status::Open;
        let mut queue: VecDeque<_> =
            cone.iter().map(|one| one.0).zip(depths).filter(|one| is_open(&self.solver, one.0)).collect();
        let (has_work, pruned, mut checks) = (!queue.is_empty(), self.pruned, 0);
        while let Some((id, depth)) = queue.pop_front() {
            if !is_open(&self.solver, id) {
                continue;
            }
            self.depth = self.depth.max(depth);
            if self.check(id)? {
                checks += 1;
                let uses = self.solver.database[id].uses.iter();
                queue.extend(uses.filter(|&&used| is_open(&self.solver, used)).map(|&used| (used, depth + 1)));
                if checks > 8 + cone.len() / if self.pruned > pruned { 16 } else { 1 } {
                    break;
                }
            } else {
                self.pruned += 1;
                self.solver.database.retract(id).into_iter().for_each(|user| queue.push_front((user, 0)));
            }
        }
        Ok(has_work)
    }

    /// Makes a group inductive by forbidding more, or returns false if it must be given up.
    fn check(&mut self, id: GroupId) -> Result<bool, Halt> {
        let mut uses = Vec::new();
        if id == self.goal
            && let Some(Obstacle::Sample(sample)) =
                self.exclude(&[self.solver.system.space.goal()], false, &mut uses)?
        {
            return Err(Halt::Reached(sample));
        }
        for number in self.solver.database[id].cubes.clone() {
            let cube = self.solver.database.cube(number);
            if self.observations.samples.find(&self.solver.system.space, &cube).is_some() {
                return Ok(false);
            }
            for transition in cube::entering(&self.solver.system, &cube) {
                self.solver.meter.tick(cube.len() + self.solver.system.transitions[transition.index()].moves.len())?;
                let Some(before) = cube::preimage(&mut self.solver.system, &cube, transition) else { continue };
                match self.exclude(&before, true, &mut uses)? {
                    None => continue,
                    Some(Obstacle::Sample(sample)) => {
                        _ = self.observations.step(&self.solver.system, sample, transition)?
                    }
                    Some(Obstacle::TooWide) => self.add_doubt(&cube, transition)?,
                    Some(Obstacle::Pruning) => {}
                }
                return Ok(false);
            }
            // The images of this proof serve for the other cubes, if it uses only whole orbits.
            let database = &self.solver.database;
            if number == database[id].cubes.start && uses.iter().all(|&used| database[used].is_orbit) {
                break;
            }
            uses.sort_unstable();
            uses.dedup();
        }
        self.solver.database.justify(id, Status::Inductive, uses);
        Ok(true)
    }

    /// Keeps later guesses from the part of a cube that the solver's state leads into. The cube may
    /// well be unreachable, but for a reason that is hard to state, and other guesses may do without it.
    fn add_doubt(&mut self, cube: &[Literal], transition: TransitionId) -> Result<(), Halt> {
        let (system, mut after) = (&self.solver.system, self.solver.point.clone());
        states::apply(system, transition, &mut after, &mut Vec::new())?;
        let mut part = vec![UNKNOWN; after.len()];
        for Literal { var, values } in cube {
            let value = after.get(var.index()).filter(|&&value| values.contains(value)).ok_or(Halt::Spent)?;
            part[var.index()] = *value;
        }
        self.observations.samples.add(&part, Origin::Doubt);
        self.doubts += 1;
        if self.doubts < MOST_DOUBTS { Ok(()) } else { Err(Halt::Spent) }
    }

    /// Forbids cubes until the literals are refuted, and adds what that uses, unless something stands in the way.
    fn exclude(
        &mut self,
        literals: &[Literal],
        splits: bool,
        uses: &mut Vec<GroupId>,
    ) -> Result<Option<Obstacle>, Halt> {
        loop {
            let first_learned = self.solver.database.ids().count();
            let cube = match self.solver.solve(literals, splits)? {
                Answer::Open(_) if self.mode == Mode::Prune => return Ok(Some(Obstacle::Pruning)),
                Answer::Open(cube) => Some(cube),
                Answer::Hard => None,
                Answer::Refuted(groups) => {
                    uses.extend(groups);
                    return Ok(None);
                }
            };
            if splits && !self.symmetry.is_trivial() {
                // A proof that used what was just learned would have to be made again for every image.
                self.solver.database.ids().skip(first_learned).for_each(|id| _ = self.solver.database.retract(id));
            }
            match cube.map_or(Ok(Some(Obstacle::TooWide)), |cube| self.forbid(cube))? {
                None => {}
                Some(Obstacle::TooWide) if !splits => return Err(Halt::Spent),
                obstacle => return Ok(obstacle),
            }
        }
    }

    /// Forbids the cube or a larger one, unless something stands in the way.
    fn forbid(&mut self, cube: Cube) -> Result<Option<Obstacle>, Halt> {
        let Solver { system, database, meter, .. } = &mut self.solver;
        let (guess, id) = loop {
            match self.observations.sighting(system, &cube) {
                Sighting::Sample(sample) if self.observations.samples.is_doubt(sample) => {
                    return Ok(Some(Obstacle::TooWide));
                }
                Sighting::Sample(sample) => return Ok(Some(Obstacle::Sample(sample))),
                Sighting::Doubtful => return Err(Halt::Undecided(cube)),
                Sighting::None if self.added >= self.allowance => return Err(Halt::Spent),
                Sighting::None if self.mode != Mode::Guess => break (cube.clone(), database.store_one(&cube)),
                Sighting::None => meter.tick(self.observations.samples.count() / 16)?,
            }
            let guess = self.observations.generalised(system, &self.symmetry, cube.clone());
            if guess.len() > self.width {
                return Ok(Some(Obstacle::TooWide));
            }
            if self.observations.challenge(system, &guess, meter)? {
                continue;
            }
            let Some(orbit) = self.symmetry.orbit(&mut system.space, &guess, meter) else {
                break (guess.clone(), database.store_one(&guess));
            };
            let samples = &mut self.observations.samples;
            let (numbers, mut own) = (samples.numbers(&system.space, &orbit.literals), Vec::new());
            let seen = orbit.cubes.iter().enumerate().find_map(|(position, image)| {
                own.clear();
                own.extend(image.iter().map(|&literal| numbers[literal as usize]));
                Some((position, samples.matching(&own).next()?))
            });
            if let Some((position, sample)) = seen {
                let origin = if samples.is_doubt(sample) { Origin::Doubt } else { Origin::Image };
                samples.add(&self.symmetry.pulled_back(&system.space, &orbit, position, samples.state(sample)), origin);
                continue;
            }
            let ids: Vec<_> = orbit.literals.iter().map(|literal| database.propagator.number(literal)).collect();
            let images = orbit.cubes.iter().map(|image| image.iter().map(|&literal| ids[literal as usize]).collect());
            break (guess, database.store(images, true));
        };
        database.attach(id);
        self.added += 1;
        match self.known.insert(guess, id) {
            Some(earlier) if database[earlier].status != Status::Retracted => Err(Halt::Undecided(cube)),
            _ => Ok(None),
        }
    }
}
