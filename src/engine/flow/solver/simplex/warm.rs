//! A linear program that is solved again and again as its bounds change.
//!
//! The last basis is usually close, so a solve starts warm. Where that takes long, chains of rows are
//! making the simplex slow and unsteady, and presolve removes those.

use highs::HighsModelStatus as Status;

use super::highs::{Basis, Highs};
use super::types::{LpColumn, LpRow, LpStatus};
use crate::engine::Budget;

/// A warm solve gets so many iterations, and one more for so many rows.
const WARM_ITERATIONS: usize = 200;
const ROWS_PER_WARM_ITERATION: usize = 16;
/// A solve with more iterations than this for each row and column is cycling.
const ITERATIONS_PER_LINE: usize = 20;

pub struct Lp {
    highs: Highs,
    columns: Vec<LpColumn>,
    rows: Vec<LpRow>,
}

impl Lp {
    pub fn new(columns: Vec<LpColumn>, rows: Vec<LpRow>) -> Option<Self> {
        let mut lp = Self { highs: Highs::new(&columns, &rows)?, columns, rows };
        lp.reset();
        Some(lp)
    }

    pub fn extend(&mut self, columns: Vec<LpColumn>, rows: Vec<LpRow>) {
        self.highs.add_columns(&columns);
        self.highs.add_rows(&rows);
        self.columns.extend(columns);
        self.rows.extend(rows);
    }

    /// Takes the bounds and the cost of every column.
    pub fn update(&mut self, columns: impl Iterator<Item = LpColumn>) {
        let (mut changes, mut costs_changed) = (Vec::new(), false);
        for (position, (old, new)) in self.columns.iter_mut().zip(columns).enumerate() {
            if (old.lower, old.upper) != (new.lower, new.upper) {
                changes.push((position, new.lower, new.upper));
            }
            costs_changed |= old.cost != new.cost;
            *old = new;
        }
        self.highs.set_bounds(&changes);
        if costs_changed {
            self.highs.set_costs(&self.columns);
        }
    }

    /// Goes back to the first basis, since the last may be what led a solve astray.
    pub fn reset(&mut self) {
        self.highs.set_basis(Basis::first(self.columns.len(), &self.rows));
    }

    /// Gives up after so many `iterations`. With `may_be_unbounded` the caller knows of a point.
    pub fn solve(&mut self, iterations: usize, may_be_unbounded: bool, budget: &Budget) -> LpStatus {
        let cycling = ITERATIONS_PER_LINE * (200 + self.columns.len() + self.rows.len());
        let (warm, most) = (WARM_ITERATIONS + self.rows.len() / ROWS_PER_WARM_ITERATION, iterations.min(cycling));
        let status = self.warm(most.min(warm), budget);
        if !matches!(status, LpStatus::Interrupted | LpStatus::Failed) || most <= warm || !budget.proceed() {
            return status;
        }
        let basis = self.highs.basis().filter(|_| matches!(status, LpStatus::Interrupted));
        self.highs.forget_basis();
        let has_costs = self.columns.iter().any(|column| column.cost != 0.0);
        let status = match has_costs.then(|| self.highs.run(most, budget)).flatten() {
            // Any point will do then, and the search for a ray finds one or the other.
            _ if !has_costs => self.presolved_ray(most, most < cycling, budget),
            Some(Status::Optimal) => return LpStatus::Optimal(self.highs.point()),
            Some(Status::Unbounded | Status::UnboundedOrInfeasible) if may_be_unbounded => LpStatus::Unbounded,
            Some(Status::ReachedInterrupt) if most < cycling || !budget.proceed() => LpStatus::Interrupted,
            _ => self.presolved_ray(cycling, false, budget),
        };
        match basis {
            Some(basis) => self.highs.set_basis(basis),
            None => self.reset(),
        }
        status
    }

    /// Goes on from the basis that it has.
    fn warm(&mut self, iterations: usize, budget: &Budget) -> LpStatus {
        match self.highs.run(iterations, budget) {
            Some(Status::Optimal) => LpStatus::Optimal(self.highs.point()),
            Some(Status::Infeasible) => self.highs.ray().map_or(LpStatus::Failed, LpStatus::Infeasible),
            Some(Status::Unbounded | Status::UnboundedOrInfeasible) => LpStatus::Unbounded,
            Some(Status::ReachedInterrupt) => LpStatus::Interrupted,
            _ => LpStatus::Failed,
        }
    }

    /// Presolve gives no ray, but it gives the duals of an optimum. So one more column makes up for all
    /// that the run without steps lacks, and the duals of its least value are a ray. That column is short,
    /// which leaves presolve free to work on the other rows.
    ///
    /// With `may_pause`, running out of iterations is no failure.
    fn presolved_ray(&self, iterations: usize, may_pause: bool, budget: &Budget) -> LpStatus {
        let mut columns: Vec<_> = self.columns.iter().map(|&column| LpColumn { cost: 0.0, ..column }).collect();
        let mut rows = self.rows.clone();
        for row in &mut rows {
            let value = |column: usize| columns[column].at_rest.max(columns[column].lower).min(columns[column].upper);
            let lack = row.rhs - row.terms.iter().map(|&(column, weight)| weight * value(column)).sum::<f64>();
            if lack < 0.0 || (lack > 0.0 && row.is_equation) {
                row.terms.push((columns.len(), lack));
            }
        }
        columns.push(LpColumn { lower: 0.0, upper: f64::INFINITY, cost: 1.0, at_rest: 0.0 });
        let Some(mut highs) = Highs::new(&columns, &rows) else { return LpStatus::Failed };
        match highs.run(iterations, budget) {
            Some(Status::Optimal) => match highs.point().split_last() {
                Some((&lack, point)) if lack <= 0.0 => LpStatus::Optimal(point.to_vec()),
                _ => LpStatus::Infeasible(highs.row_duals()),
            },
            Some(Status::ReachedInterrupt) if may_pause => LpStatus::Interrupted,
            _ if budget.proceed() => LpStatus::Failed,
            _ => LpStatus::Interrupted,
        }
    }
}
