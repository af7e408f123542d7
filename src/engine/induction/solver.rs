//! Looks for a state that satisfies some literals and is in no forbidden cube.
//!
//! It is conflict-driven clause learning on variables with many values: a decision fixes a value, and
//! a learned cube has for each variable all the values that the conflict did not need ruled out.

use std::collections::BTreeMap;

use super::cube::Cube;
use super::database::{Database, GroupId, Status};
use super::theory;
use crate::engine::states;
use crate::engine::{Meter, Stopped};
use crate::kernel::proof::induction::{CubeId, Formula, Literal, System, Values, Var};

pub enum Answer {
    /// Propagation from these groups refutes the literals.
    Refuted(Vec<GroupId>),
    /// A cube without markers in which the literals are true, and which is not all forbidden.
    Open(Cube),
    /// It ran out of patience. The point has a state that propagation does not refute.
    Hard,
}

/// By position in the trail, what that change is needed to make true.
type Needs = BTreeMap<usize, Values>;

pub struct Solver<'a> {
    pub system: System,
    pub database: Database,
    pub meter: &'a Meter<'a>,
    pub conflicts: u64,
    /// The most conflicts that one query may take, if it has no marker or sum.
    pub patience: u64,
    /// By basic variable, the value to try first. After an open answer it is the state that was found.
    pub point: Vec<i64>,
    /// The basic variables; those of recent conflicts come first.
    order: Vec<Var>,
    /// Where each level begins in the trail. The first has the assumptions, and each other a decision.
    levels: Vec<usize>,
    /// A variable that literals use as a switch, and that is no part of a state.
    pub selector: Var,
    /// Cubes that arithmetic or a formula rules out, to be attached once nothing is assumed.
    unattached: Vec<GroupId>,
}

impl<'a> Solver<'a> {
    pub fn new(mut system: System, meter: &'a Meter<'a>) -> Self {
        let selector = system.space.number(Vec::new());
        let database = Database::new(&system.space);
        let point = system.initial.iter().map(|first| first.unwrap_or(0)).collect();
        let order = (0..system.space.basic_count()).map(Var::new).filter(|&var| !system.space.is_marker(var)).collect();
        let (levels, unattached) = <_>::default();
        let mut solver = Self {
            system,
            database,
            meter,
            conflicts: 0,
            patience: u64::MAX,
            point,
            order,
            levels,
            selector,
            unattached,
        };
        for cube in theory::clauses(&solver.system) {
            let id = solver.database.add(&cube);
            solver.database.justify(id, Status::Implied, Vec::new());
        }
        solver
    }

    /// With `splits`, an open answer has the states of automata in place of sums over them.
    pub fn solve(&mut self, literals: &[Literal], splits: bool) -> Result<Answer, Stopped> {
        let answer = self.search(literals, splits);
        self.backtrack(0);
        self.database.settle();
        for id in std::mem::take(&mut self.unattached) {
            self.database.attach(id);
        }
        answer
    }

    fn backtrack(&mut self, level: usize) {
        if let Some(&start) = self.levels.get(level) {
            self.database.propagator.undo(start);
            self.levels.truncate(level);
        }
    }

    fn search(&mut self, literals: &[Literal], splits: bool) -> Result<Answer, Stopped> {
        let (mut next, space) = (0, &self.system.space);
        let is_plain = literals.iter().all(|literal| !space.is_marker(literal.var) && space.sum(literal.var).is_none());
        let last_conflict = if is_plain { self.conflicts.saturating_add(self.patience) } else { u64::MAX };
        loop {
            let propagator = &mut self.database.propagator;
            let conflict = propagator.propagate();
            self.meter.tick(1 + std::mem::take(&mut propagator.visits) / 8)?;
            let mut needs = Needs::new();
            let uses = if let Some(cube) = conflict {
                self.need_cube(cube, &mut needs);
                vec![self.database.owner(cube)]
            } else if self.levels.is_empty() {
                self.levels.push(propagator.trail().len());
                let Some(failed) = literals.iter().find(|literal| !propagator.assume(literal)) else { continue };
                self.need(&self.system.space.negated(failed), &mut needs);
                Vec::new()
            } else if let Some(decision) = self.decision(&mut next, literals) {
                if self.conflicts >= last_conflict {
                    for (var, value) in (0..).map(Var).zip(&mut self.point) {
                        *value = nearest(self.database.propagator.domain(var), *value);
                    }
                    return Ok(Answer::Hard);
                }
                self.levels.push(self.database.propagator.trail().len());
                assert!(self.database.propagator.assume(&decision), "a decision is possible");
                continue;
            } else if let Some(cube) = theory::conflict(&self.system, &self.database.propagator, &self.point) {
                cube.iter().for_each(|literal| self.need(literal, &mut needs));
                let id = self.database.store_one(&cube);
                self.database.justify(id, Status::Implied, Vec::new());
                self.unattached.push(id);
                vec![id]
            } else {
                let Self { system, database, point, selector, .. } = self;
                let own = literals.iter().filter(|literal| literal.var != *selector);
                return Ok(Answer::Open(theory::implicant(system, &database.propagator, point, own, splits)));
            };
            self.conflicts += 1;
            next = 0;
            if let Some(uses) = self.analyse(needs, uses) {
                return Ok(Answer::Refuted(uses));
            }
        }
    }

