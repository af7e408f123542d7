//! The synchronous product of labelled graphs, explored one state at a time.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{StateId, Table};

/// A way out of a state of one component. The field order is the sort order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit<T> {
    pub action: u32,
    pub to: u32,
    pub payload: T,
}

/// Numbers tuples of local states in the order in which they are met.
pub struct Synchroniser<T> {
    /// The sorted exits of each state of each component.
    components: Vec<Table<Exit<T>>>,
    /// The components that each action needs.
    participants: Vec<Vec<usize>>,
    tuples: Vec<u32>,
    numbers: HashTable<u32>,
}

impl<T: Copy> Synchroniser<T> {
    /// The start is state 0.
    pub fn new(components: Vec<Table<Exit<T>>>, participants: Vec<Vec<usize>>, start: &[u32]) -> Self {
        let mut product = Self { components, participants, tuples: Vec::new(), numbers: HashTable::new() };
        product.number(start);
        product
    }

    /// How many states have a number so far.
    pub fn size(&self) -> usize {
        self.numbers.len()
    }

    pub fn tuple(&self, state: usize) -> &[u32] {
        &self.tuples[state * self.components.len()..][..self.components.len()]
    }

    /// Every state's tuple, end to end.
    pub fn into_tuples(self) -> Vec<u32> {
        self.tuples
    }

    pub fn number(&mut self, tuple: &[u32]) -> u32 {
        let fresh = StateId::new(self.size()).0;
        let stored = |&state: &u32| &self.tuples[state as usize * tuple.len()..][..tuple.len()];
        let hash = |tuple: &[u32]| FxBuildHasher.hash_one(tuple);
        let entry = self.numbers.entry(hash(tuple), |state| stored(state) == tuple, |state| hash(stored(state)));
        let state = *entry.or_insert(fresh).get();
        if state == fresh {
            self.tuples.extend(tuple);
        }
        state
    }

    /// The actions that all their participants offer, in the order of their first participants.
    pub fn enabled(&self, state: usize) -> Vec<u32> {
        let mut enabled = Vec::new();
        for (slot, &local) in self.tuple(state).iter().enumerate() {
            for action in self.components[slot][local as usize].iter().map(|exit| exit.action).dedup() {
                let participants = &self.participants[action as usize];
                if participants[0] == slot
                    && participants[1..].iter().all(|&other| !self.exits(state, other, action).is_empty())
                {
                    enabled.push(action);
                }
            }
        }
        enabled
    }

    /// In how many ways the action can happen.
    pub fn ways(&self, state: usize, action: u32) -> usize {
        let choices = self.participants[action as usize].iter().map(|&slot| self.exits(state, slot, action).len());
        choices.fold(1, usize::saturating_mul)
    }

    /// Each participant's exit in one of the ways. The first participant's choice changes fastest.
    pub fn way(&self, state: usize, action: u32, mut way: usize) -> impl Iterator<Item = (usize, Exit<T>)> {
        self.participants[action as usize].iter().map(move |&slot| {
            let choices = self.exits(state, slot, action);
            let exit = choices[way % choices.len()];
            way /= choices.len();
            (slot, exit)
        })
    }

    fn exits(&self, state: usize, slot: usize, action: u32) -> &[Exit<T>] {
        let exits = &self.components[slot][self.tuple(state)[slot] as usize];
        let exits = &exits[exits.partition_point(|exit| exit.action < action)..];
        &exits[..exits.iter().take_while(|exit| exit.action == action).count()]
    }
}
