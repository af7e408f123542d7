//! The names that reports give to automata and their states.

use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Compiled;
use super::labels::{Label, Labels};
use super::machine::{MERGED, Machine, Origin, StateName, number};
use super::part::{NAMED_SHARERS, Part};
use super::scope::Scope;
use crate::front::source::Span;

/// A product of more parts than this numbers its states instead of listing theirs.
const LISTED_MEMBERS: usize = 6;

/// Counts the room that a name takes.
pub fn spelled(name: String, scope: &mut Scope, at: &Span) -> Compiled<String> {
    scope.spend(8 + name.len() / 4, at).map(|()| name)
}

/// `p.0:PHIL(0)` or `{a,b}::LOCK`.
pub fn part_names(parts: &[Part], scope: &mut Scope, at: &Span) -> Compiled<Vec<String>> {
    let name = |part: &Part| {
        let (labels, mut name) = (&scope.labels, String::with_capacity(32));
        if part.prefix != Label::EMPTY {
            labels.write(&mut name, part.prefix);
            name.push(':');
        }
        for (position, &sharer) in part.sharers.iter().enumerate() {
            name.push(if position == 0 { '{' } else { ',' });
            if position < NAMED_SHARERS { labels.write(&mut name, sharer) } else { name.push_str("..") }
        }
        name.push_str(if part.sharers.is_empty() { "" } else { "}::" });
        part.machine.title.write(&mut name, labels);
        spelled(name, scope, at)
    };
    parts.iter().map(name).collect::<Compiled<_>>().map(made_distinct)
}

/// Puts `#2`, `#3` and so on after repeated names.
fn made_distinct(mut names: Vec<String>) -> Vec<String> {
    let mut seen = FxHashMap::with_capacity_and_hasher(names.len(), <_>::default());
    let ordinals =
        names.iter().map(|name| *seen.entry(name).and_modify(|count| *count += 1).or_insert(1)).collect_vec();
    for (name, ordinal) in names.iter_mut().zip(ordinals).filter(|&(_, ordinal): &(_, usize)| ordinal > 1) {
        write!(name, "#{ordinal}").expect("a string takes any text");
    }
    names
}

/// Lets instances with the same states share their names.
#[derive(Default)]
pub struct StateNames<'m> {
    written: FxHashMap<&'m [StateName], Arc<[String]>>,
    built: FxHashMap<*const Machine, Arc<[String]>>,
}

impl<'m> StateNames<'m> {
    pub fn of(&mut self, machine: &'m Machine, scope: &mut Scope, at: &Span) -> Compiled<Arc<[String]>> {
        fn cached<K>(
            entry: Entry<K, Arc<[String]>>,
            machine: &Machine,
            scope: &mut Scope,
            at: &Span,
        ) -> Compiled<Arc<[String]>> {
            match entry {
                Entry::Occupied(known) => Ok(known.get().clone()),
                Entry::Vacant(room) => {
                    let names =
                        (0..machine.size).map(|state| spelled(state_name(machine, state, &scope.labels), scope, at));
                    Ok(room.insert(made_distinct(names.collect::<Compiled<_>>()?).into()).clone())
                }
            }
        }
        match &machine.origin {
            Origin::Written { names, .. } => cached(self.written.entry(names), machine, scope, at),
            _ => cached(self.built.entry(machine), machine, scope, at),
        }
    }
}

/// `L[2]`, `EAT after left.put`, or `(IDLE, BUSY)` in a product.
fn state_name(machine: &Machine, state: usize, labels: &Labels) -> String {
    match &machine.origin {
        Origin::Written { names, .. } => {
            let StateName { local, after } = names[state];
            let mut name = labels.state_text(local);
            if after != Label::EMPTY {
                name.push_str(" after ");
                labels.write(&mut name, after);
            }
            name
        }
        _ if machine.ends == [number(state)] => "END".into(),
        Origin::Product { members, tuples, .. }
            if members.len() <= LISTED_MEMBERS
                && tuples[state * members.len()..][..members.len()].iter().all(|&own| own < MERGED)
                && members.iter().all(|(_, inner)| !matches!(inner.origin, Origin::Product { .. })) =>
        {
            let own = members.iter().zip(&tuples[state * members.len()..]);
            format!("({})", own.map(|((_, inner), &state)| state_name(inner, state as usize, labels)).join(", "))
        }
        Origin::Counter { .. } => state.to_string(),
        _ => format!("Q{state}"),
    }
}
