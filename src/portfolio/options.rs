//! What a caller may choose.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::engine::{flow, memory};

/// Which strategies may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Every engine; the first evidence settles a check.
    #[default]
    Auto,
    /// Flow equations only: nothing is proved by enumerating states.
    Flow,
    /// Searches and walks only: the solver is never called.
    Reach,
    /// Decision diagrams only.
    Symbolic,
    /// Inductive invariants only.
    Induction,
    /// Data-flow analysis only.
    Dataflow,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The checks that are decided.
    pub settled: usize,
    /// All the checks.
    pub total: usize,
    /// The time since the engines began.
    pub elapsed: Duration,
}

/// Called many times a second, on the thread that started the run.
pub type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

/// The engine and its limits. Start from the defaults, and assign to fields or chain the methods.
///
/// ```
/// use std::time::Duration;
///
/// let options = quipu::Options::default().engine(quipu::Engine::Reach).timeout(Duration::from_secs(5)).jobs(1);
/// assert_eq!(options.jobs, 1);
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Which strategies may run.
    pub engine: Engine,
    /// Wall-clock time for all the checks together.
    pub timeout: Duration,
    /// The part of `timeout` that has gone already, as on reading the model.
    pub spent: Duration,
    /// In bytes, for the whole process.
    pub memory: usize,
    /// How many threads may be busy at once.
    pub jobs: usize,
    /// How many different traces to look for, for each violated check.
    pub counterexamples: usize,
    /// Spend the time that is left on making each check's first trace a shortest one.
    pub shortest: bool,
    /// The flow engine's refinements.
    pub flow: flow::Settings,
    /// Where [`Engine::Auto`] settles a check by search, go on for a while to find a certificate.
    pub prefer_certificates: bool,
    /// Set this to end the run early with what has been decided.
    pub interrupt: Arc<AtomicBool>,
    /// Told how far the run has come.
    pub progress: Option<OnProgress>,
}

/// Every engine for a minute, on every core and in half of the memory.
impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::Auto,
            timeout: Duration::from_secs(60),
            spent: Duration::ZERO,
            memory: memory::default_memory(),
            jobs: thread::available_parallelism().map_or(1, usize::from),
            counterexamples: 1,
            shortest: false,
            flow: flow::Settings::default(),
            prefer_certificates: false,
            interrupt: Arc::default(),
            progress: None,
        }
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Every check is closed, or every task has returned.
    Finished,
    OutOfTime,
    OutOfMemory,
    Interrupted,
}

impl Options {
    /// Sets which strategies may run.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Sets the wall-clock time for all the checks together.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets the bytes that the whole process may hold.
    pub fn memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// Sets how many threads may be busy at once.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Sets how many different traces to look for.
    pub fn counterexamples(self, counterexamples: usize) -> Self {
        Self { counterexamples, ..self }
    }

    /// Sets whether to spend the time that is left on shortest traces.
    pub fn shortest(self, shortest: bool) -> Self {
        Self { shortest, ..self }
    }

    /// Sets whether to look for a certificate after a search has settled a check.
    pub fn prefer_certificates(self, prefer_certificates: bool) -> Self {
        Self { prefer_certificates, ..self }
    }

    /// Switches these refinements of the flow engine off.
    pub fn without(mut self, refinements: impl IntoIterator<Item = flow::Refinement>) -> Self {
        self.flow.without.extend(refinements);
        self
    }

    /// What must end work that began so long ago, if anything does.
    pub(crate) fn limit_reached(&self, elapsed: Duration) -> Option<Stop> {
        if self.interrupt.load(Ordering::Relaxed) {
            Some(Stop::Interrupted)
        } else if self.spent.saturating_add(elapsed) >= self.timeout {
            Some(Stop::OutOfTime)
        } else if !memory::fits(0, self.memory) {
            Some(Stop::OutOfMemory)
        } else {
            None
        }
    }

    /// The limit that cut a run short, and how to raise it.
    pub(crate) fn cause(&self, stop: Stop) -> Option<String> {
        let (seconds, mebibytes) = (self.timeout.as_secs_f64(), self.memory >> 20);
        let cap = if memory::address_space().is_some() { " and ulimit" } else { "" };
        match stop {
            Stop::Finished => None,
            Stop::OutOfTime => Some(format!("the time limit of {seconds} s ran out (raise it with --timeout)")),
            Stop::OutOfMemory => {
                Some(format!("the memory limit of {mebibytes} MiB was reached (raise it with --memory{cap})"))
            }
            Stop::Interrupted => Some("interrupted".into()),
        }
    }
}
