//! Petri nets, and the strategies that the portfolio adds to the two engines.

mod corpus;
pub mod files;
pub mod formulas;
mod strategies;
