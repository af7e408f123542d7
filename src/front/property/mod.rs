//! The property language, lowered to queries. `docs/properties.md` describes it.

mod checker;
mod claims;
mod constraint;
mod describe;
mod formulas;
mod library;
mod logic;
mod lowering;
mod roster;
mod sums;
mod vocabulary;

pub(crate) use checker::Checker;
pub(crate) use constraint::constrain;
pub(crate) use describe::contest_meaning;
pub(crate) use library::Library;
pub(crate) use vocabulary::Vocabulary;

type Lowered<T> = Result<T, crate::front::source::Diagnostic>;
