//! The values that a network's parameters may have, smallest first.

use super::{Condition, Network, PlaceId};

/// The search gives up after so many values in a row that break the assumption.
const MOST_MISSES: usize = 1 << 20;
/// Bounds that chase each other upwards are left as they are after so many passes.
const PASSES: usize = 64;

/// Iterates over the values that satisfy the assumption, by the sum of their excesses over the least.
pub struct Valuations<'a> {
    network: &'a Network,
    ranges: Vec<Range>,
    /// What each parameter has above its least value; `None` once no vector is left.
    excesses: Option<Vec<i64>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Range {
    least: i64,
    most: Option<i64>,
}

impl<'a> Valuations<'a> {
    pub fn new(network: &'a Network) -> Self {
        let mut ranges: Vec<_> =
            network.parameters().iter().map(|one| Range { least: one.least, most: None }).collect();
        let mut excesses = Some(vec![0; ranges.len()]);
        for _ in 0..PASSES {
            match narrowed(network, network.assumption(), ranges.clone()) {
                Some(narrower) if narrower != ranges => ranges = narrower,
                Some(_) => break,
                None => excesses = None,
            }
        }
        Self { network, ranges, excesses }
    }

    /// Whether every parameter is seen to have a greatest value.
    pub fn is_finite(&self) -> bool {
        self.ranges.iter().all(|range| range.most.is_some())
    }

    /// Whether all values have been given.
    pub fn is_exhausted(&self) -> bool {
        self.excesses.is_none()
    }

    /// The next vector with the same sum, or else the first with one more.
    fn successor(&self, mut excesses: Vec<i64>) -> Option<Vec<i64>> {
        let room =
            |position: usize| self.ranges[position].most.map_or(i64::MAX, |most| most - self.ranges[position].least);
        let mut freed = 0;
        let mut end = excesses.len();
        for (position, excess) in excesses.iter_mut().enumerate() {
            if freed > 0 && *excess < room(position) {
                *excess += 1;
                end = position;
                break;
            }
            freed += std::mem::take(excess);
        }
        let mut left = if end == excesses.len() { freed + 1 } else { freed - 1 };
        for (position, excess) in excesses[..end].iter_mut().enumerate() {
            *excess = left.min(room(position));
            left -= *excess;
        }
        (left == 0).then_some(excesses)
    }
}

impl Iterator for Valuations<'_> {
    type Item = Vec<(PlaceId, i64)>;

    fn next(&mut self) -> Option<Self::Item> {
        for _ in 0..MOST_MISSES {
            let excesses = self.excesses.take()?;
            let parameters = self.network.parameters().iter().zip(&self.ranges).zip(&excesses);
            let values: Vec<_> =
                parameters.map(|((one, range), &more)| (one.place, range.least.strict_add(more))).collect();
            self.excesses = self.successor(excesses);
            if self.network.allows_values(&values) {
                return Some(values);
            }
        }
        None
    }
}

/// The ranges within which the condition can be true; `None` if it cannot.
fn narrowed(network: &Network, condition: &Condition, mut ranges: Vec<Range>) -> Option<Vec<Range>> {
    match condition {
        Condition::All(parts) => parts.iter().try_fold(ranges, |ranges, part| narrowed(network, part, ranges)),
        Condition::Any(parts) => parts.iter().filter_map(|part| narrowed(network, part, ranges.clone())).reduce(hull),
        Condition::NonNegative(sum) => {
            let position = |place| network.parameters().partition_point(|one| one.place < place);
            for &(place, weight) in &sum.tokens {
                let others = sum.tokens.iter().filter(|term| term.0 != place).map(|&(other, weight)| {
                    let range = ranges[position(other)];
                    Some(i128::from(weight) * i128::from(if weight > 0 { range.most? } else { range.least }))
                });
                let Some(rest) = others.sum::<Option<i128>>() else { continue };
                let room = (rest + i128::from(sum.constant)).div_euclid(weight.abs().into());
                let range = &mut ranges[position(place)];
                if weight > 0 {
                    range.least = range.least.max(i64::try_from(-room).unwrap_or(0));
                } else if let Ok(most) = i64::try_from(room) {
                    range.most = Some(range.most.map_or(most, |known| known.min(most)));
                }
                if range.most.is_some_and(|most| most < range.least) {
                    return None;
                }
            }
            Some(ranges)
        }
        Condition::Enabled(_) | Condition::Stuck | Condition::Failed | Condition::Not(_) => Some(ranges),
    }
}

fn hull(left: Vec<Range>, right: Vec<Range>) -> Vec<Range> {
    let both = |(left, right): (Range, Range)| Range {
        least: left.least.min(right.least),
        most: left.most.zip(right.most).map(|(left, right)| left.max(right)),
    };
    left.into_iter().zip(right).map(both).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::model::{Counter, Linear, Parameter};

    /// Three parameters, and for each row `weights · values + constant >= 0`.
    fn network(rows: &[([i64; 3], i64)]) -> Network {
        let places = || (0..3).map(PlaceId);
        let counters = places().map(|_| Counter { name: String::new(), initial: 0 });
        let mut network = Network::new(Vec::new(), Vec::new(), counters.collect());
        let row = |&(weights, constant): &([i64; 3], i64)| {
            Condition::at_least(Linear { tokens: places().zip(weights).collect(), constant, counts: vec![] }, 0)
        };
        let parameters = places().map(|place| Parameter { place, least: 0 }).collect();
        network.set_initial(parameters, Vec::new(), Condition::all(rows.iter().map(row)));
        network
    }

    fn plain(values: Vec<(PlaceId, i64)>) -> Vec<i64> {
        values.into_iter().map(|(_, value)| value).collect()
    }

    #[test]
    fn a_finite_set_is_given_whole_and_once() {
        let network = network(&[([-1, 0, 0], 7), ([1, -3, 0], -1), ([0, 1, -1], 0)]);
        let mut valuations = Valuations::new(&network);
        assert!(valuations.is_finite());
        let found = valuations.by_ref().map(plain).sorted().collect_vec();
        let all = (0..3).map(|_| 0..9).multi_cartesian_product();
        assert_eq!(found, all.filter(|v| v[0] <= 7 && v[0] > 3 * v[1] && v[1] >= v[2]).collect_vec());
        assert!(valuations.is_exhausted());
    }

    #[test]
    fn an_infinite_set_starts_at_its_least_values_and_leaves_none_out() {
        let network = network(&[([1, -1000, 0], -1), ([0, 1, 0], -1)]);
        let mut valuations = Valuations::new(&network);
        let found = valuations.by_ref().take(3).map(plain).collect_vec();
        assert_eq!(found, [[1001, 1, 0], [1002, 1, 0], [1001, 1, 1]]);
        assert!(!valuations.is_finite() && !valuations.is_exhausted());
    }
}
