//! From a network and a scenario to an integer program that every fitting run solves.
//!
//! Certificates of version 1 refer to variables, rows and clauses by number. For the networks that
//! they can be about, the order in which this module creates those must therefore stay.

mod case;
mod conditions;
mod cycle;
mod failure;
mod incidence;
mod names;
mod segment;
mod stretch;
mod transfers;

pub use case::{Case, CaseKind, Encoding, MOST_CUTS, cases};
pub use incidence::{Class, FlowKind, Incidence};
pub use names::Names;
pub use segment::{Segment, SegmentKind};
pub use stretch::{Cut, Events, Occurrence};
