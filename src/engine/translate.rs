//! Lets a strategy work on other checks than those that were asked, where these have the same answers.

use rustc_hash::FxHashMap;

use super::{Context, Fit, Ledger, Strategy, Work, walk};
use crate::kernel::proof::{Certificate, Rejection};
use crate::model::trace::{Block, ReplayError, Witness, replay_run};
use crate::model::{Check, Condition, EventSet, Feature, Interval, Query, Scenario};

/// Shows a strategy the translated checks, and hands in its runs as those of the original ones.
pub struct Translation<'a> {
    pub ledger: &'a dyn Ledger,
    /// A check that is not here is passed on as it is.
    pub checks: FxHashMap<usize, &'a Check>,
    pub lift: &'a (dyn Fn(usize, Witness) -> Witness + Sync),
}

impl Translation<'_> {
    fn lifted(&self, index: usize, witness: Witness) -> Witness {
        if self.checks.contains_key(&index) { (self.lift)(index, witness) } else { witness }
    }

    fn has_own_network(&self, index: usize) -> bool {
        !std::sync::Arc::ptr_eq(&self.check(index).network, &self.ledger.check(index).network)
    }
}

impl Ledger for Translation<'_> {
    fn check(&self, index: usize) -> &Check {
        self.checks.get(&index).copied().unwrap_or_else(|| self.ledger.check(index))
    }

    fn is_open(&self, index: usize) -> bool {
        self.ledger.is_open(index)
    }

    fn best(&self, index: usize) -> Option<i128> {
        self.ledger.best(index)
    }

    fn ceiling(&self, index: usize) -> Option<i128> {
        self.ledger.ceiling(index)
    }

    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        // A run that is shortest in another network need not be so in this one.
        let offer = if self.has_own_network(index) { Ledger::offer_shortened } else { Ledger::offer };
        offer(self.ledger, index, self.lifted(index, witness), work)
    }

    fn offer_shortened(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        let short = self.checks.get(&index).and_then(|check| walk::shortened(check, &witness));
        if short.is_some_and(|short| self.offer(index, short, work).is_ok()) {
            return Ok(());
        }
        self.ledger.offer_shortened(index, self.lifted(index, witness), work)
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.ledger.exhausted(index, ceiling, work);
    }

    /// The kernel judges it against the check that was asked.
    fn proved(&self, index: usize, certificate: Certificate, work: Work) -> Result<(), Rejection> {
        self.ledger.proved(index, certificate, work)
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.ledger.decided(index, holds, illustration.map(|run| self.lifted(index, run)), work);
    }

    /// A remark about a network that the user has never seen would not help.
    fn remark(&self, index: usize, cause: String, work: Work) {
        if !self.has_own_network(index) {
            self.ledger.remark(index, cause, work);
        }
    }
}

/// A strategy to which `never e` is put as `always !enabled(e)`, which the reachable states answer.
pub struct OnStates<S>(pub S);

/// The events, if the query says only that they never happen.
fn forbidden(query: &Query) -> Option<&EventSet> {
    match query {
        Query::Never(scenarios)
            if let [Scenario { intervals, lasso: None }] = &scenarios[..]
                && let [Interval { without, last: Some(last), condition }] = &intervals[..]
                && without.is_empty()
                && *condition == Condition::TRUE =>
        {
            Some(last)
        }
        _ => None,
    }
}

fn on_states(check: &Check) -> Option<Check> {
    Some(Check::new(check.network.clone(), Query::always(!Condition::Enabled(forbidden(&check.query)?.clone()))))
}

/// The run and then a forbidden step, if one is enabled.
fn with_last_step(Check { network, query, .. }: &Check, mut witness: Witness) -> Witness {
    if let (Some(events), Ok(end)) = (forbidden(query), replay_run(network, &witness))
        && let Some(event) = events.iter().find(|&event| end.marking.is_enabled(network, event))
    {
        let mut blocks = witness.intervals.concat();
        blocks.push(Block::once(end.marking.steps(network, event).take(1).collect()));
        witness.intervals = vec![super::runs::compress(blocks)];
    }
    witness
}

impl<S: Strategy> Strategy for OnStates<S> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn takes(&self, check: &Check) -> Fit {
        self.0.takes(on_states(check).as_ref().unwrap_or(check))
    }

    fn supports(&self, feature: Feature) -> bool {
        self.0.supports(feature)
    }

    fn shares_work(&self) -> bool {
        self.0.shares_work()
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let ledger = context.ledger;
        let translated: Vec<_> =
            checks.iter().filter_map(|&index| Some((index, on_states(ledger.check(index))?))).collect();
        let translation = Translation {
            ledger,
            checks: translated.iter().map(|(index, check)| (*index, check)).collect(),
            lift: &|index, witness| with_last_step(ledger.check(index), witness),
        };
        self.0.run(&Context { ledger: &translation, ..*context }, checks);
    }
}
