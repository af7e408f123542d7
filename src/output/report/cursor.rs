//! Follows a replayed run and holds only its latest step, so that a report of any length needs little memory.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::copies::CopyNumbers;
use super::data::{self, Datum};
use super::step::{BlockView, CounterChange, DataChange, Mover, Reaction, StepView};
use crate::model::trace::{Rounds, Runner, Witness};
use crate::model::{AutomatonId, Event, EventId, Linear, Move, Network, Place, PlaceId, StateId, Step, merge_terms};

/// No more of the copies that react together are followed by number through the rounds of a repetition.
const MOST_FOLLOWED: i64 = 64;

pub struct Cursor<'a> {
    pub runner: Runner<'a>,
    /// The step that was taken last. After a repetition its number and values are those of the last round.
    pub latest: StepView,
    copies: CopyNumbers,
    watched: &'a [(String, Linear)],
    sums: Sums,
    owners: FxHashMap<PlaceId, Datum>,
    /// Where each variable's and channel's sums are, after the watched ones.
    positions: FxHashMap<Datum, Range<usize>>,
    /// Only inside a block that is repeated.
    round: Option<Round>,
}

/// What the steps of one round have done.
#[derive(Default)]
struct Round {
    changes: Vec<(PlaceId, i64)>,
    copy_moves: Vec<(AutomatonId, Move)>,
}

/// Sums that are kept up step by step, since one may have a term for each process or each value.
#[derive(Default)]
struct Sums {
    values: Vec<i128>,
    by_event: FxHashMap<EventId, Vec<(usize, i64)>>,
    by_place: FxHashMap<PlaceId, Vec<(usize, i64)>>,
}

impl Sums {
    fn push(&mut self, sum: &Linear, start: &Runner) {
        for &(event, weight) in &sum.counts {
            self.by_event.entry(event).or_default().push((self.values.len(), weight));
        }
        for &(place, weight) in &sum.tokens {
            self.by_place.entry(place).or_default().push((self.values.len(), weight));
        }
        self.values.push(sum.value(start));
    }

    /// Weights have 32 bits and the replay keeps every count within 64, so no sum overflows.
    fn advance(&mut self, steps: &[Step], changes: &[(PlaceId, i64)], rounds: i64) {
        let counts = steps.iter().filter_map(|step| Some((self.by_event.get(&step.event)?, 1)));
        let tokens = changes.iter().filter_map(|(place, change)| Some((self.by_place.get(place)?, *change)));
        for (terms, change) in counts.chain(tokens) {
            for &(sum, weight) in terms {
                self.values[sum] += i128::from(weight) * i128::from(change) * i128::from(rounds);
            }
        }
    }
}

impl<'a> Cursor<'a> {
    /// The witness must have been replayed.
    pub fn new(network: &'a Network, witness: &Witness, watched: &'a [(String, Linear)]) -> Self {
        let runner = Runner::new(network, &witness.parameters);
        let (mut sums, mut positions) = (Sums::default(), FxHashMap::default());
        for (_, sum) in watched {
            sums.push(sum, &runner);
        }
        let (movers, reactions, counters, data) = <_>::default();
        let latest = StepView {
            number: 0,
            event: EventId::new(0),
            movers,
            reactions,
            counters,
            data,
            values: sums.values.clone(),
        };
        for datum in Datum::all(network) {
            let first = sums.values.len();
            for sum in datum.sums(network) {
                sums.push(sum, &runner);
            }
            positions.insert(datum, first..sums.values.len());
        }
        let (copies, owners) = (CopyNumbers::new(network, &runner.marking), data::owners(network));
        Self { runner, latest, copies, watched, sums, owners, positions, round: None }
    }

    /// Call it before a block's steps. It says whether a watched count starts again from zero.
    pub fn enter(&mut self, block: &BlockView) -> bool {
        if block.restarts {
            self.runner.begin_interval();
            for (value, (_, sum)) in self.sums.values.iter_mut().zip(self.watched) {
                *value = sum.value(&self.runner);
            }
        }
        self.round = matches!(block.rounds, Rounds::Times(2..)).then(Round::default);
        block.restarts && !self.sums.by_event.is_empty()
    }

    pub fn step(&mut self, step: &Step) -> &StepView {
        self.latest.number += 1;
        self.latest.event = step.event;
        self.move_processes(step);
        let changes = self.apply(step);
        let (network, view, tokens) = (self.runner.network, &mut self.latest, &self.runner.marking.tokens);
        view.counters.clear();
        view.data.clear();
        for &(place, change) in &changes {
            match self.owners.get(&place) {
                Some(&datum) if !view.data.iter().rev().any(|known| known.datum == datum) => {
                    let from = self.sums.values[self.positions[&datum].clone()].to_vec();
                    view.data.push(DataChange { datum, from, to: Vec::new() });
                }
                None if place.index() < network.counters().len() => {
                    let to = tokens[place.index()];
                    view.counters.push(CounterChange { counter: place, from: to - change, to });
                }
                _ => {}
            }
        }
        self.sums.advance(std::slice::from_ref(step), &changes, 1);
        for change in &mut view.data {
            change.to = self.sums.values[self.positions[&change.datum].clone()].to_vec();
        }
        view.data.sort_by_key(|change| change.datum);
        view.values.copy_from_slice(&self.sums.values[..self.watched.len()]);
        if let Some(round) = &mut self.round {
            round.changes.extend(changes);
        }
        view
    }

