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

pub mod batch;

#[doc(hidden)]
pub mod cli;

mod certificates;

mod design;

pub mod draw;

pub mod encode;

pub mod evidence;

pub mod export;

pub mod flow;

mod fsp;

pub mod ilp;

pub mod input;

pub mod model;

pub mod pnml;

pub mod portfolio;

pub mod proof;

mod property;

pub mod reach;

pub mod reduce;

pub mod replay;

pub mod report;

pub mod schedule;

pub mod solver;

pub mod source;

pub mod trace;

pub mod walk;
pub use certificates::{Verification, verify};
pub use design::{Design, Questions};
pub use evidence::{Evidence, Value, Verdict};
pub use flow::{Refinement, Settings};
pub use input::Selection;
pub use portfolio::{Engine, Options, Progress};
pub use reach::Stopped;
pub use report::{Answer, Exploration, Format, Report};
pub use source::{Diagnostic, Severity, Source, Span};
