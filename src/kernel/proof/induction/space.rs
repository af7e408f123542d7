//! The variables of a transition system, and comparisons of their sums as literals.

use std::sync::Arc;

use num_integer::Integer;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Formula, Literal, Set, Values, Var};
use crate::model::{Network, PlaceId};

/// No weight or bound of a literal is larger, so that sums of their products fit in `i128`.
const LARGEST_WEIGHT: i128 = 1 << 32;
const LARGEST_BOUND: i128 = 1 << 62;

/// What a term counts, as a certificate says it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// 1 while the run is in this part of its scenario.
    Phase(u32),
    /// One of the sums of event counts that the property compares, in the order in which it has them.
    Tally(u32),
    /// 1 only where the case's last condition is true.
    Goal,
    /// 1 only where no preferred event is possible.
    Unhindered,
    #[serde(untagged)]
    Tokens(PlaceId),
}

/// A weight times an integer variable, or for a finite one the weight of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub var: Var,
    /// 0 for an integer.
    pub value: u32,
    pub weight: i128,
}

/// The variables come in this order:
///
/// - finite ones: the single automata, the phase, and the two markers of [`Quantity`];
/// - integers: the other places, which are natural, and then the tallies;
/// - sums of those, added as literals need them.
///
/// The first two kinds are *basic*, and a state gives each of them a value.
#[derive(Clone, Debug)]
pub struct Space {
    /// By finite variable, the number of its values.
    sizes: Vec<u32>,
    /// By place, its variable and value.
    places: Vec<(Var, u32)>,
    /// By variable up to the tallies, the places of its values. ERROR comes after them, and has none.
    owned: Vec<std::ops::Range<usize>>,
    tallies: usize,
    sums: Vec<Arc<[Term]>>,
    sum_numbers: FxHashMap<Arc<[Term]>, Var>,
}

impl Space {
    /// With `failing`, an automaton that can fail has ERROR as one more value.
    pub(super) fn new(network: &Network, phases: u32, tallies: usize, failing: bool) -> Self {
        let (mut sizes, mut owned) = (Vec::new(), Vec::new());
        let mut places = vec![None; network.place_count()];
        for id in network.automaton_ids().filter(|&id| network.automaton(id).is_single()) {
            let own = network.places_of(id);
            for (value, place) in (0..).zip(own.clone()) {
                places[place] = Some((Var::new(sizes.len()), value));
            }
            sizes.push(Var::new(own.len() + usize::from(failing && network.automaton(id).can_fail())).0);
            owned.push(own);
        }
        sizes.extend([phases, 2, 2]);
        owned.resize(sizes.len(), 0..0);
        let places = places.into_iter().enumerate().map(|(place, known)| {
            known.unwrap_or_else(|| {
                owned.push(place..place + 1);
                (Var::new(owned.len() - 1), 0)
            })
        });
        Self { places: places.collect(), sizes, owned, tallies, sums: Vec::new(), sum_numbers: FxHashMap::default() }
    }

    pub fn finite_count(&self) -> usize {
        self.sizes.len()
    }

    pub fn basic_count(&self) -> usize {
        self.owned.len() + self.tallies
    }

    pub fn phase(&self) -> Var {
        Var::new(self.sizes.len() - 3)
    }

    /// The literal that says that the goal's formula is true.
    pub fn goal(&self) -> Literal {
        self.among(Var::new(self.sizes.len() - 2), [1])
    }

    pub fn unhindered(&self) -> Literal {
        self.among(Var::new(self.sizes.len() - 1), [1])
    }

    /// Whether it stands for the truth of a formula, and is no part of a state.
    pub fn is_marker(&self, var: Var) -> bool {
        (self.sizes.len() - 2..self.sizes.len()).contains(&var.index())
    }

    /// The number of values of a finite variable.
    #[inline]
    pub fn size(&self, var: Var) -> Option<u32> {
        self.sizes.get(var.index()).copied()
    }

    pub fn among(&self, var: Var, values: impl IntoIterator<Item = u32>) -> Literal {
        Literal { var, values: Values::Among(Set::new(self.sizes[var.index()], values)) }
    }

    /// All the values of a variable.
    pub fn domain(&self, var: Var) -> Values {
        match self.size(var) {
            Some(size) => self.among(var, 0..size).values,
            None if var.index() < self.owned.len() => Values::Between(0, i64::MAX),
            None => Values::ANY_INTEGER,
        }
    }

    pub fn negated(&self, literal: &Literal) -> Literal {
        let all = if self.size(literal.var).is_some() { self.domain(literal.var) } else { Values::ANY_INTEGER };
        Literal { var: literal.var, values: all.without(&literal.values) }
    }

    /// The terms of a variable that is a sum, in order.
    #[inline]
    pub fn sum(&self, var: Var) -> Option<&[Term]> {
        self.sums.get(var.index().checked_sub(self.basic_count())?).map(|terms| &terms[..])
    }

    pub fn tokens(&self, place: PlaceId, weight: i64) -> Term {
        let (var, value) = self.places[place.index()];
        Term { var, value, weight: weight.into() }
    }

    pub fn tally(&self, number: usize) -> Var {
        Var::new(self.owned.len() + number)
    }

