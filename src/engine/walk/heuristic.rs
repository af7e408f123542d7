//! What it would cost to move each cell, if no step ever undid the work of another.
//!
//! This is the additive relaxation of classical planning (Bonet and Geffner 2001), with two facts
//! for each cell: that it can be raised, and that it can be lowered.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::position::Position;
use super::thresholds::Guard;
use crate::model::{EventId, StateId};

/// The cost of what cannot be done even so.
pub const NEVER: u32 = u32::MAX;
const COST_LIMIT: u32 = 1 << 30;

/// The cheapest way to move a cell.
#[derive(Clone, Copy, Debug)]
pub struct Achiever {
    pub cost: u32,
    /// `None` for a cell that counts the processes in `via`.
    pub event: Option<EventId>,
    /// The local state that a process must be in.
    pub via: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Heuristic {
    /// By event: the cost of taking it, which the caller sets.
    pub costs: Vec<u32>,
    achievers: Vec<Achiever>,
    /// By event: the cost of its guards, and how many have none yet.
    needs: Vec<(u32, u32)>,
    queue: BinaryHeap<Reverse<(u32, u32)>>,
    is_final: Vec<bool>,
}

fn fact(cell: u32, raise: bool) -> usize {
    2 * cell as usize + usize::from(raise)
}

impl Heuristic {
    /// What moves a cell towards a guard. The cell past the last stands for ERROR.
    pub fn achiever(&self, guard: Guard) -> Achiever {
        self.achievers[fact(guard.cell, guard.is_floor)]
    }

    /// The cost of making the event possible.
    pub fn enabling(&self, event: EventId) -> u32 {
        if let (cost, 0) = self.needs[event.index()] { cost } else { NEVER }
    }

    /// Works out every cost from this position, and returns the work done.
    pub fn evaluate(&mut self, position: &Position) -> usize {
        let rules = position.rules;
        self.achievers.clear();
        self.achievers.resize(2 * rules.cells + 2, Achiever { cost: NEVER, event: None, via: None });
        self.is_final.clear();
        self.is_final.resize(self.achievers.len(), false);
        self.needs.clear();
        self.needs.extend(position.unmet.iter().map(|&missing| (0, missing)));
        let mut work = (self.achievers.len() + self.needs.len()) / 2;
        position.possible.iter().for_each(|&event| work += self.reach(position, event));
        while let Some(Reverse((cost, next))) = self.queue.pop() {
            work += 8;
            let (cell, raise) = (next / 2, next % 2 == 1);
            if std::mem::replace(&mut self.is_final[next as usize], true) || cell as usize == rules.cells {
                continue;
            }
            let value = position.cells[cell as usize];
            for watch in &rules.watches[cell as usize] {
                if watch.is_floor == raise && (value >= watch.threshold) != raise {
                    let (sum, missing) = &mut self.needs[watch.event.index()];
                    (*sum, *missing) = ((*sum + cost).min(COST_LIMIT), *missing - 1);
                    if *missing == 0 {
                        work += self.reach(position, watch.event);
                    }
                }
            }
            work += rules.watches[cell as usize].len();
            for &(reader, helps) in &rules.readers[cell as usize] {
                self.improve(fact(reader, raise == helps), self.achievers[next as usize]);
            }
            if raise
                && value == 0
                && (rules.network.counters().len()..rules.network.place_count()).contains(&(cell as usize))
            {
                for &sum_cell in &rules.sums[cell as usize] {
                    self.improve(fact(sum_cell, true), Achiever { cost, event: None, via: Some(cell) });
                }
                for &(event, to) in &rules.exits[cell as usize] {
                    self.cross(event, cell, cost, to);
                }
                work += 2 * rules.exits[cell as usize].len();
            }
        }
        work
    }

    /// Notes what an event can do, now that its guards have a cost.
    fn reach(&mut self, position: &Position, event: EventId) -> usize {
        let (rules, network) = (position.rules, position.rules.network);
        let cost = (self.enabling(event) + self.costs[event.index()]).min(COST_LIMIT);
        let mut work = 2 + rules.changes[event.index()].len();
        for &(cell, change) in &rules.changes[event.index()] {
            self.improve(fact(cell, change > 0), Achiever { cost, event: Some(event), via: None });
        }
        for transfer in &network.event(event).transfers {
            let achiever = Achiever { cost, event: Some(event), via: None };
            if transfer.sources.iter().any(|&source| source != transfer.place && position.cells[source.index()] > 0) {
                self.improve(fact(transfer.place.0, true), achiever);
            }
            if !transfer.sources.contains(&transfer.place) {
                self.improve(fact(transfer.place.0, false), achiever);
            }
        }
        for participant in network.participants(event) {
            let place = |state| network.place_of(participant.automaton, state).0;
            for arc in network.arcs(participant).iter().filter(|arc| arc.from != arc.to) {
                work += 2;
                let (from, to) =
                    (place(arc.from), if arc.to == StateId::ERROR { rules.cells as u32 } else { place(arc.to) });
                if position.cells[from as usize] > 0 {
                    self.cross(event, from, 0, to);
                    for &sum_cell in &rules.sums[from as usize] {
                        self.improve(fact(sum_cell, false), Achiever { cost, event: Some(event), via: None });
                    }
                } else if self.is_final[fact(from, true)] {
                    self.cross(event, from, self.achievers[fact(from, true)].cost, to);
                }
            }
        }
        work
    }

    /// Notes an arc of an automaton, given the cost of being at its source.
    fn cross(&mut self, event: EventId, from: u32, arrival: u32, to: u32) {
        if self.enabling(event) != NEVER {
            let cost = (self.enabling(event).max(arrival) + self.costs[event.index()]).min(COST_LIMIT);
            let achiever = Achiever { cost, event: Some(event), via: Some(from) };
            self.improve(fact(to, true), achiever);
            self.improve(fact(from, false), achiever);
        }
    }

    #[inline]
    fn improve(&mut self, fact: usize, achiever: Achiever) {
        if achiever.cost < self.achievers[fact].cost && !self.is_final[fact] {
            self.achievers[fact] = achiever;
            self.queue.push(Reverse((achiever.cost, fact as u32)));
        }
    }
}
