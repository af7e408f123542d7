//! The reachability engine: exact search over whole, bit-packed states.
//!
//! Questions about single states share a [`sweep`], which keeps no edges. All others share one
//! state graph, which is built as far as they need it.

mod agenda;
mod census;
mod ctl;
mod graph;
mod growth;
mod inquiry;
mod ltl;
pub mod pace;
mod progress;
mod reaching;
mod scenario;
pub mod space;
pub mod stubborn;
pub mod sweep;

pub use agenda::decide;
pub use census::{Census, explore};
pub use pace::Stopped;
