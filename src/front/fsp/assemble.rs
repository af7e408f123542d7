//! Turns the target's parts into a network.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::labels::Word;
use super::machine::{Action, CounterUse, ERROR, Edge, Origin};
use super::names::{StateNames, part_names, spelled};
use super::part::{Alphabet, Part, Priority, awaited_actions};
use super::places::{Counted, Member, PlaceNames};
use super::reactions::two_reactions;
use super::scope::Scope;
use super::terms::Terms;
use super::{Compiled, channels};
use crate::front::data::{CommandId, CommandedArc, Operation, System};
use crate::front::source::Span;
use crate::model::{
    Automaton, AutomatonId, Condition, Copies, Counter, Effect, Event, EventId, Linear, LocalArc, Network, Parameter,
    PlaceId, Role, StateId, Transfer,
};

/// A compiled model, with what properties need to find its events and states by name.
#[derive(Debug)]
pub struct Target {
    pub name: String,
    /// Those in the heading of its definition.
    pub parameters: Vec<Word>,
    pub network: Network,
    /// A process with its own hiding applied, which can make several transitions one.
    pub hidden: Option<Network>,
    /// One for each event.
    pub actions: Vec<Action>,
    /// The counters, then the automata, then the channels.
    pub members: Vec<Member>,
    /// The events in which a channel loses a message.
    pub losses: Vec<EventId>,
    /// Hidden actions have been taken for one another, which fairness would notice.
    pub merged_hidden: bool,
    /// What its guards count.
    pub counted: Counted,
}

/// The parts are closed. The parameters get places only if `terms` says that they are used.
pub fn assemble(
    parts: &[Part],
    priority: Option<&Priority>,
    terms: &Terms,
    scope: &mut Scope,
    at: &Span,
) -> Compiled<Target> {
    let mut alphabet = Alphabet::with_capacity(parts.iter().map(|part| part.actions.len()).sum::<usize>() / 2);
    let numbers = parts.iter().map(|part| alphabet.numbers(part)).collect_vec();
    let mut assembly = Assembly { system: System::default(), alphabet, terms, scope, at, derived: Vec::new() };
    assembly.add_events()?;
    let open = if terms.uses_parameters { &terms.declared.open[..] } else { &[] };
    assembly.system.counters.extend(open.iter().map(|name| Counter { name: name.clone(), initial: 0 }));

    let (mut members, mut automata, mut channels) = (Vec::with_capacity(parts.len()), Vec::new(), Vec::new());
    let (mut state_names, mut reactions) = (StateNames::default(), Vec::new());
    for ((part, name), events) in parts.iter().zip(part_names(parts, assembly.scope, at)?).zip(numbers) {
        if part.is_counter() {
            members.push(Member::new(part, assembly.add_counter(part, name, &events)?));
        } else if part.is_channel() {
            channels.push((part, name));
        } else {
            let states = state_names.of(&part.machine, assembly.scope, at)?;
            reactions.push(assembly.add_automaton(part, Automaton { name, states, ..Automaton::default() }, events)?);
            automata.push(part);
        }
    }
    let (lengths, losses) = assembly.add_channels(&channels, &automata)?;
    let Assembly { mut system, alphabet, scope, mut derived, .. } = assembly;
    let first_places = system.first_places();
    for (id, (part, reactions)) in automata.iter().zip(reactions).enumerate() {
        let first = PlaceId::new(first_places[id]);
        members.push(Member::new(part, first));
        derived.extend(part.derived_copies.iter().map(|number| (first, Linear::clone(number))));
        if !reactions.is_empty() {
            system.add_reactions(id, first.index(), &reactions, scope, at)?;
        }
    }
    for ((part, _), length) in channels.iter().zip(lengths) {
        members.push(Member { length: length.tokens, ..Member::new(part, PlaceId::default()) });
    }

    let (mut counts, mut counted) = (terms.declared.parameters.clone(), Counted::default());
    if !terms.places.is_empty() {
        let names = PlaceNames::new(&members, &mut scope.labels);
        for (patterns, bindings) in &terms.places {
            let tokens = scope.exactly(|scope| names.count(patterns, bindings, scope, &mut counted))?;
            counts.push(Linear { tokens, ..Linear::default() });
        }
    }
    let mut network = system.lower(&terms.declared.store, &terms.commands, &counts, scope, at)?;
    if !open.is_empty() {
        let parameters = (0..open.len()).map(|place| Parameter { place: PlaceId::new(place), least: 0 });
        network.set_initial(parameters.collect(), derived, terms.declared.assumption.clone());
    }
    let actions = network.event_ids().map(|event| alphabet.actions[network.action(event).index()]).collect_vec();
    if let Some(priority) = priority {
        let preferred = network.event_ids().filter(|event| priority.prefers(actions[event.index()], &scope.labels));
        let preferred = preferred.collect_vec();
        if preferred.len() < actions.len() {
            network.preferred = preferred.into_iter().collect();
        }
    }
    network.termination = termination(parts, &network);
    let name = at.text().into();
    Ok(Target {
        name,
        parameters: Vec::new(),
        network,
        hidden: None,
        actions,
        members,
        losses,
        merged_hidden: false,
        counted,
    })
}

struct Assembly<'a> {
    system: System,
    alphabet: Alphabet,
    terms: &'a Terms<'a>,
    scope: &'a mut Scope,
    at: &'a Span,
    /// The places whose first values depend on parameters.
    derived: Vec<(PlaceId, Linear)>,
}

