//! A replayed run with what readers want to know at each step: who moves, and the watched counts.

use rustc_hash::FxHashMap;

use super::ending::Ending;
use super::roster::Roster;
use super::words;
use crate::front::Question;
use crate::model::trace::{Block, Rounds, Runner, Witness};
use crate::model::{Automaton, AutomatonId, EventId, Linear, Move, Network, PlaceId, Role, StateId, Step};

/// More columns than this help nobody, and a contest formula can mention hundreds of sums.
const MOST_WATCHED: usize = 8;

/// One process's part in a step.
#[derive(Clone, Copy, Debug)]
pub struct Mover {
    pub automaton: AutomatonId,
    /// Which member of a `copies`, from 1.
    pub copy: Option<i128>,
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
pub struct Scene {
    /// Counted from 1, over all rounds of earlier repetitions.
    pub number: i128,
    pub event: EventId,
    pub movers: Vec<Mover>,
    /// The watched quantities after the step.
    pub values: Vec<i128>,
}

/// Steps that are taken once, several times or for ever.
#[derive(Clone, Debug)]
pub struct Passage {
    /// At least one.
    pub scenes: Vec<Scene>,
    pub rounds: Rounds,
    /// Whether the watched counts start again from zero before it.
    pub restarts: bool,
    /// The number of its last step, and the watched quantities there, after all finite rounds.
    pub last_number: i128,
    pub values: Vec<i128>,
}

/// A witness, ready to be shown.
pub struct Story<'a> {
    pub network: &'a Network,
    pub witness: &'a Witness,
    pub watched: Vec<&'a str>,
    pub initial: Vec<i128>,
    pub passages: Vec<Passage>,
    pub ending: Ending<'a>,
}

impl<'a> Story<'a> {
    /// The witness must have been replayed.
    pub fn new(check: &'a Question, witness: &'a Witness) -> Self {
        let network = &*check.network;
        let watched = &check.watched[..check.watched.len().min(MOST_WATCHED)];
        let mut teller = Teller::new(network, witness, watched);
        let initial = teller.values.clone();
        for (position, blocks) in witness.intervals.iter().enumerate() {
            if position > 0 {
                teller.begin_interval();
            }
            blocks.iter().for_each(|block| teller.block(block));
        }
        teller.passage(&witness.cycle, Rounds::Forever);
        witness.exit.iter().for_each(|block| teller.block(block));
        let last = teller.passages.last().and_then(|passage| passage.scenes.last());
        let ending =
            if witness.cycle.is_empty() { Ending::of(network, teller.runner.marking, last) } else { Ending::Open };
        let watched = watched.iter().map(|(name, _)| name.as_str()).collect();
        Self { network, witness, watched, initial, passages: teller.passages, ending }
    }

    pub fn scenes(&self) -> impl Iterator<Item = &Scene> {
        self.passages.iter().flat_map(|passage| &passage.scenes)
    }

    /// `3 steps`, `2 steps, then a loop of 3`, with the number of any copies.
    pub fn summary(&self) -> String {
        let finite = self.passages.iter().take_while(|passage| passage.rounds != Rounds::Forever);
        let length = match (finite.last().map_or(0, |passage| passage.last_number), self.witness.cycle.len()) {
            (0, 0) => "the initial state".to_owned(),
            (steps, 0) => words::counted(steps, "step"),
            (0, cycle) => format!("a loop of {}", words::counted(cycle, "step")),
            (steps, cycle) => format!("{}, then a loop of {cycle}", words::counted(steps, "step")),
        };
        words::sizes(self.network, self.witness).map_or(length.clone(), |sizes| format!("{length}, {sizes}"))
    }

    /// The processes of a step, then what it does to counters.
    pub fn cast(&self, scene: &Scene, shown: usize) -> String {
        let effects = self.network.event(scene.event).effects.iter().filter(|effect| effect.change != 0);
        let total = scene.movers.len() + effects.clone().count();
        let counters =
            effects.map(|effect| format!("{}({:+})", self.network.place_name(effect.counter), effect.change));
        words::some_of(scene.movers.iter().map(|mover| mover.name(self.network)).chain(counters), total, shown, " ")
    }
}

