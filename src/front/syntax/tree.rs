//! Expressions and labels as they are written.

use super::labels::{Label, Word};
use crate::front::source::Span;

/// An identifier where it was written.
#[derive(Clone, Debug)]
pub struct Name {
    pub word: Word,
    pub span: Span,
}

/// An expression whose value is a number or a label.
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
    Quantified(Quantifier, Pattern, Box<Expr>),
    /// An element of an array of variables.
    Element(Name, Vec<Expr>),
    /// `at` or `tokens`.
    Tokens(Vec<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Or,
    And,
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
    /// `[t = E]`, where E may read variables.
    Binding(Word, Box<Expr>),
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
