//! The integer program: our own value, read alike by the solver, the exporters and the checker.

mod formula;
mod literal;
mod program;

pub use formula::Formula;
pub use literal::{LIMIT, Literal, NO_BOUND, Var, View};
pub use program::{ClauseId, Meaning, Origin, Program, Row, RowId, Scaled, Terms};
