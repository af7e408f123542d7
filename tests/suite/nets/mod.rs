//! Petri nets.

mod corpus;
mod editors;
pub mod files;
pub mod formulas;
mod global;
mod random;
mod reference;
mod spec;
