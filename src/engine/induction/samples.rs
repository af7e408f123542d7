//! States that are known to be reachable, stored so that a cube is soon found to have one or none.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::engine::states;
use crate::engine::systems::Path;
use crate::kernel::proof::induction::{Literal, Space, TransitionId, Values, Var};
use crate::model::PlaceId;

/// The cache of literals is emptied when it has more words than this.
const MOST_WORDS: usize = 1 << 24;

/// How a sample was reached.
#[derive(Clone, Debug)]
pub enum Origin {
    /// With these values of the parameters.
    Start(Vec<(PlaceId, i64)>),
    /// From an earlier sample, by a stretch of the log.
    Steps(usize, Range<usize>),
    /// It is a sample's image under a symmetry, which is reachable if the start is as good as symmetric.
    Image,
    /// It is part of a state that may be unreachable, but that short cubes did not rule out.
    Doubt,
}

/// The value of a variable that a doubt leaves out. No literal is true of it.
pub const UNKNOWN: i64 = i64::MIN + u32::MAX as i64;

#[derive(Default)]
pub struct Samples {
    /// By basic variable, its value in each sample.
    columns: Vec<Vec<i64>>,
    origins: Vec<Origin>,
    log: Vec<TransitionId>,
    hashes: FxHashSet<u64>,
    numbers: FxHashMap<Literal, usize>,
    /// For each literal that has been asked about: how many samples were looked at, and a bit for each.
    truths: Vec<(usize, Vec<u64>)>,
}

impl Samples {
    pub fn count(&self) -> usize {
        self.origins.len()
    }

    pub fn state(&self, sample: usize) -> Vec<i64> {
        self.columns.iter().map(|column| column[sample]).collect()
    }

    pub fn is_doubt(&self, sample: usize) -> bool {
        matches!(self.origins[sample], Origin::Doubt)
    }

    pub fn is_new(&self, state: &[i64]) -> bool {
        !self.hashes.contains(&FxBuildHasher.hash_one(state))
    }

    pub fn add(&mut self, state: &[i64], origin: Origin) -> usize {
        self.hashes.insert(FxBuildHasher.hash_one(state));
        self.columns.resize(state.len(), Vec::new());
        self.columns.iter_mut().zip(state).for_each(|(column, &value)| column.push(value));
        self.origins.push(origin);
        self.count() - 1
    }

    pub fn add_successor(&mut self, state: &[i64], parent: usize, steps: &[TransitionId]) -> usize {
        let start = self.log.len();
        self.log.extend(steps);
        self.add(state, Origin::Steps(parent, start..self.log.len()))
    }

    /// The way to a sample, unless a symmetry is part of it.
    pub fn path(&self, mut sample: usize) -> Option<Path> {
        let mut transitions = Vec::new();
        loop {
            match &self.origins[sample] {
                Origin::Start(parameters) => {
                    transitions.reverse();
                    return Some(Path { parameters: parameters.clone(), transitions });
                }
                Origin::Steps(parent, steps) => {
                    transitions.extend(self.log[steps.clone()].iter().rev());
                    sample = *parent;
                }
                Origin::Image | Origin::Doubt => return None,
            }
        }
    }

    pub fn value(&self, space: &Space, var: Var, sample: usize) -> i64 {
        states::value(space, var, |var| self.columns[var][sample])
    }

    /// Numbers for these literals, which last until the next call or the next sample.
    pub fn numbers(&mut self, space: &Space, literals: &[Literal]) -> Vec<usize> {
        if self.truths.len() * self.count().div_ceil(64) > MOST_WORDS {
            (self.numbers, self.truths) = <_>::default();
        }
        literals.iter().map(|literal| self.number(space, literal)).collect()
    }

    fn number(&mut self, space: &Space, literal: &Literal) -> usize {
        let number = self.numbers.get(literal).copied().unwrap_or_else(|| {
            self.numbers.insert(literal.clone(), self.truths.len());
            self.truths.push((0, Vec::new()));
            self.truths.len() - 1
        });
        if self.truths[number].0 == self.count() {
            return number;
        }
        let (known, mut bits) = std::mem::take(&mut self.truths[number]);
        bits.resize(self.count().div_ceil(64), 0);
        let start = known - known % 64;
        let words = bits[start / 64..].iter_mut();
        match (self.columns.get(literal.var.index()), &literal.values) {
            (Some(column), Values::Among(set)) => {
                let truths: Vec<_> =
                    (0..space.size(literal.var).unwrap_or(0)).map(|value| set.contains(value)).collect();
                fill(words, &column[start..], |&value| truths.get(value as u32 as usize) == Some(&true));
            }
            (Some(column), bounds) => {
                fill(words, &column[start..], |&value| value != UNKNOWN && bounds.contains(value))
            }
            (None, bounds) => {
                let is_true =
                    |&sample: &usize| !self.is_doubt(sample) && bounds.contains(self.value(space, literal.var, sample));
                fill(words, &Vec::from_iter(start..self.count()), is_true);
            }
        }
        self.truths[number] = (self.count(), bits);
        number
    }

    /// In how many samples a numbered literal is true.
    pub fn frequency(&self, number: usize) -> u32 {
        self.truths[number].1.iter().map(|word| word.count_ones()).sum()
    }

    /// The samples in which all the numbered literals are true.
    pub fn matching<'a>(&'a self, numbers: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
        const BLOCK: usize = 32;
        let words = self.count().div_ceil(64);
        let blocks = (0..words).step_by(BLOCK).filter_map(move |start| {
            let (mut block, length) = ([0; BLOCK], BLOCK.min(words - start));
            block[..length].fill(u64::MAX);
            for &number in numbers {
                block.iter_mut().zip(&self.truths[number].1[start..]).for_each(|(word, bits)| *word &= bits);
            }
            (block.iter().fold(0, |all, word| all | word) != 0).then_some((start, block))
        });
        let bits = |(index, word): (usize, u64)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
        };
        blocks
            .flat_map(|(start, block)| (start..).zip(block))
            .flat_map(bits)
            .take_while(|&sample| sample < self.count())
    }

    /// The first sample in a cube.
    pub fn find(&mut self, space: &Space, cube: &[Literal]) -> Option<usize> {
        let numbers = self.numbers(space, cube);
        self.matching(&numbers).next()
    }
}

/// Sets a bit for each item that passes the test.
fn fill<'a, T>(words: impl Iterator<Item = &'a mut u64>, items: &[T], is_true: impl Fn(&T) -> bool) {
    for (word, chunk) in words.zip(items.chunks(64)) {
        *word = chunk.iter().rev().fold(0, |word, item| word << 1 | u64::from(is_true(item)));
    }
}
