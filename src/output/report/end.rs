//! How a finite run ends: who fails, or who waits for what.

use std::collections::HashMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::cursor::Cursor;
use super::data::{self, Datum};
use super::step::state_name;
use super::words;
use crate::model::trace::Witness;
use crate::model::{AutomatonId, Condition, EventId, LocalArc, Marking, Network, PlaceId, Role, StateId};

/// An event may need thousands of processes; a few of those that refuse it are enough.
const MOST_REFUSERS: usize = 3;
const MOST_VALUES: usize = 6;
const MOST_OFFERS_IN_A_SENTENCE: usize = 4;

/// The last point of a run.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum End<'a> {
    /// The run could go on, or goes on for ever.
    Open,
    Termination,
    Error {
        failures: Vec<FailingProcess<'a>>,
    },
    /// `blocked` has the events that only counters take part in, as all of a net's do.
    Deadlock {
        waiting: Vec<Waiter<'a>>,
        blocked: Vec<Offer<'a>>,
    },
}

/// A process that goes to ERROR.
#[derive(Debug, Serialize)]
pub struct FailingProcess<'a> {
    process: String,
    property: bool,
    state: &'a str,
    event: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<&'a str>,
}

/// The members of an automaton that are in one state, and what they could do there.
#[derive(Debug, Serialize)]
pub struct Waiter<'a> {
    process: &'a str,
    copies: Option<i64>,
    state: &'a str,
    offers: Vec<Offer<'a>>,
}

/// An event that cannot happen, and what stands in its way.
#[derive(Clone, Debug, Serialize)]
pub struct Offer<'a> {
    event: &'a str,
    needs: Vec<String>,
}

impl<'a> End<'a> {
    /// The cursor has followed the whole of the witness.
    pub fn of(cursor: Cursor<'a>, witness: &Witness) -> Self {
        let (end, step, network) = (&cursor.runner, &cursor.latest, cursor.runner.network);
        if !witness.cycle.is_empty() {
            return Self::Open;
        }
        if end.marking.failed {
            let failures = step.movers.iter().filter(|mover| mover.local.to == StateId::ERROR).map(|mover| {
                let automaton = network.automaton(mover.automaton);
                FailingProcess {
                    process: mover.name(network),
                    property: automaton.role == Role::Property,
                    state: state_name(automaton, mover.local.from),
                    event: &network.event(step.event).name,
                    fault: network.event(step.event).fault.as_deref(),
                }
            });
            return Self::Error { failures: failures.collect() };
        }
        if !end.marking.is_stuck(network) {
            return Self::Open;
        }
        if network.termination.holds(end) { Self::Termination } else { deadlock(network, &end.marking) }
    }

    pub fn headline(&self) -> Option<&'static str> {
        match self {
            Self::Open => None,
            Self::Termination => Some("The run terminates here."),
            Self::Error { .. } => Some("The run reaches ERROR:"),
            Self::Deadlock { .. } => Some("Deadlock:"),
        }
    }

    /// Up to `shown` sentences, and then how many more there are.
    pub fn details(&self, shown: usize) -> Vec<String> {
        let (total, mut sentences): (_, Vec<_>) = match self {
            Self::Open | Self::Termination => (0, Vec::new()),
            Self::Error { failures } => {
                (failures.len(), failures.iter().take(shown).map(FailingProcess::sentence).collect())
            }
            Self::Deadlock { waiting, blocked } => {
                let (stopped, waiting): (Vec<_>, Vec<_>) = waiting.iter().partition(|waiter| waiter.offers.is_empty());
                let total = stopped.len() + waiting.len() + blocked.len();
                let processes = waiting.into_iter().chain(stopped).map(Waiter::sentence);
                (total, processes.chain(blocked.iter().map(Offer::sentence)).take(shown).collect())
            }
        };
        if total > shown {
            sentences.push(format!("... and {} more", total - shown));
        }
        sentences
    }
}

impl FailingProcess<'_> {
    fn sentence(&self) -> String {
        let Self { process, property, state, event, fault } = self;
        if *property {
            format!("property {process} does not allow {event} in state {state}")
        } else if let Some(fault) = fault {
            format!("{process} fails on {event} in state {state}: {fault}")
        } else {
            format!("{process} fails on {event} in state {state}")
        }
    }
}

impl Waiter<'_> {
    fn sentence(&self) -> String {
        let Self { process, copies, state, offers } = self;
        let who =
            copies.map_or(process.to_string(), |copies| format!("{process} ({})", words::counted(copies, "copy")));
        if offers.is_empty() {
            return format!("{who} has stopped in {state}");
        }
        let events = offers.iter().map(|offer| format!("{} (needs {})", offer.event, offer.needs.join(", ")));
        let place = if state == process { String::new() } else { format!(" in {state}") };
        format!("{who}{place} waits for {}", words::some_of(events, offers.len(), MOST_OFFERS_IN_A_SENTENCE, " or "))
    }
}

impl<'a> Offer<'a> {
    pub fn sentence(&self) -> String {
        if self.needs.is_empty() {
            format!("{} gives way to an event of higher priority", self.event)
        } else {
            format!("{} needs {}", self.event, self.needs.join(", "))
        }
    }
}

