//! Merges transitions that do the same, and places that change alike.

use rustc_hash::FxHashMap;

use super::goal::NetGoal;
use super::net::{LARGEST, Net, Transition};

/// A transition is compared with so many others that have its changes.
const MOST_COMPARED: usize = 16;

/// Of two transitions with the same changes, one is needless if the other is enabled whenever it is.
pub fn merge_transitions(net: &mut Net) {
    let mut groups = FxHashMap::<Vec<_>, Vec<usize>>::default();
    let mut is_kept = vec![true; net.transitions.len()];
    for (number, transition) in net.transitions.iter().enumerate() {
        let changes = transition.effects.iter().filter(|effect| effect.change != 0);
        let similar = groups.entry(changes.map(|effect| (effect.counter, effect.change)).collect()).or_default();
        if similar.iter().any(|&other| covers(&net.transitions[other], transition)) {
            is_kept[number] = false;
            continue;
        }
        similar.retain(|&other| {
            is_kept[other] = !covers(transition, &net.transitions[other]);
            is_kept[other]
        });
        if similar.len() < MOST_COMPARED {
            similar.push(number);
        }
    }
    net.keep(&is_kept);
}

/// Whether each guard of `weak` follows from one of `strong`.
fn covers(weak: &Transition, strong: &Transition) -> bool {
    weak.effects.iter().all(|guard| {
        let (at_least, at_most) =
            strong.effect(guard.counter).map_or((0, None), |other| (other.at_least, other.at_most));
        guard.at_least <= at_least && guard.at_most.is_none_or(|most| at_most.is_some_and(|other| other <= most))
    })
}

/// Two places that every transition treats alike differ by a constant. Without upper guards the
/// fuller one never holds anything up.
pub fn merge_places(net: &mut Net, goal: &mut NetGoal) -> Option<()> {
    let columns = net.columns();
    let mut places: Vec<_> = net.places().filter(|place| !columns[place.index()].is_empty()).collect();
    places.retain(|place| {
        net.initial[place.index()] <= LARGEST
            && columns[place.index()].iter().all(|(_, effect)| effect.at_most.is_none())
    });
    places.sort_by_key(|place| net.initial[place.index()]);
    let (mut emptiest, mut equals) = (FxHashMap::default(), vec![None; net.initial.len()]);
    for place in places {
        let column = columns[place.index()].iter().map(|&(number, effect)| (number, effect.at_least, effect.change));
        let kept = *emptiest.entry(column.collect::<Vec<_>>()).or_insert(place);
        equals[place.index()] =
            (kept != place).then(|| (Some(kept), net.initial[place.index()] - net.initial[kept.index()]));
    }
    net.keep_effects(|effect| equals[effect.counter.index()].is_none());
    goal.substitute(|place| equals[place.index()])
}
