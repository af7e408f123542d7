//! Checks concurrent designs with flow equations and exact proofs.

pub mod batch;

pub mod draw;

pub mod evidence;

pub mod model;

pub mod pnml;

pub mod portfolio;

pub mod proof;

pub mod reach;

pub mod replay;

pub mod report;

pub mod schedule;

pub mod source;

pub mod trace;
