//! Petri nets, and the strategies that the portfolio adds to the two engines.

mod corpus;
mod editors;
pub mod files;
pub mod formulas;
mod random;
mod reference;
mod strategies;
