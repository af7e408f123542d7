//! Follows runs for the commands: that of a typed trace, those of a log, and those that are extended into tests.

pub mod monitor;
mod search;
mod syntax;
#[cfg(test)]
mod tests;
pub mod tour;

use itertools::Itertools;
pub use search::{Followed, TooLarge};
pub use syntax::{Group, parse};

use crate::model::trace::Rounds;
use crate::model::{Network, PlaceId, Valuations};

/// Where more is not always better, so many of the smallest values of the parameters are tried.
const MOST_VALUATIONS: usize = 2048;

/// Follows the trace with small values for the parameters that are not given. A last loop may take
/// new members of a `copies(any)` in each round, as the trace of a bound that has no limit does.
pub fn follow(network: &Network, groups: &[Group], given: &[(PlaceId, i64)]) -> Result<Followed, TooLarge> {
    let open =
        network.parameters().iter().filter(|one| given.iter().all(|&(place, _)| place != one.place)).collect_vec();
    let follow = |values: &[(PlaceId, i64)]| {
        let values = given.iter().chain(values).copied().unique_by(|&(place, _)| place).sorted().collect_vec();
        network.allows_values(&values).then(|| search::follow(network, groups, &values, given.is_empty())).transpose()
    };
    // No run moves more copies than it has steps.
    let steps = groups.iter().map(|group| match group.rounds {
        Rounds::Times(times) => times.saturating_mul(group.events.len() as i64),
        Rounds::Forever => group.events.len() as i64,
    });
    let most = steps.fold(0, i64::saturating_add).min(1 << 62);
    let mut values = open.iter().map(|one| (one.place, most.max(one.least))).collect_vec();

    let is_monotone = open.iter().all(|one| network.preferred.is_empty() && network.is_supply(one.place));
    let mut valuations = Valuations::new(network);
    let mut furthest: Option<Followed> = None;
    for small in valuations.by_ref().take(if is_monotone { 0 } else { MOST_VALUATIONS }) {
        match follow(&small)? {
            Some(followed) if followed.refused.is_none() => return Ok(followed),
            Some(followed)
                if furthest.as_ref().is_none_or(|known| known.witness.length() < followed.witness.length()) =>
            {
                furthest = Some(followed);
            }
            _ => {}
        }
    }
    let mut best = match (follow(&values)?, furthest) {
        (Some(followed), _) if followed.refused.is_none() => followed,
        (_, Some(followed)) | (Some(followed), None) => {
            let exhaustive = followed.exhaustive && (is_monotone || valuations.is_exhausted());
            return Ok(Followed { exhaustive, ..followed });
        }
        (None, None) => return Err(TooLarge::Parameters),
    };
    for (position, parameter) in open.iter().enumerate() {
        let mut least = parameter.least;
        while least < values[position].1 {
            let mut trial = values.clone();
            trial[position].1 = least.midpoint(values[position].1);
            match follow(&trial)? {
                Some(followed) if followed.refused.is_none() => (best, values) = (followed, trial),
                _ => least = trial[position].1 + 1,
            }
        }
    }
    Ok(best)
}
