//! What is asked of a net, in terms of its places alone.

use super::net::Net;
use crate::model::{Condition, Effect, Linear, PlaceId};

#[derive(Debug)]
pub struct NetGoal {
    /// Comparisons joined by `All` and `Any`, so that it is monotone in each comparison.
    pub condition: Condition,
    /// The sum to raise; empty unless a bound is wanted.
    pub objective: Linear,
    /// The net must be stuck as well.
    pub seeks_deadlock: bool,
}

/// In which directions a change to a place may help.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Polarity {
    pub high: bool,
    pub low: bool,
}

/// What a place holds in every state that matters: a number more than another place, or than 0.
pub type Equal = (Option<PlaceId>, i64);

impl NetGoal {
    /// `None` if being stuck is mentioned other than as one of the things that must all be true.
    pub fn new(net: &Net, goal: &Condition, objective: Option<&Linear>) -> Option<Self> {
        let failed = at_least(net.error(), 1);
        let parts = if let Condition::All(parts) = goal { parts.as_slice() } else { std::slice::from_ref(goal) };
        let seeks_deadlock = parts.contains(&Condition::Stuck);
        let rest = Condition::all(parts.iter().filter(|&part| *part != Condition::Stuck).cloned());
        if rest.atoms().any(|atom| *atom == Condition::Stuck) {
            return None;
        }
        let condition = rest.map_atoms(&mut |atom| match atom {
            Condition::Enabled(events) => {
                let transitions_of = events.iter().flat_map(|event| net.transitions_of(event));
                let ready = Condition::any(
                    transitions_of.map(|transition| Condition::all(transition.effects.iter().map(allows))),
                );
                Condition::all([ready, !failed.clone()])
            }
            Condition::Failed => failed.clone(),
            _ => atom.clone(),
        });
        let condition = Condition::all([condition].into_iter().chain(seeks_deadlock.then(|| !failed)));
        Some(Self { condition, objective: objective.cloned().unwrap_or_default(), seeks_deadlock })
    }

    /// By place.
    pub fn polarities(&self, places: usize) -> Vec<Polarity> {
        let mut polarities = vec![Polarity::default(); places];
        let sums = self
            .condition
            .atoms()
            .filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some(sum) } else { None });
        for &(place, weight) in sums.chain([&self.objective]).flat_map(|sum| &sum.tokens) {
            let polarity = &mut polarities[place.index()];
            *polarity = Polarity { high: polarity.high || weight > 0, low: polarity.low || weight < 0 };
        }
        polarities
    }

    /// Replaces the places for which an equal is given. `None` if the numbers grow too large.
    pub fn substitute(&mut self, equal: impl Fn(PlaceId) -> Option<Equal>) -> Option<()> {
        let mut fits = true;
        self.rewrite(|sum| {
            let (mut tokens, mut constant) = (Vec::with_capacity(sum.tokens.len()), i128::from(sum.constant));
            for &(place, weight) in &sum.tokens {
                let (other, more) = equal(place).unwrap_or((Some(place), 0));
                tokens.extend(other.map(|other| (other, weight)));
                constant += i128::from(weight) * i128::from(more);
            }
            let sum = Linear { tokens, constant: constant as i64, counts: Vec::new() }.normalised();
            fits &= constant.abs() < 1 << 62 && sum.tokens.iter().all(|&(_, weight)| i32::try_from(weight).is_ok());
            if fits { sum } else { Linear::default() }
        });
        fits.then_some(())
    }

    pub fn rename(&mut self, mut rename: impl FnMut(&mut PlaceId)) {
        self.rewrite(|sum| {
            let mut sum = sum.clone();
            sum.tokens.iter_mut().for_each(|(place, _)| rename(place));
            sum.normalised()
        });
    }

    fn rewrite(&mut self, mut change: impl FnMut(&Linear) -> Linear) {
        self.objective = change(&self.objective);
        self.map_sums(|sum| Condition::at_least(change(sum), 0));
    }

    /// Folds the comparisons that the least and the greatest value of each place decide.
    pub fn fold(&mut self, range: impl Fn(PlaceId) -> (i64, Option<i64>)) {
        self.map_sums(|sum| {
            let extreme = |is_greatest: bool| {
                sum.tokens.iter().try_fold(i128::from(sum.constant), |total, &(place, weight)| {
                    let (least, most) = range(place);
                    Some(
                        total
                            + i128::from(weight) * i128::from(if (weight > 0) == is_greatest { most? } else { least }),
                    )
                })
            };
            match (extreme(false), extreme(true)) {
                (Some(0..), _) => Condition::TRUE,
                (_, Some(..0)) => Condition::FALSE,
                _ => Condition::NonNegative(sum.clone()),
            }
        });
    }

    fn map_sums(&mut self, mut change: impl FnMut(&Linear) -> Condition) {
        self.condition = self
            .condition
            .map_atoms(&mut |atom| if let Condition::NonNegative(sum) = atom { change(sum) } else { atom.clone() });
    }
}

fn at_least(place: PlaceId, tokens: i64) -> Condition {
    Condition::at_least(Linear { tokens: vec![(place, 1)], ..Linear::default() }, tokens)
}

fn allows(effect: &Effect) -> Condition {
    let floor = (effect.at_least > 0).then(|| at_least(effect.counter, effect.at_least));
    Condition::all(floor.into_iter().chain(effect.at_most.map(|most| !at_least(effect.counter, most + 1))))
}
