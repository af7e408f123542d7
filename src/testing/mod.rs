//! What the unit tests share.

#![allow(dead_code)]

pub mod random;
