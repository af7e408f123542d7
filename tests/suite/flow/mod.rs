//! The flow engine and its certificates, through the command.

mod answers;
mod certificates;
