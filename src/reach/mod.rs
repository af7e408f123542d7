//! The reachability engine: exact search over whole, bit-packed states.

mod census;
pub mod pace;
pub mod space;
pub mod stubborn;
pub mod sweep;

pub use census::{Census, explore};
pub use pace::Stopped;
