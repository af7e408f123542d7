//! Relations between states, unfolded only for the values that diagrams turn out to have.
//!
//! A rule leaves the levels above its own alone. At its level it turns a value into arcs, each with
//! a new value and a rule for the levels below. Equal rules are stored once, so events that end
//! alike share their entries in the caches.

use std::collections::BinaryHeap;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::transfers::Transferring;
use super::{Level, Sum};

pub type Rule = u32;

pub const NEVER: Rule = 0;
pub const IDENTITY: Rule = 1;
/// The identity, for a set that has yet to be saturated.
pub(super) const START: Rule = 2;

/// The target of an arc whose true target the level cannot hold.
pub const OVERFLOW: u32 = u32::MAX;
/// The target that a table gives a value to deny it the default.
pub const BLOCKED: u32 = u32::MAX - 1;

/// The arcs of lesser values are found by index, and the others by hashing.
const DENSE_VALUES: u32 = 256;
const UNKNOWN: [u32; 2] = [u32::MAX; 2];

/// What a step does at one level.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Local {
    /// Adds to a value that is within the bounds.
    Shift { least: u32, most: u32, change: i64 },
    /// Sorted pairs of an old and a new value. A repeated pair is another way to take the step.
    Table(Rc<[(u32, u32)]>, Otherwise),
    /// Adds to a value in `0..=limit`, whose ends stand for everything beyond them as well. So a step
    /// back from an end may go any part of its way.
    Clamp { limit: u32, change: i64 },
}

/// What becomes of a value that a table does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Otherwise {
    Blocked,
    Stays,
    Becomes(u32),
}

impl Local {
    pub fn arc(from: u32, to: u32) -> Self {
        Self::Shift { least: from, most: from, change: i64::from(to) - i64::from(from) }
    }

    fn targets(&self, value: u32) -> Vec<u32> {
        match *self {
            Self::Shift { least, most, change } => {
                if (least..=most).contains(&value) {
                    vec![shifted(value, change)]
                } else {
                    Vec::new()
                }
            }
            Self::Table(ref arcs, otherwise) => {
                let listed = arcs[arcs.partition_point(|arc| arc.0 < value)..].iter().take_while(|arc| arc.0 == value);
                match otherwise {
                    Otherwise::Stays if listed.clone().next().is_none() => vec![value],
                    Otherwise::Becomes(to) if listed.clone().next().is_none() => vec![to],
                    _ => listed.map(|arc| arc.1).filter(|&to| to != BLOCKED).collect(),
                }
            }
            Self::Clamp { limit, change } => {
                let to = i64::from(value).saturating_add(change).clamp(0, limit.into()) as u32;
                if value == 0 || value == limit { (value.min(to)..=value.max(to)).collect() } else { vec![to] }
            }
        }
    }
}

