//! Some of a program's rows over the reals, kept in step with the search's bounds.

use std::ops::Range;
use std::time::Duration;

use super::propagator::Propagator;
use super::rational::integer_ray;
use super::simplex::{Lp, LpColumn, LpRow, LpStatus};
use crate::engine::Budget;
use crate::kernel::ilp::{ClauseId, Meaning, NO_BOUND, Origin, Program, Row, RowId, Var, View};
use crate::kernel::proof::{Combination, Constraint, Ray};

/// Which rows a relaxation holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowSet {
    /// Those about tokens alone, invariants included: far smaller, and often enough to refute.
    Tokens,
    /// All that do not follow from others.
    Whole,
}

impl RowSet {
    pub fn includes(self, program: &Program, row: &Row) -> bool {
        match self {
            Self::Tokens => {
                !row.terms.iter().any(|(var, _)| matches!(program.columns[var.index()].meaning, Meaning::Flow { .. }))
            }
            Self::Whole => row.origin != Origin::Derived,
        }
    }
}

pub enum Relaxed {
    /// A value for each variable.
    Feasible(Vec<f64>),
    /// Verified in exact arithmetic.
    Refuted(Ray, Combination),
    Unbounded,
    Interrupted,
    /// The solver failed, or its ray did not survive rounding.
    Undecided,
}

pub struct Relaxation {
    row_set: RowSet,
    lp: Option<Lp>,
    /// The variable of each column.
    columns: Vec<Var>,
    positions: Vec<Option<usize>>,
    /// By variable, its value in the run without steps.
    at_rest: Vec<f64>,
    rows: Vec<Constraint>,
    rows_seen: usize,
    /// The clauses whose implied rows are still to be added.
    new_clauses: Range<usize>,
    /// Spent in the simplex.
    pub time: Duration,
}

impl Relaxation {
    pub fn new(row_set: RowSet) -> Self {
        let (columns, positions, at_rest, rows) = Default::default();
        Self {
            row_set,
            lp: None,
            columns,
            positions,
            at_rest,
            rows,
            rows_seen: 0,
            new_clauses: 0..0,
            time: Duration::ZERO,
        }
    }

    /// From now on it also holds what the program's first clauses imply.
    pub fn include_clauses(&mut self, count: usize) {
        self.new_clauses.end = count;
    }

    /// Looks for a point with the least total flow, or with the greatest value of `raised`.
    pub fn solve(&mut self, program: &Program, bounds: &Propagator, raised: Option<View>, budget: &Budget) -> Relaxed {
        self.solve_within(usize::MAX, program, bounds, raised, budget)
    }

    /// As `solve`, but interrupted after so many simplex iterations.
    pub fn solve_within(
        &mut self,
        iterations: usize,
        program: &Program,
        bounds: &Propagator,
        raised: Option<View>,
        budget: &Budget,
    ) -> Relaxed {
        self.take_new_rows(program, bounds);
        if let Some(lp) = &mut self.lp {
            lp.update(self.columns.iter().map(|&var| column(program, bounds, &self.at_rest, var, raised)));
        }
        for _ in 0..2 {
            let started = budget.used();
            let status = match &mut self.lp {
                Some(lp) => lp.solve(iterations, raised.is_some(), budget),
                None if self.rows.is_empty() => LpStatus::Optimal(Vec::new()),
                None => return Relaxed::Undecided,
            };
            self.time += budget.used().saturating_sub(started);
            match status {
                LpStatus::Optimal(values) => return self.point(program, bounds, &values, raised),
                LpStatus::Unbounded if raised.is_some() => return Relaxed::Unbounded,
                LpStatus::Interrupted => return Relaxed::Interrupted,
                LpStatus::Infeasible(ray) => {
                    if let Some(refuted) =
                        [1e-9, 1e-14].into_iter().find_map(|noise| self.certify(program, bounds, &ray, noise))
                    {
                        return refuted;
                    }
                }
                LpStatus::Unbounded | LpStatus::Failed => {}
            }
            self.lp.iter_mut().for_each(Lp::reset);
        }
        Relaxed::Undecided
    }

