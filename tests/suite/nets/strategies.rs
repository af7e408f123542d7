//! Reductions, walks and the whole portfolio, against the plain search on random networks.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use quipu::engine::Budget;
use quipu::engine::reduce::{self, Reduction};
use quipu::engine::walk;
use quipu::engine::{Ledger, Work};
use quipu::model::{Check, Counter, Effect, Event, Network, PlaceId};
use quipu::portfolio::Board;
use quipu::{Design, Engine, Evidence, Options, Questions, Selection, Verdict, portfolio};

use crate::random::{Dice, FINITE, Form, SCENARIOS, checks, dice, searched, seeded};

const FORMS: &[Form] = &[Form::Deadlock, Form::Error, Form::State, Form::State, Form::Bound];

fn ample() -> Budget {
    Budget::alone(Duration::from_secs(60), 1, usize::MAX)
}

/// A sparse net with chains, forks, joins and weights, which is where the rules apply. A token's worth
/// depends on its place, and no transition adds to the total, so there are finitely many states.
fn sparse_net(dice: &mut Dice) -> Network {
    let size = 5 + dice.below(7);
    let worths: Vec<i64> = (0..size).map(|_| dice.pick(&[1, 1, 2, 2, 4])).collect();
    let place = |number| Counter { name: format!("p{number}"), initial: dice.pick(&[0, 0, 0, 0, 1, 1, 2]) };
    let places = (0..size).map(place).collect();
    let transitions = (0..size - 2 + dice.below(4)).map(|number| {
        let (mut taken, mut given) = (vec![0; size], vec![0; size]);
        taken[number % size] += 1;
        (0..dice.pick(&[0, 0, 0, 1, 1, 2])).for_each(|_| taken[dice.below(size)] += 1);
        let mut budget: i64 = taken.iter().zip(&worths).map(|(tokens, worth)| tokens * worth).sum();
        for _ in 0..4 {
            let (place, tokens) = (dice.below(size), dice.pick(&[1, 1, 1, 2]));
            if tokens * worths[place] <= budget {
                budget -= tokens * worths[place];
                given[place] += tokens;
            }
        }
        let inhibitor = dice.one_in(12).then(|| dice.below(size));
        let touched = (0..size).filter(|&place| taken[place] + given[place] > 0 || inhibitor == Some(place));
        let effects = touched.map(|place| Effect {
            counter: PlaceId::new(place),
            at_least: taken[place],
            at_most: (inhibitor == Some(place)).then_some(taken[place]),
            change: given[place] - taken[place],
        });
        Event { name: format!("t{number}"), effects: effects.collect(), ..Event::default() }
    });
    Network::new(transitions.collect(), Vec::new(), places)
}

fn checks_of_sparse_nets() -> impl Strategy<Value = Check> {
    dice().prop_map(|mut dice| {
        let (form, network) = (dice.pick(FORMS), Arc::new(sparse_net(&mut dice)));
        Check::new(network.clone(), dice.query(&network, form))
    })
}

/// A net that stands for processes goes on after ERROR, so it may reach more than they do.
fn assert_reduction_agrees(check: &Check) {
    let Some(reduction) = reduce::goal(&check.query).and_then(|goal| Reduction::new(check, goal, &ample())) else {
        return;
    };
    let (whole, reduced) = (searched(check), searched(&reduction.check));
    if check.network.can_fail() {
        assert!(whole.witnesses.is_empty() || !reduced.witnesses.is_empty());
        return;
    }
    assert_eq!((reduced.verdict, reduced.value), (whole.verdict, whole.value), "{:?}", reduction.check);
    let board = Board::new(vec![check.clone()], 1);
    for witness in &reduced.witnesses {
        board.offer(0, reduction.lift(witness, &ample()), Work::reach(None)).unwrap();
    }
    if let Some(quipu::Value::Exact(value)) = whole.value {
        assert_eq!(board.best(0).map(i128::abs), Some(value.abs()));
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_reduced_net_has_the_same_answer_and_its_runs_replay(check in checks_of_sparse_nets()) {
        assert_reduction_agrees(&check);
    }

    #[test]
    fn a_reduced_network_has_the_same_answer_and_its_runs_replay(check in checks(FINITE, FORMS)) {
        assert_reduction_agrees(&check);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn walks_find_the_runs_that_a_search_finds(check in checks(FINITE, &[Form::Deadlock, Form::Error, Form::State])) {
        let whole = searched(&check);
        if !whole.witnesses.is_empty() {
            let board = Board::new(vec![check], 1);
            walk::decide(&board, &[0], &ample());
            prop_assert_eq!(board.outcome(0, None).verdict, whole.verdict);
        }
    }

    #[test]
    fn the_portfolio_agrees_with_a_search(check in checks(FINITE, SCENARIOS), jobs in 1..3usize) {
        let whole = searched(&check);
        if whole.verdict != Verdict::Unknown {
            let found = portfolio::run(&[crate::random::asked(&check)], &Options { jobs, ..Options::default() }).remove(0);
            prop_assert_eq!((found.verdict, found.value), (whole.verdict, whole.value), "{}", found.note);
        }
    }
}

/// Two hundred loops that nothing can stop, beside a process that fails on its fourth step.
const CROWD: &str = "NOISE = (a -> b -> c -> NOISE).
                     DOOMED = (x -> y -> z -> fail -> ERROR).
                     ||CROWD = (forall[i:1..200] n[i]:NOISE || DOOMED).";

fn decide(text: &str, property: &str, engine: Engine) -> quipu::Answer {
    let design = Design::parse("test", text, &Selection::default()).unwrap();
    design.check(&Questions::of([property]), &Options { engine, ..Options::default() }).unwrap().answers.remove(0)
}

#[test]
fn a_trace_has_no_steps_that_the_violation_does_not_need() {
    for engine in [Engine::Auto, Engine::Flow, Engine::Reach] {
        assert_eq!(decide(CROWD, "error_free", engine).traces().collect::<Vec<_>>(), ["x y z fail"]);
    }
}

#[test]
fn each_engine_keeps_to_its_own_kind_of_proof() {
    let evidence = |engine| decide(CROWD, "deadlock_free", engine).evidence();
    assert_eq!(evidence(Engine::Flow), Some(Evidence::Certificate));
    assert_eq!(evidence(Engine::Reach), Some(Evidence::Exhaustive));
}

#[test]
fn a_chain_of_buffers_is_reduced_to_almost_nothing() {
    let chain = "CELL = (in -> out -> CELL).
                 ||CHAIN = (forall[i:1..500] c[i]:CELL) / {forall[i:1..499] {c[i].out / c[i + 1].in}}.";
    let design = Design::parse("chain", chain, &Selection::default()).unwrap();
    let check = design.checks(&Questions::of(["deadlock_free"])).unwrap().remove(0).check();
    let reduction = Reduction::new(&check, reduce::goal(&check.query).unwrap(), &ample()).unwrap();
    assert!(reduction.check.network.events().len() < 5, "{}", reduction.check.network.events().len());
    assert_eq!(searched(&reduction.check).verdict, Verdict::Holds);
}
