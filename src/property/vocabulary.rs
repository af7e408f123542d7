//! Finds a network's events and places by the names that users write.

use std::sync::Arc;

use itertools::Itertools;

use super::Lowered;
use crate::fsp::Member;
use crate::fsp::labels::{Label, Labels, Word};
use crate::fsp::machine::{Action, ERROR, Machine, Origin};
use crate::fsp::scope::{Bindings, Scope};
use crate::fsp::syntax::tree::{Pattern, Piece, Set};
use crate::model::{EventId, Network, PlaceId};
use crate::source::{Diagnostic, Span};

/// Things by label. One label may name several, and one thing may have several labels.
#[derive(Debug)]
pub struct Index<T>(Vec<(Label, T)>);

impl<T: Copy + Ord> FromIterator<(Label, T)> for Index<T> {
    fn from_iter<I: IntoIterator<Item = (Label, T)>>(entries: I) -> Self {
        Self(entries.into_iter().sorted_unstable().dedup().collect())
    }
}

fn exactly<T: Copy>(entries: &[(Label, T)], label: Label) -> impl Iterator<Item = T> {
    let from = &entries[entries.partition_point(|&(other, _)| other < label)..];
    from.iter().take_while(move |&&(other, _)| other == label).map(|&(_, thing)| thing)
}

impl<T: Copy> Index<T> {
    /// What has a label that begins with this one.
    pub fn under(&self, label: Label, labels: &mut Labels) -> Vec<T> {
        let found = labels.extensions(label).flat_map(|longer| exactly(&self.0, longer)).collect_vec();
        labels.work += 2 * found.len();
        found
    }

    /// What has this very label, or failing that, one that begins with it.
    pub fn closest(&self, label: Label, labels: &mut Labels) -> Vec<T> {
        Some(self.exactly(label)).filter(|found| !found.is_empty()).unwrap_or_else(|| self.under(label, labels))
    }

    pub fn exactly(&self, label: Label) -> Vec<T> {
        exactly(&self.0, label).collect()
    }

    /// Adds the likeliest label that was meant: a near miss, or one that has this one inside it.
    pub fn advise(&self, error: Diagnostic, unknown: Label, labels: &Labels) -> Diagnostic {
        let (wanted, length) = (labels.text(unknown), labels.prefixes(unknown).count());
        let names = self.0.iter().map(|&(label, _)| label);
        let heads = names
            .clone()
            .map(|label| labels.prefixes(label).collect_vec().into_iter().nth_back(length - 1).unwrap_or(label));
        let inner = format!(".{wanted}.");
        if let Some(longer) =
            names.clone().map(|label| labels.text(label)).find(|name| format!("{name}.").contains(&inner))
        {
            return error.hint(format!("labels match from their start; did you mean `{}`?", written(&longer)));
        }
        let examples = names.take(4).map(|label| format!("`{}`", written(&labels.text(label)))).join(", ");
        let error = if examples.is_empty() { error } else { error.hint(format!("there are, for example, {examples}")) };
        error.suggest(&written(&wanted), heads.dedup().map(|label| written(&labels.text(label))))
    }
}

