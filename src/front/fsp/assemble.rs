//! Turns the target's parts into a network, and names everything in it.

use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Compiled;
use super::labels::{Label, Labels, Word};
use super::machine::{Action, MERGED, Machine, Origin, StateName, number};
use super::part::{Alphabet, NAMED_SHARERS, Part, Priority, awaited_actions};
use super::places::Member;
use super::scope::Scope;
use crate::front::source::Span;
use crate::model::{
    Automaton, AutomatonId, Condition, Counter, Effect, Event, EventId, Linear, LocalArc, Network, PlaceId, Role,
    StateId,
};

/// A product of more parts than this numbers its states instead of listing theirs.
const LISTED_MEMBERS: usize = 6;

/// A compiled model, with what properties need to find its events and states by name.
#[derive(Debug)]
pub struct Target {
    pub name: String,
    pub parameters: Vec<Word>,
    pub network: Network,
    /// A process with its own hiding applied, which can make several transitions one.
    pub hidden: Option<Network>,
    /// One for each event.
    pub actions: Vec<Action>,
    /// The counters, then the automata.
    pub members: Vec<Member>,
    /// Hidden actions have been taken for one another, which fairness would notice.
    pub merged_hidden: bool,
}

pub fn assemble(mut parts: Vec<Part>, priority: Option<&Priority>, scope: &mut Scope, at: &Span) -> Compiled<Target> {
    let mut alphabet = Alphabet::with_capacity(parts.iter().map(|part| part.actions.len()).sum::<usize>() / 2);
    let (mut automata, mut counters, mut effects) = (Vec::with_capacity(parts.len()), Vec::new(), Vec::new());
    let mut state_names = StateNames::default();
    for (part, name) in parts.iter().zip(part_names(&parts, scope, at)?) {
        let events = alphabet.numbers(part);
        if let Origin::Counter { initial, effects: own, .. } = &part.machine.origin {
            let counter = PlaceId::new(counters.len());
            let uses = part.actions.iter().map(|&(position, _)| Effect { counter, ..own[position as usize] });
            effects.extend(events.into_iter().zip(uses));
            counters.push(Counter { name, initial: *initial });
            continue;
        }
        let edges = part.edges(&events, false, scope, at)?.into_iter();
        automata.push(Automaton {
            name,
            states: state_names.of(&part.machine, scope, at)?,
            arcs: edges
                .map(|edge| LocalArc { event: EventId(edge.action), from: StateId(edge.from), to: StateId(edge.to) })
                .collect(),
            alphabet: events.into_iter().map(EventId).collect(),
            copies: part.copies,
            role: if part.machine.property { Role::Property } else { Role::Process },
        });
    }

    let mut events = Vec::with_capacity(alphabet.actions.len());
    for action in &alphabet.actions {
        let name = spelled(scope.labels.text(action.label), scope, at)?;
        events.push(Event { name, internal: action.is_hidden(), ..Event::default() });
    }
    for (event, effect) in effects {
        let Event { name, effects, .. } = &mut events[event as usize];
        match effects.last().filter(|earlier| earlier.counter == effect.counter) {
            None => effects.push(effect),
            Some(earlier) if *earlier == effect => {}
            Some(_) => {
                let counter = &counters[effect.counter.index()].name;
                return Err(at.error(format!(
                    "after relabelling, `{name}` does two different things to the counter `{counter}`"
                )));
            }
        }
    }

    let mut network = Network::new(events, automata, counters);
    if let Some(priority) = priority {
        let preferred = |event: &EventId| priority.prefers(alphabet.actions[event.index()], &scope.labels);
        let preferred = network.event_ids().filter(preferred).collect_vec();
        if preferred.len() < alphabet.actions.len() {
            network.preferred = preferred.into_iter().collect();
        }
    }
    let counter_count = network.counters().len();
    if counter_count > 0 {
        parts.sort_by_key(|part| !part.is_counter());
    }
    if awaited_actions(&parts).is_some_and(|awaited| alphabet.actions.iter().all(|action| awaited.contains(action))) {
        let automata = network.automaton_ids().zip(&parts[counter_count..]);
        let ending = automata.filter_map(|(id, part)| Some((id, part.machine.termination.as_ref()?)));
        network.termination = Condition::all(ending.map(|(id, own)| all_in(&network, id, &own.states)));
    }
    let first_places = (0..counter_count)
        .map(PlaceId::new)
        .chain(network.automaton_ids().map(|id| network.place_of(id, StateId::INITIAL)));
    let member = |(part, first_place): (Part, _)| Member { prefix: part.prefix, machine: part.machine, first_place };
    let members = parts.into_iter().zip(first_places).map(member).collect();
    Ok(Target {
        name: at.text().into(),
        parameters: Vec::new(),
        network,
        hidden: None,
        actions: alphabet.actions,
        members,
        merged_hidden: false,
    })
}

/// Every process that runs the automaton is in one of these states.
fn all_in(network: &Network, id: AutomatonId, states: &[u32]) -> Condition {
    let is_single = network.automaton(id).is_single();
    // A single process is in one of them; of copies, none is in any other.
    let counted =
        (0..).zip(network.places_of(id)).filter(|(state, _)| states.binary_search(state).is_ok() == is_single);
    let tokens = counted.map(|(_, place)| (PlaceId::new(place), if is_single { 1 } else { -1 })).collect();
    Condition::at_least(Linear { tokens, ..Linear::default() }, is_single.into())
}

/// Counts the room that a name takes.
fn spelled(name: String, scope: &mut Scope, at: &Span) -> Compiled<String> {
    scope.spend(8 + name.len() / 4, at).map(|()| name)
}

/// `p.0:PHIL(0)` or `{a,b}::LOCK`.
fn part_names(parts: &[Part], scope: &mut Scope, at: &Span) -> Compiled<Vec<String>> {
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
struct StateNames<'m> {
    written: FxHashMap<&'m [StateName], Arc<[String]>>,
    built: FxHashMap<*const Machine, Arc<[String]>>,
}

impl<'m> StateNames<'m> {
    fn of(&mut self, machine: &'m Machine, scope: &mut Scope, at: &Span) -> Compiled<Arc<[String]>> {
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
        Origin::Product { members, tuples }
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
