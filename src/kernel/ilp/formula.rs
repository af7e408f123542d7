//! Boolean combinations of literals, and their translation to clauses.

use std::ops::Not;

use super::{Literal, Meaning, Origin, Program, Var};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    Atom(Literal),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    /// The conjunction, flattened and with constants folded.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        for part in parts {
            match part {
                Self::All(inner) => joined.extend(inner),
                _ if part == Self::FALSE => return part,
                _ => joined.push(part),
            }
        }
        if joined.len() == 1 { joined.swap_remove(0) } else { Self::All(joined) }
    }

    /// The disjunction, flattened and with constants folded.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(parts.into_iter().map(Self::not))
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Atom(literal) => Self::Atom(!literal),
            Self::All(parts) => Self::Any(parts.into_iter().map(Self::not).collect()),
            Self::Any(parts) => Self::All(parts.into_iter().map(Self::not).collect()),
        }
    }
}

impl Program {
    /// Each gate with the formula that it selects, in no particular order.
    pub fn gates(&self) -> impl Iterator<Item = (Var, &Formula)> {
        self.gates.iter().map(|(formula, &gate)| (gate, formula))
    }

    /// Adds clauses that any assignment that satisfies the formula can be extended to satisfy.
    pub fn require(&mut self, formula: &Formula, origin: Origin) {
        self.require_unless(formula, None, origin);
    }

    fn require_unless(&mut self, formula: &Formula, closed: Option<Literal>, origin: Origin) {
        let alternatives = match formula {
            Formula::All(parts) => return parts.iter().for_each(|part| self.require_unless(part, closed, origin)),
            Formula::Any(parts) => parts.as_slice(),
            Formula::Atom(_) => std::slice::from_ref(formula),
        };
        let mut literals: Vec<_> = alternatives.iter().map(|part| self.selector(part, origin)).collect();
        literals.extend(closed);
        self.clause(literals, origin);
    }

    /// A literal that implies the formula.
    fn selector(&mut self, formula: &Formula, origin: Origin) -> Literal {
        if let Formula::Atom(literal) = formula {
            return *literal;
        }
        if let Some(gate) = self.gates.get(formula) {
            return gate.at_least(1);
        }
        let gate = self.variable(Some(0), Some(1), Meaning::Gate);
        self.gates.insert(formula.clone(), gate);
        self.require_unless(formula, Some(gate.at_most(0)), origin);
        gate.at_least(1)
    }
}
