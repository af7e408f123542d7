//! Expressions over variables and counts, kept with their constant parts folded.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Allowance, Lowered};
use crate::front::source::Span;
use crate::front::syntax::limits::NODE_COST;
use crate::front::syntax::tree::Binary;
use crate::model::index_type;

index_type!(
    /// A variable, or one element of an array.
    VariableId
);
index_type!(
    /// An array. A plain variable is one without indices.
    ArrayId
);

#[derive(Clone, Debug)]
pub struct VariableSpec {
    /// With its indices.
    pub name: String,
    pub low: i64,
    pub high: i64,
    pub initial: i64,
    pub at: Span,
}

/// The declared variables.
#[derive(Debug, Default)]
pub struct Store {
    pub variables: Vec<VariableSpec>,
    /// The elements of each array, by their indices.
    pub arrays: Vec<FxHashMap<Vec<i64>, VariableId>>,
}

/// A number, which as a condition is true unless it is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Number(i64),
    Variable(VariableId),
    /// Some index is not yet known.
    Element(ArrayId, Vec<Term>),
    /// A sum over places, by its position in a list that the front end gives later.
    Count(usize),
    /// An index out of range, a division by zero or a number past 64 bits.
    Fault,
    Not(Box<Term>),
    /// A conjunction if true. It is evaluated from the left, and only as far as needed.
    Junction(bool, Vec<Term>),
    /// Any operator but `&&` and `||`.
    Binary(Binary, Box<[Term; 2]>),
}

impl Term {
    pub const TRUE: Self = Self::Number(1);
    pub const FALSE: Self = Self::Number(0);

    pub fn negated(self) -> Self {
        match self {
            Self::Number(number) => Self::Number((number == 0).into()),
            Self::Fault => Self::Fault,
            other => Self::Not(Box::new(other)),
        }
    }

    pub fn binary(operator: Binary, left: Self, right: Self) -> Self {
        match (left, right) {
            (left, right) if matches!(operator, Binary::And | Binary::Or) => {
                Self::junction(operator == Binary::And, [left, right])
            }
            (Self::Fault, _) | (_, Self::Fault) => Self::Fault,
            (Self::Number(a), Self::Number(b)) => apply(operator, a, b).map_or(Self::Fault, Self::Number),
            (left, right) => Self::Binary(operator, Box::new([left, right])),
        }
    }

    pub fn junction(conjunction: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Number(number) if (number != 0) == conjunction => {}
                Self::Number(_) if !kept.iter().any(Self::may_fault) => return Self::Number((!conjunction).into()),
                Self::Fault if kept.is_empty() => return Self::Fault,
                Self::Number(_) | Self::Fault => {
                    kept.push(part);
                    break;
                }
                Self::Junction(kind, inner) if kind == conjunction => kept.extend(inner),
                other => kept.push(other),
            }
        }
        if kept.is_empty() { Self::Number(conjunction.into()) } else { Self::Junction(conjunction, kept) }
    }

    pub fn element(array: ArrayId, indices: Vec<Self>, store: &Store) -> Self {
        if indices.contains(&Self::Fault) {
            return Self::Fault;
        }
        match indices.iter().map(Self::as_number).collect::<Option<Vec<_>>>() {
            Some(key) => store.arrays[array.index()].get(&key).map_or(Self::Fault, |&one| Self::Variable(one)),
            None => Self::Element(array, indices),
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Number(_) | Self::Variable(_) | Self::Count(_) | Self::Fault => &[],
            Self::Element(_, parts) | Self::Junction(_, parts) => parts,
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::Binary(_, sides) => &**sides,
        }
    }

    /// Whether this or some term inside it passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
    }

    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Self::size).sum::<usize>()
    }

    pub fn may_fault(&self) -> bool {
        self.any(&|term| match term {
            Self::Fault | Self::Element(..) => true,
            Self::Binary(Binary::Divide | Binary::Remainder, sides) => sides[1].as_number().is_none_or(|by| by == 0),
            Self::Binary(Binary::ShiftLeft | Binary::ShiftRight, sides) => {
                sides[1].as_number().is_none_or(|by| !(0..32).contains(&by))
            }
            _ => false,
        })
    }

    pub fn first_variable(&self) -> Option<VariableId> {
        if let Self::Variable(variable) = *self {
            Some(variable)
        } else {
            self.parts().iter().find_map(Self::first_variable)
        }
    }

    /// Whether the value of this variable alone settles it.
    pub fn depends_only_on(&self, variable: VariableId) -> bool {
        !self.any(&|term| match *term {
            Self::Variable(other) => other != variable,
            Self::Element(..) | Self::Count(_) => true,
            _ => false,
        })
    }

    /// The one variable that settles it, if there is one.
    pub fn sole_variable(&self) -> Option<VariableId> {
        self.first_variable().filter(|&variable| self.depends_only_on(variable))
    }

    /// What is left once a variable has this value.
    pub fn given(&self, variable: VariableId, value: i64, store: &Store) -> Self {
        let given = |part: &Self| part.given(variable, value, store);
        match self {
            Self::Variable(own) if *own == variable => Self::Number(value),
            Self::Number(_) | Self::Variable(_) | Self::Count(_) | Self::Fault => self.clone(),
            Self::Element(array, indices) => Self::element(*array, indices.iter().map(given).collect(), store),
            Self::Not(inner) => given(inner).negated(),
            Self::Junction(conjunction, parts) => Self::junction(*conjunction, parts.iter().map(given)),
            Self::Binary(operator, sides) => Self::binary(*operator, given(&sides[0]), given(&sides[1])),
        }
    }
}

