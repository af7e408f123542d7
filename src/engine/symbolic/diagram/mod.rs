//! Multi-valued decision diagrams, and saturation (Ciardo, Lüttgen and Siminiceanu 2001).
//!
//! Diagrams are quasi-reduced: every path visits every level, from the top down to level 1. A node
//! lists only the values that lead somewhere, so no domain need be known in advance. Nothing here
//! knows of networks.

mod algebra;
mod cache;
mod count;
mod forest;
mod rules;
mod saturation;
mod slices;
mod sums;
mod trace;
mod transfers;

pub use count::Layers;
pub use forest::{Forest, Set};
pub use rules::{BLOCKED, IDENTITY, Local, NEVER, OVERFLOW, Otherwise, Rule};
pub use slices::{Halt, Slices};
pub use sums::{Sum, Weight};
pub use trace::Changes;
pub use transfers::Transferred;

/// The terminal nodes are at level 0.
pub type Level = u32;

/// A value for each level. That of level 0 is unused.
pub type State = Vec<u32>;
