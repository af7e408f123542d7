//! A strategy's permission to run.

use std::time::{Duration, Instant};

/// Handed to every strategy, which calls [`Turn::proceed`] at least every millisecond or so.
#[derive(Debug)]
pub struct Turn {
    started: Instant,
    deadline: Instant,
    threads: usize,
    memory: usize,
}

impl Turn {
    /// A turn that shares with nobody. `memory` is in bytes.
    pub fn alone(time: Duration, threads: usize, memory: usize) -> Self {
        Self { started: Instant::now(), deadline: Instant::now() + time, threads, memory }
    }

    /// Whether to go on. The call may block while other strategies have their slice, and costs
    /// about as much as reading the clock.
    pub fn proceed(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// The time until `proceed` says no for good.
    pub fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// How many threads the strategy may keep busy until its next call of `proceed`.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Whether so many more bytes may be allocated. Ask before a large table grows.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        memory_stats::memory_stats().is_none_or(|usage| usage.physical_mem.saturating_add(bytes) <= self.memory)
    }

    /// The time that this strategy has had a core for.
    pub fn used(&self) -> Duration {
        self.started.elapsed()
    }
}
