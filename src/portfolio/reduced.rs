//! Searches and walks on the part of the network that one check needs.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::adapter::Adapter;
use crate::engine::Budget;
use crate::engine::Ledger;
use crate::engine::flow::Prover;
use crate::engine::reduce::{self, Reduction};
use crate::engine::{explicit, walk};
use crate::model::trace::Runner;
use crate::model::{Check, Condition, Network, Query};
use crate::portfolio::{Board, Verdict};

/// What each brief attempt gets, beside as long again as the work before it took.
const GLANCE: Duration = Duration::from_millis(2);
/// The time for all the proofs about atoms, in brief attempts.
const PROVING: u32 = 8;

/// With a prover, the atoms that invariants make constant are dropped if a first look settles nothing.
pub(super) fn decide(ledger: &dyn Ledger, index: usize, prover: Option<&Prover>, budget: &Budget) {
    let check = ledger.check(index);
    let Some(goal) = reduce::goal(&check.query) else { return };
    let Some(mut reduction) = Reduction::new(check, goal, budget) else { return };
    let brief = |times: u32| budget.at_most((GLANCE + budget.used()) * times);
    let attempt = |reduction: &Reduction, strategy: fn(&dyn Ledger, &[usize], &Budget), budget: &Budget| {
        if budget.proceed() && (is_smaller(&reduction.check.network, &check.network) || reduction.is_settled()) {
            strategy(&Adapter { ledger, reduction: Some((reduction, budget)) }, &[index], budget);
        }
    };
    attempt(&reduction, explicit::decide, &brief(1));
    attempt(&reduction, walk::decide, &brief(1));
    if let Some(prover) = prover {
        let simpler = without_constant_atoms(check, goal, prover, &brief(PROVING));
        if simpler != *goal {
            reduction = Reduction::new(check, &simpler, budget).unwrap_or(reduction);
        }
    }
    attempt(&reduction, explicit::decide, budget);
}

/// Whether a search of its own is likely to beat the one that all checks share.
fn is_smaller(reduced: &Network, original: &Network) -> bool {
    10 * reduced.events().len() < 9 * original.events().len()
}

/// An atom that can never differ from its first value is replaced by that value.
fn without_constant_atoms(check: &Check, goal: &Condition, prover: &Prover, budget: &Budget) -> Condition {
    let start = Runner::new(&check.network, &[]);
    let mut known = FxHashMap::default();
    goal.map_atoms(&mut |atom| {
        if !matches!(atom, Condition::NonNegative(_) | Condition::Enabled(_)) || atom == goal {
            return atom.clone();
        }
        let truth = atom.holds(&start);
        let is_constant = *known.entry(atom.clone()).or_insert_with(|| {
            let lasting = if truth { atom.clone() } else { !atom.clone() };
            let board = Board::new(vec![Check::new(check.network.clone(), Query::always(lasting))], 1);
            if budget.proceed() {
                prover.decide(&board, 0, &budget.at_most(budget.remaining() / 4));
            }
            board.outcome(0, None).verdict == Verdict::Holds
        });
        if is_constant { Condition::constant(truth) } else { atom.clone() }
    })
}
