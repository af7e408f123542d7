//! The case split: picks a literal of each clause, learns from conflicts, and leaves the rest to
//! the linear relaxation.

use std::time::Duration;

use super::analysis::LearnedClause;
use super::leaf::{Leaf, Node, Relaxations};
use super::log::{Derivation, Log, Record};
use super::propagator::{Propagator, Reason};
use crate::engine::Budget;
use crate::kernel::ilp::{Literal, Meaning, Program, RowId, Var, View};
use crate::kernel::proof::{Argument, Lemma, ProofStep};

/// The propagation that any probe may cost. Failures worth having are local.
const PROBE_EFFORT: u64 = 300;
/// Where there are few probes, they share so many passes over the program.
const PROBE_PASSES: u64 = 24;
/// Propagation has had so many passes over the program before the relaxation is first solved short of a leaf.
const FIRST_EARLY_SOLVE: u64 = 48;
/// A call of the solver costs at least as much as a pass over a program with this many entries.
const SMALLEST_PASS: u64 = 4000;
/// The simplex iterations of such an early solve, for each pass since the last.
const ITERATIONS_PER_PASS: u64 = 24;
/// Decisions look first at this many of the newest learned clauses.
const RECENT_CLAUSES: usize = 24;
const RESTART_CONFLICTS: u64 = 150;
/// Long learned clauses stop propagating once this many newer ones exist.
const KEPT_CLAUSES: usize = 4000;
/// After so many splits in a row, the point is worth a look.
const LONG_DIVE: u32 = 8;
/// What a leaf counts as, in passes over the program.
const PASSES_PER_LEAF: u64 = 6;
/// A conflict is this much cheaper than a leaf, where effort is counted.
const CONFLICTS_PER_LEAF: u64 = 10;

#[derive(Debug)]
pub enum Solved {
    /// A value for each variable, checked exactly against every row.
    Solution(Vec<i64>),
    /// A point of the relaxation that is slow to become a solution, rounded up. The search can go on.
    Fractional(Vec<i64>),
    Refuted(Vec<ProofStep>),
    /// No further solution will be found, but there is no proof that none exists.
    Exhausted,
    /// The effort or the time is spent. The search can go on from here.
    Paused,
}

/// An incremental search for a solution of a program that may grow between calls.
pub struct Solver {
    bounds: Propagator,
    log: Log,
    relaxations: Relaxations,
    /// Clauses that need a true literal; a gate's join when it opens.
    agenda: Vec<u32>,
    gated: Vec<Vec<u32>>,
    /// The first agenda clause that may have no true literal, and how far gates have been read.
    cursor: Cursor,
    cursors: Vec<(Cursor, usize)>,
    learned: Vec<u32>,
    activity: Vec<f64>,
    bump: f64,
    conflicts: u64,
    conflicts_counted: u64,
    program_clauses: usize,
    program_rows: usize,
    /// The leaves in a row that were split.
    dive: u32,
    is_probed: bool,
    /// The ticks of one pass over the program.
    pass: u64,
    /// The ticks at the last early solve, and the passes until the next.
    solved_early_at: u64,
    early_period: u64,
    /// Something was excluded without proof.
    is_tainted: bool,
    /// A conflict found outside `solve`.
    conflict: Option<Reason>,
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    agenda: usize,
    trail: usize,
}

impl Solver {
    pub fn new(program: &Program, use_divisibility: bool) -> Self {
        let mut search = Self {
            bounds: Propagator::default(),
            log: Log::new(program),
            relaxations: Relaxations::new(use_divisibility),
            agenda: Vec::new(),
            gated: Vec::new(),
            cursor: Cursor::default(),
            cursors: Vec::new(),
            learned: Vec::new(),
            activity: Vec::new(),
            bump: 1.0,
            conflicts: 0,
            conflicts_counted: 0,
            program_clauses: 0,
            program_rows: 0,
            dive: 0,
            is_probed: false,
            pass: 0,
            solved_early_at: 0,
            early_period: FIRST_EARLY_SOLVE,
            is_tainted: false,
            conflict: None,
        };
        search.take_new(program);
        search
    }

    /// Takes in a row that was just added to the program as a sum of its first rows.
    pub fn add_derived(&mut self, program: &Program, derivation: Derivation) {
        self.log.push(&self.bounds, Record::Derived(RowId::new(self.program_rows), derivation));
        self.take_new(program);
        self.is_probed = false;
    }

    /// Takes in what a lemma just added to the program.
    pub fn add_lemma(&mut self, program: &Program, lemma: Lemma) {
        let first_clause = self.bounds.clauses.len();
        let clauses = first_clause..first_clause + program.clauses.len() - self.program_clauses;
        self.log.push(&self.bounds, Record::Lemma { lemma, rows: self.program_rows..program.rows.len(), clauses });
        self.take_new(program);
    }

