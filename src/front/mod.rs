//! From a user's files to a network and its questions. Every verdict trusts this reading.

mod data;
pub mod fsp;
pub mod load;
pub mod log;
pub mod net;
pub mod pnml;
pub mod property;
mod question;
pub mod source;
pub mod spec;
mod syntax;

pub use question::Question;
