//! Finds the local states and counters that `at` and `tokens` name.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::Compiled;
use super::labels::{Index, Label, Labels, Value, Word};
use super::machine::{ERROR, LocalName, MERGED, Machine, Origin};
use super::part::Part;
use super::scope::{Bindings, Scope};
use super::syntax::tree::{Pattern, Piece, Set};
use crate::front::source::{Diagnostic, Span};
use crate::model::{PlaceId, merge_terms};

/// A counter, an automaton or a channel of the network.
#[derive(Debug)]
pub struct Member {
    pub prefix: Label,
    pub machine: Arc<Machine>,
    pub first_place: PlaceId,
    /// A channel's length, as weighted places.
    pub length: Vec<(PlaceId, i64)>,
}

impl Member {
    pub fn new(part: &Part, first_place: PlaceId) -> Self {
        Self { prefix: part.prefix, machine: part.machine.clone(), first_place, length: Vec::new() }
    }
}

/// A process or counter as it was written, which may now be one part of a product.
#[derive(Debug)]
struct Instance {
    prefix: Label,
    machine: Arc<Machine>,
    first_place: PlaceId,
    length: Vec<(PlaceId, i64)>,
    /// Inside a product: the instance's own state in each state of the whole.
    projection: Option<Vec<u32>>,
    /// It is in a product that leaves all its states when another member fails.
    fails_with_others: bool,
}

/// The local names that have been counted, and whether the network could not count them exactly.
#[derive(Clone, Debug, Default)]
pub struct Counted {
    pub names: BTreeSet<Word>,
    pub is_inexact: bool,
}

/// An instance, with one of its names unless it is a counter or a channel.
type Match = (usize, Option<LocalName>);

#[derive(Debug)]
pub struct PlaceNames {
    instances: Vec<Instance>,
    by_prefix: Index<usize>,
    /// Under a label made of the process's name and arguments.
    by_title: Index<usize>,
    /// The instances in which some states have lost their names.
    buried: Vec<(usize, Vec<(Word, Word)>)>,
}

/// `PHIL(0)` as the label `PHIL.0`.
fn title_label(name: Word, arguments: &[Value], labels: &mut Labels) -> Label {
    arguments.iter().fold(labels.of_word(name), |label, &value| labels.extend(label, value))
}

impl PlaceNames {
    pub fn new(members: &[Member], labels: &mut Labels) -> Self {
        let whole = |member: &Member| Instance {
            prefix: member.prefix,
            machine: member.machine.clone(),
            first_place: member.first_place,
            length: member.length.clone(),
            projection: None,
            fails_with_others: false,
        };
        let (mut instances, mut buried) = (members.iter().map(whole).collect_vec(), Vec::new());
        let mut next = 0;
        while let Some(outer) = instances.get(next) {
            let mut inner = Vec::new();
            match &outer.machine.origin {
                Origin::Product { members, tuples, hides_failures } => {
                    for (slot, (prefix, machine)) in members.iter().enumerate() {
                        let own = |state: u32| {
                            if state >= MERGED { state } else { tuples[state as usize * members.len() + slot] }
                        };
                        let projection = match &outer.projection {
                            Some(states) => states.iter().copied().map(own).collect(),
                            None => (0..outer.machine.size as u32).map(own).collect(),
                        };
                        let (prefix, machine) = (labels.join(outer.prefix, *prefix), machine.clone());
                        inner.push(Instance {
                            prefix,
                            machine,
                            first_place: outer.first_place,
                            length: Vec::new(),
                            projection: Some(projection),
                            fails_with_others: *hides_failures || outer.fails_with_others,
                        });
                    }
                }
                _ if !outer.machine.buried.is_empty() => buried.push((next, outer.machine.buried.clone())),
                _ => {}
            }
            instances.extend(inner);
            next += 1;
        }
        let title =
            |Instance { machine, .. }: &Instance| title_label(machine.title.name, &machine.title.arguments, labels);
        let by_title = instances.iter().map(title).zip(0..).collect();
        Self {
            by_prefix: instances.iter().map(|instance| instance.prefix).zip(0..).collect(),
            by_title,
            instances,
            buried,
        }
    }

