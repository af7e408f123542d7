//! Replaces the first trace of each check by a shortest one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Engine, Options};
use crate::engine::{Budget, LONGEST, Outcome, Share, explicit};
use crate::front::Question;
use crate::model::Query;
use crate::model::trace::{Witness, replay};

/// The work that each check gets, about a millisecond's, and what it gets for each millisecond that
/// it took to settle: a tenth of that time.
const LEAST_WORK: usize = 1 << 17;
const WORK_PER_MILLISECOND: usize = 1 << 12;
/// A trace with repetitions reads better than a shorter one that has more steps than this to show.
const READABLE: usize = 100;

/// Every core, until the user interrupts.
struct Alone {
    interrupt: Arc<AtomicBool>,
    jobs: usize,
    started: Instant,
}

impl Share for Alone {
    fn proceed(&self, _: Instant) -> bool {
        !self.interrupt.load(Ordering::Relaxed)
    }

    fn threads(&self) -> usize {
        self.jobs
    }

    fn used(&self) -> Duration {
        self.started.elapsed()
    }
}

pub(super) fn shorten(questions: &[Question], outcomes: &mut [Outcome], options: &Options, time: Duration) {
    if options.engine == Engine::Flow && !options.shortest {
        return;
    }
    let started = Instant::now();
    let alone = Arc::new(Alone { interrupt: options.interrupt.clone(), jobs: options.jobs, started });
    let is_traced = |(question, outcome): &(&Question, &mut Outcome)| {
        matches!(question.query, Query::Never(_) | Query::Possibly(_))
            && outcome.witnesses.first().is_some_and(|run| run.cycle.is_empty() && run.length() > 0)
    };
    let mut traced: Vec<_> = questions.iter().zip(outcomes).filter(is_traced).collect();
    let checks = traced.len();
    traced.sort_by_key(|(_, outcome)| outcome.witnesses[0].length());
    for (done, (question, outcome)) in traced.into_iter().enumerate() {
        let earned = WORK_PER_MILLISECOND.saturating_mul(outcome.elapsed.as_millis() as usize) / checks;
        let work = if options.shortest { usize::MAX } else { LEAST_WORK.saturating_add(earned) };
        let share = time.saturating_sub(started.elapsed()) / (checks - done) as u32;
        let budget = Budget::shared(alone.clone(), Instant::now() + share.min(LONGEST), options.memory);
        let (check, known) = (question.check(), &outcome.witnesses[0].clone());
        match explicit::shortest(&check, known, work, &budget) {
            Ok(Some(run)) => {
                let shown = |run: &Witness| run.blocks().map(|block| block.steps.len()).sum::<usize>();
                let is_better = options.shortest || shown(&run) <= shown(known).max(READABLE);
                if is_better && replay(&check.network, &check.query, &run).is_ok() {
                    let text = run.text(&check.network);
                    outcome.witnesses[0] = run;
                    if let Some(same) = (1..outcome.witnesses.len())
                        .find(|&other| outcome.witnesses[other].text(&check.network) == text)
                    {
                        outcome.witnesses[same] = known.clone();
                    }
                }
            }
            Err(cause) if options.shortest => {
                outcome.warnings.push(format!("its trace may not be a shortest one: {cause}"))
            }
            Ok(None) | Err(_) => {}
        }
    }
}