fn apply(operator: Binary, a: i64, b: i64) -> Option<i64> {
    let bits = || u32::try_from(b).ok().filter(|&bits| bits < 63);
    Some(match operator {
        Binary::Add => a.checked_add(b)?,
        Binary::Subtract => a.checked_sub(b)?,
        Binary::Multiply => a.checked_mul(b)?,
        Binary::Divide => a.checked_div(b)?,
        Binary::Remainder => a.checked_rem(b)?,
        Binary::ShiftLeft => a.checked_mul(1 << bits()?)?,
        Binary::ShiftRight => a >> bits()?,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        Binary::BitAnd => a & b,
        Binary::Equal => (a == b).into(),
        Binary::Unequal => (a != b).into(),
        Binary::Less => (a < b).into(),
        Binary::AtMost => (a <= b).into(),
        Binary::Greater => (a > b).into(),
        Binary::AtLeast => (a >= b).into(),
        Binary::And => (a != 0 && b != 0).into(),
        Binary::Or => (a != 0 || b != 0).into(),
    })
}

impl Store {
    /// The values that a term without counts takes over the declared ranges, in order, each with whether the
    /// guard may allow it. Where the term may fault, every value is allowed, and there is at least one.
    pub fn values(
        &self,
        term: &Term,
        guard: &Term,
        allowance: &mut dyn Allowance,
        at: &Span,
    ) -> Lowered<Vec<(i64, bool)>> {
        let (mut pending, mut seen) = (vec![(term.clone(), guard.clone())], FxHashSet::default());
        let (mut values, mut faults) = (FxHashMap::<i64, bool>::default(), false);
        while let Some((term, guard)) = pending.pop() {
            let Some(variable) = term.first_variable() else {
                match term.as_number() {
                    Some(value) => *values.entry(value).or_default() |= guard != Term::FALSE,
                    None => faults |= guard != Term::FALSE,
                }
                continue;
            };
            let VariableSpec { low, high, .. } = self.variables[variable.index()];
            allowance.spend((high - low + 1) as usize * NODE_COST * (term.size() + guard.size()), at)?;
            for value in low..=high {
                let rest = (term.given(variable, value, self), guard.given(variable, value, self));
                if seen.insert(rest.clone()) {
                    pending.push(rest);
                }
            }
        }
        if faults && values.is_empty() {
            values.insert(0, true);
        }
        let mut values: Vec<_> = values.into_iter().map(|(value, allowed)| (value, allowed || faults)).collect();
        values.sort_unstable();
        Ok(values)
    }
}
