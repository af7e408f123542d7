//! The labels of channels, counters and reactions stand for longer actions. Parts find those among each other
//! before any are renamed or hidden, so that the link outlasts the new name.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::labels::Label;
use super::machine::Action;
use super::part::Part;
use super::scope::Scope;
use super::{Compiled, channels, counters};
use crate::front::source::Span;

/// `named` are the labels that are about to be renamed or hidden.
pub fn connect(parts: &mut [Part], named: &[Label], scope: &mut Scope, at: &Span) -> Compiled<()> {
    channels::connect(parts, named, scope, at)?;
    counters::connect(parts, scope, at)?;
    connect_reactions(parts, scope, at)
}

/// Connects parts that will meet no others, and drops the labels of counters that are no actions.
pub fn close(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
    connect(parts, &[], scope, at)?;
    for part in parts.iter_mut().filter(|part| part.is_counter()) {
        part.actions = part.alphabet().collect();
    }
    Ok(())
}

fn connect_reactions(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
    let (mut stems, mut known) = (FxHashMap::<Action, Vec<(usize, u32)>>::default(), FxHashSet::default());
    for (slot, part) in parts.iter().enumerate() {
        for (position, action) in part.reactions() {
            stems.entry(action).or_default().push((slot, position));
            known.insert((slot, position, action));
        }
    }
    if stems.is_empty() {
        return Ok(());
    }
    for action in parts.iter().flat_map(Part::alphabet).map(|(_, action)| action).unique().collect_vec() {
        let mut work = 4;
        for label in scope.labels.prefixes(action.label).skip(1) {
            for &(slot, position) in stems.get(&Action { label, ..action }).into_iter().flatten() {
                work += 8;
                if known.insert((slot, position, action)) {
                    parts[slot].actions.push((position, action));
                }
            }
        }
        scope.spend(work, at)?;
    }
    for part in parts.iter_mut().filter(|part| part.is_automaton()) {
        part.actions.sort_by_key(|&(position, _)| position);
    }
    Ok(())
}
