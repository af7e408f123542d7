//! The engine against the oracle, on random networks.

mod oracle;

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use oracle::Oracle;
use proptest::prelude::*;

use super::bfs::{Bfs, Successors};
use super::ctl::Local;
use super::directed::{Directed, Direction};
use super::explore;
use super::graph::Graph;
use super::instance::{Instance, Task};
use super::ltl::OnTheFly;
use super::space::{PackedNetwork, Space};
use super::stubborn::Dependencies;
use crate::engine::{Budget, Goal, Ledger, Meter, Outcome, StateCount, Value, Verdict};
use crate::model::trace::{Witness, replay};
use crate::model::{
    Automaton, Check, Condition, Counter, Ctl, Effect, Event, EventId, EventSet, Fairness, Interval, Linear, LocalArc,
    Ltl, LtlQuery, Network, Paths, PlaceId, Query, Restatement, Scenario, StateId, Valuation,
};
use crate::portfolio::Board;
use crate::testing::data::checks;
use crate::testing::random::{Dice, FINITE, Form, SCENARIOS, dice, searched as decide, seeded};

/// A budget that no test uses up.
fn ample() -> Budget {
    Budget::alone(Duration::from_secs(3600), 1, usize::MAX)
}

fn decide_all(checks: Vec<Check>, counterexamples: usize) -> Vec<Outcome> {
    let indices: Vec<_> = (0..checks.len()).collect();
    let board = Board::new(checks, counterexamples);
    super::decide(&board, &indices, &ample());
    indices.into_iter().map(|index| board.outcome(index, None)).collect()
}

/// The answer of one search by itself, within so many of its turns.
fn alone(check: &Check, turns: usize) -> Outcome {
    let (board, budget) = (Board::new(vec![check.clone()], 1), ample());
    let check = board.check(0);
    let instance = Instance::new(&board, &check.network, &[], &budget);
    let mut graph = Graph::new(Space::of_packed(instance.packed()));
    let mut task: Box<dyn Task> = match &check.query {
        Query::Ltl(query) => Box::new(OnTheFly::new(0, query, &instance).unwrap()),
        Query::Ctl(formula) => Box::new(Local::new(0, formula, &instance)),
        query => Box::new(Directed::new(vec![(0, Goal::of_states(query).unwrap().condition)], Direction::Distance)),
    };
    (0..turns).all(|_| task.advance(&mut graph, &instance).unwrap());
    board.outcome(0, None)
}

/// A net with transitions as lists of (place, taken, given).
fn net(initial: &[i64], transitions: &[&[(usize, i64, i64)]]) -> Arc<Network> {
    let counter = |(number, &initial)| Counter { name: format!("p{number}"), initial };
    let effect = |&(place, taken, given): &(usize, i64, i64)| Effect {
        counter: PlaceId::new(place),
        at_least: taken,
        at_most: None,
        change: given - taken,
    };
    let event = |(number, arcs): (usize, &&[_])| Event {
        name: format!("t{number}"),
        effects: arcs.iter().map(effect).collect(),
        ..Event::default()
    };
    let events = transitions.iter().enumerate().map(event).collect();
    Arc::new(Network::new(events, Vec::new(), initial.iter().enumerate().map(counter).collect()))
}

fn marked(place: usize) -> Condition {
    Condition::at_least(Linear { tokens: vec![(PlaceId::new(place), 1)], ..Linear::default() }, 1)
}

#[test]
fn states_get_the_same_numbers_on_any_number_of_threads() {
    let network = net(&[30, 30, 30, 0], &[&[(0, 1, 0), (3, 0, 1)], &[(1, 1, 0)], &[(2, 1, 0)], &[(2, 2, 0)]]);
    let states = |threads| {
        let budget = Budget::alone(Duration::from_secs(3600), threads, usize::MAX);
        let mut bfs = Bfs::new(Arc::new(PackedNetwork::new(&network, &[])), Successors::Everything);
        while !bfs.is_complete() {
            bfs.round(&[], &Meter::new(&budget)).unwrap();
        }
        bfs.space.store.all().to_vec()
    };
    assert_eq!(states(1).len(), 31 * 31 * 31);
    assert!(states(1) == states(3));
}

