//! Turns the target's parts into a network, and names everything in it.

use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::compile::Compiled;
use super::composite::Priority;
use super::labels::{Label, Labels, Word};
use super::machine::{Action, Machine, Origin, StateName};
use super::part::{Alphabet, NAMED_SHARERS, Part, can_terminate};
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
}

/// A counter or an automaton of the network.
#[derive(Debug)]
pub struct Member {
    pub prefix: Label,
    pub machine: Arc<Machine>,
    pub first_place: PlaceId,
}

pub fn assemble(mut parts: Vec<Part>, priority: Option<&Priority>, scope: &mut Scope, at: &Span) -> Compiled<Target> {
    let terminates = can_terminate(&parts);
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
        events.push(Event { name, internal: action.is_hidden(), effects: Vec::new() });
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
    if terminates {
        let ends = network.automaton_ids().zip(&parts[counter_count..]);
        network.termination =
            Condition::all(ends.filter_map(|(id, part)| Some(all_at(&network, id, StateId(part.end?)))));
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
    })
}

/// Every process that runs the automaton is in this state.
fn all_at(network: &Network, id: AutomatonId, state: StateId) -> Condition {
    let place = network.place_of(id, state);
    if network.automaton(id).is_single() {
        return Condition::at_least(Linear { tokens: vec![(place, 1)], ..Linear::default() }, 1);
    }
    let others = network.places_of(id).map(PlaceId::new).filter(|&other| other != place);
    Condition::at_least(Linear { tokens: others.map(|other| (other, -1)).collect(), ..Linear::default() }, 0)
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
        _ if machine.end.is_some_and(|end| end as usize == state) => "END".into(),
        Origin::Product { members, tuples }
            if members.len() <= LISTED_MEMBERS
                && members.iter().all(|(_, inner)| !matches!(inner.origin, Origin::Product { .. })) =>
        {
            let own = members.iter().zip(&tuples[state * members.len()..]);
            format!("({})", own.map(|((_, inner), &state)| state_name(inner, state as usize, labels)).join(", "))
        }
        Origin::Counter { .. } => state.to_string(),
        _ => format!("Q{state}"),
    }
}
