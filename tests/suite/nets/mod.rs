//! Petri nets.

mod benchkit;
mod coloured;
mod corpus;
mod editors;
pub mod files;
pub mod formulas;
mod global;
mod random;
mod reference;
mod spec;