#[inline]
pub(super) fn shifted(value: u32, change: i64) -> u32 {
    u32::try_from(i64::from(value).saturating_add(change)).ok().filter(|&to| to < BLOCKED).unwrap_or(OVERFLOW)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Constant,
    Step(Local, Rule),
    /// The members of this level, and the union of those below it.
    Union(Rc<[Rule]>, Rule),
    /// The rule, from the states where the test applies or, without the flag, where it does not.
    Where {
        rule: Rule,
        test: Rule,
        applies: bool,
    },
    /// Tests that the terms of a numbered sum, from this position on, add up to so much.
    AtLeast {
        sum: usize,
        position: usize,
        least: i128,
    },
    Transferring(Transferring),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Arc {
    pub to: u32,
    pub next: Rule,
}

/// The arcs from one value. It borrows nothing, so the rules can unfold further while it is read.
pub(super) struct Arcs {
    only: Arc,
    start: u32,
    end: u32,
}

impl Arcs {
    #[inline]
    pub fn next(&mut self, rules: &Rules) -> Option<Arc> {
        if self.only.next != NEVER {
            return Some(Arc { next: std::mem::replace(&mut self.only.next, NEVER), ..self.only });
        }
        (self.start < self.end).then(|| {
            self.start += 1;
            rules.arcs[self.start as usize - 1]
        })
    }

    #[inline]
    pub fn len(&self) -> usize {
        (self.end - self.start) as usize
    }
}

/// What the inner loops read of a rule. A shift needs nothing else; other rules have no `next`.
#[derive(Clone, Copy, Default)]
struct Head {
    level: Level,
    next: Rule,
    least: u32,
    most: u32,
    change: i64,
    /// Whether the identity is part of it.
    is_total: bool,
}

/// A sum, with the least and the most that its terms from each position on can add up to.
struct Guard {
    sum: Sum,
    ranges: Vec<(i128, i128)>,
}

pub struct Rules {
    heads: Vec<Head>,
    kinds: Vec<Kind>,
    numbers: FxHashMap<(Level, Kind), Rule>,
    guards: Vec<Guard>,
    arcs: Vec<Arc>,
    /// Where the arcs of a rule and a value start and end, once they are known.
    dense: Vec<Vec<[u32; 2]>>,
    sparse: FxHashMap<(Rule, u32), [u32; 2]>,
}

impl Default for Rules {
    fn default() -> Self {
        let (numbers, guards, arcs, sparse) = <_>::default();
        let heads = [false, true, true].map(|is_total| Head { is_total, ..Head::default() }).into();
        Self { heads, kinds: vec![Kind::Constant; 3], dense: vec![Vec::new(); 3], numbers, guards, arcs, sparse }
    }
}

impl Rules {
    #[inline]
    pub(super) fn level(&self, rule: Rule) -> Level {
        self.heads[rule as usize].level
    }

    pub(super) fn intern(&mut self, level: Level, kind: Kind) -> Rule {
        *self.numbers.entry((level, kind)).or_insert_with_key(|(_, kind)| {
            self.heads.push(match *kind {
                Kind::Step(Local::Shift { least, most, change }, next) => {
                    Head { level, next, least, most, change, is_total: false }
                }
                Kind::Union(_, below) => {
                    Head { level, is_total: self.heads[below as usize].is_total, ..Head::default() }
                }
                _ => Head { level, ..Head::default() },
            });
            self.kinds.push(kind.clone());
            self.dense.push(Vec::new());
            Rule::try_from(self.heads.len() - 1).expect("memory runs out before the numbers do")
        })
    }

    /// Does something at a level, and follows `next` below it.
    pub fn step(&mut self, level: Level, local: Local, next: Rule) -> Rule {
        let local = match local {
            _ if next == NEVER => return NEVER,
            Local::Shift { least: 0, most: u32::MAX, change: 0 } => return next,
            Local::Shift { least, most, .. } if least > most => return NEVER,
            Local::Table(arcs, Otherwise::Stays) if arcs.is_empty() => return next,
            Local::Table(arcs, Otherwise::Blocked) if arcs.is_empty() => return NEVER,
            local => local,
        };
        self.intern(level, Kind::Step(local, next))
    }

    pub fn union(&mut self, rules: impl IntoIterator<Item = Rule>) -> Rule {
        let mut pending: BinaryHeap<_> =
            rules.into_iter().filter(|&rule| rule != NEVER).map(|rule| (self.level(rule), rule)).collect();
        let mut members = Vec::new();
        let mut union = NEVER;
        while let Some((level, rule)) = pending.pop() {
            if pending.peek() == Some(&(level, rule)) {
                continue;
            } else if pending.is_empty() && members.last().is_none_or(|&(above, _)| above > level) {
                union = rule;
            } else if let Kind::Union(inner, below) = &self.kinds[rule as usize] {
                members.extend(inner.iter().map(|&member| (level, member)));
                if *below != NEVER {
                    pending.push((self.level(*below), *below));
                }
            } else {
                members.push((level, rule));
            }
        }
        members.sort_unstable();
        members.dedup();
        for peers in members.chunk_by(|one, other| one.0 == other.0) {
            union = match *peers {
                [(_, only)] if union == NEVER => only,
                _ => self.intern(peers[0].0, Kind::Union(peers.iter().map(|peer| peer.1).collect(), union)),
            };
        }
        union
    }

    /// The part of a rule that begins at its own level, and the part that begins below.
    pub(super) fn split(&mut self, rule: Rule) -> (Rule, Rule) {
        match self.kinds[rule as usize].clone() {
            Kind::Union(members, below) => (self.union(members.iter().copied()), below),
            _ => (rule, NEVER),
        }
    }

    /// The rule from the states where the test applies, or from those where it does not.
    pub fn only_where(&mut self, rule: Rule, test: Rule, applies: bool) -> Rule {
        if rule == NEVER || test == NEVER || self.heads[test as usize].is_total {
            return if applies == (test != NEVER) { rule } else { NEVER };
        }
        self.intern(self.level(rule).max(self.level(test)), Kind::Where { rule, test, applies })
    }

    /// The test that a sum is not negative, given the greatest value of each level.
    pub fn non_negative(&mut self, sum: Sum, most: impl Fn(Level) -> u32) -> Rule {
        let least = -sum.constant;
        let known = self.guards.iter().rev().take(64).position(|guard| guard.sum.terms == sum.terms);
        if known.is_none() {
            let mut ranges = vec![(0, 0); sum.terms.len() + 1];
            for (position, (level, weight)) in sum.terms.iter().enumerate().rev() {
                let (low, high) = weight.range(most(*level));
                ranges[position] = (ranges[position + 1].0 + low, ranges[position + 1].1 + high);
            }
            self.guards.push(Guard { sum, ranges });
        }
        self.at_least(self.guards.len() - 1 - known.unwrap_or(0), 0, least)
    }

    fn at_least(&mut self, sum: usize, position: usize, least: i128) -> Rule {
        let (low, high) = self.guards[sum].ranges[position];
        if least <= low {
            IDENTITY
        } else if least > high {
            NEVER
        } else {
            self.intern(self.guards[sum].sum.terms[position].0, Kind::AtLeast { sum, position, least })
        }
    }

    /// The arcs from a value at this level, which is not below the rule's.
    #[inline]
    pub(super) fn arcs(&mut self, rule: Rule, level: Level, value: u32) -> Arcs {
        let head = &self.heads[rule as usize];
        if head.level < level {
            return Arcs { only: Arc { to: value, next: rule }, start: 0, end: 0 };
        } else if head.next != NEVER {
            let next = if head.least <= value && value <= head.most { head.next } else { NEVER };
            return Arcs { only: Arc { to: shifted(value, head.change), next }, start: 0, end: 0 };
        }
        let [start, end] = match self.dense[rule as usize].get(value as usize) {
            Some(&span) if span != UNKNOWN => span,
            _ => self.look_up(rule, value),
        };
        Arcs { only: Arc { to: 0, next: NEVER }, start, end }
    }

    pub(super) fn list(&mut self, rule: Rule, level: Level, value: u32) -> Vec<Arc> {
        let mut arcs = self.arcs(rule, level, value);
        std::iter::from_fn(|| arcs.next(self)).collect()
    }

    fn look_up(&mut self, rule: Rule, value: u32) -> [u32; 2] {
        if let Some(&span) = self.sparse.get(&(rule, value)) {
            return span;
        }
        let arcs = self.unfold(rule, value);
        let start = self.arcs.len();
        self.arcs.extend(arcs.into_iter().filter(|arc| arc.next != NEVER));
        let span = [start, self.arcs.len()].map(|end| u32::try_from(end).expect("memory runs out first"));
        if value < DENSE_VALUES {
            let spans = &mut self.dense[rule as usize];
            spans.resize(spans.len().max(value as usize + 1), UNKNOWN);
            spans[value as usize] = span;
        } else {
            self.sparse.insert((rule, value), span);
        }
        span
    }

    fn unfold(&mut self, rule: Rule, value: u32) -> Vec<Arc> {
        let level = self.level(rule);
        match self.kinds[rule as usize].clone() {
            Kind::Constant => unreachable!("it is below every level"),
            Kind::Step(local, next) => local.targets(value).into_iter().map(|to| Arc { to, next }).collect(),
            Kind::Union(members, below) => {
                // `below` keeps an arc of its own: merged with the others, it would give a rule for
                // each subset of the events that are under way.
                let mut merged = vec![Arc { to: value, next: below }];
                let mut arcs = Vec::new();
                for &member in members.iter() {
                    let mut own = self.arcs(member, level, value);
                    arcs.extend(std::iter::from_fn(|| own.next(self)));
                }
                arcs.sort_unstable_by_key(|arc| (arc.to != value, arc.to));
                for same in arcs.chunk_by(|one, other| one.to == other.to) {
                    merged.push(Arc { to: same[0].to, next: self.union(same.iter().map(|arc| arc.next)) });
                }
                merged
            }
            Kind::Where { rule, test, applies } => {
                let tests = self.list(test, level, value).into_iter().map(|arc| arc.next).collect_vec();
                let test = self.union(tests);
                let arcs = self.list(rule, level, value).into_iter();
                arcs.map(|arc| Arc { next: self.only_where(arc.next, test, applies), ..arc }).collect()
            }
            Kind::AtLeast { sum, position, least } => {
                let term = self.guards[sum].sum.terms[position].1.of(value);
                vec![Arc { to: value, next: self.at_least(sum, position + 1, least - term) }]
            }
            Kind::Transferring(transferring) => transferring.unfold(level, value, self),
        }
    }

    /// Whether the rule leads from one state to another, which differ at so many levels.
    pub fn relates(&mut self, rule: Rule, before: &[u32], after: &[u32], differences: usize) -> bool {
        let level = self.level(rule);
        if level == 0 {
            return rule != NEVER && differences == 0;
        }
        let (from, to) = (before[level as usize], after[level as usize]);
        let mut arcs = self.arcs(rule, level, from);
        while let Some(arc) = arcs.next(self) {
            if arc.to == to && self.relates(arc.next, before, after, differences - usize::from(from != to)) {
                return true;
            }
        }
        false
    }
}
