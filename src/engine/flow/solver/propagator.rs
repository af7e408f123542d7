//! Bounds on the variables, narrowed by rows and clauses, with a trail that says why.

use std::collections::VecDeque;

use num_integer::Integer;
use smallvec::SmallVec;

use crate::kernel::ilp::{LIMIT, Literal, NO_BOUND, Program, Row, Var, View};

/// Rows longer than this wait until the others have nothing more to say.
const SHORT_ROW: usize = 32;

/// Round a cycle of rows, a bound on an unbounded flow could creep up for ever. One propagation
/// moves each bound at most this often, and the simplex does the rest.
const MOVES_PER_PROPAGATION: u8 = 3;

/// One direction of a row: twice its number, plus 1 for the `>=` side of an equation.
pub type HalfId = u32;

/// A position on the trail.
pub type TrailIndex = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A decision or, at level 0, a premise.
    Chosen,
    /// All bounds from one pass over a row share `since`, the length of the trail when the pass began.
    Half {
        half: HalfId,
        since: TrailIndex,
    },
    Clause(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub literal: Literal,
    pub reason: Reason,
    pub level: u32,
    pub old_bound: i64,
    /// The entry that set `old_bound`; `None` if it was declared.
    pub previous: Option<TrailIndex>,
}

/// `sum of weight * view <= rhs`, all weights positive.
#[derive(Clone, Copy)]
struct Half {
    /// The right side minus the least values of the terms that have one.
    slack: i128,
    /// No term spans more than this, so a larger slack narrows nothing.
    widest: i128,
    /// Terms with no least value.
    open: u32,
    is_long: bool,
    /// Also true for good of the missing half of an inequality.
    is_queued: bool,
}

#[derive(Default)]
pub struct Propagator {
    lower: Vec<i64>,
    latest: Vec<Option<TrailIndex>>,
    moves: Vec<(u32, u8)>,
    epoch: u32,
    pub trail: Vec<Entry>,
    /// The trail's length at each decision.
    levels: Vec<usize>,
    clauses_seen_to: usize,
    halves: Vec<Half>,
    /// By variable: each row that it is in, with its coefficient.
    occurrences: Vec<SmallVec<[(u32, i64); 2]>>,
    short_queue: VecDeque<HalfId>,
    long_queue: VecDeque<HalfId>,
    /// The first two literals of a watched clause are its watches.
    pub clauses: Vec<Vec<Literal>>,
    /// By view: the clauses with a watch that turns false when the view reaches the bound.
    watches: Vec<Vec<(u32, i64)>>,
    /// Grows with the work done.
    pub ticks: u64,
}

/// The terms of a half.
pub fn half_terms(program: &Program, half: HalfId) -> impl Iterator<Item = (View, i128)> + Clone + '_ {
    let terms = program.rows[half as usize / 2].terms.iter();
    terms.map(move |&(var, weight)| (View::signed(var, (weight < 0) != (half % 2 == 1)), i128::from(weight.abs())))
}

/// The right side of a half.
pub fn half_rhs(program: &Program, half: HalfId) -> i128 {
    let rhs = i128::from(program.rows[half as usize / 2].rhs);
    if half % 2 == 1 { -rhs } else { rhs }
}

impl Propagator {
    /// Takes in the variables and rows that are new in the program. Only at level 0.
    pub fn take_new_rows(&mut self, program: &Program) {
        let views = (self.lower.len() / 2..program.columns.len()).map(|index| View::of(Var::new(index)));
        self.lower.extend(views.flat_map(|view| [program.lower(view), program.lower(-view)]));
        self.latest.resize(self.lower.len(), None);
        self.moves.resize(self.lower.len(), (0, 0));
        self.watches.resize(self.lower.len(), Vec::new());
        self.occurrences.resize(program.columns.len(), SmallVec::new());
        for (index, row) in program.rows.iter().enumerate().skip(self.halves.len() / 2) {
            let index = Var::new(index).0;
            row.terms.iter().for_each(|&(var, weight)| self.occurrences[var.index()].push((index, weight)));
            self.add_half(program, row, 2 * index);
            self.add_half(program, row, 2 * index + 1);
        }
    }

    fn add_half(&mut self, program: &Program, row: &Row, id: HalfId) {
        let is_missing = id % 2 == 1 && !row.is_equation;
        let mut half = Half {
            slack: half_rhs(program, id),
            widest: 0,
            open: 0,
            is_long: row.terms.len() > SHORT_ROW,
            is_queued: is_missing,
        };
        for (view, weight) in half_terms(program, id) {
            half.widest = half.widest.max(self.span(view, weight));
            match self.lower(view) {
                NO_BOUND => half.open += 1,
                bound => half.slack -= weight * i128::from(bound),
            }
        }
        self.halves.push(half);
        self.wake(id);
    }

