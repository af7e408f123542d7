//! One walk after another, with every open goal tested after every step.

use fastrand::Rng;

use super::monitor::Monitor;
use super::position::Position;
use super::shorten::shorten;
use super::thresholds::Thresholds;
use crate::engine::runs::{self, Firing};
use crate::engine::{Budget, Goal, Ledger, Meter, Work};
use crate::model::trace::Witness;
use crate::model::{Condition, EventId, PlaceId};

/// A position's units of work that make one of the meter's.
const WORK_SCALE: usize = 4;
const LONGEST_TRAIL: usize = 1 << 21;
/// Finds that are offered for a check that wants several different ones.
const OFFERS: u32 = 32;
/// Steps that shortening may replay, however soon the run was found.
const LEAST_EFFORT: usize = 2000;

/// A goal and how it stands.
pub struct Target<'a> {
    pub check: usize,
    pub goal: Goal<'a>,
    /// How often it has been a walk's focus.
    pub attempts: u64,
    offers_left: u32,
    /// The length of the trail where it was met, or where a bound did best.
    peak: Option<usize>,
    /// The least value of a bound's objective that is news.
    least_news: i128,
    /// With priority, only a look at the whole state tells whether it holds.
    needs_a_look: bool,
}

impl Target<'_> {
    /// Shortens a run that ends in the goal and offers it.
    fn submit(&self, ledger: &dyn Ledger, parameters: &[(PlaceId, i64)], run: &[Firing], effort: usize) {
        let (network, Goal { scenario, condition, objective }) = (&*ledger.check(self.check).network, self.goal);
        let witness = |run: &[Firing]| Witness {
            scenario,
            parameters: parameters.to_vec(),
            intervals: vec![runs::blocks(run)],
            ..Witness::default()
        };
        let offer = |witness: Witness| {
            let intervals = witness.intervals.into_iter().map(runs::compress).collect();
            ledger.offer(self.check, Witness { intervals, ..witness }, Work::reach(None)).is_ok()
        };
        let short = witness(&shorten(network, parameters, &self.goal, run, effort));
        // Under priority a step that looks needless may be what lets another happen.
        if !offer(short.clone()) && !offer(witness(&runs::erase_loops(network, condition, objective, run))) {
            offer(witness(run));
        }
        if objective.is_some() && ledger.ceiling(self.check).is_none() {
            runs::offer_pump(network, &short, objective, offer);
        }
    }
}

pub struct Walker<'a> {
    pub ledger: &'a dyn Ledger,
    pub position: Position<'a>,
    pub monitor: Monitor<'a>,
    /// Each has the gate with its index.
    pub targets: Vec<Target<'a>>,
    pub trail: Vec<Firing>,
    pub rng: Rng,
    /// The turn is over, or nothing is left to look for.
    pub is_done: bool,
    start: Position<'a>,
    parameters: Vec<(PlaceId, i64)>,
    meter: Meter<'a>,
    last_find: usize,
}