    /// The number of processes in any of these states, plus the values of these counters.
    pub fn count(
        &self,
        patterns: &[Pattern],
        bindings: &Bindings,
        scope: &mut Scope,
        counted: &mut Counted,
    ) -> Compiled<Vec<(PlaceId, i64)>> {
        let mut found = Vec::new();
        for pattern in patterns {
            self.find(&pattern.pieces, &pattern.span, bindings, scope, &mut found)?;
        }
        found.sort_unstable();
        found.dedup();
        let mut terms = Vec::new();
        for matches in found.chunk_by(|a, b| a.0 == b.0) {
            let instance = &self.instances[matches[0].0];
            let locals = matches.iter().filter_map(|&(_, local)| local).collect_vec();
            counted.names.extend(locals.iter().filter_map(|local| scope.labels.words(local.name).last()));
            scope.spend(4 * locals.len() + instance.projection.as_ref().map_or(0, Vec::len), &patterns[0].span)?;
            counted.is_inexact |= !instance.add_terms(locals, &mut terms);
        }
        merge_terms(&mut terms);
        Ok(terms)
    }

    /// Reads `prefix.PROCESS(arguments).STATE[indices]`, of which only the state is needed.
    fn find(
        &self,
        pieces: &[Piece],
        span: &Span,
        bindings: &Bindings,
        scope: &mut Scope,
        found: &mut Vec<Match>,
    ) -> Compiled<()> {
        if let [owner @ .., Piece::Set(Set::Listed(alternatives))] = pieces {
            for one in alternatives {
                self.find(&[owner, &one.pieces].concat(), span, bindings, scope, found)?;
            }
            return Ok(());
        }
        let named = |piece: &Piece| match piece {
            Piece::Set(Set::Named(name)) | Piece::Call(name, _) => Some(name.word),
            _ => None,
        };
        let Some((position, local)) = pieces.iter().enumerate().rev().find_map(|(at, piece)| Some((at, named(piece)?)))
        else {
            let error = span.error("this names no local state or counter");
            return Err(error.hint("write `EAT`, `PHIL.EAT` or `p[0].EAT`; states begin with a capital letter"));
        };
        // A counter with arguments is its own process.
        let before = &pieces[..position + usize::from(matches!(pieces[position], Piece::Call(..)))];
        let process = before.last().and_then(named).filter(|&word| !scope.is_set(word));
        let owner = &before[..before.len() - usize::from(process.is_some())];
        for (prefix, bindings) in scope.expand_from(Label::EMPTY, owner, span, bindings)? {
            let arguments = match before.last() {
                Some(Piece::Call(_, arguments)) if process.is_some() => scope.values(arguments, &bindings)?,
                _ => Default::default(),
            };
            let title = process.map(|name| title_label(name, &arguments, &mut scope.labels));
            self.refuse_buried(prefix, process, local, span, &scope.labels)?;
            let candidates = self.candidates(prefix, title, &mut scope.labels);
            for (state, _) in scope.family(local, &pieces[position + 1..], span, &bindings)? {
                scope.spend(candidates.len(), span)?;
                let before = found.len();
                for &one in &candidates {
                    let own = self.instances[one].matches(state, scope, span)?;
                    found.extend(own.into_iter().map(|local| (one, local)));
                }
                if found.len() == before {
                    let error = self.missing(state, &candidates, span, &scope.labels);
                    let is_plain = scope.dynamic(local, &bindings).is_some();
                    return Err(if is_plain {
                        error.hint("a variable or a parameter is read by its name alone")
                    } else {
                        error
                    });
                }
            }
        }
        Ok(())
    }

    fn candidates(&self, prefix: Label, title: Option<Label>, labels: &mut Labels) -> Vec<usize> {
        match (prefix, title) {
            (Label::EMPTY, None) => (0..self.instances.len()).collect(),
            (Label::EMPTY, Some(title)) => self.by_title.under(title, labels),
            (_, None) => self.by_prefix.under(prefix, labels),
            (_, Some(title)) => {
                let mut found = self.by_prefix.under(prefix, labels);
                found.retain(|&one| {
                    let own = &self.instances[one].machine.title;
                    title == labels.of_word(own.name) || title == title_label(own.name, &own.arguments, labels)
                });
                found
            }
        }
    }

