//! The property language's syntax tree, and how it is built from matched rules.

mod formulas;
mod properties;
pub mod tree;
