//! Gives each check a search, and lets the searches take turns so that none starves.

use std::cell::OnceCell;

use itertools::Itertools;

use super::ctl::Labelling;
use super::graph::Graph;
use super::instance::{Instance, Task};
use super::ltl::Emptiness;
use super::progress::Progresses;
use super::reachability::{Reachability, Tracked};
use super::scenario::Scenarios;
use super::space::Space;
use crate::engine::Budget;
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::engine::{Goal, Ledger, Work};
use crate::model::{Network, PlaceId, Query};

/// Reduced searches wait until the full one has done this much work, so small models get shortest traces.
const HEAD_START: f64 = 4e6;
/// The greatest number of copies that is tried for a `copies(any)`.
const MOST_COPIES: i64 = 1 << 20;

/// Works on checks of one network until each is settled or the budget is over.
pub fn decide(ledger: &dyn Ledger, indices: &[usize], budget: &Budget) {
    let Some(&first) = indices.first() else { return };
    let network = &*ledger.check(first).network;
    let groups: Vec<_> = network.parameters().iter().map(|parameter| parameter.place).collect();
    if groups.is_empty() {
        search(ledger, indices, network, &[], budget);
        return;
    }
    let mut covered = 0;
    for parameters in sizes_to_try(&groups) {
        if !budget.proceed() || !indices.iter().any(|&index| ledger.is_open(index)) {
            break;
        }
        // One size with too many states must leave time for the next.
        let is_complete = search(ledger, indices, network, &parameters, &budget.at_most(budget.remaining() / 4));
        let size = parameters.iter().map(|&(_, size)| size).min().unwrap_or(0);
        covered += i64::from(is_complete && size == covered + 1);
        let so_far = if covered > 0 { format!(", and up to {covered} copies settle nothing") } else { String::new() };
        let cause = format!("a search covers one number of copies at a time{so_far}");
        indices.iter().for_each(|&index| ledger.remark(index, cause.clone(), Work::reach(None)));
        if !is_complete && size > 4 {
            break;
        }
    }
}

/// Every mix of small sizes, and then growing sizes for all groups alike.
fn sizes_to_try(groups: &[PlaceId]) -> impl Iterator<Item = Vec<(PlaceId, i64)>> {
    let small = groups.iter().map(|_| 1..=3).multi_cartesian_product().take(81);
    let small = small.sorted_by_key(|parameters| parameters.iter().sum::<i64>());
    let growing = std::iter::successors(Some(4), |&size| Some(if size < 16 { size + 1 } else { 2 * size }));
    let large = growing.take_while(|&size| size <= MOST_COPIES).map(|size| vec![size; groups.len()]);
    small.chain(large).map(|parameters| groups.iter().copied().zip(parameters).collect())
}

/// The searches for the open checks, each with the work that it counts as having had.
fn tasks<'a>(instance: &Instance<'a>, indices: &[usize]) -> Vec<(f64, Box<dyn Task<'a> + 'a>)> {
    let mut tasks = Vec::<Box<dyn Task>>::new();
    let (mut goals, mut progresses, mut branching) = (Vec::new(), Vec::new(), Vec::new());
    for &index in indices.iter().filter(|&&index| instance.ledger.is_open(index)) {
        match &instance.ledger.check(index).query {
            Query::Progress(progress) => progresses.push((index, progress)),
            Query::Ctl(formula) => branching.push((index, formula)),
            Query::Ltl(query) => tasks.push(Box::new(Emptiness::new(index, query))),
            query => match Goal::of_states(query) {
                Some(goal) => goals.push(Tracked::new(index, goal, instance.network)),
                None => tasks.push(Box::new(Scenarios::new(index, query))),
            },
        }
    }
    tasks.insert(0, Box::new(Reachability::full(goals.clone())));
    tasks.push(Box::new(Progresses::new(progresses)));
    tasks.push(Box::new(Labelling::new(branching)));
    let rivals = goals.len();
    let reduced =
        goals.into_iter().map(|goal| (HEAD_START, Box::new(Reachability::reduced(goal, rivals)) as Box<dyn Task>));
    tasks.into_iter().map(|task| (0.0, task)).chain(reduced).collect()
}

/// Runs the searches at one size, and says whether all came to their end.
fn search(
    ledger: &dyn Ledger,
    indices: &[usize],
    network: &Network,
    parameters: &[(PlaceId, i64)],
    budget: &Budget,
) -> bool {
    let instance = Instance { ledger, network, parameters, meter: Meter::new(budget), dependencies: OnceCell::new() };
    let mut graph = Graph::new(Space::new(network, parameters));
    let mut tasks = tasks(&instance, indices);
    let mut is_complete = true;
    while let Some(next) = tasks.iter().map(|(had, _)| had).position_min_by(|left, right| left.total_cmp(right)) {
        let (had, task) = &mut tasks[next];
        let before = instance.meter.done();
        let is_wanted = task.checks().into_iter().any(|index| ledger.is_open(index));
        match if is_wanted { task.advance(&mut graph, &instance) } else { Ok(false) } {
            Ok(true) => {
                *had += (instance.meter.done() - before) as f64 / task.weight();
                continue;
            }
            Ok(false) => {}
            Err(Stopped::Time) => {
                // Reduced searches come last, and their remarks would hide how far the full one got.
                tasks
                    .iter()
                    .rev()
                    .for_each(|(_, task)| give_up(&**task, &graph, &instance, "the search is not complete"));
                return false;
            }
            Err(cause) => {
                is_complete = false;
                give_up(&**task, &graph, &instance, &cause.to_string());
            }
        }
        tasks.remove(next);
    }
    is_complete
}

fn give_up<'a>(task: &(dyn Task<'a> + 'a), graph: &Graph, instance: &Instance, cause: &str) {
    let states = task.states(graph);
    for index in task.checks().into_iter().filter(|&index| states > 0 && instance.ledger.is_open(index)) {
        instance.remark(index, format!("after {states} states, {cause}"), states);
    }
}
