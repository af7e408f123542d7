//! From a conflict to a clause that prevents it, with the chain of constraints that proves the clause.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::propagator::{HalfId, Propagator, Reason, TrailIndex, half_rhs, half_terms};
use crate::kernel::ilp::{ClauseId, Literal, NO_BOUND, Program, RowId, View};
use crate::kernel::proof::Constraint;

/// A true literal that something rests on, with the entry that made it true.
pub type Premise = (TrailIndex, Literal);

pub struct LearnedClause {
    /// The literal to assert comes first, then the one that became false last. Empty at level 0.
    pub clause: Vec<Literal>,
    pub chain: Vec<Constraint>,
    /// The level-0 entries that the chain needs.
    pub roots: Vec<TrailIndex>,
    pub backtrack_level: usize,
    /// The views met on the way, which are worth deciding soon.
    pub involved: Vec<View>,
}

impl Reason {
    pub fn constraint(self) -> Option<Constraint> {
        match self {
            Self::Chosen => None,
            Self::Half { half, .. } => Some(Constraint::Row(RowId(half / 2))),
            Self::Clause(id) => Some(Constraint::Clause(ClauseId(id))),
        }
    }
}

impl Propagator {
    /// Weak bounds, true before `index`, under which the terms still exceed `rhs`.
    pub fn excess_premises(
        &self,
        terms: impl Iterator<Item = (View, i128)> + Clone,
        rhs: i128,
        index: TrailIndex,
    ) -> Vec<Premise> {
        let least = terms.clone().map(|(view, weight)| weight * i128::from(self.bound_before(view, index).0));
        let mut spare = least.sum::<i128>() - rhs - 1;
        let mut premises = Vec::new();
        for (view, weight) in terms {
            let (mut bound, Some(_)) = self.bound_before(view, index) else { continue };
            let lasting = self.bound_before(view, self.root_length().min(index)).0;
            if spare >= weight && bound > lasting {
                let most = if lasting == NO_BOUND { 1 << 20 } else { bound - lasting };
                let given = i64::try_from(spare / weight).map_or(most, |given| given.min(most));
                spare -= i128::from(given) * weight;
                bound -= given;
            }
            premises.extend(self.premise(view.at_least(bound)));
        }
        premises
    }

    fn premise(&self, literal: Literal) -> Option<Premise> {
        Some((self.cause(literal)?, literal))
    }

    /// All that one pass over a half read.
    pub fn pass_premises(&self, program: &Program, half: HalfId, since: TrailIndex) -> Vec<Premise> {
        let bounds = half_terms(program, half).map(|(view, _)| (view, self.bound_before(view, since)));
        bounds.filter_map(|(view, (bound, entry))| Some((entry?, view.at_least(bound)))).collect()
    }

    /// What a reason needs in order to imply a literal or, without one, a conflict.
    pub fn premises(&self, program: &Program, reason: Reason, implied: Option<Literal>) -> Vec<Premise> {
        let is_implied = |view: View| implied.is_some_and(|literal| literal.view == view);
        match reason {
            Reason::Chosen => Vec::new(),
            Reason::Clause(id) => {
                let others = self.clauses[id as usize].iter().filter(|literal| !is_implied(literal.view));
                others.filter_map(|&literal| self.premise(!literal)).collect()
            }
            Reason::Half { half, since } => {
                let terms = half_terms(program, half);
                let denied = implied.and_then(|literal| {
                    let (_, weight) = terms.clone().find(|&(view, _)| is_implied(-view))?;
                    Some(weight * i128::from((!literal).bound))
                });
                let rhs = half_rhs(program, half) - denied.unwrap_or(0);
                self.excess_premises(terms.filter(|&(view, _)| !is_implied(-view)), rhs, since)
            }
        }
    }

    /// Resolves backwards along the trail until one literal of the deepest level is left.
    pub fn analyse(&self, program: &Program, conflict: Reason) -> LearnedClause {
        let mut chain: Vec<_> = conflict.constraint().into_iter().collect();
        let mut roots = Vec::new();
        let mut involved = Vec::new();
        let mut needed: BTreeMap<TrailIndex, Literal> = BTreeMap::new();
        let level = |index: TrailIndex| self.trail[index as usize].level;
        let mut premises = self.premises(program, conflict, None);
        // A long row can set thousands of bounds in one pass. Two explanations cover them all.
        let mut last_pass = (Reason::Chosen, 0);
        loop {
            for (index, literal) in premises {
                if level(index) == 0 {
                    roots.push(index);
                } else {
                    needed.entry(index).and_modify(|known| *known = literal.max(*known)).or_insert(literal);
                }
            }
            let mut deepest = needed.iter().rev();
            let (Some((&index, &literal)), Some((&next, _))) = (deepest.next(), deepest.next()) else { break };
            if level(next) < level(index) {
                break;
            }
            needed.pop_last();
            involved.push(literal.view);
            let reason = self.trail[index as usize].reason;
            last_pass = (reason, if last_pass.0 == reason { last_pass.1 + 1 } else { 0 });
            premises = match (reason, last_pass.1) {
                (Reason::Half { half, since }, 1) => self.pass_premises(program, half, since),
                (Reason::Half { .. }, 2..) => Vec::new(),
                _ => self.premises(program, reason, Some(literal)),
            };
            if last_pass.1 == 0 {
                chain.extend(reason.constraint());
            }
        }
        chain.reverse();
        roots.sort_unstable();
        roots.dedup();
        // Of two bounds on one view the later is the stronger, and says it all.
        let mut seen = FxHashSet::default();
        let kept: Vec<_> = needed.into_iter().rev().filter(|(_, literal)| seen.insert(literal.view)).collect();
        involved.extend(kept.iter().map(|(_, literal)| literal.view));
        LearnedClause {
            backtrack_level: kept.get(1).map_or(0, |&(index, _)| level(index) as usize),
            clause: kept.into_iter().map(|(_, literal)| !literal).collect(),
            chain,
            roots,
            involved,
        }
    }
}
