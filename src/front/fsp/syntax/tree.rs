//! The syntax tree of FSP.

use crate::front::data::Operation;
use crate::front::source::Span;
pub use crate::front::syntax::tree::*;

#[derive(Debug)]
pub struct Process {
    /// The process itself comes first.
    pub locals: Vec<Local>,
    pub extension: Option<Set>,
    pub renamings: Vec<Renaming>,
    pub hiding: Option<Hiding>,
}

#[derive(Debug)]
pub struct Local {
    pub name: Name,
    pub indices: Pattern,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Stop,
    End,
    Error,
    Local(Name, Vec<Expr>),
    If(Expr, Box<Body>, Box<Body>),
    Choice(Vec<Branch>),
    Sequence(Vec<Call>, Box<Body>),
}

#[derive(Debug)]
pub struct Branch {
    pub guard: Option<Box<Expr>>,
    /// Written with `on`: the first action is somebody else's.
    pub reacts: bool,
    pub steps: Vec<Step>,
    pub then: Body,
}

/// An action, with what follows its `do`.
#[derive(Debug)]
pub struct Step {
    pub label: Pattern,
    /// Each variable or element, and its new value.
    pub updates: Vec<(Expr, Expr)>,
    pub span: Span,
}

/// A use of a top-level definition.
#[derive(Debug)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
}

#[derive(Debug)]
pub enum Renaming {
    Pair { new: Pattern, old: Pattern },
    Forall(Pattern, Vec<Renaming>),
}

#[derive(Debug)]
pub struct Hiding {
    /// Written with `@`: the set is what stays visible.
    pub keeps: bool,
    pub set: Set,
}

#[derive(Debug)]
pub struct Priority {
    pub high: bool,
    pub set: Set,
}

#[derive(Debug)]
pub struct Composite {
    pub term: Term,
    pub priority: Option<Priority>,
    pub hiding: Option<Hiding>,
}

#[derive(Debug)]
pub enum Term {
    Call(Call),
    Parallel(Vec<Term>),
    Forall(Pattern, Box<Term>),
    If(Expr, Box<Term>, Box<Term>),
    Labelled(Pattern, Box<Term>),
    Shared(Pattern, Box<Term>),
    /// Without a number, `copies(any)`.
    Copies(Option<Expr>, Span, Box<Term>),
    Renamed(Box<Term>, Vec<Renaming>, Span),
}

#[derive(Debug, Default)]
pub struct Counter {
    pub initial: Option<Expr>,
    pub max: Option<Expr>,
    pub clauses: Vec<Clause>,
}

#[derive(Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    pub labels: Vec<Pattern>,
    pub by: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClauseKind {
    Up,
    Down,
    Zero,
    Reset,
}

#[derive(Debug)]
pub struct Channel {
    /// Absent for `size any`.
    pub size: Option<Expr>,
    pub is_ordered: bool,
    pub labels: Vec<(Operation, Pattern)>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub indices: Pattern,
    /// Without `high`, the name of a range.
    pub low: Expr,
    pub high: Option<Expr>,
    pub initial: Option<Expr>,
}

/// A local state that counts as an END for termination.
#[derive(Debug)]
pub struct Idle {
    pub process: Option<Name>,
    pub state: Name,
    pub indices: Pattern,
}

/// Something that can take part in a composition.
#[derive(Debug)]
pub struct Definition {
    pub heading: Heading,
    pub meaning: Meaning,
}

#[derive(Debug)]
pub enum Meaning {
    Process(Process),
    Composite(Composite),
    Counter(Counter),
    Channel(Channel),
    /// With its alphabet extension. The formula is the property language's, and is found by name.
    Constraint(Option<Set>),
}

#[derive(Debug)]
pub struct Declaration {
    pub item: Item,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item {
    Constant(Name, Expr),
    Range(Name, Expr, Expr),
    Set(Name, Set),
    Definition(Definition),
    /// With their assumption.
    Parameters(Vec<Name>, Option<Expr>),
    Variable(Variable),
    Idle(Vec<Idle>),
}
