//! One warm HiGHS model. This is the only file that calls the solver, and the only one with `unsafe`.

#![allow(unsafe_code)]

use std::ptr::null_mut;

use good_lp::{Expression, ProblemVariables, SolverModel, variable};
use highs::{HighsModelStatus, Model};
use highs_sys::{self as sys, HighsInt};

use crate::schedule::Turn;

/// Simplex iterations between two looks at the clock.
const ITERATIONS_PER_CALL: i32 = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LpColumn {
    pub lower: f64,
    pub upper: f64,
    pub cost: f64,
}

#[derive(Clone, Debug)]
pub struct LpRow {
    pub terms: Vec<(usize, f64)>,
    pub rhs: f64,
    pub is_equation: bool,
    /// The column that stands for this row in the first basis.
    pub basic: Option<usize>,
}

/// What HiGHS believes. None of it is a proof.
#[derive(Debug)]
pub enum LpStatus {
    Optimal(Vec<f64>),
    /// With a dual ray: a weight for each row.
    Infeasible(Vec<f64>),
    Unbounded,
    Interrupted,
    Failed,
}

pub struct Lp {
    model: Model,
}

fn count(length: usize) -> HighsInt {
    HighsInt::try_from(length).expect("size limits keep a program within 31 bits")
}

impl Lp {
    pub fn new(columns: &[LpColumn], rows: &[LpRow]) -> Option<Self> {
        let mut problem = ProblemVariables::new();
        let variables: Vec<_> =
            columns.iter().map(|column| problem.add(variable().min(column.lower).max(column.upper))).collect();
        let mut problem = problem.minimise(0).using(good_lp::highs);
        for row in rows {
            let mut sum = Expression::with_capacity(row.terms.len());
            row.terms.iter().for_each(|&(column, weight)| sum.add_mul(weight, variables[column]));
            problem.add_constraint(if row.is_equation { sum.eq(row.rhs) } else { sum.leq(row.rhs) });
        }
        // good_lp's own `solve` takes "unbounded or infeasible" for infeasible, and keeps no basis.
        let mut model = problem.try_into_inner().ok()?;
        model.try_set_option("threads", 1).ok()?;
        // Presolve would discard the basis, and the ray with it.
        model.try_set_option("presolve", "off").ok()?;
        model.try_set_option("simplex_iteration_limit", ITERATIONS_PER_CALL).ok()?;
        // Devex: steepest edge would spend a solve per row on weights for the first basis.
        model.try_set_option("simplex_dual_edge_weight_strategy", 1).ok()?;
        if rows.iter().flat_map(|row| &row.terms).all(|(_, weight)| weight.abs() <= 100.0) {
            model.try_set_option("simplex_scale_strategy", 0).ok()?;
        }
        let mut lp = Self { model };
        lp.set_costs(&columns.iter().map(|column| column.cost).collect::<Vec<_>>());
        lp.set_first_basis(columns, rows);
        Some(lp)
    }

    /// Starts from the empty run, where each defined variable has the value that its row gives it.
    fn set_first_basis(&mut self, columns: &[LpColumn], rows: &[LpRow]) {
        let mut column_status = vec![sys::kHighsBasisStatusNonbasic; columns.len()];
        let mut row_status = vec![sys::kHighsBasisStatusBasic; rows.len()];
        for (row, status) in rows.iter().zip(&mut row_status) {
            if let Some(column) = row.basic {
                column_status[column] = sys::kHighsBasisStatusBasic;
                *status = sys::kHighsBasisStatusLower;
            }
        }
        // SAFETY: the arrays have one entry per column and per row of the live model.
        unsafe { sys::Highs_setBasis(self.model.as_mut_ptr(), column_status.as_ptr(), row_status.as_ptr()) };
    }

    pub fn add_column(&mut self, column: LpColumn) {
        // SAFETY: the column has no entries, so the null arrays are not read.
        unsafe {
            sys::Highs_addCol(
                self.model.as_mut_ptr(),
                column.cost,
                column.lower,
                column.upper,
                0,
                null_mut(),
                null_mut(),
            )
        };
    }

    pub fn add_row(&mut self, row: &LpRow) {
        let (indices, weights): (Vec<_>, Vec<_>) =
            row.terms.iter().map(|&(column, weight)| (count(column), weight)).unzip();
        let lower = if row.is_equation { row.rhs } else { f64::NEG_INFINITY };
        // SAFETY: both arrays have the stated length, and HiGHS validates the indices.
        unsafe {
            sys::Highs_addRow(
                self.model.as_mut_ptr(),
                lower,
                row.rhs,
                count(indices.len()),
                indices.as_ptr(),
                weights.as_ptr(),
            )
        };
    }

    /// `changes` holds columns in increasing order, with their lower and upper bounds.
    pub fn set_bounds(&mut self, changes: &[(usize, f64, f64)]) {
        let (indices, (lower, upper)): (Vec<_>, (Vec<_>, Vec<_>)) =
            changes.iter().map(|&(column, lower, upper)| (count(column), (lower, upper))).unzip();
        // SAFETY: all three arrays have the stated length, and HiGHS validates the indices.
        unsafe {
            sys::Highs_changeColsBoundsBySet(
                self.model.as_mut_ptr(),
                count(indices.len()),
                indices.as_ptr(),
                lower.as_ptr(),
                upper.as_ptr(),
            )
        };
    }

    /// One cost per column; the sum is minimised.
    pub fn set_costs(&mut self, costs: &[f64]) {
        // SAFETY: the range covers exactly the array, and HiGHS validates it.
        unsafe { sys::Highs_changeColsCostByRange(self.model.as_mut_ptr(), 0, count(costs.len()) - 1, costs.as_ptr()) };
    }

    /// Forgets the basis, which may be what led the last solve astray.
    pub fn reset(&mut self) {
        // SAFETY: the model is live.
        unsafe { sys::Highs_clearSolver(self.model.as_mut_ptr()) };
    }

    pub fn solve(&mut self, turn: &Turn) -> LpStatus {
        let (columns, rows) = (self.model.num_cols(), self.model.num_rows());
        let highs = self.model.as_mut_ptr();
        // A solve that takes this many calls is cycling.
        for _ in 0..10 + (columns + rows) / 20 {
            // SAFETY: the model is live. The status is read first, since asking for a ray resets it.
            let status = unsafe {
                sys::Highs_run(highs);
                sys::Highs_getModelStatus(highs)
            };
            match HighsModelStatus::try_from(status) {
                Ok(HighsModelStatus::Optimal) => {
                    let mut values = vec![0.0; columns];
                    // SAFETY: `values` has one entry per column, and HiGHS skips the null arrays.
                    unsafe { sys::Highs_getSolution(highs, values.as_mut_ptr(), null_mut(), null_mut(), null_mut()) };
                    return LpStatus::Optimal(values);
                }
                Ok(HighsModelStatus::Infeasible) => {
                    let (mut found, mut ray) = (0, vec![0.0; rows]);
                    // SAFETY: `ray` has one entry per row.
                    unsafe { sys::Highs_getDualRay(highs, &raw mut found, ray.as_mut_ptr()) };
                    return if found == 0 { LpStatus::Failed } else { LpStatus::Infeasible(ray) };
                }
                Ok(HighsModelStatus::Unbounded | HighsModelStatus::UnboundedOrInfeasible) => {
                    return LpStatus::Unbounded;
                }
                Ok(HighsModelStatus::ReachedIterationLimit) if turn.proceed() => {}
                Ok(HighsModelStatus::ReachedIterationLimit) => return LpStatus::Interrupted,
                _ => break,
            }
        }
        LpStatus::Failed
    }
}
