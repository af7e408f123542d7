//! A counter's label stands for every action that begins with it, among the processes that it meets.
//!
//! Once a label has been found to begin longer ones, it is no action itself. It stays in the part's
//! table, at a position past the alphabet, so that it is renamed with the rest and can meet more.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::machine::{Action, number};
use super::part::Part;
use super::scope::Scope;
use crate::front::source::Span;

/// Gives each counter the actions of the other parts that its labels begin.
pub fn connect(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
    if !parts.iter().any(Part::is_counter) {
        return Ok(());
    }
    let mut stems = FxHashMap::<Action, Vec<(usize, u32)>>::default();
    let (mut own, mut performed) = (FxHashSet::default(), Vec::new());
    for (slot, part) in parts.iter().enumerate() {
        scope.spend(4 * part.actions.len(), at)?;
        if !part.is_counter() {
            performed.extend(part.actions.iter().filter(|_| !part.machine.property).map(|&(_, action)| action));
            continue;
        }
        let size = number(part.machine.alphabet.len());
        for &(position, action) in &part.actions {
            stems.entry(action).or_default().push((slot, position % size));
            if position < size {
                own.insert((slot, action));
            }
        }
    }
    let (mut extended, mut exact) = (FxHashSet::default(), FxHashSet::default());
    for action in performed.into_iter().unique() {
        // The longest label of each counter decides.
        for stem in scope.labels.prefixes(action.label).map(|label| Action { label, ..action }) {
            for &(slot, position) in stems.get(&stem).into_iter().flatten() {
                if stem == action { &mut exact } else { &mut extended }.insert(stem);
                if own.insert((slot, action)) {
                    parts[slot].actions.push((position, action));
                }
            }
        }
    }
    for part in parts.iter_mut().filter(|part| part.is_counter()) {
        let size = number(part.machine.alphabet.len());
        for (position, action) in &mut part.actions {
            if *position < size && extended.contains(action) && !exact.contains(action) {
                *position += size;
            }
        }
    }
    Ok(())
}

/// Connects parts that will meet no others, and drops the labels that are no actions.
pub fn close(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
    connect(parts, scope, at)?;
    for part in parts.iter_mut().filter(|part| part.is_counter()) {
        part.actions.retain(|&(position, _)| (position as usize) < part.machine.alphabet.len());
    }
    Ok(())
}
