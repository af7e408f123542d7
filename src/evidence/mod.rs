//! Where engines hand in what they find, and the only place where a verdict is made.

mod board;
mod ledger;
mod outcome;

pub use board::Board;
pub use ledger::{Ledger, Method, Work};
pub use outcome::{Evidence, Outcome, Value, Verdict};
