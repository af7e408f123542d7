//! Weighted token sums that no step changes, ERROR aside.

use std::sync::Arc;

use itertools::Itertools;

use super::elimination::{Eliminator, Weights};
use crate::kernel::encode::Incidence;
use crate::model::PlaceId;

/// Elimination may touch this many entries, and so many more for each flow.
const EFFORT: u64 = 400_000;
const EFFORT_PER_FLOW: u64 = 200;

/// Weights for the balance rows and the synchronisation rows of any segment: a justification.
pub struct Weighting {
    pub places: Arc<Weights>,
    pub choices: Arc<Weights>,
}

/// A basis of the linear invariants, as far as a bounded effort finds it. It leaves out that the
/// states of an automaton add up to its size.
pub struct Invariants {
    eliminator: Eliminator,
    /// The labels of the choices follow those of the places.
    place_count: u32,
    /// Under each, all flows cancel.
    pub weightings: Vec<Weighting>,
}

fn narrow(index: usize) -> u32 {
    PlaceId::new(index).0
}

impl Invariants {
    pub fn new(incidence: &Incidence) -> Self {
        let place_count = narrow(incidence.place_count());
        let mut eliminator = Eliminator::new(incidence.flow_count());
        // An automaton's states always add up to its size. Leaving one out keeps that invariant
        // from being mixed into all the others.
        let is_initial =
            |place: usize| incidence.owner_of(place).is_some_and(|owner| incidence.owners[owner].start == place);
        for place in (0..incidence.place_count()).filter(|&place| !is_initial(place)) {
            let changes = incidence.effects_on(place).filter(|(_, effect)| effect.change != 0);
            eliminator.add(
                narrow(place),
                changes.map(|(flow, effect)| (narrow(flow), effect.change.saturating_neg())),
                0,
            );
        }
        for (label, &class) in (place_count..).zip(&incidence.choices) {
            let class = &incidence.classes[class];
            let arcs = class.flows.clone().map(|flow| (narrow(flow), 1));
            eliminator.add(label, arcs.chain(class.events.iter().map(|event| (event.0, -1))), 0);
        }
        let basis = eliminator.null_space(EFFORT + EFFORT_PER_FLOW * incidence.flow_count() as u64);
        let weightings = basis.into_iter().map(|weights| Weighting::new(incidence, place_count, &weights));
        Self {
            weightings: weightings.filter(|weighting| !weighting.places.is_empty()).collect(),
            eliminator,
            place_count,
        }
    }

    /// Each invariant's weights, sorted by place.
    pub fn sums(&self) -> impl Iterator<Item = Vec<(PlaceId, i64)>> {
        self.weightings.iter().map(|sum| sum.places.iter().map(|&(place, weight)| (PlaceId(place), weight)).collect())
    }

    /// A positive scale and a weighting that cancels so many times this sum of flows, if it equals a
    /// sum of tokens.
    pub fn cancelling(&self, incidence: &Incidence, flows: Weights) -> Option<(i64, Weighting)> {
        let (scale, weights) = self.eliminator.cancelling(flows.into_iter())?;
        Some((scale, Weighting::new(incidence, self.place_count, &weights)))
    }
}

impl Weighting {
    fn new(incidence: &Incidence, place_count: u32, weights: &[(u32, i64)]) -> Self {
        let (places, choices) = weights.split_at(weights.partition_point(|&(label, _)| label < place_count));
        let mut shifted = Weights::new();
        for (owner, own) in &places.iter().copied().chunk_by(|&(place, _)| incidence.owner_of(place as usize)) {
            let own: Weights = own.collect();
            // Shift an automaton's weights so that the commonest is 0, for the shortest row.
            let states =
                owner.map(|owner| incidence.owners[owner].clone()).filter(|states| 2 * own.len() > states.len());
            let commonest = own.iter().map(|&(_, weight)| weight).sorted().dedup_with_count().max();
            match states.zip(commonest) {
                Some((states, (count, shift))) if count > states.len() - own.len() => {
                    let weight = |place: u32| {
                        own.binary_search_by_key(&place, |&(other, _)| other).map_or(0, |found| own[found].1)
                    };
                    shifted.extend(
                        states
                            .map(narrow)
                            .map(|place| (place, weight(place) - shift))
                            .filter(|&(_, weight)| weight != 0),
                    );
                }
                _ => shifted.extend(own),
            }
        }
        Self {
            places: Arc::new(shifted),
            choices: Arc::new(choices.iter().map(|&(label, weight)| (label - place_count, weight)).collect()),
        }
    }
}
