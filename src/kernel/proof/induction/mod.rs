//! Inductive invariants and their checker.
//!
//! A case of a query is read as a transition system over variables. An invariant is a list of
//! cubes, which are conjunctions of literals, that no reachable state is in.

mod arithmetic;
mod invariant;
mod literal;
mod lowering;
mod propagator;
mod space;
mod system;
#[cfg(test)]
mod tests;

pub use arithmetic::is_contradictory;
pub use invariant::Invariant;
pub use literal::{Formula, Literal, Set, Values, Var};
pub use propagator::{CubeId, LiteralId, Propagator};
pub use space::{Quantity, Space, Term};
pub use system::{Moves, MovesId, System, Transition, TransitionId};
