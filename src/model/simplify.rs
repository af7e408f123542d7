//! Rewrites temporal formulas into simpler ones with the same meaning.
//!
//! Negations move inwards as far as they can without copying a subformula, constants are folded,
//! and the conditions among the parts of a connective become one condition.

use itertools::{Either, Itertools};

use super::{Condition, Ctl, EventId, Ltl, LtlQuery, Marking, Network, Paths, PlaceId, Query, Valuation};

/// Replaces a condition by one that is true in the same reachable states.
type Replace<'a> = &'a mut dyn FnMut(&Condition) -> Condition;

/// What LTL and CTL have in common.
trait Connectives: Sized {
    fn state(condition: Condition) -> Self;
    fn as_state(&self) -> Option<&Condition>;
    fn connect(conjunction: bool, parts: Vec<Self>) -> Self;
    /// The parts if it is such a connective, and else itself.
    fn operands(self, conjunction: bool) -> Vec<Self>;

    fn as_constant(&self) -> Option<bool> {
        self.as_state()?.as_constant()
    }

    fn join(conjunction: bool, parts: impl Iterator<Item = Self>) -> Self {
        let (states, mut rest): (Vec<_>, Vec<_>) = parts
            .flat_map(|part| part.operands(conjunction))
            .partition_map(|part| part.as_state().cloned().map_or(Either::Right(part), Either::Left));
        let state = if conjunction { Condition::all(states) } else { Condition::any(states) };
        match state.as_constant() {
            Some(truth) if truth != conjunction || rest.is_empty() => return Self::state(state),
            Some(_) => {}
            None => rest.insert(0, Self::state(state)),
        }
        if rest.len() == 1 { rest.swap_remove(0) } else { Self::connect(conjunction, rest) }
    }
}

macro_rules! connectives {
    ($logic:ty) => {
        impl Connectives for $logic {
            fn state(condition: Condition) -> Self {
                Self::State(condition)
            }

            fn as_state(&self) -> Option<&Condition> {
                if let Self::State(condition) = self { Some(condition) } else { None }
            }

            fn connect(conjunction: bool, parts: Vec<Self>) -> Self {
                if conjunction { Self::All(parts) } else { Self::Any(parts) }
            }

            fn operands(self, conjunction: bool) -> Vec<Self> {
                match (self, conjunction) {
                    (Self::All(parts), true) | (Self::Any(parts), false) => parts,
                    (other, _) => vec![other],
                }
            }
        }

        impl $logic {
            /// The simplest form that the rules give.
            pub fn simplified(&self) -> Self {
                self.folded(&mut Condition::clone)
            }

            /// The simplest form once each condition is replaced, as by a constant.
            fn folded(&self, replace: Replace) -> Self {
                self.rewritten(true, replace)
            }

            /// The simplest form once the conditions outside every temporal operator have the
            /// truth that they have at the start.
            fn started(&self, is_true: &dyn Fn(&Condition) -> bool) -> Self {
                match self {
                    Self::State(condition) => Self::State(Condition::constant(is_true(condition))),
                    Self::All(parts) => Self::join(true, parts.iter().map(|part| part.started(is_true))),
                    Self::Any(parts) => Self::join(false, parts.iter().map(|part| part.started(is_true))),
                    other => other.clone(),
                }
            }

            /// The simplest form of the negation.
            pub fn negated(&self) -> Self {
                self.rewritten(false, &mut Condition::clone)
            }
        }
    };
}

connectives!(Ltl);
connectives!(Ctl);

impl Query {
    /// The conditions of a temporal formula, from left to right, without constants or repeats.
    pub fn conditions(&self) -> Vec<Condition> {
        let mut found = Vec::new();
        let mut note = |condition: &Condition| {
            found.extend(condition.as_constant().is_none().then(|| condition.clone()));
            condition.clone()
        };
        match self {
            Self::Ltl(query) => drop(query.formula.folded(&mut note)),
            Self::Ctl(formula) => drop(formula.folded(&mut note)),
            _ => {}
        }
        found.into_iter().unique().collect()
    }

