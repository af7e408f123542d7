//! Union, intersection and difference, and the states where a rule does not apply.

use itertools::Itertools;

use super::forest::{EMPTY, Edge, FULL, Node};
use super::{Forest, Halt, IDENTITY, NEVER, Rule, Set};

/// Operators, numbered apart from the rules that share their cache.
const UNION: u32 = u32::MAX;
const INTERSECTION: u32 = u32::MAX - 1;
const DIFFERENCE: u32 = u32::MAX - 2;

impl Forest<'_> {
    pub fn union(&mut self, left: &Set, right: &Set) -> Result<Set, Halt> {
        self.operate(|forest| forest.join(left.node(), right.node()))
    }

    pub fn intersection(&mut self, left: &Set, right: &Set) -> Result<Set, Halt> {
        self.operate(|forest| forest.filter::<INTERSECTION>(left.node(), right.node()))
    }

    pub fn difference(&mut self, left: &Set, right: &Set) -> Result<Set, Halt> {
        self.operate(|forest| forest.filter::<DIFFERENCE>(left.node(), right.node()))
    }

    /// The states of the set from which the rule leads nowhere.
    pub fn disabled(&mut self, set: &Set, rule: Rule) -> Result<Set, Halt> {
        self.operate(|forest| forest.reject(set.node(), rule))
    }

    /// For each rule, whether it applies to some state of the set. Only the nodes of its level are tried.
    pub fn applicable(&mut self, set: &Set, rules: &[Rule]) -> Result<Vec<bool>, Halt> {
        let mut by_level = (0..rules.len()).into_group_map_by(|&number| self.rules.level(rules[number]).max(1));
        let mut applies = vec![false; rules.len()];
        self.operate(|forest| {
            let mut nodes = vec![set.node()];
            for level in (1..=forest.top).rev() {
                for number in by_level.remove(&level).unwrap_or_default() {
                    for &node in &nodes {
                        forest.work.tick(1)?;
                        if forest.reject(node, rules[number])? != node {
                            applies[number] = true;
                            break;
                        }
                    }
                }
                nodes = nodes
                    .iter()
                    .flat_map(|&node| forest.edges(node))
                    .map(|edge| edge.child)
                    .sorted_unstable()
                    .dedup()
                    .collect();
                forest.work.tick(4 * nodes.len())?;
            }
            Ok(EMPTY)
        })?;
        Ok(applies)
    }

    #[inline]
    pub(super) fn join(&mut self, left: Node, right: Node) -> Result<Node, Halt> {
        let (low, high) = (left.min(right), left.max(right));
        if low == EMPTY || low == high {
            return Ok(high);
        }
        match self.algebra.get([low, high, UNION]) {
            Some(known) => Ok(known),
            None => self.merge(low, high),
        }
    }

    fn merge(&mut self, left: Node, right: Node) -> Result<Node, Halt> {
        let (base, mut lefts, mut rights) = (self.stack.len(), self.span(left), self.span(right));
        self.work.tick(4 + lefts.len() + rights.len())?;
        while !lefts.is_empty() && !rights.is_empty() {
            let (one, other) = (self.edge(lefts.start), self.edge(rights.start));
            lefts.start += usize::from(one.value <= other.value);
            rights.start += usize::from(other.value <= one.value);
            let edge = if one.value == other.value {
                Edge { child: self.join(one.child, other.child)?, ..one }
            } else if one.value < other.value {
                one
            } else {
                other
            };
            self.stack.push(edge);
        }
        for position in if lefts.is_empty() { rights } else { lefts } {
            self.stack.push(self.edge(position));
        }
        let result = self.remake(base, [left, right])?;
        self.algebra.insert([left, right, UNION], result, &self.work)
    }

    /// Makes a node that is likely to equal an operand, which spares a look at the table.
    #[inline]
    fn remake<const N: usize>(&mut self, base: usize, operands: [Node; N]) -> Result<Node, Halt> {
        for operand in operands {
            if self.edges(operand) == &self.stack[base..] {
                self.stack.truncate(base);
                return Ok(operand);
            }
        }
        self.make(self.level(operands[0]), base)
    }

    fn filter<const OPERATOR: u32>(&mut self, left: Node, right: Node) -> Result<Node, Halt> {
        let keeps_common = OPERATOR == INTERSECTION;
        if left == right || right == FULL {
            return Ok(if keeps_common { left } else { EMPTY });
        } else if left == EMPTY || right == EMPTY {
            return Ok(if keeps_common { EMPTY } else { left });
        } else if left == FULL {
            assert!(keeps_common, "a constraint has no complement");
            return Ok(right);
        } else if let Some(known) = self.algebra.get([left, right, OPERATOR]) {
            return Ok(known);
        }
        let base = self.stack.len();
        self.work.tick(4 + self.span(left).len())?;
        for position in self.span(left) {
            let Edge { value, child } = self.edge(position);
            let child = self.filter::<OPERATOR>(child, self.child(right, value))?;
            self.push(value, child);
        }
        let result = self.remake(base, [left])?;
        self.algebra.insert([left, right, OPERATOR], result, &self.work)
    }

    fn reject(&mut self, node: Node, rule: Rule) -> Result<Node, Halt> {
        if node == EMPTY || rule == IDENTITY {
            return Ok(EMPTY);
        } else if rule == NEVER {
            return Ok(node);
        } else if let Some(known) = self.algebra.get([node, FULL, rule]) {
            return Ok(known);
        }
        let (base, level) = (self.stack.len(), self.level(node));
        for position in self.span(node) {
            let Edge { value, mut child } = self.edge(position);
            let mut arcs = self.rules.arcs(rule, level, value);
            self.work.tick(2 + arcs.len())?;
            while let Some(arc) = arcs.next(&self.rules) {
                child = self.reject(child, arc.next)?;
            }
            self.push(value, child);
        }
        let result = self.remake(base, [node])?;
        self.algebra.insert([node, FULL, rule], result, &self.work)
    }
}