    /// A multiple of a quantity, if the system has it.
    pub fn term(&self, quantity: Quantity, weight: i64) -> Option<Term> {
        let (var, value) = match quantity {
            Quantity::Tokens(place) => *self.places.get(place.index())?,
            Quantity::Phase(phase) => (phase < self.sizes[self.phase().index()]).then_some((self.phase(), phase))?,
            Quantity::Tally(number) => ((number as usize) < self.tallies).then(|| (self.tally(number as usize), 0))?,
            Quantity::Goal => (self.goal().var, 1),
            Quantity::Unhindered => (self.unhindered().var, 1),
        };
        Some(Term { var, value, weight: weight.into() })
    }

    /// The reverse of [`Space::term`]. ERROR and a marker's 0 have no quantity.
    pub fn quantity(&self, var: Var, value: u32) -> Option<Quantity> {
        match self.owned.get(var.index()) {
            None => Some(Quantity::Tally(Var::new(var.index() - self.owned.len()).0)),
            Some(_) if var == self.phase() => Some(Quantity::Phase(value)),
            Some(_) if var == self.goal().var => (value == 1).then_some(Quantity::Goal),
            Some(_) if self.is_marker(var) => (value == 1).then_some(Quantity::Unhindered),
            Some(places) => places.clone().nth(value as usize).map(|place| Quantity::Tokens(PlaceId::new(place))),
        }
    }

    /// A literal as sorted terms of basic variables, and the least value that it allows their sum.
    pub fn comparison(&self, &Literal { var, ref values }: &Literal) -> (Vec<Term>, i128) {
        let (sign, least) = match *values {
            Values::Among(ref set) => return (set.iter().map(|value| Term { var, value, weight: 1 }).collect(), 1),
            Values::Between(i64::MIN, most) => (-1, -i128::from(most)),
            Values::Between(least, _) => (1, least.into()),
        };
        let own = [Term { var, value: 0, weight: 1 }];
        let terms = self.sum(var).unwrap_or(&own).iter();
        (terms.map(|&term| Term { weight: sign * term.weight, ..term }).collect(), least)
    }

    /// The literal or the constant that says that a sum of basic terms is at least so much.
    ///
    /// Where a number is too large it is `TRUE`. That only ever adds states to a guard, a goal or a
    /// preimage, and a cube of an invariant is checked as it is read.
    pub fn at_least(&mut self, mut terms: Vec<Term>, least: i128) -> Formula {
        terms.sort_unstable();
        terms.dedup_by(|later, kept| {
            let is_same = (later.var, later.value) == (kept.var, kept.value);
            if is_same {
                kept.weight += later.weight;
            }
            is_same
        });
        terms.retain(|term| term.weight != 0);
        if least.unsigned_abs() > LARGEST_BOUND as u128 || terms.iter().any(|term| term.weight.abs() > LARGEST_WEIGHT) {
            return Formula::TRUE;
        }
        let reach = |sign| self.most(&terms, sign, &|var| self.domain(var));
        if reach(1).is_some_and(|most| most < least) {
            return Formula::FALSE;
        } else if reach(-1).is_some_and(|most| -most >= least) {
            return Formula::TRUE;
        }
        let var = terms[0].var;
        if let Some(size) = self.size(var).filter(|_| terms.iter().all(|term| term.var == var)) {
            return Formula::Literal(self.among(var, (0..size).filter(|&value| Self::weight(&terms, value) >= least)));
        }
        let divisor = terms.iter().fold(0, |divisor, term| term.weight.gcd(&divisor));
        let (sign, least) = (terms[0].weight.signum(), Integer::div_ceil(&least, &divisor) as i64);
        terms.iter_mut().for_each(|term| term.weight /= sign * divisor);
        let var = if terms.len() == 1 { var } else { self.number(terms) };
        Formula::Literal(if sign > 0 { Literal::at_least(var, least) } else { Literal::at_most(var, -least) })
    }

    /// The variable of a sum. With no terms, it is one that the caller may give any meaning.
    pub fn number(&mut self, terms: Vec<Term>) -> Var {
        let next = Var::new(self.basic_count() + self.sums.len());
        *self.sum_numbers.entry(terms.into()).or_insert_with_key(|terms| {
            self.sums.push(Arc::clone(terms));
            next
        })
    }

    /// The weight of a value among the terms of one finite variable.
    #[inline]
    pub fn weight(terms: &[Term], value: u32) -> i128 {
        terms.binary_search_by_key(&value, |term| term.value).map_or(0, |found| terms[found].weight)
    }

    /// The most that `sign` times a sorted sum can be within these domains, if there is a limit.
    pub fn most(&self, terms: &[Term], sign: i128, domain: &impl Fn(Var) -> Values) -> Option<i128> {
        terms.chunk_by(|left, right| left.var == right.var).try_fold(0i128, |total, own| {
            let most = match (domain(own[0].var), sign * own[0].weight) {
                (Values::Among(set), _) => set.iter().map(|value| sign * Self::weight(own, value)).max()?,
                (Values::Between(_, i64::MAX), 0..) | (Values::Between(i64::MIN, _), ..0) => return None,
                (Values::Between(low, high), weight) => {
                    weight.checked_mul(if weight > 0 { high } else { low }.into())?
                }
            };
            total.checked_add(most)
        })
    }
}
