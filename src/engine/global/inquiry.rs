//! Sub-questions, asked in rounds. None may take all the time, since another may settle the check.

use std::sync::Arc;
use std::time::Duration;

use super::structure::started_at;
use crate::engine::{Budget, Context, Means, Method, Outcome, Portfolio, Verdict, Work};
use crate::model::trace::{Witness, replay_run};
use crate::model::{Check, Condition, Network, Query, Step};

const FIRST_ROUND: Duration = Duration::from_millis(8);
const FOR_EACH_NODE: Duration = Duration::from_micros(4);
const GROWTH: u32 = 4;
/// Once the verdict is known, its explanation may take this long, or as long as the verdict did.
const FOR_EXPLAINING: Duration = Duration::from_millis(300);

pub(super) struct Inquiry<'a> {
    portfolio: &'a dyn Portfolio,
    pub budget: Budget,
    /// How many times the first round's time each question has.
    scale: u32,
    /// Another round may find more.
    is_promising: bool,
    /// Of the last answer.
    pub work: Work,
    /// Why the last question without an answer had none.
    pub cause: Option<String>,
}

/// Whether a condition can be reached.
pub(super) enum Reach {
    Never,
    By(Witness),
    Unknown,
}

impl From<Outcome> for Reach {
    fn from(outcome: Outcome) -> Self {
        match outcome.verdict {
            Verdict::Holds => Self::Never,
            Verdict::Violated => outcome.witnesses.into_iter().next().map_or(Self::Unknown, Self::By),
            Verdict::Unknown => Self::Unknown,
        }
    }
}

impl<'a> Inquiry<'a> {
    pub fn new(context: &Context<'a>) -> Self {
        let is_flow = !context.portfolio.allows(Means::Search) && context.portfolio.allows(Means::Flow);
        let work = Work::by(if is_flow { Method::Flow } else { Method::Reach });
        let (portfolio, budget) = (context.portfolio, context.budget.clone());
        Self { portfolio, budget, scale: 1, is_promising: true, work, cause: None }
    }

    /// For work that only adds to the note of a verdict, and must leave time to hand that in.
    pub fn for_explaining(&self) -> Self {
        let time = self.budget.used().max(FOR_EXPLAINING).min(self.budget.remaining() / 2);
        Self { budget: self.budget.at_most(time), ..self.afresh() }
    }

    /// Back at the first round.
    pub fn afresh(&self) -> Self {
        Self { budget: self.budget.clone(), scale: 1, is_promising: true, cause: None, ..*self }
    }

    /// Whether to ask again, with more time.
    pub fn next_round(&mut self) -> bool {
        self.scale = self.scale.saturating_mul(GROWTH);
        std::mem::take(&mut self.is_promising) && self.budget.proceed()
    }

    /// The time for one question about the network in this round.
    pub fn slice(&self, network: &Network) -> Budget {
        let first = FIRST_ROUND + FOR_EACH_NODE.saturating_mul(network.size().try_into().unwrap_or(u32::MAX));
        self.budget.at_most(first.saturating_mul(self.scale) / GROWTH)
    }

    pub fn ask(&mut self, means: Means, network: &Arc<Network>, queries: Vec<Query>) -> Vec<Outcome> {
        let checks = queries.into_iter().map(|query| Check::new(Arc::clone(network), query)).collect();
        let slice = self.slice(network);
        let time = slice.remaining();
        let outcomes = self.portfolio.ask(means, checks, &slice);
        for outcome in &outcomes {
            if outcome.verdict != Verdict::Unknown {
                self.work = outcome.work.unwrap_or(self.work);
            } else if slice.remaining() <= time / 2 {
                self.is_promising = true;
            } else if !outcome.note.is_empty() {
                self.cause = Some(outcome.note.clone());
            }
        }
        outcomes
    }

    pub fn decide(&mut self, network: &Arc<Network>, query: Query) -> Outcome {
        self.ask(Means::Any, network, vec![query]).remove(0)
    }

    pub fn reach(&mut self, network: &Arc<Network>, goal: Condition) -> Reach {
        self.decide(network, Query::always(!goal)).into()
    }

    /// Asks for a run to the goal, unless `is_excluded` says that there is none; and keeps that up to date.
    pub fn exclude(&mut self, is_excluded: &mut bool, network: &Arc<Network>, goal: &Condition) -> Option<Witness> {
        if !*is_excluded {
            match self.reach(network, goal.clone()) {
                Reach::Never => *is_excluded = true,
                Reach::By(run) => return Some(run),
                Reach::Unknown => {}
            }
        }
        None
    }

    /// A short beginning of the run after which the net `is_lost`, if it is so after all of it. What is lost stays lost.
    pub fn fatal_prefix(
        &mut self,
        network: &Network,
        mut steps: Vec<Step>,
        is_lost: impl Fn(&mut Self, &Arc<Network>) -> bool,
    ) -> Option<Witness> {
        let is_fatal = |inquiry: &mut Self, steps: &[Step]| {
            let end = replay_run(network, &Witness::of_steps(steps.to_vec())).ok();
            end.and_then(|end| started_at(network, &end.marking)).is_some_and(|later| is_lost(inquiry, &later))
        };
        if !is_fatal(self, &steps) {
            return None;
        }
        let (mut inquiry, mut least) = (Self { scale: self.scale, ..self.for_explaining() }, 0);
        while least < steps.len() && inquiry.budget.proceed() {
            let middle = least.midpoint(steps.len());
            if is_fatal(&mut inquiry, &steps[..middle]) { steps.truncate(middle) } else { least = middle + 1 }
        }
        Some(Witness::of_steps(steps))
    }

    pub fn allows(&self, means: Means) -> bool {
        self.portfolio.allows(means)
    }

    /// Says that this round has found something, or was cut short.
    pub fn go_on(&mut self) {
        self.is_promising = true;
    }
}
