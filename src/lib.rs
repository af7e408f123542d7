//! Checks concurrent designs with flow equations and exact proofs.

pub mod batch;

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

pub mod replay;

pub mod report;

pub mod schedule;

pub mod solver;

pub mod source;

pub mod trace;

pub mod walk;
