//! Conjunctions of literals, and the states that lead into them.

use itertools::Itertools;

use crate::kernel::proof::induction::{Formula, Literal, Space, System, TransitionId, Values};

/// Sorted, with at most one set, lower bound and upper bound for each variable.
pub type Cube = Vec<Literal>;

/// The cube of these literals, without those that are always true.
pub fn normalised(space: &Space, mut literals: Vec<Literal>) -> Cube {
    let key = |literal: &Literal| (literal.var, matches!(literal.values, Values::Between(i64::MIN, _)));
    literals.sort_unstable_by_key(key);
    literals.dedup_by(|later, kept| {
        let is_same = key(later) == key(kept);
        if is_same {
            kept.values = kept.values.and(&later.values);
        }
        is_same
    });
    literals.retain(|literal| match &literal.values {
        Values::Among(set) => Some(set.count()) != space.size(literal.var),
        bounds @ Values::Between(..) => !space.domain(literal.var).is_within(bounds),
    });
    literals
}

/// The transitions that may lead into the cube from outside it.
pub fn entering(system: &System, cube: &[Literal]) -> Vec<TransitionId> {
    cube.iter().flat_map(|literal| system.entering(literal)).sorted_unstable().dedup().collect()
}

/// Literals that are true exactly where the transition leads into the cube; `None` if it never does.
pub fn preimage(system: &mut System, cube: &[Literal], transition: TransitionId) -> Option<Vec<Literal>> {
    let mut literals = Vec::new();
    for literal in cube {
        match system.preimage(literal, transition) {
            Formula::Literal(before) => literals.push(before),
            Formula::All(_) => {}
            Formula::Any(_) => return None,
        }
    }
    literals.extend(system.guard(transition).cloned());
    Some(literals)
}
