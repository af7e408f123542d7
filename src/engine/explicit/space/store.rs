//! An exact set of packed states, numbered in order of arrival.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::in_parallel;
use crate::engine::Budget;
use crate::engine::Stopped;
use crate::engine::meter::{ask_room, reserve};

/// The position of a state in its store.
pub type Node = u32;

const EMPTY: u32 = 0;
const MOST_STATES: usize = 1 << 31;
/// An index with fewer slots than this grows fourfold, to save rebuilding it.
const SMALL_INDEX: usize = 1 << 20;

/// States of equal length, and an open-addressed index of them that is at most half full.
#[derive(Debug)]
pub struct Store {
    words: usize,
    len: usize,
    states: Vec<u64>,
    /// One more than a state's number, and in the bits that this leaves, part of its hash.
    slots: Vec<AtomicU32>,
}

#[inline(always)]
fn hash(state: &[u64]) -> u64 {
    let mix = |left: u64, right: u64| {
        let product = u128::from(left).wrapping_mul(right.into());
        (product >> 64) as u64 ^ product as u64
    };
    // The products of a long state do not wait for each other. Each has its own factor, so that
    // words cannot trade places.
    let (mut sum, mut factor) = (0_u64, 0x9E37_79B9_7F4A_7C15_u64);
    for &word in state {
        sum = sum.wrapping_add(mix(word ^ 0x243F_6A88_85A3_08D3, factor));
        factor = factor.wrapping_add(0xA076_1D64_78BD_642E);
    }
    mix(sum, 0xD6E8_FEB8_6659_FD93)
}

fn empty_slots(size: usize) -> Vec<AtomicU32> {
    std::iter::repeat_with(|| AtomicU32::new(EMPTY)).take(size).collect()
}

impl Default for Store {
    fn default() -> Self {
        Self::new(1)
    }
}

impl Store {
    /// An empty store for states of so many words.
    pub fn new(words: usize) -> Self {
        Self { words, len: 0, states: Vec::new(), slots: empty_slots(16) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn words(&self) -> usize {
        self.words
    }

    #[inline]
    pub fn get(&self, node: Node) -> &[u64] {
        &self.states[node as usize * self.words..][..self.words]
    }

    /// Every state, end to end.
    #[inline]
    pub fn all(&self) -> &[u64] {
        &self.states
    }

    /// Empties the store, and keeps an index that suits as many states as it had.
    pub fn reset(&mut self, words: usize) {
        self.slots.clear();
        self.slots.resize_with((4 * self.len).next_power_of_two().max(16), || AtomicU32::new(EMPTY));
        self.states.clear();
        (self.words, self.len) = (words, 0);
    }

    /// Makes room for more states, within the memory limit.
    #[inline]
    pub fn reserve(&mut self, more: usize, budget: &Budget) -> Result<(), Stopped> {
        let wanted = self.len + more;
        if 2 * wanted > self.slots.len() {
            if wanted > MOST_STATES {
                return Err(Stopped::TooManyStates);
            }
            let slots = self.index_size(wanted);
            ask_room(slots * size_of::<u32>(), budget)?;
            self.rebuild_index(slots, if slots > SMALL_INDEX { budget.threads() } else { 1 });
        }
        reserve(&mut self.states, more * self.words, budget)
    }

    fn index_size(&self, states: usize) -> usize {
        (2 * states).next_power_of_two().max((4 * self.slots.len()).min(SMALL_INDEX))
    }

    #[cold]
    fn rebuild_index(&mut self, size: usize, threads: usize) {
        // The old index goes first, so that the two are never held together.
        self.slots = Vec::new();
        self.slots = if threads == 1 {
            empty_slots(size)
        } else {
            (0..size).into_par_iter().with_min_len(size.div_ceil(threads)).map(|_| AtomicU32::new(EMPTY)).collect()
        };
        self.index(0..self.len, threads);
    }

    /// Adds states that are all new and all different, for which there is room.
    pub fn append<'a>(&mut self, batches: impl Iterator<Item = &'a [u64]>, threads: usize) {
        batches.for_each(|states| self.states.extend_from_slice(states));
        let first = std::mem::replace(&mut self.len, self.states.len() / self.words);
        self.index(first..self.len, threads);
    }

    /// Enters stored states in the index. Which slot each gets may depend on the threads' timing.
    fn index(&self, nodes: Range<usize>, threads: usize) {
        let share = nodes.len().div_ceil(threads);
        let run = |thread: usize| {
            let own =
                (nodes.start + thread * share).min(nodes.end)..(nodes.start + (thread + 1) * share).min(nodes.end);
            match self.words {
                1 => self.enter(own, 1, threads > 1),
                words => self.enter(own, words, threads > 1),
            }
        };
        in_parallel(0..threads, run);
    }

    #[inline(always)]
    fn enter(&self, nodes: Range<usize>, words: usize, is_shared: bool) {
        const STRIDE: usize = 64;
        let (mut hashes, mut number) = ([0; STRIDE], nodes.start as u32);
        for states in self.states[nodes.start * words..nodes.end * words].chunks(STRIDE * words) {
            let hashes = &mut hashes[..states.len() / words];
            hashes.iter_mut().zip(states.chunks_exact(words)).for_each(|(hashed, state)| *hashed = hash(state));
            // Loading the slots first lets their cache misses overlap.
            std::hint::black_box(hashes.iter().fold(0, |all, &hash| all ^ self.slot(self.home(hash))));
            for &hash in &*hashes {
                number += 1;
                let (mut position, entry) = (self.home(hash), self.tag(hash) | number);
                while self.slot(position) != EMPTY
                    || is_shared && self.slots[position].compare_exchange(EMPTY, entry, Relaxed, Relaxed).is_err()
                {
                    position = (position + 1) & self.mask() as usize;
                }
                self.slots[position].store(entry, Relaxed);
            }
        }
    }

    #[inline(always)]
    fn slot(&self, position: usize) -> u32 {
        self.slots[position].load(Relaxed)
    }

    /// The bits of a slot that hold a number.
    #[inline(always)]
    fn mask(&self) -> u32 {
        self.slots.len().wrapping_sub(1) as u32
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        ((hash >> 32) as u32 & self.mask()) as usize
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        hash as u32 & !self.mask()
    }

    /// The number of the state in a slot, if the slot is in use and has this hash; else at least `mask`.
    #[inline(always)]
    fn candidate(&self, slot: u32, hash: u64) -> Node {
        (slot ^ self.tag(hash)).wrapping_sub(1)
    }

    /// The state's number, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, state: &[u64], hash: u64) -> Result<Node, usize> {
        let mut position = self.home(hash);
        loop {
            let slot = self.slot(position);
            if slot == EMPTY {
                return Err(position);
            }
            let node = self.candidate(slot, hash);
            if node < self.mask() && self.holds_at(node, state) {
                return Ok(node);
            }
            position = position.wrapping_add(1) & self.mask() as usize;
        }
    }

