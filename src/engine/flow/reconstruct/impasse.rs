//! Where an ordering sticks, and who waits for whom there.

use itertools::Itertools;

use super::partial::PartialRun;
use crate::model::trace::Witness;
use crate::model::{AutomatonId, EventId, Network};

/// A note names no more events than this in a list.
const NAMED_EVENTS: usize = 4;
const CONFLICTS: usize = 64;

pub struct Impasse {
    /// The part that could be put in order.
    pub ordering: Witness,
    /// The segment in which it sticks.
    pub segment: Option<usize>,
    /// The events that the solution still has. Empty if the run is no witness for another reason.
    pub waiting: Vec<EventId>,
    /// All events whose guard is false there.
    pub guarded: Vec<EventId>,
    /// A process that is ready for one of them, and one that is not.
    pub conflicts: Vec<[AutomatonId; 2]>,
}

impl Impasse {
    pub(super) fn at(partial: &PartialRun, segment: usize, ordering: Witness) -> Self {
        let (network, marking) = (partial.runner.network, &partial.runner.marking);
        let waiting: Vec<_> = partial.wanted_events().collect();
        let conflicts = waiting.iter().flat_map(|&event| {
            let (ready, unready): (Vec<_>, Vec<_>) =
                network.participants(event).iter().zip(partial.incidence.participant_classes(event)).partition(
                    |(participant, class)| {
                        marking.moves(network, participant).any(|local| partial.is_wanted(class, local))
                    },
                );
            ready
                .into_iter()
                .cartesian_product(unready)
                .map(|((waiter, _), (blocker, _))| [waiter.automaton, blocker.automaton])
        });
        let guarded = network.event_ids().filter(|&event| !partial.is_guard_true(event)).collect();
        Self {
            guarded,
            conflicts: conflicts.unique().take(CONFLICTS).collect(),
            ordering,
            segment: Some(segment),
            waiting,
        }
    }

    pub(super) fn unfit(ordering: Witness) -> Self {
        Self { ordering, segment: None, waiting: Vec::new(), guarded: Vec::new(), conflicts: Vec::new() }
    }

    /// Whether the whole solution was put in order.
    pub fn is_run(&self) -> bool {
        self.segment.is_none()
    }

    /// The last few steps that could be taken, and a few that could not.
    pub fn describe(&self, network: &Network) -> String {
        let name = |event: EventId| network.event(event).name.as_str();
        let steps = self.ordering.blocks().flat_map(|block| &block.steps).chain(&self.ordering.cycle);
        let last = steps.map(|step| name(step.event)).tail(NAMED_EVENTS).join(" ");
        let length = self.ordering.length().saturating_add(self.ordering.cycle.len() as i128);
        let ordering = match length {
            0 => "at the start".into(),
            _ if length <= NAMED_EVENTS as i128 => format!("after `{last}`"),
            _ => format!("after {length} steps that end in `{last}`"),
        };
        let waiting = self.waiting.iter().map(|&event| name(event)).unique().collect_vec();
        let named = waiting.iter().take(NAMED_EVENTS).map(|name| format!("`{name}`")).join(", ");
        match waiting.len() {
            0 if !self.is_run() => {
                format!("{ordering}, a reset, transfer or broadcast has moved other amounts than they say")
            }
            0 => format!("they are used up {ordering}, but that run is unfair or does not meet its condition"),
            1..=NAMED_EVENTS => format!("{ordering}, they still call for {named}, which cannot happen there"),
            more => format!(
                "{ordering}, they still call for {named} and {} more, which cannot happen there",
                more - NAMED_EVENTS
            ),
        }
    }
}