    /// Adds a clause that is not proved, to be led to other solutions. No refutation can follow.
    pub fn exclude(&mut self, program: &Program, mut clause: Vec<Literal>) {
        self.is_tainted = true;
        self.take_new(program);
        clause.sort_unstable();
        clause.dedup_by_key(|literal| literal.view);
        let id = self.bounds.store(clause);
        self.require(id);
    }

    /// Restricts the search for good. The checker must be given this premise or a stronger one.
    pub fn assume(&mut self, premise: Literal) {
        if self.bounds.bound_before(premise.view, self.bounds.root_length()).0 >= premise.bound {
            return;
        }
        self.backtrack(0);
        if !self.bounds.is_true(!premise) {
            return self.bounds.assign(premise, Reason::Chosen);
        }
        // The premise alone makes this clause true, and the level-0 bounds make it false.
        let id = self.bounds.store(vec![premise]);
        self.log.push(&self.bounds, Record::Learned { clause: id, by: Argument::Chain(Vec::new()), roots: Vec::new() });
        self.conflict.get_or_insert(Reason::Clause(id));
    }

    /// The conflicts and the time in the simplex since the last call.
    pub fn take_work(&mut self) -> (u64, Duration) {
        let counted = std::mem::replace(&mut self.conflicts_counted, self.conflicts);
        (self.conflicts - counted, self.relaxations.take_time())
    }

    pub fn is_tainted(&self) -> bool {
        self.is_tainted
    }

    /// Whether the relaxation has let the objective grow without limit.
    pub fn saw_unbounded(&self) -> bool {
        self.relaxations.saw_unbounded
    }

    /// By view, a lower bound that propagation shows every solution to have.
    pub fn implied_bounds(&mut self, program: &Program) -> &[i64] {
        self.backtrack(0);
        self.conflict = self.conflict.or_else(|| self.bounds.propagate(program, u64::MAX).err());
        self.bounds.lower_bounds()
    }

    fn take_new(&mut self, program: &Program) {
        self.backtrack(0);
        self.dive = 0;
        self.bounds.take_new_rows(program);
        self.pass += program.rows[self.program_rows..].iter().map(|row| row.terms.len() as u64).sum::<u64>();
        self.gated.resize(program.columns.len(), Vec::new());
        self.activity.resize(program.columns.len(), 0.0);
        let first = self.bounds.clauses.len();
        let new_clauses = &program.clauses[self.program_clauses..];
        new_clauses.iter().for_each(|clause| _ = self.bounds.store(clause.literals.clone()));
        for (id, clause) in (Var::new(first).0..).zip(new_clauses) {
            let is_closed_gate = |literal: &&Literal| {
                literal.view.is_negative() && program.columns[literal.view.var().index()].meaning == Meaning::Gate
            };
            match clause.literals.iter().find(is_closed_gate) {
                Some(gate) => {
                    self.gated[gate.view.var().index()].push(id);
                    self.start_watching(id);
                }
                None => self.require(id),
            }
        }
        (self.program_clauses, self.program_rows) = (program.clauses.len(), program.rows.len());
    }

    /// Makes a stored clause one that every solution must satisfy.
    fn require(&mut self, id: u32) {
        self.backtrack(0);
        self.agenda.push(id);
        self.start_watching(id);
    }

    fn start_watching(&mut self, id: u32) {
        if let Err(conflict) = self.bounds.watch(id) {
            self.conflict.get_or_insert(conflict);
        }
    }

