//! The board and the plan, with real and made-up strategies.

mod board;
mod formulas;