    /// The truth of a temporal formula that is literally a constant.
    pub fn as_constant(&self) -> Option<bool> {
        match self {
            Self::Ltl(query) => query.formula.as_constant(),
            Self::Ctl(formula) => formula.as_constant(),
            _ => None,
        }
    }

    /// A temporal formula in its simplest form, given what is true in the initial state.
    pub fn simplified(&self, network: &Network) -> Self {
        self.folded(network, &mut Condition::clone)
    }

    /// The same, given also that a condition has one truth value in every reachable state.
    pub fn assuming(&self, network: &Network, constant: &Condition, truth: bool) -> Self {
        let opposite = !constant.clone();
        self.folded(network, &mut |condition| match condition {
            _ if condition == constant => Condition::constant(truth),
            _ if *condition == opposite => Condition::constant(!truth),
            _ => condition.clone(),
        })
    }

    fn folded(&self, network: &Network, replace: Replace) -> Self {
        let start = (!network.has_parameters()).then(|| Start::new(network));
        match self {
            Self::Ltl(query) => {
                let mut formula = query.formula.folded(replace);
                if let Some(start) = start.filter(|_| !query.after_first_step) {
                    formula = formula.started(&|condition| condition.holds(&start));
                }
                Self::Ltl(LtlQuery { formula, ..*query })
            }
            Self::Ctl(formula) => {
                let formula = formula.folded(replace);
                Self::Ctl(start.map(|start| formula.started(&|condition| condition.holds(&start))).unwrap_or(formula))
            }
            other => other.clone(),
        }
    }
}

/// The initial state, with one process in each `copies(any)`.
pub struct Start<'a>(&'a Network, Marking);

impl<'a> Start<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self(network, Marking::initial(network, &[]))
    }
}

impl Valuation for Start<'_> {
    fn count(&self, _: EventId) -> i64 {
        0
    }

    fn tokens(&self, place: PlaceId) -> i64 {
        self.1.tokens[place.index()]
    }

    fn enabled(&self, event: EventId) -> bool {
        self.1.is_enabled(self.0, event)
    }

    fn stuck(&self) -> bool {
        self.1.is_stuck(self.0)
    }

    fn failed(&self) -> bool {
        false
    }
}

fn signed(condition: &Condition, truth: bool, replace: Replace) -> Condition {
    let condition = replace(condition).map_atoms(&mut Condition::clone);
    if truth { condition } else { !condition }
}

impl Ltl {
    fn rewritten(&self, truth: bool, replace: Replace) -> Self {
        match self {
            Self::State(condition) => Self::State(signed(condition, truth, replace)),
            Self::Event(events) if events.is_empty() => Self::State(Condition::constant(!truth)),
            Self::Event(_) if truth => self.clone(),
            Self::Event(_) => Self::Not(Box::new(self.clone())),
            Self::Not(inner) => inner.rewritten(!truth, replace),
            Self::All(parts) => Self::join(truth, parts.iter().map(|part| part.rewritten(truth, replace))),
            Self::Any(parts) => Self::join(!truth, parts.iter().map(|part| part.rewritten(truth, replace))),
            Self::Next(inner) => match inner.rewritten(truth, replace) {
                constant if constant.as_constant().is_some() => constant,
                inner => Self::Next(Box::new(inner)),
            },
            Self::Eventually(inner) => Self::modal(truth, inner.rewritten(truth, replace)),
            Self::Always(inner) => Self::modal(!truth, inner.rewritten(truth, replace)),
            Self::Until(left, right) | Self::WeakUntil(left, right) => {
                let (left, right) = (left.rewritten(true, replace), right.rewritten(true, replace));
                match Self::until(matches!(self, Self::Until(..)), left, right) {
                    whole if truth => whole,
                    whole @ (Self::Until(..) | Self::WeakUntil(..)) => Self::Not(Box::new(whole)),
                    whole => whole.negated(),
                }
            }
        }
    }

