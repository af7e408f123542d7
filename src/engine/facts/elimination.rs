//! Sparse Gaussian elimination in integers that remembers which rows each result is made of.
//!
//! The cheapest pivot goes first. That keeps the work near linear on networks, and the sums that
//! come out local.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use num_integer::Integer;
use rustc_hash::FxHashMap;

/// Sorted pairs of a row's label and its weight.
pub type Weights = Vec<(u32, i64)>;

type Sparse = FxHashMap<u32, i64>;

/// Entries stay below this, so that a weight times a coefficient fits in a program.
const ENTRY_LIMIT: i64 = 1 << 36;

#[derive(Clone, Default)]
struct Equation {
    terms: Sparse,
    rhs: i64,
    /// By label, the weights of the first rows that add up to this one.
    sources: Sparse,
}

impl Equation {
    fn size(&self) -> usize {
        self.terms.len() + self.sources.len()
    }

    fn weights(&self) -> Weights {
        let mut weights: Weights = self.sources.iter().map(|(&label, &weight)| (label, weight)).collect();
        weights.sort_unstable();
        weights
    }

    fn entries(&mut self) -> impl Iterator<Item = &mut i64> {
        self.terms.values_mut().chain(self.sources.values_mut()).chain([&mut self.rhs])
    }

    /// Cancels a column by adding a multiple of the pivot, and reports each column that is new.
    fn cancel(&mut self, column: u32, pivot: &Self, mut on_new: impl FnMut(u32)) -> Option<()> {
        let (own, pivots) = (self.terms[&column], pivot.terms[&column]);
        let divisor = own.gcd(&pivots) * pivots.signum();
        let (scale, factor) = (pivots / divisor, -own / divisor);
        if scale != 1 {
            for entry in self.entries() {
                *entry = add_product(0, *entry, scale)?;
            }
        }
        self.rhs = self.rhs.checked_add(pivot.rhs.checked_mul(factor)?).filter(|&rhs| rhs != i64::MIN)?;
        for (&key, &entry) in &pivot.terms {
            add_to(&mut self.terms, key, entry, factor, &mut on_new)?;
        }
        for (&key, &entry) in &pivot.sources {
            add_to(&mut self.sources, key, entry, factor, &mut |_| {})?;
        }
        if scale != 1 {
            let common = self.entries().fold(0, |common, entry| entry.gcd(&common));
            self.entries().for_each(|entry| *entry /= common);
        }
        Some(())
    }
}

fn add_product(base: i64, entry: i64, factor: i64) -> Option<i64> {
    base.checked_add(entry.checked_mul(factor)?).filter(|sum| (-ENTRY_LIMIT..ENTRY_LIMIT).contains(sum))
}

fn add_to(sparse: &mut Sparse, key: u32, entry: i64, factor: i64, on_new: &mut impl FnMut(u32)) -> Option<()> {
    let slot = sparse.entry(key).or_insert_with(|| {
        on_new(key);
        0
    });
    *slot = add_product(*slot, entry, factor)?;
    if *slot == 0 {
        sparse.remove(&key);
    }
    Some(())
}

pub struct Eliminator {
    /// `None` once a row has served as a pivot.
    rows: Vec<Option<Equation>>,
    /// By column, the rows that have or once had it.
    holders: Vec<Vec<usize>>,
    pivots: Vec<Equation>,
    /// By column, its position among the pivots.
    pivot_of: Vec<Option<usize>>,
    ticks: u64,
}

impl Eliminator {
    pub fn new(columns: usize) -> Self {
        Self {
            rows: Vec::new(),
            holders: vec![Vec::new(); columns],
            pivots: Vec::new(),
            pivot_of: vec![None; columns],
            ticks: 0,
        }
    }

    /// Adds `terms == rhs`. No column is listed twice, and no number is `i64::MIN`.
    pub fn add(&mut self, label: u32, terms: impl Iterator<Item = (u32, i64)>, rhs: i64) {
        let terms: Sparse = terms.collect();
        terms.keys().for_each(|&column| self.holders[column as usize].push(self.rows.len()));
        self.rows.push(Some(Equation { terms, rhs, sources: Sparse::from_iter([(label, 1)]) }));
    }

