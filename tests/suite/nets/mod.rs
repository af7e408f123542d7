//! Petri nets.

mod corpus;
mod editors;
pub mod files;
pub mod formulas;
mod random;
mod reference;
