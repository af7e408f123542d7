//! Channels. Each has one marking for each of its contents, so that it adds no states of its own.
//!
//! Where order does not matter there is a counter for each message. A queue with few contents is one automaton
//! over them, which every engine can reason about. A longer one is a row of counters that transfers shift.

use itertools::Itertools;

use super::system::{Alternative, System};
use super::{Allowance, Lowered};
use crate::front::source::Span;
use crate::front::syntax::limits::{EDGE_COST, NODE_COST};
use crate::model::{
    Automaton, Channel, Contents, Counter, Effect, EventId, Linear, LocalArc, PlaceId, Role, StateId, Transfer,
};

/// A queue with more possible contents than this is a row of counters.
const FEW_CONTENTS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    Put,
    Get,
    Lose,
}

pub struct ChannelSpec {
    pub name: String,
    /// Absent only if it is unordered.
    pub size: Option<usize>,
    pub is_ordered: bool,
    pub messages: Vec<String>,
    /// Each event at most once, with the position of its message.
    pub uses: Vec<(EventId, Operation, usize)>,
    pub at: Span,
}

impl ChannelSpec {
    /// Its size, if the order of its messages can matter.
    fn queue_size(&self) -> Option<usize> {
        self.size.filter(|_| self.is_ordered && self.messages.len() > 1)
    }

    /// Every sequence of messages that it can hold, shortest first, unless there are many.
    fn contents(&self, size: usize) -> Option<Vec<Vec<usize>>> {
        let (mut all, mut next) = (vec![Vec::new()], 0);
        while let Some(shorter) = all.get(next).filter(|held| held.len() < size).cloned() {
            if all.len() + self.messages.len() > FEW_CONTENTS {
                return None;
            }
            all.extend((0..self.messages.len()).map(|message| [&shorter[..], &[message]].concat()));
            next += 1;
        }
        Some(all)
    }
}

fn sum(terms: impl IntoIterator<Item = (PlaceId, usize)>) -> Linear {
    let tokens = terms.into_iter().filter(|&(_, weight)| weight > 0).map(|(place, weight)| (place, weight as i64));
    Linear { tokens: tokens.collect(), ..Linear::default() }
}

fn exactly(counter: PlaceId, value: usize, change: i64) -> Effect {
    Effect { counter, at_least: value as i64, at_most: Some(value as i64), change }
}

impl System {
    /// Adds all the channels, after the last of the other counters. Returns their lengths.
    pub fn add_channels(&mut self, channels: &[ChannelSpec], allowance: &mut dyn Allowance) -> Lowered<Vec<Linear>> {
        let (mut added, mut short) = (vec![None; channels.len()], Vec::new());
        for (position, channel) in channels.iter().enumerate() {
            allowance.spend(NODE_COST * (channel.messages.len() + channel.uses.len()), &channel.at)?;
            match channel.queue_size() {
                None => added[position] = Some(self.add_bag(channel)),
                Some(size) if let Some(contents) = channel.contents(size) => {
                    allowance.spend(contents.len() * (2 * NODE_COST + 2 * EDGE_COST * size), &channel.at)?;
                    short.push((position, size, contents));
                }
                Some(size) => added[position] = Some(self.add_cells(channel, size, allowance)?),
            }
        }
        let mut first = self.first_places()[self.automata.len()];
        for (position, size, contents) in short {
            added[position] = Some(self.add_automaton(&channels[position], size, &contents, first));
            first += contents.len();
        }
        let mut lengths = Vec::new();
        for (channel, (contents, length)) in channels.iter().zip(added.into_iter().flatten()) {
            self.channels.push(Channel { name: channel.name.clone(), messages: channel.messages.clone(), contents });
            lengths.push(length);
        }
        Ok(lengths)
    }

    fn add_counter(&mut self, name: String) -> PlaceId {
        self.counters.push(Counter { name, initial: 0 });
        PlaceId::new(self.counters.len() - 1)
    }

