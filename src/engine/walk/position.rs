//! A state that knows its enabled events, and keeps them up to date from step to step.

use fastrand::Rng;

use super::thresholds::{LONGEST_LEAP, Thresholds};
use crate::engine::runs::{has_transfers, transfer_changes};
use crate::model::{EventId, Marking, Move, PlaceId, StateId, Step, Valuation};

#[derive(Clone, Debug)]
pub struct Position<'a> {
    pub rules: &'a Thresholds<'a>,
    pub cells: Vec<i64>,
    pub counts: Vec<i64>,
    /// By event: how many of its guards fail.
    pub unmet: Vec<u32>,
    /// The events whose guards all hold, roughly in the order in which they came to.
    pub possible: Vec<EventId>,
    /// The events that have entered or left `possible`; for the reader to clear.
    pub flips: Vec<(EventId, bool)>,
    /// What the transfers of the last step added to places.
    pub transferred: Vec<(PlaceId, i64)>,
    pub has_failed: bool,
    /// A counter is so large that the next step might overflow it.
    pub is_full: bool,
    /// Guards examined so far, as a measure of time that is the same in every run.
    pub work: usize,
    /// By event: its index in `possible`.
    slots: Vec<u32>,
    current: Vec<StateId>,
    /// What all transfers so far have added, so that they can be taken back.
    history: Vec<(PlaceId, i64)>,
}

impl<'a> Position<'a> {
    /// `parameters` are as for `Marking::initial`.
    pub fn initial(rules: &'a Thresholds<'a>, parameters: &[(PlaceId, i64)]) -> Self {
        let network = rules.network;
        let Marking { tokens: mut cells, current, .. } = Marking::initial(network, parameters);
        cells.resize(rules.cells, 0);
        for place in 0..network.place_count() {
            rules.sums[place].iter().for_each(|&sum_cell| cells[sum_cell as usize] += cells[place]);
        }
        for cell in rules.cells - rules.conditions.len()..rules.cells {
            cells[cell] = rules.truth(cell, &cells);
        }
        let failing = |event: EventId| rules.guards[event.index()].iter().filter(|guard| !guard.holds(&cells)).count();
        let unmet: Vec<_> = network.event_ids().map(|event| failing(event) as u32).collect();
        let possible: Vec<_> = network.event_ids().filter(|event| unmet[event.index()] == 0).collect();
        let mut slots = vec![0; unmet.len()];
        possible.iter().enumerate().for_each(|(slot, event)| slots[event.index()] = slot as u32);
        let (counts, flips) = (vec![0; unmet.len()], Vec::new());
        let is_full = cells.iter().any(|&tokens| tokens > rules.most_tokens);
        Self {
            rules,
            cells,
            counts,
            unmet,
            possible,
            flips,
            transferred: Vec::new(),
            history: Vec::new(),
            has_failed: false,
            is_full,
            work: 0,
            slots,
            current,
        }
    }

