//! The ways to find runs and proofs, each in a folder, and their one interface to the portfolio.

pub mod backward;
pub mod dataflow;
pub mod explicit;
pub mod flow;
pub mod formulas;
pub mod global;
pub mod induction;
pub mod instances;
pub mod reduce;
pub mod replay;
pub mod symbolic;
pub mod walk;

mod buchi;
mod budget;
mod constants;
mod count;
mod facts;
mod goal;
mod ledger;
pub mod memory;
mod meter;
mod outcome;
pub mod runs;
mod states;
mod strategy;
mod systems;
mod translate;
mod work;

pub use budget::{Budget, LONGEST, Share};
pub use constants::Constants;
pub use count::StateCount;
pub use facts::{FactBase, Facts};
pub use goal::Goal;
pub use ledger::Ledger;
pub use meter::{Meter, Stopped};
pub use outcome::{Evidence, Outcome, Value, Verdict};
pub use strategy::{Context, Fit, Means, Portfolio, Strategy};
pub use translate::OnStates;
pub use work::{Method, Work};
