//! Integer variables, linear rows, and clauses that say which cases are possible.
//!
//! Disjunctions stay clauses. Turning them into rows would need a cap on each flow, and a proof
//! would then cover short runs only.

use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::{Formula, LIMIT, Literal, NO_BOUND, Var, View};
use crate::model::{Move, index_type, merge_terms};

/// No coefficient is larger than this, and those of one row add up to at most [`LIMIT`]. No bound is
/// larger than that either, so a row's activity always fits in `i128`.
const COEFFICIENT_LIMIT: u64 = 1 << 40;

index_type!(
    /// A row of a program.
    RowId
);
index_type!(
    /// A clause of a program.
    ClauseId
);

/// A weighted sum of variables.
pub type Terms = Vec<(Var, i64)>;

/// What a variable stands for. Segments and points are numbered along the run from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Constant,
    /// The tokens in a place at a point.
    Tokens {
        point: u32,
        place: u32,
    },
    /// How often a flow of the incidence is used in a segment.
    Flow {
        segment: u32,
        flow: u32,
    },
    /// A participant makes a certain move in the step to ERROR.
    FailingMove {
        class: u32,
        local: Move,
    },
    /// A name for a sum, so that a clause can bound it.
    Sum,
    /// 1 selects a conjunction within a disjunction.
    Gate,
}

/// Why every run that is searched for satisfies a row or a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The parameters meet their assumption, and decide the other first values.
    Initial,
    /// A transfer moves tokens only when its event happens, and then all that are there.
    Transfer,
    /// Tokens after a segment are tokens before it, plus flow in, minus flow out.
    Balance {
        segment: u32,
        place: u32,
    },
    /// A participant's arcs for some events are used as often as those events happen.
    Synchronisation {
        segment: u32,
        choice: u32,
    },
    /// The segment is one step, which is enabled before it.
    Step {
        segment: u32,
    },
    /// A partial product's state agrees with those of its members.
    Product {
        point: u32,
    },
    /// The cycle is not empty and can be repeated.
    Cycle,
    Fairness,
    /// The negated property.
    Property,
    /// The row defines a `Sum`.
    Definition,
    /// A lemma that rules out spurious solutions.
    Refinement,
    /// A consequence of other rows or clauses.
    Derived,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub lower: Option<i64>,
    pub upper: Option<i64>,
    pub meaning: Meaning,
}

/// `terms == rhs`, or `terms <= rhs`. The terms are sorted and mention no constant column.
#[derive(Clone, Debug)]
pub struct Row {
    pub terms: Terms,
    pub rhs: i64,
    pub is_equation: bool,
    pub origin: Origin,
    /// The variable that this row determines from earlier ones, if any.
    pub defines: Option<Var>,
}

/// One of the literals is true. No two of them bound the same view.
#[derive(Clone, Debug)]
pub struct Clause {
    pub literals: Vec<Literal>,
    pub origin: Origin,
}

/// A sum as `scale * view + offset`, with a positive scale.
#[derive(Clone, Copy, Debug)]
pub struct Scaled {
    pub view: View,
    pub scale: i64,
    pub offset: i128,
}

impl Scaled {
    /// The literal for `sum >= least`, or `None` if its bound is out of range.
    pub fn at_least(&self, least: i128) -> Option<Literal> {
        let bound = Integer::div_ceil(&least.checked_sub(self.offset)?, &i128::from(self.scale));
        i64::try_from(bound)
            .ok()
            .filter(|bound| (-LIMIT..=LIMIT).contains(bound))
            .map(|bound| self.view.at_least(bound))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub clauses: Vec<Clause>,
    /// A number did not fit, so the program means nothing and must not be used.
    pub overflowed: bool,
    constants: FxHashMap<i64, Var>,
    sums: FxHashMap<Terms, Var>,
    pub(super) gates: FxHashMap<Formula, Var>,
}

impl Program {
    pub fn variable(&mut self, lower: Option<i64>, upper: Option<i64>, meaning: Meaning) -> Var {
        self.overflowed |= lower.into_iter().chain(upper).any(|bound| !(-LIMIT..=LIMIT).contains(&bound));
        assert!(self.columns.len() < 1 << 31, "a view of each variable fits in 32 bits");
        self.columns.push(Column { lower, upper, meaning });
        Var::new(self.columns.len() - 1)
    }

