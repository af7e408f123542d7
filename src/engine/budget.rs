//! A strategy's permission to run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::memory;

/// Longer than any run, and short enough to add to any instant.
pub const LONGEST: Duration = Duration::from_secs(1 << 30);

/// A strategy's share of the cores, as a scheduler grants it.
pub trait Share: Send + Sync {
    /// Waits for the next slice if this one is over, and says whether the work is still wanted.
    fn proceed(&self, now: Instant) -> bool;
    /// The cores that it has until its slice ends.
    fn threads(&self) -> usize;
    fn used(&self) -> Duration;
}

/// Handed to every strategy, which calls [`Budget::proceed`] at least every millisecond or so.
#[derive(Clone)]
pub struct Budget {
    deadline: Instant,
    memory: usize,
    /// The value of `used` at which this budget is over.
    allowance: Option<Duration>,
    company: Company,
}

#[derive(Clone)]
enum Company {
    Alone { started: Instant, threads: usize },
    Shared(Arc<dyn Share>),
}

impl Budget {
    /// A budget that shares with nobody. `memory` is in bytes.
    pub fn alone(time: Duration, threads: usize, memory: usize) -> Self {
        let started = Instant::now();
        Self {
            deadline: started + time.min(LONGEST),
            memory,
            allowance: None,
            company: Company::Alone { started, threads },
        }
    }

    /// A budget whose time a scheduler hands out in slices.
    pub fn shared(share: Arc<dyn Share>, deadline: Instant, memory: usize) -> Self {
        Self { deadline, memory, allowance: None, company: Company::Shared(share) }
    }

    /// The same budget, but over once the strategy has had a core for so much longer.
    pub fn at_most(&self, time: Duration) -> Self {
        let end = self.used().saturating_add(time);
        Self { allowance: Some(self.allowance.map_or(end, |outer| outer.min(end))), ..self.clone() }
    }

    /// Whether to go on. The call may block while other strategies have their slice, and costs
    /// about as much as reading the clock. Do not hold a lock that another strategy takes.
    pub fn proceed(&self) -> bool {
        let now = Instant::now();
        now < self.deadline
            && self.allowance.is_none_or(|end| self.used() < end)
            && match &self.company {
                Company::Alone { .. } => true,
                Company::Shared(share) => share.proceed(now),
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
            Company::Shared(share) => share.threads(),
        }
    }

    /// Whether so many more bytes may be allocated. Ask before a large table grows.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        memory::fits(bytes, self.memory)
    }

    /// The time that this strategy has had a core for.
    pub fn used(&self) -> Duration {
        match &self.company {
            Company::Alone { started, .. } => started.elapsed(),
            Company::Shared(share) => share.used(),
        }
    }
}

impl std::fmt::Debug for Budget {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Budget").field("remaining", &self.remaining()).finish_non_exhaustive()
    }
}