    /// Becomes a copy of `start`, without allocating.
    pub fn reset(&mut self, start: &Self) {
        self.cells.copy_from_slice(&start.cells);
        self.counts.copy_from_slice(&start.counts);
        self.unmet.copy_from_slice(&start.unmet);
        self.slots.copy_from_slice(&start.slots);
        self.current.copy_from_slice(&start.current);
        self.possible.clone_from(&start.possible);
        self.flips.clear();
        self.history.clear();
        (self.has_failed, self.is_full) = (start.has_failed, start.is_full);
        self.work += 16 + (self.cells.len() + self.unmet.len()) / 8;
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.possible.is_empty() || self.has_failed || self.is_full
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

    /// One of the achievers in which a possible event can happen.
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
        if wanted <= 1
            || step.fails()
            || !self.rules.is_preferred.is_empty()
            || network.event(step.event).has_guard()
            || has_transfers(network, step)
        {
            return 1;
        }
        let mut most = wanted.min(LONGEST_LEAP);
        for effect in &network.event(step.event).effects {
            let tokens = self.tokens(effect.counter);
            most = most.min(match (effect.change, effect.at_most) {
                (0, _) => continue,
                (..0, _) => ((tokens - effect.at_least) / -effect.change).saturating_add(1),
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
        self.transferred.clear();
        if has_transfers(rules.network, step) {
            self.transfer(step, times < 0);
        }
        for &(cell, change) in &rules.changes[step.event.index()] {
            self.add(cell as usize, change * times);
        }
        if !step.moves.is_empty() {
            self.move_processes(step, times);
        }
        if !rules.conditions.is_empty() {
            let touched = step.effects(rules.network).map(|effect| effect.counter);
            for place in touched.chain(rules.network.event(step.event).transferred()) {
                for &(cell, _) in &rules.readers[place.index()] {
                    self.work += 8;
                    match rules.truth(cell as usize, &self.cells) - self.cells[cell as usize] {
                        0 => {}
                        change => self.add(cell as usize, change),
                    }
                }
            }
        }
    }

    fn transfer(&mut self, step: &Step, is_undone: bool) {
        let network = self.rules.network;
        if is_undone {
            let first = self.history.len() - network.event(step.event).transfers.len();
            self.transferred.extend(self.history.drain(first..).map(|(place, change)| (place, -change)));
        } else {
            for (place, change) in transfer_changes(network, step, |place| self.cells[place.index()]) {
                // A walk ends once a cell is too full, so it does not matter by how much.
                let room = self.rules.most_tokens - self.cells[place.index()] + 1;
                self.transferred.push((place, change.min(room.into()) as i64));
            }
            self.history.extend(&self.transferred);
        }
        for position in 0..self.transferred.len() {
            let (place, change) = self.transferred[position];
            self.add_tokens(place, change);
        }
    }

    fn move_processes(&mut self, step: &Step, times: i64) {
        let rules = self.rules;
        self.has_failed = times > 0 && step.fails();
        for (participant, local) in rules.network.participants(step.event).iter().zip(&step.moves) {
            self.work += 4;
            if local.from != local.to {
                let id = participant.automaton;
                if local.to != StateId::ERROR {
                    self.add_tokens(rules.network.place_of(id, local.to), times);
                }
                self.add_tokens(rules.network.place_of(id, local.from), -times);
                self.current[id.index()] = if times > 0 { local.to } else { local.from };
            }
        }
    }

    fn add_tokens(&mut self, place: PlaceId, change: i64) {
        self.add(place.index(), change);
        self.rules.sums[place.index()].iter().for_each(|&sum_cell| self.add(sum_cell as usize, change));
    }

    #[inline]
    fn add(&mut self, cell: usize, change: i64) {
        let before = self.cells[cell];
        let after = before + change;
        self.cells[cell] = after;
        self.is_full |= after > self.rules.most_tokens;
        let (low, high) = (before.min(after), before.max(after));
        let watches = &self.rules.watches[cell];
        self.work = self.work.wrapping_add(2 + watches.len());
        for watch in watches.iter().take_while(|watch| watch.threshold > low).filter(|watch| watch.threshold <= high) {
            let missing = &mut self.unmet[watch.event.index()];
            if watch.is_floor == (change > 0) {
                *missing = missing.wrapping_sub(1);
                if *missing == 0 {
                    self.slots[watch.event.index()] = self.possible.len() as u32;
                    self.possible.push(watch.event);
                    self.flips.push((watch.event, true));
                }
            } else {
                *missing = missing.wrapping_add(1);
                if *missing == 1 {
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
        self.unmet[event.index()] == 0 && !self.has_failed && !is_outranked()
    }

    fn stuck(&self) -> bool {
        self.possible.is_empty() && !self.has_failed
    }

    fn failed(&self) -> bool {
        self.has_failed
    }
}
