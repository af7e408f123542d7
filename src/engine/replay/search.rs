//! A depth-first search over the choices that a trace leaves open.
//!
//! Once some rounds of a repetition have brought every single process back to where it was, the same
//! steps are repeated by arithmetic as often as they can be.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Group;
use crate::engine::runs::{has_transfers, step_changes};
use crate::model::trace::{Block, ReplayError, Rounds, Runner, Witness, replay, replay_run};
use crate::model::{Bound, Condition, EventSet, Linear, Marking, Network, PlaceId, Query, Scenario, Step};

/// A repetition of up to this many steps is also tried round by round, so that no choice is missed.
const LONGEST_UNROLLED: i64 = 20_000;

/// A trace is mostly replayed to see a deadlock or an error. After one run is found, this many more
/// steps are spent on followed one that ends so.
const STEPS_FOR_AN_ENDING: usize = 20_000;

/// So many ends of a run are tried as its last loop.
const LOOP_ATTEMPTS: usize = 8;

/// A last loop with choices skips rounds only so often, since a cycle is looked for among plain steps.
const MOST_SKIPS: usize = 8;

/// A limit that the trace passes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    #[error("the trace takes `{0}` past 2^63 - 1, the limit of a counter")]
    Counter(String),
    #[error("the trace has `{0}` more than 2^63 - 1 times, the limit of a count")]
    Count(String),
    #[error("this repetition must be taken step by step, and passes the limit of 50,000,000 steps")]
    Repetition,
    #[error("no values of the parameters that were tried meet their assumption")]
    Parameters,
}

/// The run that follows the trace furthest.
pub struct Followed {
    pub witness: Witness,
    /// Where it stops, or where its loop begins.
    pub marking: Marking,
    /// The events, all of one name, of which none can come next. `None` if the run is the whole trace.
    pub refused: Option<EventSet>,
    /// Whether every choice was tried. A very long repetition with choices, or an open parameter, prevents that.
    pub exhaustive: bool,
    /// Whether each round of its loop takes new members from a `copies(any)`.
    pub takes_copies: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cursor {
    group: usize,
    round: i64,
    offset: usize,
}

enum Action {
    Step(Step),
    /// The last `steps` steps, `times` more times.
    Repeat {
        steps: usize,
        times: i64,
    },
}

struct Entry {
    at: Cursor,
    /// The number of plain steps in a row before this one, within its group.
    streak: usize,
    taken: Action,
    /// The state before it, unless it can be undone.
    before: Option<Box<Marking>>,
    untried: Vec<Step>,
    is_choice: bool,
}

impl Entry {
    /// What a step added to each place.
    fn changes(&self, network: &Network) -> Vec<(PlaceId, i128)> {
        let Action::Step(step) = &self.taken else { return Vec::new() };
        step_changes(network, step, |place| self.before.as_ref().map_or(0, |before| before.tokens[place.index()]))
    }
}

struct Search<'a> {
    groups: &'a [Group],
    runner: Runner<'a>,
    parameters: &'a [(PlaceId, i64)],
    at: Cursor,
    trail: Vec<Entry>,
    /// Choices from which every way has been tried.
    finished: FxHashSet<(Cursor, Marking)>,
    exhaustive: bool,
    may_take_copies: bool,
}

pub fn follow(
    network: &Network,
    groups: &[Group],
    parameters: &[(PlaceId, i64)],
    may_take_copies: bool,
) -> Result<Followed, TooLarge> {
    let runner = Runner::new(network, parameters);
    let (at, trail, finished) = (Cursor::default(), Vec::new(), FxHashSet::default());
    let followed =
        Search { groups, runner, parameters, at, trail, finished, exhaustive: true, may_take_copies }.run()?;
    let mut counts = vec![0_i64; network.events().len()];
    for block in followed.witness.blocks() {
        for step in &block.steps {
            let count = &mut counts[step.event.index()];
            *count = count
                .checked_add(block.times)
                .ok_or_else(|| TooLarge::Count(network.event(step.event).name.clone()))?;
        }
    }
    if replay_run(network, &followed.witness).is_err_and(|error| error == ReplayError::TooLong) {
        return Err(TooLarge::Repetition);
    }
    Ok(followed)
}

