//! Cubes to suppose before any is guessed: the linear invariants, and the user's lemmas.

use super::cube::{Cube, normalised};
use crate::engine::Facts;
use crate::kernel::proof::induction::{Formula, Literal, System, Term};
use crate::model::{Condition, Copies, Network, PlaceId};

/// A lemma with more clauses than this is left out.
const MOST_CLAUSES: usize = 20_000;

/// The cubes where a condition is false, in a state without ERROR.
pub fn denying(network: &Network, system: &mut System, condition: &Condition) -> Vec<Cube> {
    if condition.has_counts() {
        return Vec::new();
    }
    let cubes = system.formula(network, &!condition.clone()).cover(MOST_CLAUSES);
    cubes.into_iter().map(|cube| before_error(system, cube)).collect()
}

/// Only a step to ERROR leaves the last phase but one of a case that fails, and no invariant covers it.
fn before_error(system: &System, mut literals: Vec<Literal>) -> Cube {
    let (space, phase) = (&system.space, system.space.phase());
    if system.is_failing {
        literals.push(space.among(phase, 0..space.size(phase).unwrap_or(1) - 1));
    }
    normalised(space, literals)
}

/// The cubes above and below each linear invariant. Those over automata alone come only if asked for.
pub fn linear(facts: &Facts, system: &mut System, over_automata: bool) -> Vec<Cube> {
    let network = facts.network();
    let groups = network.automaton_ids().filter(|&id| network.automaton(id).copies != Copies::One);
    let sizes = groups.map(|id| network.places_of(id).map(|place| (PlaceId::new(place), 1)).collect());
    let (tokens, mut cubes) = (network.initial_tokens(&[]), Vec::new());
    for sum in sizes.chain(facts.invariants().sums()) {
        let space = &mut system.space;
        let mut terms: Vec<_> = sum.iter().map(|&(place, weight)| space.tokens(place, weight)).collect();
        if !over_automata && terms.iter().all(|term| space.size(term.var).is_some()) {
            continue;
        }
        // A named parameter never changes, so a first value that depends on it can be subtracted.
        let mut first = 0;
        for &(place, weight) in &sum {
            match network.derived().iter().find(|derived| derived.0 == place) {
                Some((_, value)) => {
                    let parts = value.tokens.iter().map(|&(parameter, factor)| space.tokens(parameter, factor));
                    terms.extend(parts.map(|term| Term { weight: -term.weight * i128::from(weight), ..term }));
                    first += i128::from(weight) * i128::from(value.constant);
                }
                None => first += i128::from(weight) * i128::from(tokens[place.index()]),
            }
        }
        for sign in [1, -1] {
            let signed = terms.iter().map(|&term| Term { weight: sign * term.weight, ..term }).collect();
            if let Formula::Literal(beyond) = system.space.at_least(signed, sign * first + 1) {
                cubes.push(before_error(system, vec![beyond]));
            }
        }
    }
    cubes
}
