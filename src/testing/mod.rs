//! What the unit tests share.

#![allow(dead_code)]

pub mod alone;
pub mod data;
pub mod random;
