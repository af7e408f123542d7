//! The limits of one command, which also hold for work that never looks at a clock.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::arguments::{LimitArguments, ModelArguments};
use super::status::Failure;
use super::terminal::{self, Spinner};
use crate::engine::memory;
use crate::front::Question;
use crate::front::source::Diagnostic;
use crate::portfolio::Options;
use crate::{Design, Questions};

const POLL: Duration = Duration::from_millis(10);

/// Enough for an outside solver to overrun, and to be ended.
const LONG_GRACE: Duration = Duration::from_secs(3);

/// What a shell reports for a process that SIGINT ended.
const INTERRUPTED: i32 = 130;

pub struct Session {
    started: Instant,
    options: Options,
}

/// Makes Ctrl-C or a request to terminate set the flag, and a second Ctrl-C end the process.
pub fn catch_interrupt(flag: &Arc<AtomicBool>) {
    // Without a handler a signal simply ends the process.
    let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, INTERRUPTED, flag.clone());
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
}

/// glibc reserves 64 MiB for each arena, and would give one to every waiting thread. Under a cap on
/// the address space they may take an eighth of it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
fn limit_arenas(jobs: usize) {
    let arenas = memory::address_space().map_or(jobs, |cap| jobs.min(1 + (cap >> 29)));
    // SAFETY: it takes two numbers, and no other thread has started.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas.try_into().unwrap_or(i32::MAX)) };
}

impl Session {
    pub fn new(limits: &LimitArguments, started: Instant) -> Self {
        let options = limits.options();
        catch_interrupt(&options.interrupt);
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        limit_arenas(options.jobs);
        Self { started, options }
    }

    /// The limits, with the time that has gone by.
    pub fn options(&self) -> Options {
        Options { spent: self.started.elapsed(), ..self.options.clone() }
    }

    /// Reads a model and prints its warnings.
    pub fn load(&self, model: &ModelArguments) -> Result<Design, Failure> {
        let model = model.clone();
        let design = self.within("reading the model", move || model.open())??;
        terminal::diagnose(design.warnings());
        Ok(design)
    }

    /// Reads a model, and its checks by one of [`Design`]'s methods, and prints the warnings.
    pub fn load_checks(
        &self,
        model: &ModelArguments,
        questions: Questions,
        checks: fn(&Design, &Questions) -> Result<Vec<Question>, Diagnostic>,
    ) -> Result<(Design, Vec<Question>), Failure> {
        let model = model.clone();
        let read = move || model.open().map(|design| (checks(&design, &questions), design));
        let (checks, design) = self.within("reading the model and its properties", read)??;
        terminal::diagnose(design.warnings());
        let checks = checks?;
        terminal::diagnose(&checks.iter().flat_map(|check| check.warnings.iter().cloned()).dedup().collect_vec());
        Ok((design, checks))
    }

    /// Does the work on a thread of its own, which is abandoned at a limit or an interrupt.
    pub fn within<T: Send + 'static>(
        &self,
        doing: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        self.supervise(doing, Duration::ZERO, work).map_err(Failure::Stopped)
    }

    /// As `within`, with the whole time limit from now on, for work that watches the time itself.
    pub fn afresh<T: Send + 'static>(
        &mut self,
        doing: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.started = Instant::now();
        self.supervise(doing, LONG_GRACE, work)
    }

    /// As `within`, with `grace` for work that watches the time itself and can say how far it came.
    pub fn supervise<T: Send + 'static>(
        &self,
        doing: &str,
        grace: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let (sender, receiver) = mpsc::channel();
        let stopped = |cause: &str| format!("{cause} while {doing}");
        let worker = thread::Builder::new().stack_size(memory::stack_size()).spawn(move || drop(sender.send(work())));
        worker.map_err(|_| stopped("no thread could be started"))?;
        let spinner = Spinner::default();
        let result = loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => break Ok(result),
                Err(RecvTimeoutError::Disconnected) => {
                    break Err(stopped("an internal fault (please report it) arose"));
                }
                Err(RecvTimeoutError::Timeout) => match self
                    .options
                    .limit_reached(self.started.elapsed().saturating_sub(grace))
                    .and_then(|stop| self.options.cause(stop))
                {
                    Some(cause) => break Err(stopped(&cause)),
                    None => spinner.show(self.started.elapsed(), doing),
                },
            }
        };
        spinner.clear();
        result
    }
}
