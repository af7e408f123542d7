//! Random walks that favour the events that have happened least. The reference semantics confirms what they see.

use fastrand::Rng;

use crate::engine::Budget;
use crate::engine::walk::{Position, Thresholds};
use crate::model::trace::Witness;
use crate::model::{EventId, Marking, Network, Step, Valuation};

/// The work between looks at the clock.
const STRIDE: usize = 1 << 14;

pub(super) struct Walker<'a> {
    position: Position<'a>,
    start: Position<'a>,
    /// The state after the first `confirmed` steps of the trail.
    marking: Marking,
    confirmed: usize,
    trail: Vec<Step>,
    /// By event.
    firings: Vec<u32>,
    rng: Rng,
}

impl<'a> Walker<'a> {
    pub fn new(rules: &'a Thresholds<'a>, seed: u64) -> Self {
        let (network, start) = (rules.network, Position::initial(rules, &[]));
        let (marking, firings) = (Marking::initial(network, &[]), vec![0; network.events().len()]);
        let rng = Rng::with_seed(seed);
        let mut walker =
            Self { position: start.clone(), start, marking, confirmed: 0, trail: Vec::new(), firings, rng };
        walker.position.flips = walker.position.possible.iter().map(|&event| (event, true)).collect();
        walker
    }

    fn network(&self) -> &'a Network {
        self.position.rules.network
    }

    pub fn work(&self) -> usize {
        self.position.work
    }

    /// Goes back to the initial state, by the cheaper way.
    pub fn restart(&mut self) {
        let network = self.network();
        if self.trail.len() * 64 < network.size() && network.features().is_empty() && !self.position.is_full {
            self.trail[..self.confirmed].iter().rev().for_each(|step| self.marking.undo(network, step));
            self.trail.iter().rev().for_each(|step| self.position.fire(step, -1));
            self.position.flips.clear();
        } else {
            self.position.reset(&self.start);
            if self.confirmed > 0 {
                self.marking = Marking::initial(network, &[]);
            }
        }
        self.trail.clear();
        self.confirmed = 0;
    }

    /// Takes the steps of a run that has been replayed, up to `most` of them.
    pub fn follow(&mut self, run: &Witness, most: usize, see: &mut impl FnMut(&mut Self)) {
        let steps = run.blocks().filter(|block| !block.steps.is_empty());
        for step in steps.flat_map(|block| (0..block.times).flat_map(|_| &block.steps)).take(most) {
            if self.position.is_over() {
                return;
            }
            self.take(step.clone());
            see(self);
        }
    }

    /// Goes on for up to so many steps, and calls `see` in each state.
    pub fn walk(&mut self, steps: usize, budget: &Budget, see: &mut impl FnMut(&mut Self)) {
        let (candidates, favours_recent) = (1 << self.rng.u32(..5), self.rng.bool());
        let mut next_look = self.work() + STRIDE;
        see(self);
        for _ in 0..steps {
            if self.position.is_over() {
                return;
            }
            if self.work() > next_look {
                if !budget.proceed() {
                    return;
                }
                next_look = self.work() + STRIDE;
            }
            let possible = &self.position.possible;
            let from = if favours_recent && self.rng.u8(..8) > 0 { possible.len().saturating_sub(4) } else { 0 };
            let drawn = (0..candidates).map(|_| possible[self.rng.usize(from..possible.len())]);
            let event = drawn.min_by_key(|event| self.firings[event.index()]).expect("there is a candidate");
            let event = self.position.deferring(event, &mut self.rng);
            let step = self.position.some_step(event, &mut self.rng);
            self.take(step);
            see(self);
        }
    }

    fn take(&mut self, step: Step) {
        self.firings[step.event.index()] = self.firings[step.event.index()].saturating_add(1);
        self.position.fire(&step, 1);
        self.trail.push(step);
    }

    /// Hands `found` the wanted events that the last step has enabled.
    pub fn newly_enabled(&mut self, is_wanted: &mut [bool], mut found: impl FnMut(EventId)) {
        let network = self.network();
        let mut events = std::mem::take(&mut self.position.flips);
        if !network.preferred.is_empty() {
            // An event may have waited for a preferred one, without any change of its own.
            events = self.position.possible.iter().map(|&event| (event, true)).collect();
        }
        for (event, has_entered) in events.drain(..) {
            if has_entered
                && is_wanted[event.index()]
                && self.position.enabled(event)
                && self.marking().is_some_and(|marking| marking.is_enabled(network, event))
            {
                is_wanted[event.index()] = false;
                found(event);
            }
        }
        self.position.flips = events;
    }

    /// The present state, if the trail replays.
    pub fn marking(&mut self) -> Option<&Marking> {
        let network = self.network();
        while let Some(step) = self.trail.get(self.confirmed) {
            if !self.marking.allows(network, step) {
                return None;
            }
            self.marking.apply(network, step);
            self.confirmed += 1;
        }
        Some(&self.marking)
    }

    pub fn ignore(&mut self) {
        self.position.flips.clear();
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.trail
    }
}

/// A random run of up to so many steps, and the state that it leads to.
pub(super) fn random_run(network: &Network, steps: usize, seed: u64, budget: &Budget) -> Option<(Vec<Step>, Marking)> {
    let rules = Thresholds::new(network);
    let mut walker = Walker::new(&rules, seed);
    walker.walk(steps, budget, &mut Walker::ignore);
    let marking = walker.marking()?.clone();
    Some((walker.into_steps(), marking))
}
