//! The property language, lowered to queries. `docs/properties.md` describes it.

mod claims;
mod constraint;
mod describe;
mod formulas;
mod library;
mod logic;
mod lowering;
mod sums;
mod vocabulary;

pub(crate) use constraint::constrain;
pub(crate) use library::Library;
pub(crate) use lowering::Checker;
pub(crate) use vocabulary::Vocabulary;

type Lowered<T> = Result<T, crate::source::Diagnostic>;
