//! Decides the questions about a coloured net, each on the smallest plain net that can answer it.

use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::engine::{Outcome, Verdict};
use crate::front::Question;
use crate::front::load::{Model, View, is_colour_blind};
use crate::front::net::coloured::Halt;
use crate::model::{Condition, Query};
use crate::portfolio::{self, Options};

/// The skeleton is small, so what it does not settle soon it will hardly settle.
const SHARE_OF_SKELETON: u32 = 16;
const MOST_FOR_SKELETON: Duration = Duration::from_secs(2);
/// With no more bindings than this, a trace with merged colours is looked for again with single ones.
const FEW_BINDINGS: f64 = 100_000.0;
const LEAST_FOR_TRACES: Duration = Duration::from_secs(2);

struct Stages<'a> {
    model: &'a Model,
    options: &'a Options,
    started: Instant,
    /// Each question as the view that has answered it has it.
    answers: Vec<(Question, Outcome)>,
}

pub(super) fn decide(model: &Model, questions: Vec<Question>, options: &Options) -> Vec<(Question, Outcome)> {
    let folded = questions.iter().map(|question| model.folded(question)).collect_vec();
    let answers = questions.into_iter().map(|question| (question, Outcome::unknown("", Duration::ZERO))).collect();
    let mut stages = Stages { model, options, started: Instant::now(), answers };
    stages.ask_skeleton(&folded);
    let (mut merged, mut unfolded) = (Vec::new(), Vec::new());
    for (index, folded) in folded.iter().enumerate().filter(|&(index, _)| stages.is_open(index)) {
        match folded {
            Some(folded) if model.can_merge() && is_colour_blind(&folded.query) => merged.push((index, View::Merged)),
            Some(_) => unfolded.push((index, View::Unfolded)),
            None => unfolded.push((index, View::WithColourNames)),
        }
    }
    let share = if unfolded.is_empty() { options.timeout } else { stages.remaining() / 2 };
    for (index, answer) in stages.ask(&merged, share).into_iter().chain(stages.ask(&unfolded, options.timeout)) {
        stages.answers[index] = answer;
    }
    if model.bindings() <= FEW_BINDINGS {
        let has_trace = |index: usize| {
            stages.answers[index].1.witnesses.iter().any(|run| run.length() > 0 || !run.cycle.is_empty())
        };
        let again = merged
            .iter()
            .filter(|&&(index, _)| has_trace(index))
            .map(|&(index, _)| (index, View::Unfolded))
            .collect_vec();
        for (index, answer) in stages.ask(&again, stages.started.elapsed().max(LEAST_FOR_TRACES)) {
            let known = &mut stages.answers[index];
            if (answer.1.verdict, answer.1.value) == (known.1.verdict, known.1.value) {
                *known = answer;
            } else if answer.1.verdict != Verdict::Unknown && known.1.verdict != Verdict::Unknown {
                known.1 = Outcome::unknown(
                    "internal fault, please report it: merging colours changes the answer",
                    answer.1.elapsed,
                );
            }
        }
    }
    stages.answers
}

impl Stages<'_> {
    fn is_open(&self, index: usize) -> bool {
        self.answers[index].1.verdict == Verdict::Unknown
    }

    fn remaining(&self) -> Duration {
        self.options.timeout.saturating_sub(self.options.spent + self.started.elapsed())
    }

    fn run(&self, questions: &[Question], most: Duration) -> Vec<Outcome> {
        let before = self.started.elapsed();
        let spent = self.options.spent + before;
        let timeout = self.options.timeout.min(spent.saturating_add(most));
        let mut outcomes = portfolio::run(questions, &Options { spent, timeout, ..self.options.clone() });
        outcomes.iter_mut().for_each(|outcome| outcome.elapsed += before);
        outcomes
    }

    fn ask_skeleton(&mut self, folded: &[Option<Question>]) {
        let relax = |(index, folded): (usize, &Option<Question>)| Some((index, self.model.relaxed(folded.as_ref()?)?));
        let (indices, relaxed): (Vec<_>, Vec<_>) = folded.iter().enumerate().filter_map(relax).unzip();
        if relaxed.is_empty() {
            return;
        }
        let outcomes = self.run(&relaxed, (self.options.timeout / SHARE_OF_SKELETON).min(MOST_FOR_SKELETON));
        for (index, (question, outcome)) in indices.into_iter().zip(relaxed.into_iter().zip(outcomes)) {
            // Of the skeleton's runs, only the empty one is sure to be a run of the coloured net.
            let is_real = match &outcome.witnesses[..] {
                [] => true,
                runs => {
                    runs.iter().all(|run| run.length() == 0 && run.cycle.is_empty())
                        && folded[index].as_ref().is_some_and(|folded| counts_only(&folded.query))
                }
            };
            if outcome.verdict != Verdict::Unknown && is_real {
                self.answers[index] = (question, outcome);
            }
        }
    }

    /// The answers to some of the questions, each asked of its view.
    fn ask(&self, wanted: &[(usize, View)], most: Duration) -> Vec<(usize, (Question, Outcome))> {
        let (mut answers, mut indices, mut questions) = (Vec::new(), Vec::new(), Vec::new());
        for &(index, view) in wanted {
            match self.restated(index, view) {
                Ok(question) => {
                    indices.push(index);
                    questions.push(question);
                }
                Err(cause) => answers
                    .push((index, (self.answers[index].0.clone(), Outcome::unknown(&cause, self.started.elapsed())))),
            }
        }
        if !questions.is_empty() {
            let outcomes = self.run(&questions, most);
            answers.extend(indices.into_iter().zip(questions.into_iter().zip(outcomes)));
        }
        answers
    }

    /// Fails with the cause to report.
    fn restated(&self, index: usize, view: View) -> Result<Question, String> {
        let limit = || self.options.limit_reached(self.started.elapsed());
        let cause = |halt: Halt| limit().and_then(|stop| self.options.cause(stop)).unwrap_or_else(|| halt.to_string());
        if limit().is_some() {
            return Err(cause(Halt::Stopped));
        }
        let model = self.model.view(view, &|| limit().is_none()).map_err(cause)?;
        model.restated(&self.answers[index].0).map_err(|error| error.message)
    }
}

/// Whether it only compares numbers of tokens and of events.
fn counts_only(query: &Query) -> bool {
    let intervals = query.scenarios().iter().flat_map(|scenario| &scenario.intervals);
    intervals.flat_map(|interval| interval.condition.atoms()).all(|atom| matches!(atom, Condition::NonNegative(_)))
}
