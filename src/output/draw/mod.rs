//! Pictures and pages. All markup goes through maud, so that names from a model stay text.

pub mod check_page;
pub mod dot;
pub mod graph;
mod layout;
pub mod net;
pub mod page;
pub mod plot;
mod sequence;
pub mod svg;