    fn span(&self, view: View, weight: i128) -> i128 {
        match (self.lower(view), self.lower(-view)) {
            (NO_BOUND, _) | (_, NO_BOUND) => i128::MAX,
            (least, negated_most) => weight * i128::from(-negated_most - least),
        }
    }

    /// Stores a clause without propagating it.
    pub fn store(&mut self, literals: Vec<Literal>) -> u32 {
        self.clauses.push(literals);
        Var::new(self.clauses.len() - 1).0
    }

    /// Starts to propagate a stored clause, and asserts its only literal that is not false, if so it
    /// is. Literals that may stop being false must come first. The error is a conflict.
    pub fn watch(&mut self, id: u32) -> Result<(), Reason> {
        let mut literals = std::mem::take(&mut self.clauses[id as usize]);
        literals.sort_by_key(|&literal| self.is_true(!literal));
        let watched: SmallVec<[Literal; 2]> = literals.iter().take(2).copied().collect();
        self.clauses[id as usize] = literals;
        if watched.len() == 2 {
            watched.iter().for_each(|&literal| self.watches[(!literal).view.index()].push((id, (!literal).bound)));
        }
        match watched.first() {
            Some(&first) if !self.is_true(!first) => {
                if watched.get(1).is_none_or(|&second| self.is_true(!second)) {
                    self.assign(first, Reason::Clause(id));
                }
                Ok(())
            }
            _ => Err(Reason::Clause(id)),
        }
    }

    /// Stops propagating the clauses that `is_useless` picks.
    pub fn unwatch(&mut self, is_useless: impl Fn(u32, &[Literal]) -> bool) {
        for watches in &mut self.watches {
            watches.retain(|&(id, _)| !is_useless(id, &self.clauses[id as usize]));
        }
    }

    #[inline]
    pub fn lower(&self, view: View) -> i64 {
        self.lower[view.index()]
    }

    /// By view.
    pub fn lower_bounds(&self) -> &[i64] {
        &self.lower
    }

    #[inline]
    pub fn is_true(&self, literal: Literal) -> bool {
        self.lower(literal.view) >= literal.bound
    }

    pub fn is_open(&self, literal: Literal) -> bool {
        !self.is_true(literal) && !self.is_true(!literal)
    }

    /// The only value left for a variable.
    pub fn value(&self, var: Var) -> Option<i64> {
        (self.span(View::of(var), 1) == 0).then(|| self.lower(View::of(var)))
    }

    /// The value of a variable that is fixed at level 0.
    pub fn value_for_good(&self, var: Var) -> Option<i64> {
        let is_lasting =
            |view: View| self.latest[view.index()].is_none_or(|index| self.trail[index as usize].level == 0);
        self.value(var).filter(|_| is_lasting(View::of(var)) && is_lasting(-View::of(var)))
    }

    /// A variable's lower bound or, failing that, some value that it may have.
    pub fn least_value(&self, var: Var) -> i64 {
        match (self.lower(View::of(var)), self.lower(-View::of(var))) {
            (NO_BOUND, NO_BOUND) => 0,
            (NO_BOUND, negated_most) => -negated_most,
            (least, _) => least,
        }
    }

    /// A view's bound just before a trail index, with the entry that set it.
    pub fn bound_before(&self, view: View, index: TrailIndex) -> (i64, Option<TrailIndex>) {
        let (mut bound, mut entry) = (self.lower(view), self.latest[view.index()]);
        while let Some(later) = entry.filter(|&later| later >= index) {
            let Entry { old_bound, previous, .. } = self.trail[later as usize];
            (bound, entry) = (old_bound, previous);
        }
        (bound, entry)
    }

    /// The entry that first made a true literal true; `None` if it is true as declared.
    pub fn cause(&self, literal: Literal) -> Option<TrailIndex> {
        let mut index = self.latest[literal.view.index()]?;
        while self.trail[index as usize].old_bound >= literal.bound {
            index = self.trail[index as usize].previous?;
        }
        Some(index)
    }

    pub fn now(&self) -> TrailIndex {
        Var::new(self.trail.len()).0
    }

    /// The length of the part of the trail that holds for good.
    pub fn root_length(&self) -> TrailIndex {
        self.levels.first().map_or(self.now(), |&length| Var::new(length).0)
    }

    pub fn level(&self) -> usize {
        self.levels.len()
    }

