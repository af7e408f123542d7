//! Drops what can never happen, and what cannot help.

use super::goal::{NetGoal, Polarity};
use super::net::Net;
use crate::model::{Condition, Effect, PlaceId};

/// A transition that needs more than a place starts with waits for one that raises the place, and
/// likewise for less. Those that wait for ever are dead. A place that the others never raise or
/// never lower stays on one side of its first value, which settles some guards and comparisons.
pub fn drop_dead(net: &mut Net, goal: &mut NetGoal) -> Option<()> {
    let (columns, initial) = (net.columns(), net.initial.clone());
    let awaits = |effect: &Effect, rise: bool| {
        let tokens = initial[effect.counter.index()];
        if rise { tokens < effect.at_least } else { effect.at_most.is_some_and(|most| tokens > most) }
    };
    let waits = |effect: &Effect| usize::from(awaits(effect, true)) + usize::from(awaits(effect, false));
    let mut lacks: Vec<usize> =
        net.transitions.iter().map(|transition| transition.effects.iter().map(waits).sum()).collect();
    let mut pending: Vec<_> = (0..lacks.len()).filter(|&number| lacks[number] == 0).collect();
    // By place: whether it can fall, and whether it can rise.
    let mut moves = vec![[false; 2]; initial.len()];
    while let Some(number) = pending.pop() {
        for effect in net.transitions[number].effects.iter().filter(|effect| effect.change != 0) {
            let (place, rise) = (effect.counter.index(), effect.change > 0);
            if !std::mem::replace(&mut moves[place][usize::from(rise)], true) {
                for &(other, _) in columns[place].iter().filter(|(_, guard)| awaits(guard, rise)) {
                    lacks[other] -= 1;
                    if lacks[other] == 0 {
                        pending.push(other);
                    }
                }
            }
        }
    }
    net.keep(&lacks.iter().map(|&lack| lack == 0).collect::<Vec<_>>());
    let range = |place: PlaceId| {
        let ([falls, rises], tokens) = (moves[place.index()], initial[place.index()]);
        (if falls { 0 } else { tokens }, (!rises).then_some(tokens))
    };
    net.keep_effects(|effect| {
        let (least, most) = range(effect.counter);
        effect.at_least = if least >= effect.at_least { 0 } else { effect.at_least };
        effect.at_most = effect.at_most.filter(|&limit| most.is_none_or(|most| most > limit));
        true
    });
    goal.fold(range);
    goal.substitute(|place| (moves[place.index()] == [false; 2]).then_some((None, initial[place.index()])))
}

/// A transition helps if it moves a place in a direction that the goal favours, or that a guard of
/// a helpful transition does. Leaving the others out of a run only moves such places the favoured way,
/// so the rest can still happen and still meets the goal. On the way to a deadlock everything helps.
pub fn drop_irrelevant(net: &mut Net, goal: &NetGoal) {
    let is_hopeless =
        goal.seeks_deadlock && net.transitions.iter().any(|transition| !transition.effects.iter().any(is_guard));
    if goal.condition == Condition::FALSE || is_hopeless {
        // One transition that is always enabled rules a deadlock out.
        net.transitions.truncate(1);
        return net.keep_effects(|_| false);
    }
    let columns = net.columns();
    let mut polarities = vec![Polarity::default(); net.initial.len()];
    let mut helps = vec![goal.seeks_deadlock; net.transitions.len()];
    let guards = |number: usize| {
        let polarity = |effect: &Effect| Polarity { high: effect.at_least > 0, low: effect.at_most.is_some() };
        net.transitions[number].effects.iter().map(move |effect| (effect.counter, polarity(effect)))
    };
    let mut pending: Vec<_> = net.places().zip(goal.polarities(polarities.len())).collect();
    pending.extend((0..helps.len()).filter(|&number| helps[number]).flat_map(guards));
    while let Some((place, polarity)) = pending.pop() {
        let known = polarities[place.index()];
        let polarity = Polarity { high: polarity.high || known.high, low: polarity.low || known.low };
        if polarity == known {
            continue;
        }
        polarities[place.index()] = polarity;
        for &(number, Effect { change, .. }) in &columns[place.index()] {
            if (change > 0 && polarity.high || change < 0 && polarity.low)
                && !std::mem::replace(&mut helps[number], true)
            {
                pending.extend(guards(number));
            }
        }
    }
    net.keep(&helps);
    net.keep_effects(|effect| polarities[effect.counter.index()] != Polarity::default());
}

fn is_guard(effect: &Effect) -> bool {
    effect.at_least > 0 || effect.at_most.is_some()
}
