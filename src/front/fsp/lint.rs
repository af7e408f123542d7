//! Warns of likely slips in a model, in time linear in its size.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assemble::Target;
use super::labels::{Label, Labels, Segment, Word};
use super::machine::{Origin, offsets};
use super::scope::Scope;
use super::syntax::tree::{Definition, Meaning, Term};
use crate::front::source::{Diagnostic, Span};
use crate::model::{AutomatonId, EventId, Network, Role, StateId};

/// The most warnings of one kind.
const MOST: usize = 5;

struct Review<'a> {
    target: &'a Target,
    network: &'a Network,
    definitions: &'a FxHashMap<(Word, bool), &'a Definition>,
    /// The last word of each visible event: what is done, whoever does it.
    verbs: Vec<Option<Word>>,
    /// How many of the members are counters.
    counters: usize,
}

pub fn review(target: &Target, definitions: &FxHashMap<(Word, bool), &Definition>, scope: &mut Scope) {
    let verb =
        |action: &super::machine::Action| scope.labels.words(action.label).next().filter(|_| !action.is_hidden());
    let counters = target.members.partition_point(|member| matches!(member.machine.origin, Origin::Counter { .. }));
    let review = Review {
        counters,
        target,
        network: &target.network,
        definitions,
        verbs: target.actions.iter().map(verb).collect(),
    };
    let warnings = [
        review.unperformed(&scope.labels),
        review.look_alikes(&mut scope.labels),
        review.blocked(),
        review.forgotten_channels(),
    ];
    scope.warnings.extend(warnings.into_iter().flat_map(|kind| kind.into_iter().take(MOST)));
}

