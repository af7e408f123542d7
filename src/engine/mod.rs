//! The ways to find runs and proofs, and their one interface to the portfolio. None is believed.

mod budget;
pub mod explicit;
pub mod flow;
mod ledger;
pub mod memory;
pub mod reduce;
pub mod replay;
pub mod walk;

pub use budget::{Budget, LONGEST, Share};
pub use ledger::{Ledger, Method, Work};
pub use memory::default_memory;
