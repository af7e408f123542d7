//! The states of a transition system, each with a value for every basic variable, and their steps.

use super::Stopped;
use crate::kernel::proof::induction::{Literal, Space, System, TransitionId, Values, Var};
use crate::model::{Network, PlaceId};

/// The start with these values of the parameters.
pub fn start(network: &Network, system: &System, values: &[(PlaceId, i64)]) -> Vec<i64> {
    let mut state: Vec<_> = system.initial.iter().map(|first| first.unwrap_or(0)).collect();
    for (place, tokens) in network.initial_tokens(values).into_iter().enumerate() {
        let var = system.space.tokens(PlaceId::new(place), 1).var;
        if system.initial[var.index()].is_none() {
            state[var.index()] = tokens;
        }
    }
    state
}

/// The value of a variable, given those of the basic ones.
pub fn value(space: &Space, var: Var, basic: impl Fn(usize) -> i64) -> i64 {
    let Some(terms) = space.sum(var) else { return basic(var.index()) };
    let parts = terms.iter().map(|term| match (basic(term.var.index()), space.size(term.var)) {
        (value, None) => term.weight * i128::from(value),
        (value, Some(_)) => term.weight * i128::from(value == i64::from(term.value)),
    });
    // Every bound of a literal is well within this range.
    parts.sum::<i128>().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub fn holds(space: &Space, literal: &Literal, state: &[i64]) -> bool {
    literal.values.contains(value(space, literal.var, |var| state[var]))
}

/// Whether the transition can be taken.
pub fn is_enabled(system: &System, id: TransitionId, state: &[i64]) -> bool {
    let is_true = |literal: &Literal| holds(&system.space, literal, state);
    system.guard(id).all(|literal| match literal.values {
        Values::Among(_) if system.space.is_marker(literal.var) => {
            system.markers.iter().all(|(marker, formula)| marker != literal || formula.holds_if(&is_true))
        }
        _ => is_true(literal),
    })
}

/// Takes an enabled transition, and lists the old values of what it changes. It fails if a number overflows.
pub fn apply(system: &System, id: TransitionId, state: &mut [i64], old: &mut Vec<(Var, i64)>) -> Result<(), Stopped> {
    let transition = &system.transitions[id.index()];
    old.clear();
    for update in &transition.updates {
        let sum = update.sources.iter().map(|source| i128::from(state[source.index()])).sum::<i128>() + update.change;
        old.push((update.var, i64::try_from(sum).map_err(|_| Stopped::CounterTooLarge)?));
    }
    for moves in transition.moves.iter().map(|moves| &system.moves[moves.index()]).filter(|moves| !moves.is_idle) {
        old.extend(moves.target(state[moves.var.index()] as u32).map(|to| (moves.var, to.into())));
    }
    old.iter_mut().for_each(|(var, value)| std::mem::swap(&mut state[var.index()], value));
    Ok(())
}
