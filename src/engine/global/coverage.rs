//! Which of many conditions can be reached. Walks find most of those that can, and the rest are asked for.

use std::sync::Arc;

use itertools::Itertools;

use super::inquiry::{Inquiry, Reach};
use super::structure;
use super::walks::Walker;
use crate::engine::Means;
use crate::engine::walk::Thresholds;
use crate::model::{Condition, EventSet, Network, Query, Table};

/// How many goals are asked for at once: of the guided walks, and of every strategy.
const BATCHES: [(Means, usize); 2] = [(Means::Walk, 128), (Means::Any, 6)];
const LONGEST_WALK: usize = 1 << 20;
/// The walks pause after this much work for each place and event with nothing new.
const PATIENCE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Open,
    Reached,
    Unreachable,
}

pub(super) struct Coverage {
    network: Arc<Network>,
    goals: Vec<Condition>,
    status: Vec<Status>,
    open: usize,
    /// By event: the goals that are true where it is enabled.
    served: Table<usize>,
    /// By event: it serves a goal, and has not been seen enabled.
    is_wanted: Vec<bool>,
    /// The goals take turns to be asked for.
    next_goal: [usize; BATCHES.len()],
    walks: u64,
}

impl Coverage {
    pub fn new(network: &Arc<Network>, goals: Vec<Condition>) -> Self {
        let is_dead = structure::dead_events(network);
        let (mut served, mut is_wanted) = (Vec::new(), vec![false; is_dead.len()]);
        let mut status = vec![Status::Open; goals.len()];
        for (goal, condition) in goals.iter().enumerate() {
            if let Condition::Enabled(events) = condition {
                status[goal] = Status::Unreachable;
                for event in events.iter().filter(|event| !is_dead[event.index()]) {
                    (status[goal], is_wanted[event.index()]) = (Status::Open, true);
                    served.push((event.index(), goal));
                }
            }
        }
        let (served, open) =
            (Table::new(is_dead.len(), &served), status.iter().filter(|&&one| one == Status::Open).count());
        Self { network: Arc::clone(network), goals, status, open, served, is_wanted, next_goal: [0; 2], walks: 0 }
    }

    /// Each goal is that one of a set of events is enabled.
    pub fn of_actions<'a>(network: &Arc<Network>, actions: impl Iterator<Item = &'a EventSet>) -> Self {
        Self::new(network, actions.cloned().map(Condition::Enabled).collect())
    }

    /// A goal for each event.
    pub fn of_events(network: &Arc<Network>) -> Self {
        Self::new(network, network.event_ids().map(|event| Condition::Enabled([event].into_iter().collect())).collect())
    }

    pub fn those(&self, wanted: Status) -> impl Iterator<Item = usize> {
        self.status.iter().positions(move |&status| status == wanted)
    }

    /// Whether every goal can be reached, once that is known.
    pub fn verdict(&self) -> Option<bool> {
        if self.status.contains(&Status::Unreachable) { Some(false) } else { (self.open == 0).then_some(true) }
    }

    /// One round of work towards the verdict.
    pub fn advance(&mut self, inquiry: &mut Inquiry) -> Option<bool> {
        self.round(inquiry, |this| this.verdict().is_some());
        self.verdict()
    }

    /// Settles as many goals as there is time for in an explanation.
    pub fn complete(&mut self, inquiry: &Inquiry) {
        let mut inquiry = inquiry.for_explaining();
        while self.open > 0 && inquiry.next_round() {
            self.round(&mut inquiry, |this| this.open == 0);
        }
    }

    fn round(&mut self, inquiry: &mut Inquiry, is_done: fn(&Self) -> bool) {
        if is_done(self) {
            return;
        }
        let network = Arc::clone(&self.network);
        let rules = Thresholds::new(&network);
        let walker = &mut Walker::new(&rules, self.walks);
        self.walk(walker, inquiry);
        for (kind, &(means, size)) in BATCHES.iter().enumerate() {
            while !is_done(self) && inquiry.allows(means) && inquiry.budget.proceed() {
                let (later, earlier): (Vec<_>, Vec<_>) =
                    self.those(Status::Open).partition(|&goal| goal >= self.next_goal[kind]);
                let batch = later.into_iter().chain(earlier).take(size).collect_vec();
                self.next_goal[kind] = batch.last().map_or(0, |last| last + 1);
                // Walks cannot show that a goal is unreachable, so they go on only while they reach most.
                let enough = if means == Means::Walk { batch.len().div_ceil(2) } else { 1 };
                if self.ask(means, &batch, walker, inquiry) < enough {
                    break;
                }
            }
        }
    }

    fn walk(&mut self, walker: &mut Walker, inquiry: &mut Inquiry) {
        let slice = inquiry.slice(&self.network);
        let patience = PATIENCE * self.network.size() * (1 + self.walks.checked_ilog2().unwrap_or(0) as usize);
        let mut fruitful = walker.work();
        while self.open > 0 && walker.work() - fruitful <= patience {
            if !slice.proceed() {
                return inquiry.go_on();
            }
            let (open, work) = (self.open, walker.work());
            self.walks += 1;
            // Each length gets the same total.
            let length = (self.network.size() << self.walks.trailing_zeros()).min(LONGEST_WALK);
            walker.walk(length, &slice, &mut |walker| self.see(walker));
            if walker.work() == work {
                return;
            }
            walker.restart();
            if self.open < open {
                fruitful = walker.work();
            }
        }
    }

    fn see(&mut self, walker: &mut Walker) {
        walker.newly_enabled(&mut self.is_wanted, |event| {
            for &goal in &self.served[event.index()] {
                self.open -= usize::from(self.status[goal] == Status::Open);
                self.status[goal] = Status::Reached;
            }
        });
    }

    /// Returns how many goals it has settled.
    fn ask(&mut self, means: Means, batch: &[usize], walker: &mut Walker, inquiry: &mut Inquiry) -> usize {
        let open = self.open;
        let mut asked = batch.iter().map(|&goal| vec![goal]).collect_vec();
        if means == Means::Any && open > batch.len() {
            // One proof may do for all that is left, and a run to any of it is easier to find.
            asked.push(self.those(Status::Open).collect());
        }
        let never =
            |goals: &Vec<usize>| Query::always(!Condition::any(goals.iter().map(|&goal| self.goals[goal].clone())));
        let outcomes = inquiry.ask(means, &self.network, asked.iter().map(never).collect());
        for (goals, outcome) in asked.iter().zip(outcomes) {
            match outcome.into() {
                Reach::Never => goals.iter().for_each(|&goal| self.settle(goal, Status::Unreachable)),
                Reach::By(run) => {
                    if let [goal] = goals[..] {
                        self.settle(goal, Status::Reached);
                    }
                    // A state that walks do not meet may well lead on to more.
                    walker.follow(&run, LONGEST_WALK, &mut |walker| self.see(walker));
                    walker.walk(256, &inquiry.budget, &mut |walker| self.see(walker));
                    walker.restart();
                    inquiry.go_on();
                }
                Reach::Unknown => {}
            }
        }
        open - self.open
    }

    fn settle(&mut self, goal: usize, status: Status) {
        if self.status[goal] == Status::Open {
            self.status[goal] = status;
            self.open -= 1;
        }
    }
}
