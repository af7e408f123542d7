//! The linear invariants that cross each gap of an order.
//!
//! A diagram must remember, across a gap, the partial sum of every invariant that has variables on
//! both sides. So their rank there predicts its width (iRank; Amparore, Ciardo, Donatelli and Miner
//! 2019). A basis in which no two rows start or end in the same column has the shortest rows, and
//! the rank at a gap is the number of its rows that cross. Only the zeros matter, so the arithmetic
//! is modulo a prime.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use crate::engine::symbolic::encoding::{Encoding, Reading};
use crate::engine::{Meter, Stopped};
use crate::model::PlaceId;

const PRIME: u64 = (1 << 31) - 1;

/// A variable or its position, and for an indicator its value.
type Column = (usize, u32);
/// Sorted by column, with no zero.
type Row = Vec<(Column, u64)>;

pub struct Invariants(Vec<Row>);

impl Invariants {
    pub fn new(encoding: &Encoding, sums: impl Iterator<Item = Vec<(PlaceId, i64)>>) -> Self {
        let residue = |number: i128| number.rem_euclid(PRIME.into()) as u64;
        let term = |&(place, weight): &(PlaceId, i64)| match encoding.readings[place.index()] {
            Reading::Constant(_) => None,
            Reading::Linear { variable, scale, .. } => {
                Some(((variable, 0), residue(i128::from(weight) * i128::from(scale))))
            }
            Reading::Indicator { variable, value } => Some(((variable, value), residue(weight.into()))),
        };
        let row = |sum: Vec<_>| {
            let terms = sum.iter().filter_map(term).sorted_unstable();
            let merged = terms.coalesce(|one, other| {
                if one.0 == other.0 { Ok((one.0, (one.1 + other.1) % PRIME)) } else { Err((one, other)) }
            });
            merged.filter(|term| term.1 != 0).collect_vec()
        };
        Self(sums.map(row).filter(|row| !row.is_empty()).collect())
    }

    /// The variables of each row of such a basis, as far as the effort goes.
    pub fn shortest(&self, order: &[usize], effort: usize, meter: &Meter) -> Result<Vec<Vec<usize>>, Stopped> {
        let (positions, end) = (super::hypergraph::positions(order), meter.done() + effort);
        let placed = |row: &Row| {
            row.iter()
                .map(|&((variable, value), weight)| ((positions[variable], value), weight))
                .sorted_unstable()
                .collect_vec()
        };
        let mut rows = self.0.iter().map(placed).collect_vec();
        for is_start in [true, false] {
            // A row is reduced only by those that do not lengthen it at the other end.
            if is_start {
                rows.sort_by_key(|row| row[row.len() - 1].0);
            } else {
                rows.sort_by_key(|row| std::cmp::Reverse(row[0].0));
            }
            let (mut pivots, mut reduced) = (FxHashMap::<Column, usize>::default(), Vec::<Row>::new());
            for mut row in rows {
                while let Some(&(column, weight)) = if is_start { row.first() } else { row.last() } {
                    let Some(&pivot) = pivots.get(&column).filter(|_| meter.done() < end) else {
                        pivots.insert(column, reduced.len());
                        reduced.push(row);
                        break;
                    };
                    let pivot = &reduced[pivot];
                    meter.tick(2 + (row.len() + pivot.len()) / 2)?;
                    row = combine(&row, pivot[if is_start { 0 } else { pivot.len() - 1 }].1, pivot, PRIME - weight);
                }
            }
            rows = reduced;
        }
        Ok(rows.iter().map(|row| row.iter().map(|term| order[term.0.0]).dedup().collect()).collect())
    }
}

fn combine(left: &Row, left_factor: u64, right: &Row, right_factor: u64) -> Row {
    let terms = left.iter().merge_join_by(right, |one, other| one.0.cmp(&other.0)).map(|pair| match pair {
        EitherOrBoth::Left(&(column, weight)) => (column, weight * left_factor % PRIME),
        EitherOrBoth::Right(&(column, weight)) => (column, weight * right_factor % PRIME),
        EitherOrBoth::Both(one, other) => (one.0, (one.1 * left_factor + other.1 * right_factor) % PRIME),
    });
    terms.filter(|term| term.1 != 0).collect()
}
