//! The part of a query that asks only to reach a condition.

use crate::model::{Condition, Linear, Query};

/// A scenario that asks only to reach a condition.
#[derive(Clone, Copy, Debug)]
pub struct Goal<'a> {
    /// Its position among the query's scenarios.
    pub scenario: usize,
    pub condition: &'a Condition,
    /// For a bound, the sum to raise.
    pub objective: Option<&'a Linear>,
}

impl<'a> Goal<'a> {
    /// The goals among a query's scenarios. A run to one of them is a witness.
    pub fn all(query: &'a Query) -> impl Iterator<Item = Self> {
        let objective = if let Query::Bound(bound) = query { Some(&bound.objective) } else { None };
        let scenarios = query.scenarios().iter().enumerate();
        scenarios
            .filter_map(move |(scenario, shape)| Some(Self { scenario, condition: shape.as_reaching()?, objective }))
    }

    /// The goal, if the set of reachable states answers the whole query.
    pub fn of_states(query: &'a Query) -> Option<Self> {
        let goal = Self::all(query).next().filter(|_| query.scenarios().len() == 1)?;
        (!goal.condition.has_counts() && goal.objective.is_none_or(|sum| sum.counts.is_empty())).then_some(goal)
    }
}
