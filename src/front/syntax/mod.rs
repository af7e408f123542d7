//! What FSP and the property language share: the parser, integer expressions, labels and limits.
//!
//! One grammar reads both, since a file may mix them. Each language builds its own tree from the [`Node`]s.

mod errors;
mod expressions;
mod grammar;
pub mod labels;
pub mod limits;
mod parser;
pub mod tree;

pub use expressions::{COMPARISON, Operators, binary};
pub use grammar::Rule;
pub use parser::{Builder, Built, Node, next, parse, take};
