//! Checks concurrent designs with flow equations and exact proofs.
//!
//! A [`Design`] is an FSP model or a Petri net. Ask it [`Questions`] and read the [`Report`]:
//!
//! ```
//! use quipu::{Design, Evidence, Options, Questions, Selection, Value, Verdict};
//!
//! let link = "LINK = (send -> (recv -> LINK | drop -> LINK)).
//!             check NoPhantom = always count(recv) <= count(send)
//!             check NoLoss = always count(drop) == 0
//!             bound InFlight = max count(send) - count(recv) - count(drop)";
//! let design = Design::parse("link", link, &Selection::default())?;
//! let report = design.check(&Questions::default(), &Options::default())?;
//!
//! assert_eq!(report.answer("NoPhantom").unwrap().verdict(), Verdict::Holds);
//! assert_eq!(report.answer("InFlight").unwrap().value(), Some(Value::Exact(1)));
//!
//! let loss = report.answer("NoLoss").unwrap();
//! assert_eq!((loss.verdict(), loss.evidence()), (Verdict::Violated, Some(Evidence::Trace)));
//! assert!(loss.traces().next().unwrap().ends_with("send drop"));
//! println!("{report}");
//! # Ok::<(), quipu::Diagnostic>(())
//! ```
//!
//! The library never prints or exits. Bad input gives a [`Diagnostic`], and a limit that is reached
//! gives [`Verdict::Unknown`].

#![warn(missing_docs)]

mod api;
mod cli;
mod engine;
mod front;
mod kernel;
mod model;
mod output;
mod portfolio;
#[cfg(test)]
mod testing;

/// Runs the `quipu` command. Unlike the rest of the library, it prints and exits.
pub use self::cli::main as run_command;
pub use self::{
    api::{Criterion, Design, Export, Program, Questions, Stage, Verification, verify},
    engine::flow::{Refinement, Settings},
    engine::{Evidence, Stopped, Value, Verdict},
    front::load::Selection,
    front::source::{Diagnostic, Severity, Source, Span},
    output::export::Format as ProgramFormat,
    output::report::{
        Answer, Case, CaseStatus, Conformance, Coverage, Exploration, Format, Goal, GoalStatus, Misfit, Report,
    },
    portfolio::{Engine, OnProgress, Options, Progress},
};
