//! Statements that a variable has one of some values, and formulas of them.

use smallvec::SmallVec;

use crate::model::index_type;

index_type!(
    /// A variable of a [`super::Space`].
    Var
);

/// Some values of a finite variable. All the sets of one variable have the same length.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set(SmallVec<[u64; 4]>);

impl Set {
    pub fn new(size: u32, members: impl IntoIterator<Item = u32>) -> Self {
        let mut set = Self(SmallVec::from_elem(0, size.div_ceil(64) as usize));
        members.into_iter().for_each(|member| set.insert(member));
        set
    }

    #[inline]
    pub fn insert(&mut self, value: u32) {
        self.0[value as usize / 64] |= 1 << (value % 64);
    }

    #[inline]
    pub fn contains(&self, value: u32) -> bool {
        self.0[value as usize / 64] >> (value % 64) & 1 == 1
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(&self.0).flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros())
        })
    }

    #[inline]
    fn joined(&self, other: &Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&own, &other)| join(own, other)).collect())
    }
}

/// The values that a variable may have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Values {
    Among(Set),
    /// Both ends are included. `i64::MIN` and `i64::MAX` stand for no end.
    Between(i64, i64),
}

use Values::{Among, Between};

const MIXED: &str = "a variable is finite or an integer";

impl Values {
    pub const ANY_INTEGER: Self = Between(i64::MIN, i64::MAX);

    #[inline]
    pub fn contains(&self, value: i64) -> bool {
        match self {
            Among(set) => set.contains(value as u32),
            Between(low, high) => (*low..=*high).contains(&value),
        }
    }

    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        match (self, other) {
            (Among(own), Among(other)) => own.0.iter().zip(&other.0).all(|(own, other)| own & !other == 0),
            (Between(low, high), Between(least, most)) => least <= low && high <= most,
            _ => unreachable!("{MIXED}"),
        }
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Among(own), Among(other)) => own.0.iter().zip(&other.0).any(|(own, other)| own & other != 0),
            (Between(low, high), Between(least, most)) => low.max(least) <= high.min(most),
            _ => unreachable!("{MIXED}"),
        }
    }

    #[inline]
    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Among(own), Among(other)) => Among(own.joined(other, |own, other| own & other)),
            (Between(low, high), Between(least, most)) => Between(*low.max(least), *high.min(most)),
            _ => unreachable!("{MIXED}"),
        }
    }

    /// Those that are not among a literal's.
    #[inline]
    pub fn without(&self, other: &Self) -> Self {
        match (self, other) {
            (Among(own), Among(other)) => Among(own.joined(other, |own, other| own & !other)),
            (Between(..), Between(i64::MIN, most)) => self.and(&Between(most + 1, i64::MAX)),
            (Between(..), Between(least, i64::MAX)) => self.and(&Between(i64::MIN, least - 1)),
            _ => unreachable!("a literal of an integer has one end"),
        }
    }
}

/// A variable has one of these values. For an integer they have exactly one end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal {
    pub var: Var,
    pub values: Values,
}

impl Literal {
    pub fn at_least(var: Var, least: i64) -> Self {
        Self { var, values: Between(least, i64::MAX) }
    }

    pub fn at_most(var: Var, most: i64) -> Self {
        Self { var, values: Between(i64::MIN, most) }
    }
}

/// Literals under connectives, without negation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Literal(Literal),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Formula {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    pub fn holds_if(&self, is_true: &impl Fn(&Literal) -> bool) -> bool {
        match self {
            Self::Literal(literal) => is_true(literal),
            Self::All(parts) => parts.iter().all(|part| part.holds_if(is_true)),
            Self::Any(parts) => parts.iter().any(|part| part.holds_if(is_true)),
        }
    }

    /// At most so many cubes, one of which is true wherever the formula is. It leaves out the
    /// parts that would need more.
    pub fn cover(&self, most: usize) -> Vec<Vec<Literal>> {
        match self {
            Self::Literal(literal) => vec![vec![literal.clone()]],
            Self::Any(parts) => {
                let cubes: Vec<_> = parts.iter().flat_map(|part| part.cover(most)).take(most + 1).collect();
                if cubes.len() > most { vec![Vec::new()] } else { cubes }
            }
            Self::All(parts) => {
                let mut cubes = vec![Vec::new()];
                for options in parts.iter().map(|part| part.cover(most)) {
                    if let [only] = &options[..] {
                        cubes.iter_mut().for_each(|cube| cube.extend_from_slice(only));
                    } else if cubes.len() * options.len() <= most {
                        let pairs = itertools::iproduct!(&cubes, &options);
                        cubes = pairs.map(|(cube, option)| [&cube[..], option].concat()).collect();
                    }
                }
                cubes
            }
        }
    }
}
