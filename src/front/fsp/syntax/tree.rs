//! The syntax tree of models and properties.

use crate::front::fsp::labels::{Label, Word};
use crate::front::source::Span;
use crate::model::Fairness;

/// An identifier where it was written.
#[derive(Clone, Debug)]
pub struct Name {
    pub word: Word,
    pub span: Span,
}

/// An FSP expression, a condition or a temporal formula.
#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Form {
    Number(i64),
    /// A variable, a parameter or a constant.
    Name(Word),
    LabelValue(Pattern),
    SetSize(Set),
    SetMember(Set, Box<Expr>),
    Unary(Unary, Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(Binary, Expr)>),
    /// In a property: actions, a fluent, an assertion or a value, whichever the name stands for.
    Mention(Pattern),
    Count(Vec<Pattern>),
    Enabled(Vec<Pattern>),
    At(Vec<Pattern>),
    Tokens(Vec<Pattern>),
    Quantified(Quantifier, Pattern, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    Next,
    Eventually,
    Always,
    AllPaths,
    SomePath,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Iff,
    Implies,
    Or,
    And,
    Until,
    WeakUntil,
    Release,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    Sum,
}

/// A label as written, which may stand for many and bind variables.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub pieces: Vec<Piece>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Word(Word),
    /// Text in quotes, or a number after a dot.
    Literal(Label),
    Set(Set),
    Index(Option<Word>, Domain),
    /// A process or an assertion with arguments; only in properties.
    Call(Name, Vec<Expr>),
}

#[derive(Clone, Debug)]
pub enum Domain {
    /// One value, or the name of a range or a set.
    Value(Box<Expr>),
    Range(Box<Expr>, Box<Expr>),
    Set(Set),
}

#[derive(Clone, Debug)]
pub enum Set {
    Named(Name),
    Listed(Vec<Pattern>),
    /// The first without the others.
    Difference(Vec<Set>),
}

/// The part of a definition before `=`.
#[derive(Clone, Debug)]
pub struct Heading {
    pub name: Name,
    pub parameters: Vec<(Word, Expr)>,
    pub property: bool,
    pub minimal: bool,
    pub deterministic: bool,
    pub compose: bool,
}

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
    Constraint(Expr, Option<Set>),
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
pub struct Goal {
    pub trigger: Option<Pattern>,
    pub actions: Pattern,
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
    Fluent(Fluent),
    Duration(Pattern, Expr, Option<Expr>),
    Assertion(Heading, Expr),
    Progress(Name, Pattern, Goal),
    Check(String, Property),
}

#[derive(Debug)]
pub struct Property {
    pub claim: Claim,
    pub fairness: Fairness,
    /// An `assert` with no `assuming`, for which LTSA's fair choice is the default.
    pub fair_choice: bool,
    pub span: Span,
}

#[derive(Debug)]
pub enum Claim {
    DeadlockFree,
    ErrorFree,
    Always(Option<Stretch>, Expr),
    Possibly(Expr),
    Finally(Expr),
    Never(Vec<Interval>),
    InfinitelyOften(Pattern),
    Phrase(Phrase, Within),
    Bound {
        least: bool,
        sum: Expr,
        stretch: Option<Stretch>,
    },
    Ltl(Expr),
    Ctl(Expr),
    Assert(Expr),
    /// Without a goal, every action must make progress.
    Progress(Option<Goal>),
}

/// `from A to B`
#[derive(Debug)]
pub struct Stretch {
    pub from: Pattern,
    pub to: Pattern,
}

#[derive(Debug)]
pub struct Interval {
    pub ending: Ending,
    pub without: Option<Pattern>,
    pub condition: Option<Expr>,
}

#[derive(Debug)]
pub enum Ending {
    Event(Pattern),
    End,
    Forever(Option<Pattern>),
}

/// A specification pattern.
#[derive(Debug)]
pub enum Phrase {
    Absence(Pattern),
    Existence(Pattern),
    AtMost(Pattern, Expr),
    Precedence(Pattern, Pattern),
    Response(Pattern, Pattern),
    Alternation(Pattern, Pattern),
}

/// The parts of a run that a pattern speaks of.
#[derive(Debug, Default)]
pub struct Within {
    pub opener: Option<Pattern>,
    pub closer: Option<Pattern>,
    /// A part counts only if its closer does come.
    pub closed: bool,
}
