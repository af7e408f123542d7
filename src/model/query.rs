//! What engines are asked. Most properties become a search for a run of a given shape.

use std::sync::Arc;

use super::{Condition, Ctl, EventId, EventSet, Feature, Global, Linear, LtlQuery, Network, Progress};

/// A stretch of a run: any number of steps, then one of `last` if that is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interval {
    /// Forbidden in every step but the one that `last` describes.
    pub without: EventSet,
    /// With `None` the interval may stop anywhere, and may be empty.
    pub last: Option<EventSet>,
    /// True where the interval stops. Its counts are the interval's own, last step included.
    pub condition: Condition,
}

impl Interval {
    /// Any steps, up to a point where the condition is true.
    pub fn reaching(condition: Condition) -> Self {
        Self { without: EventSet::default(), last: None, condition }
    }

    /// Whether the event can be the interval's final step.
    pub fn may_end_with(&self, event: EventId) -> bool {
        self.last.as_ref().map_or(!self.without.contains(event), |last| last.contains(event))
    }
}

/// Which infinite runs count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fairness {
    #[default]
    None,
    /// An action that stays enabled for good happens infinitely often.
    Weak,
    /// An action that is enabled infinitely often happens infinitely often.
    Strong,
}

/// An infinite end of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lasso {
    /// These events never happen in it.
    pub without: EventSet,
    /// If given, these events happen infinitely often.
    pub recurring: Option<EventSet>,
    /// True from some point on. Its counts go on from those of the last interval.
    pub eventually_always: Condition,
    pub fairness: Fairness,
}

/// The runs that begin with these intervals, one after the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// At least one.
    pub intervals: Vec<Interval>,
    /// If given, the last interval has no `last`, a true condition and the same `without`: it
    /// leads up to the cycle.
    pub lasso: Option<Lasso>,
}

impl Scenario {
    /// The runs that reach a point where the condition is true.
    pub fn reaching(condition: Condition) -> Self {
        Self { intervals: vec![Interval::reaching(condition)], lasso: None }
    }

    /// The condition, if this scenario asks nothing but to reach it.
    pub fn as_reaching(&self) -> Option<&Condition> {
        match (self.intervals.as_slice(), &self.lasso) {
            ([only], None) if only.last.is_none() && only.without.is_empty() => Some(&only.condition),
            _ => None,
        }
    }
}

/// The greatest value that a sum takes at the end of a finite scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    /// Its last interval has no `last`, and no counts in its condition.
    pub scenario: Scenario,
    /// Always maximised. Its counts are those of the last interval.
    pub objective: Linear,
    /// The user asked for `min`: the objective is their sum negated, and so is its value.
    pub negated: bool,
}

/// A property in the form that engines read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// Holds when no run fits any of the scenarios.
    Never(Vec<Scenario>),
    /// Holds when some run fits the scenario.
    Possibly(Scenario),
    Bound(Bound),
    Progress(Progress),
    Ltl(LtlQuery),
    Ctl(Ctl),
    Global(Global),
}

impl Query {
    /// The scenarios that a witness may fit; none for a temporal query.
    pub fn scenarios(&self) -> &[Scenario] {
        match self {
            Self::Never(scenarios) => scenarios,
            Self::Possibly(scenario) | Self::Bound(Bound { scenario, .. }) => std::slice::from_ref(scenario),
            Self::Progress(_) | Self::Ltl(_) | Self::Ctl(_) | Self::Global(_) => &[],
        }
    }

    /// Whether it is a formula of LTL or CTL.
    pub fn is_formula(&self) -> bool {
        matches!(self, Self::Ltl(_) | Self::Ctl(_))
    }

    /// Whether it is a formula that counts events, which only `EF` of a condition may. No search of
    /// states can judge that as a formula.
    pub fn counts_in_formula(&self) -> bool {
        matches!(self, Self::Ctl(Ctl::Eventually(_, goal)) if matches!(&**goal, Ctl::State(goal) if goal.has_counts()))
    }

    /// `always condition`.
    pub fn always(condition: Condition) -> Self {
        Self::Never(vec![Scenario::reaching(!condition)])
    }

    /// No run gets stuck, other than at proper termination or ERROR.
    pub fn deadlock_free(network: &Network) -> Self {
        Self::always(Condition::any([!Condition::Stuck, network.termination.clone()]))
    }

    /// No run reaches ERROR.
    pub fn error_free() -> Self {
        Self::always(!Condition::Failed)
    }
}

/// A query about a network: all that an engine is told.
#[derive(Clone, Debug)]
pub struct Check {
    pub network: Arc<Network>,
    pub query: Query,
}

impl Check {
    pub fn new(network: Arc<Network>, query: Query) -> Self {
        Self { network, query }
    }

    /// The features of the network that matter to the query.
    pub fn features(&self) -> Vec<Feature> {
        let is_fair =
            |scenario: &Scenario| scenario.lasso.as_ref().is_some_and(|lasso| lasso.fairness != Fairness::None);
        let assumes_fairness = match &self.query {
            Query::Ltl(query) => query.fair_choice || query.fairness != Fairness::None,
            query => query.scenarios().iter().any(is_fair),
        };
        self.network.features().into_iter().filter(|&feature| feature != Feature::Actions || assumes_fairness).collect()
    }
}
