//! Checks a certificate against a network and a query.
//!
//! The checker builds each case's program itself and keeps a bound on each variable. Every step
//! keeps one invariant: each run of the case gives a solution that is within the bounds and
//! satisfies all rows and clauses. A contradiction therefore shows that there is no such run.

use std::sync::Arc;

use num_integer::Integer;

use super::{Argument, Combination, Constraint, Proof, ProofStep};
use crate::kernel::encode::{Case, Encoding, Incidence};
use crate::kernel::ilp::{LIMIT, Literal, NO_BOUND, Origin, Var, View};

/// Why a certificate proves nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Rejection(pub String);

impl From<&str> for Rejection {
    fn from(reason: &str) -> Self {
        Self(reason.into())
    }
}

impl Proof {
    /// The program of a case, with this proof's products and cuts. It assumes the lemmas unchecked.
    pub fn encoding(&self, plain: &Arc<Incidence>, case: &Case) -> Result<Encoding, Rejection> {
        let mut case = case.clone();
        if !self.cuts.iter().all(|cut| case.cut(cut.clone())) {
            return Err("a cut names no stretch of steps, or there are too many cuts".into());
        }
        let mut incidence = Arc::clone(plain);
        for members in &self.products {
            if !Arc::make_mut(&mut incidence).add_product(members, usize::MAX) {
                return Err("a product is not a small product of distinct processes".into());
            }
        }
        let mut encoding = Encoding::new(incidence, &case);
        for lemma in &self.lemmas {
            encoding.assume(lemma.condition.condition(&plain.network)?);
        }
        Ok(encoding)
    }
}

/// Accepts the steps only if they show that the program has no solution above the ceiling.
pub fn check_proof(encoding: Encoding, ceiling: Option<i128>, steps: &[ProofStep]) -> Result<(), Rejection> {
    let mut checker = Checker { encoding, lower: Vec::new(), undo: Vec::new() };
    checker.declare()?;
    if let Some(ceiling) = ceiling {
        let objective = checker.encoding.objective.ok_or("only a bound has a ceiling")?;
        let above = ceiling.checked_add(1).and_then(|least| objective.at_least(least));
        if checker.assume(above.ok_or("the ceiling is out of range")?).is_err() {
            return Ok(());
        }
    }
    for (number, step) in steps.iter().enumerate() {
        match checker.step(step).and_then(|()| Ok(checker.declare()?)) {
            Ok(()) => {}
            Err(Halt::Contradiction) => return Ok(()),
            Err(Halt::Rejected(why)) => return Err(Rejection(format!("step {number}: {why}"))),
        }
    }
    Err("the steps end without a contradiction".into())
}

enum Halt {
    Contradiction,
    Rejected(Rejection),
}

impl<Reason: Into<Rejection>> From<Reason> for Halt {
    fn from(reason: Reason) -> Self {
        Self::Rejected(reason.into())
    }
}

const BAD_SUM: &str = "the multipliers name no row, turn an inequality round, or overflow";

struct Checker {
    encoding: Encoding,
    /// By view.
    lower: Vec<i64>,
    undo: Vec<(View, i64)>,
}

impl Checker {
    /// Takes the bounds of any new variables from their declarations.
    fn declare(&mut self) -> Result<(), Rejection> {
        let program = &self.encoding.program;
        if program.overflowed {
            return Err("a number in the program is too large".into());
        }
        let views = (self.lower.len() / 2..program.columns.len()).map(|index| View::of(Var::new(index)));
        self.lower.extend(views.flat_map(|view| [program.lower(view), program.lower(-view)]));
        Ok(())
    }

    fn step(&mut self, step: &ProofStep) -> Result<(), Halt> {
        match step {
            ProofStep::Combine(multipliers) => {
                let program = &mut self.encoding.program;
                let is_added = Combination::new(program, multipliers).is_some_and(|sum| sum.add_to(program));
                if is_added { Ok(()) } else { Err(BAD_SUM.into()) }
            }
            ProofStep::Lemma(lemma) => Ok(lemma.apply(&mut self.encoding)?),
            ProofStep::Tighten(constraint) => self.tighten(*constraint),
            ProofStep::Learn { clause, by } => self.learn(clause, by),
        }
    }

