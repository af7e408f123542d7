//! What goes into a linear program, and what comes out.

#![cfg_attr(not(feature = "highs"), allow(dead_code))]

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LpColumn {
    pub lower: f64,
    pub upper: f64,
    pub cost: f64,
    /// Its value in the run without steps, which satisfies all rows but a few.
    pub at_rest: f64,
}

#[derive(Clone, Debug)]
pub struct LpRow {
    pub terms: Vec<(usize, f64)>,
    pub rhs: f64,
    pub is_equation: bool,
    /// The column that stands for this row in the first basis.
    pub basic: Option<usize>,
}

/// What the simplex believes. None of it is a proof.
#[derive(Debug)]
pub enum LpStatus {
    Optimal(Vec<f64>),
    /// With a dual ray: a weight for each row.
    Infeasible(Vec<f64>),
    Unbounded,
    Interrupted,
    Failed,
}
