//! Checks that ask only which states are reachable, served together by one breadth-first search.

use std::sync::Arc;

use super::bfs::{Bfs, Successors};
use super::graph::Graph;
use super::instance::{Instance, Storage, Task};
use super::space::Node;
use super::stubborn::Dependencies;
use crate::engine::Goal;
use crate::engine::Stopped;
use crate::model::trace::Witness;
use crate::model::{Condition, Linear, Network};

/// A reduction is judged after this many states, and dropped if it keeps too many of the events.
const TRIAL_STATES: usize = 2000;
const MOST_KEPT: f64 = 0.8;
/// Runs that print alike count once, so a demand for more of them may never be met.
pub const MOST_OFFERS: usize = 1000;

/// A check's goal, and what has been found for it.
#[derive(Clone, Debug)]
pub struct Tracked<'a> {
    index: usize,
    condition: Condition,
    objective: Option<&'a Linear>,
    /// The condition and, for a bound, that the objective passes `best`.
    wanted: Condition,
    best: Option<i128>,
    /// The state with the best value, until its run is handed in.
    unreported: Option<Node>,
    next_report: usize,
    offers: usize,
}

impl<'a> Tracked<'a> {
    pub fn new(index: usize, Goal { condition, objective, .. }: Goal<'a>, network: &Network) -> Self {
        let condition = condition.map_atoms(&mut |atom| match atom {
            Condition::Failed if !network.can_fail() => Condition::FALSE,
            _ => atom.clone(),
        });
        let wanted = condition.clone();
        Self { index, condition, objective, wanted, best: None, unreported: None, next_report: 0, offers: 0 }
    }

    fn raise(&mut self, best: Option<i128>) {
        let Some((objective, value)) = self.objective.zip(best).filter(|_| best > self.best) else { return };
        self.best = best;
        if let Ok(constant) = i64::try_from(i128::from(objective.constant) - value - 1) {
            let passing = Condition::at_least(Linear { constant, ..objective.clone() }, 0);
            self.wanted = Condition::all([passing, self.condition.clone()]);
        }
    }
}

/// One search for some goals.
pub struct Reachability<'a> {
    goals: Vec<Tracked<'a>>,
    bfs: Option<Bfs<'a>>,
    /// For a reduced search, how many there are.
    rivals: Option<usize>,
}

impl<'a> Reachability<'a> {
    /// Finds shortest runs.
    pub fn full(goals: Vec<Tracked<'a>>) -> Self {
        Self { goals, bfs: None, rivals: None }
    }

    /// Uses stubborn sets, and shares one task's time with its rivals.
    pub fn reduced(goal: Tracked<'a>, rivals: usize) -> Self {
        Self { goals: vec![goal], bfs: None, rivals: Some(rivals) }
    }

    /// The share of the enabled events that were tried.
    fn kept(&self) -> f64 {
        self.bfs.as_ref().map_or(0.0, |bfs| bfs.totals.fired as f64 / bfs.totals.enabled.max(1) as f64)
    }
}

impl<'a> Task<'a> for Reachability<'a> {
    fn checks(&self) -> Vec<usize> {
        self.goals.iter().map(|goal| goal.index).collect()
    }

    fn storage(&self) -> Storage {
        Storage::Own
    }

    fn weight(&self) -> f64 {
        self.rivals.map_or(1.0, |rivals| (1.0 - self.kept().min(MOST_KEPT)).powi(2) / rivals as f64)
    }

    fn states(&self, _: &Graph) -> usize {
        self.bfs.as_ref().map_or(0, |bfs| bfs.space.store.len())
    }

    fn advance(&mut self, graph: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        let bfs = match &mut self.bfs {
            Some(bfs) => bfs,
            empty => {
                let analyse = || Dependencies::new(instance.network).map(Arc::new);
                let successors = match self.rivals.map(|_| instance.dependencies.get_or_init(analyse)) {
                    None => Successors::Everything,
                    Some(Some(dependencies)) => Successors::Stubborn(dependencies.clone()),
                    Some(None) => return Ok(false),
                };
                empty.insert(Bfs::new(graph.space.packed.clone(), successors))
            }
        };
        let end = instance.meter.done() + super::instance::FIRST_ROUND;
        while !self.goals.is_empty() && instance.meter.done() < end {
            let hits = bfs.round(&self.goals.iter().map(|goal| &goal.wanted).collect::<Vec<_>>(), &instance.meter)?;
            for hit in hits {
                meet(&mut self.goals[hit.goal], hit.nodes(), bfs, instance)?;
            }
            self.goals.retain_mut(|goal| stays_open(goal, bfs, instance));
        }
        let is_on_trial = self.rivals.is_none() || bfs.expanded() < TRIAL_STATES;
        Ok(!self.goals.is_empty() && (is_on_trial || self.kept() < MOST_KEPT))
    }
}

fn meet(goal: &mut Tracked, nodes: impl Iterator<Item = Node>, bfs: &Bfs, instance: &Instance) -> Result<(), Stopped> {
    for node in nodes {
        if let Some(objective) = goal.objective {
            let value = Some(objective.value(&bfs.space.view(node)));
            if value > goal.best {
                goal.raise(value);
                goal.unreported = Some(node);
            }
        } else if goal.offers < MOST_OFFERS && instance.ledger.is_open(goal.index) {
            goal.offers += 1;
            let steps = bfs.path(node);
            let work = 8 * steps.len();
            instance.offer(goal.index, Witness::of_steps(steps), bfs.space.store.len());
            instance.meter.tick(work)?;
        }
    }
    Ok(())
}

/// Reports what the last round showed, and says whether the goal needs another.
fn stays_open(goal: &mut Tracked, bfs: &Bfs, instance: &Instance) -> bool {
    let states = bfs.space.store.len();
    let is_over = bfs.is_complete() || goal.wanted == Condition::FALSE;
    // Handing in each better run would take quadratic time where the value climbs step by step.
    if let Some(node) = goal.unreported
        && (is_over || bfs.expanded() >= goal.next_report || goal.best == instance.ledger.ceiling(goal.index))
    {
        (goal.unreported, goal.next_report) = (None, bfs.expanded() + bfs.expanded() / 4);
        let run = Witness::of_steps(bfs.path(node));
        if !instance.propose_pump(goal.index, &run, goal.objective, states) {
            instance.offer(goal.index, run, states);
        }
    }
    if !instance.ledger.is_open(goal.index) {
        return false;
    }
    if is_over && goal.offers == 0 {
        instance.exhausted(goal.index, goal.best, states);
    }
    !is_over && goal.offers < MOST_OFFERS
}