    pub fn decide(&mut self, literal: Literal) {
        self.levels.push(self.trail.len());
        self.assign(literal, Reason::Chosen);
    }

    /// Makes a literal true that is not false.
    pub fn assign(&mut self, literal: Literal, reason: Reason) {
        let old_bound = self.lower(literal.view);
        if old_bound >= literal.bound {
            return;
        }
        let now = self.now();
        let previous = self.latest[literal.view.index()].replace(now);
        self.trail.push(Entry { literal, reason, level: Var::new(self.levels.len()).0, old_bound, previous });
        self.move_bound::<true>(literal.view, old_bound, literal.bound);
    }

    #[inline]
    fn move_bound<const RISING: bool>(&mut self, view: View, from: i64, to: i64) {
        self.lower[view.index()] = to;
        let finite = |bound: i64| if bound == NO_BOUND { 0 } else { bound };
        let rise = i128::from(finite(to) - finite(from));
        let occurrences = std::mem::take(&mut self.occurrences[view.var().index()]);
        self.ticks += occurrences.len() as u64;
        for &(row, weight) in &occurrences {
            let id = 2 * row + u32::from((weight < 0) != view.is_negative());
            let half = &mut self.halves[id as usize];
            // The limits of a program keep each row's activity within 128 bits.
            half.slack = half.slack.wrapping_sub(i128::from(weight.wrapping_abs()).wrapping_mul(rise));
            half.open = half.open + u32::from(to == NO_BOUND) - u32::from(from == NO_BOUND);
            if RISING {
                self.wake(id);
            }
        }
        self.occurrences[view.var().index()] = occurrences;
    }

    #[inline]
    fn wake(&mut self, id: HalfId) {
        let half = &mut self.halves[id as usize];
        if !half.is_queued && (half.open == 1 || (half.open == 0 && half.slack < half.widest)) {
            half.is_queued = true;
            if half.is_long { &mut self.long_queue } else { &mut self.short_queue }.push_back(id);
        }
    }

    pub fn backtrack(&mut self, level: usize) {
        let Some(&length) = self.levels.get(level) else { return };
        while let Some(entry) = self.trail.pop_if(|entry| entry.level as usize > level) {
            self.latest[entry.literal.view.index()] = entry.previous;
            self.move_bound::<false>(entry.literal.view, entry.literal.bound, entry.old_bound);
        }
        self.levels.truncate(level);
        self.clauses_seen_to = self.clauses_seen_to.min(length);
        for id in self.short_queue.drain(..).chain(self.long_queue.drain(..)) {
            self.halves[id as usize].is_queued = false;
        }
    }

    /// Narrows the bounds until nothing follows or `effort` ticks are spent. The error is a conflict.
    pub fn propagate(&mut self, program: &Program, effort: u64) -> Result<(), Reason> {
        self.epoch = self.epoch.wrapping_add(1);
        let stop = self.ticks.saturating_add(effort);
        loop {
            while let Some(entry) = self.trail.get(self.clauses_seen_to) {
                self.clauses_seen_to += 1;
                self.visit_watches(entry.literal.view)?;
            }
            let Some(id) = self.short_queue.pop_front().or_else(|| self.long_queue.pop_front()) else { return Ok(()) };
            self.halves[id as usize].is_queued = false;
            self.ticks += program.rows[id as usize / 2].terms.len() as u64;
            let Half { open, slack, .. } = self.halves[id as usize];
            if open == 0 && slack < 0 {
                return Err(Reason::Half { half: id, since: self.now() });
            }
            if self.ticks > stop {
                return Ok(());
            }
            self.narrow_by(program, id);
        }
    }

    fn narrow_by(&mut self, program: &Program, id: HalfId) {
        let Half { open, slack, .. } = self.halves[id as usize];
        let reason = Reason::Half { half: id, since: self.now() };
        let mut widest = 0;
        for (view, weight) in half_terms(program, id) {
            let span = self.span(view, weight);
            widest = widest.max(span);
            let base = match (self.lower(view), open) {
                (NO_BOUND, 1) => 0,
                (bound, 0) if span > slack => bound,
                _ => continue,
            };
            let room = if weight == 1 { slack } else { Integer::div_floor(&slack, &weight) };
            let Some(most) = i64::try_from(room + i128::from(base)).ok().filter(|most| (-LIMIT..=LIMIT).contains(most))
            else {
                continue;
            };
            let literal = (-view).at_least(-most);
            if self.is_true(literal) {
                continue;
            }
            let (epoch, count) = &mut self.moves[literal.view.index()];
            (*epoch, *count) = (self.epoch, if *epoch == self.epoch { count.saturating_add(1) } else { 1 });
            if *count <= MOVES_PER_PROPAGATION {
                self.assign(literal, reason);
            }
        }
        if self.levels.is_empty() {
            self.halves[id as usize].widest = widest;
        }
    }

