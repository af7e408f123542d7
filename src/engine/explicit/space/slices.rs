//! Conditions evaluated on 64 states at once.
//!
//! The states are transposed, so that a word holds one bit of each. Connectives are then single
//! instructions, and sums are ripple-carry additions that serve all 64.

use super::PackedNetwork;
use super::layout::{Field, Slot};
use crate::model::{Condition, EventId, Linear};

/// Enough bits for 2³² products of two 63-bit numbers.
const SUM_BITS: usize = 160;

/// Up to 64 states, each in a lane. A result has bit `i` set if it is true of lane `i`.
#[derive(Debug, Default)]
pub struct Slices {
    /// For each word of a state, its 64 bits across the lanes; filled when first needed.
    planes: Vec<[u64; 64]>,
    transposed: Vec<bool>,
    /// For each event, the lanes that enable it.
    enabling: Vec<u64>,
    enabled_somewhere: Vec<EventId>,
    live: u64,
    wants_events: bool,
    sums: Box<[Sum; 2]>,
}

/// A natural number in each lane, least significant bit first.
#[derive(Debug)]
struct Sum {
    planes: [u64; SUM_BITS],
    len: usize,
}

impl Default for Sum {
    fn default() -> Self {
        Self { planes: [0; SUM_BITS], len: 0 }
    }
}

impl Sum {
    fn clear(&mut self) {
        self.planes[..self.len].fill(0);
        self.len = 0;
    }

    fn add(&mut self, addend: &[u64], mut factor: u64) {
        while factor != 0 {
            let mut position = factor.trailing_zeros() as usize;
            factor &= factor - 1;
            let mut carry = 0;
            for &plane in addend {
                let old = self.planes[position];
                self.planes[position] = old ^ plane ^ carry;
                carry = old & plane | carry & (old ^ plane);
                position += 1;
            }
            while carry != 0 {
                (self.planes[position], carry) = (self.planes[position] ^ carry, self.planes[position] & carry);
                position += 1;
            }
            self.len = self.len.max(position);
        }
    }

    fn at_least(&self, other: &Self) -> u64 {
        let planes = self.planes.iter().zip(&other.planes).take(self.len.max(other.len));
        planes.fold(u64::MAX, |so_far, (&mine, &theirs)| mine & !theirs | so_far & !(mine ^ theirs))
    }
}

fn transpose(rows: &mut [u64; 64]) {
    let (mut width, mut mask) = (32, u64::from(u32::MAX));
    while width != 0 {
        for pair in rows.chunks_exact_mut(2 * width) {
            let (upper, lower) = pair.split_at_mut(width);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = (*upper >> width ^ *lower) & mask;
                *upper ^= swapped << width;
                *lower ^= swapped;
            }
        }
        width /= 2;
        mask ^= mask << width;
    }
}

impl Slices {
    /// Whether [`Slices::begin`] must be told to keep each lane's events for this condition.
    pub fn needs_events(condition: &Condition) -> bool {
        condition.atoms().any(|atom| matches!(atom, Condition::Enabled(_)))
    }

    /// Forgets the last states.
    pub fn begin(&mut self, packed: &PackedNetwork, wants_events: bool) {
        self.planes.resize(packed.layout.words(), [0; 64]);
        self.transposed.clear();
        self.transposed.resize(packed.layout.words(), false);
        self.enabled_somewhere.drain(..).for_each(|event| self.enabling[event.index()] = 0);
        self.enabling.resize(if wants_events { packed.network.events().len() } else { 0 }, 0);
        (self.live, self.wants_events) = (0, wants_events);
    }

    /// Records the events that a lane's state enables.
    #[inline]
    pub fn note(&mut self, lane: usize, enabled: impl ExactSizeIterator<Item = EventId>) {
        self.live |= u64::from(enabled.len() > 0) << lane;
        if self.wants_events {
            for event in enabled {
                if self.enabling[event.index()] == 0 {
                    self.enabled_somewhere.push(event);
                }
                self.enabling[event.index()] |= 1 << lane;
            }
        }
    }

    /// The lanes where a condition without counts is true. `states` has theirs, end to end.
    pub fn holds(&mut self, packed: &PackedNetwork, states: &[u64], condition: &Condition) -> u64 {
        let lanes = u64::MAX >> (64 - states.len() / packed.layout.words());
        self.among(lanes, packed, states, condition)
    }

    fn among(&mut self, lanes: u64, packed: &PackedNetwork, states: &[u64], condition: &Condition) -> u64 {
        if lanes == 0 {
            return 0;
        }
        lanes
            & match condition {
                Condition::NonNegative(sum) => self.non_negative(packed, states, sum),
                Condition::Enabled(events) => events.iter().fold(0, |any, event| any | self.enabling[event.index()]),
                Condition::Stuck if lanes & !self.live == 0 => 0,
                Condition::Stuck => !self.live & !self.equals(states, packed.layout.failure(), 1),
                Condition::Failed if lanes & !self.live == 0 => 0,
                Condition::Failed => self.equals(states, packed.layout.failure(), 1),
                Condition::Not(inner) => !self.among(lanes, packed, states, inner),
                Condition::All(parts) => parts.iter().fold(lanes, |all, part| self.among(all, packed, states, part)),
                Condition::Any(parts) => {
                    parts.iter().fold(0, |any, part| any | self.among(lanes & !any, packed, states, part))
                }
            }
    }

    fn load(&mut self, states: &[u64], word: usize) {
        if !std::mem::replace(&mut self.transposed[word], true) {
            let column = states[word..].iter().step_by(self.transposed.len());
            self.planes[word].iter_mut().zip(column).for_each(|(row, &value)| *row = value);
            transpose(&mut self.planes[word]);
        }
    }

    fn equals(&mut self, states: &[u64], field: Field, value: u64) -> u64 {
        if value > field.top {
            return 0;
        }
        self.load(states, field.word);
        let planes = self.planes[field.word][field.shift as usize..][..field.width() as usize].iter().enumerate();
        planes.fold(u64::MAX, |all, (bit, &plane)| all & if value >> bit & 1 == 1 { plane } else { !plane })
    }

    fn non_negative(&mut self, packed: &PackedNetwork, states: &[u64], sum: &Linear) -> u64 {
        self.sums.iter_mut().for_each(Sum::clear);
        for &(place, weight) in &sum.tokens {
            let (side, factor) = (usize::from(weight < 0), weight.unsigned_abs());
            match packed.layout.slot(place) {
                Slot::Count(field) => {
                    self.load(states, field.word);
                    let planes = &self.planes[field.word][field.shift as usize..][..field.width() as usize];
                    self.sums[side].add(planes, factor);
                }
                Slot::Is(field, state) => {
                    let lanes = self.equals(states, field, state.into());
                    self.sums[side].add(&[lanes], factor);
                }
            }
        }
        self.sums[usize::from(sum.constant < 0)].add(&[u64::MAX], sum.constant.unsigned_abs());
        self.sums[0].at_least(&self.sums[1])
    }
}
