//! Clauses as linear rows, exactly.
//!
//! `view >= k` can be switched by a 0/1 variable only if the view has a least value. Inventing one
//! would confine the claim to short runs, so a literal without one splits the program in two.

use crate::kernel::ilp::{Literal, NO_BOUND, Origin, Program, Var, View};

/// No program is split into more cases than this.
pub const MOST_CASES: usize = 512;

/// Other solvers' tolerances let a 0/1 variable leak if its coefficient is much larger.
const LARGEST_SWITCH: i64 = 100_000;

/// One case of a program, in which every literal that is left can be switched.
#[derive(Clone)]
pub struct Branch {
    /// By view.
    pub lower: Vec<i64>,
    /// Each has two literals or more, or none at all.
    pub clauses: Vec<(Vec<Literal>, Origin)>,
}

/// `limits` gives proved lower bounds by view. It is asked only if the declared ones do not do.
pub fn linearise(program: &Program, limits: &dyn Fn() -> Vec<i64>) -> Option<Vec<Branch>> {
    let mut whole = Branch::whole(program);
    let unswitchable: Vec<_> = whole.unswitchable().collect();
    if !unswitchable.is_empty() {
        let limits = limits();
        for view in unswitchable.into_iter().map(|literal| literal.view) {
            whole
                .clauses
                .push((vec![view.at_least(limits[view.index()].max(whole.lower[view.index()]))], Origin::Derived));
        }
        whole.simplify();
    }
    let mut cases = Vec::new();
    let mut pending = vec![whole.clone()];
    for _ in 0..64 * MOST_CASES {
        let Some(case) = pending.pop() else {
            // Every branch may have died. Then one of them serves to show it.
            if cases.is_empty() {
                cases.push(Branch { clauses: vec![(Vec::new(), Origin::Property)], ..whole });
            }
            return Some(cases);
        };
        if case.clauses.iter().any(|(literals, _)| literals.is_empty()) {
            continue;
        }
        let split = case.unswitchable().next();
        match split {
            None if cases.len() == MOST_CASES => return None,
            None => cases.push(case),
            Some(literal) => pending.extend([!literal, literal].map(|chosen| {
                let mut branch = case.clone();
                branch.clauses.push((vec![chosen], Origin::Property));
                branch.simplify();
                branch
            })),
        }
    }
    None
}

fn views(program: &Program) -> impl Iterator<Item = View> + use<> {
    (0..program.columns.len()).map(|index| View::of(Var::new(index))).flat_map(|view| [view, -view])
}

impl Branch {
    /// All of a program, with the literals that cannot be switched too.
    pub fn whole(program: &Program) -> Self {
        let mut whole = Self {
            lower: views(program).map(|view| program.lower(view)).collect(),
            clauses: program.clauses.iter().map(|clause| (clause.literals.clone(), clause.origin)).collect(),
        };
        whole.simplify();
        whole
    }

    /// Leaves the program only the solutions of this branch of it.
    pub fn impose_on(&self, program: &mut Program) {
        for view in views(program) {
            if self.lower[view.index()] > program.lower(view) {
                program.clause(vec![view.at_least(self.lower[view.index()])], Origin::Property);
            }
        }
        if self.clauses.iter().any(|(literals, _)| literals.is_empty()) {
            program.clause(Vec::new(), Origin::Property);
        }
    }

    /// The literals that cannot be switched.
    fn unswitchable(&self) -> impl Iterator<Item = Literal> + '_ {
        self.clauses.iter().flat_map(|(literals, _)| literals).copied().filter(|literal| {
            let least = self.lower[literal.view.index()];
            least == NO_BOUND || literal.bound.saturating_sub(least) > LARGEST_SWITCH
        })
    }

    /// Drops what the bounds settle, and turns clauses of one literal into bounds.
    fn simplify(&mut self) {
        let lower = &mut self.lower;
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            self.clauses.retain_mut(|(literals, _)| {
                let is_true = |literal: Literal| lower[literal.view.index()] >= literal.bound;
                if literals.iter().any(|&literal| is_true(literal)) {
                    return false;
                }
                literals.retain(|&literal| !is_true(!literal));
                let &[only] = literals.as_slice() else { return true };
                lower[only.view.index()] = only.bound;
                is_changed = true;
                false
            });
        }
    }
}
