//! Gives each check its searches, and lets them take turns so that none starves.

use itertools::Itertools;

use super::ctl::{Labelling, Local};
use super::directed::{Directed, Direction};
use super::graph::Graph;
use super::hints::Hinting;
use super::instance::{Instance, Storage, Task};
use super::ltl::{Emptiness, OnTheFly};
use super::progress::Progresses;
use super::reachability::{Reachability, Tracked};
use super::scenario::Scenarios;
use super::space::Space;
use crate::engine::{Budget, Goal, Ledger, Portfolio, Stopped, Work};
use crate::model::{Feature, Network, PlaceId, Query, Valuations};

/// The work for which the breadth-first searches run alone, so that small models get shortest traces.
const HEAD_START: f64 = 4e6;
const HEAD_START_OF_FORMULAS: f64 = 1e5;
/// So many of the smallest values are tried for each parameter, and at most so many in all.
const SMALL_VALUES: usize = 16;
const MOST_VALUATIONS: usize = 2048;
/// The last of them is then doubled so often.
const DOUBLINGS: u32 = 16;
/// No further values are tried after so many had too many states.
const MOST_UNFINISHED: usize = 4;

/// Works on checks of one network until each is settled or the budget is over.
pub fn decide(ledger: &dyn Ledger, indices: &[usize], budget: &Budget, portfolio: Option<&dyn Portfolio>) {
    let Some(&first) = indices.first() else { return };
    let network = &*ledger.check(first).network;
    if !network.has_parameters() {
        let instance = Instance::new(ledger, network, &[], budget);
        take_turns(&instance, tasks(&instance, indices, portfolio), false);
        return;
    }
    let is_named = network.features().contains(&Feature::Parameters) || network.parameters().len() > 1;
    let (mut covered, mut unfinished) = (0, 0);
    for (number, parameters) in values_to_try(network).enumerate() {
        if unfinished == MOST_UNFINISHED || !budget.proceed() || !indices.iter().any(|&index| ledger.is_open(index)) {
            break;
        }
        // Values with too many states must leave time for the next.
        let share = budget.at_most(budget.remaining() / 4);
        let instance = Instance::new(ledger, network, &parameters, &share);
        if !take_turns(&instance, tasks(&instance, indices, None), false) {
            unfinished += 1;
        } else if unfinished == 0 && number < small_valuations(network) {
            covered += 1;
        }
        let cause = match (is_named, covered) {
            (true, 0) => "a search covers one choice of the parameters at a time".into(),
            (true, _) => format!(
                "a search covers one choice of the parameters at a time, and the {covered} smallest settle nothing"
            ),
            (false, 0) => "a search covers one number of copies at a time".into(),
            (false, _) => {
                format!("a search covers one number of copies at a time, and up to {covered} copies settle nothing")
            }
        };
        indices.iter().for_each(|&index| ledger.remark(index, cause.clone(), Work::reach(None)));
    }
}

/// Looks for runs to the checks' goals with the directed searches, at the least values of any parameters.
pub fn look_for_faults(ledger: &dyn Ledger, indices: &[usize], budget: &Budget) {
    let network = &*ledger.check(indices[0]).network;
    let Some(parameters) = Valuations::new(network).next() else { return };
    let instance = Instance::new(ledger, network, &parameters, budget);
    let goal = |&index: &usize| Some((index, Goal::of_states(&ledger.check(index).query)?.condition));
    let goals: Vec<_> = indices.iter().filter_map(goal).collect();
    let task = |direction| (0.0, Box::new(Directed::new(goals.clone(), direction)) as Box<dyn Task>);
    take_turns(&instance, [Direction::Depth, Direction::Novelty, Direction::Distance].map(task).into(), true);
}

fn small_valuations(network: &Network) -> usize {
    SMALL_VALUES.saturating_pow(network.parameters().len() as u32).min(MOST_VALUATIONS)
}

/// The smallest values, and then multiples of some that have no parameter at 0.
fn values_to_try(network: &Network) -> impl Iterator<Item = Vec<(PlaceId, i64)>> {
    let small = || Valuations::new(network).take(small_valuations(network));
    let large = std::iter::once_with(move || small().max_by_key(|values| values.iter().map(|&(_, value)| value).min()));
    let multiples = large.flatten().flat_map(|values| {
        let times = move |power: u32| {
            values.iter().map(|&(place, value)| (place, value.saturating_mul(1_i64 << power))).collect_vec()
        };
        (1..=DOUBLINGS).map(times)
    });
    small().chain(multiples.filter(|values| network.allows_values(values)))
}

/// A search, and the work that it counts as having had.
type Turn<'a> = (f64, Box<dyn Task<'a> + 'a>);