impl Search<'_> {
    fn run(mut self) -> Result<Followed, TooLarge> {
        let mut best: Option<(Cursor, Followed)> = None;
        let mut steps_left = STEPS_FOR_AN_ENDING;
        loop {
            if best.as_ref().is_some_and(|(at, _)| at.group == self.groups.len()) {
                steps_left -= 1;
            }
            let begins_loop = self.groups.get(self.at.group).is_some_and(|group| group.rounds == Rounds::Forever)
                && (self.at.round, self.at.offset) == (0, 0);
            if let Some(followed) = if begins_loop { self.loop_of_one_round()? } else { self.lasso() } {
                return Ok(followed);
            }
            if steps_left > 0 && self.advance()? {
                continue;
            }
            let Runner { network, marking, .. } = &self.runner;
            if self.at.group == self.groups.len() && (marking.failed || marking.is_stuck(network)) {
                return Ok(self.followed());
            }
            if best.as_ref().is_none_or(|(furthest, _)| self.at > *furthest) {
                best = Some((self.at, self.followed()));
            }
            if steps_left == 0 || !self.retreat(0)? {
                let (_, followed) = best.expect("it was set just above if it was not before");
                return Ok(Followed { exhaustive: self.exhaustive, ..followed });
            }
        }
    }

    /// Tries every way to take the last group once, since the loops that `check` prints have one round.
    fn loop_of_one_round(&mut self) -> Result<Option<Followed>, TooLarge> {
        let (stem, finished) = (self.trail.len(), std::mem::take(&mut self.finished));
        while self.at.round == 0 && self.advance()? || self.retreat(stem)? {
            if let Some(followed) = self.lasso() {
                return Ok(Some(followed));
            }
        }
        self.finished = finished;
        Ok(None)
    }

    fn rounds(&self, group: usize) -> i64 {
        if let Rounds::Times(times) = self.groups[group].rounds { times } else { i64::MAX }
    }

    fn streak(&self) -> usize {
        let last =
            self.trail.last().filter(|last| last.at.group == self.at.group && matches!(last.taken, Action::Step(_)));
        last.map_or(0, |last| last.streak + 1)
    }

    fn last_steps(&self, count: usize) -> impl DoubleEndedIterator<Item = &Step> {
        let entries = self.trail[self.trail.len() - count..].iter();
        entries.filter_map(|entry| if let Action::Step(step) = &entry.taken { Some(step) } else { None })
    }

    /// The length of a round, and how many were just taken step by step, if that is 1, 2, 4, ...
    /// Looking back only then keeps the cost linear.
    fn recent_rounds(&self) -> Option<(usize, usize)> {
        let length = self.groups.get(self.at.group)?.events.len();
        let rounds = self.streak() / length;
        (self.at.offset == 0 && rounds.is_power_of_two()).then_some((length, rounds))
    }

    /// The fewest steps, in whole rounds just taken, that leave every single process where it was.
    fn period(&self) -> Option<usize> {
        let (network, (length, rounds)) = (self.runner.network, self.recent_rounds()?);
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

    /// The run with its last rounds as a loop, if the trace asks for one and they use nothing up.
    fn lasso(&self) -> Option<Followed> {
        let (length, rounds) = self.recent_rounds().filter(|_| self.groups[self.at.group].rounds == Rounds::Forever)?;
        let network = self.runner.network;
        let supplies = network.parameters().iter().map(|parameter| parameter.place);
        let supplies: Vec<_> = supplies.filter(|&place| self.may_take_copies && network.is_supply(place)).collect();
        let (mut totals, mut shortages, mut lengths) = (FxHashMap::<PlaceId, i128>::default(), 0, Vec::new());
        for (index, entry) in self.trail.iter().rev().take(rounds * length).enumerate() {
            for (place, change) in entry.changes(network).into_iter().filter(|(place, _)| !supplies.contains(place)) {
                let total = totals.entry(place).or_default();
                shortages -= i32::from(*total < 0);
                *total += change;
                shortages += i32::from(*total < 0);
            }
            if (index + 1) % length == 0 && shortages == 0 && lengths.len() < LOOP_ATTEMPTS {
                lengths.push(index + 1);
            }
        }
        lengths.into_iter().find_map(|steps| self.with_loop(steps))
    }

    fn with_loop(&self, steps: usize) -> Option<Followed> {
        let (network, stem) = (self.runner.network, self.witness(&self.trail[..self.trail.len() - steps]));
        let witness = Witness { cycle: self.last_steps(steps).cloned().collect(), ..stem.clone() };
        let takes_copies = replay_run(network, &witness).is_err();
        if takes_copies {
            let objective = Linear { counts: vec![(witness.cycle[0].event, 1)], ..Linear::default() };
            let bound = Bound { scenario: Scenario::reaching(Condition::TRUE), objective, negated: false };
            replay(network, &Query::Bound(bound), &witness).ok().filter(|_| self.may_take_copies)?;
        }
        let marking = replay_run(network, &stem).ok()?.marking;
        Some(Followed { witness, marking, refused: None, exhaustive: true, takes_copies })
    }

    fn options(&self) -> Vec<Step> {
        let Runner { network, marking, .. } = &self.runner;
        let events = self.groups[self.at.group].events[self.at.offset].iter();
        events
            .filter(|&event| marking.is_enabled(network, event))
            .flat_map(|event| marking.steps(network, event))
            .collect()
    }

    /// Takes the next step, or skips rounds, and says whether it could.
    fn advance(&mut self) -> Result<bool, TooLarge> {
        if self.at.group == self.groups.len() || self.at.round == i64::MAX {
            return Ok(false);
        }
        let mut untried = self.options();
        untried.reverse();
        let is_choice = untried.len() > 1;
        if is_choice && !self.finished.is_empty() && self.finished.contains(&(self.at, self.runner.marking.clone())) {
            return Ok(false);
        }
        let (at, streak, length) = (self.at, self.streak(), self.groups[self.at.group].events.len());
        if let Some(steps) = self.period()
            && let Some((times, after)) = self.most_repeats(steps)?
        {
            let has_choices = self.may_branch(steps);
            let is_short = self.rounds(at.group).saturating_mul(length as i64) <= LONGEST_UNROLLED;
            self.exhaustive &= is_short || !has_choices;
            if !(has_choices && is_short) {
                untried.clear();
            }
            let before = Some(Box::new(std::mem::replace(&mut self.runner.marking, after)));
            let is_choice = !untried.is_empty();
            self.trail.push(Entry { at, streak, taken: Action::Repeat { steps, times }, before, untried, is_choice });
            self.at.round += times * (steps / length) as i64;
            self.settle();
            return Ok(true);
        }
        let Some(step) = untried.pop() else { return Ok(false) };
        self.take(Entry { at, streak, taken: Action::Step(step), before: None, untried, is_choice })?;
        Ok(true)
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
            || self.groups[self.at.group].events.iter().any(|events| events.iter().len() > 1)
            || self.last_steps(steps).any(has_rivals)
    }

    /// How often to repeat the last steps within the group, and the state after that.
    fn most_repeats(&self, steps: usize) -> Result<Option<(i64, Marking)>, TooLarge> {
        let group = &self.groups[self.at.group];
        let most = (self.rounds(self.at.group) - self.at.round) / (steps / group.events.len()) as i64;
        let mut block = Block::once(self.last_steps(steps).cloned().collect());
        let (mut runner, mut times, mut is_doubling) = (self.runner.clone(), 0, true);
        while block.times > 0 {
            let mut further = runner.clone();
            further.begin_interval();
            match (block.times <= most - times).then(|| further.block(&block)) {
                Some(Ok(())) => (runner, times) = (further, times + block.times),
                Some(Err(ReplayError::TooLong)) => return Err(TooLarge::Repetition),
                Some(Err(_)) | None => is_doubling = false,
            }
            block.times = if is_doubling { block.times.checked_mul(2).unwrap_or(0) } else { block.times / 2 };
        }
        if group.rounds == Rounds::Forever && self.may_branch(steps) {
            let in_group = self.trail.iter().rev().take_while(|entry| entry.at.group == self.at.group);
            if times < LONGEST_UNROLLED / steps as i64
                || in_group.filter(|entry| matches!(entry.taken, Action::Repeat { .. })).count() >= MOST_SKIPS
            {
                return Ok(None);
            }
        }
        Ok((times > 0).then_some((times, runner.marking)))
    }

    fn take(&mut self, mut entry: Entry) -> Result<(), TooLarge> {
        let Runner { network, marking, .. } = &mut self.runner;
        if let Action::Step(step) = &entry.taken {
            entry.before = has_transfers(network, step).then(|| Box::new(marking.clone()));
            let overflows = |&(place, change): &(PlaceId, i128)| {
                i128::from(marking.tokens[place.index()]) + change > i64::MAX.into()
            };
            if let Some((place, _)) = entry.changes(network).into_iter().find(overflows) {
                return Err(TooLarge::Counter(network.place_name(place)));
            }
            marking
                .try_apply(network, step)
                .ok_or_else(|| TooLarge::Counter(network.event(step.event).name.clone()))?;
        }
        self.trail.push(entry);
        self.at.offset += 1;
        self.settle();
        Ok(())
    }

    /// Moves from the end of a round or of a group to the start of the next.
    fn settle(&mut self) {
        let Cursor { group, round, offset } = self.at;
        if offset == self.groups[group].events.len() {
            self.at = Cursor { group, round: round + 1, offset: 0 };
        }
        if Rounds::Times(self.at.round) == self.groups[group].rounds {
            self.at = Cursor { group: group + 1, round: 0, offset: 0 };
        }
    }

    /// Goes back to the latest choice after so many entries, and makes it differently.
    fn retreat(&mut self, kept: usize) -> Result<bool, TooLarge> {
        while self.trail.len() > kept
            && let Some(mut entry) = self.trail.pop()
        {
            self.at = entry.at;
            if let Some(before) = entry.before.take() {
                self.runner.marking = *before;
            } else if let Action::Step(step) = &entry.taken {
                self.runner.marking.undo(self.runner.network, step);
            }
            if let Some(step) = entry.untried.pop() {
                self.take(Entry { taken: Action::Step(step), ..entry })?;
                return Ok(true);
            }
            if entry.is_choice {
                self.finished.insert((self.at, self.runner.marking.clone()));
            }
        }
        Ok(false)
    }

    fn witness(&self, trail: &[Entry]) -> Witness {
        let (mut blocks, mut pending) = (Vec::new(), Vec::new());
        for entry in trail {
            match &entry.taken {
                Action::Step(step) => pending.push(step.clone()),
                &Action::Repeat { steps, times } => {
                    let steps = pending.split_off(pending.len() - steps);
                    blocks.extend([Block::once(std::mem::take(&mut pending)), Block { steps, times: times + 1 }]);
                }
            }
        }
        blocks.push(Block::once(pending));
        Witness { parameters: self.parameters.to_vec(), intervals: vec![blocks], ..Witness::default() }
    }

    fn followed(&self) -> Followed {
        let refused = self.groups.get(self.at.group).map(|group| group.events[self.at.offset].clone());
        Followed {
            witness: self.witness(&self.trail),
            marking: self.runner.marking.clone(),
            refused,
            exhaustive: true,
            takes_copies: false,
        }
    }
}
