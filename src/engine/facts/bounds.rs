//! The most tokens that each place can hold, by its capacity and the linear invariants.

use num_integer::Integer;

use super::invariants::Invariants;
use crate::kernel::encode::Incidence;
use crate::model::PlaceId;

/// A bound may serve the next invariant, for so many passes.
const PASSES: usize = 8;

pub fn upper_bounds(incidence: &Incidence, invariants: &Invariants) -> Vec<Option<i64>> {
    let mut bounds: Vec<_> = (0..incidence.place_count()).map(|place| incidence.capacity(place)).collect();
    let first_value =
        |&(place, weight): &(PlaceId, i64)| Some(i128::from(weight) * i128::from(incidence.initial(place.index())?));
    // Weights have 38 bits, so these sums fit.
    let equations = invariants.sums().filter_map(|sum| Some((sum.iter().map(first_value).sum::<Option<i128>>()?, sum)));
    let equations: Vec<_> = equations.collect();
    for _ in 0..PASSES {
        let before = bounds.clone();
        for (value, sum) in &equations {
            tighten(&mut bounds, sum, *value, 1);
            tighten(&mut bounds, sum, *value, -1);
        }
        if bounds == before {
            break;
        }
    }
    bounds
}

/// Bounds the places on one side of `sum == value` by those on the other.
fn tighten(bounds: &mut [Option<i64>], sum: &[(PlaceId, i64)], value: i128, sign: i128) {
    let signed = || sum.iter().map(|&(place, weight)| (place.index(), sign * i128::from(weight)));
    let mut others = signed().filter(|&(_, weight)| weight < 0);
    let room =
        others.try_fold(sign * value, |room, (place, weight)| room.checked_sub(weight * i128::from(bounds[place]?)));
    let Some(room) = room else { return };
    for (place, weight) in signed().filter(|&(_, weight)| weight > 0) {
        if let Ok(most) = i64::try_from(Integer::div_floor(&room, &weight)) {
            bounds[place] = Some(bounds[place].map_or(most, |known| known.min(most)));
        }
    }
}
