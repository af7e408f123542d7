//! The syntax tree of properties, and of the declarations that serve them.

use crate::front::source::Span;
pub use crate::front::syntax::tree::Quantifier;
use crate::front::syntax::tree::{Binary, Expr, Heading, Name, Pattern};
use crate::model::{Fairness, Paths};

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    /// `check`, `bound` or `lemma`.
    Check(Box<NamedProperty>),
    Assertion(Heading, PropertyExpr),
    Constraint(Name, PropertyExpr),
    /// A family, by its name and indices.
    Progress(Name, Pattern, ProgressSets),
    Fluent(Fluent),
    Duration(EventDuration),
}

#[derive(Debug)]
pub struct NamedProperty {
    pub name: String,
    /// With any, it is a family: one check for each of their values.
    pub indices: Pattern,
    pub is_lemma: bool,
    pub property: Property,
}

#[derive(Debug)]
pub struct Fluent {
    pub name: Name,
    pub indices: Pattern,
    pub on: Pattern,
    pub off: Pattern,
    pub initially: Option<Expr>,
}

#[derive(Debug)]
pub struct EventDuration {
    pub events: Pattern,
    pub low: Expr,
    pub high: Expr,
}

#[derive(Debug)]
pub struct Property {
    pub kind: PropertyKind,
    /// What follows `assuming`. Without it, an `assert` has LTSA's fair choice.
    pub fairness: Option<Fairness>,
    /// What follows `fairness of`.
    pub fair_events: Option<Pattern>,
    pub each: Option<Each>,
    pub span: Span,
}

/// `each PREFIX:PROCESS:`
#[derive(Debug)]
pub struct Each {
    pub prefix: Option<Pattern>,
    pub process: Name,
}

/// `never matches` or `always matches`.
#[derive(Debug)]
pub struct Matches {
    pub always: bool,
    pub expression: Regular,
    pub over: Pattern,
}

#[derive(Debug)]
pub enum Regular {
    Labels(Pattern),
    Any,
    Sequence(Vec<Regular>),
    Choice(Vec<Regular>),
    /// With its mark: `*`, `+` or `?`.
    Repeated(Box<Regular>, char),
}

#[derive(Debug)]
pub enum PropertyKind {
    DeadlockFree,
    ErrorFree,
    Global(GlobalKind),
    Always(Option<FromTo>, PropertyExpr),
    Possibly(PropertyExpr),
    Finally(PropertyExpr),
    Never(Vec<IntervalSpec>),
    InfinitelyOften(Pattern),
    Pattern(SpecPattern, PatternScope),
    Matches(Matches),
    Bound {
        least: bool,
        sum: PropertyExpr,
        from_to: Option<FromTo>,
    },
    Ltl(PropertyExpr),
    Ctl(PropertyExpr),
    Assert(PropertyExpr),
    /// Without sets, every action must make progress.
    Progress(Option<ProgressSets>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    Sound,
    Safe,
    OneSafe,
    QuasiLive,
    Live,
    StablePlace,
}

/// `from A to B`
#[derive(Debug)]
pub struct FromTo {
    pub from: Pattern,
    pub to: Pattern,
}

/// `if TRIGGER then ACTIONS`
#[derive(Debug)]
pub struct ProgressSets {
    pub trigger: Option<Pattern>,
    pub actions: Pattern,
}

#[derive(Debug)]
pub struct IntervalSpec {
    pub end: IntervalEnd,
    pub without: Option<Pattern>,
    pub condition: Option<PropertyExpr>,
}

#[derive(Debug)]
pub enum IntervalEnd {
    Event(Pattern),
    End,
    Forever(Option<Pattern>),
}

/// A specification pattern (Dwyer, Avrunin and Corbett).
#[derive(Debug)]
pub enum SpecPattern {
    Absence(Pattern),
    Existence(Pattern),
    AtMost(Pattern, Expr),
    Precedence(Pattern, Pattern),
    Response(Pattern, Pattern),
    Alternation(Pattern, Pattern),
}

/// The parts of a run that a specification pattern speaks of.
#[derive(Debug, Default)]
pub struct PatternScope {
    pub opener: Option<Pattern>,
    pub closer: Option<Pattern>,
    /// A part counts only if its closer does come.
    pub closed: bool,
}

/// A sum, a condition or a temporal formula. Only the meaning of its names tells which.
#[derive(Clone, Debug)]
pub struct PropertyExpr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(i64),
    /// A label as a value, or the size or a member of a set.
    Value(Expr),
    /// Actions, a fluent, an assertion, a constant or a variable, whichever the name stands for.
    Name(Pattern),
    Count(Vec<Pattern>),
    Enabled(Vec<Pattern>),
    /// `at` or `tokens`.
    Tokens(Vec<Pattern>),
    Minus(Box<PropertyExpr>),
    Not(Box<PropertyExpr>),
    /// FSP's operators of one precedence, applied from the left.
    Chain(Box<PropertyExpr>, Vec<(Binary, PropertyExpr)>),
    Implies(Box<PropertyExpr>, Box<PropertyExpr>),
    Iff(Box<PropertyExpr>, Box<PropertyExpr>),
    Temporal(Option<Paths>, Temporal<Box<PropertyExpr>>),
    Quantified(Quantifier, Pattern, Box<PropertyExpr>),
}

/// A temporal operator with its operands, as written or as lowered.
#[derive(Clone, Debug)]
pub enum Temporal<T> {
    Next(T),
    Eventually(T),
    Always(T),
    Until(T, T),
    WeakUntil(T, T),
    Release(T, T),
}

impl<T> Temporal<T> {
    pub fn try_map<U, E>(&self, mut map: impl FnMut(&T) -> Result<U, E>) -> Result<Temporal<U>, E> {
        Ok(match self {
            Self::Next(inner) => Temporal::Next(map(inner)?),
            Self::Eventually(inner) => Temporal::Eventually(map(inner)?),
            Self::Always(inner) => Temporal::Always(map(inner)?),
            Self::Until(left, right) => Temporal::Until(map(left)?, map(right)?),
            Self::WeakUntil(left, right) => Temporal::WeakUntil(map(left)?, map(right)?),
            Self::Release(left, right) => Temporal::Release(map(left)?, map(right)?),
        })
    }
}
