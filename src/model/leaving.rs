//! Turns "this condition stays true" into "these events do not happen", where that is exact.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{AutomatonId, Condition, EventId, Linear, Network, Place, PlaceId, Role, StateId};

/// The events that make a true condition false, if each does so always and no other ever does.
pub(super) fn leaving(network: &Network, condition: &Condition) -> Option<Vec<EventId>> {
    match condition {
        Condition::All(parts) => {
            Some(parts.iter().map(|part| leaving(network, part)).collect::<Option<Vec<_>>>()?.concat())
        }
        Condition::NonNegative(Linear { tokens, constant: 0, .. }) if tokens.iter().all(|&(_, weight)| weight < 0) => {
            filling(network, &tokens.iter().map(|&(place, _)| place).collect())
        }
        _ => {
            let id = sole_process(network, condition)?;
            crossing(network, id, |state| {
                let place = (state != StateId::ERROR).then(|| network.place_of(id, state));
                let in_state = condition.map_atoms(&mut |atom| match atom {
                    Condition::NonNegative(sum) => {
                        let weight = sum.tokens.iter().find(|term| Some(term.0) == place).map_or(0, |term| term.1);
                        Condition::constant(sum.constant.strict_add(weight) >= 0)
                    }
                    _ => atom.clone(),
                });
                in_state == Condition::TRUE
            })
        }
    }
}

/// The events that put a token in one of these places while all are empty.
fn filling(network: &Network, places: &FxHashSet<PlaceId>) -> Option<Vec<EventId>> {
    if network.events().iter().flat_map(|event| &event.transfers).any(|transfer| places.contains(&transfer.place)) {
        return None;
    }
    let raises = |&event: &EventId| {
        network.event(event).effects.iter().any(|effect| effect.change > 0 && places.contains(&effect.counter))
    };
    let mut events: Vec<_> = network.event_ids().filter(raises).collect();
    for id in places.iter().filter_map(|&place| owner(network, place)).unique() {
        let is_outside = |state| state == StateId::ERROR || !places.contains(&network.place_of(id, state));
        events.extend(crossing(network, id, is_outside)?);
    }
    Some(events)
}

fn owner(network: &Network, place: PlaceId) -> Option<AutomatonId> {
    if let Place::State(id, _) = network.place(place) { Some(id) } else { None }
}

/// The single process on whose state alone the condition depends.
fn sole_process(network: &Network, condition: &Condition) -> Option<AutomatonId> {
    let mut owners = condition.atoms().flat_map(|atom| match atom {
        Condition::NonNegative(sum) => sum.tokens.iter().map(|&(place, _)| owner(network, place)).collect(),
        _ => vec![None],
    });
    owners.all_equal_value().ok()?.filter(|&id| network.automaton(id).is_single())
}

/// The events that take an automaton out of the allowed states, unless one may also keep it there.
fn crossing(network: &Network, id: AutomatonId, is_allowed: impl Fn(StateId) -> bool) -> Option<Vec<EventId>> {
    let automaton = network.automaton(id);
    // A property has arcs to ERROR that are not listed.
    if automaton.role == Role::Property {
        return None;
    }
    let allowed: Vec<_> = (0..automaton.states.len()).map(|state| is_allowed(StateId::new(state))).collect();
    let may_fail = is_allowed(StateId::ERROR);
    let mut events = Vec::new();
    for arcs in automaton.arcs.chunk_by(|left, right| left.event == right.event) {
        let inside = arcs.iter().filter(|arc| allowed[arc.from.index()]);
        let stays = inside.map(|arc| allowed.get(arc.to.index()).copied().unwrap_or(may_fail)).dedup().at_most_one();
        events.extend((stays.ok()? == Some(false)).then_some(arcs[0].event));
    }
    Some(events)
}
