//! From a conflict to a clause that prevents it, with the chain of facts that proves the clause.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::propagator::{HalfId, Moment, Propagator, Reason, half_rhs, half_terms};
use crate::kernel::ilp::{ClauseId, Literal, NO_BOUND, Program, RowId, View};
use crate::kernel::proof::Fact;

/// A true literal that something rests on, with the entry that made it true.
pub type Premise = (Moment, Literal);

pub struct Lesson {
    /// The literal to assert comes first, then the one that became false last. Empty at level 0.
    pub clause: Vec<Literal>,
    pub chain: Vec<Fact>,
    /// The level-0 entries that the chain needs.
    pub roots: Vec<Moment>,
    pub backtrack_level: usize,
    /// The views met on the way, which are worth deciding soon.
    pub involved: Vec<View>,
}

impl Reason {
    pub fn fact(self) -> Option<Fact> {
        match self {
            Self::Chosen => None,
            Self::Half { half, .. } => Some(Fact::Row(RowId(half / 2))),
            Self::Clause(id) => Some(Fact::Clause(ClauseId(id))),
        }
    }
}

impl Propagator {
    /// Weak bounds, true before `moment`, under which the terms still exceed `rhs`.
    pub fn excess_premises(
        &self,
        terms: impl Iterator<Item = (View, i128)> + Clone,
        rhs: i128,
        moment: Moment,
    ) -> Vec<Premise> {
        let least = terms.clone().map(|(view, weight)| weight * i128::from(self.bound_before(view, moment).0));
        let mut spare = least.sum::<i128>() - rhs - 1;
        let mut premises = Vec::new();
        for (view, weight) in terms {
            let (mut bound, Some(_)) = self.bound_before(view, moment) else { continue };
            let lasting = self.bound_before(view, self.root_length().min(moment)).0;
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
    pub fn pass_premises(&self, program: &Program, half: HalfId, since: Moment) -> Vec<Premise> {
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
    pub fn analyse(&self, program: &Program, conflict: Reason) -> Lesson {
        let mut chain: Vec<_> = conflict.fact().into_iter().collect();
        let mut roots = Vec::new();
        let mut involved = Vec::new();
        let mut needed: BTreeMap<Moment, Literal> = BTreeMap::new();
        let level = |moment: Moment| self.trail[moment as usize].level;
        let mut premises = self.premises(program, conflict, None);
        // A long row can set thousands of bounds in one pass. Two explanations cover them all.
        let mut last_pass = (Reason::Chosen, 0);
        loop {
            for (moment, literal) in premises {
                if level(moment) == 0 {
                    roots.push(moment);
                } else {
                    needed.entry(moment).and_modify(|known| *known = literal.max(*known)).or_insert(literal);
                }
            }
            let mut deepest = needed.iter().rev();
            let (Some((&moment, &literal)), Some((&next, _))) = (deepest.next(), deepest.next()) else { break };
            if level(next) < level(moment) {
                break;
            }
            needed.pop_last();
            involved.push(literal.view);
            let reason = self.trail[moment as usize].reason;
            last_pass = (reason, if last_pass.0 == reason { last_pass.1 + 1 } else { 0 });
            premises = match (reason, last_pass.1) {
                (Reason::Half { half, since }, 1) => self.pass_premises(program, half, since),
                (Reason::Half { .. }, 2..) => Vec::new(),
                _ => self.premises(program, reason, Some(literal)),
            };
            chain.extend(reason.fact().filter(|_| last_pass.1 == 0));
        }
        chain.reverse();
        roots.sort_unstable();
        roots.dedup();
        // Of two bounds on one view the later is the stronger, and says it all.
        let mut seen = FxHashSet::default();
        let kept: Vec<_> = needed.into_iter().rev().filter(|(_, literal)| seen.insert(literal.view)).collect();
        involved.extend(kept.iter().map(|(_, literal)| literal.view));
        Lesson {
            backtrack_level: kept.get(1).map_or(0, |&(moment, _)| level(moment) as usize),
            clause: kept.into_iter().map(|(_, literal)| !literal).collect(),
            chain,
            roots,
            involved,
        }
    }
}
