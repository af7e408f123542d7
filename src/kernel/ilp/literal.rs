//! Variables, and bounds on them as the atoms of clauses.

use std::ops::{Neg, Not};

use serde::{Deserialize, Serialize};

use crate::model::index_type;

/// No bound is larger than this in magnitude, so that negating one cannot overflow.
pub const LIMIT: i64 = 1 << 61;

/// The lower bound of a view that has none.
pub const NO_BOUND: i64 = i64::MIN;

index_type!(
    /// An integer variable.
    Var
);

/// A variable or its negative. An upper bound is a lower bound on the negative, so that code
/// about bounds is written once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct View(u32);

impl View {
    #[inline]
    pub fn of(var: Var) -> Self {
        Self(var.0 * 2)
    }

    /// The view whose multiple by `|weight|` is `weight * var`.
    #[inline]
    pub fn signed(var: Var, negative: bool) -> Self {
        Self(var.0 * 2 + u32::from(negative))
    }

    #[inline]
    pub fn var(self) -> Var {
        Var(self.0 / 2)
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.0 % 2 == 1
    }

    /// A position in a table with two entries per variable.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn at_least(self, bound: i64) -> Literal {
        Literal { view: self, bound }
    }
}

impl Neg for View {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// `view >= bound`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Literal {
    pub view: View,
    pub bound: i64,
}

impl Var {
    pub fn at_least(self, bound: i64) -> Literal {
        View::of(self).at_least(bound)
    }

    pub fn at_most(self, bound: i64) -> Literal {
        (-View::of(self)).at_least(bound.saturating_neg())
    }
}

impl Not for Literal {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        (-self.view).at_least(1 - self.bound)
    }
}

/// A literal in a certificate: `[7, "<=", 0]`.
#[derive(Serialize, Deserialize)]
struct Written(Var, Relation, i64);

#[derive(Serialize, Deserialize)]
enum Relation {
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = "<=")]
    AtMost,
}

impl From<Literal> for Written {
    fn from(Literal { view, bound }: Literal) -> Self {
        if view.is_negative() {
            Self(view.var(), Relation::AtMost, -bound)
        } else {
            Self(view.var(), Relation::AtLeast, bound)
        }
    }
}

impl TryFrom<Written> for Literal {
    type Error = &'static str;

    fn try_from(Written(var, relation, bound): Written) -> Result<Self, Self::Error> {
        if var.0 > u32::MAX / 2 || !(-LIMIT - 1..=LIMIT + 1).contains(&bound) {
            return Err("a variable number or a bound is out of range");
        }
        Ok(match relation {
            Relation::AtLeast => var.at_least(bound),
            Relation::AtMost => var.at_most(bound),
        })
    }
}