    #[inline(always)]
    fn holds_at(&self, node: Node, state: &[u64]) -> bool {
        let stored = &self.states[(node as usize).wrapping_mul(state.len())..][..state.len()];
        stored.iter().zip(state).fold(0, |differences, (left, right)| differences | (left ^ right)) == 0
    }

    #[inline(always)]
    pub fn contains(&self, state: &[u64]) -> bool {
        self.probe(state, hash(state)).is_ok()
    }

    /// The state's number, and whether it is new. Only [`Store::reserve`] heeds the memory limit.
    #[inline(always)]
    pub fn insert(&mut self, state: &[u64]) -> (Node, bool) {
        if self.len >= self.slots.len() / 2 {
            self.rebuild_index(self.index_size(self.len + 1), 1);
        }
        let hash = hash(state);
        match self.probe(state, hash) {
            Ok(node) => (node, false),
            Err(position) => {
                let node = Node::try_from(self.len).expect("`reserve` refuses more states than there are numbers");
                self.slots[position].store(self.tag(hash) | (node + 1), Relaxed);
                self.states.extend_from_slice(state);
                self.len += 1;
                (node, true)
            }
        }
    }

    /// Loads the slots of states that are about to be inserted, so that their cache misses overlap.
    #[inline(always)]
    pub fn prefetch(&self, batch: &[u64], words: usize) {
        let slots = batch.chunks_exact(words).map(|state| self.slot(self.home(hash(state))));
        std::hint::black_box(slots.fold(0, |all, slot| all ^ slot));
    }

    /// Calls `absent` with the position and the words of each state of the batch that is not stored.
    ///
    /// The first passes have no branch on what they load, so the processor overlaps their cache
    /// misses. The store must not be empty.
    #[inline(always)]
    pub fn sift(&self, batch: &[u64], words: usize, mut absent: impl FnMut(usize, &[u64])) {
        const STRIDE: usize = 256;
        let (mut hashes, mut guesses, mut doubtful) = ([0; STRIDE], [0; STRIDE], [0; STRIDE]);
        for (part, states) in batch.chunks(STRIDE * words).enumerate() {
            for ((state, hashed), guess) in states.chunks_exact(words).zip(&mut hashes).zip(&mut guesses) {
                *hashed = hash(state);
                let node = self.candidate(self.slot(self.home(*hashed)), *hashed);
                *guess = std::hint::select_unpredictable(node < self.mask(), node, 0);
            }
            let mut doubts = 0;
            for (position, (state, &guess)) in states.chunks_exact(words).zip(&guesses).enumerate() {
                doubtful[doubts % STRIDE] = position;
                doubts = doubts.wrapping_add(usize::from(!self.holds_at(guess, state)));
            }
            for &position in &doubtful[..doubts] {
                let state = &states[position * words..][..words];
                if self.probe(state, hashes[position]).is_err() {
                    absent(part * STRIDE + position, state);
                }
            }
        }
    }
}
