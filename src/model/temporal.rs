//! Temporal formulas and FSP's progress properties. Their conditions mention no event counts.

use super::{Condition, EventSet, Fairness};

/// A formula of linear temporal logic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ltl {
    State(Condition),
    /// The step that led to this position was one of these events.
    Event(EventSet),
    Not(Box<Ltl>),
    All(Vec<Ltl>),
    Any(Vec<Ltl>),
    Next(Box<Ltl>),
    Eventually(Box<Ltl>),
    Always(Box<Ltl>),
    Until(Box<Ltl>, Box<Ltl>),
    WeakUntil(Box<Ltl>, Box<Ltl>),
}

/// Holds when the formula is true of every fair run. A run that ends stays in its last state for
/// ever, with no event happening.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LtlQuery {
    pub formula: Ltl,
    pub fairness: Fairness,
    /// LTSA's assumption: a choice that is met infinitely often is made in every way.
    pub fair_choice: bool,
    /// Position 0 is after the first step, as in FSP's `assert`, and not the initial state.
    pub after_first_step: bool,
}

/// A path quantifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Paths {
    All,
    Some,
}

impl Paths {
    /// The other quantifier.
    pub fn dual(self) -> Self {
        if self == Self::All { Self::Some } else { Self::All }
    }
}

/// A formula of computation tree logic, over maximal paths: a state with no step has no next
/// state, and is the only path from itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ctl {
    State(Condition),
    Not(Box<Ctl>),
    All(Vec<Ctl>),
    Any(Vec<Ctl>),
    Next(Paths, Box<Ctl>),
    Eventually(Paths, Box<Ctl>),
    Always(Paths, Box<Ctl>),
    Until(Paths, Box<Ctl>, Box<Ctl>),
}

/// FSP's `progress`, judged on the terminal components of the state graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// If given, only components with one of these events are judged.
    pub trigger: Option<EventSet>,
    /// Each judged component must have an event from each of these sets.
    pub required: Vec<EventSet>,
}
