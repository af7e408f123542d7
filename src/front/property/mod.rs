//! The property language, lowered to queries. `docs/properties.md` describes it.

mod boolean;
mod constraint;
mod data;
mod describe;
mod each;
mod environment;
mod formulas;
mod global;
mod logic;
mod lowering;
mod queries;
mod questions;
mod regular;
mod single_out;
mod sums;
mod symbols;
mod syntax;
mod vocabulary;

pub(crate) use constraint::compile;
pub(crate) use describe::contest_meaning;
pub(crate) use environment::Environment;
pub(crate) use questions::QuestionBuilder;
pub(crate) use symbols::Symbols;
pub(crate) use syntax::tree::{Statement, StatementKind};
pub(crate) use vocabulary::Vocabulary;
