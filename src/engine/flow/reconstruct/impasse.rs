//! Where an ordering sticks, and who waits for whom there.

use itertools::Itertools;

use super::stage::Stage;
use crate::model::trace::Witness;
use crate::model::{AutomatonId, EventId, Network};

/// A note names no more events than this in a list.
const NAMED_EVENTS: usize = 40;
const CONFLICTS: usize = 64;

pub struct Impasse {
    /// The part that could be put in order.
    pub ordering: Witness,
    /// The segment in which it sticks.
    pub segment: Option<usize>,
    /// The events that the solution still has. Empty if the whole run was replayed but is no witness.
    pub waiting: Vec<EventId>,
    /// A process that is ready for one of them, and one that is not.
    pub conflicts: Vec<[AutomatonId; 2]>,
}

impl Impasse {
    pub(super) fn at(stage: &Stage, segment: usize, ordering: Witness) -> Self {
        let (network, marking) = (stage.runner.network, &stage.runner.marking);
        let waiting: Vec<_> = stage.wanted_events().collect();
        let conflicts = waiting.iter().flat_map(|&event| {
            let (ready, unready): (Vec<_>, Vec<_>) =
                network.participants(event).iter().zip(stage.skeleton.participant_classes(event)).partition(
                    |(participant, class)| {
                        marking.moves(network, participant).any(|local| stage.is_wanted(class, local))
                    },
                );
            ready
                .into_iter()
                .cartesian_product(unready)
                .map(|((waiter, _), (blocker, _))| [waiter.automaton, blocker.automaton])
        });
        Self { conflicts: conflicts.unique().take(CONFLICTS).collect(), ordering, segment: Some(segment), waiting }
    }

    pub(super) fn unfit(ordering: Witness) -> Self {
        Self { ordering, segment: None, waiting: Vec::new(), conflicts: Vec::new() }
    }

    pub fn describe(&self, network: &Network) -> String {
        let text = self.ordering.text(network);
        let words: Vec<_> = text.split(' ').collect();
        let ordering = match words.len().checked_sub(NAMED_EVENTS).filter(|&skipped| skipped > 0) {
            Some(skipped) => format!("... {}", words[skipped..].join(" ")),
            None => text,
        };
        if self.waiting.is_empty() {
            return format!("the candidate ordering `{ordering}` is a run, but is unfair or leaves its condition");
        }
        let names = self.waiting.iter().take(NAMED_EVENTS).map(|&event| &network.event(event).name).join(" ");
        let place = if ordering.is_empty() { "at the start".into() } else { format!("after `{ordering}`") };
        format!("the candidate ordering sticks {place}, where none of `{names}` can happen as its counts require")
    }
}
