//! FSP, the language of LTSA, compiled to a network.
//!
//! A process becomes a [`machine::Machine`]. A composite stays a flat list of [`part::Part`]s, and is
//! multiplied out only where its meaning demands it. `docs/language.md` describes the language.

mod assemble;
mod bisimulation;
mod channels;
mod compile;
mod compiler;
mod composite;
mod connect;
mod counters;
mod declared;
mod draft;
mod finish;
mod lint;
pub(crate) mod machine;
mod names;
mod part;
pub(crate) mod places;
mod process;
mod product;
mod reactions;
mod reduce;
pub(crate) mod scope;
pub(crate) mod syntax;
pub(crate) mod terms;
#[cfg(test)]
mod tests;

use crate::front::syntax::{labels, limits};

pub(crate) use assemble::Target;
pub(crate) use compile::Program;
pub(crate) use compiler::Detail;
pub(crate) use declared::Declared;
pub(crate) use lint::listed;

type Compiled<T> = Result<T, crate::front::source::Diagnostic>;
