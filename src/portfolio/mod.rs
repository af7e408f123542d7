//! Decides a list of checks with every strategy that the chosen engine allows.

mod adapter;
mod board;
mod certify;
mod options;
mod outcome;
mod plan;
mod reduced;
pub mod schedule;
mod temporal;
mod vacuity;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

pub use board::Board;
pub use options::{Engine, OnProgress, Options, Progress};
pub use outcome::{Evidence, Outcome, Value, Verdict};

use crate::engine::Ledger;
use crate::front::Question;
use crate::model::trace::Witness;
use plan::Planner;
use schedule::{Ending, Limits};

/// One outcome for each check, in order. It returns once all are settled, or at the time limit.
pub fn run(questions: &[Question], options: &Options) -> Vec<Outcome> {
    let started = Instant::now();
    let planner = Planner::new(options);
    let (checks, are_restated): (_, Vec<_>) = questions.iter().map(Question::check).map(temporal::restate).unzip();
    let board = Arc::new(Board::new(checks, options.counterexamples.max(1)));
    let timeout = options.timeout.saturating_sub(options.spent);
    let (mut outcomes, ending) = decide(&board, &planner, options, timeout, options.progress.as_ref());
    if ending == Ending::Finished && options.prefer_certificates && options.engine == Engine::Auto {
        let spent = started.elapsed();
        let time = (spent * 4).max(Duration::from_secs(5)).min(timeout.saturating_sub(spent));
        let flow = Planner::new(&Options { engine: Engine::Flow, ..options.clone() });
        certify::certify(board.checks(), &mut outcomes, |questions| {
            decide(&Arc::new(Board::new(questions, 1)), &flow, options, time, None).0
        });
    }
    if ending == Ending::Finished {
        // A warning is not worth much of the user's time.
        let spent = started.elapsed();
        let time = (spent / 2).max(Duration::from_secs(1)).min(timeout.saturating_sub(spent));
        vacuity::warn(questions, &mut outcomes, |questions| {
            decide(&Arc::new(Board::new(questions, 1)), &planner, options, time, None).0
        });
    }
    for (outcome, _) in outcomes.iter_mut().zip(are_restated).filter(|&(_, is_restated)| is_restated) {
        outcome.witnesses = outcome.witnesses.drain(..).map(Witness::uncut).collect();
    }
    outcomes
}

fn decide(
    board: &Arc<Board>,
    planner: &Planner,
    options: &Options,
    time: Duration,
    progress: Option<&OnProgress>,
) -> (Vec<Outcome>, Ending) {
    let started = Instant::now();
    let total = board.checks().len();
    let limits = Limits { time, memory: options.memory, jobs: options.jobs };
    let ending = schedule::run(board.clone(), planner.teams(board), limits, || {
        if let Some(report) = progress {
            let settled = (0..total).filter(|&index| !board.is_open(index)).count();
            report(Progress { settled, total, elapsed: started.elapsed() });
        }
        !options.interrupt.load(Ordering::Relaxed)
    });
    let cause = match ending {
        Ending::Finished => None,
        Ending::OutOfTime => {
            Some(format!("the time limit of {} s ran out (raise it with --timeout)", options.timeout.as_secs_f64()))
        }
        Ending::OutOfMemory => {
            Some(format!("the memory limit of {} MiB was reached (raise it with --memory)", options.memory >> 20))
        }
        Ending::Interrupted => Some("interrupted".into()),
    };
    let outcomes = (0..total).map(|index| {
        let mut outcome = board.outcome(index, cause.as_deref());
        if outcome.evidence.is_none() && outcome.note.is_empty() {
            outcome.note = "no strategy of this engine could decide it (try another --engine)".into();
        }
        outcome
    });
    (outcomes.collect(), ending)
}
