//! Every integration test, in one binary to keep builds short.

mod manual;

pub mod random;

mod reach;

mod schedule;

pub mod support;
