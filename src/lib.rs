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

mod batch;
mod certificates;
mod design;
mod fsp;
mod programs;
mod property;
mod report;

// These are reachable for the binary, the tests and the benchmarks, and change freely.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod draw;
#[doc(hidden)]
pub mod encode;
#[doc(hidden)]
pub mod evidence;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod flow;
#[doc(hidden)]
pub mod ilp;
#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod pnml;
#[doc(hidden)]
pub mod portfolio;
#[doc(hidden)]
pub mod proof;
#[doc(hidden)]
pub mod reach;
#[doc(hidden)]
pub mod reduce;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod solver;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod trace;
#[doc(hidden)]
pub mod walk;

#[doc(inline)]
pub use self::{
    certificates::{Verification, verify},
    design::{Design, Questions},
    evidence::{Evidence, Value, Verdict},
    export::Format as ProgramFormat,
    flow::{Refinement, Settings},
    input::Selection,
    portfolio::{Engine, OnProgress, Options, Progress},
    programs::{Export, Program, Stage},
    reach::Stopped,
    report::{Answer, Exploration, Format, Report},
    source::{Diagnostic, Severity, Source, Span},
};