    /// Takes the step, and returns the net change of each place.
    fn apply(&mut self, step: &Step) -> Vec<(PlaceId, i64)> {
        let (network, marking) = (self.runner.network, &mut self.runner.marking);
        let event = network.event(step.event);
        let mut places = event.effects.iter().map(|effect| effect.counter).collect_vec();
        places.extend(event.transfers.iter().map(|transfer| transfer.place));
        for (participant, local) in network.participants(step.event).iter().zip(&step.moves) {
            let states =
                [local.from, local.to].into_iter().filter(|&state| local.from != local.to && state != StateId::ERROR);
            places.extend(states.map(|state| network.place_of(participant.automaton, state)));
        }
        if !event.transfers.is_empty() {
            places = places.into_iter().unique().collect();
        }
        let mut changes = places.into_iter().map(|place| (place, marking.tokens[place.index()])).collect_vec();
        marking.apply(network, step);
        changes.retain_mut(|(place, tokens)| {
            *tokens = marking.tokens[place.index()] - *tokens;
            *tokens != 0
        });
        changes
    }

    /// Fills in who takes the step and who reacts to it. Call it before the marking changes.
    fn move_processes(&mut self, step: &Step) {
        let (network, view) = (self.runner.network, &mut self.latest);
        let event = network.event(step.event);
        view.movers.clear();
        view.reactions.clear();
        let mut moving = Vec::new();
        for (participant, &local) in network.participants(step.event).iter().zip(&step.moves) {
            let (id, automaton, mut copy) = (participant.automaton, network.automaton(participant.automaton), None);
            if !automaton.is_single() {
                let members = self.copies.take(id, local.from, 1);
                copy = members.first().map(|range| *range.start());
                moving.push((id, local, 1, members));
            }
            if local.to != StateId::ERROR && event.reacting.contains(&id) {
                if local.from != local.to {
                    view.reactions.push(Reaction { automaton: id, copies: None, local });
                }
            } else if local.to == StateId::ERROR || data::is_users(automaton) {
                view.movers.push(Mover { automaton: id, copy, local });
            }
        }
        let movers = moving.len();
        for (id, local) in copy_reactions(network, event) {
            let has_left = moving[..movers].iter().any(|mover| mover.0 == id && mover.1.from == local.from);
            let count = self.runner.marking.tokens[network.place_of(id, local.from).index()] - i64::from(has_left);
            if count > 0 {
                view.reactions.push(Reaction { automaton: id, copies: Some(count), local });
                moving.push((id, local, count, self.copies.take(id, local.from, count)));
            }
        }
        // The movers arrive last, so that they are the next to move.
        moving.rotate_left(movers);
        for (id, local, count, members) in moving {
            self.copies.put(id, local.to, members);
            if let Some(round) = &mut self.round {
                round.copy_moves.extend((0..count.min(MOST_FOLLOWED)).map(|_| (id, local)));
            }
        }
    }

    /// Call it after a block's first round, to take the others. As in the replay, rounds are alike
    /// once one has left every place of a transfer as it was.
    pub fn leave(&mut self, block: &BlockView) {
        let (Rounds::Times(times), network) = (block.rounds, self.runner.network) else { return };
        for left in (1..times).rev() {
            let Round { mut changes, copy_moves } =
                self.round.replace(Round::default()).expect("`enter` began a round");
            merge_terms(&mut changes);
            let mut transferred = block.steps.iter().flat_map(|step| network.event(step.event).transferred());
            if transferred.any(|place| changes.binary_search_by_key(&place, |change| change.0).is_ok()) {
                for step in block.steps {
                    self.step(step);
                }
                continue;
            }
            self.runner.skip_rounds(block.steps, &changes, left).expect("the replay made the same additions");
            self.sums.advance(block.steps, &changes, left);
            self.copies.repeat(&copy_moves, left);
            self.latest.number += block.steps.len() as i128 * i128::from(left);
            self.latest.values.copy_from_slice(&self.sums.values[..self.watched.len()]);
            return;
        }
    }
}

/// The moves that an event makes copies take without taking part in it.
pub fn copy_reactions<'a>(network: &'a Network, event: &'a Event) -> impl Iterator<Item = (AutomatonId, Move)> + 'a {
    let pairs =
        event.transfers.iter().flat_map(|transfer| transfer.sources.iter().map(|&source| (source, transfer.place)));
    pairs.filter_map(|(source, target)| match (network.place(source), network.place(target)) {
        (Place::State(id, from), Place::State(_, to)) if from != to => Some((id, Move { from, to })),
        _ => None,
    })
}
