//! Symmetric nets: coloured nets over finite classes, their products and their successor functions.

mod join;
mod merge;
mod naming;
mod skeleton;
mod unfold;

use std::cmp::Ordering;

pub use naming::{Folding, unfolded};
pub use skeleton::Skeleton;
pub use unfold::Halt;

/// A finite set of colours, in their order.
#[derive(Clone, Debug)]
pub struct Class {
    pub names: Vec<String>,
    /// How many of the file's colours each stands for: more than 1 where they are merged.
    pub sizes: Vec<i64>,
}

/// One component of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Constant(u32),
    /// The variable's colour, and so many successors on.
    Variable(usize, u32),
    /// One token for each colour of the class.
    All,
}

/// A multiset of tokens.
#[derive(Clone, Debug)]
pub enum Bag {
    Tuple(i64, Vec<Colour>),
    Sum(Vec<Bag>),
    /// No count goes below 0.
    Difference(Box<Bag>, Box<Bag>),
}

#[derive(Clone, Debug)]
pub enum Guard {
    /// Two colours of a class are in this order.
    Compare(usize, Colour, Ordering, Colour),
    Not(Box<Guard>),
    All(Vec<Guard>),
    Any(Vec<Guard>),
}

#[derive(Clone, Debug)]
pub struct Place {
    /// The class of each component of its tokens; none for plain tokens.
    pub classes: Vec<usize>,
    pub initial: Bag,
}

#[derive(Clone, Debug)]
pub struct Transition {
    pub guard: Guard,
    /// Each with its place.
    pub inputs: Vec<(usize, Bag)>,
    pub outputs: Vec<(usize, Bag)>,
}

/// The number of different tokens of each place fits in 64 bits.
#[derive(Clone, Debug, Default)]
pub struct ColouredNet {
    pub classes: Vec<Class>,
    /// The class of each.
    pub variables: Vec<usize>,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
}

impl Colour {
    fn variable(self) -> Option<usize> {
        if let Self::Variable(variable, _) = self { Some(variable) } else { None }
    }
}

impl Bag {
    /// Each tuple with its weight, and whether it is part of a difference.
    pub fn tuples(&self) -> Vec<(i64, &[Colour], bool)> {
        match self {
            Self::Tuple(weight, colours) => vec![(*weight, colours, false)],
            Self::Sum(parts) => parts.iter().flat_map(Self::tuples).collect(),
            Self::Difference(left, right) => {
                let tuples = left.tuples().into_iter().chain(right.tuples());
                tuples.map(|(weight, colours, _)| (weight, colours, true)).collect()
            }
        }
    }

    /// The same sums and differences of other bags.
    pub fn map<E>(&self, change: &mut impl FnMut(i64, &[Colour]) -> Result<Self, E>) -> Result<Self, E> {
        Ok(match self {
            Self::Tuple(weight, colours) => change(*weight, colours)?,
            Self::Sum(parts) => Self::Sum(parts.iter().map(|part| part.map(change)).collect::<Result<_, _>>()?),
            Self::Difference(left, right) => Self::Difference(left.map(change)?.into(), right.map(change)?.into()),
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.tuples().into_iter().flat_map(|(_, colours, _)| colours).filter_map(|colour| colour.variable())
    }
}

impl Guard {
    /// The class and the two sides of each comparison.
    fn comparisons(&self) -> Vec<(usize, [Colour; 2])> {
        match self {
            Self::Compare(class, left, _, right) => vec![(*class, [*left, *right])],
            Self::Not(inner) => inner.comparisons(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::comparisons).collect(),
        }
    }

    fn variables(&self) -> impl Iterator<Item = usize> {
        self.comparisons().into_iter().flat_map(|(_, sides)| sides).filter_map(Colour::variable)
    }

    fn conjuncts(&self) -> Vec<&Self> {
        if let Self::All(parts) = self { parts.iter().flat_map(Self::conjuncts).collect() } else { vec![self] }
    }
}

impl Transition {
    /// In the order of their declaration.
    fn variables(&self) -> Vec<usize> {
        let on_arcs = self.inputs.iter().chain(&self.outputs).flat_map(|(_, bag)| bag.variables());
        let mut variables: Vec<_> = on_arcs.chain(self.guard.variables()).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}

impl ColouredNet {
    fn count(&self, class: usize) -> u32 {
        self.classes[class].names.len() as u32
    }

    /// `binding` is by variable.
    fn value(&self, colour: Colour, binding: &[u32]) -> u32 {
        match colour {
            Colour::Constant(value) => value,
            Colour::Variable(variable, 0) => binding[variable],
            Colour::Variable(variable, shift) => (binding[variable] + shift) % self.count(self.variables[variable]),
            Colour::All => unreachable!("`all` is expanded, and no guard has it"),
        }
    }

    fn allows(&self, guard: &Guard, binding: &[u32]) -> bool {
        match guard {
            Guard::Compare(_, left, order, right) => {
                self.value(*left, binding).cmp(&self.value(*right, binding)) == *order
            }
            Guard::Not(inner) => !self.allows(inner, binding),
            Guard::All(parts) => parts.iter().all(|part| self.allows(part, binding)),
            Guard::Any(parts) => parts.iter().any(|part| self.allows(part, binding)),
        }
    }

    /// The components of a place's token, last first. A token's number has them as its digits.
    fn digits(&self, place: usize, mut token: u64) -> impl Iterator<Item = u32> {
        self.places[place].classes.iter().rev().map(move |&class| {
            let count = u64::from(self.count(class));
            let digit = token % count;
            token /= count;
            digit as u32
        })
    }

    /// The number of bindings, whether or not they can fire.
    pub fn bindings(&self) -> f64 {
        let count = |variable: usize| f64::from(self.count(self.variables[variable]));
        self.transitions.iter().map(|transition| transition.variables().into_iter().map(count).product::<f64>()).sum()
    }
}