/// The searches for the open checks.
fn tasks<'a>(instance: &Instance<'a>, indices: &[usize], portfolio: Option<&'a dyn Portfolio>) -> Vec<Turn<'a>> {
    let mut tasks = Vec::<Turn>::new();
    let (mut goals, mut formulas, mut progresses, mut branching) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for &index in indices.iter().filter(|&&index| instance.ledger.is_open(index)) {
        match &instance.ledger.check(index).query {
            Query::Progress(progress) => progresses.push((index, progress)),
            Query::Ctl(formula) => {
                branching.push((index, formula));
                tasks.push((HEAD_START_OF_FORMULAS, Box::new(Local::new(index, formula, instance))));
                formulas.push(index);
            }
            Query::Ltl(query) => {
                tasks.push((0.0, Box::new(Emptiness::new(index, query))));
                if let Some(search) = OnTheFly::new(index, query, instance) {
                    formulas.push(index);
                    tasks.push((HEAD_START_OF_FORMULAS, Box::new(search)));
                }
            }
            query if let Some(goal) = Goal::of_states(query) => {
                goals.push(Tracked::new(index, goal, instance.network));
            }
            query => tasks.push((0.0, Box::new(Scenarios::new(index, query)))),
        }
    }
    tasks.insert(0, (0.0, Box::new(Reachability::full(goals.clone()))));
    tasks.push((0.0, Box::new(Progresses::new(progresses))));
    tasks.push((0.0, Box::new(Labelling::new(branching))));
    let rivals = goals.len();
    for goal in goals {
        tasks.push((HEAD_START, Box::new(Reachability::reduced(goal, rivals))));
    }
    if let Some(portfolio) = portfolio {
        tasks.push((2.0 * HEAD_START_OF_FORMULAS, Box::new(Hinting::new(portfolio, formulas))));
    }
    tasks
}

/// Runs the searches, and says whether all came to their end. Unless `persists`, those that start
/// afresh in rounds end with the others.
fn take_turns<'a>(instance: &Instance<'a>, mut tasks: Vec<Turn<'a>>, mut persists: bool) -> bool {
    let mut graph = Graph::new(Space::of_packed(instance.packed()));
    let mut is_complete = true;
    while (persists || tasks.iter().any(|(_, task)| task.storage() != Storage::Rounds))
        && let Some(next) = tasks.iter().map(|(had, _)| had).position_min_by(|left, right| left.total_cmp(right))
    {
        let (had, task) = &mut tasks[next];
        let before = instance.meter.done();
        let is_wanted = task.checks().into_iter().any(|index| instance.ledger.is_open(index));
        match if is_wanted { task.advance(&mut graph, instance) } else { Ok(false) } {
            Ok(true) => *had += (instance.meter.done() - before) as f64 / task.weight(),
            Ok(false) => drop(tasks.remove(next)),
            Err(Stopped::Time) => {
                // The full searches come first, and their remarks say best how far the work got.
                tasks
                    .iter()
                    .rev()
                    .for_each(|(_, task)| give_up(&**task, &graph, instance, "the search is not complete"));
                return false;
            }
            Err(cause) => {
                is_complete = false;
                persists |= cause == Stopped::Memory;
                for (_, task) in losers(&mut tasks, next, cause, &graph) {
                    give_up(&*task, &graph, instance, &cause.to_string());
                }
            }
        }
        if graph.states() > 1 && tasks.iter().all(|(_, task)| task.storage() != Storage::Graph) {
            graph = Graph::new(Space::of_packed(instance.packed()));
        }
    }
    is_complete
}

/// Takes out the tasks that end when one is stopped. If memory ran out, a search that can start
/// afresh stays, and the one with the most states goes. Those that share the graph go together.
fn losers<'a>(tasks: &mut Vec<Turn<'a>>, stopped: usize, cause: Stopped, graph: &Graph) -> Vec<Turn<'a>> {
    let mut loser = stopped;
    if cause == Stopped::Memory && tasks[stopped].1.storage() == Storage::Rounds {
        let lasting = (0..tasks.len()).filter(|&task| tasks[task].1.storage() != Storage::Rounds);
        loser = lasting.max_by_key(|&task| tasks[task].1.states(graph)).unwrap_or(stopped);
    }
    if cause == Stopped::Memory && tasks[loser].1.storage() == Storage::Graph {
        return tasks.extract_if(.., |(_, task)| task.storage() == Storage::Graph).collect();
    }
    vec![tasks.remove(loser)]
}

fn give_up<'a>(task: &(dyn Task<'a> + 'a), graph: &Graph, instance: &Instance, cause: &str) {
    let states = task.states(graph);
    if task.storage() != Storage::Rounds && states > 0 {
        for index in task.checks().into_iter().filter(|&index| instance.ledger.is_open(index)) {
            instance.remark(index, format!("after {states} states, {cause}"), states);
        }
    }
}