    fn take_new_rows(&mut self, program: &Program, bounds: &Propagator) {
        self.positions.resize(program.columns.len(), None);
        let new_columns = &program.columns[self.at_rest.len()..];
        self.at_rest.extend(new_columns.iter().map(|column| column.lower.unwrap_or(0) as f64));
        for row in &program.rows[self.rows_seen..] {
            let Some(&(defined, sign)) = row.terms.iter().find(|&&(var, _)| row.defines == Some(var)) else { continue };
            let activity: f64 = row.terms.iter().map(|&(var, weight)| weight as f64 * self.at_rest[var.index()]).sum();
            self.at_rest[defined.index()] += (row.rhs as f64 - activity) / sign as f64;
        }
        let known_columns = self.columns.len();
        let mut rows = Vec::new();
        let clauses = self.new_clauses.by_ref().map(ClauseId::new);
        let implied: Vec<_> = clauses.filter_map(|id| Some((Constraint::Clause(id), program.relaxed(id)?))).collect();
        let stated = (self.rows_seen..program.rows.len())
            .map(|index| (Constraint::Row(RowId::new(index)), &program.rows[index]));
        for (constraint, row) in stated.chain(implied.iter().map(|(constraint, row)| (*constraint, row))) {
            if self.row_set.includes(program, row)
                && row.terms.iter().any(|&(var, _)| bounds.value_for_good(var).is_none())
            {
                rows.push(self.translate(row, bounds));
                self.rows.push(constraint);
            }
        }
        self.rows_seen = program.rows.len();
        let columns: Vec<_> = self.columns[known_columns..]
            .iter()
            .map(|&var| column(program, bounds, &self.at_rest, var, None))
            .collect();
        match &mut self.lp {
            Some(lp) => lp.extend(columns, rows),
            None if known_columns == 0 && !rows.is_empty() => self.lp = Lp::new(columns, rows),
            None => {}
        }
    }

    /// Variables that are fixed for good get no column.
    fn translate(&mut self, row: &Row, bounds: &Propagator) -> LpRow {
        let mut rhs = i128::from(row.rhs);
        let mut terms = Vec::with_capacity(row.terms.len());
        for &(var, weight) in &row.terms {
            if let Some(value) = bounds.value_for_good(var) {
                rhs -= i128::from(value) * i128::from(weight);
                continue;
            }
            let column = *self.positions[var.index()].get_or_insert_with(|| {
                self.columns.push(var);
                self.columns.len() - 1
            });
            terms.push((column, weight as f64));
        }
        let basic = row
            .defines
            .and_then(|var| self.positions[var.index()])
            .filter(|basic| terms.iter().any(|(column, _)| column == basic));
        LpRow { terms, rhs: rhs as f64, is_equation: row.is_equation, basic }
    }

    /// Completes the solver's values with those of the variables that are in none of its rows.
    fn point(&self, program: &Program, bounds: &Propagator, values: &[f64], raised: Option<View>) -> Relaxed {
        let mut point: Vec<_> = (0..program.columns.len())
            .map(|index| {
                self.positions[index]
                    .map_or_else(|| bounds.least_value(Var::new(index)) as f64, |column| values[column])
            })
            .collect();
        if let Some(view) = raised.filter(|view| self.positions[view.var().index()].is_none()) {
            let (lower, upper) = range(bounds, view.var());
            point[view.var().index()] = if view.is_negative() { lower } else { upper };
            if point[view.var().index()].is_infinite() {
                return Relaxed::Unbounded;
            }
        }
        Relaxed::Feasible(point)
    }

    fn certify(&self, program: &Program, bounds: &Propagator, ray: &[f64], noise: f64) -> Option<Relaxed> {
        // HiGHS gives a row at its upper bound a negative weight.
        let mut exact = Ray::default();
        for (&constraint, weight) in self.rows.iter().zip(integer_ray(ray, noise)?).filter(|&(_, weight)| weight != 0) {
            match constraint {
                Constraint::Row(row) => exact.rows.push((row, -weight)),
                Constraint::Clause(clause) => exact.clauses.push((clause, -weight)),
            }
        }
        let sum = Combination::of_ray(program, &exact).filter(|sum| sum.is_unreachable(bounds.lower_bounds()))?;
        Some(Relaxed::Refuted(exact, sum))
    }
}

fn range(bounds: &Propagator, var: Var) -> (f64, f64) {
    let lower = |view| match bounds.lower(view) {
        NO_BOUND => f64::NEG_INFINITY,
        bound => bound as f64,
    };
    (lower(View::of(var)), -lower(-View::of(var)))
}

fn column(program: &Program, bounds: &Propagator, at_rest: &[f64], var: Var, raised: Option<View>) -> LpColumn {
    let (lower, upper) = range(bounds, var);
    let cost = match (raised, program.columns[var.index()].meaning) {
        (Some(view), _) if view == View::of(var) => -1.0,
        (Some(view), _) if view == -View::of(var) => 1.0,
        (None, Meaning::Flow { .. } | Meaning::Tokens { point: 0, .. }) => 1.0,
        _ => 0.0,
    };
    LpColumn { lower, upper, cost, at_rest: at_rest[var.index()] }
}
