//! The divisibility refinement.
//!
//! Every real run has whole counts. So if some weighted sum of the equations has a common factor on
//! its unknowns that its right side lacks, no run fits, however many fractional solutions there
//! are. Splitting on fractions alone never ends on such a program.

use num_integer::Integer;

use crate::engine::facts::Eliminator;
use crate::kernel::ilp::{Literal, Origin, Program, RowId};
use crate::kernel::proof::{Combination, Multipliers};

/// Elimination stops after touching this many entries.
const EFFORT: u64 = 2_000_000;

/// If the equations have no integer solution with the `given` values: a clause that denies those
/// that matter, and the multipliers that prove it.
pub fn indivisible_sum(program: &Program, given: &[Option<i64>]) -> Option<(Vec<Literal>, Multipliers)> {
    let mut eliminator = Eliminator::new(program.columns.len());
    for (index, row) in
        program.rows.iter().enumerate().filter(|(_, row)| row.is_equation && row.origin != Origin::Derived)
    {
        let known =
            row.terms.iter().filter_map(|&(var, weight)| Some(i128::from(given[var.index()]?) * i128::from(weight)));
        let rhs = i64::try_from(i128::from(row.rhs) - known.sum::<i128>()).ok().filter(|&rhs| rhs != i64::MIN)?;
        let unknown = row.terms.iter().filter(|(var, _)| given[var.index()].is_none());
        eliminator.add(RowId::new(index).0, unknown.map(|&(var, weight)| (var.0, weight)), rhs);
    }
    let multipliers: Multipliers =
        eliminator.integer_conflict(EFFORT)?.into_iter().map(|(row, weight)| (RowId(row), weight)).collect();
    let sum = Combination::new(program, &multipliers)?;
    let unknown = sum.terms.iter().filter(|(var, _)| given[var.index()].is_none());
    let divisor = unknown.fold(0, |divisor, (_, weight)| weight.gcd(&divisor));
    let mut clause = Vec::new();
    for &(var, weight) in &sum.terms {
        if let Some(value) = given[var.index()].filter(|_| divisor == 0 || weight % divisor != 0) {
            let denials = [var.at_least(value + 1), var.at_most(value - 1)];
            clause.extend(denials.into_iter().filter(|&denial| program.lower((!denial).view) < (!denial).bound));
        }
    }
    Some((clause, multipliers))
}
