//! Refutes comparisons of sums, by Fourier-Motzkin elimination with rounding.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};
use num_integer::Integer;

use super::{Literal, Space, Term, Values, Var};

/// Elimination gives up after it has handled so many terms.
const EFFORT: usize = 50_000;

/// The sum of sorted terms over integers is at least this.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Row(Vec<(Var, i128)>, i128);

/// Whether it can show that no state makes all the literals true.
pub fn is_contradictory<'a>(space: &Space, literals: impl IntoIterator<Item = &'a Literal>) -> bool {
    let (mut narrowed, mut sums) = (BTreeMap::new(), Vec::new());
    for literal in literals {
        let domain = narrowed.entry(literal.var).or_insert_with(|| space.domain(literal.var));
        if !domain.meets(&literal.values) {
            return true;
        }
        *domain = domain.and(&literal.values);
        if space.sum(literal.var).is_some() {
            sums.push(space.comparison(literal));
        }
    }
    let domain = |var| narrowed.get(&var).cloned().unwrap_or_else(|| space.domain(var));
    if sums.iter().any(|(terms, least)| space.most(terms, 1, &domain).is_some_and(|most| most < *least)) {
        return true;
    }
    if narrowed.keys().filter(|&&var| space.sum(var).is_some()).count() < 2 {
        return false;
    }
    // A finite or fixed variable gives each row the most that it can.
    let is_open = |term: &Term| matches!(domain(term.var), Values::Between(low, high) if low < high);
    let mut rows = Vec::new();
    for (terms, least) in sums {
        let (open, closed): (Vec<_>, Vec<_>) = terms.into_iter().partition(is_open);
        if let Some(least) = space.most(&closed, 1, &domain).and_then(|most| least.checked_sub(most)) {
            rows.push(Row(open.iter().map(|term| (term.var, term.weight)).collect(), least));
        }
    }
    for var in rows.iter().flat_map(|row| &row.0).map(|term| term.0).unique().collect_vec() {
        let Values::Between(low, high) = domain(var) else { continue };
        if low > i64::MIN {
            rows.push(Row(vec![(var, 1)], low.into()));
        }
        if high < i64::MAX {
            rows.push(Row(vec![(var, -1)], -i128::from(high)));
        }
    }
    eliminates(rows)
}

/// Takes the variables away one by one, the cheapest first, until a row says that 0 is positive.
fn eliminates(mut rows: Vec<Row>) -> bool {
    let mut effort = 0;
    while !rows.iter().any(|row| row.0.is_empty() && row.1 > 0) {
        // Of rows with the same terms, the strongest is enough.
        rows.sort_unstable_by(|left, right| right.cmp(left));
        rows.dedup_by(|later, kept| later.0 == kept.0);
        let mut uses: BTreeMap<Var, [usize; 2]> = BTreeMap::new();
        for &(var, weight) in rows.iter().flat_map(|row| &row.0) {
            uses.entry(var).or_default()[usize::from(weight > 0)] += 1;
            effort += 1;
        }
        let cheapest = uses.into_iter().map(|(var, [below, above])| (below * above, var)).min();
        let Some((_, var)) = cheapest.filter(|(pairs, _)| effort + pairs < EFFORT) else { return false };
        let weight = |row: &Row| row.0.binary_search_by_key(&var, |term| term.0).map_or(0, |found| row.0[found].1);
        let (above, below): (Vec<_>, Vec<_>) =
            rows.extract_if(.., |row| weight(row) != 0).partition(|row| weight(row) > 0);
        for (above, below) in above.iter().cartesian_product(&below) {
            rows.extend(weight(below).checked_neg().and_then(|times| combined(above, times, below, weight(above))));
        }
    }
    true
}

/// The sum of positive multiples of two rows, divided and rounded, unless it overflows.
fn combined(left: &Row, left_times: i128, right: &Row, right_times: i128) -> Option<Row> {
    let add = |left: i128, right: i128| {
        left.checked_mul(left_times)?.checked_add(right.checked_mul(right_times)?).filter(|&sum| sum > i128::MIN)
    };
    let mut terms = Vec::new();
    for pair in left.0.iter().merge_join_by(&right.0, |left, right| left.0.cmp(&right.0)) {
        let term = match pair {
            EitherOrBoth::Both(left, right) => (left.0, add(left.1, right.1)?),
            EitherOrBoth::Left(left) => (left.0, add(left.1, 0)?),
            EitherOrBoth::Right(right) => (right.0, add(0, right.1)?),
        };
        if term.1 != 0 {
            terms.push(term);
        }
    }
    let divisor = terms.iter().fold(0, |divisor, term| term.1.gcd(&divisor)).max(1);
    terms.iter_mut().for_each(|term| term.1 /= divisor);
    Some(Row(terms, Integer::div_ceil(&add(left.1, right.1)?, &divisor)))
}
