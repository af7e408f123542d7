//! Checks that ask only which states are reachable, served together by one sweep.

use std::sync::Arc;

use super::Stopped;
use super::graph::Graph;
use super::growth::propose_growth;
use super::inquiry::{Inquiry, Task};
use super::space::Node;
use super::stubborn::Dependencies;
use super::sweep::{Scope, Sweep};
use crate::model::trace::Witness;
use crate::model::{Condition, Linear, Network, Query};

/// A reduction is judged after this many states, and dropped if it keeps too many of the events.
const TRIAL_STATES: usize = 2000;
const MOST_KEPT: f64 = 0.8;
/// Runs that print alike count once, so a wish for more of them may never be met.
pub const MOST_OFFERS: usize = 1000;

/// A check as a condition to look for.
#[derive(Clone, Debug)]
pub struct Goal<'a> {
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

impl<'a> Goal<'a> {
    /// `None` if the query needs more than a set of states.
    pub fn new(index: usize, query: &'a Query, network: &Network) -> Option<Self> {
        let [scenario] = query.scenarios() else { return None };
        let objective = if let Query::Bound(bound) = query { Some(&bound.objective) } else { None };
        let condition = scenario.as_reaching().filter(|condition| !condition.has_counts())?;
        if objective.is_some_and(|sum| !sum.counts.is_empty()) {
            return None;
        }
        let condition = condition.map_atoms(&mut |atom| match atom {
            Condition::Failed if !network.can_fail() => Condition::FALSE,
            _ => atom.clone(),
        });
        let wanted = condition.clone();
        Some(Self { index, condition, objective, wanted, best: None, unreported: None, next_report: 0, offers: 0 })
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

/// One sweep for some goals.
pub struct Reaching<'a> {
    goals: Vec<Goal<'a>>,
    sweep: Option<Sweep<'a>>,
    /// For a reduced sweep, how many there are.
    rivals: Option<usize>,
}

impl<'a> Reaching<'a> {
    /// Finds shortest runs.
    pub fn full(goals: Vec<Goal<'a>>) -> Self {
        Self { goals, sweep: None, rivals: None }
    }

    /// Uses stubborn sets, and shares one task's time with its rivals.
    pub fn reduced(goal: Goal<'a>, rivals: usize) -> Self {
        Self { goals: vec![goal], sweep: None, rivals: Some(rivals) }
    }

    /// The share of the enabled events that were tried.
    fn kept(&self) -> f64 {
        self.sweep.as_ref().map_or(0.0, |sweep| sweep.tally.fired as f64 / sweep.tally.enabled.max(1) as f64)
    }
}

impl<'a> Task<'a> for Reaching<'a> {
    fn checks(&self) -> Vec<usize> {
        self.goals.iter().map(|goal| goal.index).collect()
    }

    fn weight(&self) -> f64 {
        self.rivals.map_or(1.0, |rivals| (1.0 - self.kept().min(MOST_KEPT)).powi(2) / rivals as f64)
    }

    fn states(&self, _: &Graph) -> usize {
        self.sweep.as_ref().map_or(0, |sweep| sweep.space.store.len())
    }

    fn advance(&mut self, graph: &mut Graph<'a>, inquiry: &Inquiry<'a>) -> Result<bool, Stopped> {
        let sweep = match &mut self.sweep {
            Some(sweep) => sweep,
            empty => {
                let analyse = || Dependencies::new(inquiry.network).map(Arc::new);
                let scope = match self.rivals.map(|_| inquiry.dependencies.get_or_init(analyse)) {
                    None => Scope::Everything,
                    Some(Some(dependencies)) => Scope::Stubborn(dependencies.clone()),
                    Some(None) => return Ok(false),
                };
                empty.insert(Sweep::new(graph.space.machine.clone(), scope))
            }
        };
        let end = inquiry.pace.done() + super::inquiry::FIRST_STAGE;
        while !self.goals.is_empty() && inquiry.pace.done() < end {
            let hits = sweep.round(&self.goals.iter().map(|goal| &goal.wanted).collect::<Vec<_>>(), &inquiry.pace)?;
            for hit in hits {
                meet(&mut self.goals[hit.goal], hit.nodes(), sweep, inquiry)?;
            }
            self.goals.retain_mut(|goal| stays_open(goal, sweep, inquiry));
        }
        let is_on_trial = self.rivals.is_none() || sweep.expanded() < TRIAL_STATES;
        Ok(!self.goals.is_empty() && (is_on_trial || self.kept() < MOST_KEPT))
    }
}

fn meet(goal: &mut Goal, nodes: impl Iterator<Item = Node>, sweep: &Sweep, inquiry: &Inquiry) -> Result<(), Stopped> {
    for node in nodes {
        if let Some(objective) = goal.objective {
            let value = Some(objective.value(&sweep.space.view(node)));
            if value > goal.best {
                goal.raise(value);
                goal.unreported = Some(node);
            }
        } else if goal.offers < MOST_OFFERS && inquiry.ledger.is_open(goal.index) {
            goal.offers += 1;
            let steps = sweep.path(node);
            let work = 8 * steps.len();
            inquiry.offer(goal.index, Witness::of_steps(steps), sweep.space.store.len());
            inquiry.pace.tick(work)?;
        }
    }
    Ok(())
}

/// Reports what the last round showed, and says whether the goal needs another.
fn stays_open(goal: &mut Goal, sweep: &Sweep, inquiry: &Inquiry) -> bool {
    let states = sweep.space.store.len();
    let is_over = sweep.is_complete() || goal.wanted == Condition::FALSE;
    // Handing in each better run would take quadratic time where the value climbs step by step.
    if let Some(node) = goal.unreported
        && (is_over || sweep.expanded() >= goal.next_report || goal.best == inquiry.ledger.ceiling(goal.index))
    {
        (goal.unreported, goal.next_report) = (None, sweep.expanded() + sweep.expanded() / 4);
        let run = Witness::of_steps(sweep.path(node));
        if !propose_growth(inquiry, goal.index, &run, goal.objective, states) {
            inquiry.offer(goal.index, run, states);
        }
    }
    if !inquiry.ledger.is_open(goal.index) {
        return false;
    }
    if is_over && goal.offers == 0 {
        inquiry.exhausted(goal.index, goal.best, states);
    }
    !is_over && goal.offers < MOST_OFFERS
}
