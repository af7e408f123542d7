//! A depth-first search over the choices that a trace leaves open.
//!
//! Once some rounds of a repetition have brought every single process back to where it was, the same
//! steps are repeated by arithmetic as often as they can be.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Segment;
use crate::model::trace::Rounds;
use crate::model::trace::{Block, Runner, Witness, replay_run};
use crate::model::{EventSet, Marking, Network, PlaceId, Step};

/// A repetition of up to this many steps is also tried round by round, so that no choice is missed.
const LONGEST_UNROLLED: i64 = 20_000;

/// A trace is mostly replayed to see a deadlock or an error. After one run is found, this many more
/// steps are spent on finding one that ends so.
const STEPS_FOR_AN_ENDING: usize = 20_000;

/// The run that follows the trace furthest.
pub struct Finding {
    pub witness: Witness,
    /// Where it stops, or where its loop begins.
    pub marking: Marking,
    /// The events, all of one name, of which none can come next. `None` if the run is the whole trace.
    pub refused: Option<EventSet>,
    /// Whether every choice was tried. Only a very long repetition with choices in it prevents that.
    pub exhaustive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Position {
    segment: usize,
    round: i64,
    offset: usize,
}

enum Action {
    Step(Step),
    /// The last `steps` steps, `times` more times, starting from `before`.
    Repeat {
        steps: usize,
        times: i64,
        before: Box<Marking>,
    },
}

struct Entry {
    at: Position,
    /// The number of plain steps in a row before this one, within its segment.
    streak: usize,
    taken: Action,
    untried: Vec<Step>,
    is_choice: bool,
}

struct Search<'a> {
    segments: &'a [Segment],
    runner: Runner<'a>,
    parameters: &'a [(PlaceId, i64)],
    at: Position,
    trail: Vec<Entry>,
    /// Choices from which every way has been tried.
    finished: FxHashSet<(Position, Marking)>,
    exhaustive: bool,
}

pub fn follow(network: &Network, segments: &[Segment], parameters: &[(PlaceId, i64)]) -> Finding {
    let runner = Runner::new(network, parameters);
    let (at, trail, finished) = (Position::default(), Vec::new(), FxHashSet::default());
    let mut search = Search { segments, runner, parameters, at, trail, finished, exhaustive: true };
    let mut best: Option<(Position, Finding)> = None;
    let mut budget = STEPS_FOR_AN_ENDING;
    loop {
        if best.as_ref().is_some_and(|(at, _)| at.segment == segments.len()) {
            budget -= 1;
        }
        let period = search.period();
        if let Some(finding) = period.and_then(|steps| search.lasso(steps)) {
            return finding;
        }
        if budget > 0 && search.advance(period) {
            continue;
        }
        let marking = &search.runner.marking;
        let is_whole = search.at.segment == segments.len();
        if is_whole && (marking.failed || marking.is_stuck(network)) {
            return search.finding();
        }
        if best.as_ref().is_none_or(|(furthest, _)| search.at > *furthest) {
            best = Some((search.at, search.finding()));
        }
        if budget == 0 || !search.retreat() {
            let (_, finding) = best.expect("it was set just above if it was not before");
            return Finding { exhaustive: search.exhaustive, ..finding };
        }
    }
}

