//! Looks for sets of places that hold at most one token between them, as a process's states do.
//!
//! Such a set can be one level of a diagram. It is only a guess: a second token is an overflow.

use super::Net;
use crate::model::PlaceId;

/// The search may look at this many arcs, and so many more for each arc of the net.
const EFFORT: usize = 200_000;
const EFFORT_PER_ARC: usize = 100;
/// The choices that may be taken back for one set.
const MOST_RETREATS: usize = 50;

/// A set that is grown from one marked place until no transition adds to it.
struct Search<'a> {
    net: &'a Net<'a>,
    /// For each place, its transitions, with what they take from it and give to it.
    arcs: Vec<Vec<(usize, [i64; 2])>>,
    members: Vec<PlaceId>,
    /// What each transition takes from the set and gives to it, and those for which that is anything.
    flows: Vec<[i64; 2]>,
    touched: Vec<usize>,
    effort: usize,
    retreats: usize,
}

/// Sets that may overlap, the smallest first: where a lock shares places with its users, theirs win.
pub fn exclusive_sets(net: &Net) -> Vec<Vec<PlaceId>> {
    let mut arcs = vec![Vec::new(); net.initial.len()];
    for (number, transition) in net.transitions.iter().enumerate() {
        for effect in transition.effects.iter().filter(|effect| effect.at_least != 0 || effect.change != 0) {
            arcs[effect.counter.index()]
                .push((number, [effect.at_least, effect.at_least.saturating_add(effect.change)]));
        }
    }
    let effort = EFFORT + EFFORT_PER_ARC * arcs.iter().map(Vec::len).sum::<usize>();
    let flows = vec![[0; 2]; net.transitions.len()];
    let mut search = Search { net, arcs, members: Vec::new(), flows, touched: Vec::new(), effort, retreats: 0 };
    let mut sets = Vec::new();
    for seed in (0..net.initial.len()).map(PlaceId::new).filter(|seed| net.initial[seed.index()] == 1) {
        if search.effort > 0 && search.admits(seed) {
            search.retreats = 0;
            sets.extend(search.grow(seed, 0));
        }
    }
    sets.sort_by_key(Vec::len);
    sets
}

impl Search<'_> {
    /// Whether no transition would take two tokens from the set, or give it two. A member fails this.
    fn admits(&mut self, place: PlaceId) -> bool {
        let arcs = &self.arcs[place.index()];
        let excess =
            |&(transition, own): &(usize, [i64; 2])| (0..2).any(|side| own[side] > 1 - self.flows[transition][side]);
        let failure = arcs.iter().position(excess);
        self.effort = self.effort.saturating_sub(1 + failure.unwrap_or(arcs.len()));
        failure.is_none() && self.net.is_plain(place)
    }

    /// A set with this place and the members so far. The touched transitions before `settled` are balanced.
    fn grow(&mut self, place: PlaceId, settled: usize) -> Option<Vec<PlaceId>> {
        let touched = self.touched.len();
        self.members.push(place);
        for &(transition, own) in &self.arcs[place.index()] {
            if self.flows[transition] == [0; 2] {
                self.touched.push(transition);
            }
            self.flows[transition] = [0, 1].map(|side| self.flows[transition][side] + own[side]);
        }
        let found = self.complete(settled);
        for &(transition, own) in &self.arcs[place.index()] {
            self.flows[transition] = [0, 1].map(|side| self.flows[transition][side] - own[side]);
        }
        self.members.pop();
        self.touched.truncate(touched);
        found
    }

    /// Balances the transition that leaves the fewest choices. A token that has nowhere to go may leave.
    fn complete(&mut self, mut settled: usize) -> Option<Vec<PlaceId>> {
        let mut fewest: Option<Vec<PlaceId>> = None;
        let open = settled..self.touched.len();
        for position in open {
            let transition = self.touched[position];
            let [taken, given] = self.flows[transition];
            let mut choices = Vec::new();
            self.effort = self.effort.checked_sub(1)?;
            for effect in self.net.transitions[transition].effects.iter().filter(|_| taken != given) {
                let place = effect.counter;
                if effect.change == taken - given && self.net.initial[place.index()] == 0 && self.admits(place) {
                    choices.push(place);
                }
            }
            if choices.is_empty() && given > taken {
                return None;
            } else if choices.is_empty() {
                settled += usize::from(settled == position && taken == given);
            } else if choices.len() == 1 {
                return self.grow(choices[0], settled);
            } else if fewest.as_ref().is_none_or(|known| choices.len() < known.len()) {
                fewest = Some(choices);
            }
        }
        let Some(choices) = fewest else { return Some(self.members.clone()) };
        for place in choices {
            let found = self.grow(place, settled);
            if found.is_some() || self.retreats == MOST_RETREATS {
                return found;
            }
            self.retreats += 1;
        }
        None
    }
}
