//! What a transition does to each variable, its guard and its transfers aside.

use itertools::Itertools;
use num_integer::Integer;

use super::{Encoding, Kind, Reading, Transition};
use crate::engine::symbolic::diagram::{BLOCKED, Local, OVERFLOW, Otherwise};
use crate::model::{Effect, LocalArc, Participant, Role, StateId};

pub struct Action {
    pub variable: usize,
    /// The moves that do not lead to ERROR, and those that do.
    pub safe: Local,
    pub failing: Option<Local>,
    /// It has an arc for each move, and changes nothing but to take the tokens that it needs from a
    /// merged place: the others are then free to spread.
    pub test: Local,
}

/// `None` if a constant place forbids the transition.
pub fn actions(encoding: &Encoding, transition: &Transition) -> Option<Vec<Action>> {
    let network = encoding.net.network;
    let mut effects = Vec::new();
    for effect in &transition.effects {
        match encoding.readings[effect.counter.index()] {
            Reading::Constant(tokens) if effect.allows(tokens) => {}
            Reading::Constant(_) => return None,
            reading => effects.push((reading.variable()?, reading, *effect)),
        }
    }
    effects.sort_unstable_by_key(|&(variable, ..)| variable);
    let mut actions = Vec::new();
    for same in effects.chunk_by(|one, other| one.0 == other.0) {
        let variable = same[0].0;
        let (safe, test) = match encoding.variables[variable].kind {
            Kind::Group => in_group(same, encoding.variables[variable].most),
            Kind::Transferred if network.event(transition.event).transferred().contains(&same[0].2.counter) => {
                (on_tokens(same).1, on_tokens(same).1)
            }
            _ => on_tokens(same),
        };
        let test = match same
            .iter()
            .find(|(.., effect)| effect.at_least > 0 && encoding.net.size_of(effect.counter) > 1)
        {
            Some(&(_, reading, effect)) => taking(test, reading, effect.at_least, encoding.variables[variable].most),
            None => test,
        };
        actions.push(Action { variable, safe, failing: None, test });
    }
    let singles =
        network.participants(transition.event).iter().filter(|one| network.automaton(one.automaton).is_single());
    actions.extend(singles.filter_map(|participant| of_automaton(encoding, participant)));
    Some(actions)
}

/// A test that needs tokens from a place, changed to take them.
fn taking(test: Local, reading: Reading, tokens: i64, none: u32) -> Local {
    match (test, reading) {
        (Local::Shift { least, .. }, Reading::Indicator { .. }) => Local::arc(least, none),
        (Local::Shift { least, most, .. }, _) => Local::Shift { least, most, change: -tokens },
        (never, _) => never,
    }
}

/// The step and the test for effects on places that are read from one variable.
fn on_tokens(effects: &[(usize, Reading, Effect)]) -> (Local, Local) {
    let (mut low, mut high, mut change) = (0, i128::from(u32::MAX), 0);
    for &(_, reading, effect) in effects {
        let Reading::Linear { scale, offset, .. } = reading else { unreachable!("the variable counts tokens") };
        change = effect.change / scale;
        // Each bound says that `factor * value >= least`. No place has fewer than no tokens anyway.
        let lower = (effect.at_least > 0).then(|| (i128::from(scale), i128::from(effect.at_least) - offset));
        let upper = effect.at_most.map(|most| (-i128::from(scale), offset - i128::from(most)));
        for (factor, least) in lower.into_iter().chain(upper) {
            if factor > 0 {
                low = low.max(Integer::div_ceil(&least, &factor));
            } else {
                high = high.min(Integer::div_floor(&least, &factor));
            }
        }
    }
    let (least, most) = if low <= high { (low as u32, high as u32) } else { (1, 0) };
    (Local::Shift { least, most, change }, Local::Shift { least, most, change: 0 })
}

/// The same for the places of a group, whose value `none` says that it has no token.
fn in_group(effects: &[(usize, Reading, Effect)], none: u32) -> (Local, Local) {
    let value_of = |reading| if let Reading::Indicator { value, .. } = reading { value } else { none };
    let needed = effects.iter().find(|(.., effect)| effect.at_least > 0).map(|&(_, reading, _)| value_of(reading));
    let mut arcs = Vec::new();
    for from in needed.map_or(0..=none, |value| value..=value) {
        if effects.iter().all(|&(_, reading, effect)| effect.allows((value_of(reading) == from).into())) {
            let change: i128 = effects.iter().map(|(.., effect)| i128::from(effect.change)).sum();
            let filled = effects.iter().find(|(.., effect)| effect.change > 0);
            let to = match i128::from(from != none) + change {
                0 => none,
                1 => filled.map_or(from, |&(_, reading, _)| value_of(reading)),
                _ => OVERFLOW,
            };
            arcs.push((from, to));
        }
    }
    let test = test_of(arcs.iter().map(|arc| arc.0), none + 1, false);
    (table(arcs, Otherwise::Blocked), test)
}

/// `None` if the automaton neither moves nor ever refuses.
fn of_automaton(encoding: &Encoding, participant: &Participant) -> Option<Action> {
    let network = encoding.net.network;
    let variable = encoding.readings[network.places_of(participant.automaton).start].variable()?;
    let (arcs, error) = (network.arcs(participant), encoding.variables[variable].most);
    let is_partial = arcs.iter().map(|arc| arc.from).dedup().count() < error as usize;
    let fails_silently = is_partial && network.automaton(participant.automaton).role == Role::Property;
    if !is_partial && arcs.iter().all(|arc| arc.from == arc.to) {
        return None;
    }
    let fails = |arc: &&LocalArc| arc.to == StateId::ERROR;
    let safe =
        table(arcs.iter().filter(|arc| !fails(arc)).map(|arc| (arc.from.0, arc.to.0)).collect(), Otherwise::Blocked);
    let failing = if fails_silently {
        let listed = arcs.iter().map(|arc| (arc.from.0, if fails(&arc) { error } else { BLOCKED }));
        Some(table(listed.collect(), Otherwise::Becomes(error)))
    } else {
        let listed = arcs.iter().filter(fails).map(|arc| (arc.from.0, error)).collect_vec();
        (!listed.is_empty()).then(|| table(listed, Otherwise::Blocked))
    };
    Some(Action { variable, safe, failing, test: test_of(arcs.iter().map(|arc| arc.from.0), error, fails_silently) })
}

/// A test with an arc for each of the sorted sources, among so many values. With `otherwise`, every
/// other value has one too.
fn test_of(sources: impl Iterator<Item = u32> + Clone, values: u32, otherwise: bool) -> Local {
    if otherwise || sources.clone().dedup().count() == values as usize {
        let repeated = sources.dedup_with_count().filter(|&(count, _)| count > 1);
        table(repeated.flat_map(|(count, value)| vec![(value, value); count]).collect(), Otherwise::Stays)
    } else {
        table(sources.map(|value| (value, value)).collect(), Otherwise::Blocked)
    }
}

fn table(arcs: Vec<(u32, u32)>, otherwise: Otherwise) -> Local {
    match (&arcs[..], otherwise) {
        (&[(from, to)], Otherwise::Blocked) => Local::arc(from, to),
        _ => Local::Table(arcs.into(), otherwise),
    }
}
