//! Looks for runs without storing states: random walks, and walks that are steered towards a goal.
//!
//! Walks prove nothing. They are seeded and measure work, not time, so they repeat exactly.

mod circuit;
mod goal;
mod outlook;
mod position;
mod pump;
mod pursue;
mod rules;
mod shorten;
mod walker;
mod wander;

pub use goal::shortened;

use goal::Goal;
use outlook::Outlook;
use rules::Rules;
use walker::Walker;

use crate::engine::Budget;
use crate::engine::Ledger;

/// The work for each process in a `copies(any)`, before their number is raised.
const WORK_PER_COPY: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Style {
    Wander,
    Pursue,
    Descend,
}

/// Each style, and how dearly its work counts: the one with the least to its name goes next.
const STYLES: [(Style, usize); 3] = [(Style::Wander, 2), (Style::Pursue, 1), (Style::Descend, 4)];

/// Walks until the checks, which share one network, are closed or the budget is over. It looks only
/// for scenarios that ask to reach a condition, and returns at once if there are none.
pub fn decide(ledger: &dyn Ledger, indices: &[usize], budget: &Budget) {
    let goals = Goal::all(ledger, indices);
    let Some(first) = goals.first() else { return };
    let network = &*ledger.check(first.check).network;
    let rules = Rules::new(network);
    if !network.has_parameters() {
        roam(&mut Walker::new(ledger, &goals, &rules, budget, 1), usize::MAX);
        return;
    }
    let mut copies = 1;
    while copies < 1 << 30 && budget.proceed() && goals.iter().any(|goal| ledger.is_open(goal.check)) {
        roam(&mut Walker::new(ledger, &goals, &rules, budget, copies as i64), WORK_PER_COPY * copies);
        copies += 1 + copies / 4;
    }
}

fn roam(walker: &mut Walker, work: usize) {
    let mut outlook = Outlook::default();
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
            Style::Wander => wander::wander(walker, 64 * luby(walks[next])),
            Style::Descend => wander::descend(walker, target, 256 * luby(walks[next] / live.len() as u64 + 1)),
            Style::Pursue => {
                walker.targets[target].attempts += 1;
                let plans = 4 * luby(walker.targets[target].attempts);
                pursue::pursue(walker, &mut outlook, target, plans);
            }
        }
        walker.restart();
        spent[next] += price * (walker.position.work - before);
    }
}

/// 1 1 2 1 1 2 4 1 ... (Luby, Sinclair and Zuckerman 1993): each length gets the same total.
fn luby(mut index: u64) -> u64 {
    while !(index + 1).is_power_of_two() {
        index -= (1 << index.ilog2()) - 1;
    }
    index.div_ceil(2)
}