/// "`a`, `b`, `c`, `d` and 5 more"
pub fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names = names.map(|name| format!("`{name}`"));
    let shown = names.by_ref().take(4).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Review<'_> {
    fn name(&self, event: EventId) -> &str {
        &self.network.event(event).name
    }

    /// The positions among the target's members of those that take part in the event.
    fn members(&self, event: EventId) -> impl Iterator<Item = usize> + Clone {
        let counters = self.network.event(event).effects.iter().filter_map(|effect| {
            self.target.members[..self.counters].binary_search_by_key(&effect.counter, |member| member.first_place).ok()
        });
        let automata = self.network.participants(event).iter().map(|part| part.automaton);
        counters.chain(automata.filter(|&id| self.network.automaton(id).role != Role::Data).map(|id| self.member(id)))
    }

    fn member(&self, automaton: AutomatonId) -> usize {
        self.counters + automaton.index()
    }

    fn definition(&self, member: usize) -> Option<&Span> {
        let name = self.target.members[member].machine.title.name;
        [false, true]
            .iter()
            .find_map(|&composite| self.definitions.get(&(name, composite)))
            .map(|found| &found.heading.name.span)
    }

    fn is_performed(&self, event: EventId) -> bool {
        self.network.participants(event).iter().any(|part| self.network.automaton(part.automaton).role == Role::Process)
            || self.target.losses.binary_search(&self.network.action(event)).is_ok()
    }

    /// Actions that only a property mentions happen freely, and soon violate it.
    fn unperformed(&self, labels: &Labels) -> Vec<Diagnostic> {
        let (performed, free): (Vec<_>, Vec<_>) = self
            .network
            .event_ids()
            .filter(|&event| self.network.action(event) == event)
            .partition(|&event| self.is_performed(event));
        let by_owner = free.into_iter().filter(|_| !performed.is_empty()).filter_map(|event| {
            let owner = self.members(event).last()?;
            (self.members(event).count() == 1 || self.target.members[owner].machine.property).then_some((owner, event))
        });
        let groups = by_owner.into_group_map_by(|&(owner, _)| self.target.members[owner].machine.title.name);
        let warning = |(name, events): (Word, Vec<(usize, EventId)>)| {
            let kind = if self.target.members[events[0].0].machine.property { "property" } else { "counter" };
            let (actions, name) = (listed(events.iter().map(|&(_, event)| self.name(event))), labels.spelling(name));
            let warning = self.definition(events[0].0)?.warning(format!("only the {kind} `{name}` mentions {actions}"));
            let warning = warning.hint("an action that no process has in its alphabet can happen at any time");
            Some(warning.suggest(self.name(events[0].1), performed.iter().map(|&event| self.name(event))))
        };
        groups.into_iter().sorted_by_key(|&(name, _)| name).take(MOST).filter_map(warning).collect()
    }

    /// Unlike a variable, a channel does nothing unless it is composed, and its `get` then happens freely.
    fn forgotten_channels(&self) -> Vec<Diagnostic> {
        let mut channels =
            self.definitions.values().filter(|one| matches!(one.meaning, Meaning::Channel(_))).collect_vec();
        if channels.is_empty() || self.target.members.len() < 2 {
            return Vec::new();
        }
        let mut used: FxHashSet<_> = self.target.members.iter().map(|member| member.machine.title.name).collect();
        for definition in self.definitions.values() {
            if let Meaning::Composite(composite) = &definition.meaning {
                add_calls(&composite.term, &mut used);
            }
        }
        channels.retain(|channel| !used.contains(&channel.heading.name.word));
        let spans = channels.iter().map(|channel| &channel.heading.name.span).sorted_by_key(|span| span.bytes().start);
        let warning = |span: &Span| span.warning(format!("no composition has the channel `{}`", span.text()));
        spans.map(|span| warning(span).hint("list it beside the processes that use it")).collect()
    }

    /// Two processes that spell one action differently fail to synchronise.
    fn look_alikes(&self, labels: &mut Labels) -> Vec<Diagnostic> {
        let visible = || self.network.event_ids().filter(|event| self.verbs[event.index()].is_some());
        let label = |event: EventId| self.target.actions[event.index()].label;
        let words: FxHashSet<_> = visible().flat_map(|event| labels.words(label(event))).collect();
        let twins = similar_words(words.into_iter().sorted_unstable(), labels);
        if twins.is_empty() {
            return Vec::new();
        }
        let events: FxHashMap<_, _> = visible().map(|event| (label(event), event)).collect();
        let (mut warnings, mut reported) = (Vec::new(), FxHashSet::default());
        for event in visible().filter(|&event| self.is_performed(event)) {
            let Ok(owner) = self.members(event).exactly_one() else { continue };
            let segments = labels.segments(label(event));
            for (position, segment) in segments.iter().enumerate() {
                let Segment::Word(word) = *segment else { continue };
                for &twin in twins.get(&word).into_iter().flatten() {
                    let respelt = segments
                        .iter()
                        .enumerate()
                        .map(|(at, &old)| if at == position { Segment::Word(twin) } else { old });
                    let respelt = respelt.fold(Label::EMPTY, |label, segment| labels.child(label, segment));
                    if let Some(&other) = events.get(&respelt)
                        && self.is_performed(other)
                        && !self.members(other).contains(&owner)
                        && let Some(span) = self.definition(owner)
                        && reported.insert((word.min(twin), word.max(twin)))
                    {
                        let (own, theirs) = (self.name(event), self.name(other));
                        let warning = span.warning(format!(
                            "`{}` has the action `{own}`, but another process has `{theirs}`",
                            span.text()
                        ));
                        warnings.push(warning.hint("if they are meant to happen together, spell them the same"));
                    }
                }
            }
        }
        warnings
    }

    /// Actions that a process offers but that can never happen, under any prefix or index.
    fn blocked(&self) -> Vec<Diagnostic> {
        let network = self.network;
        let (possible, offered) = possible_events(network);
        let alive: FxHashSet<_> = network
            .event_ids()
            .filter(|event| possible[event.index()])
            .map(|event| self.verbs[event.index()])
            .collect();
        let dead = network
            .event_ids()
            .filter(|event| self.verbs[event.index()].is_some() && !alive.contains(&self.verbs[event.index()]));
        let stand_offs = dead.filter_map(|event| {
            let parts = || network.participants(event).iter().map(|part| part.automaton);
            let is_process = |id: &AutomatonId| network.automaton(*id).role == Role::Process;
            let willing = parts().filter(is_process).find(|&id| offered.contains(&(event, id)))?;
            Some((event, willing, parts().filter(is_process).find(|&id| !offered.contains(&(event, id)))?))
        });
        let warning =
            |(event, willing, refuser): (EventId, AutomatonId, AutomatonId)| {
                let (action, offerer) = (self.name(event), &network.automaton(willing).name);
                let warning = self.definition(self.member(refuser))?.warning(format!("`{action}` can never happen"));
                let refuser = &network.automaton(refuser).name;
                Some(warning.hint(format!(
                    "`{offerer}` offers it, but `{refuser}` has it in its alphabet and never gets to do it"
                )))
            };
        stand_offs.unique_by(|&(event, ..)| self.verbs[event.index()]).take(MOST).filter_map(warning).collect()
    }
}

fn add_calls(term: &Term, names: &mut FxHashSet<Word>) {
    let mut pending = vec![term];
    while let Some(term) = pending.pop() {
        match term {
            Term::Call(call) => _ = names.insert(call.name.word),
            Term::Parallel(terms) => pending.extend(terms),
            Term::If(_, then, otherwise) => pending.extend([&**then, otherwise]),
            Term::Forall(_, inner)
            | Term::Labelled(_, inner)
            | Term::Shared(_, inner)
            | Term::Copies(_, _, inner)
            | Term::Renamed(inner, ..) => pending.push(inner),
        }
    }
}