    /// Leaving such a process out of the count would give a wrong number.
    fn refuse_buried(
        &self,
        prefix: Label,
        process: Option<Word>,
        local: Word,
        span: &Span,
        labels: &Labels,
    ) -> Compiled<()> {
        let begins = |label, start| start == Label::EMPTY || labels.prefixes(label).contains(&start);
        for (instance, names) in &self.buried {
            let Instance { prefix: own, machine, .. } = &self.instances[*instance];
            let is_meant =
                |owner: Word| process.is_none_or(|process| process == owner || process == machine.title.name);
            if (begins(*own, prefix) || begins(prefix, *own))
                && names.iter().any(|&(owner, name)| name == local && is_meant(owner))
            {
                let (local, host) = (labels.spelling(local), labels.spelling(machine.title.name));
                let error = span.error(format!("`{local}` lost its name when `{host}` was built or reduced"));
                return Err(error.hint("count events instead, or take away `minimal` or `deterministic`"));
            }
        }
        Ok(())
    }

    fn missing(&self, state: Label, candidates: &[usize], span: &Span, labels: &Labels) -> Diagnostic {
        if candidates.is_empty() {
            return span.error("no process of the target has this label or name");
        }
        let locals = candidates.iter().flat_map(|&one| match &self.instances[one].machine.origin {
            Origin::Written { locals, .. } => locals.as_slice(),
            _ => &[],
        });
        let counters = candidates.iter().map(|&one| labels.spelling(self.instances[one].machine.title.name).into());
        let known = locals.map(|local| local.name).unique().map(|local| labels.state_text(local)).chain(counters);
        let name = labels.state_text(state);
        let error = span.error(format!("there is no local state or counter `{name}` here"));
        error.hint("a name that stands for ERROR is no state; `error_free` asks about that").suggest(&name, known)
    }
}

impl Instance {
    /// Its local state of this name, or else every index of it; or itself, if it is a counter of this name.
    fn matches(&self, name: Label, scope: &mut Scope, at: &Span) -> Compiled<Vec<Option<LocalName>>> {
        let locals = match &self.machine.origin {
            Origin::Written { locals, .. } => locals,
            Origin::Counter { .. } | Origin::Channel { .. }
                if name == scope.labels.of_word(self.machine.title.name) =>
            {
                return Ok(vec![None]);
            }
            _ => return Ok(Vec::new()),
        };
        let from = &locals[locals.partition_point(|local| local.name < name)..];
        let exact = from.iter().take_while(|local| local.name == name).copied().map(Some).collect_vec();
        if !exact.is_empty() {
            return Ok(exact);
        }
        scope.spend(locals.len(), at)?;
        Ok(locals.iter().filter(|local| scope.labels.prefixes(local.name).contains(&name)).copied().map(Some).collect())
    }

    /// Adds what it counts for in each place. Returns false if the places do not tell.
    fn add_terms(&self, mut locals: Vec<LocalName>, terms: &mut Vec<(PlaceId, i64)>) -> bool {
        if matches!(self.machine.origin, Origin::Channel { .. }) {
            terms.extend(&self.length);
            return true;
        }
        let is_counter = locals.is_empty();
        locals.retain(|local| local.state != ERROR);
        locals.sort_unstable_by_key(|local| local.state);
        let by_state = || locals.chunk_by(|a, b| a.state == b.state);
        let covers_all_ways =
            by_state().all(|same| same.iter().map(|local| local.ways.0).sum::<u32>() >= same[0].ways.1);
        let states = by_state().map(|same| same[0].state).collect_vec();
        let place = |state| PlaceId(self.first_place.0 + state);
        let Some(projection) = &self.projection else {
            terms.extend(if is_counter { vec![0] } else { states }.into_iter().map(|state| (place(state), 1)));
            return covers_all_ways;
        };
        for (whole, &own) in (0..).zip(projection).filter(|&(_, &own)| own < MERGED) {
            if is_counter {
                terms.push((place(whole), own.into()));
            } else if states.binary_search(&own).is_ok() {
                terms.push((place(whole), 1));
            }
        }
        covers_all_ways && !self.fails_with_others && !projection.contains(&MERGED)
    }
}
