//! A network as tables of thresholds on numbers, so that a step touches only what it changes.
//!
//! The numbers, called cells, are the places, and then one for each participant that has arcs from
//! several states: it counts the processes in those states.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::model::{EventId, Network, Role, StateId, Table};

/// The most that repeating a step may add to a counter, or to a count.
pub const LONGEST_LEAP: i64 = 1 << 40;

/// A cell must be at least `threshold`, or else below it.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub threshold: i64,
    pub cell: u32,
    pub is_floor: bool,
}

impl Guard {
    #[inline]
    pub fn holds(self, cells: &[i64]) -> bool {
        (cells[self.cell as usize] >= self.threshold) == self.is_floor
    }

    pub fn opposite(self) -> Self {
        Self { is_floor: !self.is_floor, ..self }
    }

    /// How far the cell must move; not positive if the guard holds.
    #[inline]
    pub fn gap(self, cells: &[i64]) -> i64 {
        let below = self.threshold - cells[self.cell as usize];
        if self.is_floor { below } else { 1 - below }
    }
}

/// A guard, seen from its cell.
#[derive(Clone, Copy, Debug)]
pub struct Watch {
    pub threshold: i64,
    pub event: EventId,
    pub is_floor: bool,
}

#[derive(Debug)]
pub struct Thresholds<'a> {
    pub network: &'a Network,
    pub cells: usize,
    /// While no cell has more than this, no step overflows one, however often it is repeated.
    pub most_tokens: i64,
    /// By event.
    pub guards: Table<Guard>,
    /// By cell, the highest threshold first.
    pub watches: Table<Watch>,
    /// By event: what it adds to counters. Losses come first, so that nothing is enabled in passing.
    pub changes: Table<(u32, i64)>,
    /// By counter: the events that change it.
    pub changers: Table<(EventId, i64)>,
    /// By place: the cells that count its processes.
    pub sums: Table<u32>,
    /// By place: its arcs to other states, with `cells` standing for ERROR.
    pub exits: Table<(EventId, u32)>,
    /// By event; empty without priority.
    pub is_preferred: Vec<bool>,
}

impl<'a> Thresholds<'a> {
    pub fn new(network: &'a Network) -> Self {
        let (events, places) = (network.events().len(), network.place_count());
        let mut cells = places;
        let (mut guards, mut changes, mut sums) = (Vec::new(), Vec::new(), Vec::new());
        for event in network.event_ids() {
            let mut guard =
                |cell, threshold, is_floor| guards.push((event.index(), Guard { threshold, cell, is_floor }));
            let effects = &network.event(event).effects;
            for effect in effects {
                if effect.at_least > 0 {
                    guard(effect.counter.0, effect.at_least, true);
                }
                if let Some(most) = effect.at_most {
                    guard(effect.counter.0, most.saturating_add(1), false);
                }
            }
            let (losses, gains) =
                (effects.iter().filter(|effect| effect.change < 0), effects.iter().filter(|effect| effect.change > 0));
            changes.extend(losses.chain(gains).map(|effect| (event.index(), (effect.counter.0, effect.change))));
            for participant in network.participants(event) {
                let automaton = network.automaton(participant.automaton);
                let sources = network.arcs(participant).iter().map(|arc| arc.from).dedup();
                let sources = sources.map(|state| network.place_of(participant.automaton, state));
                if automaton.role == Role::Property || sources.clone().count() == automaton.states.len() {
                    continue;
                }
                match sources.exactly_one() {
                    Ok(only) => guard(only.0, 1, true),
                    Err(sources) => {
                        sums.extend(sources.map(|place| (place.index(), cells as u32)));
                        guard(cells as u32, 1, true);
                        cells += 1;
                    }
                }
            }
        }
        let watch = |&(event, Guard { threshold, cell, is_floor })| {
            (cell as usize, Watch { threshold, event: EventId::new(event), is_floor })
        };
        let mut watches = Table::new(cells, &guards.iter().map(watch).collect_vec());
        (0..cells).for_each(|cell| watches[cell].sort_by_key(|watch| Reverse(watch.threshold)));
        let changers = changes.iter().map(|&(event, (cell, change))| (cell as usize, (EventId::new(event), change)));
        let has_priority = !network.preferred.is_empty();
        Self {
            network,
            cells,
            most_tokens: i64::MAX - LONGEST_LEAP - changes.iter().map(|&(_, (_, change))| change).fold(0, i64::max),
            guards: Table::new(events, &guards),
            watches,
            changers: Table::new(places, &changers.collect_vec()),
            changes: Table::new(events, &changes),
            sums: Table::new(places, &sums),
            exits: Table::new(cells, &exits(network, cells)),
            is_preferred: network
                .event_ids()
                .filter(|_| has_priority)
                .map(|id| network.preferred.contains(id))
                .collect(),
        }
    }

    /// What one occurrence of the event adds to a counter.
    pub fn change(&self, event: EventId, cell: u32) -> i64 {
        self.changes[event.index()].iter().find(|&&(changed, _)| changed == cell).map_or(0, |&(_, change)| change)
    }
}

fn exits(network: &Network, error: usize) -> Vec<(usize, (EventId, u32))> {
    let of_automaton = |id| {
        let arcs = network.automaton(id).arcs.iter().filter(|arc| arc.from != arc.to);
        arcs.map(move |arc| {
            let to = if arc.to == StateId::ERROR { error as u32 } else { network.place_of(id, arc.to).0 };
            (network.place_of(id, arc.from).index(), (arc.event, to))
        })
    };
    network.automaton_ids().flat_map(of_automaton).collect()
}
