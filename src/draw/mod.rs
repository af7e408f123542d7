//! Pictures and pages. All markup goes through maud, so that names from a model stay text.

pub mod batch_page;
pub mod check_page;
pub mod dot;
pub mod graph;
mod layout;
mod page;
mod plot;
mod sequence;
pub mod svg;
