//! Random texts, read by quipu and by an interpreter that shares no code with it.
//!
//! A certificate guards the solver, and replay guards a trace, but both trust the reading of the text. These tests
//! guard that. `runner` lists the variables that choose the number of texts, the seed and the engine.

mod bridges;
mod generate;
mod kept;
mod metamorphic;
mod print;
mod reference;
mod runner;
mod syntax;
mod verdicts;
