//! The meaning of a network, step by step. Replay trusts this code; engines have faster forms.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{AutomatonId, Effect, EventId, Network, Participant, PlaceId, StateId};

/// What one participant does in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub from: StateId,
    /// May be [`StateId::ERROR`].
    pub to: StateId,
}

/// One occurrence of an event, with every nondeterministic choice made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub event: EventId,
    /// One for each of `Network::participants(event)`, in that order.
    pub moves: SmallVec<[Move; 2]>,
}

impl Step {
    /// Whether the step leads to ERROR.
    pub fn fails(&self) -> bool {
        self.moves.iter().any(|local| local.to == StateId::ERROR)
    }

    /// What the step asks of each place and does to it, local states included, guard and transfers aside.
    pub fn effects<'a>(&'a self, network: &'a Network) -> impl Iterator<Item = Effect> + Clone + 'a {
        let moves = network.participants(self.event).iter().zip(&self.moves).flat_map(|(participant, local)| {
            let effect = |state, at_least, change| Effect {
                counter: network.place_of(participant.automaton, state),
                at_least,
                at_most: None,
                change,
            };
            let arrives = local.to != local.from && local.to != StateId::ERROR;
            [Some(effect(local.from, 1, -i64::from(local.to != local.from))), arrives.then(|| effect(local.to, 0, 1))]
        });
        network.event(self.event).effects.iter().copied().chain(moves.flatten())
    }
}

/// A state of the whole network.
///
/// In a step to ERROR the other participants move as usual and the failing process leaves every
/// state. Nothing is enabled afterwards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Marking {
    /// Indexed by place.
    pub tokens: Vec<i64>,
    /// The state of each single automaton; always the initial one for one with copies.
    pub current: Vec<StateId>,
    pub failed: bool,
}

impl Marking {
    /// The initial state. A parameter that is not given has its least value.
    pub fn initial(network: &Network, parameters: &[(PlaceId, i64)]) -> Self {
        let tokens = network.initial_tokens(parameters);
        Self { tokens, current: vec![StateId::INITIAL; network.automata().len()], failed: false }
    }

    /// The moves that a participant is ready to make, implicit ones to ERROR included.
    pub fn moves<'a>(
        &'a self,
        network: &'a Network,
        participant: &'a Participant,
    ) -> impl Iterator<Item = Move> + Clone + 'a {
        let id = participant.automaton;
        let automaton = network.automaton(id);
        let current = self.current[id.index()].index();
        let candidates = if automaton.is_single() { current..current + 1 } else { 0..automaton.states.len() };
        let occupied =
            candidates.map(StateId::new).filter(move |&from| self.tokens[network.place_of(id, from).index()] > 0);
        occupied.flat_map(move |from| network.moves_from(participant, from))
    }

    /// Whether every participant and counter and its guard allow the event, priority aside.
    pub fn is_possible(&self, network: &Network, event: EventId) -> bool {
        !self.failed
            && network.event(event).effects.iter().all(|effect| effect.allows(self.tokens[effect.counter.index()]))
            && network.participants(event).iter().all(|participant| self.moves(network, participant).next().is_some())
            && network.event(event).guard.holds_of_tokens(&|place| self.tokens[place.index()])
    }

    /// Whether the event can be the next step.
    pub fn is_enabled(&self, network: &Network, event: EventId) -> bool {
        self.is_possible(network, event)
            && (network.preferred.contains(event)
                || !network.preferred.iter().any(|other| self.is_possible(network, other)))
    }

    /// The events that can be the next step.
    pub fn enabled(&self, network: &Network) -> Vec<EventId> {
        let preferred: Vec<_> = network.preferred.iter().filter(|&event| self.is_possible(network, event)).collect();
        if preferred.is_empty() {
            network.event_ids().filter(|&event| self.is_possible(network, event)).collect()
        } else {
            preferred
        }
    }

    /// Whether no event is enabled although the run has not failed.
    pub fn is_stuck(&self, network: &Network) -> bool {
        !self.failed && !network.event_ids().any(|event| self.is_possible(network, event))
    }

    /// Every way in which an enabled event can happen.
    pub fn steps<'a>(&'a self, network: &'a Network, event: EventId) -> impl Iterator<Item = Step> + 'a {
        let choices = network.participants(event).iter().map(|participant| self.moves(network, participant));
        choices.multi_cartesian_product().map(move |moves| Step { event, moves: moves.into() })
    }

    /// Whether the step can be the next one.
    pub fn allows(&self, network: &Network, step: &Step) -> bool {
        let participants = network.participants(step.event);
        self.is_enabled(network, step.event)
            && participants.len() == step.moves.len()
            && participants
                .iter()
                .zip(&step.moves)
                .all(|(participant, local)| self.moves(network, participant).contains(local))
    }

    /// Takes an allowed step. It panics if a count outgrows 64 bits.
    pub fn apply(&mut self, network: &Network, step: &Step) {
        self.try_apply(network, step).expect("a count is past 64 bits");
    }

    /// Takes an allowed step. If a count outgrows 64 bits, it gives `None` and leaves a marking of no use.
    #[must_use]
    pub fn try_apply(&mut self, network: &Network, step: &Step) -> Option<()> {
        let (event, movers) = (network.event(step.event), network.participants(step.event).iter().zip(&step.moves));
        for (participant, local) in movers.clone() {
            self.leave(network, participant.automaton, local.from);
        }
        if !event.transfers.is_empty() {
            let sum = |sources: &[PlaceId]| {
                sources.iter().try_fold(0i64, |sum, one| sum.checked_add(self.tokens[one.index()]))
            };
            let sums: Vec<_> = event.transfers.iter().map(|transfer| sum(&transfer.sources)).collect::<Option<_>>()?;
            for (transfer, sum) in event.transfers.iter().zip(sums) {
                self.tokens[transfer.place.index()] = sum;
            }
        }
        for (participant, local) in movers {
            self.enter(network, participant.automaton, local.to);
        }
        for effect in &event.effects {
            let tokens = &mut self.tokens[effect.counter.index()];
            *tokens = tokens.checked_add(effect.change)?;
        }
        self.failed = step.fails();
        Some(())
    }

    /// Takes back the step that was applied last, which must have no transfers.
    pub fn undo(&mut self, network: &Network, step: &Step) {
        let event = network.event(step.event);
        assert!(event.transfers.is_empty(), "a transfer cannot be undone");
        for effect in &event.effects {
            self.tokens[effect.counter.index()] -= effect.change;
        }
        for (participant, local) in network.participants(step.event).iter().zip(&step.moves) {
            self.leave(network, participant.automaton, local.to);
            self.enter(network, participant.automaton, local.from);
        }
        self.failed = false;
    }

    fn leave(&mut self, network: &Network, automaton: AutomatonId, state: StateId) {
        if state != StateId::ERROR {
            self.tokens[network.place_of(automaton, state).index()] -= 1;
        }
    }

    /// No more processes can be in a state than there are, so this count fits.
    fn enter(&mut self, network: &Network, automaton: AutomatonId, state: StateId) {
        if state != StateId::ERROR {
            self.tokens[network.place_of(automaton, state).index()] += 1;
            if network.automaton(automaton).is_single() {
                self.current[automaton.index()] = state;
            }
        }
    }
}