impl Search<'_> {
    fn rounds(&self, segment: usize) -> i64 {
        if let Rounds::Times(times) = self.segments[segment].rounds { times } else { i64::MAX }
    }

    fn streak(&self) -> usize {
        let last = self
            .trail
            .last()
            .filter(|last| last.at.segment == self.at.segment && matches!(last.taken, Action::Step(_)));
        last.map_or(0, |last| last.streak + 1)
    }

    fn last_steps(&self, count: usize) -> impl DoubleEndedIterator<Item = &Step> {
        let entries = self.trail[self.trail.len() - count..].iter();
        entries.filter_map(|entry| if let Action::Step(step) = &entry.taken { Some(step) } else { None })
    }

    /// The fewest steps, in whole rounds just taken, that leave every single process where it was.
    /// Looking only after 1, 2, 4, ... rounds keeps the cost linear.
    fn period(&self) -> Option<usize> {
        let (network, length) = (self.runner.network, self.segments.get(self.at.segment)?.events.len());
        let rounds = self.streak() / length;
        if self.at.offset > 0 || !rounds.is_power_of_two() {
            return None;
        }
        let mut origins = FxHashMap::default();
        for (index, step) in self.last_steps(rounds * length).rev().enumerate() {
            let automata = network.participants(step.event).iter().map(|participant| participant.automaton);
            let singles = automata.zip(&step.moves).filter(|&(id, _)| network.automaton(id).is_single());
            origins.extend(singles.map(|(id, local)| (id, local.from)));
            if (index + 1) % length == 0
                && origins.iter().all(|(id, &from)| self.runner.marking.current[id.index()] == from)
            {
                return Some(index + 1);
            }
        }
        None
    }

    /// The run with its last steps as a loop, if the trace asks for one and they are one.
    fn lasso(&self, steps: usize) -> Option<Finding> {
        (self.segments[self.at.segment].rounds == Rounds::Forever).then_some(())?;
        let cycle = self.last_steps(steps).cloned().collect();
        let witness = Witness { cycle, ..self.witness(&self.trail[..self.trail.len() - steps]) };
        let marking = replay_run(self.runner.network, &witness).ok()?.marking;
        Some(Finding { witness, marking, refused: None, exhaustive: true })
    }

    fn options(&self) -> Vec<Step> {
        let Runner { network, marking, .. } = &self.runner;
        let events = self.segments[self.at.segment].events[self.at.offset].iter();
        events
            .filter(|&event| marking.is_enabled(network, event))
            .flat_map(|event| marking.steps(network, event))
            .collect()
    }

    fn advance(&mut self, period: Option<usize>) -> bool {
        if self.at.segment == self.segments.len() || self.at.round == i64::MAX {
            return false;
        }
        let mut untried = self.options();
        untried.reverse();
        let is_choice = untried.len() > 1;
        if is_choice && !self.finished.is_empty() && self.finished.contains(&(self.at, self.runner.marking.clone())) {
            return false;
        }
        let (at, streak) = (self.at, self.streak());
        if let Some((steps, (times, after))) = period.and_then(|steps| Some((steps, self.most_repeats(steps)?))) {
            let length = self.segments[at.segment].events.len();
            let has_choices = self.may_branch(steps);
            let is_short = self.rounds(at.segment).saturating_mul(length as i64) <= LONGEST_UNROLLED;
            self.exhaustive &= is_short || !has_choices;
            if !(has_choices && is_short) {
                untried.clear();
            }
            let before = Box::new(std::mem::replace(&mut self.runner.marking, after));
            let is_choice = !untried.is_empty();
            self.trail.push(Entry { at, streak, taken: Action::Repeat { steps, times, before }, untried, is_choice });
            self.at.round += times * (steps / length) as i64;
            self.settle();
            return true;
        }
        let Some(step) = untried.pop() else { return false };
        self.take(Entry { at, streak, taken: Action::Step(step), untried, is_choice });
        true
    }

    /// Whether later rounds of the last steps could be taken in another way.
    fn may_branch(&self, steps: usize) -> bool {
        let network = self.runner.network;
        let has_rivals = |step: &Step| {
            let mut groups =
                network.participants(step.event).iter().filter(|part| !network.automaton(part.automaton).is_single());
            groups.any(|group| network.arcs(group).len() > 1)
        };
        self.trail[self.trail.len() - steps..].iter().any(|entry| entry.is_choice)
            || self.segments[self.at.segment].events.iter().any(|events| events.iter().len() > 1)
            || self.last_steps(steps).any(has_rivals)
    }

    /// How often the last steps can be repeated within the segment, and the state after that.
    fn most_repeats(&self, steps: usize) -> Option<(i64, Marking)> {
        let rounds_each = (steps / self.segments[self.at.segment].events.len()) as i64;
        let mut block = Block::once(self.last_steps(steps).cloned().collect());
        let (mut possible, mut most) = (0, (self.rounds(self.at.segment) - self.at.round) / rounds_each);
        let mut best = None;
        block.times = most;
        while possible < most {
            let mut runner = self.runner.clone();
            match runner.block(&block) {
                Ok(()) => (possible, best) = (block.times, Some((block.times, runner.marking))),
                Err(_) => most = block.times - 1,
            }
            block.times = most - (most - possible) / 2;
        }
        best
    }

    fn take(&mut self, entry: Entry) {
        if let Action::Step(step) = &entry.taken {
            self.runner.marking.apply(self.runner.network, step);
        }
        self.trail.push(entry);
        self.at.offset += 1;
        self.settle();
    }

    /// Moves from the end of a round or of a segment to the start of the next.
    fn settle(&mut self) {
        let Position { segment, round, offset } = self.at;
        if offset == self.segments[segment].events.len() {
            self.at = Position { segment, round: round + 1, offset: 0 };
        }
        if Rounds::Times(self.at.round) == self.segments[segment].rounds {
            self.at = Position { segment: segment + 1, round: 0, offset: 0 };
        }
    }

    /// Goes back to the latest choice and makes it differently.
    fn retreat(&mut self) -> bool {
        while let Some(mut entry) = self.trail.pop() {
            self.at = entry.at;
            match entry.taken {
                Action::Step(step) => self.runner.marking.undo(self.runner.network, &step),
                Action::Repeat { before, .. } => self.runner.marking = *before,
            }
            if let Some(step) = entry.untried.pop() {
                self.take(Entry { taken: Action::Step(step), ..entry });
                return true;
            }
            if entry.is_choice {
                self.finished.insert((self.at, self.runner.marking.clone()));
            }
        }
        false
    }

    fn witness(&self, trail: &[Entry]) -> Witness {
        let (mut blocks, mut pending) = (Vec::new(), Vec::new());
        for entry in trail {
            match &entry.taken {
                Action::Step(step) => pending.push(step.clone()),
                &Action::Repeat { steps, times, .. } => {
                    let steps = pending.split_off(pending.len() - steps);
                    blocks.extend([Block::once(std::mem::take(&mut pending)), Block { steps, times: times + 1 }]);
                }
            }
        }
        blocks.push(Block::once(pending));
        Witness { parameters: self.parameters.to_vec(), intervals: vec![blocks], ..Witness::default() }
    }

    fn finding(&self) -> Finding {
        let refused = self.segments.get(self.at.segment).map(|segment| segment.events[self.at.offset].clone());
        Finding { witness: self.witness(&self.trail), marking: self.runner.marking.clone(), refused, exhaustive: true }
    }
}
