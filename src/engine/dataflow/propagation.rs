//! The tuples of the constraints' values that can occur, if nothing else ever blocks a step.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::{Meter, Stopped};
use crate::kernel::proof::induction::{Literal, System, Term, TransitionId, Values, Var};

/// No integer is followed exactly beyond this.
const LARGEST_LIMIT: i64 = 1 << 16;

/// The variables that are followed.
pub struct Constraints {
    /// The phase comes first.
    vars: Vec<Var>,
    positions: FxHashMap<Var, usize>,
    /// In a tuple, an integer that is this far from 0 stands for all that are as far or further.
    limit: i64,
}

impl Constraints {
    /// The property alone.
    pub fn new(system: &System) -> Self {
        let mut constraints = Self { vars: Vec::new(), positions: FxHashMap::default(), limit: 2 };
        constraints.add(&[system.space.phase()]);
        constraints
    }

    pub fn count(&self) -> usize {
        self.vars.len() - 1
    }

    pub fn contains(&self, var: Var) -> bool {
        self.positions.contains_key(&var)
    }

    /// Follows these too. With none, it follows the integers further, or returns false if it cannot.
    pub fn add(&mut self, vars: &[Var]) -> bool {
        for &var in vars {
            self.positions.insert(var, self.vars.len());
            self.vars.push(var);
        }
        if vars.is_empty() {
            self.limit *= 2;
        }
        self.limit <= LARGEST_LIMIT
    }

    /// The transitions that may change a constraint.
    pub fn changing(&self, system: &System) -> FxHashSet<TransitionId> {
        let moves = self
            .vars
            .iter()
            .flat_map(|var| system.moves_of.get(var.index()))
            .flatten()
            .map(|id| &system.moves[id.index()]);
        let moving = moves.filter(|moves| !moves.is_idle).flat_map(|moves| &moves.transitions);
        moving.chain(self.vars.iter().flat_map(|var| &system.updaters[var.index()])).copied().collect()
    }

    /// The integers that the values from `low` to `high` in a tuple stand for.
    fn span(&self, low: i64, high: i64) -> (i64, i64) {
        (if low <= -self.limit { i64::MIN } else { low }, if high >= self.limit { i64::MAX } else { high })
    }
}

type Tuple = Rc<[i64]>;

pub struct Propagation<'a> {
    system: &'a System,
    constraints: &'a Constraints,
    /// The transitions that change a constraint, in classes that the constraints cannot tell apart.
    classes: Vec<Vec<TransitionId>>,
    /// Each with the earlier tuple and the class that first led to it.
    tuples: Vec<(Tuple, Option<(usize, usize)>)>,
    seen: FxHashSet<Tuple>,
}

impl<'a> Propagation<'a> {
    pub fn new(system: &'a System, constraints: &'a Constraints) -> Self {
        let is_seen =
            |var: Var| constraints.contains(var) || system.space.is_marker(var) || system.space.sum(var).is_some();
        let view = |id: &TransitionId| {
            let transition = &system.transitions[id.index()];
            let moves = transition.moves.iter().filter(|moves| is_seen(system.moves[moves.index()].var));
            let updates = transition.updates.iter().filter(|update| is_seen(update.var));
            let updates = updates.map(|update| (update.var, &update.sources, update.change));
            (
                moves.collect_vec(),
                transition.guard.iter().filter(|one| is_seen(one.var)).collect_vec(),
                updates.collect_vec(),
            )
        };
        let classes = constraints.changing(system).into_iter().sorted().into_group_map_by(view).into_values().sorted();
        Self { system, constraints, classes: classes.collect(), tuples: Vec::new(), seen: FxHashSet::default() }
    }

    pub fn tuple_count(&self) -> usize {
        self.tuples.len()
    }

    /// Goes breadth first to the fixed point, or returns a path that may end in the goal: for each
    /// step, the transitions that could take it.
    pub fn run(&mut self, meter: &Meter) -> Result<Option<Vec<Vec<TransitionId>>>, Stopped> {
        let (system, vars) = (self.system, &self.constraints.vars);
        let firsts = vars.iter().map(|&var| match (system.initial[var.index()], system.space.size(var)) {
            (_, Some(_)) => 0..=0,
            (Some(first), None) => self.stored(first.into())..=self.stored(first.into()),
            (None, None) => 0..=self.constraints.limit,
        });
        for tuple in firsts.multi_cartesian_product() {
            meter.tick(vars.len())?;
            if system.may_start_in(self.literals(&tuple).iter()) {
                self.add(&tuple, None);
            }
        }
        let (mut next, goal) = (0, system.space.goal());
        while let Some((tuple, _)) = self.tuples.get(next).cloned() {
            if self.may_hold(&goal, &tuple) {
                let steps = std::iter::successors(self.tuples[next].1, |&(parent, _)| self.tuples[parent].1);
                return Ok(Some(
                    steps.map(|(_, class)| self.classes[class].clone()).collect_vec().into_iter().rev().collect(),
                ));
            }
            for class in 0..self.classes.len() {
                let id = self.classes[class][0];
                if system.guard(id).all(|literal| self.may_hold(literal, &tuple)) {
                    self.successors(id, &tuple).iter().for_each(|after| self.add(after, Some((next, class))));
                }
            }
            meter.tick(1 + self.classes.len())?;
            next += 1;
        }
        Ok(None)
    }

