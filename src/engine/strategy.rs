//! What the portfolio asks of a strategy, and what it gives one to work with.

use super::{Budget, Facts, Ledger, Outcome};
use crate::model::{Check, Feature};

/// One way to look for runs or proofs.
pub trait Strategy: Send + Sync {
    /// As a report names it if it fails: "the flow engine".
    fn name(&self) -> &'static str;

    fn takes(&self, check: &Check) -> Fit;

    /// A global property is offered only to a strategy that asks for it.
    fn takes_global_properties(&self) -> bool {
        false
    }

    /// Whether it is right for networks with this feature. Answer by an exhaustive `match`.
    fn supports(&self, feature: Feature) -> bool;

    /// Whether one run serves all the checks of a network, as a state search does. If not, each
    /// check has a run of its own.
    fn shares_work(&self) -> bool;

    /// Works on checks that it takes, all of one network, until they are closed, nothing is left to
    /// try or the budget is spent. It may be stopped and run afresh.
    fn run(&self, context: &Context, checks: &[usize]);
}

/// Whether a strategy takes a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    Yes,
    /// The check is not of its kind, which needs no remark.
    No,
    /// It lacks something that the check needs. The user reads this if the check stays unknown.
    Lacks(String),
}

impl From<bool> for Fit {
    fn from(takes: bool) -> Self {
        if takes { Self::Yes } else { Self::No }
    }
}

/// The strategies that a sub-question is put to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Means {
    Walk,
    Search,
    Flow,
    /// All that the chosen engine allows, in growing slices of time.
    Any,
}

/// The other strategies, as one of them may call on them.
pub trait Portfolio: Sync {
    /// Whether the chosen engine lets these means decide a check.
    fn allows(&self, means: Means) -> bool;

    /// Answers checks of one network, on the caller's thread. Runs are replayed and proofs checked.
    fn ask(&self, means: Means, checks: Vec<Check>, budget: &Budget) -> Vec<Outcome>;

    /// The same, with each finding handed to a ledger as soon as it is made.
    fn delegate(&self, means: Means, context: &Context, checks: &[usize]);
}

/// All that a strategy works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub ledger: &'a dyn Ledger,
    /// About the network of the checks.
    pub facts: &'a Facts,
    pub budget: &'a Budget,
    pub portfolio: &'a dyn Portfolio,
}

impl Context<'_> {
    /// Answers one sub-question.
    pub fn ask(&self, means: Means, check: Check, budget: &Budget) -> Outcome {
        self.portfolio.ask(means, vec![check], budget).remove(0)
    }
}
