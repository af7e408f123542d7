//! Whether one integer program has a solution, whatever that says of runs.

use super::invariants::add_invariants;
use super::solver::{Solved, Solver};
use crate::engine::{Budget, Facts};
use crate::kernel::encode::Encoding;
use crate::kernel::ilp::{Program, View};
use crate::kernel::proof::check_proof;

const LEAVES_PER_CALL: u64 = 64;

/// True with a solution that is checked in integers, and false with a proof that the kernel accepts.
pub fn is_feasible(facts: &Facts, encoding: Encoding, budget: &Budget) -> Option<bool> {
    if encoding.program.clauses.iter().any(|clause| clause.literals.is_empty()) {
        return Some(false);
    }
    let mut extended = encoding.clone();
    let mut solver = Solver::new(&extended.program, true);
    add_invariants(facts.invariants(), &mut extended, &mut solver);
    while budget.proceed() {
        match solver.solve(&extended.program, None, LEAVES_PER_CALL, budget) {
            Solved::Solution(values) => return (satisfies(&encoding.program, &values)?).then_some(true),
            Solved::Refuted(steps) => return check_proof(encoding, None, &steps).ok().map(|()| false),
            Solved::Exhausted => return None,
            Solved::Fractional(_) | Solved::Paused => {}
        }
    }
    None
}

/// `None` if a sum overflows.
fn satisfies(program: &Program, values: &[i64]) -> Option<bool> {
    for row in &program.rows {
        let mut terms = row.terms.iter().map(|&(var, weight)| i128::from(weight) * i128::from(values[var.index()]));
        let excess = terms.try_fold(-i128::from(row.rhs), i128::checked_add)?;
        if excess > 0 || (excess < 0 && row.is_equation) {
            return Some(false);
        }
    }
    let value = |view: View| i128::from(values[view.var().index()]) * if view.is_negative() { -1 } else { 1 };
    let mut columns = program.columns.iter().zip(values);
    let mut clauses = program.clauses.iter().map(|clause| &clause.literals);
    Some(
        columns
            .all(|(column, &value)| (column.lower.unwrap_or(value)..=column.upper.unwrap_or(value)).contains(&value))
            && clauses.all(|literals| literals.iter().any(|literal| value(literal.view) >= literal.bound.into())),
    )
}
