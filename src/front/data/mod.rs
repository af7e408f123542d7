//! Variables, channels, guards and reactions, lowered to the automata, counters and events of a network.
//!
//! Nothing here knows FSP. A front end fills in a [`System`], whose arcs may carry commands. A variable becomes an
//! automaton over its values, and an event is split into variants only by the values that it must tell apart.

mod channels;
mod command;
mod feasibility;
mod reactions;
mod split;
mod system;
mod term;
mod variables;

pub use channels::{ChannelSpec, Operation};
pub use command::{Command, CommandId, Commands, OnFault, Statement};
pub use feasibility::{Feasibility, feasibility};
pub use system::{CommandedArc, System};
pub use term::{ArrayId, Store, Term, VariableId, VariableSpec};
pub use variables::{condition_on_counts, is_comparison};

use crate::front::source::{Diagnostic, Span};

type Lowered<T> = Result<T, Diagnostic>;

/// Counts work against the front end's size limit.
pub trait Allowance {
    fn spend(&mut self, work: usize, at: &Span) -> Lowered<()>;
}
