//! Takes a path of the constraints on the whole system, and blames what cannot follow it.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::propagation::Constraints;
use crate::engine::systems::Path;
use crate::engine::{Meter, Stopped, states};
use crate::kernel::proof::induction::{Formula, Literal, System, TransitionId, Values, Var};
use crate::model::{Network, Valuations};

/// A path is tried from so many of the smallest values of the parameters.
const STARTS: usize = 256;
/// For every so many constraints, a round may add one more, so that large proofs take few rounds.
const CONSTRAINTS_PER_CULPRIT: usize = 16;

pub enum Verdict {
    Real(Path),
    /// The variables to follow next. There are none if an integer must be followed further.
    Spurious(Vec<Var>),
}

/// Each step of the path lists the transitions that could take it.
pub fn examine(
    network: &Network,
    system: &System,
    constraints: &Constraints,
    path: &[Vec<TransitionId>],
    meter: &Meter,
) -> Result<Verdict, Stopped> {
    let mut furthest: Option<(usize, Vec<Var>)> = None;
    for parameters in Valuations::new(network).take(STARTS) {
        meter.tick(path.len() + system.initial.len())?;
        let (mut state, mut transitions) = (states::start(network, system, &parameters), Vec::new());
        for options in path {
            let Some(&id) = options.iter().find(|&&id| states::is_enabled(system, id, &state)) else { break };
            states::apply(system, id, &mut state, &mut Vec::new())?;
            transitions.push(id);
        }
        let mut culprits = Vec::new();
        match path.get(transitions.len()) {
            Some(options) => system.guard(options[0]).for_each(|literal| blame(system, literal, &state, &mut culprits)),
            None => blame(system, &system.space.goal(), &state, &mut culprits),
        }
        if culprits.is_empty() {
            return Ok(Verdict::Real(Path { parameters, transitions }));
        } else if furthest.as_ref().is_none_or(|(length, _)| transitions.len() > *length) {
            furthest = Some((transitions.len(), culprits));
        }
    }
    let changing = constraints.changing(system);
    let involved = path.iter().flat_map(|options| &system.transitions[options[0].index()].moves);
    let involved = involved.map(|moves| system.moves[moves.index()].var).filter(|&var| !constraints.contains(var));
    let refusing = involved.unique().filter(|&var| meter.proceed(path.len()) && refuses(system, var, path, &changing));
    let first_to_block =
        furthest.into_iter().flat_map(|(_, culprits)| culprits).filter(|&var| !constraints.contains(var));
    // A transfer from a counter that is not followed can give a constraint any value.
    let updates = path.iter().flat_map(|options| &system.transitions[options[0].index()].updates);
    let sources = updates.filter(|update| constraints.contains(update.var)).flat_map(|update| &update.sources);
    let sources = sources.copied().filter(|&var| !constraints.contains(var));
    let most = 1 + constraints.count() / CONSTRAINTS_PER_CULPRIT;
    Ok(Verdict::Spurious(refusing.chain(first_to_block).chain(sources).unique().take(most).collect()))
}

/// Adds the basic variables behind a literal, if it is false.
fn blame(system: &System, literal: &Literal, state: &[i64], culprits: &mut Vec<Var>) {
    let is_true = |literal: &Literal| states::holds(&system.space, literal, state);
    if let Some((_, formula)) = system.markers.iter().find(|(marker, _)| marker == literal) {
        let mut pending = vec![formula];
        while let Some(part) = pending.pop() {
            match part {
                Formula::Literal(literal) => blame(system, literal, state, culprits),
                Formula::All(_) | Formula::Any(_) if part.holds_if(&is_true) => {}
                // The phase is to blame for what is false in any state.
                Formula::Any(parts) if parts.is_empty() => culprits.push(system.space.phase()),
                Formula::All(parts) | Formula::Any(parts) => pending.extend(parts.iter().rev()),
            }
        }
    } else if !is_true(literal) {
        match (&literal.values, system.space.sum(literal.var)) {
            (Values::Between(..), Some(terms)) => culprits.extend(terms.iter().map(|term| term.var)),
            _ => culprits.push(literal.var),
        }
    }
}

/// Whether a process cannot take its part in the path, whatever it does between the steps. Such a one
/// is a better constraint than one that merely needs steps of its own first.
fn refuses(system: &System, var: Var, path: &[Vec<TransitionId>], changing: &FxHashSet<TransitionId>) -> bool {
    let own = system.moves_of[var.index()].iter().map(|id| &system.moves[id.index()]);
    let unseen = own.filter(|moves| moves.transitions.iter().any(|id| !changing.contains(id)));
    let unseen = unseen.flat_map(|moves| moves.arcs.iter().copied()).into_group_map();
    let mut values = FxHashSet::from_iter([0]);
    for options in path.iter().filter(|options| options.iter().any(|&id| system.moves_in(id, var).is_some())) {
        let mut pending = values.iter().copied().collect_vec();
        while let Some(value) = pending.pop() {
            pending.extend(unseen.get(&value).into_iter().flatten().filter(|&&to| values.insert(to)));
        }
        let after = |(&id, &value)| system.moves_in(id, var).map_or(Some(value), |moves| moves.target(value));
        values = options.iter().cartesian_product(values.iter().collect_vec()).filter_map(after).collect();
    }
    values.is_empty()
}