    /// A column that stands for a number. Rows absorb it, so known quantities cost nothing.
    pub fn constant(&mut self, value: i64) -> Var {
        if let Some(&known) = self.constants.get(&value) {
            return known;
        }
        let var = self.variable(Some(value), Some(value), Meaning::Constant);
        self.constants.insert(value, var);
        var
    }

    /// The numbers of variables and of constraints, leaving out constants and what merely follows.
    pub fn size(&self) -> (usize, usize) {
        let rows = self.rows.iter().filter(|row| row.origin != Origin::Derived && !row.terms.is_empty());
        (self.columns.len() - self.constants.len(), rows.count() + self.clauses.len())
    }

    /// The number that a constant column stands for.
    pub fn constant_value(&self, var: Var) -> Option<i64> {
        let column = &self.columns[var.index()];
        column.lower.filter(|_| column.meaning == Meaning::Constant)
    }

    /// A view's declared lower bound, or [`NO_BOUND`].
    pub fn lower(&self, view: View) -> i64 {
        let column = &self.columns[view.var().index()];
        if view.is_negative() { column.upper.map(i64::saturating_neg) } else { column.lower }.unwrap_or(NO_BOUND)
    }

    /// Merges the terms and takes out the constant columns, whose sum it returns.
    fn fold(&mut self, terms: &mut Terms) -> i128 {
        let total: u128 = terms.iter().map(|(_, weight)| u128::from(weight.unsigned_abs())).sum();
        if total > LIMIT as u128 || terms.iter().any(|(_, weight)| weight.unsigned_abs() > COEFFICIENT_LIMIT) {
            self.overflowed = true;
            terms.clear();
        }
        let mut offset = 0;
        terms.retain(|&(var, weight)| {
            let value = self.constant_value(var);
            offset += i128::from(value.unwrap_or(0)) * i128::from(weight);
            value.is_none()
        });
        merge_terms(terms);
        offset
    }

    fn row(&mut self, mut terms: Terms, rhs: i64, is_equation: bool, origin: Origin, defines: Option<Var>) -> RowId {
        let rhs =
            i64::try_from(i128::from(rhs) - self.fold(&mut terms)).ok().filter(|rhs| (-LIMIT..=LIMIT).contains(rhs));
        self.overflowed |= rhs.is_none();
        self.rows.push(Row { terms, rhs: rhs.unwrap_or(0), is_equation, origin, defines });
        RowId::new(self.rows.len() - 1)
    }

    pub fn equation(&mut self, terms: Terms, rhs: i64, origin: Origin, defines: Option<Var>) -> RowId {
        self.row(terms, rhs, true, origin, defines)
    }

    /// Adds an equation that follows from the others, unless its numbers are too large.
    pub fn derived_equation(&mut self, terms: Terms, rhs: i64) -> bool {
        let overflowed_before = std::mem::take(&mut self.overflowed);
        self.equation(terms, rhs, Origin::Derived, None);
        let fits = !std::mem::replace(&mut self.overflowed, overflowed_before);
        self.rows.truncate(self.rows.len() - usize::from(!fits));
        fits
    }

    pub fn at_most(&mut self, terms: Terms, rhs: i64, origin: Origin) -> RowId {
        self.row(terms, rhs, false, origin, None)
    }

    pub fn clause(&mut self, mut literals: Vec<Literal>, origin: Origin) -> ClauseId {
        literals.sort_unstable();
        literals.dedup_by_key(|literal| literal.view);
        self.clauses.push(Clause { literals, origin });
        ClauseId::new(self.clauses.len() - 1)
    }

