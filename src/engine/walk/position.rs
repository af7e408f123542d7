//! A state that knows its enabled events, and keeps them up to date from step to step.

use fastrand::Rng;

use super::rules::Rules;
use crate::model::{EventId, Marking, Move, PlaceId, StateId, Step, Valuation};

/// A walk ends past this, so that no single step can overflow a counter.
const MOST_TOKENS: i64 = 1 << 62;
/// The most that one repeated step may add to a counter, or to a count.
const LONGEST_LEAP: i64 = 1 << 40;

/// A step taken several times in a row.
#[derive(Clone, Debug)]
pub struct Firing {
    pub step: Step,
    pub times: i64,
}

#[derive(Clone, Debug)]
pub struct Position<'a> {
    pub rules: &'a Rules<'a>,
    pub cells: Vec<i64>,
    pub counts: Vec<i64>,
    /// By event: how many of its guards fail.
    pub lacks: Vec<u32>,
    /// The events whose guards all hold, roughly in the order in which they came to.
    pub possible: Vec<EventId>,
    /// The events that have entered or left `possible`; for the reader to clear.
    pub flips: Vec<(EventId, bool)>,
    pub has_failed: bool,
    /// A counter is too large to go on.
    pub is_spent: bool,
    /// Guards examined so far, as a measure of time that is the same in every run.
    pub work: usize,
    /// By event: its index in `possible`.
    slots: Vec<u32>,
    current: Vec<StateId>,
}

impl<'a> Position<'a> {
    /// `parameters` are as for `Marking::initial`.
    pub fn initial(rules: &'a Rules<'a>, parameters: &[(PlaceId, i64)]) -> Self {
        let network = rules.network;
        let Marking { tokens: mut cells, current, .. } = Marking::initial(network, parameters);
        cells.resize(rules.cells, 0);
        for place in 0..network.place_count() {
            rules.tallies[place].iter().for_each(|&tally| cells[tally as usize] += cells[place]);
        }
        let failing = |event: EventId| rules.guards[event.index()].iter().filter(|guard| !guard.holds(&cells)).count();
        let lacks: Vec<_> = network.event_ids().map(|event| failing(event) as u32).collect();
        let possible: Vec<_> = network.event_ids().filter(|event| lacks[event.index()] == 0).collect();
        let mut slots = vec![0; lacks.len()];
        possible.iter().enumerate().for_each(|(slot, event)| slots[event.index()] = slot as u32);
        let (counts, flips) = (vec![0; lacks.len()], Vec::new());
        Self {
            rules,
            cells,
            counts,
            lacks,
            possible,
            flips,
            has_failed: false,
            is_spent: false,
            work: 0,
            slots,
            current,
        }
    }

    /// Becomes a copy of `start`, without allocating.
    pub fn reset(&mut self, start: &Self) {
        self.cells.copy_from_slice(&start.cells);
        self.counts.copy_from_slice(&start.counts);
        self.lacks.copy_from_slice(&start.lacks);
        self.slots.copy_from_slice(&start.slots);
        self.current.copy_from_slice(&start.current);
        self.possible.clone_from(&start.possible);
        self.flips.clear();
        (self.has_failed, self.is_spent) = (start.has_failed, start.is_spent);
        self.work += 16 + (self.cells.len() + self.lacks.len()) / 8;
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.possible.is_empty() || self.has_failed || self.is_spent
    }

    /// The event if priority allows it, or else a preferred one.
    #[inline]
    pub fn deferring(&self, event: EventId, rng: &mut Rng) -> EventId {
        if self.rules.is_preferred.get(event.index()).is_none_or(|&is_preferred| is_preferred) {
            return event;
        }
        let (before, after) = self.possible.split_at(rng.usize(..self.possible.len()));
        after.iter().chain(before).copied().find(|other| self.rules.is_preferred[other.index()]).unwrap_or(event)
    }

    /// One of the ways in which a possible event can happen.
    #[inline]
    pub fn some_step(&self, event: EventId, rng: &mut Rng) -> Step {
        let network = self.rules.network;
        let mut step = Step { event, moves: Default::default() };
        for participant in network.participants(event) {
            let id = participant.automaton;
            let is_occupied = |state| self.tokens(network.place_of(id, state)) > 0;
            let (arcs, from) = if network.automaton(id).is_single() {
                let from = self.current[id.index()];
                (network.arcs_from(participant, from), Some(from))
            } else {
                (network.arcs(participant), None)
            };
            let (before, after) = arcs.split_at(if arcs.len() > 1 { rng.usize(..arcs.len()) } else { 0 });
            step.moves.push(match after.iter().chain(before).find(|arc| is_occupied(arc.from)) {
                Some(arc) => Move { from: arc.from, to: arc.to },
                // Only a property is ready without an arc.
                None => {
                    let occupied = || (0..).map(StateId).find(|&state| is_occupied(state)).unwrap_or_default();
                    Move { from: from.unwrap_or_else(occupied), to: StateId::ERROR }
                }
            });
        }
        step
    }

