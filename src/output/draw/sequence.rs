//! A run as a sequence diagram: a lane for each process, and a bar across those that meet in a step.

use itertools::Itertools;
use maud::{Markup, html};

use super::graph::UNNAMED;
use super::page::{LETTER, LINE, picture, shortened, text_width};
use crate::model::{AutomatonId, PlaceId, StateId};
use crate::output::report::data::Datum;
use crate::output::report::step::{StepView, state_name};
use crate::output::report::view::{Row, TraceView, repetition};
use crate::output::report::words::{counted, printable};

const MOST_LANES: usize = 14;
const ROW: f64 = 26.0;
const LONGEST_NAME: usize = 28;
const LONGEST_NOTE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Process(AutomatonId, Option<i64>),
    Counter(PlaceId),
    Data(Datum),
}

/// A lane's part in a step.
struct Touch {
    lane: Lane,
    /// The state that it reaches, if the model names that, the change of a counter, or a new value.
    note: String,
    fails: bool,
}

enum Line<'a> {
    Step(&'a StepView),
    Remark(String),
}

pub struct Sequence<'a> {
    trace: &'a TraceView<'a>,
    rows: Vec<Line<'a>>,
    /// The rows of each repetition, its heading included.
    frames: Vec<std::ops::Range<usize>>,
    pub lanes: Vec<Lane>,
    lanes_left_out: usize,
}

impl<'a> Sequence<'a> {
    pub fn new(trace: &'a TraceView<'a>) -> Self {
        let mut sequence = Self { trace, rows: Vec::new(), frames: Vec::new(), lanes: Vec::new(), lanes_left_out: 0 };
        let mut first = 0;
        for row in &trace.rows {
            match row {
                Row::Step(step) => sequence.rows.push(Line::Step(step)),
                Row::Restart => sequence.rows.push(Line::Remark("the counts start again from 0".into())),
                Row::Repeat(rounds) => {
                    first = sequence.rows.len();
                    sequence.rows.push(Line::Remark(repetition(*rounds)));
                }
                Row::Repeated(_) => sequence.frames.push(first..sequence.rows.len()),
                Row::Omitted(rows) => sequence.rows.push(Line::Remark(format!("… {} left out", counted(rows, "row")))),
            }
        }
        // The end of a run is what went wrong, so its processes come first.
        let touches = trace.steps().rev().flat_map(|step| sequence.touches(step).sorted_by_key(|touch| !touch.fails));
        let lanes = touches.map(|touch| touch.lane).unique().collect_vec();
        sequence.lanes_left_out = lanes.len().saturating_sub(MOST_LANES);
        sequence.lanes = lanes.into_iter().take(MOST_LANES).sorted().collect();
        sequence
    }

    pub fn caption(&self) -> String {
        match self.lanes_left_out {
            0 => "Steps".into(),
            more => format!("Steps, with lanes for the last {MOST_LANES} to move and none for {more} more"),
        }
    }

    fn touches(&self, step: &'a StepView) -> impl Iterator<Item = Touch> {
        let network = self.trace.network;
        let processes = step.movers.iter().map(|mover| Touch {
            lane: Lane::Process(mover.automaton, mover.copy),
            note: Some(state_name(network.automaton(mover.automaton), mover.local.to))
                .filter(|name| !name.contains(UNNAMED))
                .unwrap_or_default()
                .into(),
            fails: mover.local.to == StateId::ERROR,
        });
        let touch = |lane, note| Touch { lane, note, fails: false };
        let reactions = step.reactions.iter().map(move |reaction| {
            let count = reaction.copies.map_or(String::new(), |copies| format!("{copies} "));
            let state = state_name(network.automaton(reaction.automaton), reaction.local.to);
            touch(Lane::Process(reaction.automaton, None), format!("{count}→ {state}"))
        });
        let counters = step
            .counters
            .iter()
            .map(move |change| touch(Lane::Counter(change.counter), format!("{:+}", change.to - change.from)));
        let data =
            step.data.iter().map(move |change| touch(Lane::Data(change.datum), change.datum.text(network, &change.to)));
        // Copies may react from several states at once, and their lane has room for one note.
        let touches = processes.chain(reactions).chain(counters).chain(data);
        touches.coalesce(|one, next| {
            if one.lane == next.lane {
                Ok(Touch { note: format!("{}, {}", one.note, next.note), ..one })
            } else {
                Err((one, next))
            }
        })
    }