    fn visit_watches(&mut self, view: View) -> Result<(), Reason> {
        let mut watches = std::mem::take(&mut self.watches[view.index()]);
        self.ticks += watches.len() as u64;
        let mut outcome = Ok(());
        watches.retain(|&(id, trigger)| {
            if outcome.is_err() || self.lower(view) < trigger {
                return true;
            }
            let is_true = |literal: Literal| self.lower[literal.view.index()] >= literal.bound;
            let literals = &mut self.clauses[id as usize];
            if literals[0].view == -view {
                literals.swap(0, 1);
            }
            let other = literals[0];
            if is_true(other) {
                return true;
            }
            // The start varies, so that a long clause is not searched past the same false literals
            // again and again.
            let spare = literals.len() - 2;
            let start = (self.ticks.wrapping_mul(0x9E37_79B9) >> 8) as usize % spare.max(1);
            if let Some(found) = (start..spare).chain(0..start).find(|&offset| !is_true(!literals[2 + offset])) {
                literals.swap(1, 2 + found);
                self.watches[(!literals[1]).view.index()].push((id, (!literals[1]).bound));
                return false;
            }
            if is_true(!other) {
                outcome = Err(Reason::Clause(id));
            } else {
                self.assign(other, Reason::Clause(id));
            }
            true
        });
        self.watches[view.index()] = watches;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::kernel::ilp::{Meaning, Origin};

    fn variables<const N: usize>(program: &mut Program, upper: Option<i64>) -> [Var; N] {
        [(); N].map(|()| program.variable(Some(0), upper, Meaning::Sum))
    }

    fn propagator(program: &Program) -> Propagator {
        let mut bounds = Propagator::default();
        bounds.take_new_rows(program);
        bounds
    }

    #[test]
    fn rows_and_clauses_feed_each_other_and_backtracking_undoes_both() {
        let mut program = Program::default();
        let [x, y, z] = variables(&mut program, Some(9));
        program.equation(vec![(x, 2), (y, 1)], 9, Origin::Property, None);
        let mut bounds = propagator(&program);
        let clause = bounds.store(vec![y.at_least(4), z.at_least(7)]);
        bounds.watch(clause).and_then(|()| bounds.propagate(&program, u64::MAX)).unwrap();
        assert!(bounds.is_true(x.at_most(4)) && bounds.is_true(y.at_least(1)));
        let before = bounds.lower_bounds().to_vec();

        bounds.decide(x.at_least(3));
        bounds.propagate(&program, u64::MAX).unwrap();
        let cause = bounds.cause(z.at_least(7)).unwrap();
        assert_eq!(bounds.trail[cause as usize].reason, Reason::Clause(clause));
        bounds.backtrack(0);
        assert_eq!(bounds.lower_bounds(), before);
    }

    #[test]
    fn a_bound_that_could_creep_up_for_ever_stops() {
        let mut program = Program::default();
        let [x, y] = variables(&mut program, None);
        program.at_most(vec![(x, 1), (y, -1)], -1, Origin::Property);
        program.at_most(vec![(y, 1), (x, -1)], -1, Origin::Property);
        let mut bounds = propagator(&program);
        assert_eq!(bounds.propagate(&program, u64::MAX), Ok(()));
        assert!(bounds.trail.len() <= 2 * usize::from(MOVES_PER_PROPAGATION));
    }

    #[test]
    fn no_solution_of_random_rows_is_lost() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut program = Program::default();
            let vars: [Var; 3] = variables(&mut program, Some(4));
            for _ in 0..3 {
                let terms = vars.iter().map(|&var| (var, random.i64(-3..=3))).collect();
                program.at_most(terms, random.i64(-5..5), Origin::Property);
            }
            let mut bounds = propagator(&program);
            let outcome = bounds.propagate(&program, u64::MAX);
            for values in (0..3).map(|_| 0..5).multi_cartesian_product() {
                let activity = |row: &Row| row.terms.iter().map(|&(var, by)| by * values[var.index()]).sum::<i64>();
                if program.rows.iter().all(|row| activity(row) <= row.rhs) {
                    let is_kept = |(var, &value): (&Var, &i64)| {
                        !bounds.is_true(var.at_least(value + 1)) && !bounds.is_true(var.at_most(value - 1))
                    };
                    assert!(outcome.is_ok() && vars.iter().zip(&values).all(is_kept), "{program:?}");
                }
            }
        }
    }
}
