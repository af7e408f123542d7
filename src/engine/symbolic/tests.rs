//! The symbolic engine against the explicit one. In a test build slices are short, garbage is
//! collected often and most paths come from saturation.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;

use super::{Symbolic, explore};
use crate::engine::{
    Budget, Context, Facts, Means, Outcome, Portfolio, StateCount, Stopped, Strategy as _, Verdict, explicit,
};
use crate::model::{
    Automaton, Check, Condition, Counter, Effect, Event, EventId, Linear, LocalArc, Network, PlaceId, Query, Scenario,
    StateId,
};
use crate::portfolio::Board;
use crate::testing::data;
use crate::testing::random::{FINITE, Form, Kind, checks, dice, networks, searched, seeded};

const EVERY_FORM: &[Form] = &[
    Form::Deadlock,
    Form::Error,
    Form::State,
    Form::Counts,
    Form::Intervals,
    Form::Liveness,
    Form::Bound,
    Form::Progress,
    Form::Ltl,
    Form::Ctl,
];

/// A portfolio with no other strategy.
struct Alone;

impl Portfolio for Alone {
    fn allows(&self, _: Means) -> bool {
        false
    }

    fn ask(&self, _: Means, checks: Vec<Check>, _: &Budget) -> Vec<Outcome> {
        vec![Outcome::unknown("", Duration::ZERO); checks.len()]
    }

    fn delegate(&self, _: Means, _: &Context, _: &[usize]) {}
}

fn within<T>(network: &Arc<Network>, board: &Board, work: impl FnOnce(&Context) -> T) -> T {
    let (facts, budget) = (Facts::new(Arc::clone(network)), Budget::alone(Duration::from_secs(3600), 1, 8 << 30));
    work(&Context { ledger: board, facts: &facts, budget: &budget, portfolio: &Alone })
}

fn decided(check: &Check) -> Outcome {
    let board = Board::new(vec![check.clone()], 1);
    within(&check.network, &board, |context| Symbolic.run(context, &[0]));
    board.outcome(0, None)
}

fn counted(network: &Arc<Network>) -> Result<StateCount, Stopped> {
    within(network, &Board::new(Vec::new(), 1), explore)
}

fn agrees(check: &Check) -> Result<(), TestCaseError> {
    let (found, expected) = (decided(check), searched(check));
    if found.verdict == Verdict::Unknown {
        prop_assert!(found.note.ends_with("a decision diagram cannot hold them"), "{}", found.note);
    } else if expected.verdict != Verdict::Unknown {
        prop_assert_eq!((found.verdict, found.value), (expected.verdict, expected.value));
    }
    Ok(())
}

fn counts_agree(network: Network) -> Result<(), TestCaseError> {
    let expected = explicit::explore(&network, &Budget::alone(Duration::from_secs(3600), 1, 8 << 30)).unwrap();
    prop_assert_eq!(counted(&Arc::new(network)), Ok(expected));
    Ok(())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn counts_are_those_of_the_search(network in networks(FINITE)) {
        counts_agree(network)?;
    }

    #[test]
    fn guards_and_transfers_are_counted_and_judged_as_by_the_search(check in data::checks(EVERY_FORM)) {
        counts_agree((*check.network).clone())?;
        agrees(&check)?;
    }

    #[test]
    fn units_are_only_hints(mut dice in dice()) {
        let mut net = dice.network(&[Kind::BoundedNet]);
        let (first, second) = (0..net.place_count()).map(PlaceId::new).partition(|_| dice.one_in(2));
        net.units = vec![first, second];
        counts_agree(net)?;
    }

    #[test]
    fn states_are_judged_as_by_the_search(check in checks(FINITE, &[Form::Deadlock, Form::Error, Form::State])) {
        agrees(&check)?;
    }

    #[test]
    fn counts_and_intervals_are_judged_as_by_the_search(check in checks(FINITE, &[Form::Counts, Form::Intervals, Form::Bound])) {
        agrees(&check)?;
    }

    #[test]
    fn liveness_is_judged_as_by_the_search(check in checks(FINITE, &[Form::Liveness, Form::Progress])) {
        agrees(&check)?;
    }

    #[test]
    fn ltl_is_judged_as_by_the_search(check in checks(FINITE, &[Form::Ltl])) {
        agrees(&check)?;
    }

    #[test]
    fn ctl_is_judged_as_by_the_search(check in checks(FINITE, &[Form::Ctl])) {
        agrees(&check)?;
        prop_assert_eq!(decided(&check).witnesses.len(), searched(&check).witnesses.len());
    }
}

/// Processes that each take one step, on an event of their own.
fn switches(size: usize) -> Arc<Network> {
    let states: Arc<[String]> = ["OFF".into(), "ON".into()].into();
    let switch = |number| {
        let arcs = vec![LocalArc { event: EventId::new(number), from: StateId(0), to: StateId(1) }];
        Automaton { states: Arc::clone(&states), arcs, ..Automaton::default() }
    };
    Arc::new(Network::new(vec![Event::default(); size], (0..size).map(switch).collect(), Vec::new()))
}

#[test]
fn counts_have_any_length() {
    let count = counted(&switches(300)).unwrap();
    let half = num_bigint::BigUint::from(1_u32) << 299;
    assert_eq!((count.states, count.transitions), (&half * 2_u32, &half * 300_u32));
}

#[test]
fn a_hundred_thousand_levels_fit_the_stack() {
    let network = switches(100_000);
    let both = Linear { tokens: vec![(PlaceId(1), 1), (PlaceId(199_999), 1)], ..Linear::default() };
    let outcome = decided(&Check::new(network, Query::Possibly(Scenario::reaching(Condition::at_least(both, 2)))));
    assert_eq!((outcome.verdict, outcome.witnesses[0].length()), (Verdict::Holds, 2));
}

#[test]
fn tokens_are_counted_in_their_common_unit_up_to_a_limit() {
    let draining = |initial, change: i64| {
        let effects = vec![Effect { counter: PlaceId(0), at_least: change, at_most: None, change: -change }];
        let counters = vec![Counter { name: "p".into(), initial }];
        counted(&Arc::new(Network::new(vec![Event { effects, ..Event::default() }], Vec::new(), counters)))
    };
    let count = draining((7 << 40) + 5, 1 << 40).unwrap();
    assert_eq!((count.states, count.most_in_place), (8_u32.into(), (7 << 40) + 5));
    assert_eq!(draining(1 << 40, 1), Err(Stopped::TooManyTokens));
}
