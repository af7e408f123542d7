//! Runs that change the truth of a formula's conditions, for the depth-first searches to follow.
//!
//! A search that is blind to a condition seldom meets it in a large net. The walks plan for it.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::instance::{Instance, Storage, Task};
use crate::engine::{Means, Portfolio, Stopped};
use crate::model::{Check, Condition, EventId, Query, Start};

/// The walks' first turn, what it adds for each place and event, and how the turns grow.
const FIRST_TURN: Duration = Duration::from_millis(2);
const SETUP_TIME: Duration = Duration::from_micros(2);
const GROWTH: u32 = 4;
/// About how long a unit of a search's work takes.
const NANOSECONDS_PER_UNIT: u128 = 20;
const LONGEST_HINT: usize = 1 << 17;

/// The events of a run from the initial state.
pub type Hint = Rc<[EventId]>;

#[derive(Default)]
pub struct Hints(RefCell<FxHashMap<Condition, Hint>>);

impl Hints {
    /// A run after which the condition's truth is not what it was at the start.
    pub fn get(&self, condition: &Condition) -> Option<Hint> {
        self.0.borrow().get(condition).cloned()
    }
}

/// Asks the walks for the hints that some formulas lack.
pub struct Hinting<'a> {
    portfolio: &'a dyn Portfolio,
    checks: Vec<usize>,
    turns: u32,
}

impl<'a> Hinting<'a> {
    pub fn new(portfolio: &'a dyn Portfolio, checks: Vec<usize>) -> Self {
        Self { portfolio, checks, turns: 0 }
    }
}

impl<'a> Task<'a> for Hinting<'a> {
    fn checks(&self) -> Vec<usize> {
        self.checks.clone()
    }

    fn storage(&self) -> Storage {
        Storage::Rounds
    }

    fn weight(&self) -> f64 {
        (self.checks.len() as f64 / 2.0).max(0.5)
    }

    fn advance(&mut self, _: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        let Instance { ledger, hints, meter, .. } = instance;
        let network = &ledger.check(self.checks[0]).network;
        self.checks.retain(|&index| ledger.is_open(index));
        let conditions = self.checks.iter().flat_map(|&index| ledger.check(index).query.conditions());
        let wanted = conditions
            .chain([Condition::Stuck])
            .filter(|condition| hints.get(condition).is_none())
            .unique()
            .collect_vec();
        let start = Start::new(network);
        let lasts = |condition: &Condition| {
            let initially = if condition.holds(&start) { condition.clone() } else { !condition.clone() };
            Check::new(network.clone(), Query::always(initially))
        };
        let time = (FIRST_TURN + SETUP_TIME * network.size() as u32).saturating_mul(GROWTH.saturating_pow(self.turns));
        self.turns += 1;
        let before = meter.budget.used();
        let outcomes = self.portfolio.ask(Means::Walk, wanted.iter().map(lasts).collect(), &meter.budget.at_most(time));
        let mut is_missing = false;
        for (condition, outcome) in wanted.into_iter().zip(outcomes) {
            let Some(run) = outcome.witnesses.first() else {
                is_missing = true;
                continue;
            };
            let blocks = run.blocks().filter(|block| !block.steps.is_empty());
            let steps = blocks.flat_map(|block| (0..block.times).flat_map(|_| &block.steps));
            let hint: Hint = steps.take(LONGEST_HINT).map(|step| step.event).collect();
            hints.0.borrow_mut().extend([(!condition.clone(), hint.clone()), (condition, hint)]);
        }
        meter.tick((meter.budget.used().saturating_sub(before).as_nanos() / NANOSECONDS_PER_UNIT) as usize)?;
        Ok(is_missing && !self.checks.is_empty())
    }
}