#[test]
fn a_repeated_step_is_written_once() {
    let network = net(&[1, 0], &[&[(0, 1, 2)], &[(0, 7000, 0), (1, 0, 1)]]);
    let outcome = decide(&Check::new(network.clone(), Query::always(!marked(1))));
    assert_eq!(outcome.witnesses[0].text(&network), "(t0)^6999 t1");
}

#[test]
fn a_loop_that_only_raises_counters_is_a_lasso() {
    let network = net(&[1, 0, 0], &[&[(0, 1, 1), (1, 0, 1)], &[(0, 1, 0), (2, 0, 1)]]);
    let ltl = |formula| {
        let query = LtlQuery { formula, fairness: Fairness::None, fair_choice: false, after_first_step: false };
        Check::new(network.clone(), Query::Ltl(query))
    };
    let eventually = |condition| Ltl::Eventually(Box::new(Ltl::State(condition)));
    let outcome = alone(&ltl(eventually(marked(2))), 100);
    assert_eq!((outcome.verdict, &outcome.witnesses[0].cycle[0].event), (Verdict::Violated, &EventId(0)));
    let lasts = Ctl::Always(Paths::Some, Box::new(Ctl::State(!marked(2))));
    assert_eq!(alone(&Check::new(network.clone(), Query::Ctl(lasts)), 100).verdict, Verdict::Holds);

    // The loop meets this condition in its 500th round.
    let late = Condition::at_least(Linear::of_place(PlaceId(1)), 500);
    let run = Witness { cycle: outcome.witnesses[0].cycle.clone(), ..Witness::of_steps(Vec::new()) };
    assert!(replay(&network, &ltl(eventually(late.clone())).query, &run).is_err());
    assert!(replay(&network, &ltl(Ltl::Always(Box::new(eventually(!late)))).query, &run).is_ok());
}

#[test]
fn a_counter_past_63_bits_ends_the_search_without_a_verdict() {
    let network = net(&[1 << 61, 20, 0], &[&[(0, 0, 1 << 61), (1, 1, 0)]]);
    let outcome = decide(&Check::new(network, Query::always(!marked(2))));
    assert!(outcome.verdict == Verdict::Unknown && outcome.note.contains("63 bits"), "{outcome:?}");
}

/// A random run, cut off where it ends or at a return to an earlier state.
fn random_lasso(oracle: &Oracle, dice: &mut fastrand::Rng) -> Witness {
    let (mut states, mut steps) = (vec![0], Vec::new());
    while let Some((step, to)) = dice.choice(&oracle.graph.edges[states[steps.len()]]) {
        steps.push(step.clone());
        if let Some(start) = states.iter().position(|state| state == to).filter(|_| dice.u8(..3) == 0) {
            return Witness { cycle: steps.split_off(start), ..Witness::of_steps(steps) };
        }
        states.push(*to);
    }
    Witness::of_steps(steps)
}

/// A process with one run, which ends or goes round a cycle.
fn single_run(dice: &mut Dice) -> Network {
    let events = (0..3).map(|number| Event { name: format!("e{number}"), ..Event::default() }).collect();
    let size = 1 + dice.below(6);
    let mut arcs = Vec::new();
    for from in 0..size - usize::from(dice.one_in(4)) {
        let to = if from + 1 < size { from + 1 } else { dice.below(size) };
        arcs.push(LocalArc { event: EventId::new(dice.below(3)), from: StateId::new(from), to: StateId::new(to) });
    }
    let (states, alphabet) = ((0..size).map(|state| format!("S{state}")).collect(), (0..3).map(EventId).collect());
    Network::new(events, vec![Automaton { states, arcs, alphabet, ..Automaton::default() }], Vec::new())
}

/// A process with arcs as (from, event, to).
fn process(size: usize, arcs: &[(usize, usize, usize)]) -> Automaton {
    let arc =
        |&(from, event, to)| LocalArc { event: EventId::new(event), from: StateId::new(from), to: StateId::new(to) };
    Automaton {
        states: (0..size).map(|state| format!("S{state}")).collect(),
        alphabet: arcs.iter().map(|arc| EventId::new(arc.1)).sorted().dedup().collect(),
        arcs: arcs.iter().map(arc).collect(),
        ..Automaton::default()
    }
}

