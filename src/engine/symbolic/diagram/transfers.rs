//! The rule of a step in which levels get the sums of others.
//!
//! The sums are carried down the levels. Where a source lies below its target, the rule guesses
//! what is still to come and checks the guess when it gets there.

use std::rc::Rc;

use super::rules::{Arc, Kind, Rules, shifted};
use super::{IDENTITY, Level, NEVER, OVERFLOW, Rule};

/// A level that a step's transfers read or write. Transfers go by their numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Transferred {
    pub level: Level,
    /// Taken off before the transfers, and added after them.
    pub leaving: i64,
    pub arriving: i64,
    pub source_of: Vec<usize>,
    pub target_of: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Transferring {
    /// From the top down.
    levels: Rc<[Transferred]>,
    position: usize,
    /// For each transfer, the sources so far, less the guess once there is one.
    sums: Vec<i64>,
    /// A source that has been guessed at overflows above this.
    most: u32,
    /// The rest of the step, which only tests these levels.
    rest: Rule,
}

impl Rules {
    /// `rest` together with transfers. An overflow asks for a greater `most`.
    pub fn transfer(&mut self, mut levels: Vec<Transferred>, most: u32, rest: Rule) -> Rule {
        levels.sort_unstable_by_key(|transferred| std::cmp::Reverse(transferred.level));
        let sums = vec![0; levels.iter().filter(|transferred| transferred.target_of.is_some()).count()];
        Transferring { levels: levels.into(), position: 0, sums, most, rest }.rule(self)
    }
}

impl Transferring {
    fn rule(self, rules: &mut Rules) -> Rule {
        match self.levels.get(self.position) {
            Some(next) if self.rest != NEVER => {
                rules.intern(next.level.max(rules.level(self.rest)), Kind::Transferring(self))
            }
            _ => self.rest,
        }
    }

    pub(super) fn unfold(&self, level: Level, value: u32, rules: &mut Rules) -> Vec<Arc> {
        let rests = rules.list(self.rest, level, value);
        let (here, below) = self.levels[self.position..].split_first().expect("a level is left");
        if here.level != level || rests.is_empty() {
            let carried = |arc: Arc| Arc { next: Self { rest: arc.next, ..self.clone() }.rule(rules), ..arc };
            return rests.into_iter().map(carried).collect();
        }
        let sources_below =
            |transfer| below.iter().flat_map(|other| &other.source_of).filter(|&&of| of == transfer).count();
        let is_guessed = |transfer| self.levels[..self.position].iter().any(|other| other.target_of == Some(transfer));
        if value > self.most && here.source_of.iter().any(|&transfer| is_guessed(transfer)) {
            return vec![Arc { to: OVERFLOW, next: IDENTITY }];
        }
        let (left, mut sums) = (i64::from(value) - here.leaving, self.sums.clone());
        here.source_of.iter().for_each(|&transfer| sums[transfer] += left);
        let is_wrong = |&transfer: &usize| {
            is_guessed(transfer) && (sums[transfer] > 0 || (sources_below(transfer) == 0 && sums[transfer] < 0))
        };
        if here.source_of.iter().any(is_wrong) {
            return Vec::new();
        }
        let (known, guesses) = here
            .target_of
            .map_or((left, 0), |transfer| (sums[transfer], sources_below(transfer) as i64 * i64::from(self.most)));
        let mut arcs = Vec::new();
        for guess in 0..=guesses {
            if let Some(transfer) = here.target_of {
                sums[transfer] = -guess;
            }
            let to = (known + guess).saturating_add(here.arriving);
            for rest in rests.iter().filter(|_| to >= 0) {
                let next = Self { position: self.position + 1, sums: sums.clone(), rest: rest.next, ..self.clone() };
                arcs.push(Arc { to: shifted(0, to), next: next.rule(rules) });
            }
        }
        arcs
    }
}
