//! Answers as users read them. Nothing here decides anything.

mod answer;
mod conformance;
mod copies;
mod coverage;
pub mod csv;
pub mod cursor;
pub mod data;
pub mod end;
mod exploration;
mod format;
pub mod json;
mod mcc;
pub mod step;
pub mod table;
pub mod text;
pub mod view;
pub mod words;

pub use answer::{Answer, Report};
pub use conformance::{Case, CaseStatus, Conformance, Misfit};
pub use coverage::{Coverage, Goal, GoalStatus};
pub use exploration::Exploration;
pub(crate) use exploration::Size;
pub use format::Format;
