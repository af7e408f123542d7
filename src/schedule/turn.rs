//! A strategy's permission to run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::memory;
use super::relay::Relay;

/// Longer than any run, and short enough to add to any instant.
pub(super) const LONGEST: Duration = Duration::from_secs(1 << 30);

/// Handed to every strategy, which calls [`Turn::proceed`] at least every millisecond or so.
#[derive(Clone)]
pub struct Turn {
    deadline: Instant,
    memory: usize,
    /// The value of `used` at which this turn is over.
    allowance: Option<Duration>,
    company: Company,
}

#[derive(Clone)]
enum Company {
    Alone { started: Instant, threads: usize },
    Shared { relay: Arc<Relay>, task: usize },
}

impl Turn {
    /// A turn that shares with nobody. `memory` is in bytes.
    pub fn alone(time: Duration, threads: usize, memory: usize) -> Self {
        let started = Instant::now();
        Self {
            deadline: started + time.min(LONGEST),
            memory,
            allowance: None,
            company: Company::Alone { started, threads },
        }
    }

    pub(super) fn shared(relay: Arc<Relay>, task: usize, deadline: Instant, memory: usize) -> Self {
        Self { deadline, memory, allowance: None, company: Company::Shared { relay, task } }
    }

    /// The same turn, but over once the strategy has had a core for so much longer.
    pub fn at_most(&self, time: Duration) -> Self {
        let end = self.used().saturating_add(time);
        Self { allowance: Some(self.allowance.map_or(end, |outer| outer.min(end))), ..self.clone() }
    }

    /// Whether to go on. The call may block while other strategies have their slice, and costs
    /// about as much as reading the clock. Do not hold a lock that another strategy takes, unless
    /// that one takes it through [`Turn::aside`].
    pub fn proceed(&self) -> bool {
        let now = Instant::now();
        now < self.deadline
            && self.allowance.is_none_or(|end| self.used() < end)
            && match &self.company {
                Company::Alone { .. } => true,
                Company::Shared { relay, task } => relay.proceed(*task, now),
            }
    }

    /// Lets the others run while `wait` blocks, as on a result that one of them is computing.
    /// `wait` must not use this turn.
    pub fn aside<T>(&self, wait: impl FnOnce() -> T) -> T {
        match &self.company {
            Company::Alone { .. } => wait(),
            Company::Shared { relay, task } => relay.aside(*task, wait),
        }
    }

    /// The time until `proceed` says no for good.
    pub fn remaining(&self) -> Duration {
        let until_deadline = self.deadline.saturating_duration_since(Instant::now());
        self.allowance.map_or(until_deadline, |end| until_deadline.min(end.saturating_sub(self.used())))
    }

    /// How many threads the strategy may keep busy until its next call of `proceed`.
    pub fn threads(&self) -> usize {
        match &self.company {
            Company::Alone { threads, .. } => *threads,
            Company::Shared { relay, task } => relay.lend(*task),
        }
    }

    /// Whether so many more bytes may be allocated. Ask before a large table grows.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        memory::in_use().saturating_add(bytes) <= self.memory
    }

    /// The time that this strategy has had a core for.
    pub fn used(&self) -> Duration {
        match &self.company {
            Company::Alone { started, .. } => started.elapsed(),
            Company::Shared { relay, task } => relay.used(*task),
        }
    }
}

impl std::fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Turn").field("remaining", &self.remaining()).finish_non_exhaustive()
    }
}
