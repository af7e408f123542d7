//! Every integration test, in one binary to keep builds short.

mod manual;

mod schedule;

pub mod support;
