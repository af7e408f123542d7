//! Answers and models as people and other tools read them. Nothing here decides anything.

pub mod draw;
pub mod export;
pub mod report;