    fn name(&self, lane: Lane) -> String {
        let network = self.trace.network;
        match lane {
            Lane::Process(id, None) => network.automaton(id).name.clone(),
            Lane::Process(id, Some(copy)) => format!("{}#{copy}", network.automaton(id).name),
            Lane::Counter(place) => network.place_name(place),
            Lane::Data(datum) => datum.name(network).into(),
        }
    }

    pub fn svg(&self) -> Markup {
        let event = |step: &StepView| shortened(&self.trace.network.event(step.event).name, 2 * LONGEST_NAME);
        let numbers =
            self.trace.steps().map(|step| text_width(&step.number.to_string())).fold(0.0, f64::max).round() + 8.0;
        let mut right =
            numbers + self.trace.steps().map(|step| text_width(&event(step))).fold(0.0, f64::max).round() + 24.0;
        let names = self.lanes.iter().map(|&lane| heading(&self.name(lane))).collect_vec();
        let box_width = |name: &[String]| name.iter().map(|line| text_width(line)).fold(0.0, f64::max).round() + 12.0;
        let head = names.iter().map(Vec::len).max().unwrap_or(1) as f64 * LINE + 9.0;
        let notes = self.trace.steps().flat_map(|step| self.touches(step));
        let notes =
            notes.map(|touch| (touch.lane, touch.note.chars().count().min(LONGEST_NOTE))).into_grouping_map().max();
        // Boxes do not touch, and a lane's notes end before the next lane.
        let (mut centres, mut notes_end) = (Vec::new(), 0.0);
        for (lane, name) in self.lanes.iter().zip(&names) {
            let centre = (right + box_width(name) / 2.0 + 8.0).max(notes_end).round();
            centres.push(centre);
            (right, notes_end) = (centre + box_width(name) / 2.0, centre + notes[lane] as f64 * LETTER + 14.0);
        }
        let remarks = self.rows.iter().map(|row| if let Line::Remark(text) = row { text_width(text) } else { 0.0 });
        let right = remarks.fold(right.max(notes_end), f64::max).round() + 16.0;
        let y = |row: usize| head + 12.0 + (row as f64 + 0.6) * ROW;
        let bottom = y(self.rows.len());
        let body = html! {
            @for frame in &self.frames {
                rect.frame x="1" y=(y(frame.start) - ROW / 2.0) width=(right - 2.0) height=(frame.len() as f64 * ROW - 2.0) rx="4" {}
            }
            @for (name, &x) in names.iter().zip(&centres) {
                line.lane x1=(x) x2=(x) y1=(head) y2=(bottom) {}
                rect.node.transition x=(x - box_width(name) / 2.0) y="4" width=(box_width(name)) height=(head) rx="4" {}
                text.middle.process {
                    @for (index, line) in name.iter().enumerate() {
                        tspan x=(x) y=(head + 11.0 - (name.len() - index) as f64 * LINE) { (line) }
                    }
                }
            }
            @for (index, row) in self.rows.iter().enumerate() {
                @match row {
                    Line::Remark(text) => text.faint x="8" y=(y(index) + 4.0) { (text) },
                    Line::Step(step) => g.step {
                        text.faint.end x=(numbers) y=(y(index) + 4.0) { (step.number) }
                        text x=(numbers + 10.0) y=(y(index) + 4.0) { (event(step)) }
                        (self.meeting(step, &centres, y(index)))
                    },
                }
            }
        };
        picture("sequence", "sequence diagram", right, bottom, body)
    }

    fn meeting(&self, step: &'a StepView, centres: &[f64], y: f64) -> Markup {
        let placed =
            self.touches(step).filter_map(|touch| Some((centres[self.lanes.binary_search(&touch.lane).ok()?], touch)));
        let placed = placed.collect_vec();
        html! {
            @if let Some((left, right)) = placed.iter().map(|(x, _)| *x).minmax().into_option() {
                line.meeting x1=(left) x2=(right) y1=(y) y2=(y) {}
            }
            @for (x, touch) in &placed {
                circle.dot.fails[touch.fails] cx=(x) cy=(y) r="4.5" { title { (printable(&touch.note)) } }
                text.faint x=(x + 6.0) y=(y - 5.0) { (shortened(&touch.note, LONGEST_NOTE)) }
            }
        }
    }
}

/// A lane's name on one line, or a long one on two: its labels, then its process.
fn heading(name: &str) -> Vec<String> {
    let cut = name.rfind(':').filter(|_| name.len() > LONGEST_NOTE).map_or(0, |colon| colon + 1);
    let lines = [&name[..cut], &name[cut..]].into_iter().filter(|line| !line.is_empty());
    lines.map(|line| shortened(line, LONGEST_NAME)).collect()
}
