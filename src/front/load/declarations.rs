//! Reads a file, in which FSP and the property language may be mixed.

use itertools::Either;

use crate::front::fsp::syntax::tree::Declaration;
use crate::front::property::Statement;
use crate::front::source::{Diagnostic, Source};
use crate::front::syntax::labels::Labels;
use crate::front::syntax::{self, Builder, Rule};

/// In the order of the text. A `constraint` gives one of each kind: its process and its formula.
pub fn parse(source: &Source, labels: &mut Labels) -> Result<Vec<Either<Declaration, Statement>>, Diagnostic> {
    let (mut builder, mut parsed) = (Builder::new(source, labels), Vec::new());
    for node in syntax::parse(Rule::file, source)?.all(Rule::declaration) {
        parsed.extend(builder.fsp_declaration(&node.children[0])?.map(Either::Left));
        parsed.extend(builder.statement(&node.children[0])?.map(Either::Right));
    }
    Ok(parsed)
}
