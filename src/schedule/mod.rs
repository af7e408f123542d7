//! Time and memory, shared among strategies that are written as plain functions.

mod turn;

pub use turn::Turn;
