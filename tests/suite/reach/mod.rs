//! The reachability engine.

pub mod corpus;
