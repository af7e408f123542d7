//! Which strategies run, and with what share of the time.

use std::sync::Arc;
use std::time::Duration;

use super::schedule::{Task, Team};
use super::{Board, Engine, Options};
use crate::engine::{
    Budget, Context, FactBase, Fit, Ledger, Means, OnStates, Outcome, Portfolio, Strategy, backward, dataflow,
    explicit, flow, formulas, global, induction, instances, reduce, symbolic, walk,
};
use crate::model::{Check, Query};

/// The looks at the clock for which the search runs alone, so that small models get shortest traces.
const HEAD_START: u32 = 2;
const HEAD_START_OF_REACH: u32 = 1000;
/// With more places and events than this, setting up a search is not among the cheap things.
const SMALL: usize = 2000;
/// What a sub-question's first round gives each strategy, and how that grows.
const FIRST_ROUND: Duration = Duration::from_millis(2);
const GROWTH: u32 = 4;

/// Every strategy. Under `auto`, walks go first since they settle most checks that have a trace, and
/// then the flow engine, whose first program settles most of the rest.
fn strategies(options: &Options) -> Vec<Entry> {
    use Engine::{Auto, Flow, Reach};
    vec![
        Entry::new(OnStates(walk::Walks), Reach).weight(1).answers(Means::Walk),
        Entry::new(flow::Prover::new(options.flow.clone()), Flow).weight(4).delay(1).answers(Means::Flow),
        Entry::new(formulas::Simplification, Flow).weight(1),
        Entry::new(OnStates(explicit::Search), Reach).weight(2).delay(4).answers(Means::Search),
        Entry::new(OnStates(reduce::ReducedSearch), Reach).weight(2).delay(4),
        Entry::new(OnStates(explicit::DirectedSearch), Reach).weight(2).delay(4),
        Entry::new(OnStates(backward::Backward), Reach).weight(2).delay(2),
        Entry::new(symbolic::Symbolic, Engine::Symbolic).weight(3).delay(8),
        Entry::new(induction::Induction::Guessing, Engine::Induction).weight(4).delay(4),
        Entry::new(induction::Induction::ShortGuessing, Engine::Induction).weight(2).delay(16),
        Entry::new(induction::Induction::Unrolling, Engine::Induction).weight(1).delay(8),
        Entry::new(induction::Induction::Pdr, Engine::Induction).weight(1).delay(8),
        Entry::new(induction::Strengthening, Engine::Induction).weight(1).delay(400),
        Entry::new(dataflow::Dataflow, Engine::Dataflow),
        Entry::new(global::GlobalProperties, Auto).weight(4),
        Entry::new(instances::Instances, Auto).weight(1).delay(4),
    ]
}

/// A strategy's place in the plan.
struct Entry {
    strategy: Box<dyn Strategy>,
    /// The `--engine` that it belongs to; `Auto` for one that serves them all.
    engine: Engine,
    /// Its share of the time.
    weight: u32,
    /// Under `auto` it waits for the others to have had this long for each place and event.
    delay: Duration,
    /// The sub-questions that name it.
    means: Means,
}

impl Entry {
    fn new(strategy: impl Strategy + 'static, engine: Engine) -> Self {
        Self { strategy: Box::new(strategy), engine, weight: 1, delay: Duration::ZERO, means: Means::Any }
    }

    fn weight(self, weight: u32) -> Self {
        Self { weight, ..self }
    }

    fn delay(self, microseconds: u64) -> Self {
        Self { delay: Duration::from_micros(microseconds), ..self }
    }

    fn answers(self, means: Means) -> Self {
        Self { means, ..self }
    }
}

/// The strategies of one engine, and the facts that they share from one list of checks to the next.
pub(super) struct Plan {
    engine: Engine,
    entries: Vec<Entry>,
    pub facts: Arc<FactBase>,
}

impl Plan {
    pub fn new(options: &Options, facts: Arc<FactBase>) -> Arc<Self> {
        Arc::new(Self { engine: options.engine, entries: strategies(options), facts })
    }

    /// Only the strategies whose proofs are certificates.
    pub fn of_provers(options: &Options, facts: Arc<FactBase>) -> Arc<Self> {
        let mut entries = strategies(options);
        entries.retain(|entry| matches!(entry.engine, Engine::Flow | Engine::Induction));
        Arc::new(Self { engine: Engine::Auto, entries, facts })
    }

    fn is_chosen(&self, entry: &Entry) -> bool {
        match (self.engine, entry.engine) {
            // No measurement has shown that it adds to the others.
            (Engine::Auto, Engine::Dataflow) => false,
            (Engine::Auto, _) | (_, Engine::Auto) => true,
            (chosen, own) => chosen == own,
        }
    }