    /// The next literal to try, from this position in the order on. Each agrees with the point, which
    /// is moved into the domains on the way.
    fn decision(&mut self, next: &mut usize, assumed: &[Literal]) -> Option<Literal> {
        let (space, propagator) = (&self.system.space, &self.database.propagator);
        let is_open = |literal: &&Literal| !propagator.is_true(literal) && !propagator.is_false(literal);
        let agreeing = |literal: &Literal, value| {
            if literal.values.contains(value) { literal.clone() } else { space.negated(literal) }
        };
        while let Some(&var) = self.order.get(*next) {
            let value = &mut self.point[var.index()];
            *value = nearest(propagator.domain(var), *value);
            match propagator.domain(var) {
                Values::Among(set) => {
                    if set.count() > 1 {
                        return Some(space.among(var, [*value as u32]));
                    }
                }
                Values::Between(..) => {
                    if let Some(literal) = propagator.watched(var).find(is_open) {
                        return Some(agreeing(literal, *value));
                    }
                }
            }
            *next += 1;
        }
        // A watch may have moved to an integer that was passed, and the sums come last anyway.
        let integers = (space.finite_count()..)
            .map(Var::new)
            .take_while(|&var| var.index() < space.basic_count() || space.sum(var).is_some());
        let watched =
            integers.filter(|&var| var != self.selector).flat_map(|var| propagator.watched(var)).find(is_open);
        let mut formulas = self.system.markers.iter().filter(|(marker, _)| assumed.contains(marker));
        let literal = watched.or_else(|| formulas.find_map(|(_, formula)| find_literal(formula, &is_open)))?;
        *next = if literal.var.index() < space.basic_count() { 0 } else { *next };
        Some(agreeing(literal, states::value(space, literal.var, |var| self.point[var])))
    }

    /// Notes the changes that made a literal true.
    fn need(&self, literal: &Literal, needs: &mut Needs) {
        let propagator = &self.database.propagator;
        let (mut after, mut position) = (propagator.domain(literal.var), propagator.latest(literal.var));
        while let Some(index) = position {
            let change = &propagator.trail()[index as usize];
            if !change.before.is_within(&literal.values) {
                let part = match &literal.values {
                    Values::Between(..) => after.is_within(&literal.values).then(|| literal.values.clone()),
                    Values::Among(_) => {
                        let removed = change.before.without(after).without(&literal.values);
                        removed.meets(&removed).then(|| self.system.space.domain(literal.var).without(&removed))
                    }
                };
                if let Some(part) = part {
                    needs.entry(index as usize).and_modify(|known| *known = known.and(&part)).or_insert(part);
                }
            }
            (after, position) = (&change.before, change.previous);
        }
    }

    /// The same for the true literals of a cube, which are all but the one that it denied.
    fn need_cube(&self, cube: CubeId, needs: &mut Needs) {
        let propagator = &self.database.propagator;
        for literal in propagator.cube(cube).iter().map(|&id| propagator.literal(id)) {
            if propagator.is_true(literal) {
                self.need(literal, needs);
            }
        }
    }

    /// Replaces the latest need by those of its cause.
    fn resolve(&self, needs: &mut Needs, uses: &mut Vec<GroupId>) {
        let (index, _) = needs.pop_last().expect("there is a need");
        if let Some(cause) = self.database.propagator.trail()[index].cause {
            uses.push(self.database.owner(cause));
            self.need_cube(cause, needs);
        }
    }

    /// Learns a cube at the first unique implication point and jumps back. If the conflict needs no
    /// decision, it returns the groups that it rests on.
    fn analyse(&mut self, mut needs: Needs, mut uses: Vec<GroupId>) -> Option<Vec<GroupId>> {
        let levels = &self.levels;
        let level = |index: usize| levels.partition_point(|&start| start <= index);
        let mut involved = Vec::new();
        loop {
            let mut latest = needs.keys().rev().copied();
            let Some(last) = latest.next() else { return Some(uses) };
            if level(last) > 1 {
                involved.push(self.database.propagator.trail()[last].var);
                if latest.next().is_none_or(|other| level(other) < level(last)) {
                    break;
                }
            }
            self.resolve(&mut needs, &mut uses);
        }
        let kept = needs.split_off(&levels[0]);
        while !needs.is_empty() {
            self.resolve(&mut needs, &mut uses);
        }
        // The latest two literals come first, to be watched.
        let (mut learned, mut back) = (Vec::<Literal>::new(), 0);
        for (index, values) in kept.into_iter().rev() {
            let var = self.database.propagator.trail()[index].var;
            let is_upper = |values: &Values| matches!(values, Values::Between(i64::MIN, _));
            match learned.iter_mut().find(|known| known.var == var && is_upper(&known.values) == is_upper(&values)) {
                Some(known) => known.values = known.values.and(&values),
                None => {
                    back = if learned.len() == 1 { level(index) } else { back };
                    learned.push(Literal { var, values });
                }
            }
        }
        involved.extend(learned.iter().map(|literal| literal.var));
        involved.sort_unstable();
        self.order.sort_by_key(|var| involved.binary_search(var).is_err());
        self.backtrack(back);
        let id = self.database.store_one(&learned);
        self.database.justify(id, Status::Implied, uses);
        let cube = CubeId::new(self.database[id].cubes.start);
        assert!(self.database.propagator.attach(cube), "the first literal is open again");
        None
    }
}

fn nearest(domain: &Values, value: i64) -> i64 {
    match domain {
        Values::Among(set) if set.contains(value as u32) => value,
        Values::Among(set) => set.iter().next().expect("no domain is empty").into(),
        Values::Between(low, high) => value.clamp(*low, *high),
    }
}

fn find_literal<'a>(formula: &'a Formula, is_wanted: &impl Fn(&&'a Literal) -> bool) -> Option<&'a Literal> {
    match formula {
        Formula::Literal(literal) => Some(literal).filter(is_wanted),
        Formula::All(parts) | Formula::Any(parts) => parts.iter().find_map(|part| find_literal(part, is_wanted)),
    }
}
