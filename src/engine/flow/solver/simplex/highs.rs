//! A HiGHS model. This is the only file that calls the solver.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use good_lp::{Expression, ProblemVariables, SolverModel, variable};
use highs::{HighsModelStatus, Model};
use highs_sys::{self as sys, HighsInt};

use super::types::{LpColumn, LpRow};
use crate::engine::Budget;

/// A presolve rule that can take seconds, in which nobody looks at the clock.
const DEPENDENT_EQUATIONS: i32 = 1 << 10;

/// It minimises the sum of its costs. It presolves only while it has no basis.
pub struct Highs {
    model: Model,
}

fn count(length: usize) -> HighsInt {
    HighsInt::try_from(length).expect("size limits keep a program within 31 bits")
}

/// What a solve may still use.
struct Allowance<'a> {
    budget: &'a Budget,
    iterations: usize,
}

/// HiGHS calls this in each iteration. Stopping it and starting again would redo its perturbation of
/// the costs, and might never end.
unsafe extern "C" fn ask_to_go_on(
    _: c_int,
    _: *const c_char,
    progress: *const sys::HighsCallbackDataOut,
    reply: *mut sys::HighsCallbackDataIn,
    allowance: *mut c_void,
) {
    // SAFETY: HiGHS passes its own two records, and the allowance of the `solve` that is running.
    let (progress, reply, allowance) = unsafe { (&*progress, &mut *reply, &*allowance.cast::<Allowance>()) };
    let is_spent = usize::try_from(progress.simplex_iteration_count).is_ok_and(|done| done >= allowance.iterations);
    reply.user_interrupt = (is_spent || !allowance.budget.proceed()).into();
}

