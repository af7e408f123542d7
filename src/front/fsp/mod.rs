//! FSP, the language of LTSA, compiled to a network.
//!
//! A process becomes a [`machine::Machine`]. A composite stays a flat list of [`part::Part`]s, and is
//! multiplied out only where its meaning demands it. `docs/language.md` describes the language.

mod assemble;
mod bisimulation;
mod compile;
mod composite;
mod counters;
mod lint;
pub(crate) mod machine;
mod part;
pub(crate) mod places;
mod process;
mod product;
mod reduce;
pub(crate) mod scope;
pub(crate) mod syntax;

use crate::front::syntax::{labels, limits};

pub(crate) use assemble::Member;
pub(crate) use compile::compile;
pub(crate) use lint::listed;
