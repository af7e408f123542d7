//! FSP's syntax tree, and how it is built from matched rules.

mod data;
mod definitions;
pub mod tree;
