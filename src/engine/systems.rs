//! Decides a check case by case, for the engines that read each case as a transition system.

use itertools::Itertools;

use super::{Context, Method, Work};
use crate::kernel::encode::{Case, CaseKind, cases};
use crate::kernel::proof::induction::{Invariant, System, TransitionId};
use crate::kernel::proof::{Certificate, Proof};
use crate::model::trace::{Block, Witness};
use crate::model::{AutomatonId, Check, Move, Network, PlaceId, Role, StateId, Step};

/// A path of a system.
#[derive(Clone, Debug, Default)]
pub struct Path {
    /// The values of the network's parameters.
    pub parameters: Vec<(PlaceId, i64)>,
    pub transitions: Vec<TransitionId>,
}

/// What an engine makes of one case.
pub enum Finding {
    Invariant(Invariant),
    /// It ends in the goal.
    Path(Path),
    Nothing,
}

/// Whether the check is about finite runs alone.
pub fn is_safety(check: &Check) -> bool {
    let scenarios = check.query.scenarios();
    !scenarios.is_empty() && scenarios.iter().all(|scenario| scenario.lasso.is_none())
}

/// Hands in a run or a certificate, if `solve` finds one. A bound's ceiling is the best value so far.
pub fn decide(context: &Context, index: usize, mut work: Work, mut solve: impl FnMut(System, &mut Work) -> Finding) {
    let ledger = context.ledger;
    let Check { network, query } = ledger.check(index);
    let Some(cases) = cases(network, query) else { return };
    'ceilings: while ledger.is_open(index) && context.budget.proceed() {
        let mut certificate = Certificate { ceiling: ledger.best(index), ..Certificate::default() };
        for case in &cases {
            let system = match System::new(network, case, certificate.ceiling) {
                Ok(system) => system,
                Err(why) => return ledger.remark(index, why.to_string(), work),
            };
            match solve(system, &mut work) {
                Finding::Invariant(invariant) => {
                    *work.proof_steps.get_or_insert(0) += (invariant.cubes.len() + invariant.implied.len()) as u64;
                    certificate.cases.push(Proof { invariant: Some(invariant), ..Proof::default() });
                }
                Finding::Path(path) => {
                    let Ok(system) = System::new(network, case, certificate.ceiling) else { return };
                    // A guard that was too large for the system can let it take a step that the network cannot.
                    let is_run = ledger.offer_shortened(index, witness(network, case, &system, path), work).is_ok();
                    if is_run && ledger.best(index) > certificate.ceiling {
                        continue 'ceilings;
                    }
                    return;
                }
                Finding::Nothing => return,
            }
        }
        if work.method == Method::Dataflow {
            let is_process = |&id: &AutomatonId| network.automaton(id).role != Role::Observer;
            let invariants = certificate.cases.iter().flat_map(|case| &case.invariant);
            let needed = invariants.flat_map(|own| own.automata(network)).unique().filter(is_process).count();
            work.processes = Some((needed, network.automaton_ids().filter(is_process).count()));
        }
        // The board notes a rejection.
        _ = ledger.proved(index, certificate, work);
        return;
    }
}

fn witness(network: &Network, case: &Case, system: &System, path: Path) -> Witness {
    let mut intervals = vec![Vec::new()];
    let mut current = vec![StateId::INITIAL; network.automata().len()];
    for id in path.transitions {
        let transition = &system.transitions[id.index()];
        let Some(event) = transition.event else {
            intervals.push(Vec::new());
            continue;
        };
        let (mut singles, mut copies) = (transition.moves.iter(), transition.copies.iter().copied());
        let moves = network.participants(event).iter().filter_map(|participant| {
            let automaton = network.automaton(participant.automaton);
            if !automaton.is_single() {
                return copies.next();
            }
            let from = current[participant.automaton.index()];
            let to = system.moves[singles.next()?.index()].target(from.0)?;
            let to = if to as usize == automaton.states.len() { StateId::ERROR } else { StateId(to) };
            current[participant.automaton.index()] = to;
            Some(Move { from, to })
        });
        let step = Step { event, moves: moves.collect() };
        intervals.last_mut().expect("there is a first interval").push(step);
    }
    if matches!(case.kind, CaseKind::Failing(_)) {
        intervals.resize(case.scenario.intervals.len(), Vec::new());
    }
    let intervals = intervals.into_iter().map(|steps| vec![Block::once(steps)]).collect();
    Witness { scenario: case.number, parameters: path.parameters, intervals, ..Witness::default() }
}
