//! Weighted sums of rows, in exact arithmetic. Every operation that could overflow is checked.

use num_integer::Integer;

use super::Ray;
use crate::kernel::ilp::{NO_BOUND, Program, Row, RowId, Var, View};

/// `terms <= rhs`, or `terms == rhs`: true of every solution of the rows that it came from.
#[derive(Clone, Debug)]
pub struct Combination {
    pub terms: Vec<(Var, i128)>,
    pub rhs: i128,
    pub is_equation: bool,
}

impl Combination {
    /// `None` if a row does not exist, an inequality has a negative weight, or a number overflows.
    pub fn new(program: &Program, multipliers: &[(RowId, i64)]) -> Option<Self> {
        Self::of_rows(multipliers.iter().map(|&(row, weight)| (program.rows.get(row.index()), weight)))
    }

    /// As `new`, with the rows that the ray's clauses imply.
    pub fn of_ray(program: &Program, ray: &Ray) -> Option<Self> {
        let implied: Vec<_> = ray.clauses.iter().map(|&(clause, weight)| (program.relaxed(clause), weight)).collect();
        let rows = ray.rows.iter().map(|&(row, weight)| (program.rows.get(row.index()), weight));
        Self::of_rows(rows.chain(implied.iter().map(|(row, weight)| (row.as_ref(), *weight))))
    }

    fn of_rows<'a>(rows: impl Iterator<Item = (Option<&'a Row>, i64)>) -> Option<Self> {
        let mut sum = Self { terms: Vec::new(), rhs: 0, is_equation: true };
        let mut terms = Vec::new();
        for (row, weight) in rows {
            let row = row.filter(|row| row.is_equation || weight >= 0)?;
            let weight = i128::from(weight);
            sum.is_equation &= row.is_equation;
            sum.rhs = sum.rhs.checked_add(weight * i128::from(row.rhs))?;
            terms.extend(row.terms.iter().map(|&(var, coefficient)| (var, weight * i128::from(coefficient))));
        }
        terms.sort_unstable_by_key(|&(var, _)| var);
        for same in terms.chunk_by(|a, b| a.0 == b.0) {
            let total = same.iter().try_fold(0_i128, |total, &(_, part)| total.checked_add(part))?;
            if total != 0 {
                sum.terms.push((same[0].0, total));
            }
        }
        Some(sum)
    }

    pub fn of_row(row: &Row) -> Self {
        let terms = row.terms.iter().map(|&(var, coefficient)| (var, coefficient.into())).collect();
        Self { terms, rhs: row.rhs.into(), is_equation: row.is_equation }
    }

    /// Adds this to the program as a row, if it is an equation whose numbers fit.
    pub fn add_to(&self, program: &mut Program) -> bool {
        let terms: Option<_> = self.terms.iter().map(|&(var, weight)| Some((var, weight.try_into().ok()?))).collect();
        self.is_equation
            && terms.zip(self.rhs.try_into().ok()).is_some_and(|(terms, rhs)| program.derived_equation(terms, rhs))
    }

    /// The least value of `sign * terms` over those terms that have one, and how many have none.
    /// `lower` holds the lower bound of each view.
    pub fn least(&self, sign: i128, lower: &[i64]) -> Option<(i128, usize)> {
        self.terms.iter().try_fold((0_i128, 0), |(least, open), &(var, coefficient)| {
            match lower[View::signed(var, (coefficient < 0) != (sign < 0)).index()] {
                NO_BOUND => Some((least, open + 1)),
                bound => Some((least.checked_add(coefficient.checked_abs()?.checked_mul(bound.into())?)?, open)),
            }
        })
    }

    /// Whether the terms exceed the right side wherever the variables are within their bounds.
    pub fn is_unreachable(&self, lower: &[i64]) -> bool {
        self.least(1, lower).is_some_and(|(least, open)| open == 0 && least > self.rhs)
    }

    /// Whether this is an equation that no integers solve, given the variables that are fixed.
    pub fn is_indivisible(&self, lower: &[i64]) -> bool {
        let parts = self.terms.iter().try_fold((0_i128, self.rhs), |(divisor, rest), &(var, coefficient)| {
            let (least, negated_most) = (lower[View::of(var).index()], lower[(-View::of(var)).index()]);
            if least != NO_BOUND && negated_most == -least {
                Some((divisor, rest.checked_sub(coefficient.checked_mul(least.into())?)?))
            } else {
                Some((divisor.gcd(&coefficient.checked_abs()?), rest))
            }
        });
        self.is_equation
            && parts.is_some_and(|(divisor, rest)| if divisor == 0 { rest != 0 } else { rest % divisor != 0 })
    }
}
