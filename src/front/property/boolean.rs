//! Boolean connectives with `<->`, which queries lack, and how to write it out at polynomial size.

use std::rc::Rc;

use super::logic::Logic;
use crate::model::Condition;

/// Each level of `<->` doubles a formula. Up to this many it is written out as it stands, which is the shape
/// that stored certificates refer to.
const PLAIN_LEVELS: usize = 12;

/// Has no constant inside it.
#[derive(Clone)]
pub enum Boolean<L> {
    Constant(bool),
    /// With its size in terms.
    Atom(Rc<L>, usize),
    Not(Box<Self>),
    /// A conjunction if true.
    Junction(bool, Vec<Self>),
    Iff(Box<[Self; 2]>),
}

impl<L: Logic> Boolean<L> {
    pub fn atom(formula: L, terms: usize) -> Self {
        Self::Atom(Rc::new(formula), terms)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Constant(truth) => Self::Constant(!truth),
            other => Self::Not(Box::new(other)),
        }
    }

    pub fn junction(conjunction: bool, mut parts: Vec<Self>) -> Self {
        if parts.iter().any(|part| matches!(*part, Self::Constant(truth) if truth != conjunction)) {
            return Self::Constant(!conjunction);
        }
        parts.retain(|part| !matches!(part, Self::Constant(_)));
        if parts.is_empty() { Self::Constant(conjunction) } else { Self::Junction(conjunction, parts) }
    }

    pub fn iff(a: Self, b: Self) -> Self {
        match (a, b) {
            (Self::Constant(true), other) | (other, Self::Constant(true)) => other,
            (Self::Constant(false), other) | (other, Self::Constant(false)) => other.negated(),
            (a, b) => Self::Iff(Box::new([a, b])),
        }
    }

    fn if_then_else(test: Self, then: Self, otherwise: Self) -> Self {
        let taken = Self::junction(true, vec![test.clone(), then]);
        Self::junction(false, vec![taken, Self::junction(true, vec![test.negated(), otherwise])])
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Constant(_) | Self::Atom(..) => &[],
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::Junction(_, parts) => parts,
            Self::Iff(sides) => &**sides,
        }
    }

    /// The same connective over as many other parts.
    fn with_parts(&self, mut parts: Vec<Self>) -> Self {
        match self {
            Self::Constant(_) | Self::Atom(..) => self.clone(),
            Self::Not(_) => parts.remove(0).negated(),
            Self::Junction(conjunction, _) => Self::junction(*conjunction, parts),
            Self::Iff(_) => Self::iff(parts.remove(0), parts.remove(0)),
        }
    }

    fn nodes(&self) -> usize {
        1 + self.parts().iter().map(Self::nodes).sum::<usize>()
    }

    fn iff_levels(&self) -> usize {
        usize::from(matches!(self, Self::Iff(_))) + self.parts().iter().map(Self::iff_levels).max().unwrap_or(0)
    }

    /// The size of [`Self::expand`].
    pub fn expanded_terms(&self) -> usize {
        let inside = self.parts().iter().map(Self::expanded_terms).fold(0, usize::saturating_add);
        match self {
            Self::Atom(_, terms) => *terms,
            Self::Iff(_) => inside.saturating_mul(2),
            _ => inside,
        }
    }

    pub fn expand(self) -> L {
        match self {
            Self::Constant(truth) => L::state(Condition::constant(truth)),
            Self::Atom(formula, _) => Rc::unwrap_or_clone(formula),
            Self::Not(inner) => inner.expand().negated(),
            Self::Junction(conjunction, parts) => L::joined(conjunction, parts.into_iter().map(Self::expand)),
            Self::Iff(sides) => {
                let [a, b] = sides.map(Self::expand);
                let both = L::joined(true, [a.clone(), b.clone()]);
                L::joined(false, [both, L::joined(true, [a.negated(), b.negated()])])
            }
        }
    }

    /// An equivalent formula that expands to polynomial size, unless it has more than about `room` terms.
    pub fn balanced(self, room: usize) -> Option<Self> {
        if self.iff_levels() <= PLAIN_LEVELS { Some(self) } else { self.halved(&mut (room + self.nodes())) }
    }

    /// Spira's construction: a case split on a subformula of about half the size.
    fn halved(&self, room: &mut usize) -> Option<Self> {
        if self.iff_levels() <= 1 {
            *room = room.checked_sub(self.nodes())?;
            return Some(self.clone());
        }
        let (half, mut pivot, mut path) = (self.nodes() / 2, self, Vec::new());
        while let Some(position) = pivot.parts().iter().position(|part| part.nodes() > half) {
            path.push(position);
            pivot = &pivot.parts()[position];
        }
        if path.is_empty() {
            return Some(self.with_parts(self.parts().iter().map(|part| part.halved(room)).collect::<Option<_>>()?));
        }
        let test = pivot.halved(room)?;
        *room = room.checked_sub(test.nodes())?;
        let (then, otherwise) = (self.assuming(&path, true).halved(room)?, self.assuming(&path, false).halved(room)?);
        Some(Self::if_then_else(test, then, otherwise))
    }

    /// With a constant for the subformula that these positions lead to.
    fn assuming(&self, path: &[usize], truth: bool) -> Self {
        let Some((&first, rest)) = path.split_first() else { return Self::Constant(truth) };
        let parts = self.parts().iter().enumerate();
        self.with_parts(
            parts.map(|(at, part)| if at == first { part.assuming(rest, truth) } else { part.clone() }).collect(),
        )
    }
}
