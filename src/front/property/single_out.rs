//! Sets one process apart from its copies. They are alike, so what holds of that one holds of each.

use crate::model::{
    Automaton, AutomatonId, Condition, Copies, Event, EventId, Linear, LocalArc, Network, Parameter, PlaceId, StateId,
    Transfer,
};

/// The same runs, but the group's automaton and events are now those of one of its members. The
/// others get a new automaton and new events, after all that there are. Where the group is empty,
/// there is no member to speak of, so those values of the parameters are left out.
pub fn single_out(whole: &Network, group: AutomatonId) -> Network {
    let members = whole.automaton(group);
    if members.is_single() {
        return whole.clone();
    }
    let split = Split { network: whole, group };
    let mut events: Vec<_> = whole.events().iter().map(|event| split.event(event)).collect();
    for &own in &members.alphabet {
        let event = events[own.index()].clone();
        events.push(Event { variant_of: event.variant_of.and_then(|first| split.others_event(first)), ..event });
    }
    let mut one = Automaton { copies: Copies::One, ..members.clone() };
    for id in whole.event_ids() {
        let bystanding = split.others_event(id).unwrap_or(id);
        if let Some(targets) = split.reactions(whole.event(id)) {
            let arcs = (0..).map(StateId).zip(targets).map(|(from, to)| LocalArc { event: bystanding, from, to });
            one.arcs.extend(arcs);
            events[bystanding.index()].reacting.push(group);
        }
    }
    let mut automata: Vec<_> = whole.automata().iter().map(|automaton| split.taking_part(automaton)).collect();
    automata[group.index()] = one;
    automata.push(split.others());

    let mut network = Network::new(events, automata, whole.counters().to_vec());
    split.set_initial(&mut network);
    network.preferred = whole.preferred.iter().flat_map(|event| split.both_events(event)).collect();
    network.termination = split.condition(&whole.termination);
    network.lemmas = whole.lemmas.iter().map(|lemma| split.condition(lemma)).collect();
    (network.variables, network.channels) = (whole.variables.clone(), whole.channels.clone());
    network
}

struct Split<'a> {
    network: &'a Network,
    group: AutomatonId,
}

impl Split<'_> {
    fn others_event(&self, event: EventId) -> Option<EventId> {
        let position = self.network.automaton(self.group).alphabet.binary_search(&event).ok()?;
        Some(EventId::new(self.network.events().len() + position))
    }

    fn both_events(&self, event: EventId) -> impl Iterator<Item = EventId> + use<> {
        [event].into_iter().chain(self.others_event(event))
    }

    /// The member's state that a place stands for.
    fn state(&self, place: PlaceId) -> Option<usize> {
        let places = self.network.places_of(self.group);
        places.contains(&place.index()).then(|| place.index() - places.start)
    }

    fn others_place(&self, place: PlaceId) -> Option<PlaceId> {
        Some(PlaceId::new(self.network.place_count() + self.state(place)?))
    }

    /// A condition of the model speaks of all the members.
    fn condition(&self, condition: &Condition) -> Condition {
        condition.map_atoms(&mut |atom| match atom {
            Condition::NonNegative(sum) => {
                let mut sum = sum.clone();
                let counts = sum.counts.iter().filter_map(|&(event, weight)| Some((self.others_event(event)?, weight)));
                sum.counts.extend(counts.collect::<Vec<_>>());
                let tokens = sum.tokens.iter().filter_map(|&(place, weight)| Some((self.others_place(place)?, weight)));
                sum.tokens.extend(tokens.collect::<Vec<_>>());
                Condition::at_least(sum, 0)
            }
            Condition::Enabled(events) => {
                Condition::Enabled(events.iter().flat_map(|event| self.both_events(event)).collect())
            }
            other => other.clone(),
        })
    }

    /// The event with the group's transfers left to the others.
    fn event(&self, event: &Event) -> Event {
        let moved = |place| self.others_place(place).unwrap_or(place);
        let transfers = event.transfers.iter().map(|Transfer { place, sources }| Transfer {
            place: moved(*place),
            sources: sources.iter().copied().map(moved).collect(),
        });
        Event { guard: self.condition(&event.guard), transfers: transfers.collect(), ..event.clone() }
    }

    /// Where the event's transfers take a member from each state, if they touch the group.
    fn reactions(&self, event: &Event) -> Option<Vec<StateId>> {
        event.transferred().find_map(|place| self.state(place))?;
        let mut targets: Vec<_> = (0..self.network.places_of(self.group).len()).map(StateId::new).collect();
        for transfer in &event.transfers {
            for (source, target) in
                transfer.sources.iter().filter_map(|&one| self.state(one).zip(self.state(transfer.place)))
            {
                targets[source] = StateId::new(target);
            }
        }
        Some(targets)
    }

    /// Another automaton, which cannot tell the members apart.
    fn taking_part(&self, automaton: &Automaton) -> Automaton {
        let arcs = automaton
            .arcs
            .iter()
            .flat_map(|&arc| self.both_events(arc.event).map(move |event| LocalArc { event, ..arc }));
        let alphabet = automaton.alphabet.iter().flat_map(|&event| self.both_events(event));
        Automaton { arcs: arcs.collect(), alphabet: alphabet.collect(), ..automaton.clone() }
    }

    fn others(&self) -> Automaton {
        let members = self.network.automaton(self.group);
        let theirs = |event| self.others_event(event).expect("it is in the group's alphabet");
        Automaton {
            name: format!("other {}", members.name),
            arcs: members.arcs.iter().map(|&arc| LocalArc { event: theirs(arc.event), ..arc }).collect(),
            alphabet: members.alphabet.iter().copied().map(theirs).collect(),
            copies: if let Copies::Many(size) = members.copies { Copies::Many(size - 1) } else { Copies::Derived },
            ..members.clone()
        }
    }

    fn set_initial(&self, split: &mut Network) {
        let first = self.network.place_of(self.group, StateId::INITIAL);
        let others = PlaceId::new(self.network.place_count());
        let mut assumptions = vec![self.network.assumption().clone()];
        let mut parameters = self.network.parameters().to_vec();
        if let Some(size) = parameters.iter_mut().find(|parameter| parameter.place == first) {
            *size = Parameter { place: others, least: (size.least - 1).max(0) };
        }
        let mut derived = self.network.derived().to_vec();
        if let Some((place, size)) = derived.iter_mut().find(|(place, _)| *place == first) {
            assumptions.push(Condition::at_least(size.clone(), 1));
            (*place, *size) = (others, Linear { constant: size.constant - 1, ..size.clone() });
        }
        split.set_initial(parameters, derived, Condition::all(assumptions));
    }
}