impl Highs {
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
        // Telling the two apart would take a solve without presolve.
        model.try_set_option("allow_unbounded_or_infeasible", true).ok()?;
        model.try_set_option("presolve_rule_off", DEPENDENT_EQUATIONS).ok()?;
        // Devex: steepest edge would spend a solve per row on weights for the first basis.
        model.try_set_option("simplex_dual_edge_weight_strategy", 1).ok()?;
        if rows.iter().flat_map(|row| &row.terms).all(|(_, weight)| weight.abs() <= 100.0) {
            model.try_set_option("simplex_scale_strategy", 0).ok()?;
        }
        let mut highs = Self { model };
        highs.set_costs(columns);
        Some(highs)
    }

    pub fn add_columns(&mut self, columns: &[LpColumn]) {
        let field = |read: fn(&LpColumn) -> f64| columns.iter().map(read).collect::<Vec<_>>();
        let (costs, lower, upper) = (field(|it| it.cost), field(|it| it.lower), field(|it| it.upper));
        let highs = self.model.as_mut_ptr();
        let (costs, lower, upper) = (costs.as_ptr(), lower.as_ptr(), upper.as_ptr());
        // SAFETY: three arrays have the stated length. There are no entries, so the null ones are not read.
        unsafe { sys::Highs_addCols(highs, count(columns.len()), costs, lower, upper, 0, null(), null(), null()) };
    }

    pub fn add_rows(&mut self, rows: &[LpRow]) {
        let (mut starts, mut indices, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            starts.push(count(indices.len()));
            indices.extend(row.terms.iter().map(|&(column, _)| count(column)));
            weights.extend(row.terms.iter().map(|&(_, weight)| weight));
        }
        let (lower, upper): (Vec<_>, Vec<_>) =
            rows.iter().map(|row| (if row.is_equation { row.rhs } else { f64::NEG_INFINITY }, row.rhs)).unzip();
        // SAFETY: each array has the stated length, and HiGHS validates the indices.
        unsafe {
            sys::Highs_addRows(
                self.model.as_mut_ptr(),
                count(rows.len()),
                lower.as_ptr(),
                upper.as_ptr(),
                count(indices.len()),
                starts.as_ptr(),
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

    /// Takes the cost of every column.
    pub fn set_costs(&mut self, columns: &[LpColumn]) {
        let costs: Vec<_> = columns.iter().map(|column| column.cost).collect();
        // SAFETY: the range covers exactly the array, and HiGHS validates it.
        unsafe { sys::Highs_changeColsCostByRange(self.model.as_mut_ptr(), 0, count(costs.len()) - 1, costs.as_ptr()) };
    }

    /// Solves, for at most so many simplex iterations.
    pub fn run(&mut self, iterations: usize, budget: &Budget) -> Option<HighsModelStatus> {
        let (highs, mut allowance) = (self.model.as_mut_ptr(), Allowance { budget, iterations });
        // SAFETY: the model is live, and the callback is stopped before the allowance goes.
        let status = unsafe {
            sys::Highs_setCallback(highs, Some(ask_to_go_on), (&raw mut allowance).cast());
            sys::Highs_startCallback(highs, sys::kHighsCallbackSimplexInterrupt);
            sys::Highs_run(highs);
            sys::Highs_stopCallback(highs, sys::kHighsCallbackSimplexInterrupt);
            sys::Highs_getModelStatus(highs)
        };
        HighsModelStatus::try_from(status).ok()
    }

    /// After a run without presolve that found no point.
    pub fn ray(&mut self) -> Option<Vec<f64>> {
        let (mut found, mut ray) = (0, vec![0.0; self.model.num_rows()]);
        // SAFETY: `ray` has one entry per row.
        unsafe { sys::Highs_getDualRay(self.model.as_mut_ptr(), &raw mut found, ray.as_mut_ptr()) };
        (found != 0).then_some(ray)
    }

    pub fn row_duals(&mut self) -> Vec<f64> {
        let mut duals = vec![0.0; self.model.num_rows()];
        // SAFETY: `duals` has one entry per row, and HiGHS skips the null arrays.
        unsafe {
            sys::Highs_getSolution(self.model.as_mut_ptr(), null_mut(), null_mut(), null_mut(), duals.as_mut_ptr())
        };
        duals
    }

    pub fn point(&mut self) -> Vec<f64> {
        let mut values = vec![0.0; self.model.num_cols()];
        // SAFETY: `values` has one entry per column, and HiGHS skips the null arrays.
        unsafe {
            sys::Highs_getSolution(self.model.as_mut_ptr(), values.as_mut_ptr(), null_mut(), null_mut(), null_mut())
        };
        values
    }

    pub fn forget_basis(&mut self) {
        // SAFETY: the model is live.
        unsafe { sys::Highs_clearSolver(self.model.as_mut_ptr()) };
    }

    pub fn basis(&mut self) -> Option<Basis> {
        let mut basis = Basis::default().padded(&self.model);
        // SAFETY: the arrays have one entry per column and per row of the live model.
        let status = unsafe {
            sys::Highs_getBasis(self.model.as_mut_ptr(), basis.columns.as_mut_ptr(), basis.rows.as_mut_ptr())
        };
        (status == sys::STATUS_OK).then_some(basis)
    }

    pub fn set_basis(&mut self, basis: Basis) {
        let Basis { columns, rows } = basis.padded(&self.model);
        // SAFETY: the arrays have one entry per column and per row of the live model.
        unsafe { sys::Highs_setBasis(self.model.as_mut_ptr(), columns.as_ptr(), rows.as_ptr()) };
    }
}

/// The status of each column and row.
#[derive(Clone, Default)]
pub struct Basis {
    columns: Vec<HighsInt>,
    rows: Vec<HighsInt>,
}

impl Basis {
    /// The empty run, where each defined variable has the value that its row gives it.
    pub fn first(columns: usize, rows: &[LpRow]) -> Self {
        let status = |row: &LpRow| row.basic.map_or(sys::kHighsBasisStatusBasic, |_| sys::kHighsBasisStatusLower);
        let mut basis =
            Self { columns: vec![sys::kHighsBasisStatusNonbasic; columns], rows: rows.iter().map(status).collect() };
        rows.iter().filter_map(|row| row.basic).for_each(|column| basis.columns[column] = sys::kHighsBasisStatusBasic);
        basis
    }

    /// With the columns and rows that the model has gained since.
    fn padded(mut self, model: &Model) -> Self {
        self.columns.resize(model.num_cols(), sys::kHighsBasisStatusNonbasic);
        self.rows.resize(model.num_rows(), sys::kHighsBasisStatusBasic);
        self
    }
}