/// A printed name as a property spells it: `a[1].b`, or in quotes if it is not FSP.
pub fn written(name: &str) -> String {
    let is_word = |piece: &str| {
        piece.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && piece.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let pieces = name.split('.').map(|piece| match piece.parse::<i32>() {
        Ok(number) if number.to_string() == piece => Some(format!("[{piece}]")),
        _ => is_word(piece).then(|| format!(".{piece}")),
    });
    pieces.collect::<Option<String>>().map_or_else(|| quoted(name), |text| text.trim_start_matches('.').into())
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The names of one network.
#[derive(Debug)]
pub struct Vocabulary {
    pub network: Arc<Network>,
    pub events: Index<EventId>,
    /// The labels that inner hiding has taken away.
    pub hidden: Index<()>,
    places: Places,
}

#[derive(Debug)]
enum Places {
    Net(Index<PlaceId>),
    /// The roster is made when first needed.
    Processes(Vec<Member>, std::sync::OnceLock<Roster>),
}

impl Vocabulary {
    pub fn of_processes(network: Arc<Network>, actions: &[Action], members: Vec<Member>) -> Self {
        let visible = actions.iter().zip(network.event_ids()).filter(|(action, _)| !action.is_hidden());
        Self {
            events: visible.map(|(action, event)| (action.label, event)).collect(),
            hidden: actions.iter().filter(|action| action.is_hidden()).map(|action| (action.label, ())).collect(),
            places: Places::Processes(members, <_>::default()),
            network,
        }
    }

    /// A net, whose transitions and places may go by other names as well as their own.
    pub fn of_net(
        network: Arc<Network>,
        events: &[(&str, EventId)],
        places: &[(&str, PlaceId)],
        labels: &mut Labels,
    ) -> Self {
        fn index<'a, T: Copy + Ord>(
            own: impl Iterator<Item = (&'a String, T)>,
            others: &[(&str, T)],
            labels: &mut Labels,
        ) -> Index<T> {
            let own: Index<T> = own.map(|(name, thing)| (labels.parse(name), thing)).collect();
            let others = others.iter().map(|(name, thing)| (labels.parse(name), *thing));
            others.filter(|&(label, _)| exactly(&own.0, label).next().is_none()).chain(own.0.iter().copied()).collect()
        }
        let own_places = network.counters().iter().map(|counter| &counter.name).zip((0..).map(PlaceId));
        Self {
            events: index(network.events().iter().map(|event| &event.name).zip(network.event_ids()), events, labels),
            hidden: Index(Vec::new()),
            places: Places::Net(index(own_places, places, labels)),
            network,
        }
    }

    /// The places that a name in `at` or `tokens` stands for, possibly with repeats.
    pub fn places(&self, pattern: &Pattern, bindings: &Bindings, scope: &mut Scope) -> Lowered<Vec<PlaceId>> {
        let mut found = Vec::new();
        match &self.places {
            Places::Net(index) => {
                for label in scope.actions(pattern, bindings)? {
                    let places = index.closest(label, &mut scope.labels);
                    if places.is_empty() {
                        let error = pattern.span.error(format!("no place is called `{}`", scope.labels.text(label)));
                        return Err(index.advise(error, label, &scope.labels));
                    }
                    found.extend(places);
                }
            }
            Places::Processes(members, roster) => {
                let roster = roster.get_or_init(|| Roster::new(members, &mut scope.labels));
                roster.find(&pattern.pieces, &pattern.span, bindings, scope, &mut found)?;
            }
        }
        Ok(found)
    }
}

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
struct Roster {
    instances: Vec<Instance>,
    by_prefix: Index<usize>,
    /// Under a label made of the process's name and arguments.
    by_title: Index<usize>,
    /// The instances in which some states have lost their names.
    blurred: Vec<(usize, Vec<(Word, Word)>)>,
}

impl Roster {
    fn new(members: &[Member], labels: &mut Labels) -> Self {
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
        let title = |instance: &Instance| {
            let name = labels.of_word(instance.machine.title.name);
            instance.machine.title.arguments.iter().fold(name, |name, &value| labels.subscript(name, value))
        };
        let by_title = instances.iter().map(title).zip(0..).collect();
        Self {
            by_prefix: instances.iter().map(|instance| instance.prefix).zip(0..).collect(),
            by_title,
            instances,
            blurred,
        }
    }

    /// Reads `prefix.PROCESS(arguments).STATE[indices]`, of which only the state is needed.
    fn find(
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
        for (prefix, bindings) in scope.expand_from(Label::EMPTY, owner, span, bindings, Labels::extend)? {
            let mut title = process.map(|word| scope.labels.of_word(word));
            if let (Some(title), Some(Piece::Call(_, arguments))) = (&mut title, before.last()) {
                let values = scope.values(arguments, &bindings)?;
                *title = values.into_iter().fold(*title, |name, value| scope.labels.subscript(name, value));
            }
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
                    let name = labels.of_word(own.name);
                    title == name
                        || title == own.arguments.iter().fold(name, |name, &value| labels.subscript(name, value))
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
        span.error(format!("there is no local state or counter `{name}` here")).suggest(&name, known)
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
