//! Invariants for the flow equations to assume, which lets counts, intervals and liveness gain from induction.

use itertools::Itertools;

use super::closure::{Closure, Halt};
use super::cube::{Cube, normalised};
use super::{complete, seeds};
use crate::engine::{Context, Facts, Fit, Goal, Means, Meter, Strategy};
use crate::kernel::encode::{CaseKind, cases};
use crate::kernel::proof::Proof;
use crate::kernel::proof::induction::{Invariant, Literal, Quantity, System, Var};
use crate::model::{Check, Condition, Feature, Linear, Network, Query};

/// A lemma with more clauses than this would slow the flow equations more than it helps them.
const MOST_CLAUSES: usize = 400;
/// No more pairs of a value and a variable than this are tried.
const MOST_CANDIDATES: usize = 50_000;

/// Guesses every clause about two variables that no walk breaks, and keeps the largest inductive
/// subset (Houdini: Flanagan and Leino 2001).
pub struct Strengthening;

impl Strategy for Strengthening {
    fn name(&self) -> &'static str {
        "the induction engine"
    }

    fn takes(&self, check: &Check) -> Fit {
        (!check.query.scenarios().is_empty() && Goal::of_states(&check.query).is_none()).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        true
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let meter = Meter::new(context.budget);
        if context.portfolio.allows(Means::Flow)
            && let Ok(Some(invariant)) = pairs(context.facts.network(), &meter)
            && share(context.facts, &invariant, &meter)
        {
            // The flow engine may have given up before.
            context.portfolio.delegate(Means::Flow, context, checks);
        }
    }
}

/// The system of the runs without ERROR that end where the condition is false.
fn system_against(network: &Network, condition: Condition) -> Option<System> {
    let case = cases(network, &Query::always(condition))?.into_iter().find(|case| case.kind == CaseKind::ErrorFree)?;
    System::new(network, &case, None).ok()
}

pub(super) fn pairs(network: &Network, meter: &Meter) -> Result<Option<Invariant>, Halt> {
    let Some(system) = system_against(network, Condition::FALSE) else { return Ok(None) };
    let space = system.space.clone();
    let vars = (0..space.basic_count())
        .map(Var::new)
        .filter(|&var| matches!(space.quantity(var, 0), Some(Quantity::Tokens(_))));
    if vars.clone().count() * network.place_count() > MOST_CANDIDATES {
        return Ok(None);
    }
    let mut closure = Closure::new(network, system, meter);
    closure.walk()?;
    let mut candidates: Vec<Cube> = Vec::new();
    for (first, second) in vars.clone().cartesian_product(vars).filter(|(first, second)| first < second) {
        let premises = match space.size(first) {
            Some(size) => (0..size).map(|value| space.among(first, [value])).collect(),
            None => vec![Literal::at_most(first, 0), Literal::at_least(first, 1)],
        };
        // Each is widened from a literal that is true of nothing.
        let seeds = match space.size(second) {
            Some(_) => vec![space.among(second, [])],
            None => vec![Literal::at_most(second, -1), Literal::at_least(second, 1 << 61)],
        };
        for (premise, seed) in premises.into_iter().cartesian_product(seeds) {
            meter.tick(64)?;
            let unseen = closure.observations.widened(&space, &closure.symmetry, &[premise.clone(), seed.clone()], 1);
            let is_same =
                |known: &&mut Cube| known[0].var == first && known[1] == unseen && space.size(first).is_some();
            if let Some(known) = candidates.iter_mut().rev().take(64).find(is_same) {
                known[0] = space
                    .negated(&Literal { values: space.negated(&known[0]).values.without(&premise.values), ..premise });
            } else if unseen != seed {
                candidates.push(vec![premise, unseen]);
            }
        }
    }
    let supposed = candidates
        .into_iter()
        .map(|cube| normalised(&space, cube))
        .unique()
        .filter_map(|cube| closure.suppose(cube))
        .collect();
    let mut kept = closure.prune(supposed)?;
    loop {
        let invariant = closure.solver.database.invariant(&closure.solver.system.space, &kept);
        if invariant.cubes.len() <= MOST_CLAUSES {
            return Ok(Some(invariant));
        }
        kept.truncate(kept.len() / 2);
    }
}

/// Adds an invariant to the facts, if it is small and speaks of tokens alone.
pub(super) fn share(facts: &Facts, invariant: &Invariant, meter: &Meter) -> bool {
    let denial = |&atom: &u32| {
        let atom = &invariant.atoms[atom as usize];
        let term =
            |&(quantity, weight): &_| if let Quantity::Tokens(place) = quantity { Some((place, weight)) } else { None };
        let tokens = atom.sum.iter().map(term).collect::<Option<_>>()?;
        Some(!Condition::at_least(Linear { tokens, ..Linear::default() }, atom.least))
    };
    let clause = |cube: &Vec<u32>| Some(Condition::any(cube.iter().map(denial).collect::<Option<Vec<_>>>()?));
    let (network, is_small) = (facts.network(), (1..=MOST_CLAUSES).contains(&invariant.cubes.len()));
    if is_small
        && let Some(condition) = invariant.cubes.iter().map(clause).collect::<Option<Vec<_>>>().map(Condition::all)
        && let Some(mut system) = system_against(network, condition.clone())
        && let cubes = seeds::denying(network, &mut system, &condition)
        && let invariant @ Some(_) = complete(network, system, cubes, meter)
    {
        return facts.add_lemma(&condition, &[Proof { invariant, ..Proof::default() }]);
    }
    false
}
