//! Whether some natural numbers satisfy a linear condition. Exact, and meant for a handful of parameters.
//!
//! Fourier-Motzkin elimination projects the rows onto ever fewer unknowns. Values are then chosen in the
//! opposite order, each within the bounds that its projection leaves.

use itertools::Itertools;

use crate::model::Condition;

/// The rows and values that are tried before giving up.
const EFFORT: usize = 500_000;
/// The values that are tried of one unknown.
const TRIES: i128 = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feasibility {
    /// By these values, which are small.
    Satisfied(Vec<i128>),
    Impossible,
    Unknown,
}

/// The weights and then the constant of a sum that is at least 0.
type Row = Vec<i128>;

/// The unknowns are the tokens of the places from 0 up to `unknowns`.
pub fn feasibility(condition: &Condition, unknowns: usize) -> Feasibility {
    let natural = |unknown| (0..=unknowns).map(|column| (column == unknown).into()).collect();
    Search { unknowns, effort: EFFORT }.branch(vec![condition], (0..unknowns).map(natural).collect())
}

struct Search {
    unknowns: usize,
    effort: usize,
}

impl Search {
    /// Tries each alternative of each disjunction.
    fn branch(&mut self, mut pending: Vec<&Condition>, mut rows: Vec<Row>) -> Feasibility {
        while let Some(condition) = pending.pop() {
            match condition {
                Condition::All(parts) => pending.extend(parts),
                Condition::Any(parts) => {
                    let cases = parts.iter().map(|part| match self.spend(rows.len() + pending.len()) {
                        Some(()) => self.branch([&pending[..], &[part]].concat(), rows.clone()),
                        None => Feasibility::Unknown,
                    });
                    return first_satisfied(cases);
                }
                Condition::NonNegative(sum) => {
                    let mut row = vec![0; self.unknowns];
                    for &(place, weight) in &sum.tokens {
                        row[place.index()] = weight.into();
                    }
                    row.push(sum.constant.into());
                    rows.push(tightened(row));
                }
                _ => return Feasibility::Unknown,
            }
        }
        match self.project(rows) {
            Some((_, constants)) if constants.iter().any(|row| row[self.unknowns] < 0) => Feasibility::Impossible,
            Some((bounds, _)) => self.choose(&bounds, &mut Vec::new()),
            None => Feasibility::Unknown,
        }
    }

    /// For each unknown, the rows that bound it in terms of the earlier ones; and the rows without unknowns.
    fn project(&mut self, mut rows: Vec<Row>) -> Option<(Vec<Vec<Row>>, Vec<Row>)> {
        let mut bounds = vec![Vec::new(); self.unknowns];
        for unknown in (0..self.unknowns).rev() {
            (bounds[unknown], rows) = rows.into_iter().partition(|row| row[unknown] != 0);
            let side = |sign| bounds[unknown].iter().filter(move |row: &&Row| row[unknown].signum() == sign);
            for (lower, upper) in side(1).cartesian_product(side(-1)) {
                self.spend(1 + self.unknowns / 8)?;
                let entry = |(a, b): (&i128, &i128)| {
                    a.checked_mul(-upper[unknown])?.checked_add(b.checked_mul(lower[unknown])?)
                };
                rows.push(tightened(lower.iter().zip(upper).map(entry).collect::<Option<_>>()?));
            }
            // Of rows with equal weights, the first is the tightest.
            rows.sort_unstable();
            rows.dedup_by(|later, kept| later[..self.unknowns] == kept[..self.unknowns]);
        }
        Some((bounds, rows))
    }

    fn choose(&mut self, bounds: &[Vec<Row>], values: &mut Vec<i128>) -> Feasibility {
        let unknown = values.len();
        let Some(rows) = bounds.get(unknown) else { return Feasibility::Satisfied(values.clone()) };
        let (mut least, mut most) = (0, i128::MAX);
        for row in rows {
            let add = |sum: i128, (weight, value): (&i128, &i128)| sum.checked_add(weight.checked_mul(*value)?);
            let rest = row.iter().zip(&*values).try_fold(row[self.unknowns], add);
            let Some(rest) = self.spend(1).and(rest) else { return Feasibility::Unknown };
            let room = rest.div_euclid(row[unknown].abs());
            if row[unknown] > 0 { least = least.max(room.saturating_neg()) } else { most = most.min(room) }
        }
        let last = most.min(least.saturating_add(TRIES));
        let tried = (least..=last).map(|value| {
            values.truncate(unknown);
            values.push(value);
            self.choose(bounds, values)
        });
        first_satisfied(tried.chain((last < most).then_some(Feasibility::Unknown)))
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        self.effort = self.effort.saturating_sub(work);
        (self.effort > 0).then_some(())
    }
}

fn first_satisfied(cases: impl Iterator<Item = Feasibility>) -> Feasibility {
    let mut answer = Feasibility::Impossible;
    for case in cases {
        match case {
            Feasibility::Satisfied(_) => return case,
            Feasibility::Unknown => answer = case,
            Feasibility::Impossible => {}
        }
    }
    answer
}

/// Divides by the weights' common factor, and rounds the constant down, as whole numbers allow.
fn tightened(mut row: Row) -> Row {
    let factor = row[..row.len() - 1].iter().fold(0, |factor, &weight| num_integer::gcd(factor, weight));
    if factor > 1 {
        for entry in &mut row {
            *entry = entry.div_euclid(factor);
        }
    }
    row
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Linear, PlaceId};

    proptest! {
        #![proptest_config(crate::testing::random::seeded(300))]

        #[test]
        fn it_agrees_with_enumeration(rows in prop::collection::vec(([-4..5_i64, -4..5, -4..5], -9..9_i64), 1..5)) {
            let row = |&(weights, constant): &([i64; 3], i64)| {
                Condition::at_least(Linear { tokens: (0..).map(PlaceId).zip(weights).collect(), constant, counts: vec![] }, 0)
            };
            let bounded = row(&([-1, -1, -1], 7));
            let condition = Condition::all([bounded, Condition::any([Condition::all(rows[1..].iter().map(row)), row(&rows[0])])]);
            let holds = |values: &[i128]| condition.holds_of_tokens(&|place| values[place.index()] as i64);
            match feasibility(&condition, 3) {
                Feasibility::Satisfied(values) => prop_assert!(holds(&values) && values.iter().all(|&value| value >= 0)),
                Feasibility::Impossible => prop_assert!(!(0..3).map(|_| 0..8).multi_cartesian_product().any(|values| holds(&values))),
                Feasibility::Unknown => prop_assert!(false, "it gave up"),
            }
        }
    }
}
