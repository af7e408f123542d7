//! Random texts that shrink well.
//!
//! Proptest makes a tape of bytes for each declaration, and the declaration is read off its tape. Every tape gives a
//! valid one, and a smaller byte a simpler one, so proptest's shrinking of vectors shrinks the tree.

mod checks;
mod data;
mod features;
mod model;
mod process;

use proptest::collection::vec;
use proptest::prelude::*;

pub use self::checks::add_checks;
pub use self::model::{labels_of, model};
use crate::reference::Unspecified;
use crate::syntax::Text;

#[derive(Clone, Debug)]
pub struct Tapes {
    pub checks: Vec<Vec<u8>>,
    pub composites: Vec<Vec<u8>>,
    pub processes: Vec<Vec<u8>>,
    /// Which features the text may use.
    pub features: Vec<u8>,
    pub target: Vec<u8>,
    /// For counters, fluents and the like.
    pub declarations: Vec<u8>,
}

pub fn tapes() -> impl Strategy<Value = Tapes> {
    let tape = |length| vec(any::<u8>(), length);
    (vec(tape(40), 1..=20), vec(tape(40), 0..=2), vec(tape(200), 1..=4), tape(32), tape(60), tape(96)).prop_map(
        |(checks, composites, processes, features, target, declarations)| Tapes {
            checks,
            composites,
            processes,
            features,
            target,
            declarations,
        },
    )
}

pub fn text(tapes: &Tapes) -> Result<Text, Unspecified> {
    let mut text = model(tapes)?;
    add_checks(&mut text, tapes)?;
    Ok(text)
}

/// A source of choices. Past its end, each is the first.
pub struct Tape<'a>(pub std::slice::Iter<'a, u8>);

impl Tape<'_> {
    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(*self.0.next().unwrap_or(&0)) * limit / 256
    }

    pub fn up_to(&mut self, last: i64) -> i64 {
        self.below(last as usize + 1) as i64
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) >= 100 - percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// The position of one of the weights.
    pub fn weighted(&mut self, weights: &[usize]) -> usize {
        let mut rest = self.below(weights.iter().sum());
        weights.iter().position(|&weight| rest.checked_sub(weight).map(|left| rest = left).is_none()).unwrap()
    }

    /// One item, or sometimes two.
    pub fn some<T: Clone + PartialEq>(&mut self, items: &[T]) -> Vec<T> {
        let mut chosen = vec![self.pick(items)];
        if self.chance(25) {
            chosen.push(self.pick(items));
        }
        chosen.dedup();
        chosen
    }
}
