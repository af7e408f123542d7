//! Decides a list of questions with every strategy that the chosen engine allows.

mod board;
mod explore;
mod findings;
mod options;
mod plan;
mod schedule;
mod shorten;
#[cfg(test)]
mod tests;
mod vacuity;

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

pub use board::Board;
pub use explore::explore;
pub use options::{Engine, OnProgress, Options, Progress, Stop};
use plan::Plan;
use schedule::Limits;

use crate::engine::{Evidence, Ledger, Outcome, Verdict, memory};
use crate::front::Question;
use crate::model::{Check, Query};

/// Lemmas are tried first, but one that is hard must not keep an easy check waiting for long.
const TIME_FOR_LEMMAS: Duration = Duration::from_secs(2);

/// One outcome for each question, in order. It returns once all are settled, or at the time limit.
pub fn run(questions: &[Question], options: &Options) -> Vec<Outcome> {
    let started = Instant::now();
    let timeout = options.timeout.saturating_sub(options.spent);
    let plan = Plan::new(options, Arc::default());
    let quiet = Options { counterexamples: 1, progress: None, ..options.clone() };
    let at_most = |time: Duration| time.min(timeout.saturating_sub(started.elapsed()));
    let lemmas = lemmas(questions);
    if !lemmas.is_empty() {
        decide(lemmas, &plan, &quiet, (timeout / 4).min(TIME_FOR_LEMMAS));
    }
    let (mut outcomes, stop) =
        decide(questions.iter().map(Question::check).collect(), &plan, options, at_most(timeout));
    if stop != Stop::Interrupted {
        shorten::shorten(questions, &mut outcomes, options, at_most(timeout));
    }
    if stop != Stop::Finished {
        return outcomes;
    }
    if options.prefer_certificates && options.engine == Engine::Auto {
        let time = at_most((started.elapsed() * 4).max(Duration::from_secs(5)));
        let provers = Plan::of_provers(&quiet, Arc::clone(&plan.facts));
        certify(questions, &mut outcomes, |checks| decide(checks, &provers, &quiet, time).0);
    }
    // A warning is not worth much of the user's time.
    let time = at_most((started.elapsed() / 2).max(Duration::from_secs(1)));
    vacuity::warn(questions, &mut outcomes, |checks| decide(checks, &plan, &quiet, time).0);
    outcomes
}

/// The user's lemmas about each network. Those that are proved join its facts.
fn lemmas(questions: &[Question]) -> Vec<Check> {
    let networks = questions.iter().map(|question| &question.network).unique_by(|network| Arc::as_ptr(network));
    let claims = networks.flat_map(|network| network.lemmas.iter().map(move |lemma| (network, lemma)));
    claims.map(|(network, lemma)| Check::new(Arc::clone(network), Query::always(lemma.clone()))).collect()
}

fn decide(checks: Vec<Check>, plan: &Arc<Plan>, options: &Options, time: Duration) -> (Vec<Outcome>, Stop) {
    let started = Instant::now();
    let total = checks.len();
    let checks = checks.into_iter().map(|check| {
        let facts = plan.facts.keep(&check.network);
        (check, facts)
    });
    let board = Arc::new(Board::with_facts(checks, options.counterexamples.max(1)).restating());
    let limits = Limits { time, memory: options.memory, memory_in_use: memory::in_use, jobs: options.jobs };
    let stop = schedule::run(Arc::clone(&board), plan.teams(&board), limits, || {
        if let Some(report) = &options.progress {
            let settled = (0..total).filter(|&index| !board.is_open(index)).count();
            report(Progress { settled, total, elapsed: started.elapsed() });
        }
        options.limit_reached(started.elapsed())
    });
    let cause = options.cause(stop);
    let outcomes = (0..total).map(|index| {
        let mut outcome = board.outcome(index, cause.as_deref());
        if outcome.verdict == Verdict::Unknown && stop != Stop::Interrupted {
            if outcome.note.is_empty() {
                outcome.note = "no strategy of this engine could decide it".into();
            }
            if options.engine != Engine::Auto {
                outcome.note += "; the other engines run under --engine auto";
            }
        }
        outcome
    });
    (outcomes.collect(), stop)
}

/// Replaces each outcome of a complete search by the same one with a certificate, if `decide` finds it.
fn certify(questions: &[Question], outcomes: &mut [Outcome], decide: impl FnOnce(Vec<Check>) -> Vec<Outcome>) {
    let searched = questions.iter().zip(outcomes).filter(|(_, outcome)| outcome.evidence == Some(Evidence::Exhaustive));
    let (checks, outcomes): (Vec<_>, Vec<_>) = searched.map(|(question, outcome)| (question.check(), outcome)).unzip();
    if checks.is_empty() {
        return;
    }
    for (outcome, proved) in outcomes.into_iter().zip(decide(checks)) {
        if proved.certificate.is_some() && (proved.verdict, proved.value) == (outcome.verdict, outcome.value) {
            *outcome = Outcome { elapsed: outcome.elapsed + proved.elapsed, ..proved };
        }
    }
}
