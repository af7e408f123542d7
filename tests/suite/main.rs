//! Every integration test, in one binary to keep builds short.

mod batches;

mod browser;

mod commands;

mod front_end;

mod manual;

mod nets;

mod pictures;

pub mod random;

mod reach;

mod recipes;

mod schedule;

pub mod support;

mod typed_traces;
