//! What the unit tests share.

pub mod alone;
pub mod data;
pub mod random;
