//! The sizes past which input is refused. `docs/limits.md` states them.

use crate::front::source::{Diagnostic, Span};

/// Brackets, operators and conditionals inside one another.
pub const NESTING: usize = 500;
/// Composites and their parts inside one another, recursion included.
pub const RECURSION: usize = 50_000;
/// The values of one range, and the actions of one label.
pub const EXPANSION: usize = 4_000_000;
/// The cases into which one step is split.
pub const VARIANTS: usize = 100_000;
/// The work of one compilation, in units of one evaluation step or about six bytes kept.
pub const WORK: usize = 200_000_000;
/// What a transition costs of [`WORK`].
pub const EDGE_COST: usize = 4;
/// What a state or a label costs of [`WORK`].
pub const NODE_COST: usize = 10;
/// The terms that writing out `<->`, `R` and `W` may add to one property.
pub const COPIED_TERMS: usize = 1_000_000;

/// Work whose room has been freed again counts for this many times less.
pub const TIME_PER_ROOM: usize = 8;
/// The bytes of a model or a file of checks.
pub const TEXT: usize = 16 << 20;

/// Enough for all that [`NESTING`] allows. Only the pages that are touched take memory.
const STACK_BYTES: usize = 16 << 20;

/// Runs work that nests no deeper than [`NESTING`], whatever the caller's stack. Recursion beyond that calls it at
/// each level: a stack for all of [`RECURSION`] at once would not fit under a cap on the address space.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, 3 * STACK_BYTES, work)
}

/// The refusal for passing [`COPIED_TERMS`].
pub fn too_many_copies(span: &Span) -> Diagnostic {
    span.error(format!("written without `<->`, `R` and `W`, this grows by more than the limit of {COPIED_TERMS} terms"))
        .hint("split it into several checks")
}

/// The refusal for passing [`NESTING`].
pub fn too_deep(span: &Span) -> Diagnostic {
    span.error(format!("this is nested more than {NESTING} levels deep"))
        .hint("give the inner parts names of their own")
}
