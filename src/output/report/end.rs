//! How a finite run ends: who fails, or who waits for what.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::step::{Cursor, state_name};
use super::words;
use crate::model::trace::Witness;
use crate::model::{AutomatonId, EventId, Marking, Network, Role, StateId};

/// An event may need thousands of processes; a few of those that refuse it are enough.
const MOST_REFUSERS: usize = 3;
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
        let Self { process, property, state, event } = self;
        if *property {
            format!("property {process} does not allow {event} in state {state}")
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
    pub fn new(network: &'a Network, marking: &Marking, event: EventId) -> Self {
        let participants = network.participants(event).iter();
        let processes = participants
            .filter(|participant| marking.moves(network, participant).next().is_none())
            .map(|participant| network.automaton(participant.automaton).name.clone());
        let counters = network.event(event).effects.iter().filter_map(|effect| {
            let (name, value) = (network.place_name(effect.counter), marking.tokens[effect.counter.index()]);
            match effect.at_most {
                _ if effect.allows(value) => None,
                Some(limit) if value > limit => Some(format!("{name} <= {limit}")),
                _ => Some(format!("{name} >= {}", effect.at_least)),
            }
        });
        Self { event: &network.event(event).name, needs: processes.chain(counters).take(MOST_REFUSERS).collect() }
    }

    pub fn sentence(&self) -> String {
        if self.needs.is_empty() {
            format!("{} gives way to an event of higher priority", self.event)
        } else {
            format!("{} needs {}", self.event, self.needs.join(", "))
        }
    }
}

fn deadlock<'a>(network: &'a Network, marking: &Marking) -> End<'a> {
    let mut known = FxHashMap::default();
    let mut offer = |event| known.entry(event).or_insert_with(|| Offer::new(network, marking, event)).clone();
    let tokens = |id: AutomatonId, state| marking.tokens[network.place_of(id, state).index()];
    let mut waiting = Vec::new();
    for id in network.automaton_ids().filter(|&id| network.automaton(id).role == Role::Process) {
        let automaton = network.automaton(id);
        let ready = automaton.arcs.iter().filter(|arc| tokens(id, arc.from) > 0).map(|arc| (arc.from, arc.event));
        let mut events = ready.dedup().into_group_map();
        for state in (0..automaton.states.len()).map(StateId::new).filter(|&state| tokens(id, state) > 0) {
            waiting.push(Waiter {
                process: &automaton.name,
                copies: (!automaton.is_single()).then(|| tokens(id, state)),
                state: state_name(automaton, state),
                offers: events.remove(&state).into_iter().flatten().map(&mut offer).collect(),
            });
        }
    }
    let is_process = |id| network.automaton(id).role == Role::Process;
    let unowned =
        network.event_ids().filter(|&event| !network.participants(event).iter().any(|part| is_process(part.automaton)));
    End::Deadlock { waiting, blocked: unowned.map(offer).collect() }
}
