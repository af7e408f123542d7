//! Chooses a few runs that together meet every goal that can be met.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use crate::engine::replay::tour::{Target, Tour};
use crate::engine::{Budget, Outcome, Verdict};
use crate::front::Question;
use crate::model::trace::{Block, Witness, replay_run};
use crate::model::{Marking, Network, Query, Scenario};
use crate::portfolio::{Options, run};

/// What became of a goal.
#[derive(Clone, Debug)]
pub enum Finding {
    /// By the run at this position.
    Covered(usize),
    /// The answer of the engines to whether it can be met: no, or unknown.
    Missed(Box<Outcome>),
}

/// A replayed run, and all the goals that it meets.
struct Test {
    run: Witness,
    goals: Vec<usize>,
}

pub fn cover(network: &Arc<Network>, targets: &[Target], options: &Options) -> (Vec<Witness>, Vec<Finding>) {
    let time = options.timeout.saturating_sub(options.spent);
    let budget = Budget::alone(time, 1, options.memory);
    // The engines must have time left for what the tours miss.
    let first_half = budget.at_most(time / 2);
    let tour = Tour::new(network, targets, &first_half);
    let mut is_open = vec![true; targets.len()];
    let (mut tests, mut openings) = (Vec::new(), Vec::new());
    let mut hard = (0..targets.len()).collect_vec();
    if !network.has_parameters() {
        tests.extend(complete(network, &tour, Witness::of_steps(Vec::new()), None, &mut is_open));
        let mut start = Marking::initial(network, &[]);
        hard.retain(|&goal| {
            let way = (is_open[goal] && first_half.proceed()).then(|| tour.way_to(&mut start, goal)).flatten();
            let is_hard = is_open[goal] && way.is_none();
            openings.extend(way.map(|steps| (goal, Witness::of_steps(steps))));
            is_hard
        });
    }
    let possible = |&goal: &usize| Query::Possibly(Scenario::reaching(targets[goal].condition(network)));
    let questions = hard.iter().map(|goal| Question::new("goal", Arc::clone(network), possible(goal))).collect_vec();
    let outcomes = run(&questions, &Options { spent: options.spent + budget.used() + time / 10, ..options.clone() });
    let unknown = Outcome::unknown("the run that was found for it does not replay (please report it)", budget.used());
    let mut findings = vec![Finding::Missed(Box::new(unknown)); targets.len()];
    for (goal, mut outcome) in hard.into_iter().zip(outcomes) {
        match outcome.verdict {
            Verdict::Holds => openings.extend(outcome.witnesses.pop().map(|run| (goal, run.uncut()))),
            _ => findings[goal] = Finding::Missed(Box::new(outcome)),
        }
    }

    // A long run passes the goals of short ones on its way.
    openings.sort_by_key(|(_, run)| Reverse(run.length()));
    let tour = Tour::new(network, targets, &budget);
    let mut is_wanted = vec![false; targets.len()];
    for &(goal, _) in &openings {
        is_wanted[goal] = true;
    }
    for (goal, opening) in openings {
        if is_wanted[goal] {
            tests.extend(complete(network, &tour, opening, Some(goal), &mut is_wanted));
        }
    }
    let tests = without_redundant(tests, targets.len());
    for (position, test) in tests.iter().enumerate().rev() {
        for &goal in &test.goals {
            findings[goal] = Finding::Covered(position);
        }
    }
    (tests.into_iter().map(|test| test.run).collect(), findings)
}

/// Takes a run on to its goal, which may need one more step, and then to other open ones.
fn complete(
    network: &Network,
    tour: &Tour,
    mut run: Witness,
    goal: Option<usize>,
    is_open: &mut [bool],
) -> Option<Test> {
    let mut goals = Vec::new();
    for is_last_round in [false, true] {
        let mut end = follow(network, tour, &run, &mut goals)?;
        for &goal in &goals {
            is_open[goal] = false;
        }
        let steps = if is_last_round {
            tour.extend(&mut end, is_open)
        } else {
            goal.filter(|&goal| is_open[goal]).and_then(|goal| tour.way_to(&mut end, goal)).unwrap_or_default()
        };
        run.intervals[0].push(Block::once(steps));
    }
    follow(network, tour, &run, &mut goals)?;
    Some(Test { run, goals: goals.into_iter().sorted_unstable().dedup().collect() })
}

/// Replays a run and notes the goals that it meets.
fn follow(network: &Network, tour: &Tour, run: &Witness, goals: &mut Vec<usize>) -> Option<Marking> {
    let mut runner = replay_run(network, &Witness { intervals: Vec::new(), ..run.clone() }).ok()?;
    *goals = tour.met_at(&runner.marking);
    for block in run.blocks() {
        let mut first_round = runner.marking.clone();
        runner.block(block).ok()?;
        goals.extend(block.steps.iter().flat_map(|step| tour.take(&mut first_round, step)));
    }
    Some(runner.marking)
}

/// Drops each run whose goals the others meet too, the longest first.
fn without_redundant(mut tests: Vec<Test>, goals: usize) -> Vec<Test> {
    let mut times_met = vec![0; goals];
    for &goal in tests.iter().flat_map(|test| &test.goals) {
        times_met[goal] += 1;
    }
    tests.sort_by_key(|test| Reverse(test.run.length()));
    tests.retain(|test| {
        let is_needed = test.goals.iter().any(|&goal| times_met[goal] == 1);
        if !is_needed {
            test.goals.iter().for_each(|&goal| times_met[goal] -= 1);
        }
        is_needed
    });
    tests
}
