//! A count of the engine's work.

use std::time::Duration;

use crate::engine::Work;

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The variables and constraints of the largest program.
    pub program: (usize, usize),
    /// Spurious solutions that were refined.
    pub rounds: u64,
    /// Refinements by kind, in the order of their first use.
    pub refinements: Vec<(&'static str, u64)>,
    pub conflicts: u64,
    pub simplex: Duration,
}

impl Statistics {
    pub fn count(&mut self, kind: &'static str) {
        self.count_many(kind, 1);
    }

    fn count_many(&mut self, kind: &'static str, count: u64) {
        match self.refinements.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, total)) => *total += count,
            None => self.refinements.push((kind, count)),
        }
    }

    pub fn work(&self) -> Work {
        Work {
            rounds: Some(self.rounds),
            lemmas: self.refinements.iter().copied().collect(),
            conflicts: Some(self.conflicts),
            simplex: Some(self.simplex),
            ..Work::flow(self.program.0, self.program.1)
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.program = self.program.max(other.program);
        self.rounds += other.rounds;
        self.conflicts += other.conflicts;
        self.simplex += other.simplex;
        for &(kind, count) in &other.refinements {
            self.count_many(kind, count);
        }
    }
}