    /// Searches for up to `effort` leaves. With `raised`, it aims at a high value of that view.
    pub fn solve(&mut self, program: &Program, mut raised: Option<View>, effort: u64, budget: &Budget) -> Solved {
        let mut conflicts = effort.saturating_mul(CONFLICTS_PER_LEAF);
        let mut clock_read_at = self.bounds.ticks;
        let mut has_learned = false;
        // A search that goes on from a pause has taken its aim.
        raised = raised.filter(|_| self.dive == 0 || self.bounds.level() == 0);
        loop {
            if let Some(conflict) = self.conflict.take().or_else(|| self.bounds.propagate(program, u64::MAX).err()) {
                if let Some(answer) = self.resolve(program, conflict) {
                    return answer;
                }
                has_learned = true;
                conflicts = conflicts.saturating_sub(1);
                continue;
            }
            let is_clock_due = self.bounds.ticks - clock_read_at > 50_000;
            if conflicts == 0 || (is_clock_due && !budget.proceed()) {
                return Solved::Paused;
            }
            if is_clock_due {
                clock_read_at = self.bounds.ticks;
            }
            if !self.is_probed && self.bounds.level() == 0 {
                self.is_probed = !self.probe(program, budget);
                self.solved_early_at = self.bounds.ticks;
                continue;
            }
            if std::mem::take(&mut has_learned) && self.is_refuted_early(program, budget) {
                continue;
            }
            if let Some(literal) = self.next_decision() {
                self.decide(literal);
                continue;
            }
            conflicts = conflicts.saturating_sub(CONFLICTS_PER_LEAF);
            self.bounds.ticks += PASSES_PER_LEAF * self.pass;
            let leaf = self.node().leaf(program, &mut raised, budget);
            self.dive = if matches!(leaf, Leaf::Branch(_)) { self.dive + 1 } else { 0 };
            match leaf {
                Leaf::Solution(values) => return Solved::Solution(values),
                Leaf::Branch(literal) => {
                    self.decide(literal);
                    // An aim at no limit is mostly met by a fraction of a cycle, and rounding that is slow.
                    let first = if self.relaxations.saw_unbounded { 2 } else { LONG_DIVE };
                    if self.dive >= first && self.dive.is_power_of_two() {
                        return Solved::Fractional(self.relaxations.rounded_up());
                    }
                }
                Leaf::Conflict(conflict) => self.conflict = Some(conflict),
                Leaf::Learned(clause) => self.require(clause),
                Leaf::Interrupted => return Solved::Paused,
                Leaf::Undecided if !cfg!(feature = "highs") => return Solved::Exhausted,
                Leaf::Undecided => {
                    let decisions =
                        self.bounds.trail.iter().filter(|entry| entry.level > 0 && entry.reason == Reason::Chosen);
                    self.exclude(program, decisions.map(|entry| !entry.literal).collect());
                }
            }
        }
    }

