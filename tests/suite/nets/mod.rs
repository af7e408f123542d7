//! Petri nets, and the strategies that the portfolio adds to the two engines.

mod corpus;
mod files;
mod formulas;
mod strategies;
