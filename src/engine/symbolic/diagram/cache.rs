//! The results of earlier operations. It forgets nothing between two collections of garbage, since
//! saturation can take exponentially longer when it does.

use super::forest::{EMPTY, Node};
use super::{Halt, Slices};

const SMALLEST: usize = 64;

/// Two nodes, of which the first is not empty, and a rule or an operator.
pub type Key = [u32; 3];

/// A key and its result. A plain array, so that a new table is untouched memory from the system.
type Entry = [u32; 4];

pub struct Cache {
    entries: Vec<Entry>,
    len: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: vec![[EMPTY; 4]; SMALLEST], len: 0 }
    }
}

impl Cache {
    /// The entry with this key, or the free one where it belongs. The hash's high bits choose the
    /// place, so that growing reads and writes the tables in order.
    #[inline]
    fn position(&self, [first, second, third]: Key) -> usize {
        let pair = (u64::from(first) << 32 | u64::from(second)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let hash = (pair.rotate_left(29) ^ u64::from(third)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        let mask = self.entries.len() - 1;
        let mut position = (hash >> (mask as u64).leading_zeros()) as usize;
        loop {
            let entry = &self.entries[position];
            if entry[0] == EMPTY || (entry[0] == first && entry[1] == second && entry[2] == third) {
                return position;
            }
            position = (position + 1) & mask;
        }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Node> {
        let entry = &self.entries[self.position(key)];
        (entry[0] != EMPTY).then_some(entry[3])
    }

    #[inline]
    pub fn insert(&mut self, key: Key, result: Node, work: &Slices) -> Result<Node, Halt> {
        if 8 * self.len >= 5 * self.entries.len() {
            self.grow(work)?;
        }
        self.place([key[0], key[1], key[2], result]);
        Ok(result)
    }

    #[inline]
    fn place(&mut self, entry: Entry) {
        let position = self.position([entry[0], entry[1], entry[2]]);
        self.entries[position] = entry;
        self.len += 1;
    }

    #[cold]
    fn grow(&mut self, work: &Slices) -> Result<(), Halt> {
        let size = self.entries.len() * if self.entries.len() < 1 << 16 { 4 } else { 2 };
        work.ask_room(size * size_of::<Entry>())?;
        let old = std::mem::replace(self, Self { entries: vec![[EMPTY; 4]; size], len: 0 });
        old.iter().for_each(|entry| self.place(entry));
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        self.entries.iter().copied().filter(|entry| entry[0] != EMPTY)
    }

    /// Keeps the entries that mention only live nodes.
    pub fn retain(&mut self, is_live: impl Fn(Node) -> bool) {
        let mut kept = std::mem::take(&mut self.entries);
        kept.retain(|&[first, second, _, result]| first != EMPTY && [first, second, result].into_iter().all(&is_live));
        kept.shrink_to_fit();
        *self = Self { entries: vec![[EMPTY; 4]; (2 * kept.len()).next_power_of_two().max(SMALLEST)], len: 0 };
        kept.into_iter().for_each(|entry| self.place(entry));
    }

    /// About what its entries take, with the free ones between them.
    pub fn bytes(&self) -> usize {
        2 * self.len * size_of::<Entry>()
    }
}