    fn add(&mut self, tuple: &[i64], origin: Option<(usize, usize)>) {
        if !self.seen.contains(tuple) {
            let tuple = Tuple::from(tuple);
            self.seen.insert(Rc::clone(&tuple));
            self.tuples.push((tuple, origin));
        }
    }

    /// An integer as a tuple has it.
    fn stored(&self, value: i128) -> i64 {
        value.clamp((-self.constraints.limit).into(), self.constraints.limit.into()) as i64
    }

    fn domain(&self, var: Var, tuple: &[i64]) -> Values {
        let space = &self.system.space;
        match self.constraints.positions.get(&var).map(|&position| tuple[position]) {
            None => space.domain(var),
            Some(value) if space.size(var).is_some() => space.among(var, [value as u32]).values,
            Some(value) => {
                let (low, high) = self.constraints.span(value, value);
                Values::Between(low, high)
            }
        }
    }

    fn may_hold(&self, literal: &Literal, tuple: &[i64]) -> bool {
        let space = &self.system.space;
        if let Some((_, formula)) = self.system.markers.iter().find(|(marker, _)| marker.var == literal.var) {
            formula.holds_if(&|literal| self.may_hold(literal, tuple))
        } else if space.sum(literal.var).is_some() {
            let (terms, least) = space.comparison(literal);
            space.most(&terms, 1, &|var| self.domain(var, tuple)).is_none_or(|most| most >= least)
        } else if space.size(literal.var).is_some() {
            self.constraints
                .positions
                .get(&literal.var)
                .is_none_or(|&position| literal.values.contains(tuple[position]))
        } else {
            self.domain(literal.var, tuple).meets(&literal.values)
        }
    }

    /// There are several only where an integer's new value depends on one that is not known exactly.
    fn successors(&self, id: TransitionId, tuple: &[i64]) -> Vec<Vec<i64>> {
        let (space, transition) = (&self.system.space, &self.system.transitions[id.index()]);
        let mut after = tuple.to_vec();
        for moves in transition.moves.iter().map(|moves| &self.system.moves[moves.index()]) {
            if let Some(&position) = self.constraints.positions.get(&moves.var) {
                after[position] = moves.target(tuple[position] as u32).expect("the guard is true").into();
            }
        }
        let mut all = vec![after];
        for update in &transition.updates {
            let Some(&position) = self.constraints.positions.get(&update.var) else { continue };
            let sources = update.sources.iter().dedup_with_count();
            let terms = sources.map(|(times, &var)| Term { var, value: 0, weight: times as i128 }).collect_vec();
            let [low, high] = [-1, 1].map(|sign| {
                let most = space.most(&terms, sign, &|var| self.domain(var, tuple));
                self.stored(most.map_or(sign * i128::MAX, |most| sign * most + update.change))
            });
            let values = (low..=high).filter(|&value| space.domain(update.var).contains(value));
            let with = |(mut tuple, value): (Vec<i64>, i64)| {
                tuple[position] = value;
                tuple
            };
            all = all.into_iter().cartesian_product(values).map(with).collect();
        }
        all
    }

    /// What says that the first constraints have these values.
    fn literals(&self, values: &[i64]) -> Vec<Literal> {
        let own = self.constraints.vars.iter().zip(values);
        own.flat_map(|(&var, &value)| match self.system.space.size(var) {
            Some(_) => vec![self.system.space.among(var, [value as u32])],
            None => self.between(var, value, value),
        })
        .collect()
    }

    fn between(&self, var: Var, low: i64, high: i64) -> Vec<Literal> {
        let (low, high) = self.constraints.span(low, high);
        let ends = [Literal::at_least(var, low), Literal::at_most(var, high)];
        ends.into_iter().filter(|end| end.values != Values::ANY_INTEGER).collect()
    }

    /// Cubes that hold all the tuples that were not met: for each beginning of one that was, the
    /// values that never come next.
    pub fn complement(&self) -> Vec<Vec<Literal>> {
        let (space, limit, mut cubes) = (&self.system.space, self.constraints.limit, Vec::new());
        let tuples = self.tuples.iter().map(|(tuple, _)| &tuple[..]).sorted_unstable().collect_vec();
        for (depth, &var) in self.constraints.vars.iter().enumerate() {
            for alike in tuples.chunk_by(|left, right| left[..depth] == right[..depth]) {
                let next = alike.iter().map(|tuple| tuple[depth]).dedup();
                let gaps = match space.domain(var) {
                    Values::Among(all) if all.count() as usize == next.clone().count() => Vec::new(),
                    Values::Among(_) => vec![vec![space.negated(&space.among(var, next.map(|value| value as u32)))]],
                    Values::Between(least, _) => {
                        let ends = [least.max(-limit) - 1].into_iter().chain(next).chain([limit + 1]).tuple_windows();
                        ends.filter(|(low, high)| high - low > 1)
                            .map(|(low, high)| self.between(var, low + 1, high - 1))
                            .collect()
                    }
                };
                cubes.extend(gaps.into_iter().map(|gap| [self.literals(&alike[0][..depth]), gap].concat()));
            }
        }
        cubes
    }
}
