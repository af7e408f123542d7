//! Finds the run that a typed trace describes. A trace names only events, so choices are searched.

mod search;
mod syntax;

pub use search::{Finding, follow};
pub use syntax::{Segment, parse};
