//! A network as tables of thresholds on numbers, so that a step touches only what it changes.
//!
//! The numbers, called cells, are the places, and then one for each participant that has arcs from
//! several states: it counts the processes in those states. Last come the parts of guards on counts
//! that read several places: such a cell is 1 while its part is true.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{Condition, Copies, EventId, Linear, Network, Role, StateId, Table};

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
    fn of_one_place(condition: &Condition) -> Option<Self> {
        let Condition::NonNegative(Linear { tokens, constant, .. }) = condition else { return None };
        let &[(place, weight)] = &tokens[..] else { return None };
        let limit = constant.div_euclid(weight.checked_abs()?);
        let threshold = if weight > 0 { limit.checked_neg()? } else { limit.checked_add(1)? };
        (threshold > 0).then_some(Self { threshold, cell: place.0, is_floor: weight > 0 })
    }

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
    /// The parts of guards that have the last cells.
    pub conditions: Vec<&'a Condition>,
    /// By place: the cells of the conditions that read it, and whether more tokens help them.
    pub readers: Table<(u32, bool)>,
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
                let mut states = network.arcs(participant).iter().map(|arc| arc.from).dedup().collect_vec();
                let is_always_ready = automaton.role == Role::Property || states.len() == automaton.states.len();
                if is_always_ready {
                    // Unless nobody runs it.
                    if !matches!(automaton.copies, Copies::Derived | Copies::Many(0)) {
                        continue;
                    }
                    states = (0..automaton.states.len()).map(StateId::new).collect();
                }
                let sources = states.into_iter().map(|state| network.place_of(participant.automaton, state));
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
        let (mut conditions, mut numbers, mut readers) = (Vec::new(), FxHashMap::default(), Vec::new());
        for event in network.event_ids() {
            let whole = &network.event(event).guard;
            for part in if let Condition::All(parts) = whole { parts } else { std::slice::from_ref(whole) } {
                let guard = Guard::of_one_place(part).unwrap_or_else(|| {
                    let cell = *numbers.entry(part).or_insert_with(|| {
                        for atom in part.atoms() {
                            let Condition::NonNegative(sum) = atom else { continue };
                            readers.extend(
                                sum.tokens.iter().map(|&(place, weight)| (place.index(), (cells as u32, weight > 0))),
                            );
                        }
                        conditions.push(part);
                        cells += 1;
                        cells as u32 - 1
                    });
                    Guard { threshold: 1, cell, is_floor: true }
                });
                guards.push((event.index(), guard));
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
            conditions,
            readers: Table::new(cells, &readers),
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

    /// The truth of the condition that has a cell, as 0 or 1.
    pub fn truth(&self, cell: usize, cells: &[i64]) -> i64 {
        self.conditions[cell + self.conditions.len() - self.cells].holds_of_tokens(&|place| cells[place.index()]).into()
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
