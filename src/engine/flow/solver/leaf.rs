//! What the search does once every clause has a true literal: only rows and bounds are left.

use std::time::Duration;

use super::divisibility::indivisible_sum;
use super::log::{Log, Record};
use super::propagator::{Propagator, Reason};
use super::rational::{as_integer, floor};
use super::relaxation::{Relaxation, Relaxed, RowSet};
use crate::engine::Budget;
use crate::kernel::ilp::{LIMIT, Literal, Meaning, Origin, Program, Var, View};
use crate::kernel::proof::{Argument, Combination, Ray};

/// Below this many entries the whole relaxation is as quick as a part of it.
const SMALL_PROGRAM: usize = 3000;
/// Of the leaves with only flows left fractional, one in so many gets a divisibility test.
const DIVISIBILITY_PERIOD: u64 = 6;

pub enum Leaf {
    Solution(Vec<i64>),
    Branch(Literal),
    Conflict(Reason),
    /// A stored clause that every solution must satisfy.
    Learned(u32),
    Interrupted,
    Undecided,
}

/// The linear programs, and what they have shown so far.
pub struct Relaxations {
    tokens: Relaxation,
    whole: Relaxation,
    /// Leaves in a row that the token relaxation failed to refute.
    token_misses: u32,
    /// The last point of the whole relaxation.
    point: Vec<f64>,
    fractional_leaves: u64,
    use_divisibility: bool,
    pub saw_unbounded: bool,
}

impl Relaxations {
    pub fn new(use_divisibility: bool) -> Self {
        Self {
            tokens: Relaxation::new(RowSet::Tokens),
            whole: Relaxation::new(RowSet::Whole),
            token_misses: 0,
            point: Vec::new(),
            fractional_leaves: 0,
            use_divisibility,
            saw_unbounded: false,
        }
    }

    /// The time in the simplex since the last call.
    pub fn take_time(&mut self) -> Duration {
        std::mem::take(&mut self.tokens.time) + std::mem::take(&mut self.whole.time)
    }

    pub fn agrees_with(&self, literal: Literal) -> bool {
        self.point
            .get(literal.view.var().index())
            .is_some_and(|&value| floor(signed(literal.view, value)) >= literal.bound)
    }

    pub fn rounded_up(&self) -> Vec<i64> {
        self.point.iter().map(|&value| -floor(-value)).collect()
    }

    fn is_token_relaxation_useful(&self, program: &Program) -> bool {
        let entries = |row_set: RowSet| {
            program.rows.iter().filter(|row| row_set.includes(program, row)).map(|row| row.terms.len()).sum::<usize>()
        };
        self.token_misses < 4
            && program.rows.iter().any(|row| row.origin == Origin::Derived)
            && entries(RowSet::Whole) > SMALL_PROGRAM
    }
}

fn signed(view: View, value: f64) -> f64 {
    if view.is_negative() { -value } else { value }
}

/// A node of the search, as the relaxations see it.
pub struct Node<'a> {
    pub bounds: &'a mut Propagator,
    pub log: &'a mut Log,
    pub relaxations: &'a mut Relaxations,
}

