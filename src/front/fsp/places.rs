//! Finds the local states and counters that `at` and `tokens` name.

use std::sync::Arc;

use itertools::Itertools;

use crate::front::fsp::Member;
use crate::front::fsp::labels::{Index, Label, Labels, Value, Word, exactly};
use crate::front::fsp::machine::{ERROR, Machine, Origin};
use crate::front::fsp::scope::{Bindings, Scope};
use crate::front::fsp::syntax::tree::{Piece, Set};
use crate::front::source::{Diagnostic, Span};
use crate::model::PlaceId;

type Lowered<T> = Result<T, Diagnostic>;

/// A process or counter as it was written, which may now be one part of a product.
#[derive(Debug)]
struct Instance {
    prefix: Label,
    machine: Arc<Machine>,
    first_place: PlaceId,
    /// Inside a product: the instance's own state in each state of the whole.
    projection: Option<Vec<u32>>,
}

#[derive(Debug)]
pub struct Roster {
    instances: Vec<Instance>,
    by_prefix: Index<usize>,
    /// Under a label made of the process's name and arguments.
    by_title: Index<usize>,
    /// The instances in which some states have lost their names.
    blurred: Vec<(usize, Vec<(Word, Word)>)>,
}

/// `PHIL(0)` as the label `PHIL.0`.
fn title_label(name: Word, arguments: &[Value], labels: &mut Labels) -> Label {
    arguments.iter().fold(labels.of_word(name), |label, &value| labels.extend(label, value))
}

impl Roster {
    pub fn new(members: &[Member], labels: &mut Labels) -> Self {
        let whole = |member: &Member| Instance {
            prefix: member.prefix,
            machine: member.machine.clone(),
            first_place: member.first_place,
            projection: None,
        };
        let (mut instances, mut blurred) = (members.iter().map(whole).collect_vec(), Vec::new());
        let mut next = 0;
        while let Some(outer) = instances.get(next) {
            let mut inner = Vec::new();
            match &outer.machine.origin {
                Origin::Product { members, tuples } => {
                    for (slot, (prefix, machine)) in members.iter().enumerate() {
                        let own = |state: u32| tuples[state as usize * members.len() + slot];
                        let projection = match &outer.projection {
                            Some(states) => states.iter().copied().map(own).collect(),
                            None => (0..outer.machine.size as u32).map(own).collect(),
                        };
                        let (prefix, machine) = (labels.join(outer.prefix, *prefix), machine.clone());
                        inner.push(Instance {
                            prefix,
                            machine,
                            first_place: outer.first_place,
                            projection: Some(projection),
                        });
                    }
                }
                Origin::Counter { .. } if outer.projection.is_some() => {
                    blurred.push((next, outer.machine.local_names(labels)))
                }
                _ if !outer.machine.buried.is_empty() => blurred.push((next, outer.machine.buried.clone())),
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
            blurred,
        }
    }

    /// Reads `prefix.PROCESS(arguments).STATE[indices]`, of which only the state is needed.
    pub fn find(
        &self,
        pieces: &[Piece],
        span: &Span,
        bindings: &Bindings,
        scope: &mut Scope,
        found: &mut Vec<PlaceId>,
    ) -> Lowered<()> {
        if let [owner @ .., Piece::Set(Set::Listed(alternatives))] = pieces {
            return alternatives
                .iter()
                .try_for_each(|one| self.find(&[owner, &one.pieces].concat(), span, bindings, scope, found));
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
            self.refuse_blurred(prefix, process, local, span, &scope.labels)?;
            let candidates = self.candidates(prefix, title, &mut scope.labels);
            for (state, _) in scope.family(local, &pieces[position + 1..], span, &bindings)? {
                scope.spend(candidates.len(), span)?;
                let matched = candidates
                    .iter()
                    .filter(|&&one| self.instances[one].add_places(state, &mut scope.labels, found))
                    .count();
                if matched == 0 {
                    return Err(self.missing(state, &candidates, span, &scope.labels));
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
    fn refuse_blurred(
        &self,
        prefix: Label,
        process: Option<Word>,
        local: Word,
        span: &Span,
        labels: &Labels,
    ) -> Lowered<()> {
        let begins = |label, start| start == Label::EMPTY || labels.prefixes(label).contains(&start);
        for (instance, names) in &self.blurred {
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
        let known = locals.map(|&(local, _)| local).unique().map(|local| labels.state_text(local)).chain(counters);
        let name = labels.state_text(state);
        let error = span.error(format!("there is no local state or counter `{name}` here"));
        error.hint("a name that stands for ERROR is no state; `error_free` asks about that").suggest(&name, known)
    }
}

impl Instance {
    /// Adds the places at which it is in the local state, or in any index of it, and says whether it has one.
    fn add_places(&self, local: Label, labels: &mut Labels, places: &mut Vec<PlaceId>) -> bool {
        let locals = match &self.machine.origin {
            Origin::Written { locals, .. } => locals,
            Origin::Counter { .. } if local == labels.of_word(self.machine.title.name) => {
                places.push(self.first_place);
                return true;
            }
            _ => return false,
        };
        let mut states = exactly(locals, local).collect_vec();
        if states.is_empty() {
            states.extend(
                locals.iter().filter(|&&(own, _)| labels.prefixes(own).contains(&local)).map(|&(_, state)| state),
            );
            labels.work += locals.len();
        }
        states.sort_unstable();
        let place = |state| PlaceId(self.first_place.0 + state);
        match &self.projection {
            None => places.extend(states.iter().copied().filter(|&state| state != ERROR).map(place)),
            Some(own) => places.extend(
                (0..).zip(own).filter(|(_, own)| states.binary_search(own).is_ok()).map(|(whole, _)| place(whole)),
            ),
        }
        !states.is_empty()
    }
}
