//! Coverability problems in mist's `.spec` format: counters, rules, a set of initial markings and targets.

mod lexer;
mod parser;
#[cfg(test)]
mod tests;

use crate::front::net::Net;
use crate::front::source::{Diagnostic, Source};

/// Whether the text begins as a `.spec` file does, and as no FSP model can.
pub fn is_spec(source: &Source) -> bool {
    lexer::Lexer::new(source).token == "vars"
}

/// A variable is a place, and the rules are the transitions `r1`, `r2` and so on.
pub fn read(source: &Source) -> Result<Net, Diagnostic> {
    let (network, targets) = parser::read(source)?;
    Ok(Net { targets: Some(targets), ..Net::new("spec".into(), network) })
}