fn assert_trace_is_shortest(events: usize, automata: Vec<Automaton>, intervals: Vec<Interval>) {
    let events = (0..events).map(|number| Event { name: format!("e{number}"), ..Event::default() }).collect();
    let network = Arc::new(Network::new(events, automata, Vec::new()));
    let scenario = Scenario { intervals, lasso: None };
    let shortest = Oracle::new(&network).unwrap().fit(&scenario, &Linear::default()).unwrap().shortest;
    let outcome = decide(&Check::new(network, Query::Never(vec![scenario])));
    assert_eq!(outcome.witnesses[0].length(), shortest as i128);
}

#[test]
fn a_trace_is_shortest_where_an_interval_ends_without_a_step() {
    let automata = vec![
        process(4, &[(0, 0, 0), (0, 2, 1), (2, 2, 3), (3, 2, 0), (1, 3, 2)]),
        process(3, &[(1, 0, 2), (0, 3, 1), (2, 3, 0)]),
        process(2, &[(0, 1, 1), (1, 1, 0), (1, 2, 0), (1, 2, 1)]),
    ];
    let only = |event| EventSet::from_iter([EventId(event)]);
    let until = |event| Interval { last: Some(only(event)), ..Interval::reaching(Condition::TRUE) };
    let sum = Linear { counts: vec![(EventId(0), 2), (EventId(3), 3)], constant: -2, ..Linear::default() };
    let counted = Interval::reaching(Condition::NonNegative(sum));
    assert_trace_is_shortest(4, automata, vec![Interval { without: only(0), ..until(0) }, counted, until(3)]);
}