    /// Independent weightings under which all columns cancel: a basis, unless `effort` ran out or a
    /// number grew too large.
    pub fn null_space(&mut self, effort: u64) -> Vec<Weights> {
        self.eliminate(effort, false);
        self.rows.iter().flatten().filter(|row| row.terms.is_empty()).map(Equation::weights).collect()
    }

    /// After `null_space`: a positive scale and a weighting of the rows that cancels so many times
    /// the given terms. There is none if they have a column that the rows know nothing of.
    pub fn cancelling(&self, terms: impl Iterator<Item = (u32, i64)>) -> Option<(i64, Weights)> {
        const OWN: u32 = u32::MAX;
        let mut rest = Equation { terms: terms.collect(), rhs: 0, sources: Sparse::from_iter([(OWN, 1)]) };
        if rest.terms.keys().any(|&column| column as usize >= self.pivot_of.len()) {
            return None;
        }
        // A pivot has none of the earlier pivots' columns, so in their order each is needed once.
        let mut due = BTreeMap::new();
        let note = |due: &mut BTreeMap<usize, u32>, column: u32| {
            due.extend(self.pivot_of[column as usize].map(|position| (position, column)))
        };
        rest.terms.keys().for_each(|&column| note(&mut due, column));
        while let Some((position, column)) = due.pop_first() {
            if rest.terms.contains_key(&column) {
                rest.cancel(column, &self.pivots[position], |new| note(&mut due, new))?;
            }
        }
        let scale = rest.sources.remove(&OWN)?;
        rest.terms.is_empty().then(|| (scale, rest.weights()))
    }

    /// A weighting of the rows whose terms have a common factor that its right side lacks.
    pub fn integer_conflict(mut self, effort: u64) -> Option<Weights> {
        // A row with a coefficient of 1 can always be met by that variable.
        self.eliminate(effort, true)?;
        for index in 0..self.rows.len() {
            while let Some(row) = &self.rows[index] {
                let divisor = row.terms.values().fold(0, |divisor, entry| entry.gcd(&divisor));
                if row.rhs != 0 && (divisor == 0 || row.rhs % divisor != 0) {
                    return Some(row.weights());
                }
                let Some((&column, &least)) = row.terms.iter().min_by_key(|&(&column, entry)| (entry.abs(), column))
                else {
                    break;
                };
                if least.abs() == divisor {
                    self.pivot(index, column)?;
                } else {
                    let quotients: Weights = row
                        .terms
                        .iter()
                        .filter(|&(&other, _)| other != column)
                        .map(|(&other, entry)| (other, entry / least))
                        .collect();
                    self.substitute(column, &quotients)?;
                }
                if self.ticks >= effort {
                    return None;
                }
            }
        }
        None
    }

    /// One round of Euclid's algorithm, as a change of variables that keeps integers integer.
    fn substitute(&mut self, column: u32, quotients: &Weights) -> Option<()> {
        for index in self.live_holders(column) {
            let row = self.rows[index].as_mut()?;
            let entry = row.terms[&column];
            self.ticks += quotients.len() as u64;
            for &(other, quotient) in quotients {
                add_to(&mut row.terms, other, entry, -quotient, &mut |new| self.holders[new as usize].push(index))?;
            }
        }
        Some(())
    }

    fn live_holders(&mut self, column: u32) -> Vec<usize> {
        let holders = &mut self.holders[column as usize];
        self.ticks += holders.len() as u64;
        holders.sort_unstable();
        holders.dedup();
        holders.retain(|&index| self.rows[index].as_ref().is_some_and(|row| row.terms.contains_key(&column)));
        holders.clone()
    }

