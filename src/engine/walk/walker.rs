//! One walk after another, with every open goal tested after every step.

use fastrand::Rng;

use super::circuit::Circuit;
use super::goal::Goal;
use super::position::{Firing, Position};
use super::rules::Rules;
use crate::engine::Budget;
use crate::engine::Ledger;
use crate::model::{Condition, EventId, PlaceId};

/// Work between looks at the clock: some tens of microseconds.
const CLOCK_PERIOD: usize = 1 << 14;
const LONGEST_TRAIL: usize = 1 << 21;
/// Finds that are offered for a check that wants several different ones.
const OFFERS: u32 = 32;
/// Steps that shortening may replay, however soon the run was found.
const LEAST_EFFORT: usize = 2000;

/// A goal and how it stands.
pub struct Target<'a> {
    pub goal: Goal<'a>,
    /// How often it has been a walk's focus.
    pub attempts: u64,
    offers_left: u32,
    /// The length of the trail where it was met, or where a bound did best.
    peak: Option<usize>,
    /// The least value of a bound's objective that is news.
    bar: i128,
    /// With priority, only a look at the whole state tells whether it holds.
    needs_a_look: bool,
}

pub struct Walker<'a> {
    pub ledger: &'a dyn Ledger,
    pub budget: &'a Budget,
    pub position: Position<'a>,
    pub circuit: Circuit<'a>,
    /// Each has the gate with its index.
    pub targets: Vec<Target<'a>>,
    pub trail: Vec<Firing>,
    pub rng: Rng,
    /// The turn is over, or nothing is left to look for.
    pub is_done: bool,
    start: Position<'a>,
    parameters: Vec<(PlaceId, i64)>,
    next_look: usize,
    last_find: usize,
}

impl<'a> Walker<'a> {
    /// With so many processes in each `copies(any)`.
    pub fn new(
        ledger: &'a dyn Ledger,
        goals: &[Goal<'a>],
        rules: &'a Rules<'a>,
        budget: &'a Budget,
        copies: i64,
    ) -> Self {
        let network = rules.network;
        let groups = network.parameters().iter().map(|parameter| parameter.place);
        let parameters: Vec<_> = groups.map(|id| (id, copies)).collect();
        let start = Position::initial(rules, &parameters);
        let target = |&goal: &Goal<'a>| Target {
            goal,
            attempts: 0,
            offers_left: OFFERS,
            peak: None,
            bar: i128::MIN / 2,
            needs_a_look: !network.preferred.is_empty()
                && goal.condition.atoms().any(|atom| matches!(atom, Condition::Enabled(_))),
        };
        let mut walker = Self {
            ledger,
            budget,
            position: start.clone(),
            circuit: Circuit::new(&[], &start),
            targets: goals.iter().map(target).collect(),
            trail: Vec::new(),
            rng: Rng::with_seed(copies as u64),
            is_done: false,
            start,
            parameters,
            next_look: CLOCK_PERIOD,
            last_find: 0,
        };
        walker.rewire();
        walker.circuit.hits.extend(0..walker.targets.len());
        walker.note_hits();
        walker
    }

    pub fn is_live(&self, target: usize) -> bool {
        self.targets[target].offers_left > 0 && self.ledger.is_open(self.targets[target].goal.check)
    }

    /// Builds the circuit for the goals that are still wanted.
    fn rewire(&mut self) {
        let ledger = self.ledger;
        self.targets.retain(|target| target.offers_left > 0 && ledger.is_open(target.goal.check));
        let wanted = self.targets.iter_mut().map(|Target { goal, bar, .. }| {
            *bar = ledger.best(goal.check).map_or(*bar, |best| (best + 1).max(*bar));
            (goal.condition, goal.objective.map(|sum| (sum, *bar)))
        });
        self.circuit = Circuit::new(&wanted.collect::<Vec<_>>(), &self.start);
    }