    /// `<>inner` or `[]inner`.
    fn modal(eventually: bool, inner: Self) -> Self {
        match (inner, eventually) {
            (constant, _) if constant.as_constant().is_some() => constant,
            (Self::Eventually(inner) | Self::Until(_, inner), true) | (Self::Always(inner), false) => {
                Self::modal(eventually, *inner)
            }
            (inner, true) => Self::Eventually(Box::new(inner)),
            (inner, false) => Self::Always(Box::new(inner)),
        }
    }

    fn until(strong: bool, left: Self, right: Self) -> Self {
        match (left.as_constant(), right.as_constant(), strong) {
            (Some(false), ..) | (_, Some(true), _) | (_, Some(false), true) => right,
            (Some(true), _, true) => Self::modal(true, right),
            (Some(true), _, false) => left,
            (_, Some(false), false) => Self::modal(false, left),
            (.., true) if matches!(right, Self::Eventually(_)) => right,
            (.., true) => Self::Until(Box::new(left), Box::new(right)),
            (.., false) => Self::WeakUntil(Box::new(left), Box::new(right)),
        }
    }
}

impl Ctl {
    fn rewritten(&self, truth: bool, replace: Replace) -> Self {
        let over = |paths: &Paths| if truth { *paths } else { paths.dual() };
        match self {
            Self::State(condition) => Self::State(signed(condition, truth, replace)),
            Self::Not(inner) => inner.rewritten(!truth, replace),
            Self::All(parts) => Self::join(truth, parts.iter().map(|part| part.rewritten(truth, replace))),
            Self::Any(parts) => Self::join(!truth, parts.iter().map(|part| part.rewritten(truth, replace))),
            Self::Next(paths, inner) => {
                let inner = inner.rewritten(truth, replace);
                match (over(paths), inner.as_constant()) {
                    (Paths::All, Some(true)) | (Paths::Some, Some(false)) => inner,
                    (Paths::All, Some(false)) => Self::State(Condition::ended()),
                    (Paths::Some, Some(true)) => Self::State(!Condition::ended()),
                    (paths, None) => Self::Next(paths, Box::new(inner)),
                }
            }
            Self::Eventually(paths, inner) | Self::Always(paths, inner) => {
                let modal = if matches!(self, Self::Eventually(..)) == truth { Self::eventually } else { Self::always };
                modal(over(paths), inner.rewritten(truth, replace))
            }
            Self::Until(paths, left, right) => {
                let (left, right) = (left.rewritten(true, replace), right.rewritten(true, replace));
                let whole = match left.as_constant() {
                    Some(true) => Self::eventually(*paths, right),
                    Some(false) => right,
                    None if right.as_constant().is_some() || matches!(right, Self::Eventually(Paths::Some, _)) => right,
                    None => Self::Until(*paths, Box::new(left), Box::new(right)),
                };
                match whole {
                    _ if truth => whole,
                    Self::Until(..) => Self::Not(Box::new(whole)),
                    _ => whole.negated(),
                }
            }
        }
    }

    fn eventually(paths: Paths, inner: Self) -> Self {
        match (paths, inner) {
            (_, constant) if constant.as_constant().is_some() => constant,
            (Paths::Some, Self::Eventually(_, goal) | Self::Until(_, _, goal))
            | (_, Self::Eventually(Paths::Some, goal)) => Self::eventually(Paths::Some, *goal),
            (_, Self::Eventually(Paths::All, goal) | Self::Until(Paths::All, _, goal)) => {
                Self::eventually(paths, *goal)
            }
            (_, inner) => Self::Eventually(paths, Box::new(inner)),
        }
    }

    fn always(paths: Paths, inner: Self) -> Self {
        match (paths, inner) {
            (_, constant) if constant.as_constant().is_some() => constant,
            (Paths::All, Self::Always(_, kept)) => Self::always(paths, *kept),
            (_, Self::Always(other, kept)) => Self::always(other, *kept),
            (_, inner) => Self::Always(paths, Box::new(inner)),
        }
    }
}
