//! Work in slices, within the limits of time and memory.

use crate::engine::{Budget, Meter, Stopped, meter};

/// Why an operation did not finish. What it had found stays in the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Its slice of work is over.
    Paused,
    Stopped(Stopped),
    /// A reachable state has a value that this level cannot hold.
    Overflow(super::Level),
}

impl From<Stopped> for Halt {
    fn from(stopped: Stopped) -> Self {
        Self::Stopped(stopped)
    }
}

/// A meter that also ends a slice. A unit of work is about one edge of a diagram.
pub struct Slices<'a> {
    pub meter: Meter<'a>,
    /// The work at which the present slice ends.
    pub end: usize,
}

impl<'a> Slices<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { meter: Meter::new(budget), end: usize::MAX }
    }

    pub fn done(&self) -> usize {
        self.meter.done()
    }

    #[inline]
    pub fn tick(&self, work: usize) -> Result<(), Halt> {
        self.meter.tick(work)?;
        if self.done() > self.end { Err(Halt::Paused) } else { Ok(()) }
    }

    pub fn ask_room(&self, bytes: usize) -> Result<(), Halt> {
        Ok(meter::ask_room(bytes, self.meter.budget)?)
    }
}
