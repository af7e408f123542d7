//! An invariant as a certificate has it, and the check that it proves a case.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{CubeId, Formula, Literal, LiteralId, Propagator, Quantity, Space, System, Term, Values, is_contradictory};
use crate::kernel::encode::Case;
use crate::kernel::proof::Rejection;
use crate::model::{AutomatonId, EventId, Network, Place, PlaceId};

/// A weighted sum is at least so much.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Atom {
    pub sum: Vec<(Quantity, i64)>,
    pub least: i64,
}

impl Atom {
    /// A set of values is written by its members or by the others, whichever are fewer and have names.
    fn new(space: &Space, literal: &Literal) -> Self {
        let written = |literal: &Literal, sign: i64| {
            let (terms, least) = space.comparison(literal);
            let term = |term: &Term| Some((space.quantity(term.var, term.value)?, sign * term.weight as i64));
            let least = if sign > 0 { least as i64 } else { 0 };
            Some(Self { sum: terms.iter().map(term).collect::<Option<_>>()?, least })
        };
        let others = matches!(literal.values, Values::Among(_)).then(|| written(&space.negated(literal), -1)).flatten();
        let shortest = written(literal, 1).into_iter().chain(others).min_by_key(|atom| atom.sum.len());
        shortest.expect("a variable has at most one value without a name")
    }

    /// A literal or a constant.
    pub fn read(&self, space: &mut Space) -> Result<Formula, Rejection> {
        let terms: Option<_> = self.sum.iter().map(|&(quantity, weight)| space.term(quantity, weight)).collect();
        Ok(space.at_least(terms.ok_or("an atom speaks of something that the model lacks")?, self.least.into()))
    }
}

/// Cubes that no run of a case enters. Each is a list of positions among the atoms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Invariant {
    pub atoms: Vec<Atom>,
    /// No start is in one, and no step leads into one from outside them all.
    pub cubes: Vec<Vec<u32>>,
    /// Each is ruled out by arithmetic alone, or by propagation from `cubes` and those before it.
    /// They record the case splits that the checker would otherwise have to search for.
    pub implied: Vec<Vec<u32>>,
}

impl Invariant {
    /// From cubes that a propagator has stored.
    pub fn new(space: &Space, propagator: &Propagator, cubes: &[CubeId], implied: &[CubeId]) -> Self {
        let (mut atoms, mut positions) = (Vec::new(), FxHashMap::default());
        let mut position = |&id: &LiteralId| {
            *positions.entry(id).or_insert_with(|| {
                atoms.push(Atom::new(space, propagator.literal(id)));
                LiteralId::new(atoms.len() - 1).0
            })
        };
        let [cubes, implied] = [cubes, implied]
            .map(|ids| ids.iter().map(|&id| propagator.cube(id).iter().map(&mut position).collect()).collect());
        Self { atoms, cubes, implied }
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut PlaceId> {
        let quantities = self.atoms.iter_mut().flat_map(|atom| &mut atom.sum);
        quantities.filter_map(|(quantity, _)| if let Quantity::Tokens(place) = quantity { Some(place) } else { None })
    }

    /// The automata that it speaks of, in order.
    pub fn automata(&self, network: &Network) -> Vec<AutomatonId> {
        let owner = |&(quantity, _): &(Quantity, i64)| match quantity {
            Quantity::Tokens(place) if let Place::State(id, _) = network.place(place) => Some(id),
            _ => None,
        };
        self.atoms.iter().flat_map(|atom| &atom.sum).filter_map(owner).sorted().dedup().collect()
    }

    /// Accepts it only if the case has no run, or none above the ceiling.
    pub fn check(&self, network: &Network, case: &Case, ceiling: Option<i128>) -> Result<(), Rejection> {
        let mut system = System::new(network, case, ceiling)?;
        let mut propagator = Propagator::new(&system.space);
        let mut atoms = Vec::new();
        for atom in &self.atoms {
            atoms.push(match atom.read(&mut system.space)? {
                Formula::Literal(literal) => Ok(propagator.number(&literal)),
                constant => Err(constant == Formula::TRUE),
            });
        }
        let mut inductive = Vec::new();
        for (number, positions) in self.cubes.iter().chain(&self.implied).enumerate() {
            let own: Option<Vec<_>> = positions.iter().map(|&position| atoms.get(position as usize).copied()).collect();
            let own = own.ok_or("a cube has an atom that is not listed")?;
            if own.contains(&Err(false)) {
                continue;
            }
            let mut ids: SmallVec<_> = own.into_iter().flatten().collect();
            ids.sort_unstable();
            ids.dedup();
            let literals = ids.iter().map(|&id| propagator.literal(id));
            if number >= self.cubes.len() {
                let literals: Vec<_> = literals.cloned().collect();
                if !is_contradictory(&system.space, &literals) && !refutes(&system, &mut propagator, &literals) {
                    return Err(Rejection(format!("implied cube {} does not follow", number - self.cubes.len())));
                }
            } else if literals.clone().any(|literal| speaks_of_marker(&system.space, literal)) {
                return Err(Rejection(format!("cube {number} is not about states")));
            } else if system.may_start_in(literals) {
                return Err(Rejection(format!("the start may be in cube {number}")));
            }
            let id = propagator.store(ids);
            if !propagator.attach(id) || propagator.propagate().is_some() {
                return Err("the cubes leave no state".into());
            }
            if number < self.cubes.len() {
                inductive.push((number, id));
            }
        }
        if !refutes(&system, &mut propagator, &[system.space.goal()]) {
            return Err("the invariant does not rule out a violation".into());
        }
        check_steps(&mut system, &mut propagator, &inductive).map_err(|(number, event)| {
            let step =
                event.map_or("the end of an interval".into(), |event| format!("`{}`", network.event(event).name));
            Rejection(format!("{step} may lead into cube {number}"))
        })
    }
}

fn speaks_of_marker(space: &Space, literal: &Literal) -> bool {
    space.is_marker(literal.var)
        || space.sum(literal.var).is_some_and(|sum| sum.iter().any(|term| space.is_marker(term.var)))
}

/// Whether the literals lead to a true cube, or to a marker whose formula is false.
fn refutes(system: &System, propagator: &mut Propagator, literals: &[Literal]) -> bool {
    let kept = propagator.trail().len();
    let is_refuted = !assumes(propagator, literals)
        || system.markers.iter().any(|(marker, formula)| {
            propagator.is_true(marker) && !formula.holds_if(&|literal| !propagator.is_false(literal))
        });
    propagator.undo(kept);
    is_refuted
}

/// Returns false on a conflict.
fn assumes<'a>(propagator: &mut Propagator, literals: impl IntoIterator<Item = &'a Literal>) -> bool {
    literals.into_iter().all(|literal| propagator.assume(literal)) && propagator.propagate().is_none()
}

