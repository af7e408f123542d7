//! Skipping rounds gives what taking them one by one does.

use proptest::prelude::*;

use super::{Block, Runner, Witness, replay_run};
use crate::model::{Condition, Counter, Effect, Event, EventId, Linear, Network, Parameter, PlaceId, Step, Transfer};
use crate::testing::random::seeded;

const PLACES: u32 = 3;

fn counters(initial: &[i64]) -> Vec<Counter> {
    initial.iter().map(|&initial| Counter { name: String::new(), initial }).collect()
}

fn step(event: usize) -> Step {
    Step { event: EventId::new(event), moves: <_>::default() }
}

fn comparison() -> impl Strategy<Value = Condition> {
    (prop::array::uniform3(-1..=1i64), -5..40i64).prop_map(|(weights, constant)| {
        Condition::at_least(
            Linear { tokens: (0..PLACES).map(PlaceId).zip(weights).collect(), constant, counts: vec![] },
            0,
        )
    })
}

fn event() -> impl Strategy<Value = Event> {
    let transfer = prop::option::weighted(0.2, (0..PLACES, prop::collection::vec(0..PLACES, 0..3)));
    let guard = prop::option::of(prop::collection::vec(comparison(), 1..3));
    (0..PLACES, -1..=2i64, prop::option::weighted(0.2, 0..50i64), guard, transfer).prop_map(
        |(place, change, at_most, guard, transfer)| {
            let transfer = transfer.map(|(place, sources)| Transfer {
                place: PlaceId(place),
                sources: sources.into_iter().map(PlaceId).collect(),
            });
            Event {
                effects: vec![Effect { counter: PlaceId(place), at_least: (-change).max(0), at_most, change }],
                guard: guard.map_or(Condition::TRUE, Condition::any),
                transfers: transfer.into_iter().collect(),
                ..Event::default()
            }
        },
    )
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_block_is_its_rounds(events in prop::collection::vec(event(), 1..4), initial in prop::array::uniform3(0..30i64), times in 1..40i64) {
        let steps: Vec<_> = (0..events.len()).map(step).collect();
        let network = Network::new(events, Vec::new(), counters(&initial));
        let (mut fast, mut slow) = (Runner::new(&network, &[]), Runner::new(&network, &[]));
        let slow_result = (0..times).try_for_each(|_| slow.steps(&steps));
        prop_assert_eq!(fast.block(&Block { steps, times }).is_ok(), slow_result.is_ok());
        prop_assert!(slow_result.is_err() || (fast.marking, fast.counts) == (slow.marking, slow.counts));
    }

    #[test]
    fn a_cycle_that_is_accepted_can_be_repeated(events in prop::collection::vec(event(), 1..4), initial in prop::array::uniform3(0..30i64)) {
        let cycle: Vec<_> = (0..events.len()).map(step).collect();
        let network = Network::new(events, Vec::new(), counters(&initial));
        if let Ok(mut runner) = replay_run(&network, &Witness { cycle: cycle.clone(), ..Witness::default() }) {
            prop_assert!((0..200).all(|_| runner.steps(&cycle).is_ok()));
        }
    }
}

#[test]
fn a_count_past_64_bits_is_an_error_and_does_not_wrap() {
    let effect = Effect { counter: PlaceId(0), at_least: 0, at_most: None, change: 1 << 61 };
    let network = Network::new(vec![Event { effects: vec![effect], ..Event::default() }], Vec::new(), counters(&[0]));
    for times in [4, 9, i64::MAX] {
        let result = Runner::new(&network, &[]).block(&Block { steps: vec![step(0)], times });
        assert_eq!(result, Err(super::ReplayError::TooLarge));
    }
}

#[test]
fn a_run_starts_only_from_values_that_the_assumption_allows() {
    let mut network = Network::new(Vec::new(), Vec::new(), counters(&[0, 0]));
    let (size, rest) = (PlaceId(0), PlaceId(1));
    let derived = Linear { constant: -3, ..Linear::of_place(size) };
    network.set_initial(
        vec![Parameter { place: size, least: 0 }],
        vec![(rest, derived)],
        Condition::at_least(Linear::of_place(size), 4),
    );
    let from = |value| replay_run(&network, &Witness { parameters: vec![(size, value)], ..Witness::default() });
    assert!(from(3).is_err());
    assert_eq!(from(5).unwrap().marking.tokens, [5, 2]);
}
