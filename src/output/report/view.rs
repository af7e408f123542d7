//! A replayed run, cut down to what a table or a diagram has room for.

use super::cursor::Cursor;
use super::end::End;
use super::step::{StepView, blocks};
use super::words;
use crate::front::Question;
use crate::model::trace::{Rounds, Witness};
use crate::model::{Linear, Network};

/// More columns than this help nobody, and a contest formula can mention hundreds of sums.
pub const MOST_WATCHED: usize = 8;

/// More than a plot is wide in pixels.
const MOST_SAMPLES: usize = 2000;

/// The sums that reports show along a check's runs.
pub fn watched(check: &Question) -> &[(String, Linear)] {
    &check.watched[..check.watched.len().min(MOST_WATCHED)]
}

#[derive(Clone, Debug)]
pub enum Row {
    Step(StepView),
    /// The watched counts start again from zero.
    Restart,
    /// The steps up to the next `Repeated` are the first round of a repetition.
    Repeat(Rounds),
    /// The number of the repetition's last step and the watched sums there, unless it never ends.
    Repeated(Option<(i128, Vec<i128>)>),
    /// So many steps are left out.
    Omitted(usize),
}

/// A witness, ready to be shown.
pub struct TraceView<'a> {
    pub network: &'a Network,
    pub witness: &'a Witness,
    pub watched: Vec<&'a str>,
    pub rows: Vec<Row>,
    /// The watched sums by step number, from the start on. A long run has them at intervals.
    pub samples: Vec<(i128, Vec<i128>)>,
    pub end: End<'a>,
}

impl<'a> TraceView<'a> {
    /// A run with more rows than `longest` loses its middle, and keeps half as many.
    pub fn new(check: &'a Question, witness: &'a Witness, longest: usize) -> Self {
        let (network, watched, blocks) = (&*check.network, watched(check), blocks(witness));
        let total: usize = blocks.iter().map(|block| block.steps.len()).sum();
        let omitted = if total > longest { longest / 6..total - longest / 3 } else { 0..0 };
        let mut cursor = Cursor::new(network, witness, watched);
        let (mut rows, mut samples) = (Vec::new(), vec![(0, cursor.latest.values.clone())]);
        let (mut position, stride) = (0, total.div_ceil(MOST_SAMPLES));
        for block in &blocks {
            let is_shown = !(omitted.contains(&position) && omitted.contains(&(position + block.steps.len() - 1)));
            if cursor.enter(block) && is_shown {
                rows.push(Row::Restart);
            }
            let repeats = block.rounds != Rounds::Times(1);
            if repeats && is_shown {
                rows.push(Row::Repeat(block.rounds));
            }
            for step in block.steps {
                let view = cursor.step(step);
                if !omitted.contains(&position) {
                    rows.push(Row::Step(view.clone()));
                } else if position == omitted.start {
                    rows.push(Row::Omitted(omitted.len()));
                }
                position += 1;
                if (total - position).is_multiple_of(stride) {
                    samples.push((view.number, view.values.clone()));
                }
            }
            cursor.leave(block);
            if repeats {
                let last =
                    (block.rounds != Rounds::Forever).then(|| (cursor.latest.number, cursor.latest.values.clone()));
                samples.extend(last.clone());
                if is_shown {
                    rows.push(Row::Repeated(last));
                }
            }
        }
        let watched = watched.iter().map(|(name, _)| name.as_str()).collect();
        Self { network, witness, watched, rows, samples, end: End::of(cursor, witness) }
    }

    /// The steps that are shown.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &StepView> {
        self.rows.iter().filter_map(|row| if let Row::Step(step) = row { Some(step) } else { None })
    }

    /// `3 steps`, `2 steps, then a loop of 3`, with the values of any parameters.
    pub fn summary(&self) -> String {
        let length = match (self.witness.length(), self.witness.cycle.len()) {
            (0, 0) => "the initial state".to_owned(),
            (steps, 0) => words::counted(steps, "step"),
            (0, cycle) => format!("a loop of {}", words::counted(cycle, "step")),
            (steps, cycle) => format!("{}, then a loop of {cycle}", words::counted(steps, "step")),
        };
        words::sizes(self.network, self.witness).map_or(length.clone(), |sizes| format!("{length}, {sizes}"))
    }
}

/// What to say above a repetition.
pub fn repetition(rounds: Rounds) -> String {
    match rounds {
        Rounds::Times(times) => format!("repeat {times} times"),
        Rounds::Forever => "repeat for ever".into(),
    }
}