/// Says of each action why it cannot happen in one marking.
pub struct Offers<'a, 'm> {
    network: &'a Network,
    marking: &'m Marking,
    owners: FxHashMap<PlaceId, Datum>,
    variants: HashMap<EventId, Vec<EventId>>,
    known: FxHashMap<EventId, Offer<'a>>,
}

impl<'a, 'm> Offers<'a, 'm> {
    pub fn new(network: &'a Network, marking: &'m Marking) -> Self {
        let variants = network.event_ids().into_group_map_by(|&event| network.action(event));
        Self { network, marking, owners: data::owners(network), variants, known: FxHashMap::default() }
    }

    /// About all variants of the event's action. Those that the fewest processes refuse are nearest to happening.
    pub fn of(&mut self, event: EventId) -> Offer<'a> {
        let action = self.network.action(event);
        if !self.known.contains_key(&action) {
            let refusers = |&&variant: &&EventId| {
                self.refusers(variant).filter(|&id| data::is_users(self.network.automaton(id))).count()
            };
            let nearest = self.variants[&action].iter().min_set_by_key(refusers);
            let needs =
                nearest.into_iter().flat_map(|&variant| self.needs(variant)).unique().take(MOST_REFUSERS).collect();
            self.known.insert(action, Offer { event: &self.network.event(action).name, needs });
        }
        self.known[&action].clone()
    }

    fn refusers(&self, event: EventId) -> impl Iterator<Item = AutomatonId> {
        let participants = self.network.participants(event).iter();
        participants.filter(|part| self.marking.moves(self.network, part).next().is_none()).map(|part| part.automaton)
    }

    /// `Turn = 1`, for a place or the variable or channel that it belongs to.
    fn present(&self, place: PlaceId) -> String {
        let (network, tokens) = (self.network, &self.marking.tokens);
        match self.owners.get(&place) {
            Some(datum) => format!("{} = {}", datum.name(network), datum.text(network, &datum.values(network, tokens))),
            None => format!("{} = {}", network.place_name(place), tokens[place.index()]),
        }
    }

    fn needs(&self, id: EventId) -> Vec<String> {
        let (network, event, tokens) =
            (self.network, self.network.event(id), |place: PlaceId| self.marking.tokens[place.index()]);
        let change = |place| format!("a change of {}", self.present(place));
        let mut needs = Vec::new();
        for id in self.refusers(id).take(MOST_REFUSERS) {
            let place = network.place_of(id, StateId::INITIAL);
            needs.push(if self.owners.contains_key(&place) {
                change(place)
            } else {
                network.automaton(id).name.clone()
            });
        }
        for effect in event.effects.iter().filter(|effect| !effect.allows(tokens(effect.counter))).take(MOST_REFUSERS) {
            let name = network.place_name(effect.counter);
            needs.push(match effect.at_most {
                _ if self.owners.contains_key(&effect.counter) => change(effect.counter),
                Some(limit) if tokens(effect.counter) > limit => format!("{name} <= {limit}"),
                _ => format!("{name} >= {}", effect.at_least),
            });
        }
        if !event.guard.holds_of_tokens(&tokens) {
            let terms = event.guard.atoms().filter(|atom| !atom.holds_of_tokens(&tokens)).flat_map(|atom| match atom {
                Condition::NonNegative(sum) => &sum.tokens[..],
                _ => &[],
            });
            let read =
                terms.map(|&(place, _)| place).unique_by(|place| self.owners.get(place).ok_or(*place)).collect_vec();
            let values = words::some_of(read.iter().map(|&place| self.present(place)), read.len(), MOST_VALUES, ", ");
            needs.push(if read.is_empty() {
                "its guard, which is never true".into()
            } else {
                format!("its guard, false with {values}")
            });
        }
        needs
    }
}

fn deadlock<'a>(network: &'a Network, marking: &Marking) -> End<'a> {
    let mut offers = Offers::new(network, marking);
    let mut offer = |event| offers.of(event);
    let tokens = |id: AutomatonId, state| marking.tokens[network.place_of(id, state).index()];
    let mut waiting = Vec::new();
    for id in network.automaton_ids().filter(|&id| network.automaton(id).role == Role::Process) {
        let automaton = network.automaton(id);
        let is_ready = |arc: &&LocalArc| tokens(id, arc.from) > 0 && !network.event(arc.event).reacting.contains(&id);
        let mut events = automaton
            .arcs
            .iter()
            .filter(is_ready)
            .map(|arc| (arc.from, network.action(arc.event)))
            .unique()
            .into_group_map();
        for state in (0..automaton.states.len()).map(StateId::new).filter(|&state| tokens(id, state) > 0) {
            waiting.push(Waiter {
                process: &automaton.name,
                copies: (!automaton.is_single()).then(|| tokens(id, state)),
                state: state_name(automaton, state),
                offers: events.remove(&state).into_iter().flatten().map(&mut offer).collect(),
            });
        }
    }
    let is_owned = |event: EventId| {
        let mut automata = network.participants(event).iter().map(|part| part.automaton);
        automata.any(|id| network.automaton(id).role == Role::Process && !network.event(event).reacting.contains(&id))
    };
    let unowned = network.event_ids().filter(|&event| network.action(event) == event && !is_owned(event));
    End::Deadlock { waiting, blocked: unowned.map(offer).collect() }
}
