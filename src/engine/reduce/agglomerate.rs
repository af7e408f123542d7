//! Removes a place by joining each transition that fills it to each that empties it (Berthelot 1986).
//!
//! Either the consumers can be brought forward, since they need nothing else and harm nothing, or the
//! producers can be put off, since they do nothing else. Then any run can be reordered so that a token
//! is taken as soon as it is given, and the place is empty between the pairs.

use itertools::Itertools;

use super::goal::{NetGoal, Polarity};
use super::net::Net;
use crate::model::{Effect, PlaceId, Table};

/// The most times that a transition is repeated within a joined one.
const MOST_REPEATS: i64 = 64;

/// A transition, and how many tokens it gives to the place or takes from it.
type Side = (usize, i64);

struct Analysis<'a> {
    net: &'a Net,
    seeks_deadlock: bool,
    columns: Table<(usize, Effect)>,
    polarities: Vec<Polarity>,
    /// By place: some transition has an upper guard on it.
    is_limited: Vec<bool>,
    /// By place: how many transitions need tokens in it.
    needers: Vec<usize>,
}

/// One place's producers and consumers.
struct Agglomeration {
    place: PlaceId,
    producers: Vec<Side>,
    consumers: Vec<Side>,
}

/// Removes places of which no two share a transition.
pub fn agglomerate(net: &mut Net, goal: &mut NetGoal) -> Option<()> {
    let analysis = Analysis::new(net, goal);
    let agglomerations = net.places().filter_map(|place| analysis.agglomeration(place));
    let agglomerations =
        agglomerations.sorted_by_key(|agglomeration| agglomeration.producers.len() * agglomeration.consumers.len());
    let mut is_kept = vec![true; net.transitions.len()];
    let mut is_gone = vec![false; net.initial.len()];
    let (mut joined, mut is_refilled) = (Vec::new(), vec![false; net.initial.len()]);
    for Agglomeration { place, producers, consumers } in agglomerations {
        if is_refilled[place.index()] || !producers.iter().chain(&consumers).all(|&(number, _)| is_kept[number]) {
            continue;
        }
        let pairs = producers.iter().cartesian_product(&consumers);
        let pairs =
            pairs.map(|(&(producer, given), &(consumer, taken))| net.sequence([(producer, taken), (consumer, given)]));
        let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { continue };
        joined.extend(pairs);
        producers.iter().chain(&consumers).for_each(|&(number, _)| is_kept[number] = false);
        is_gone[place.index()] = true;
        // A place with tokens has one consumer, which is brought forward to the very start.
        let consumer = &net.transitions[consumers[0].0];
        for _ in 0..net.initial[place.index()] {
            net.prefix.push(consumer.expansion);
            for effect in &consumer.effects {
                let tokens = &mut net.initial[effect.counter.index()];
                *tokens = tokens.checked_add(effect.change)?;
                is_refilled[effect.counter.index()] = true;
            }
        }
    }
    net.keep(&is_kept);
    net.transitions.extend(joined);
    net.keep_effects(|effect| !is_gone[effect.counter.index()]);
    goal.substitute(|place| is_gone[place.index()].then_some((None, 0)))
}

impl<'a> Analysis<'a> {
    fn new(net: &'a Net, goal: &NetGoal) -> Self {
        let columns = net.columns();
        let guards = |place: PlaceId| columns[place.index()].iter().map(|(_, effect)| effect);
        Self {
            net,
            seeks_deadlock: goal.seeks_deadlock,
            polarities: goal.polarities(net.initial.len()),
            is_limited: net.places().map(|place| guards(place).any(|effect| effect.at_most.is_some())).collect(),
            needers: net.places().map(|place| guards(place).filter(|effect| effect.at_least > 0).count()).collect(),
            columns,
        }
    }

    fn agglomeration(&self, place: PlaceId) -> Option<Agglomeration> {
        let (mut producers, mut consumers) = (Vec::new(), Vec::new());
        for &(number, effect) in &self.columns[place.index()] {
            match effect {
                Effect { at_most: Some(_), .. } => return None,
                Effect { change, .. } if change.abs() > MOST_REPEATS => return None,
                Effect { at_least: 0, change, .. } => producers.push((number, change)),
                Effect { at_least, change, .. } if at_least == -change => consumers.push((number, at_least)),
                _ => return None,
            }
        }
        let is_thrifty =
            !consumers.is_empty() && producers.len() * consumers.len() <= producers.len() + consumers.len() + 1;
        let is_sound =
            || self.can_bring_forward(place, &producers, &consumers) || self.can_put_off(place, &producers, &consumers);
        (is_thrifty && is_sound()).then_some(Agglomeration { place, producers, consumers })
    }

    /// A run can be completed until the place is empty, and at a deadlock it is already.
    fn can_bring_forward(&self, place: PlaceId, producers: &[Side], consumers: &[Side]) -> bool {
        let is_harmless = |effect: &Effect| {
            let other = effect.counter.index();
            effect.at_least == 0 && !self.is_limited[other] && (self.seeks_deadlock || !self.polarities[other].low)
        };
        let tokens = self.net.initial[place.index()];
        (self.seeks_deadlock || !self.polarities[place.index()].high)
            && if consumers.len() == 1 { tokens <= MOST_REPEATS } else { tokens == 0 && are_single(producers) }
            && are_single(consumers)
            && self.other_effects(place, consumers).all(is_harmless)
    }

    /// The producers whose tokens are never taken can be left out of a run. Leaving them out must not
    /// undo a deadlock, so then each needs inputs, and of its own.
    fn can_put_off(&self, place: PlaceId, producers: &[Side], consumers: &[Side]) -> bool {
        let is_unseen = |place: usize| self.polarities[place] == Polarity::default();
        let is_plain_input = |effect: &Effect| {
            let other = effect.counter.index();
            effect.at_least == -effect.change
                && !self.is_limited[other]
                && if self.seeks_deadlock {
                    self.needers[other] == 1 && is_unseen(other)
                } else {
                    !self.polarities[other].low
                }
        };
        let has_input = |&(number, _): &Side| self.net.transitions[number].effects.len() > 1;
        self.net.initial[place.index()] == 0
            && if self.seeks_deadlock {
                is_unseen(place.index()) && producers.iter().all(has_input)
            } else {
                !self.polarities[place.index()].high
            }
            && are_single(producers)
            && (producers.len() == 1 || are_single(consumers))
            && self.other_effects(place, producers).all(is_plain_input)
    }

    fn other_effects(&self, place: PlaceId, sides: &[Side]) -> impl Iterator<Item = &Effect> {
        let effects = sides.iter().flat_map(|&(number, _)| &self.net.transitions[number].effects);
        effects.filter(move |effect| effect.counter != place)
    }
}

fn are_single(sides: &[Side]) -> bool {
    sides.iter().all(|&(_, tokens)| tokens == 1)
}
