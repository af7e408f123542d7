//! The labels of channels, counters and reactions stand for longer actions. Parts find those among each other
//! before any are renamed or hidden, so that the link outlasts the new name.

use super::labels::Label;
use super::part::Part;
use super::scope::Scope;
use super::{Compiled, channels, counters, reactions};
use crate::front::source::Span;

/// `named` are the labels that are about to be renamed or hidden.
pub fn connect(parts: &mut [Part], named: &[Label], scope: &mut Scope, at: &Span) -> Compiled<()> {
    channels::connect(parts, named, scope, at)?;
    counters::connect(parts, scope, at)?;
    reactions::connect(parts, scope, at)
}

/// Connects parts that will meet no others, and drops the labels of counters that are no actions.
pub fn close(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
    connect(parts, &[], scope, at)?;
    for part in parts.iter_mut().filter(|part| part.is_counter()) {
        part.actions = part.alphabet().collect();
    }
    Ok(())
}