impl Assembly<'_> {
    fn add_events(&mut self) -> Compiled<()> {
        self.system.events.reserve_exact(self.alphabet.actions.len());
        for action in &self.alphabet.actions {
            let name = spelled(self.scope.labels.text(action.label), self.scope, self.at)?;
            self.system.events.push(Event { name, internal: action.is_hidden(), ..Event::default() });
        }
        Ok(())
    }

    fn add_counter(&mut self, part: &Part, name: String, events: &[u32]) -> Compiled<PlaceId> {
        let Origin::Counter { initial, max, effects } = &part.machine.origin else { unreachable!("it is a counter") };
        let (counter, mut done) = (PlaceId::new(self.system.counters.len()), FxHashMap::default());
        for ((position, _), &id) in part.alphabet().zip(events) {
            let (own @ CounterUse { effect, room, resets }, event) =
                (effects[position as usize], &mut self.system.events[id as usize]);
            match done.insert(id, own) {
                None => {}
                Some(earlier) if earlier == own => continue,
                Some(_) => {
                    let action = &event.name;
                    let message =
                        format!("after relabelling, `{action}` does two different things to the counter `{name}`");
                    return Err(self.at.error(message));
                }
            }
            if !effect.allows(effect.at_least) {
                self.system.blocked.insert(EventId(id));
                continue;
            }
            event.effects.push(Effect { counter, ..effect });
            if resets {
                event.transfers.push(Transfer { place: counter, sources: Vec::new() });
            }
            if let Some((max, room)) = max.as_ref().zip(room) {
                let mut left = max.clone();
                if !resets {
                    left.tokens.push((counter, -1));
                }
                event.guard = Condition::all([std::mem::take(&mut event.guard), Condition::at_least(left, room)]);
            }
        }
        if !initial.tokens.is_empty() {
            self.derived.push((counter, initial.clone()));
        }
        self.system.counters.push(Counter { name, initial: initial.constant.max(0) });
        Ok(counter)
    }

    /// Returns its reactions, sorted.
    fn add_automaton(&mut self, part: &Part, mut automaton: Automaton, events: Vec<u32>) -> Compiled<Vec<LocalArc>> {
        let arc =
            |edge: Edge, event| LocalArc { event: EventId(event), from: StateId(edge.from), to: StateId(edge.to) };
        let mut reactions = Vec::new();
        if part.machine.has_tags() {
            for (edge, action, tag) in part.tagged_edges(self.scope, self.at)? {
                // There may be no event for a reaction.
                let Some(arc) = self.alphabet.find(action).map(|event| arc(edge, event)) else { continue };
                match (tag.reaction(), tag.command()) {
                    (Some(reaction), _) => reactions.push((arc, &self.terms.reactions[reaction])),
                    (None, CommandId::NONE) => automaton.arcs.push(arc),
                    (None, command) => {
                        self.system.commanded.push(CommandedArc {
                            automaton: self.system.automata.len(),
                            arc,
                            command,
                        });
                    }
                }
            }
        } else {
            let edges = part.edges(&events, false, self.scope, self.at)?;
            automaton.arcs = edges.into_iter().map(|edge| arc(edge, edge.action)).collect();
        }
        reactions.sort_by_key(|&(arc, _)| arc);
        reactions.dedup_by_key(|&mut (arc, _)| arc);
        for ((a, _), (b, at)) in reactions.iter().tuple_windows() {
            if (a.event, a.from) == (b.event, b.from) {
                let (state, event) = (&automaton.states[a.from.index()], &self.system.events[a.event.index()].name);
                return Err(two_reactions(state, event, at));
            }
        }
        if let Some((_, at)) = reactions.iter().find(|(arc, _)| arc.to.0 == ERROR && part.copies != Copies::One) {
            let error = at.error("copies cannot react by going to ERROR, or to a state that is not defined");
            return Err(error.hint("go to a state such as `BAD = STOP`, and check `always at(BAD) == 0`"));
        }
        automaton.alphabet = events.into_iter().map(EventId).collect();
        automaton.role = if part.machine.property { Role::Property } else { Role::Process };
        self.system.automata.push(Automaton { copies: part.copies, ..automaton });
        Ok(reactions.into_iter().map(|(arc, _)| arc).collect())
    }

    /// Returns their lengths, and the events in which they lose messages.
    fn add_channels(
        &mut self,
        channels: &[(&Part, String)],
        automata: &[&Part],
    ) -> Compiled<(Vec<Linear>, Vec<EventId>)> {
        let (mut users, mut specs) = (FxHashMap::<Action, bool>::default(), Vec::new());
        for part in automata.iter().filter(|_| !channels.is_empty()) {
            for (_, action) in part.alphabet() {
                *users.entry(action).or_default() |= !part.machine.property;
            }
        }
        for (part, name) in channels {
            let blocked = &mut self.system.blocked;
            specs.push(channels::specify(part, name.clone(), &self.alphabet, &users, blocked, self.scope)?);
        }
        let losses =
            specs.iter().flat_map(|spec| &spec.uses).filter(|&&(_, operation, _)| operation == Operation::Lose);
        let losses = losses.map(|&(event, ..)| event).sorted_unstable().collect();
        Ok((self.system.add_channels(&specs, self.scope)?, losses))
    }
}

/// Every process with an END is there, provided that those know all the actions of the others.
fn termination(parts: &[Part], network: &Network) -> Condition {
    let mut actions = parts.iter().filter(|part| !part.is_channel()).flat_map(Part::alphabet);
    if !awaited_actions(parts).is_some_and(|awaited| actions.all(|(_, action)| awaited.contains(&action))) {
        return Condition::FALSE;
    }
    let automata = network.automaton_ids().zip(parts.iter().filter(|part| part.is_automaton()));
    Condition::all(
        automata.filter_map(|(id, part)| Some(all_in(network, id, &part.machine.termination.as_ref()?.states))),
    )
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