    fn add_bag(&mut self, channel: &ChannelSpec) -> (Contents, Linear) {
        let name = &channel.name;
        let counters =
            channel.messages.iter().map(|message| self.add_counter(format!("{name}[{message}]"))).collect_vec();
        let length = (channel.size.is_some() && counters.len() > 1).then(|| self.add_counter(name.clone()));
        for &(event, operation, message) in &channel.uses {
            for counter in [counters[message]].into_iter().chain(length) {
                self.events[event.index()].effects.push(match operation {
                    Operation::Put => {
                        Effect { counter, at_least: 0, at_most: channel.size.map(|size| size as i64 - 1), change: 1 }
                    }
                    Operation::Get | Operation::Lose => Effect { counter, at_least: 1, at_most: None, change: -1 },
                });
            }
        }
        let total = length.map_or_else(|| sum(counters.iter().map(|&counter| (counter, 1))), Linear::of_place);
        (Contents::Bag(counters.into_iter().map(Linear::of_place).collect()), total)
    }

    fn add_automaton(
        &mut self,
        channel: &ChannelSpec,
        size: usize,
        contents: &[Vec<usize>],
        first_place: usize,
    ) -> (Contents, Linear) {
        let kinds = channel.messages.len();
        // The position among the contents: a number in base `kinds` whose digits run from 1.
        let state = |held: &[usize]| StateId::new(held.iter().fold(0, |number, message| number * kinds + message + 1));
        let events =
            channel.uses.iter().map(|&(event, operation, message)| ((operation, message), event)).into_group_map();
        let mut arcs = Vec::new();
        for held in contents {
            let mut add = |operation, message, next: &[usize]| {
                for &event in events.get(&(operation, message)).into_iter().flatten() {
                    arcs.push(LocalArc { event, from: state(held), to: state(next) });
                }
            };
            for message in (0..kinds).take_while(|_| held.len() < size) {
                add(Operation::Put, message, &[&held[..], &[message]].concat());
            }
            if let Some((&oldest, others)) = held.split_first() {
                add(Operation::Get, oldest, others);
            }
            for (position, &message) in held.iter().enumerate() {
                add(Operation::Lose, message, &[&held[..position], &held[position + 1..]].concat());
            }
        }
        let name =
            |held: &Vec<usize>| format!("[{}]", held.iter().map(|&message| &channel.messages[message]).join(", "));
        self.automata.push(Automaton {
            name: channel.name.clone(),
            states: contents.iter().map(name).collect(),
            arcs,
            alphabet: channel.uses.iter().map(|&(event, ..)| event).collect(),
            role: Role::Data,
            ..Automaton::default()
        });
        let places = || (first_place..).map(PlaceId::new).zip(contents);
        let cell =
            |cell: usize| sum(places().map(|(place, held)| (place, held.get(cell).map_or(0, |message| message + 1))));
        (Contents::Queue((0..size).map(cell).collect()), sum(places().map(|(place, held)| (place, held.len()))))
    }

    /// Each cell holds the number of its message from 1, and the oldest is in the first.
    fn add_cells(
        &mut self,
        channel: &ChannelSpec,
        size: usize,
        allowance: &mut dyn Allowance,
    ) -> Lowered<(Contents, Linear)> {
        let losses = channel.uses.iter().filter(|&&(_, operation, _)| operation == Operation::Lose).count();
        let alternatives = channel.uses.len().saturating_add(losses.saturating_mul(size));
        allowance.spend((2 * NODE_COST * size).saturating_mul(1 + alternatives), &channel.at)?;
        let cells = (0..size).map(|cell| self.add_counter(format!("{}[{cell}]", channel.name))).collect_vec();
        let length = self.add_counter(channel.name.clone());
        for &(event, operation, message) in &channel.uses {
            let put = |cell: usize| Alternative {
                effects: vec![exactly(length, cell, 1), exactly(cells[cell], 0, message as i64 + 1)],
                transfers: Vec::new(),
            };
            let shifted = |cell: usize| Transfer {
                place: cells[cell],
                sources: cells.get(cell + 1).copied().into_iter().collect(),
            };
            let remove = |cell: usize| Alternative {
                effects: vec![
                    exactly(cells[cell], message + 1, 0),
                    Effect { counter: length, at_least: cell as i64 + 1, at_most: None, change: -1 },
                ],
                transfers: (cell..size).map(shifted).collect(),
            };
            self.alternatives.entry(event).or_default().push(match operation {
                Operation::Put => (0..size).map(put).collect(),
                Operation::Get => vec![remove(0)],
                Operation::Lose => (0..size).map(remove).collect(),
            });
        }
        Ok((Contents::Queue(cells.into_iter().map(Linear::of_place).collect()), Linear::of_place(length)))
    }
}