/// Which events could happen if each process, once it could be in a state, could be there whenever
/// it suited the others; and who would offer the events that could not.
fn possible_events(network: &Network) -> (Vec<bool>, FxHashSet<(EventId, AutomatonId)>) {
    // A seat is one participant of one event.
    let (mut seats, mut exits) = (Vec::new(), Vec::new());
    let mut absent = vec![0; network.events().len()];
    for event in network.event_ids() {
        for part in network.participants(event) {
            let place = |state| network.place_of(part.automaton, state).0;
            let is_property = network.automaton(part.automaton).role == Role::Property;
            exits.extend(
                network
                    .arcs(part)
                    .iter()
                    .map(|arc| (place(arc.from), seats.len(), (arc.to != StateId::ERROR).then(|| place(arc.to)))),
            );
            seats.push((event, part.automaton, is_property));
            absent[event.index()] += usize::from(!is_property);
        }
    }
    exits.sort_unstable_by_key(|&(from, ..)| from);
    let starts = offsets(network.place_count(), exits.iter().map(|&(from, ..)| from));
    let mut waiting: FxHashMap<EventId, smallvec::SmallVec<[u32; 4]>> = FxHashMap::default();
    let mut reached = vec![false; network.place_count()];
    let mut pending = network.automaton_ids().map(|id| network.place_of(id, StateId::INITIAL).0).collect_vec();
    while let Some(place) = pending.pop() {
        if std::mem::replace(&mut reached[place as usize], true) {
            continue;
        }
        for &(_, seat, to) in &exits[starts[place as usize]..starts[place as usize + 1]] {
            let (event, _, taken) = &mut seats[seat];
            let newly = !std::mem::replace(taken, true);
            absent[event.index()] -= usize::from(newly);
            if absent[event.index()] > 0 {
                waiting.entry(*event).or_default().extend(to);
            } else {
                pending
                    .extend(to.into_iter().chain(newly.then(|| waiting.remove(event)).flatten().into_iter().flatten()));
            }
        }
    }
    let offered = seats.into_iter().filter(|&(event, _, taken)| taken && absent[event.index()] > 0);
    let offered = offered.map(|(event, automaton, _)| (event, automaton)).collect();
    (absent.into_iter().map(|absent| absent == 0).collect(), offered)
}

/// For each word, the others that look like a slip of the same one.
fn similar_words(words: impl Iterator<Item = Word>, labels: &Labels) -> FxHashMap<Word, Vec<Word>> {
    // Words one slip apart agree once each has lost at most one letter.
    let mut buckets = FxHashMap::<String, Vec<Word>>::default();
    let mut twins = FxHashMap::<Word, Vec<Word>>::default();
    for word in words.filter(|&word| labels.spelling(word).is_ascii() && (3..40).contains(&labels.spelling(word).len()))
    {
        let plain = flattened(labels.spelling(word));
        let letters = plain.char_indices().filter(|(_, letter)| letter.is_ascii_lowercase());
        let shortened = letters.map(|(at, _)| format!("{}{}", &plain[..at], &plain[at + 1..]));
        for key in shortened.chain([plain.clone()]).dedup() {
            let bucket = buckets.entry(key).or_default();
            for &other in
                bucket.iter().take(MOST).filter(|&&other| is_slip(labels.spelling(word), labels.spelling(other)))
            {
                twins.entry(word).or_default().push(other);
                twins.entry(other).or_default().push(word);
            }
            bucket.push(word);
        }
    }
    twins
}

fn flattened(word: &str) -> String {
    word.replace('_', "").to_ascii_lowercase()
}

/// Deliberate variants such as `acqR` and `acqW`, `a_start` and `b_start`, or `lock` and `block` are no slips.
fn is_slip(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a.as_bytes(), b.as_bytes()) } else { (b.as_bytes(), a.as_bytes()) };
    let at = short.iter().zip(long).take_while(|(x, y)| x == y).count();
    let inside = |word: &[u8]| at > 0 && word[at - 1] != b'_' && word.get(at).is_none_or(u8::is_ascii_lowercase);
    let one_edit = strsim::osa_distance(a, b) == 1 && inside(short) && inside(long);
    let replaced = short.len() == long.len() && short.get(at + 1..) == long.get(at + 1..);
    a != b
        && (flattened(a) == flattened(b)
            || one_edit && if replaced { short.len() >= 7 && at + 1 < short.len() } else { short.len() >= 5 })
}
