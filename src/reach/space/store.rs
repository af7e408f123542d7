//! An exact set of packed states, numbered in order of arrival.

use crate::reach::Stopped;
use crate::reach::pace::{ask_room, reserve};
use crate::schedule::Turn;

/// The position of a state in its store.
pub type Node = u32;

const EMPTY: u64 = 0;
const MOST_STATES: usize = 1 << 31;

/// States of equal length, and an open-addressed index of them that is at most half full.
#[derive(Clone, Debug)]
pub struct Store {
    words: usize,
    len: usize,
    states: Vec<u64>,
    /// A state's hash above its number. The hash alone gives the position, so that the index grows
    /// without reading any state.
    slots: Vec<u64>,
}

/// Never zero, so that no slot in use looks empty.
#[inline(always)]
fn hash(state: &[u64]) -> u32 {
    let mix = |hash: u64, &word: &u64| {
        let product = u128::from(hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (product >> 64) as u64 ^ product as u64
    };
    (state.iter().fold(0x243F_6A88_85A3_08D3, mix).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32) as u32 | 1
}

#[inline(always)]
fn home(hash: u32, slots: usize) -> usize {
    (u64::from(hash).wrapping_mul(slots as u64) >> 32) as usize
}

impl Default for Store {
    fn default() -> Self {
        Self::new(1)
    }
}

impl Store {
    /// An empty store for states of so many words.
    pub fn new(words: usize) -> Self {
        Self { words, len: 0, states: Vec::new(), slots: vec![EMPTY; 16] }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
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
        self.slots.resize((4 * self.len).next_power_of_two().max(16), EMPTY);
        self.states.clear();
        (self.words, self.len) = (words, 0);
    }

    /// Makes room for more states, within the memory limit.
    #[inline]
    pub fn reserve(&mut self, more: usize, turn: &Turn) -> Result<(), Stopped> {
        let wanted = self.len + more;
        if 2 * wanted > self.slots.len() {
            if wanted > MOST_STATES {
                return Err(Stopped::TooManyStates);
            }
            let slots = (2 * wanted).next_power_of_two();
            ask_room(slots * size_of::<u64>(), turn)?;
            self.grow_index(slots);
        }
        reserve(&mut self.states, more * self.words, turn)
    }

    #[cold]
    fn grow_index(&mut self, size: usize) {
        let mut slots = vec![EMPTY; size];
        for &slot in self.slots.iter().filter(|&&slot| slot != EMPTY) {
            let mut position = home((slot >> 32) as u32, size);
            while slots[position] != EMPTY {
                position = (position + 1) & (size - 1);
            }
            slots[position] = slot;
        }
        self.slots = slots;
    }

    /// The state's number, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, state: &[u64], hash: u32) -> Result<Node, usize> {
        let mut position = home(hash, self.slots.len());
        loop {
            let slot = self.slots[position];
            if slot == EMPTY {
                return Err(position);
            }
            if (slot >> 32) as u32 == hash && self.holds_at(slot as Node, state) {
                return Ok(slot as Node);
            }
            position = position.wrapping_add(1) & self.slots.len().wrapping_sub(1);
        }
    }

    #[inline(always)]
    fn holds_at(&self, node: Node, state: &[u64]) -> bool {
        let stored = &self.states[(node as usize).wrapping_mul(state.len())..][..state.len()];
        stored.iter().zip(state).fold(0, |differences, (left, right)| differences | (left ^ right)) == 0
    }

    pub fn find(&self, state: &[u64]) -> Option<Node> {
        self.probe(state, hash(state)).ok()
    }

    /// The state's number, and whether it is new. Only [`Store::reserve`] heeds the memory limit.
    #[inline(always)]
    pub fn insert(&mut self, state: &[u64]) -> (Node, bool) {
        if self.len >= self.slots.len() / 2 {
            self.grow_index(2 * self.slots.len());
        }
        let hash = hash(state);
        match self.probe(state, hash) {
            Ok(node) => (node, false),
            Err(position) => {
                let node = Node::try_from(self.len).expect("`reserve` refuses more states than there are numbers");
                self.slots[position] = u64::from(hash) << 32 | u64::from(node);
                self.states.extend_from_slice(state);
                self.len += 1;
                (node, true)
            }
        }
    }

    /// Loads the slots of states that are about to be inserted, so that their cache misses overlap.
    #[inline(always)]
    pub fn prefetch(&self, batch: &[u64], words: usize) {
        let slots = batch.chunks_exact(words).map(|state| self.slots[home(hash(state), self.slots.len())]);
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
                let slot = self.slots[home(*hashed, self.slots.len())];
                *guess = std::hint::select_unpredictable((slot >> 32) as u32 == *hashed, slot as Node, 0);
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