    /// How often a possible step can be taken in a row, up to `wanted` and at least once.
    pub fn repeats(&self, step: &Step, wanted: i64) -> i64 {
        let network = self.rules.network;
        if wanted <= 1 || step.fails() || !self.rules.is_preferred.is_empty() {
            return 1;
        }
        let mut most = wanted.min(LONGEST_LEAP);
        for effect in &network.event(step.event).effects {
            let tokens = self.tokens(effect.counter);
            most = most.min(match (effect.change, effect.at_most) {
                (0, _) => continue,
                (..0, _) => 1 + (tokens - effect.at_least) / -effect.change,
                (_, Some(limit)) => 1 + (limit - tokens).min(LONGEST_LEAP) / effect.change,
                (_, None) => 1 + LONGEST_LEAP / effect.change,
            });
        }
        let moves =
            network.participants(step.event).iter().zip(&step.moves).filter(|(_, local)| local.from != local.to);
        moves
            .map(|(participant, local)| self.tokens(network.place_of(participant.automaton, local.from)))
            .fold(most, i64::min)
    }

    /// Takes a step so many times; a negative number takes it back.
    #[inline]
    pub fn fire(&mut self, step: &Step, times: i64) {
        let rules = self.rules;
        self.counts[step.event.index()] += times;
        self.work += 8;
        for &(cell, change) in &rules.changes[step.event.index()] {
            self.add(cell as usize, change * times);
        }
        if step.moves.is_empty() {
            return;
        }
        self.has_failed = times > 0 && step.fails();
        for (participant, local) in rules.network.participants(step.event).iter().zip(&step.moves) {
            self.work += 4;
            if local.from != local.to {
                let id = participant.automaton;
                if local.to != StateId::ERROR {
                    self.add_processes(rules.network.place_of(id, local.to), times);
                }
                self.add_processes(rules.network.place_of(id, local.from), -times);
                self.current[id.index()] = if times > 0 { local.to } else { local.from };
            }
        }
    }

    fn add_processes(&mut self, place: PlaceId, change: i64) {
        self.add(place.index(), change);
        self.rules.tallies[place.index()].iter().for_each(|&tally| self.add(tally as usize, change));
    }

    #[inline]
    fn add(&mut self, cell: usize, change: i64) {
        let before = self.cells[cell];
        let after = before + change;
        self.cells[cell] = after;
        self.is_spent |= after > MOST_TOKENS;
        let (low, high) = (before.min(after), before.max(after));
        let watches = &self.rules.watches[cell];
        self.work = self.work.wrapping_add(2 + watches.len());
        for watch in watches.iter().take_while(|watch| watch.threshold > low).filter(|watch| watch.threshold <= high) {
            let lack = &mut self.lacks[watch.event.index()];
            if watch.is_floor == (change > 0) {
                *lack = lack.wrapping_sub(1);
                if *lack == 0 {
                    self.slots[watch.event.index()] = self.possible.len() as u32;
                    self.possible.push(watch.event);
                    self.flips.push((watch.event, true));
                }
            } else {
                *lack = lack.wrapping_add(1);
                if *lack == 1 {
                    let slot = self.slots[watch.event.index()];
                    self.slots[self.possible[self.possible.len() - 1].index()] = slot;
                    self.possible.swap_remove(slot as usize);
                    self.flips.push((watch.event, false));
                }
            }
        }
    }
}

impl Valuation for Position<'_> {
    fn count(&self, event: EventId) -> i64 {
        self.counts[event.index()]
    }

    #[inline]
    fn tokens(&self, place: PlaceId) -> i64 {
        self.cells[place.index()]
    }

    fn enabled(&self, event: EventId) -> bool {
        let is_preferred = &self.rules.is_preferred;
        let is_outranked = || {
            is_preferred.get(event.index()) == Some(&false)
                && self.possible.iter().any(|other| is_preferred[other.index()])
        };
        self.lacks[event.index()] == 0 && !self.has_failed && !is_outranked()
    }

    fn stuck(&self) -> bool {
        self.possible.is_empty() && !self.has_failed
    }

    fn failed(&self) -> bool {
        self.has_failed
    }
}
