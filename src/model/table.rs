//! Lists of varying length, stored end to end.

use std::ops::{Index, IndexMut};

/// One list for each key from 0 up.
#[derive(Clone, Debug)]
pub struct Table<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy> Table<T> {
    /// Each list keeps the order that its items have in `pairs`.
    pub fn new(keys: usize, pairs: &[(usize, T)]) -> Self {
        let mut starts = vec![0; keys + 2];
        pairs.iter().for_each(|&(key, _)| starts[key + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = pairs.first().map_or(Vec::new(), |&(_, item)| vec![item; pairs.len()]);
        for &(key, item) in pairs {
            items[starts[key + 1]] = item;
            starts[key + 1] += 1;
        }
        Self { starts, items }
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}

impl<T> IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.items[self.starts[key]..self.starts[key + 1]]
    }
}