impl Node<'_> {
    pub fn leaf(&mut self, program: &Program, raised: &mut Option<View>, budget: &Budget) -> Leaf {
        if !budget.proceed() {
            return Leaf::Interrupted;
        }
        if raised.is_none()
            && let Some(values) = self.least_solution(program)
        {
            return Leaf::Solution(values);
        }
        if self.relaxations.is_token_relaxation_useful(program) {
            self.relaxations.token_misses += 1;
            if let Relaxed::Refuted(ray, sum) = self.relaxations.tokens.solve(program, self.bounds, None, budget) {
                self.relaxations.token_misses = 0;
                return Leaf::Conflict(self.refuted(ray, &sum));
            }
        }
        match self.relaxations.whole.solve(program, self.bounds, None, budget) {
            Relaxed::Feasible(point) => self.relaxations.point = point,
            Relaxed::Refuted(ray, sum) => return Leaf::Conflict(self.refuted(ray, &sum)),
            Relaxed::Interrupted => return Leaf::Interrupted,
            Relaxed::Unbounded | Relaxed::Undecided => return Leaf::Undecided,
        }
        if let Some(aim) = raised.take().and_then(|view| self.aim(program, view, budget)) {
            return Leaf::Branch(aim);
        }
        self.round(program)
    }

    /// Asks the token relaxation before the clauses are satisfied, with the rows that they imply. One
    /// ray can then refute all the cases of a wide disjunction.
    pub fn refute_early(&mut self, program: &Program, iterations: usize, budget: &Budget) -> Option<Reason> {
        self.relaxations.tokens.include_clauses(self.log.first_clauses);
        let relaxed = self.relaxations.tokens.solve_within(iterations, program, self.bounds, None, budget);
        if let Relaxed::Refuted(ray, sum) = relaxed { Some(self.refuted(ray, &sum)) } else { None }
    }

    /// Many programs are settled by propagation: every flow at its lower bound is a solution.
    fn least_solution(&self, program: &Program) -> Option<Vec<i64>> {
        let mut values: Vec<_> =
            (0..program.columns.len()).map(|index| self.bounds.least_value(Var::new(index))).collect();
        for row in &program.rows {
            let Some(defined) = row.defines else { continue };
            values[defined.index()] = 0;
            let sign = row.terms.iter().find(|&&(var, _)| var == defined)?.1;
            let value = i64::try_from((i128::from(row.rhs) - activity(&row.terms, &values)) * i128::from(sign)).ok();
            values[defined.index()] = value.filter(|&value| self.is_allowed(defined, value))?;
        }
        self.is_solution(program, &values).then_some(values)
    }

    fn is_allowed(&self, var: Var, value: i64) -> bool {
        (-LIMIT..=LIMIT).contains(&value)
            && !self.bounds.is_true(var.at_least(value + 1))
            && !self.bounds.is_true(var.at_most(value - 1))
    }

    fn is_solution(&self, program: &Program, values: &[i64]) -> bool {
        values.iter().enumerate().all(|(index, &value)| self.is_allowed(Var::new(index), value))
            && program.rows.iter().all(|row| {
                let excess = activity(&row.terms, values) - i128::from(row.rhs);
                excess == 0 || (excess < 0 && !row.is_equation)
            })
    }

    fn refuted(&mut self, ray: Ray, sum: &Combination) -> Reason {
        let terms = sum.terms.iter().map(|&(var, weight)| (View::signed(var, weight < 0), weight.abs()));
        let premises = self.bounds.excess_premises(terms, sum.rhs, self.bounds.now());
        let (roots, decided): (Vec<_>, Vec<_>) =
            premises.into_iter().partition(|&(index, _)| index < self.bounds.root_length());
        let clause = self.bounds.store(decided.into_iter().map(|(_, literal)| !literal).collect());
        let roots = roots.into_iter().map(|(index, _)| index).collect();
        self.log.push(self.bounds, Record::Learned { clause, by: Argument::Farkas(ray), roots });
        Reason::Clause(clause)
    }

    /// The highest value to ask of a view. If there is no limit, a value so far off that the cycle
    /// behind it shows in the solution, to be replayed or refined away.
    fn aim(&mut self, program: &Program, view: View, budget: &Budget) -> Option<Literal> {
        let reached = floor(signed(view, self.relaxations.point[view.var().index()]));
        let aim = match self.relaxations.whole.solve(program, self.bounds, Some(view), budget) {
            Relaxed::Feasible(point) => floor(signed(view, point[view.var().index()])),
            Relaxed::Unbounded => {
                self.relaxations.saw_unbounded = true;
                reached + reached.abs().clamp(1000, 1 << 40)
            }
            _ => return None,
        };
        Some(view.at_least(aim)).filter(|&literal| aim > reached && self.bounds.is_open(literal))
    }

    /// Turns the relaxation's point into a solution, or splits on a fractional variable.
    fn round(&mut self, program: &Program) -> Leaf {
        let point = &self.relaxations.point;
        let integers: Vec<_> = point.iter().map(|&value| as_integer(value)).collect();
        let below = |index: usize| Var::new(index).at_most(floor(point[index]));
        let fractional =
            (0..point.len()).filter(|&index| integers[index].is_none() && self.bounds.is_open(below(index)));
        // Tokens have few values, so splitting on them ends. Splitting on flows may not.
        let is_flow = |index: usize| matches!(program.columns[index].meaning, Meaning::Flow { .. });
        let is_unbounded = |index: usize| !self.bounds.is_true(Var::new(index).at_most(LIMIT));
        // Putting a process in its likeliest state settles all its other states at once.
        let unlikeliness = |index: usize| if is_unbounded(index) { 0 } else { floor(-1e6 * point[index].fract()) };
        let Some(index) = fractional.min_by_key(|&index| (is_unbounded(index), is_flow(index), unlikeliness(index)))
        else {
            let values: Option<Vec<_>> = integers.into_iter().collect();
            // Under a huge coefficient, a speck that passes for nothing can matter.
            let speck = (0..point.len()).find(|&index| point[index].fract() > 0.0 && self.bounds.is_open(below(index)));
            let split = speck.map_or(Leaf::Undecided, |index| Leaf::Branch(!below(index)));
            return values.filter(|values| self.is_solution(program, values)).map_or(split, Leaf::Solution);
        };
        let (split, is_endless) = (below(index), is_unbounded(index));
        if is_endless {
            self.relaxations.fractional_leaves += 1;
            if self.relaxations.use_divisibility
                && self.relaxations.fractional_leaves % DIVISIBILITY_PERIOD == 2
                && let Some(clause) = self.divide(program, &integers)
            {
                return Leaf::Learned(clause);
            }
        }
        Leaf::Branch(if is_endless { split } else { !split })
    }

    /// Stores a clause if the equations have no integer solution with the fixed variables as they are,
    /// or else with the bounded ones as the relaxation has them.
    fn divide(&mut self, program: &Program, integers: &[Option<i64>]) -> Option<u32> {
        let vars = || (0..program.columns.len()).map(Var::new);
        let fixed: Vec<_> = vars().map(|var| self.bounds.value(var)).collect();
        let bounded: Vec<_> =
            vars().map(|var| integers[var.index()].filter(|_| self.bounds.is_true(var.at_most(LIMIT)))).collect();
        let (clause, multipliers) = indivisible_sum(program, &fixed).or_else(|| indivisible_sum(program, &bounded))?;
        let clause = self.bounds.store(clause);
        self.log
            .push(self.bounds, Record::Learned { clause, by: Argument::Divisibility(multipliers), roots: Vec::new() });
        Some(clause)
    }
}

fn activity(terms: &[(Var, i64)], values: &[i64]) -> i128 {
    terms.iter().map(|&(var, weight)| i128::from(weight) * i128::from(values[var.index()])).sum()
}
