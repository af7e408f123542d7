//! Which strategies run, and with what share of the time.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::adapter::Adapter;
use super::temporal::{Simplifying, is_temporal};
use super::{Engine, Options, reduced};
use crate::engine::Budget;
use crate::engine::Ledger;
use crate::engine::flow::Prover;
use crate::engine::{explicit, reduce, walk};
use crate::model::{Check, Network};
use crate::portfolio::Board;
use crate::portfolio::schedule::{Task, Team};

/// The looks at the clock for which the search runs alone, so that small models get shortest traces.
const HEAD_START: u32 = 2;
const HEAD_START_OF_REACH: u32 = 1000;
/// With more places and events than this, setting up a search is not among the cheap things.
const SMALL: usize = 2000;
/// About what the flow engine takes for each place and event, where its first program settles a check.
const FLOW_TIME: Duration = Duration::from_micros(4);
/// About what the first walks take for each place and event. They settle most checks that have a trace.
const WALK_TIME: Duration = Duration::from_micros(1);

/// Holds what the strategies share between one list of checks and the next.
pub(super) struct Planner {
    engine: Engine,
    prover: Arc<Prover>,
}

impl Planner {
    pub fn new(options: &Options) -> Self {
        Self { engine: options.engine, prover: Arc::new(Prover::new(options.flow.clone())) }
    }

    pub fn teams(&self, board: &Arc<Board>) -> Vec<Team> {
        let size = board.checks().iter().map(|check| size(&check.network)).max().unwrap_or(0);
        let team = |weight, handicap, tasks| Team { weight, handicap, tasks };
        let simplifying = Arc::new(Simplifying::new(board.clone(), self.engine == Engine::Auto));
        let searches = |head_start| {
            by_network(
                &simplifying,
                board.checks(),
                |_| true,
                head_start,
                |ledger, checks, budget| explicit::decide(ledger, checks, budget),
            )
        };
        let walks = || {
            by_network(board, board.checks(), |_| true, 0, |board, checks, budget| walk::decide(board, checks, budget))
        };
        let formulas = || {
            let prover = self.prover.clone();
            by_network(&simplifying, board.checks(), is_temporal, 0, move |ledger, checks, budget| {
                ledger.simplify(&prover, checks, budget)
            })
        };
        match self.engine {
            Engine::Flow => vec![team(1, Duration::ZERO, self.proofs(board)), team(1, Duration::ZERO, formulas())],
            Engine::Reach => {
                vec![
                    team(3, Duration::ZERO, searches(HEAD_START_OF_REACH)),
                    team(1, Duration::ZERO, walks()),
                    team(2, Duration::ZERO, self.reductions(board)),
                ]
            }
            Engine::Auto => vec![
                team(1, Duration::ZERO, walks()),
                team(4, WALK_TIME * size as u32, self.proofs(board)),
                team(1, Duration::ZERO, formulas()),
                team(2, FLOW_TIME * size as u32, searches(if size <= SMALL { HEAD_START } else { 0 })),
                team(2, FLOW_TIME * size as u32, self.reductions(board)),
            ],
        }
    }

    /// The flow engine's task for each check.
    fn proofs(&self, board: &Arc<Board>) -> Vec<Task> {
        let task = |index| {
            let (board, prover) = (Arc::clone(board), Arc::clone(&self.prover));
            let work =
                move |budget: &Budget| prover.decide(&Adapter { ledger: &*board, reduction: None }, index, budget);
            Task { checks: vec![index], head_start: 0, work: Box::new(work) }
        };
        (0..board.checks().len()).filter(|&index| !is_temporal(board.check(index))).map(task).collect()
    }

    /// A task for each check that a reduction may serve.
    fn reductions(&self, board: &Arc<Board>) -> Vec<Task> {
        let task = |index| {
            let (board, prover) = (Arc::clone(board), (self.engine == Engine::Auto).then(|| Arc::clone(&self.prover)));
            let work = move |budget: &Budget| reduced::decide(&*board, index, prover.as_deref(), budget);
            Task { checks: vec![index], head_start: 0, work: Box::new(work) }
        };
        (0..board.checks().len())
            .filter(|&index| reduce::goal(&board.checks()[index].query).is_some())
            .map(task)
            .collect()
    }
}

fn size(network: &Network) -> usize {
    network.place_count() + network.events().len()
}

/// One task for the wanted checks of each network.
fn by_network<L: Send + Sync + 'static>(
    ledger: &Arc<L>,
    checks: &[Check],
    is_wanted: fn(&Check) -> bool,
    head_start: u32,
    strategy: impl Fn(&L, &[usize], &Budget) + Clone + Send + Sync + 'static,
) -> Vec<Task> {
    let (mut groups, mut numbers) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
    for (index, check) in checks.iter().enumerate().filter(|(_, check)| is_wanted(check)) {
        let number = *numbers.entry(Arc::as_ptr(&check.network)).or_insert(groups.len());
        groups.resize(groups.len().max(number + 1), Vec::new());
        groups[number].push(index);
    }
    let task = |checks: Vec<usize>| {
        let (ledger, strategy) = (Arc::clone(ledger), strategy.clone());
        Task { checks: checks.clone(), head_start, work: Box::new(move |budget| strategy(&ledger, &checks, budget)) }
    };
    groups.into_iter().map(task).collect()
}
