//! Every integration test, in one binary to keep builds short.

mod batches;
mod bridges;
mod browser;
mod commands;
mod exports;
mod flow;
mod front_end;
mod layout;
mod manual;
mod nets;
mod pictures;
mod reach;
mod recipes;
mod support;
mod traces;
mod typed_traces;
