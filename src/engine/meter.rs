//! The limits of time and memory, and the causes for which a search gives up.

use std::cell::Cell;

use super::Budget;

/// Smaller allocations are not worth a question to the system.
const NOTABLE_BYTES: usize = 1 << 20;
/// A list that is smaller than this grows fourfold.
const AMPLE_BYTES: usize = 1 << 27;
/// Units of work between looks at the clock. A unit is about one step of the network.
const CLOCK_PERIOD: usize = 1 << 12;
/// Looks at the clock between looks at the memory in use.
const MEMORY_PERIOD: usize = 64;

/// Why a search ended before it was complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stopped {
    /// The time limit was reached.
    #[error("the search ran out of time")]
    Time,
    /// The memory limit was reached.
    #[error("the states do not fit in memory")]
    Memory,
    /// There are more states than can be numbered.
    #[error("there are more than 2,147,483,648 states")]
    TooManyStates,
    /// A count is past 63 bits.
    #[error("a counter or a count outgrows 63 bits")]
    CounterTooLarge,
    /// The model has a parameter, so it has no one number of states.
    #[error("a parameter or a `copies(any)` has no value, and there are states for every value")]
    AnyCopies,
    /// A formula's automaton is past its limit.
    #[error("the automaton of the formula is too large")]
    FormulaTooLarge,
    /// A place is past the limit of a decision diagram.
    #[error("a place holds more than 4,294,967,293 tokens, which is the limit of a decision diagram")]
    TooManyTokens,
    /// There are infinitely many states.
    #[error("the model is unbounded: a loop adds tokens for ever")]
    Unbounded,
    /// A coloured net's unfolding is past its limit.
    #[error("the unfolding of the coloured net is past the size limit")]
    UnfoldingTooLarge,
    /// A fault in quipu.
    #[error("the count failed; please report it")]
    Failed,
}

/// Fails if so many more bytes would pass the memory limit.
pub fn ask_room(bytes: usize, budget: &Budget) -> Result<(), Stopped> {
    if bytes < NOTABLE_BYTES || budget.has_room_for(bytes) { Ok(()) } else { Err(Stopped::Memory) }
}

/// Makes room in a list, within the memory limit. Growing may copy it.
#[inline]
pub fn reserve<T>(list: &mut Vec<T>, more: usize, budget: &Budget) -> Result<(), Stopped> {
    if list.capacity() - list.len() < more {
        ask_room((list.len() + more) * size_of::<T>(), budget)?;
        // Spare capacity costs no memory until it is used, and a copy that is left behind does.
        let ample = if size_of_val(&list[..]) < AMPLE_BYTES { 3 * list.len() } else { 0 };
        list.try_reserve(more.max(ample)).map_err(|_| Stopped::Memory)?;
    }
    Ok(())
}

/// Counts work, and consults the budget now and then.
#[derive(Debug)]
pub struct Meter<'a> {
    pub budget: &'a Budget,
    done: Cell<usize>,
    next_look: Cell<usize>,
    next_measure: Cell<usize>,
}

impl<'a> Meter<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        let (next_look, next_measure) = (CLOCK_PERIOD.into(), (CLOCK_PERIOD * MEMORY_PERIOD).into());
        Self { budget, done: Cell::new(0), next_look, next_measure }
    }

    /// The units of work so far. Unlike time, they are the same in every run.
    pub fn done(&self) -> usize {
        self.done.get()
    }

    /// Counts work that stores things, and fails at either limit.
    #[inline]
    pub fn tick(&self, work: usize) -> Result<(), Stopped> {
        if !self.proceed(work) {
            return Err(Stopped::Time);
        }
        if self.done() < self.next_measure.get() { Ok(()) } else { self.measure() }
    }

    /// Counts work that stores nothing, and says whether there is time for more.
    #[inline]
    pub fn proceed(&self, work: usize) -> bool {
        self.done.set(self.done() + work);
        self.done() < self.next_look.get() || self.look()
    }

    #[cold]
    fn look(&self) -> bool {
        let has_time = self.budget.proceed();
        self.next_look.set(if has_time { self.done() + CLOCK_PERIOD } else { 0 });
        has_time
    }

    #[cold]
    fn measure(&self) -> Result<(), Stopped> {
        self.next_measure.set(self.done() + CLOCK_PERIOD * MEMORY_PERIOD);
        ask_room(8 * NOTABLE_BYTES, self.budget)
    }
}
