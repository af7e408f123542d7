//! The three kinds of formula, behind one interface so that connectives are lowered once.

use itertools::{Either, Itertools};

use super::syntax::tree::Temporal;
use crate::model::{Condition, Ctl, EventSet, Ltl, Paths};

pub trait Logic: Clone {
    /// Whether `count` makes sense in it.
    const COUNTS: bool = false;
    /// Makes the atom "the last step was one of these events", if it has one.
    const EVENT: Option<fn(EventSet) -> Self> = None;

    fn state(condition: Condition) -> Self;
    /// The condition, if there is no more to it.
    fn into_state(self) -> Either<Condition, Self>;
    fn negation(inner: Self) -> Self;
    fn junction(conjunction: bool, parts: Vec<Self>) -> Self;

    /// The formula, or why this logic does not have it.
    fn temporal(paths: Option<Paths>, operator: Temporal<Self>) -> Result<Self, &'static str>;

    fn negated(self) -> Self {
        self.into_state().either(|condition| Self::state(!condition), Self::negation)
    }

    /// Keeps the parts that are plain conditions together as one.
    fn joined(conjunction: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let (conditions, mut others): (Vec<_>, Vec<_>) = parts.into_iter().partition_map(Self::into_state);
        let condition = if conjunction { Condition::all(conditions) } else { Condition::any(conditions) };
        match condition.as_constant() {
            Some(truth) if truth != conjunction || others.is_empty() => return Self::state(condition),
            Some(_) => {}
            None => others.insert(0, Self::state(condition)),
        }
        if others.len() == 1 { others.remove(0) } else { Self::junction(conjunction, others) }
    }
}

/// `p R q` is `q W (p && q)`.
fn release<L: Logic>(p: L, q: L) -> Temporal<L> {
    Temporal::WeakUntil(q.clone(), L::joined(true, [p, q]))
}

impl Logic for Condition {
    const COUNTS: bool = true;

    fn state(condition: Condition) -> Self {
        condition
    }

    fn into_state(self) -> Either<Condition, Self> {
        Either::Left(self)
    }

    fn negation(inner: Self) -> Self {
        !inner
    }

    fn junction(conjunction: bool, parts: Vec<Self>) -> Self {
        Self::joined(conjunction, parts)
    }

    fn temporal(_: Option<Paths>, _: Temporal<Self>) -> Result<Self, &'static str> {
        Err("a temporal operator cannot stand in a condition on one point of a run")
    }
}

/// The members that `Ltl` and `Ctl` have in common.
macro_rules! connectives {
    () => {
        fn state(condition: Condition) -> Self {
            Self::State(condition)
        }

        fn into_state(self) -> Either<Condition, Self> {
            match self {
                Self::State(condition) => Either::Left(condition),
                other => Either::Right(other),
            }
        }

        fn negation(inner: Self) -> Self {
            if let Self::Not(positive) = inner { *positive } else { Self::Not(Box::new(inner)) }
        }

        fn junction(conjunction: bool, parts: Vec<Self>) -> Self {
            if conjunction { Self::All(parts) } else { Self::Any(parts) }
        }
    };
}

impl Logic for Ltl {
    connectives!();

    const EVENT: Option<fn(EventSet) -> Self> = Some(Self::Event);

    fn temporal(paths: Option<Paths>, operator: Temporal<Self>) -> Result<Self, &'static str> {
        Ok(match operator {
            _ if paths.is_some() => return Err("`A` and `E` belong in a `ctl` formula"),
            Temporal::Next(inner) => Self::Next(inner.into()),
            Temporal::Eventually(inner) => Self::Eventually(inner.into()),
            Temporal::Always(inner) => Self::Always(inner.into()),
            Temporal::Until(before, goal) => Self::Until(before.into(), goal.into()),
            Temporal::WeakUntil(before, goal) => Self::WeakUntil(before.into(), goal.into()),
            Temporal::Release(p, q) => Self::temporal(None, release(p, q))?,
        })
    }
}

impl Logic for Ctl {
    connectives!();

    fn temporal(paths: Option<Paths>, operator: Temporal<Self>) -> Result<Self, &'static str> {
        let paths = paths.ok_or("in `ctl`, each temporal operator follows `A` or `E`, as in `AG p` or `E[p U q]`")?;
        Ok(match operator {
            Temporal::Next(inner) => Self::Next(paths, inner.into()),
            Temporal::Eventually(inner) => Self::Eventually(paths, inner.into()),
            Temporal::Always(inner) => Self::Always(paths, inner.into()),
            Temporal::Until(before, goal) => Self::Until(paths, before.into(), goal.into()),
            Temporal::WeakUntil(before, goal) => {
                let neither = Self::joined(true, [before.negated(), goal.clone().negated()]);
                Self::Until(paths.dual(), goal.negated().into(), neither.into()).negated()
            }
            Temporal::Release(p, q) => Self::temporal(Some(paths), release(p, q))?,
        })
    }
}
