//! The steps of a replayed run in the user's terms: who moves, what changes, and the watched sums.

use rustc_hash::FxHashMap;

use super::copies::CopyNumbers;
use super::words;
use crate::model::trace::{Rounds, Runner, Witness};
use crate::model::{Automaton, AutomatonId, EventId, Linear, Move, Network, PlaceId, Role, StateId, Step};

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

/// One step. In a repetition it is that of the first round.
#[derive(Clone, Debug)]
pub struct StepView {
    /// Counted from 1, over all rounds of earlier repetitions.
    pub number: i128,
    pub event: EventId,
    pub movers: Vec<Mover>,
    /// The watched sums after the step.
    pub values: Vec<i128>,
}

impl StepView {
    /// The first few of its processes, then of its changes to counters.
    pub fn participants(&self, network: &Network, shown: usize) -> String {
        let effects = network.event(self.event).effects.iter().filter(|effect| effect.change != 0);
        let total = self.movers.len() + effects.clone().count();
        let counters = effects.map(|effect| format!("{}({:+})", network.place_name(effect.counter), effect.change));
        words::some_of(self.movers.iter().map(|mover| mover.name(network)).chain(counters), total, shown, " ")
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

/// Follows a run and holds only its latest step, so that a report of any length needs little memory.
/// The watched sums are kept up step by step, since one may have a term for each process.
pub struct Cursor<'a> {
    pub runner: Runner<'a>,
    /// The step that was taken last. After a repetition its number and values are those of the last round.
    pub latest: StepView,
    copies: CopyNumbers,
    watched: &'a [(String, Linear)],
    by_event: FxHashMap<EventId, Vec<(usize, i64)>>,
    by_place: FxHashMap<PlaceId, Vec<(usize, i64)>>,
    /// The watched sums before the current block, and the moves of copies in it.
    before: Vec<i128>,
    moved: Vec<(AutomatonId, Move)>,
}

impl<'a> Cursor<'a> {
    /// The witness must have been replayed.
    pub fn new(network: &'a Network, witness: &Witness, watched: &'a [(String, Linear)]) -> Self {
        let runner = Runner::new(network, &witness.parameters);
        let (mut by_event, mut by_place) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (column, (_, sum)) in watched.iter().enumerate() {
            for &(event, weight) in &sum.counts {
                by_event.entry(event).or_default().push((column, weight));
            }
            for &(place, weight) in &sum.tokens {
                by_place.entry(place).or_default().push((column, weight));
            }
        }
        let values = watched.iter().map(|(_, sum)| sum.value(&runner)).collect();
        let latest = StepView { number: 0, event: EventId::new(0), movers: Vec::new(), values };
        let copies = CopyNumbers::new(network, &runner.marking);
        Self { runner, latest, copies, watched, by_event, by_place, before: Vec::new(), moved: Vec::new() }
    }

    /// Call it before a block's steps. It says whether a watched count starts again from zero.
    pub fn enter(&mut self, block: &BlockView) -> bool {
        if block.restarts {
            self.runner.begin_interval();
            self.latest.values = self.watched.iter().map(|(_, sum)| sum.value(&self.runner)).collect();
        }
        self.before.clone_from(&self.latest.values);
        self.moved.clear();
        block.restarts && !self.by_event.is_empty()
    }

    pub fn step(&mut self, step: &Step) -> &StepView {
        let (network, view) = (self.runner.network, &mut self.latest);
        self.runner.marking.apply(network, step);
        view.number += 1;
        view.event = step.event;
        let mut add = |terms: Option<&Vec<(usize, i64)>>, change: i64| {
            for &(column, weight) in terms.into_iter().flatten() {
                view.values[column] = view.values[column].saturating_add(i128::from(weight) * i128::from(change));
            }
        };
        add(self.by_event.get(&step.event), 1);
        if !self.by_place.is_empty() {
            for effect in step.effects(network) {
                add(self.by_place.get(&effect.counter), effect.change);
            }
        }
        view.movers.clear();
        for (participant, &local) in network.participants(step.event).iter().zip(&step.moves) {
            let (automaton, mut copy) = (participant.automaton, None);
            if !network.automaton(automaton).is_single() {
                copy = self.copies.transfer(automaton, local, 1);
                self.moved.push((automaton, local));
            }
            if network.automaton(automaton).role != Role::Observer {
                view.movers.push(Mover { automaton, copy, local });
            }
        }
        view
    }

    /// Call it after a block's first round, to take the others.
    pub fn leave(&mut self, block: &BlockView) {
        let Rounds::Times(times @ 2..) = block.rounds else { return };
        let further = times - 1;
        let changes = self.runner.changes(block.steps);
        self.runner.skip_rounds(block.steps, &changes, further).expect("the replay made the same additions");
        self.latest.number += block.steps.len() as i128 * i128::from(further);
        for (value, &before) in self.latest.values.iter_mut().zip(&self.before) {
            *value = value.saturating_add(value.saturating_sub(before).saturating_mul(further.into()));
        }
        self.copies.repeat(&self.moved, further);
    }
}
