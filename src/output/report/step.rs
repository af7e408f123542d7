//! The steps of a replayed run in the user's terms: who moves, what changes, and the watched sums.

use super::data::Datum;
use super::words;
use crate::model::trace::{Rounds, Witness};
use crate::model::{Automaton, AutomatonId, EventId, Move, Network, PlaceId, StateId, Step};

/// One process's part in a step.
#[derive(Clone, Copy, Debug)]
pub struct Mover {
    pub automaton: AutomatonId,
    /// Which member of a `copies`, from 1.
    pub copy: Option<i64>,
    pub local: Move,
}

impl Mover {
    /// `FORK`, or `WORKER#3`.
    pub fn name(&self, network: &Network) -> String {
        let name = &network.automaton(self.automaton).name;
        self.copy.map_or_else(|| name.clone(), |copy| format!("{name}#{copy}"))
    }
}

pub fn state_name(automaton: &Automaton, state: StateId) -> &str {
    if state == StateId::ERROR { "ERROR" } else { &automaton.states[state.index()] }
}

/// The processes of one automaton and state that move because an event happens, without taking it.
#[derive(Clone, Copy, Debug)]
pub struct Reaction {
    pub automaton: AutomatonId,
    /// How many, if the automaton has copies.
    pub copies: Option<i64>,
    pub local: Move,
}

/// A counter or a place of a net whose tokens change.
#[derive(Clone, Copy, Debug)]
pub struct CounterChange {
    pub counter: PlaceId,
    pub from: i64,
    pub to: i64,
}

/// A variable or a channel that changes, with the values of [`Datum::sums`] before and after.
#[derive(Clone, Debug)]
pub struct DataChange {
    pub datum: Datum,
    pub from: Vec<i128>,
    pub to: Vec<i128>,
}

/// One step. In a repetition it is that of the first round.
#[derive(Clone, Debug)]
pub struct StepView {
    /// Counted from 1, over all rounds of earlier repetitions.
    pub number: i128,
    pub event: EventId,
    pub movers: Vec<Mover>,
    pub reactions: Vec<Reaction>,
    pub counters: Vec<CounterChange>,
    pub data: Vec<DataChange>,
    /// The watched sums after the step.
    pub values: Vec<i128>,
}

impl StepView {
    /// The first few of its processes, then of its changes to counters.
    pub fn participants(&self, network: &Network, shown: usize) -> String {
        let total = self.movers.len() + self.counters.len();
        let counters = self
            .counters
            .iter()
            .map(|change| format!("{}({:+})", network.place_name(change.counter), change.to - change.from));
        words::some_of(self.movers.iter().map(|mover| mover.name(network)).chain(counters), total, shown, " ")
    }

    /// The first few of its changes to variables and channels, then of its reactions.
    pub fn changes(&self, network: &Network, shown: usize) -> String {
        let data = self
            .data
            .iter()
            .map(|DataChange { datum, to, .. }| format!("{} = {}", datum.name(network), datum.text(network, to)));
        let reactions = self.reactions.iter().map(|&Reaction { automaton, copies, local }| {
            let automaton = network.automaton(automaton);
            let count = copies.map_or(String::new(), |copies| format!("{copies} of "));
            format!(
                "{count}{}: {} -> {}",
                automaton.name,
                state_name(automaton, local.from),
                state_name(automaton, local.to)
            )
        });
        words::some_of(data.chain(reactions), self.data.len() + self.reactions.len(), shown, ", ")
    }
}

/// Steps that are taken once, several times or for ever.
#[derive(Clone, Copy, Debug)]
pub struct BlockView<'a> {
    /// At least one.
    pub steps: &'a [Step],
    pub rounds: Rounds,
    /// Whether an interval begins with it, so that counts start again from zero.
    pub restarts: bool,
}

/// The parts of a run, in order.
pub fn blocks(witness: &Witness) -> Vec<BlockView<'_>> {
    let mut views = Vec::new();
    let mut restarts = false;
    for (position, interval) in witness.intervals.iter().enumerate() {
        restarts |= position > 0;
        for block in interval.iter().filter(|block| !block.steps.is_empty()) {
            views.push(BlockView { steps: &block.steps, rounds: Rounds::Times(block.times), restarts });
            restarts = false;
        }
    }
    if !witness.cycle.is_empty() {
        views.push(BlockView { steps: &witness.cycle, rounds: Rounds::Forever, restarts });
    }
    for block in witness.exit.iter().filter(|block| !block.steps.is_empty()) {
        views.push(BlockView { steps: &block.steps, rounds: Rounds::Times(block.times), restarts: false });
    }
    views
}