    /// A team for each chosen strategy. What a strategy lacks for a check is noted on the board.
    pub fn teams(self: &Arc<Self>, board: &Arc<Board>) -> Vec<Team> {
        let size = (0..board.len()).map(|index| board.check(index).network.size()).max().unwrap_or(0);
        let mut teams = Vec::new();
        for (number, entry) in self.entries.iter().enumerate().filter(|(_, entry)| self.is_chosen(entry)) {
            let head_start = match (entry.means, self.engine) {
                (Means::Search, Engine::Reach) => HEAD_START_OF_REACH,
                (Means::Search, _) if size <= SMALL => HEAD_START,
                _ => 0,
            };
            let tasks = batches(&*entry.strategy, board).into_iter().map(|checks| {
                let (plan, board, own) = (Arc::clone(self), Arc::clone(board), checks.clone());
                let work = Box::new(move |budget: &Budget| {
                    let context = Context { ledger: &*board, facts: board.facts(own[0]), budget, portfolio: &*plan };
                    plan.entries[number].strategy.run(&context, &own);
                });
                Task { name: entry.strategy.name(), checks, head_start, work }
            });
            let handicap = if self.engine == Engine::Auto { entry.delay * size as u32 } else { Duration::ZERO };
            teams.push(Team { weight: entry.weight, handicap, tasks: tasks.collect() });
        }
        teams
    }
}

fn fit(strategy: &dyn Strategy, check: &Check) -> Fit {
    if matches!(check.query, Query::Global(_)) && !strategy.takes_global_properties() {
        return Fit::No;
    }
    let fit = strategy.takes(check);
    if fit == Fit::Yes
        && let Some(feature) = check.features().into_iter().find(|&feature| !strategy.supports(feature))
    {
        return Fit::Lacks(format!("{} cannot take {feature}", strategy.name()));
    }
    fit
}

/// The checks that a strategy takes, in the groups that it works on at once.
fn batches(strategy: &dyn Strategy, board: &Board) -> Vec<Vec<usize>> {
    let mut batches = Vec::<Vec<usize>>::new();
    let mut by_network = rustc_hash::FxHashMap::default();
    for index in 0..board.len() {
        let check = board.check(index);
        match fit(strategy, check) {
            Fit::Yes if strategy.shares_work() => {
                let number = *by_network.entry(Arc::as_ptr(&check.network)).or_insert(batches.len());
                batches.resize(batches.len().max(number + 1), Vec::new());
                batches[number].push(index);
            }
            Fit::Yes => batches.push(vec![index]),
            Fit::No => {}
            Fit::Lacks(cause) => board.note(index, cause),
        }
    }
    batches
}

/// Runs a strategy on those of the checks that are open and that it takes.
fn run(strategy: &dyn Strategy, context: &Context, checks: &[usize]) {
    let Context { ledger, budget, .. } = *context;
    let is_taken = |&index: &usize| ledger.is_open(index) && fit(strategy, ledger.check(index)) == Fit::Yes;
    let taken: Vec<_> = checks.iter().copied().filter(is_taken).collect();
    if !strategy.shares_work() {
        for (done, &index) in taken.iter().enumerate() {
            let share = budget.remaining() / (taken.len() - done) as u32;
            if budget.proceed() {
                strategy.run(&Context { budget: &budget.at_most(share), ..*context }, &[index]);
            }
        }
    } else if !taken.is_empty() {
        strategy.run(context, &taken);
    }
}

impl Portfolio for Plan {
    fn allows(&self, means: Means) -> bool {
        means == Means::Any || self.entries.iter().any(|entry| entry.means == means && self.is_chosen(entry))
    }

    fn ask(&self, means: Means, checks: Vec<Check>, budget: &Budget) -> Vec<Outcome> {
        let Some(first) = checks.first() else { return Vec::new() };
        let facts = self.facts.about(&first.network);
        let indices: Vec<_> = (0..checks.len()).collect();
        let board = Board::with_facts(checks.into_iter().map(|check| (check, Arc::clone(&facts))), 1).restating();
        self.delegate(means, &Context { ledger: &board, facts: &facts, budget, portfolio: self }, &indices);
        indices.into_iter().map(|index| board.outcome(index, None)).collect()
    }

    fn delegate(&self, means: Means, context: &Context, checks: &[usize]) {
        if means != Means::Any {
            for entry in self.entries.iter().filter(|entry| entry.means == means) {
                run(&*entry.strategy, context, checks);
            }
            return;
        }
        // A call cannot be paused, so each round starts afresh. One that returns early has nothing left to try.
        let mut entries: Vec<_> = self.entries.iter().filter(|entry| self.is_chosen(entry)).collect();
        let mut time = FIRST_ROUND + Duration::from_micros(2) * (context.facts.network().size() * checks.len()) as u32;
        while !entries.is_empty()
            && checks.iter().any(|&index| context.ledger.is_open(index))
            && context.budget.proceed()
        {
            let is_last = entries.len() == 1;
            entries.retain(|entry| {
                let budget = if is_last { context.budget } else { &context.budget.at_most(time * entry.weight) };
                run(&*entry.strategy, &Context { budget, ..*context }, checks);
                budget.remaining() < time / 2
            });
            time = time.saturating_mul(GROWTH);
        }
    }
}
