//! Reactions: the actions that their labels stand for, and what they do inside a product.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::labels::Labels;
use super::machine::{Action, ERROR, Tag};
use super::part::Part;
use super::scope::Scope;
use super::terms::Terms;
use crate::front::source::{Diagnostic, Span};

/// Gives each reaction the actions of these parts that its label begins.
pub fn connect(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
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

pub fn two_reactions(state: &str, event: &str, at: &Span) -> Diagnostic {
    let error = at.error(format!("`{state}` has two different reactions to `{event}`"));
    error.hint("a reaction matches every action that begins with its label")
}

/// Each of a part's reactions, with each of its own actions that it matches, by position.
pub fn own_matches(part: &Part, labels: &Labels) -> FxHashSet<(u32, u32)> {
    let reactions = part.reactions().map(|(position, action)| (action, position)).into_group_map();
    let mut matches = FxHashSet::default();
    for (position, action) in part.alphabet().take_while(|_| !reactions.is_empty()) {
        let stems = labels.prefixes(action.label).filter_map(|label| reactions.get(&Action { label, ..action }));
        matches.extend(stems.flatten().map(|&reaction| (reaction, position)));
    }
    matches
}

/// The reactions of the members of a product.
#[derive(Default)]
pub struct Reactions {
    /// Each label that a member reacts to, with the tag of one such reaction.
    pub labels: Vec<Action>,
    /// By label, the members that react to it, each with its next state by its present one.
    moves: FxHashMap<Action, FxHashMap<usize, FxHashMap<u32, u32>>>,
}

impl Reactions {
    /// The parts are closed.
    pub fn new(parts: &[Part], terms: &Terms, scope: &mut Scope, at: &Span) -> Compiled<Self> {
        let mut all = Self::default();
        for (slot, part) in parts.iter().enumerate().filter(|(_, part)| part.reactions().next().is_some()) {
            for (edge, action, tag) in part.tagged_edges(scope, at)? {
                let Some(written) = tag.reaction().map(|reaction| &terms.reactions[reaction]) else { continue };
                if edge.to == ERROR {
                    let error = written.error(format!(
                        "inside `{}`, which is one automaton, nothing can react by going to ERROR",
                        at.text()
                    ));
                    return Err(error.hint("go to a state such as `BAD = STOP`, and check `always at(BAD) == 0`"));
                }
                let members = all.moves.entry(action).or_insert_with(|| {
                    all.labels.push(action.tagged(tag));
                    FxHashMap::default()
                });
                if members.entry(slot).or_default().insert(edge.from, edge.to).is_some_and(|other| other != edge.to) {
                    let process = scope.labels.spelling(part.machine.title.name);
                    return Err(two_reactions(process, &scope.labels.text(action.label), written));
                }
            }
        }
        Ok(all)
    }

    /// Moves the members that react to the action in `source`, but for those that take it.
    pub fn apply(&self, action: Action, source: &[u32], takers: &[usize], target: &mut [u32], labels: &Labels) {
        for label in labels.prefixes(action.label).take_while(|_| !self.labels.is_empty()) {
            for (&slot, moves) in self.moves.get(&Action { label, ..action.tagged(Tag::NONE) }).into_iter().flatten() {
                if let Some(&to) = moves.get(&source[slot]).filter(|_| !takers.contains(&slot)) {
                    target[slot] = to;
                }
            }
        }
    }
}