    fn eliminate(&mut self, effort: u64, units_only: bool) -> Option<()> {
        // Rows mostly grow, so a cost is checked again only when its turn comes.
        let mut queue: BinaryHeap<_> = (0..)
            .zip(&self.holders)
            .map(|(column, holders)| Reverse((holders.len().saturating_sub(1), column)))
            .collect();
        while let Some(Reverse((promised, column))) = queue.pop() {
            let holders = self.live_holders(column);
            let candidates = holders.iter().filter_map(|&index| {
                let row = self.rows[index].as_ref()?;
                let is_unit = row.terms[&column].abs() == 1;
                (is_unit || !units_only).then(|| (row.size() * if is_unit { 1 } else { 4 }, Reverse(index)))
            });
            let Some((size, Reverse(index))) = candidates.min() else { continue };
            let cost = size * (holders.len() - 1);
            if cost > promised {
                queue.push(Reverse((cost, column)));
            } else {
                self.pivot(index, column)?;
            }
            if self.ticks >= effort {
                return None;
            }
        }
        Some(())
    }

    fn pivot(&mut self, index: usize, column: u32) -> Option<()> {
        let pivot = self.rows[index].take()?;
        for other in self.live_holders(column) {
            self.ticks += pivot.size() as u64;
            // A row that overflowed half way is dropped: it would be no sum of the first ones.
            let mut row = self.rows[other].take()?;
            row.cancel(column, &pivot, |new| self.holders[new as usize].push(other))?;
            self.rows[other] = Some(row);
        }
        self.pivot_of[column as usize] = Some(self.pivots.len());
        self.pivots.push(pivot);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eliminator(rows: &[(Vec<i64>, i64)]) -> Eliminator {
        let mut eliminator = Eliminator::new(rows[0].0.len());
        for (label, (row, rhs)) in (0..).zip(rows) {
            eliminator.add(label, (0..).zip(row.iter().copied()).filter(|&(_, entry)| entry != 0), *rhs);
        }
        eliminator
    }

    fn weighted_sum(rows: &[(Vec<i64>, i64)], weights: &Weights) -> Vec<i128> {
        let entry = |column: usize| {
            weights.iter().map(|&(row, weight)| i128::from(weight) * i128::from(rows[row as usize].0[column])).sum()
        };
        (0..rows[0].0.len()).map(entry).collect()
    }

    #[test]
    fn more_rows_than_columns_leave_weightings_that_cancel() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let rows: Vec<_> = (0..7).map(|_| ((0..4).map(|_| random.i64(-3..=3)).collect(), 0)).collect();
            let basis = eliminator(&rows).null_space(u64::MAX);
            assert!(basis.len() >= 3);
            assert!(basis.iter().all(|weights| !weights.is_empty() && weighted_sum(&rows, weights) == [0; 4]));
        }
    }

    #[test]
    fn only_a_sum_in_the_span_of_the_rows_is_cancelled() {
        let rows = [(vec![2, -2, 0], 0), (vec![0, 1, -1], 0)];
        let mut eliminator = eliminator(&rows);
        eliminator.null_space(u64::MAX);
        let (scale, weights) = eliminator.cancelling([(0, 1), (2, -1)].into_iter()).unwrap();
        assert!(scale > 0);
        assert_eq!(weighted_sum(&rows, &weights), [-scale, 0, scale].map(i128::from));
        assert_eq!(eliminator.cancelling([(0, 1)].into_iter()), None);
        assert_eq!(eliminator.cancelling([(0, 1), (33, -1)].into_iter()), None);
    }

    #[test]
    fn a_hidden_parity_is_found_and_none_is_made_up() {
        let rows = |rhs| [(vec![1, 1, -2, 0], rhs), (vec![1, -1, 0, -2], 0)];
        let weights = eliminator(&rows(1)).integer_conflict(u64::MAX).unwrap();
        assert!(weighted_sum(&rows(1), &weights).iter().all(|entry| entry % 2 == 0));
        assert_eq!(eliminator(&rows(2)).integer_conflict(u64::MAX), None);
    }

    #[test]
    fn entries_that_would_overflow_give_no_false_weighting() {
        const HUGE: i64 = (1 << 40) - 1;
        let rows = [(vec![HUGE, HUGE - 1], 0), (vec![HUGE - 2, HUGE - 5], 0), (vec![HUGE - 7, 3], 0)];
        assert!(eliminator(&rows).null_space(u64::MAX).iter().all(|weights| weighted_sum(&rows, weights) == [0; 2]));
    }
}
