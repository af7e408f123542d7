//! Counts the states of a network, with whichever of the chosen engines is done first.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::plan::Plan;
use super::schedule::{self, Limits, Task, Team};
use super::{Board, Engine, Options, Stop};
use crate::engine::{Budget, Context, Ledger, Method, StateCount, Stopped, Work, explicit, memory, symbolic};
use crate::model::{Check, Condition, Ctl, Network, Query};

type Count = fn(&Context) -> Result<StateCount, Stopped>;

/// Each engine that can count, with its share of the time.
const ENGINES: [(Engine, Method, u32, Count); 2] = [
    (Engine::Symbolic, Method::Symbolic, 4, symbolic::explore),
    (Engine::Reach, Method::Reach, 1, |context| explicit::explore(context.facts.network(), context.budget)),
];

/// The count, and who made it. An engine that cannot count stands for `auto`.
pub fn explore(network: &Arc<Network>, options: &Options) -> Result<(StateCount, Method), Stopped> {
    let started = Instant::now();
    // The scheduler runs tasks for as long as a check is open, so one stands in for the count.
    let board = Arc::new(Board::new(vec![Check::new(Arc::clone(network), Query::Ctl(Ctl::State(Condition::TRUE)))], 1));
    let (plan, answer, failure) =
        (Plan::new(options, Arc::default()), Arc::new(OnceLock::new()), Arc::new(Mutex::new(None)));
    let is_named = ENGINES.iter().any(|entry| entry.0 == options.engine);
    let teams =
        ENGINES.into_iter().filter(|entry| !is_named || entry.0 == options.engine).map(|(_, method, weight, count)| {
            let (plan, board, answer, failure) =
                (Arc::clone(&plan), Arc::clone(&board), Arc::clone(&answer), Arc::clone(&failure));
            let work = Box::new(move |budget: &Budget| {
                match count(&Context { ledger: &*board, facts: board.facts(0), budget, portfolio: &*plan }) {
                    found @ (Ok(_) | Err(Stopped::Unbounded)) => {
                        answer.get_or_init(|| found.map(|count| (count, method)));
                        board.decided(0, true, None, Work::by(method));
                    }
                    Err(stopped) => *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(stopped),
                }
            });
            Team {
                weight,
                handicap: Duration::ZERO,
                tasks: vec![Task { name: method.name(), checks: vec![0], head_start: 0, work }],
            }
        });
    let limits = Limits {
        time: options.timeout.saturating_sub(options.spent),
        memory: options.memory,
        memory_in_use: memory::in_use,
        jobs: options.jobs,
    };
    let stop = schedule::run(Arc::clone(&board), teams.collect(), limits, || options.limit_reached(started.elapsed()));
    answer.get().cloned().unwrap_or_else(|| {
        Err(match stop {
            Stop::OutOfTime | Stop::Interrupted => Stopped::Time,
            Stop::OutOfMemory => Stopped::Memory,
            Stop::Finished => failure.lock().unwrap_or_else(PoisonError::into_inner).unwrap_or(Stopped::Failed),
        })
    })
}
