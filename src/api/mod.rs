//! The library's entry points, which the commands use too.

mod certificates;
mod coloured;
mod conform;
mod cover;
mod design;
mod programs;

pub use certificates::{Verification, verify};
pub use cover::Criterion;
pub use design::{Design, Questions};
pub use programs::{Export, Exported, Program, Stage};
