//! The syntax tree of FSP.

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
    pub actions: Vec<Pattern>,
    pub then: Body,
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
    pub up: Vec<Pattern>,
    pub down: Vec<Pattern>,
    pub zero: Vec<Pattern>,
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
}
