//! FSP, the language of LTSA, compiled to a network.
//!
//! A process becomes a [`machine::Machine`]. A composite stays a flat list of [`part::Part`]s, and is
//! multiplied out only where its meaning demands it. `docs/language.md` describes the language.

mod assemble;
mod bisimulation;
mod compile;
mod composite;
mod counters;
pub(crate) mod labels;
pub(crate) mod limits;
mod lint;
pub(crate) mod machine;
mod part;
mod process;
mod product;
pub(crate) mod reduce;
pub(crate) mod scope;
pub(crate) mod syntax;

pub(crate) use assemble::Member;
pub(crate) use compile::compile;
pub(crate) use lint::listed;