    fn node(&mut self) -> Node<'_> {
        Node { bounds: &mut self.bounds, log: &mut self.log, relaxations: &mut self.relaxations }
    }

    /// Solves the relaxation short of a leaf, more often while that pays.
    fn is_refuted_early(&mut self, program: &Program, budget: &Budget) -> bool {
        if self.bounds.ticks - self.solved_early_at < self.early_period.saturating_mul(self.pass.max(SMALLEST_PASS)) {
            return false;
        }
        let iterations = ITERATIONS_PER_PASS * self.early_period.max(FIRST_EARLY_SOLVE);
        self.conflict = self.node().refute_early(program, iterations as usize, budget);
        self.early_period =
            if self.conflict.is_some() { self.early_period / 4 } else { self.early_period.saturating_mul(2) | 1 };
        self.solved_early_at = self.bounds.ticks;
        self.conflict.is_some()
    }

    /// Learns from a conflict. Returns the answer if that ends the search.
    fn resolve(&mut self, program: &Program, conflict: Reason) -> Option<Solved> {
        let LearnedClause { clause, chain, roots, backtrack_level, involved } = self.bounds.analyse(program, conflict);
        let is_final = clause.is_empty();
        let id = self.bounds.store(clause);
        self.log.push(&self.bounds, Record::Learned { clause: id, by: Argument::Chain(chain), roots });
        if is_final {
            self.conflict = Some(Reason::Clause(id));
            return Some(if self.is_tainted {
                Solved::Exhausted
            } else {
                Solved::Refuted(self.log.proof(program, &self.bounds))
            });
        }
        involved.iter().for_each(|view| self.activity[view.var().index()] += self.bump);
        self.bump *= 1.05;
        if self.bump > 1e100 {
            self.activity.iter_mut().for_each(|activity| *activity /= self.bump);
            self.bump = 1.0;
        }
        self.conflicts += 1;
        self.backtrack(if self.conflicts.is_multiple_of(RESTART_CONFLICTS) { 0 } else { backtrack_level });
        self.start_watching(id);
        if self.bounds.clauses[id as usize].len() > 1 {
            self.learned.push(id);
        }
        if self.learned.len() >= 2 * KEPT_CLAUSES {
            let old: Vec<_> = self.learned.drain(..KEPT_CLAUSES).collect();
            self.bounds.unwatch(|id, literals| literals.len() > 6 && old.binary_search(&id).is_ok());
        }
        None
    }

    /// Tries each 0/1 variable of a clause at 1, and fixes it if that fails at once. A state with an
    /// event that nothing can block is no deadlock, for example. Returns whether to try again.
    fn probe(&mut self, program: &Program, budget: &Budget) -> bool {
        let mut candidates: Vec<_> =
            program.clauses.iter().flat_map(|clause| &clause.literals).map(|literal| literal.view.var()).collect();
        candidates.sort_unstable();
        candidates.dedup();
        let effort = PROBE_EFFORT.max(PROBE_PASSES * self.pass / (1 + candidates.len() as u64));
        let mut fixed = 0;
        for (position, var) in candidates.iter().enumerate() {
            if position % 64 == 63 && !budget.proceed() {
                return false;
            }
            if !self.bounds.is_open(var.at_least(1)) || !self.bounds.is_true(var.at_least(0)) {
                continue;
            }
            self.decide(var.at_least(1));
            let Err(conflict) = self.bounds.propagate(program, effort) else {
                self.backtrack(0);
                continue;
            };
            fixed += 1;
            if self.resolve(program, conflict).is_none() && self.conflict.is_none() {
                self.conflict = self.bounds.propagate(program, u64::MAX).err();
            }
            if self.conflict.is_some() {
                return false;
            }
        }
        fixed * 20 > candidates.len()
    }

    fn next_decision(&mut self) -> Option<Literal> {
        for entry in &self.bounds.trail[self.cursor.trail..] {
            if !entry.literal.view.is_negative() {
                self.agenda.extend(&self.gated[entry.literal.view.var().index()]);
            }
        }
        self.cursor.trail = self.bounds.trail.len();
        let is_satisfied =
            |id: u32| self.bounds.clauses[id as usize].iter().any(|&literal| self.bounds.is_true(literal));
        while self.agenda.get(self.cursor.agenda).is_some_and(|&id| is_satisfied(id)) {
            self.cursor.agenda += 1;
        }
        let pending = *self.agenda.get(self.cursor.agenda)?;
        let recent = self.learned.iter().rev().take(RECENT_CLAUSES).find(|&&id| !is_satisfied(id));
        // Staying near the last point of the relaxation keeps the next solve short. Without one, an
        // upper bound usually commits to less than a lower one.
        let merit = |literal: &Literal| {
            (
                self.relaxations.agrees_with(*literal),
                self.activity[literal.view.var().index()],
                literal.view.is_negative(),
            )
        };
        let best = |id: u32| {
            let open = self.bounds.clauses[id as usize].iter().copied().filter(|&literal| self.bounds.is_open(literal));
            open.reduce(|best, literal| if merit(&literal) > merit(&best) { literal } else { best })
        };
        let decision = recent.and_then(|&id| best(id)).or_else(|| best(pending));
        self.bounds.ticks += RECENT_CLAUSES as u64;
        decision
    }

    fn decide(&mut self, literal: Literal) {
        self.cursors.push((self.cursor, self.agenda.len()));
        self.bounds.decide(literal);
    }

    fn backtrack(&mut self, level: usize) {
        if let Some(&(cursor, agenda_length)) = self.cursors.get(level) {
            self.cursor = cursor;
            self.agenda.truncate(agenda_length);
            self.cursors.truncate(level);
            self.bounds.backtrack(level);
        }
    }
}

#[cfg(all(test, feature = "highs"))]
mod tests {
    use super::*;
    use crate::kernel::ilp::Origin;

    /// HiGHS's own integer search calls this infeasible.
    #[test]
    fn a_program_with_huge_coefficients_is_not_refuted() {
        const HUGE: i64 = 1_000_000_000;
        let mut program = Program::default();
        let [a, b, c, d, e, f] = [(); 6].map(|()| program.variable(Some(0), None, Meaning::Sum));
        let [p, q, r, s] = [(); 4].map(|()| program.variable(Some(0), Some(1), Meaning::Sum));
        program.equation(vec![(e, -1), (f, 1), (p, 1)], 0, Origin::Property, None);
        program.equation(vec![(a, 1), (b, 1), (d, -1)], 0, Origin::Property, None);
        program.at_most(vec![(c, -1), (e, 1), (f, 1), (q, -HUGE)], -2, Origin::Property);
        program.at_most(vec![(e, -1), (f, -1)], -11, Origin::Property);
        program.at_most(vec![(c, 1), (r, -HUGE)], 0, Origin::Property);
        program.at_most(vec![(e, 1), (s, -HUGE)], 0, Origin::Property);
        program.at_most(vec![(d, -1), (s, 1)], 0, Origin::Property);
        let mut solver = Solver::new(&program, true);
        let budget = Budget::alone(Duration::from_secs(60), 1, usize::MAX);
        let mut answers = std::iter::repeat_with(|| solver.solve(&program, None, 100, &budget)).take(100);
        let last = answers.find(|answer| !matches!(answer, Solved::Paused | Solved::Fractional(_)));
        assert!(matches!(last, Some(Solved::Solution(_))), "{last:?}");
    }
}
