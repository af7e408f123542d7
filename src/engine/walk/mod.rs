//! Looks for runs without storing states: random walks, and walks that are steered towards a goal.
//!
//! Walks prove nothing. They are seeded and measure work, not time, so they repeat exactly.

mod guided;
mod heuristic;
mod monitor;
mod plan;
mod position;
mod random;
mod shorten;
mod strategy;
#[cfg(test)]
mod tests;
mod thresholds;
mod walker;

pub use guided::{Guide, guided};
use heuristic::Heuristic;
pub use position::Position;
pub use shorten::shortened;
pub use strategy::Walks;
pub use thresholds::Thresholds;
use walker::Walker;

use crate::engine::runs::luby;
use crate::engine::{Budget, Goal, Ledger};
use crate::model::{Condition, Feature, Valuations};

/// The work for each process in a `copies(any)`, before their number is raised.
const WORK_PER_COPY: usize = 1 << 16;
/// So many of the smallest values of named parameters are tried between one large choice and the next.
const VALUATIONS_PER_ROUND: usize = 2;

#[derive(Clone, Copy)]
enum Style {
    Random,
    Plan,
    Descend,
}

/// Each style, and how dearly its work counts: the one with the least to its name goes next.
const STYLES: [(Style, usize); 3] = [(Style::Random, 2), (Style::Plan, 1), (Style::Descend, 4)];

/// Walks until the checks, which share one network, are closed or the budget is over. It looks only
/// for scenarios that ask to reach a condition, and returns at once if there are none.
pub fn decide(ledger: &dyn Ledger, indices: &[usize], budget: &Budget) {
    let of_check = |&check: &usize| Goal::all(&ledger.check(check).query).map(move |goal| (check, goal));
    let goals: Vec<_> =
        indices.iter().flat_map(of_check).filter(|(_, goal)| *goal.condition != Condition::FALSE).collect();
    let Some(&(first, _)) = goals.first() else { return };
    let network = &*ledger.check(first).network;
    let rules = Thresholds::new(network);
    if !network.has_parameters() {
        alternate(&mut Walker::new(ledger, &goals, &rules, budget, Vec::new()), usize::MAX);
        return;
    }
    // Small values make the best reports, and large ones let the most happen.
    let is_named = network.features().contains(&Feature::Parameters);
    let mut valuations = Valuations::new(network);
    let mut excess = 0;
    while excess < 1 << 30 && budget.proceed() && goals.iter().any(|&(check, _)| ledger.is_open(check)) {
        let small = valuations.by_ref().take(if is_named { VALUATIONS_PER_ROUND } else { 0 }).map(|values| (values, 1));
        let even = network.parameters().iter().map(|one| (one.place, one.least.saturating_add(excess))).collect();
        for (values, size) in small.chain([(even, 1 + excess as usize)]) {
            if network.allows_values(&values) {
                alternate(&mut Walker::new(ledger, &goals, &rules, budget, values), WORK_PER_COPY * size);
            }
        }
        excess += 1 + (1 + excess) / 4;
    }
}

fn alternate(walker: &mut Walker, work: usize) {
    let mut heuristic = Heuristic::default();
    let mut spent = [0; STYLES.len()];
    let mut walks = [0; STYLES.len()];
    walker.restart();
    while !walker.is_done && walker.position.work < work {
        let next = (0..STYLES.len()).min_by_key(|&style| spent[style]).unwrap_or(0);
        let (style, price) = STYLES[next];
        let live: Vec<_> = (0..walker.targets.len()).filter(|&target| walker.is_live(target)).collect();
        let Some(&target) = live.get(walks[next] as usize % live.len().max(1)) else { return };
        let before = walker.position.work;
        walks[next] += 1;
        match style {
            Style::Random => random::random_walk(walker, 64 * luby(walks[next])),
            Style::Descend => random::descend(walker, target, 256 * luby(walks[next] / live.len() as u64 + 1)),
            Style::Plan => {
                walker.targets[target].attempts += 1;
                let plans = 4 * luby(walker.targets[target].attempts);
                plan::plan_walk(walker, &mut heuristic, target, plans);
            }
        }
        walker.restart();
        spent[next] += price * (walker.position.work - before);
    }
}
