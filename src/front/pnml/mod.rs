//! Place/transition nets in PNML, and the Model Checking Contest's formula files.

mod arithmetic;
mod assemble;
mod document;
mod formula;
mod names;
mod page;
mod parts;
mod phrase;
mod query;
mod sorts;
mod symmetric;
mod tapaal;
#[cfg(test)]
mod tests;
mod xml;

pub use xml::decode;

use crate::front::Question;
use crate::front::net::coloured::ColouredNet;
use crate::front::net::{Net, Node};
use crate::front::source::Diagnostic;

/// Reads a PNML document. `target` is the id of the net to take, needed if there are several.
///
/// Where there is a coloured net, the plain one has only its nodes.
pub fn read(file: &str, text: &str, target: Option<&str>) -> Result<(Net, Option<ColouredNet>), Diagnostic> {
    let locate = |fault: xml::Fault| fault.locate(file, text);
    let parts = document::read(text, target).map_err(locate)?;
    let net = assemble::net(&parts).map_err(locate)?;
    let coloured = parts.has_colours().then(|| symmetric::read(&parts, &net)).transpose().map_err(locate)?;
    Ok((Net { warnings: parts.warnings.into_iter().map(locate).collect(), ..net }, coloured))
}

/// Reads a contest formula file: one check for each property, named by its id.
pub fn formulas(file: &str, text: &str, net: &Net) -> Result<Vec<Question>, Diagnostic> {
    formula::read(text, net)
        .and_then(|properties| query::checks(properties, net, file, text))
        .map_err(|fault| fault.locate(file, text))
}

/// The ids in a contest formula file, which can be read without the net.
pub fn formula_ids(text: &str) -> Option<Vec<String>> {
    formula::ids(text).ok()
}