/// A step into a cube makes one of its literals true, so only such steps are looked at. It fails with
/// a cube's number and the event.
fn check_steps(
    system: &mut System,
    propagator: &mut Propagator,
    cubes: &[(usize, CubeId)],
) -> Result<(), (usize, Option<EventId>)> {
    let mut holders: Vec<Vec<usize>> = Vec::new();
    for (position, &(_, cube)) in cubes.iter().enumerate() {
        for id in propagator.cube(cube) {
            holders.resize(holders.len().max(id.index() + 1), Vec::new());
            holders[id.index()].push(position);
        }
    }
    let mut entered = vec![Vec::new(); system.transitions.len()];
    for id in (0..holders.len()).filter(|&id| !holders[id].is_empty()).map(LiteralId::new) {
        system.entering(propagator.literal(id)).into_iter().for_each(|transition| entered[transition.index()].push(id));
    }
    // By literal, its preimage under the transition that was last asked about.
    let mut preimages = vec![(None, Formula::TRUE); holders.len()];
    let (root, mut last_checked, mut own) = (propagator.trail().len(), vec![None; cubes.len()], Vec::new());
    for transition in system.transition_ids().filter(|transition| !entered[transition.index()].is_empty()) {
        if assumes(propagator, system.guard(transition)) {
            let guarded = propagator.trail().len();
            for &position in entered[transition.index()].iter().flat_map(|id| &holders[id.index()]) {
                if last_checked[position].replace(transition) == Some(transition) {
                    continue;
                }
                own.clear();
                own.extend_from_slice(propagator.cube(cubes[position].1));
                for id in &own {
                    if preimages[id.index()].0 != Some(transition) {
                        let preimage = system.preimage(propagator.literal(*id), transition);
                        let is_possible = preimage.holds_if(&|literal| !propagator.is_false(literal));
                        preimages[id.index()] = (Some(transition), if is_possible { preimage } else { Formula::FALSE });
                    }
                }
                let parts = own.iter().map(|id| &preimages[id.index()].1);
                let literals =
                    parts.clone().filter_map(|part| if let Formula::Literal(one) = part { Some(one) } else { None });
                if !parts.clone().any(|part| matches!(part, Formula::Any(_))) && assumes(propagator, literals) {
                    return Err((cubes[position].0, system.transitions[transition.index()].event));
                }
                propagator.undo(guarded);
            }
        }
        propagator.undo(root);
    }
    Ok(())
}
