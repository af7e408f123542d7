//! The command line: the only code that prints or exits.

mod arguments;
mod batch;
mod check;
mod compare;
mod conform;
mod cover;
mod draw;
mod explore;
mod export;
mod files;
mod process;
mod replay;
mod session;
mod solve;
mod solvers;
mod status;
mod terminal;
mod verify;

use std::time::Instant;

use clap::{CommandFactory, Parser, Subcommand};

use self::status::{Failure, Status};
use crate::front::source::Diagnostic;

const EXIT_STATUS: &str = "Exit status: 0 all hold; 1 something is violated; 3 nothing is violated but something is \
                           unknown; 2 bad input.";

/// Checks concurrent designs with flow equations and exact proofs
#[derive(Parser)]
#[command(name = "quipu", version, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Decide properties of a model
    #[command(after_help = EXIT_STATUS)]
    Check(check::Arguments),
    /// Count a model's states and transitions
    Explore(explore::Arguments),
    /// Write the integer programs for other solvers, or the model as a net
    Export(export::Arguments),
    /// Run several engines and solvers over many models; one CSV and a summary
    #[command(after_help = compare::EXIT_STATUS)]
    Compare(compare::Arguments),
    /// Join the results of a batch's shards, making sure that each row is there once
    #[command(after_help = compare::EXIT_STATUS)]
    Merge(compare::MergeArguments),
    #[command(hide = true)]
    Solve(solve::Arguments),
    /// Re-check a saved proof without any solver
    #[command(after_help = "Exit status: 0 it proves its claim; 1 it does not; 3 a limit was reached; 2 bad input.")]
    Verify(verify::Arguments),
    /// Run a trace step by step
    #[command(after_help = "Exit status: 0 the trace is a run; 1 it is not; 3 unknown; 2 bad input.")]
    Replay(replay::Arguments),
    /// Find a few runs that cover every event, arc or state, as tests
    #[command(after_help = "Exit status: 0 every goal is covered or unreachable; 3 one is unknown; 2 bad input.")]
    Cover(cover::Arguments),
    /// Check that the runs recorded in a log are runs of the model
    #[command(after_help = "Exit status: 0 every case fits; 1 one does not; 3 unknown; 2 bad input.")]
    Conform(conform::Arguments),
    /// Draw the automata or the net, as SVG or DOT
    Draw(draw::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, of quipu or of one command
    Man { command: Option<String> },
}

/// Runs the command that the process was started with, and exits.
pub fn main() -> ! {
    let started = Instant::now();
    let status = match run(Arguments::parse().command, started) {
        Ok(status) => status,
        Err(Failure::Errors(errors)) => {
            terminal::diagnose(&errors);
            Status::BadInput
        }
        Err(Failure::Stopped(cause)) => {
            terminal::remark(format!("unknown: {cause}"));
            Status::Unknown
        }
    };
    // An abandoned solver may still be at work, so the destructors of its C++ statics must not run.
    signal_hook::low_level::exit(status as i32)
}

fn run(command: Command, started: Instant) -> Result<Status, Failure> {
    match command {
        Command::Check(arguments) => check::run(arguments, started),
        Command::Explore(arguments) => explore::run(arguments, started),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Merge(arguments) => compare::merge(arguments),
        Command::Solve(arguments) => solve::run(arguments, started),
        Command::Export(arguments) => export::run(arguments, started),
        Command::Verify(arguments) => verify::run(arguments, started),
        Command::Replay(arguments) => replay::run(arguments, started),
        Command::Cover(arguments) => cover::run(arguments, started),
        Command::Conform(arguments) => conform::run(arguments, started),
        Command::Draw(arguments) => draw::run(arguments, started),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "quipu", &mut script);
            terminal::print(|out| out.write_all(&script))?;
            Ok(Status::Holds)
        }
        Command::Man { command } => manual_page(command.as_deref()),
    }
}

fn manual_page(name: Option<&str>) -> Result<Status, Failure> {
    let mut root = Arguments::command().disable_help_subcommand(true);
    root.build();
    let command = match name {
        None => &root,
        Some(name) => root.find_subcommand(name).ok_or_else(|| {
            Diagnostic::error(format!("no command is named `{name}`"))
                .suggest(name, root.get_subcommands().map(clap::Command::get_name))
        })?,
    };
    terminal::print(|out| clap_mangen::Man::new(command.clone()).render(out))?;
    Ok(Status::Holds)
}