    /// Hands in what this walk has found, and goes back to the initial state.
    pub fn restart(&mut self) {
        self.hand_in();
        self.trail.clear();
        self.position.reset(&self.start);
        self.position.work += self.circuit.gates.len() / 4 + self.targets.len();
        let live = (0..self.targets.len()).filter(|&target| self.is_live(target)).count();
        if 3 * live < 2 * self.targets.len() {
            self.rewire()
        } else {
            self.circuit.reset()
        }
        self.is_done |= live == 0 || self.start.is_over();
        self.look_at_the_clock();
    }

    pub fn hand_in(&mut self) {
        for target in &mut self.targets {
            let Some(length) = target.peak.take().filter(|_| self.ledger.is_open(target.goal.check)) else { continue };
            let is_bound = target.goal.objective.is_some();
            if !is_bound || self.ledger.best(target.goal.check) < Some(target.bar - 1) {
                let effort = LEAST_EFFORT + (self.position.work - self.last_find) / 64;
                target.goal.submit(self.ledger, &self.parameters, &self.trail[..length], effort);
                target.offers_left -= u32::from(!is_bound);
                self.position.work += 32 * length;
                self.last_find = self.position.work;
            }
        }
    }

    /// Whether this walk can take another step.
    #[inline]
    pub fn can_step(&mut self) -> bool {
        self.look_at_the_clock();
        !self.is_done && !self.position.is_over() && self.trail.len() < LONGEST_TRAIL
    }

    #[inline]
    pub fn look_at_the_clock(&mut self) {
        if self.position.work >= self.next_look {
            self.next_look = self.position.work + CLOCK_PERIOD;
            self.is_done |= !self.budget.proceed();
        }
    }

    #[inline]
    pub fn any_event(&mut self) -> EventId {
        self.position.possible[self.rng.usize(..self.position.possible.len())]
    }

    /// Takes a possible event up to so many times, or a preferred one in its place.
    #[inline]
    pub fn step(&mut self, event: EventId, wanted: i64) {
        let event = self.position.deferring(event, &mut self.rng);
        let step = self.position.some_step(event, &mut self.rng);
        let times = self.position.repeats(&step, wanted);
        self.take(Firing { step, times });
    }

    #[inline]
    pub fn take(&mut self, firing: Firing) {
        self.position.fire(&firing.step, firing.times);
        self.circuit.follow(&mut self.position, &firing.step, firing.times);
        self.trail.push(firing);
        if self.position.has_failed || !self.position.rules.is_preferred.is_empty() {
            let doubtful = self.targets.iter().map(|target| target.needs_a_look || self.position.has_failed);
            self.circuit.hits.extend(doubtful.enumerate().filter_map(|(index, look)| look.then_some(index)));
        }
        if !self.circuit.hits.is_empty() {
            self.note_hits();
        }
    }

    /// Takes back the last step.
    pub fn undo(&mut self) {
        if self.targets.iter().any(|target| target.peak == Some(self.trail.len())) {
            self.hand_in();
        }
        if let Some(Firing { step, times }) = self.trail.pop() {
            self.position.fire(&step, -times);
            self.circuit.follow(&mut self.position, &step, -times);
            self.circuit.hits.clear();
        }
    }

    fn note_hits(&mut self) {
        let mut is_urgent = false;
        while let Some(index) = self.circuit.hits.pop() {
            let is_live = self.is_live(index);
            let target = &mut self.targets[index];
            let is_plain = !target.needs_a_look && !self.position.has_failed;
            if !is_live
                || !if is_plain { self.circuit.holds(index) } else { target.goal.condition.holds(&self.position) }
            {
                continue;
            }
            match target.goal.objective.map(|sum| sum.value(&self.position)) {
                Some(value) if value < target.bar => continue,
                Some(value) => {
                    target.bar = value + 1;
                    self.circuit.raise_the_bar(index);
                    is_urgent |= self.ledger.ceiling(target.goal.check) == Some(value);
                }
                None => is_urgent = true,
            }
            target.peak = Some(self.trail.len());
        }
        if is_urgent {
            self.hand_in();
            self.next_look = 0;
        }
    }

    /// How far the position seems to be from a target.
    pub fn distance(&mut self, target: usize) -> u64 {
        let mut work = 0;
        let distance = self.circuit.distance(target, &self.position, &mut work);
        self.position.work += work;
        distance
    }
}