    /// A row that the clause implies, if each of its views has a declared least value: one of them
    /// rises to its bound, and none falls.
    pub fn relaxed(&self, clause: ClauseId) -> Option<Row> {
        let Clause { literals, origin } = self.clauses.get(clause.index())?;
        let (mut terms, mut least, mut rise) = (Terms::new(), 0_i64, i64::MAX);
        for &Literal { view, bound } in literals {
            let lower = Some(self.lower(view)).filter(|&lower| lower != NO_BOUND)?;
            terms.push((view.var(), if view.is_negative() { 1 } else { -1 }));
            (least, rise) = (least.checked_add(lower)?, rise.min(bound.checked_sub(lower)?));
        }
        merge_terms(&mut terms);
        let rhs = least.checked_add(rise)?.checked_neg()?;
        Some(Row { terms, rhs, is_equation: false, origin: *origin, defines: None })
    }

    /// Names a sum. Sums that differ only by a factor or a constant share a variable.
    pub fn sum(&mut self, mut terms: Terms) -> Scaled {
        let offset = self.fold(&mut terms);
        let Some(&(first, leading)) = terms.first() else {
            return Scaled { view: View::of(self.constant(0)), scale: 1, offset };
        };
        let scale = terms.iter().fold(0, |divisor, (_, weight)| weight.gcd(&divisor));
        terms.iter_mut().for_each(|(_, weight)| *weight /= scale * leading.signum());
        let var = match self.sums.get(&terms) {
            _ if terms.len() == 1 => first,
            Some(&known) => known,
            None => self.define(terms),
        };
        Scaled { view: View::signed(var, leading < 0), scale, offset }
    }

    fn define(&mut self, mut terms: Terms) -> Var {
        let least = |sign: i64| {
            let parts = terms.iter().map(|&(var, weight)| {
                let bound = self.lower(View::signed(var, (weight < 0) != (sign < 0)));
                (bound != NO_BOUND).then(|| i128::from(bound) * i128::from(weight.abs()))
            });
            i64::try_from(parts.sum::<Option<i128>>()?).ok().filter(|bound| (-LIMIT..=LIMIT).contains(bound))
        };
        let var = self.variable(least(1), least(-1).map(|bound| -bound), Meaning::Sum);
        self.sums.insert(terms.clone(), var);
        terms.push((var, -1));
        self.equation(terms, 0, Origin::Definition, Some(var));
        var
    }

    /// `terms >= least`, as a constant if the declared bounds settle it.
    pub fn at_least(&mut self, terms: Terms, least: impl Into<i128>) -> Formula {
        match self.sum(terms).at_least(least.into()) {
            Some(literal) => self.atom(literal),
            None => {
                self.overflowed = true;
                Formula::TRUE
            }
        }
    }

    /// `var <= most`, likewise.
    pub fn within(&mut self, var: Var, most: i64) -> Formula {
        self.at_least(vec![(var, -1)], -i128::from(most))
    }

    /// The literal, as a constant if the declared bounds settle it.
    pub fn atom(&self, literal: Literal) -> Formula {
        let is_certain = |literal: Literal| self.lower(literal.view) >= literal.bound;
        if is_certain(literal) {
            Formula::TRUE
        } else if is_certain(!literal) {
            Formula::FALSE
        } else {
            Formula::Atom(literal)
        }
    }

    /// That one of these natural numbers is not zero.
    pub fn any_positive(&mut self, vars: impl IntoIterator<Item = Var>) -> Formula {
        let terms: Terms = vars.into_iter().map(|var| (var, 1)).collect();
        if terms.iter().any(|&(var, _)| self.lower(View::of(var)) > 0) {
            Formula::TRUE
        } else {
            self.at_least(terms, 1)
        }
    }
}