/// Follows a run. The watched sums are kept up step by step, since one may have a term per process.
struct Teller<'a> {
    runner: Runner<'a>,
    roster: Roster,
    watched: &'a [(String, Linear)],
    by_event: FxHashMap<EventId, Vec<(usize, i64)>>,
    by_place: FxHashMap<PlaceId, Vec<(usize, i64)>>,
    values: Vec<i128>,
    number: i128,
    restarts: bool,
    passages: Vec<Passage>,
}

impl<'a> Teller<'a> {
    fn new(network: &'a Network, witness: &Witness, watched: &'a [(String, Linear)]) -> Self {
        let runner = Runner::new(network, &witness.parameters);
        let (mut by_event, mut by_place) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (column, (_, sum)) in watched.iter().enumerate() {
            sum.counts.iter().for_each(|&(event, weight)| by_event.entry(event).or_default().push((column, weight)));
            sum.tokens.iter().for_each(|&(place, weight)| by_place.entry(place).or_default().push((column, weight)));
        }
        let values = watched.iter().map(|(_, sum)| sum.value(&runner)).collect();
        let roster = Roster::new(network, &runner.marking);
        Self { runner, roster, watched, by_event, by_place, values, number: 0, restarts: false, passages: Vec::new() }
    }

    fn begin_interval(&mut self) {
        self.runner.begin_interval();
        self.values = self.watched.iter().map(|(_, sum)| sum.value(&self.runner)).collect();
        self.restarts = !self.by_event.is_empty();
    }

    fn block(&mut self, block: &Block) {
        self.passage(&block.steps, Rounds::Times(block.times));
    }

    fn passage(&mut self, steps: &[Step], rounds: Rounds) {
        if steps.is_empty() {
            return;
        }
        let before = self.values.clone();
        let scenes: Vec<_> = steps.iter().map(|step| self.scene(step)).collect();
        if let Rounds::Times(times @ 2..) = rounds {
            let further = times - 1;
            let changes = self.runner.changes(steps);
            self.runner.skip_rounds(steps, &changes, further).expect("the replay made the same additions");
            self.number += steps.len() as i128 * i128::from(further);
            for (value, before) in self.values.iter_mut().zip(before) {
                *value += (*value - before) * i128::from(further);
            }
            let copies = scenes.iter().flat_map(|scene| &scene.movers).filter(|mover| mover.copy.is_some());
            self.roster.repeat(copies.map(|mover| (mover.automaton, mover.local)), further);
        }
        let restarts = std::mem::take(&mut self.restarts);
        self.passages.push(Passage { scenes, rounds, restarts, last_number: self.number, values: self.values.clone() });
    }

    fn scene(&mut self, step: &Step) -> Scene {
        let network = self.runner.network;
        self.runner.marking.apply(network, step);
        self.number += 1;
        let mut add = |terms: Option<&Vec<(usize, i64)>>, change: i64| {
            for &(column, weight) in terms.into_iter().flatten() {
                self.values[column] += i128::from(weight) * i128::from(change);
            }
        };
        add(self.by_event.get(&step.event), 1);
        if !self.by_place.is_empty() {
            for (place, change) in self.runner.changes(std::slice::from_ref(step)) {
                add(self.by_place.get(&place), change);
            }
        }
        let parts = network.participants(step.event).iter().map(|participant| participant.automaton).zip(&step.moves);
        let movers = parts
            .filter(|&(automaton, _)| network.automaton(automaton).role != Role::Observer)
            .map(|(automaton, &local)| Mover { automaton, copy: self.roster.transfer(automaton, local, 1), local })
            .collect();
        Scene { number: self.number, event: step.event, movers, values: self.values.clone() }
    }
}
