//! Integer programs and nets as files for other tools.

mod cplex;
pub mod index;
mod linearise;
pub mod milp;
mod mps;
pub mod pnml;
mod programs;
mod smt;
#[cfg(all(test, feature = "highs"))]
mod tests;

pub use programs::{ExportError, Format, ProgramFile, export, status};