    fn learn(&mut self, clause: &[Literal], argument: &Argument) -> Result<(), Halt> {
        if clause.iter().any(|literal| literal.view.index() >= self.lower.len()) {
            return Err("the clause names no variable".into());
        }
        self.undo.clear();
        match clause.iter().try_for_each(|&literal| self.assume(!literal)).and_then(|()| self.argue(argument)) {
            Ok(()) => return Err("the argument reaches no contradiction".into()),
            Err(Halt::Contradiction) if !clause.is_empty() => {}
            Err(halt) => return Err(halt),
        }
        while let Some((view, bound)) = self.undo.pop() {
            self.lower[view.index()] = bound;
        }
        self.encoding.program.clause(clause.to_vec(), Origin::Derived);
        Ok(())
    }

    fn argue(&mut self, argument: &Argument) -> Result<(), Halt> {
        let program = &self.encoding.program;
        let is_refuted = match argument {
            Argument::Chain(constraints) => {
                return constraints.iter().try_for_each(|&constraint| self.tighten(constraint));
            }
            Argument::Farkas(ray) => Combination::of_ray(program, ray).ok_or(BAD_SUM)?.is_unreachable(&self.lower),
            Argument::Divisibility(rows) => Combination::new(program, rows).ok_or(BAD_SUM)?.is_indivisible(&self.lower),
        };
        if is_refuted { Err(Halt::Contradiction) } else { Ok(()) }
    }

    fn is_true(&self, literal: Literal) -> bool {
        self.lower[literal.view.index()] >= literal.bound
    }

    fn assume(&mut self, literal: Literal) -> Result<(), Halt> {
        if self.is_true(!literal) {
            return Err(Halt::Contradiction);
        }
        if !self.is_true(literal) {
            self.undo.push((literal.view, std::mem::replace(&mut self.lower[literal.view.index()], literal.bound)));
        }
        Ok(())
    }

    fn tighten(&mut self, constraint: Constraint) -> Result<(), Halt> {
        let program = &self.encoding.program;
        match constraint {
            Constraint::Clause(id) => {
                let clause = program.clauses.get(id.index()).ok_or("there is no such clause")?;
                let mut possible = clause.literals.iter().filter(|&&literal| !self.is_true(!literal));
                match (possible.next(), possible.next()) {
                    (None, _) => Err(Halt::Contradiction),
                    (Some(&only), None) => self.assume(only),
                    (Some(_), Some(_)) => Ok(()),
                }
            }
            Constraint::Row(id) => {
                let row = Combination::of_row(program.rows.get(id.index()).ok_or("there is no such row")?);
                self.tighten_by_row(&row, 1)?;
                if row.is_equation { self.tighten_by_row(&row, -1) } else { Ok(()) }
            }
        }
    }

    /// From `sign * terms <= sign * rhs`: no term exceeds what the least values of the others leave it.
    fn tighten_by_row(&mut self, row: &Combination, sign: i128) -> Result<(), Halt> {
        let (least, open) = row.least(sign, &self.lower).ok_or(BAD_SUM)?;
        let slack = (sign * row.rhs).checked_sub(least).ok_or(BAD_SUM)?;
        if open == 0 && slack < 0 {
            return Err(Halt::Contradiction);
        }
        for &(var, coefficient) in &row.terms {
            let view = View::signed(var, coefficient * sign < 0);
            let base = match (self.lower[view.index()], open) {
                (NO_BOUND, 1) => 0,
                (bound, 0) => bound,
                _ => continue,
            };
            let most = Integer::div_floor(&slack, &coefficient.abs()).saturating_add(base.into());
            if let Ok(most) = i64::try_from(most.max((-LIMIT).into()))
                && most <= LIMIT
            {
                self.assume((-view).at_least(-most))?;
            }
        }
        Ok(())
    }
}
