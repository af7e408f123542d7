//! From a network and a scenario to an integer program that every fitting run solves.
//!
//! Certificates name variables, rows and clauses by number. The order in which this module creates
//! them is therefore part of the certificate format.

mod case;
mod conditions;
mod cycle;
mod failure;
mod names;
mod segment;
mod skeleton;
mod stretch;

pub use case::{Case, Encoding, Ending, MOST_CUTS, cases};
pub use names::Names;
pub use segment::{Segment, SegmentKind};
pub use skeleton::{Class, Skeleton, Window};
pub use stretch::{Cut, Occurrence};