impl<'a> Walker<'a> {
    /// With these values of the parameters.
    pub fn new(
        ledger: &'a dyn Ledger,
        goals: &[(usize, Goal<'a>)],
        rules: &'a Thresholds<'a>,
        budget: &'a Budget,
        parameters: Vec<(PlaceId, i64)>,
    ) -> Self {
        let network = rules.network;
        let start = Position::initial(rules, &parameters);
        let target = |&(check, goal): &(usize, Goal<'a>)| Target {
            check,
            goal,
            attempts: 0,
            offers_left: OFFERS,
            peak: None,
            least_news: i128::MIN / 2,
            needs_a_look: !network.preferred.is_empty()
                && goal.condition.atoms().any(|atom| matches!(atom, Condition::Enabled(_))),
        };
        let mut walker = Self {
            ledger,
            position: start.clone(),
            monitor: Monitor::new(&[], &start),
            targets: goals.iter().map(target).collect(),
            trail: Vec::new(),
            rng: Rng::with_seed(parameters.iter().fold(1, |seed, &(_, value)| runs::scramble(seed ^ value as u64))),
            is_done: false,
            start,
            parameters,
            meter: Meter::new(budget),
            last_find: 0,
        };
        walker.rewire();
        walker.monitor.hits.extend(0..walker.targets.len());
        walker.note_hits();
        walker
    }

    pub fn is_live(&self, target: usize) -> bool {
        self.targets[target].offers_left > 0 && self.ledger.is_open(self.targets[target].check)
    }

    /// Builds the monitor for the goals that are still wanted.
    fn rewire(&mut self) {
        let ledger = self.ledger;
        self.targets.retain(|target| target.offers_left > 0 && ledger.is_open(target.check));
        let wanted = self.targets.iter_mut().map(|Target { check, goal, least_news, .. }| {
            *least_news = ledger.best(*check).map_or(*least_news, |best| (best + 1).max(*least_news));
            (goal.condition, goal.objective.map(|sum| (sum, *least_news)))
        });
        self.monitor = Monitor::new(&wanted.collect::<Vec<_>>(), &self.start);
    }

    /// Hands in what this walk has found, and goes back to the initial state.
    pub fn restart(&mut self) {
        self.hand_in();
        self.trail.clear();
        self.position.reset(&self.start);
        self.position.work += self.monitor.gates.len() / 4 + self.targets.len();
        let live = (0..self.targets.len()).filter(|&target| self.is_live(target)).count();
        if 3 * live < 2 * self.targets.len() {
            self.rewire()
        } else {
            self.monitor.reset()
        }
        self.is_done |= live == 0 || self.start.is_over();
        self.look_at_the_clock();
    }

    pub fn hand_in(&mut self) {
        for target in &mut self.targets {
            let Some(length) = target.peak.take().filter(|_| self.ledger.is_open(target.check)) else { continue };
            let is_bound = target.goal.objective.is_some();
            if !is_bound || self.ledger.best(target.check) < Some(target.least_news - 1) {
                let effort = LEAST_EFFORT + (self.position.work - self.last_find) / 64;
                target.submit(self.ledger, &self.parameters, &self.trail[..length], effort);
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
        self.is_done |= !self.meter.proceed(self.position.work / WORK_SCALE - self.meter.done());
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
        self.monitor.follow(&mut self.position, &firing.step, firing.times);
        self.trail.push(firing);
        if self.position.has_failed || !self.position.rules.is_preferred.is_empty() {
            let doubtful = self.targets.iter().map(|target| target.needs_a_look || self.position.has_failed);
            self.monitor.hits.extend(doubtful.enumerate().filter_map(|(index, look)| look.then_some(index)));
        }
        if !self.monitor.hits.is_empty() {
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
            self.monitor.follow(&mut self.position, &step, -times);
            self.monitor.hits.clear();
        }
    }

    fn note_hits(&mut self) {
        let mut is_urgent = false;
        while let Some(index) = self.monitor.hits.pop() {
            let is_live = self.is_live(index);
            let target = &mut self.targets[index];
            let is_plain = !target.needs_a_look && !self.position.has_failed;
            if !is_live
                || !if is_plain { self.monitor.holds(index) } else { target.goal.condition.holds(&self.position) }
            {
                continue;
            }
            match target.goal.objective.map(|sum| sum.value(&self.position)) {
                Some(value) if value < target.least_news => continue,
                Some(value) => {
                    target.least_news = value + 1;
                    self.monitor.raise_threshold(index);
                    is_urgent |= self.ledger.ceiling(target.check) == Some(value);
                }
                None => is_urgent = true,
            }
            target.peak = Some(self.trail.len());
        }
        if is_urgent {
            self.hand_in();
            self.is_done |= !self.meter.budget.proceed();
        }
    }

    /// How far the position seems to be from a target.
    pub fn distance(&mut self, target: usize) -> u64 {
        let mut work = 0;
        let distance = self.monitor.distance(target, &self.position, &mut work);
        self.position.work += work;
        distance
    }
}
