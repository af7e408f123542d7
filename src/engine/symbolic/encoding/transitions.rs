//! The events as the transitions of a net: one for each choice of moves by automata with copies.

use itertools::Itertools;

use crate::engine::{Meter, Stopped};
use crate::model::{Effect, EventId, Move, Network, Participant, StateId};

pub struct Transition {
    pub event: EventId,
    /// Those of the participants with copies, in their order.
    pub moves: Vec<Move>,
    /// On counters and on the states of those participants, in order of place.
    pub effects: Vec<Effect>,
}

impl Transition {
    /// Whether a copy goes to ERROR.
    pub fn fails(&self) -> bool {
        self.moves.iter().any(|local| local.to == StateId::ERROR)
    }
}

/// The participants whose states count tokens.
pub fn copied(network: &Network, event: EventId) -> impl Iterator<Item = &Participant> {
    network.participants(event).iter().filter(|participant| !network.automaton(participant.automaton).is_single())
}

/// In order of event, without those that need more of a place than it starts with where nothing adds to it.
pub fn transitions(network: &Network, initial: &[i64], meter: &Meter) -> Result<Vec<Transition>, Stopped> {
    let mut transitions = Vec::new();
    for event in network.event_ids() {
        let choices = copied(network, event).map(|participant| {
            let states = (0..network.automaton(participant.automaton).states.len()).map(StateId::new);
            states.flat_map(|from| network.moves_from(participant, from)).collect_vec()
        });
        for moves in choices.multi_cartesian_product() {
            let mut effects = network.event(event).effects.clone();
            for (participant, local) in copied(network, event).zip(&moves) {
                let effect = |state, at_least, change| Effect {
                    counter: network.place_of(participant.automaton, state),
                    at_least,
                    at_most: None,
                    change,
                };
                effects.push(effect(local.from, 1, -i64::from(local.to != local.from)));
                if local.to != local.from && local.to != StateId::ERROR {
                    effects.push(effect(local.to, 0, 1));
                }
            }
            effects.sort_unstable();
            meter.tick(4 + effects.len())?;
            transitions.push(Transition { event, moves, effects });
        }
    }
    let mut is_live = liveness(network, &transitions, initial).into_iter();
    transitions.retain(|_| is_live.next() == Some(true));
    Ok(transitions)
}

/// Which transitions may ever be enabled.
fn liveness(network: &Network, transitions: &[Transition], initial: &[i64]) -> Vec<bool> {
    let mut waiting = vec![Vec::new(); initial.len()];
    let mut lacks = vec![0_usize; transitions.len()];
    for (number, transition) in transitions.iter().enumerate() {
        for effect in transition.effects.iter().filter(|effect| effect.at_least > initial[effect.counter.index()]) {
            waiting[effect.counter.index()].push(number);
            lacks[number] += 1;
        }
    }
    let mut ready = lacks.iter().positions(|&lacking| lacking == 0).collect_vec();
    while let Some(number) = ready.pop() {
        let Transition { event, effects, .. } = &transitions[number];
        let raised = effects.iter().filter(|effect| effect.change > 0).map(|effect| effect.counter);
        for place in raised.chain(network.event(*event).transfers.iter().map(|transfer| transfer.place)) {
            for other in std::mem::take(&mut waiting[place.index()]) {
                lacks[other] -= 1;
                if lacks[other] == 0 {
                    ready.push(other);
                }
            }
        }
    }
    lacks.into_iter().map(|lacking| lacking == 0).collect()
}
