//! What the unit tests share.

#![allow(dead_code)]

pub mod data;
pub mod random;
