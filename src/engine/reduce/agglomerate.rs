//! Removes a place by joining each transition that fills it to each that empties it (Berthelot 1986).
//!
//! Either the takers can be brought forward, since they need nothing else and harm nothing, or the
//! givers can be put off, since they do nothing else. Then any run can be reordered so that a token
//! is taken as soon as it is given, and the place is empty between the pairs.

use itertools::Itertools;

use super::aim::{Aim, Wish};
use super::net::Net;
use crate::model::{Effect, PlaceId, Table};

/// The most times that a transition is repeated within a joined one.
const MOST_REPEATS: i64 = 64;

/// A transition, and how many tokens it gives to the place or takes from it.
type Side = (usize, i64);

struct Survey<'a> {
    net: &'a Net,
    seeks_deadlock: bool,
    columns: Table<(usize, Effect)>,
    wishes: Vec<Wish>,
    /// By place: some transition has an upper guard on it.
    is_limited: Vec<bool>,
    /// By place: how many transitions need tokens in it.
    needers: Vec<usize>,
}

/// One place's givers and takers.
struct Junction {
    place: PlaceId,
    givers: Vec<Side>,
    takers: Vec<Side>,
}

/// Removes places of which no two share a transition.
pub fn agglomerate(net: &mut Net, aim: &mut Aim) -> Option<()> {
    let survey = Survey::new(net, aim);
    let junctions = net.places().filter_map(|place| survey.junction(place));
    let junctions = junctions.sorted_by_key(|junction| junction.givers.len() * junction.takers.len());
    let mut is_kept = vec![true; net.transitions.len()];
    let mut is_gone = vec![false; net.initial.len()];
    let (mut joined, mut is_refilled) = (Vec::new(), vec![false; net.initial.len()]);
    for Junction { place, givers, takers } in junctions {
        if is_refilled[place.index()] || !givers.iter().chain(&takers).all(|&(number, _)| is_kept[number]) {
            continue;
        }
        let pairs = givers.iter().cartesian_product(&takers);
        let pairs = pairs.map(|(&(giver, given), &(taker, taken))| net.sequence([(giver, taken), (taker, given)]));
        let Some(pairs) = pairs.collect::<Option<Vec<_>>>() else { continue };
        joined.extend(pairs);
        givers.iter().chain(&takers).for_each(|&(number, _)| is_kept[number] = false);
        is_gone[place.index()] = true;
        // A place with tokens has one taker, which is brought forward to the very start.
        let taker = &net.transitions[takers[0].0];
        for _ in 0..net.initial[place.index()] {
            net.opening.push(taker.recipe);
            for effect in &taker.effects {
                net.initial[effect.counter.index()] += effect.change;
                is_refilled[effect.counter.index()] = true;
            }
        }
    }
    net.keep(&is_kept);
    net.transitions.extend(joined);
    net.keep_effects(|effect| !is_gone[effect.counter.index()]);
    aim.substitute(|place| is_gone[place.index()].then_some((None, 0)))
}

impl<'a> Survey<'a> {
    fn new(net: &'a Net, aim: &Aim) -> Self {
        let columns = net.columns();
        let guards = |place: PlaceId| columns[place.index()].iter().map(|(_, effect)| effect);
        Self {
            net,
            seeks_deadlock: aim.seeks_deadlock,
            wishes: aim.wishes(net.initial.len()),
            is_limited: net.places().map(|place| guards(place).any(|effect| effect.at_most.is_some())).collect(),
            needers: net.places().map(|place| guards(place).filter(|effect| effect.at_least > 0).count()).collect(),
            columns,
        }
    }

    fn junction(&self, place: PlaceId) -> Option<Junction> {
        let (mut givers, mut takers) = (Vec::new(), Vec::new());
        for &(number, effect) in &self.columns[place.index()] {
            match effect {
                Effect { at_most: Some(_), .. } => return None,
                Effect { change, .. } if change.abs() > MOST_REPEATS => return None,
                Effect { at_least: 0, change, .. } => givers.push((number, change)),
                Effect { at_least, change, .. } if at_least == -change => takers.push((number, at_least)),
                _ => return None,
            }
        }
        let is_thrifty = !takers.is_empty() && givers.len() * takers.len() <= givers.len() + takers.len() + 1;
        let is_sound = || self.can_bring_forward(place, &givers, &takers) || self.can_put_off(place, &givers, &takers);
        (is_thrifty && is_sound()).then_some(Junction { place, givers, takers })
    }

    /// A run can be completed until the place is empty, and at a deadlock it is already.
    fn can_bring_forward(&self, place: PlaceId, givers: &[Side], takers: &[Side]) -> bool {
        let is_harmless = |effect: &Effect| {
            let other = effect.counter.index();
            effect.at_least == 0 && !self.is_limited[other] && (self.seeks_deadlock || !self.wishes[other].low)
        };
        let tokens = self.net.initial[place.index()];
        (self.seeks_deadlock || !self.wishes[place.index()].high)
            && if takers.len() == 1 { tokens <= MOST_REPEATS } else { tokens == 0 && are_single(givers) }
            && are_single(takers)
            && self.other_effects(place, takers).all(is_harmless)
    }

    /// The givers whose tokens are never taken can be left out of a run. Leaving them out must not
    /// undo a deadlock, so then each needs inputs, and of its own.
    fn can_put_off(&self, place: PlaceId, givers: &[Side], takers: &[Side]) -> bool {
        let is_unseen = |place: usize| self.wishes[place] == Wish::default();
        let is_plain_input = |effect: &Effect| {
            let other = effect.counter.index();
            effect.at_least == -effect.change
                && !self.is_limited[other]
                && if self.seeks_deadlock {
                    self.needers[other] == 1 && is_unseen(other)
                } else {
                    !self.wishes[other].low
                }
        };
        let has_input = |&(number, _): &Side| self.net.transitions[number].effects.len() > 1;
        self.net.initial[place.index()] == 0
            && if self.seeks_deadlock {
                is_unseen(place.index()) && givers.iter().all(has_input)
            } else {
                !self.wishes[place.index()].high
            }
            && are_single(givers)
            && (givers.len() == 1 || are_single(takers))
            && self.other_effects(place, givers).all(is_plain_input)
    }

    fn other_effects(&self, place: PlaceId, sides: &[Side]) -> impl Iterator<Item = &Effect> {
        let effects = sides.iter().flat_map(|&(number, _)| &self.net.transitions[number].effects);
        effects.filter(move |effect| effect.counter != place)
    }
}

fn are_single(sides: &[Side]) -> bool {
    sides.iter().all(|&(_, tokens)| tokens == 1)
}