#[test]
fn a_trace_is_shortest_where_repeating_a_cycle_takes_longer() {
    let automata = vec![
        process(3, &[(1, 0, 0), (0, 1, 1), (2, 1, 0), (0, 2, 1), (1, 4, 2)]),
        process(2, &[(1, 0, 0), (0, 5, 1)]),
        process(3, &[(0, 0, 1), (1, 4, 2), (2, 4, 0)]),
        process(1, &[(0, 0, 0), (0, 3, 0)]),
    ];
    let sum = Linear { counts: vec![(EventId(0), 1), (EventId(2), -1)], constant: -5, ..Linear::default() };
    assert_trace_is_shortest(6, automata, vec![Interval::reaching(Condition::NonNegative(sum))]);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn explore_counts_what_the_reference_semantics_reaches(mut dice in dice()) {
        let network = dice.finite_network();
        let Some(oracle) = Oracle::new(&network) else { return Ok(()) };
        let points: Vec<_> = (0..oracle.graph.nodes.len()).map(|state| oracle.at(state)).collect();
        let stuck = |proper| points.iter().filter(|at| at.stuck() && network.termination.holds(*at) == proper).count();
        let failed = points.iter().filter(|at| at.failed()).count();
        let sound = points.iter().filter(|at| !at.failed()).map(|at| &at.marking.tokens);
        let expected = StateCount {
            states: (points.len() - failed - stuck(true).saturating_sub(1)).into(),
            transitions: oracle.graph.edges.iter().map(Vec::len).sum::<usize>().into(),
            deadlock: stuck(false) > 0,
            error: failed > 0,
            most_in_place: sound.clone().flatten().copied().max().unwrap_or(0).into(),
            most_in_marking: sound.map(|tokens| tokens.iter().sum::<i64>().into()).max().unwrap_or(0),
        };
        prop_assert_eq!(explore(&network, &ample()), Ok(expected));
    }

    #[test]
    fn stubborn_sets_lose_no_goal(mut dice in dice()) {
        let network = dice.network(FINITE);
        let Some((oracle, dependencies)) = Oracle::new(&network).zip(Dependencies::new(&network)) else { return Ok(()) };
        let (packed, successors) = (Arc::new(PackedNetwork::new(&network, &[])), Successors::Stubborn(Arc::new(dependencies)));
        let random: Vec<_> = (0..6).map(|_| dice.condition(&network, false, 2)).collect();
        for goal in random.iter().chain([&Condition::Stuck, &Condition::Failed]) {
            let (mut bfs, budget, mut is_met) = (Bfs::new(packed.clone(), successors.clone()), ample(), false);
            while !bfs.is_complete() {
                is_met |= !bfs.round(&[goal], &Meter::new(&budget)).unwrap().is_empty();
            }
            let expected = (0..oracle.graph.nodes.len()).any(|state| goal.holds(&oracle.at(state)));
            prop_assert_eq!(is_met, expected, "{:?} in {:?}", goal, network);
        }
    }

    /// The ledger replays every run, so it is the claims that there is none that need an oracle.
    #[test]
    fn no_run_that_fits_a_scenario_is_missed(check in checks(SCENARIOS)) {
        let Some(oracle) = Oracle::new(&check.network) else { return Ok(()) };
        let outcome = decide(&check);
        let objective = if let Query::Bound(bound) = &check.query { bound.objective.clone() } else { Linear::default() };
        let fit = check.query.scenarios().iter().find_map(|scenario| oracle.fit(scenario, &objective));
        if outcome.verdict == Verdict::Unknown {
            prop_assert!(outcome.note.contains("no bound either way") && !outcome.note.contains("replay"), "{}", outcome.note);
            prop_assert!(fit.is_none() || matches!(check.query, Query::Bound(_)));
        } else if let Some(fit) = fit {
            prop_assert!(!outcome.witnesses.is_empty());
            match (&check.query, outcome.value) {
                (Query::Bound(bound), Some(Value::Exact(found))) => {
                    let found = if bound.negated { -found } else { found };
                    prop_assert!(fit.greatest == Some(found) || !fit.is_complete && fit.greatest.is_some_and(|most| most < found));
                }
                (Query::Bound(_), value) => {
                    prop_assert_eq!(value, Some(Value::Unbounded));
                    prop_assert!(fit.greatest.is_none() || !fit.is_complete);
                }
                _ => {
                    // The manual exempts traces that repeat a cycle and are longer than 100 steps.
                    let trace = &outcome.witnesses[0];
                    let is_exempt = trace.length() > 100 && trace.blocks().any(|block| block.times > 1);
                    prop_assert!(is_exempt || trace.length() <= fit.shortest as i128);
                }
            }
        }
    }

    #[test]
    fn checks_decided_together_get_the_answers_they_get_alone(mut dice in dice()) {
        let network = Arc::new(dice.finite_network());
        let forms = [Form::State, Form::State, Form::Deadlock, Form::Progress, Form::Ctl, Form::Ctl, Form::Ltl];
        let checks: Vec<_> = forms.map(|form| Check::new(network.clone(), dice.query(&network, form))).into();
        for (check, together) in checks.iter().zip(decide_all(checks.clone(), 3)) {
            prop_assert_ne!(together.verdict, Verdict::Unknown, "{}", together.note);
            prop_assert_eq!(together.verdict, decide(check).verdict);
        }
    }

    #[test]
    fn progress_and_ctl_agree_with_the_oracle(check in checks(&[Form::Progress, Form::Ctl, Form::Ctl])) {
        let Some(oracle) = Oracle::new(&check.network) else { return Ok(()) };
        let holds = match &check.query {
            Query::Progress(progress) => oracle.progresses(progress),
            Query::Ctl(formula) => oracle.ctl(formula)[0],
            _ => unreachable!(),
        };
        prop_assert_eq!(decide(&check).verdict, if holds { Verdict::Holds } else { Verdict::Violated });
    }

    #[test]
    fn the_depth_first_searches_agree_with_those_of_the_graph(check in checks(&[Form::Ltl, Form::Ctl])) {
        let mut check = check;
        if let Query::Ltl(query) = &mut check.query {
            (query.fairness, query.fair_choice) = (Fairness::None, false);
        }
        let outcome = alone(&check, usize::MAX);
        prop_assert_eq!(outcome.verdict, decide(&check).verdict, "{}", outcome.note);
    }

    #[test]
    fn a_formula_about_a_net_that_always_ends_keeps_its_verdict(mut dice in dice()) {
        let arcs: Vec<_> = (0..5).map(|_| dice.below(4)).map(|from| [(from, 1, 0), (from + 1, 0, 1 + from as i64 % 2)]).collect();
        let network = net(&[2, 1, 0, 1, 0], &arcs.iter().map(|arcs| &arcs[..]).collect_vec());
        prop_assert!(super::termination::always_ends(&network));
        let formula = dice.ltl(&network, 3);
        let ltl = LtlQuery { formula, fairness: Fairness::None, fair_choice: false, after_first_step: dice.one_in(2) };
        for query in [Query::Ltl(ltl), Query::Ctl(dice.ctl(&network, 3))] {
            let check = Check::new(network.clone(), query);
            prop_assert_eq!(alone(&check, usize::MAX).verdict, decide(&check).verdict, "{:?}", check.query);
        }
    }

    #[test]
    fn a_detour_is_replaced_by_a_shortest_run(check in checks(&[Form::State, Form::Counts, Form::Intervals])) {
        let runs = decide_all(vec![check.clone()], 3).remove(0).witnesses;
        if let Some(longest) = runs.iter().max_by_key(|run| run.length()).filter(|run| run.length() < 20) {
            let found = super::shortest(&check, longest, usize::MAX, &ample()).unwrap().unwrap_or(longest.clone());
            prop_assert!(replay(&check.network, &check.query, &found).is_ok());
            prop_assert!(runs.iter().all(|run| found.length() <= run.length()));
        }
    }

    #[test]
    fn the_directed_search_finds_what_can_be_reached(check in checks(&[Form::State, Form::Deadlock, Form::Error])) {
        prop_assert_eq!(alone(&check, 12).witnesses.is_empty(), decide(&check).witnesses.is_empty());
    }

    #[test]
    fn the_automaton_agrees_with_direct_evaluation_on_a_lasso(mut dice in dice()) {
        let network = Arc::new(single_run(&mut dice));
        let run = random_lasso(&Oracle::new(&network).unwrap(), &mut fastrand::Rng::with_seed(0));
        for _ in 0..4 {
            let (formula, after_first_step) = (dice.ltl(&network, 4), dice.one_in(2));
            let query = Query::Ltl(LtlQuery { formula, fairness: Fairness::None, fair_choice: false, after_first_step });
            let expected = if replay(&network, &query, &run).is_ok() { Verdict::Violated } else { Verdict::Holds };
            prop_assert_eq!(decide(&Check::new(network.clone(), query.clone())).verdict, expected, "{:?} on {:?}", query, run);
        }
    }

    #[test]
    fn no_random_fair_run_breaks_a_formula_that_holds(check in checks(&[Form::Ltl])) {
        let Some(oracle) = Oracle::new(&check.network) else { return Ok(()) };
        let outcome = decide(&check);
        prop_assert_ne!(outcome.verdict, Verdict::Unknown, "{}", outcome.note);
        let mut random = fastrand::Rng::with_seed(0);
        for run in (0..40).filter(|_| outcome.verdict == Verdict::Holds).map(|_| random_lasso(&oracle, &mut random)) {
            prop_assert!(replay(&check.network, &check.query, &run).is_err(), "{:?}", run);
        }
    }

    #[test]
    fn a_restated_formula_keeps_its_verdict(mut dice in dice()) {
        let network = Arc::new(dice.finite_network());
        let verdict = |query| decide(&Check::new(network.clone(), query)).verdict;
        let mut queries = [Form::Ltl, Form::Ltl, Form::Ltl, Form::Ctl, Form::Ctl].map(|form| dice.query(&network, form)).to_vec();
        queries.extend([dice.response(&network), dice.response(&network)]);
        for query in queries {
            let expected = verdict(query.clone());
            if let Some(Restatement { query: restated, is_exact }) = query.restated(&network) {
                let no_run = if matches!(restated, Query::Never(_)) { Verdict::Holds } else { Verdict::Violated };
                let found = verdict(restated);
                prop_assert!(found == expected || !is_exact && found != no_run, "{:?} in {:?}", query, network);
            }
        }
    }
}
