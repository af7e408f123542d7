//! Reductions against the plain search, on random networks.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;

use super::Reduction;
use crate::engine::{Budget, Goal, Ledger, Work};
use crate::model::{Check, Condition, Counter, Effect, Event, Linear, Network, PlaceId, Query};
use crate::portfolio::Board;
use crate::testing::random::{Dice, FINITE, Form, checks, dice, searched, seeded};
use crate::{Design, Questions, Selection, Value, Verdict};

const FORMS: &[Form] = &[Form::Deadlock, Form::Error, Form::State, Form::State, Form::Bound];

fn ample() -> Budget {
    Budget::alone(Duration::from_secs(60), 1, usize::MAX)
}

fn reduced(check: &Check) -> Option<Reduction<'_>> {
    Reduction::new(check, Goal::of_states(&check.query)?.condition, &ample())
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
    let Some(reduction) = reduced(check) else {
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
    if let Some(Value::Exact(value)) = whole.value {
        assert_eq!(board.best(0).map(i128::abs), Some(value.abs()));
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_reduced_net_has_the_same_answer_and_its_runs_replay(check in checks_of_sparse_nets()) {
        assert_reduction_agrees(&check);
    }

    #[test]
    fn a_reduced_network_has_the_same_answer_and_its_runs_replay(check in checks(FINITE, FORMS)) {
        assert_reduction_agrees(&check);
    }
}

#[test]
fn a_chain_of_buffers_is_reduced_to_almost_nothing() {
    let chain = "CELL = (in -> out -> CELL).
                 ||CHAIN = (forall[i:1..500] c[i]:CELL) / {forall[i:1..499] {c[i].out / c[i + 1].in}}.";
    let design = Design::parse("chain", chain, &Selection::default()).unwrap();
    let check = design.checks(&Questions::of(["deadlock_free"])).unwrap().remove(0).check();
    let reduction = reduced(&check).unwrap();
    assert!(reduction.check.network.events().len() < 5, "{}", reduction.check.network.events().len());
    assert_eq!(searched(&reduction.check).verdict, Verdict::Holds);
}

#[test]
fn a_net_whose_tokens_would_overflow_is_not_reduced() {
    let effect = |place, at_least, change| Effect { counter: PlaceId(place), at_least, at_most: None, change };
    let effects = [vec![effect(0, 1, -1), effect(1, 0, 1)], vec![effect(0, 0, 1), effect(1, 2, -2)]];
    let events = effects.map(|effects| Event { effects, ..Event::default() });
    let counters = [1, i64::MAX].map(|initial| Counter { name: String::new(), initial });
    let goal = Condition::at_least(Linear { tokens: vec![(PlaceId(1), 1)], ..Linear::default() }, 5);
    let network = Network::new(events.into(), Vec::new(), counters.into());
    assert!(reduced(&Check::new(Arc::new(network), Query::always(!goal))).is_none());
}
