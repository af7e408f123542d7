//! Weighted sums over the levels: their extremes in a set, and the states where they are not negative.

use rustc_hash::FxHashMap;

use super::forest::{EMPTY, Edge, Node};
use super::{Forest, Halt, Level, Set};

/// What a level adds to a sum: a multiple of its value, and more for some values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    pub scale: i128,
    /// Sorted by value, with none twice.
    pub extras: Vec<(u32, i128)>,
}

impl Weight {
    pub(super) fn of(&self, value: u32) -> i128 {
        let extra = self.extras.binary_search_by_key(&value, |extra| extra.0).map_or(0, |found| self.extras[found].1);
        self.scale.strict_mul(value.into()).strict_add(extra)
    }

    /// Limits on what it adds for the values up to `most`.
    pub(super) fn range(&self, most: u32) -> (i128, i128) {
        let (end, extras) = (self.scale.strict_mul(most.into()), self.extras.iter().map(|extra| extra.1));
        (end.min(0) + extras.clone().fold(0, i128::min), end.max(0) + extras.fold(0, i128::max))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sum {
    pub constant: i128,
    /// From the top down, with no level twice.
    pub terms: Vec<(Level, Weight)>,
}

/// What is known of one sum. `terms` are always those of a node's level and below.
#[derive(Default)]
struct Tables {
    extremes: FxHashMap<Node, (i128, i128)>,
    filtered: FxHashMap<(Node, i128), Node>,
}

type Terms<'a> = &'a [(Level, Weight)];

/// A level's weight, if it has one, and the terms below it.
fn split(terms: Terms<'_>, level: Level) -> (Option<&Weight>, Terms<'_>) {
    match terms {
        [(first, weight), below @ ..] if *first == level => (Some(weight), below),
        _ => (None, terms),
    }
}

impl Forest<'_> {
    /// The greatest value in a set that is not empty.
    pub fn maximum(&mut self, set: &Set, sum: &Sum) -> Result<i128, Halt> {
        Ok(self.extremes(set.node(), &sum.terms, &mut Tables::default())?.1.strict_add(sum.constant))
    }

    /// The states of the set where the sum is at least so much.
    pub fn at_least(&mut self, set: &Set, sum: &Sum, least: i128) -> Result<Set, Halt> {
        self.operate(|forest| forest.keep(set.node(), &sum.terms, least - sum.constant, &mut Tables::default()))
    }

    fn extremes(&mut self, node: Node, terms: Terms, tables: &mut Tables) -> Result<(i128, i128), Halt> {
        if terms.is_empty() {
            return Ok((0, 0));
        } else if let Some(&known) = tables.extremes.get(&node) {
            return Ok(known);
        }
        self.work.tick(4 + self.span(node).len())?;
        let (weight, below) = split(terms, self.level(node));
        let mut extremes = (i128::MAX, i128::MIN);
        for position in self.span(node) {
            let Edge { value, child } = self.edge(position);
            let (own, (low, high)) =
                (weight.map_or(0, |weight| weight.of(value)), self.extremes(child, below, tables)?);
            extremes = (extremes.0.min(own.strict_add(low)), extremes.1.max(own.strict_add(high)));
        }
        tables.extremes.insert(node, extremes);
        Ok(extremes)
    }

    fn keep(&mut self, node: Node, terms: Terms, least: i128, tables: &mut Tables) -> Result<Node, Halt> {
        let (low, high) = if node == EMPTY { (0, 0) } else { self.extremes(node, terms, tables)? };
        if least <= low {
            return Ok(node);
        } else if least > high {
            return Ok(EMPTY);
        } else if let Some(&known) = tables.filtered.get(&(node, least)) {
            return Ok(known);
        }
        self.work.tick(4 + 2 * self.span(node).len())?;
        let (base, level) = (self.stack.len(), self.level(node));
        let (weight, below) = split(terms, level);
        for position in self.span(node) {
            let Edge { value, child } = self.edge(position);
            let child = self.keep(child, below, least - weight.map_or(0, |weight| weight.of(value)), tables)?;
            self.push(value, child);
        }
        let result = self.make(level, base)?;
        tables.filtered.insert((node, least), result);
        Ok(result)
    }
}
