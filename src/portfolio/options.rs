//! What a caller may choose.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use crate::engine::default_memory;
use crate::engine::flow;

/// Which strategies may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Engine {
    /// Both engines; the first evidence settles a check.
    #[default]
    Auto,
    /// Flow equations only: nothing is proved by enumerating states.
    Flow,
    /// Searches and walks only: the solver is never called.
    Reach,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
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

/// The engine and its limits.
#[derive(Clone)]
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
    /// The flow engine's refinements.
    pub flow: flow::Settings,
    /// Where [`Engine::Auto`] settles a check by search, go on for a while to find a certificate.
    pub prefer_certificates: bool,
    /// Set this to end the run early with what has been decided.
    pub interrupt: Arc<AtomicBool>,
    /// Told how far the run has come.
    pub progress: Option<OnProgress>,
}

/// Both engines for a minute, on every core and in half of the memory.
impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::Auto,
            timeout: Duration::from_secs(60),
            spent: Duration::ZERO,
            memory: default_memory(),
            jobs: thread::available_parallelism().map_or(1, usize::from),
            counterexamples: 1,
            flow: flow::Settings::default(),
            prefer_certificates: false,
            interrupt: Arc::default(),
            progress: None,
        }
    }
}
