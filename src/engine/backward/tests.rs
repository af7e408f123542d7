//! The backward search against the forward one, on random networks.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;

use crate::engine::{Budget, Facts, Meter, Outcome, Verdict};
use crate::model::{Check, Condition, Linear, Network, Parameter, PlaceId, Query, Valuations};
use crate::portfolio::Board;
use crate::testing::random::{Dice, FINITE, Form, Kind, dice, searched, seeded};
use crate::{Design, Questions, Selection};

fn backward(check: &Check) -> Outcome {
    let (board, budget) = (Board::new(vec![check.clone()], 1), Budget::alone(Duration::from_secs(600), 1, usize::MAX));
    super::decide(&board, 0, &Facts::new(check.network.clone()), &Meter::new(&budget));
    board.outcome(0, None)
}

/// A net with transfers and no upper guards, some of whose places start with any number of tokens.
fn monotone_net(dice: &mut Dice) -> Network {
    let net = dice.network(&[Kind::BoundedNet]);
    let mut events = dice.with_transfers(&net);
    events.iter_mut().flat_map(|event| &mut event.effects).for_each(|effect| effect.at_most = None);
    let mut net = Network::new(events, Vec::new(), net.counters().to_vec());
    let open = (0..dice.below(3)).map(|place| Parameter { place: PlaceId::new(place), least: dice.pick(&[0, 1]) });
    net.set_initial(open.collect(), Vec::new(), Condition::TRUE);
    net
}

#[test]
fn a_run_starts_with_as_many_tokens_as_it_uses() {
    let text = "W = (enter -> IN), IN = (leave -> DONE), DONE = STOP.\n||S = (copies(any) W).";
    let design = Design::parse("test", text, &Selection::default()).unwrap();
    let check = design.checks(&Questions::of(["always at(IN) <= 6 || at(W.W) <= 2"])).unwrap().remove(0).check();
    let run = backward(&check).witnesses.remove(0);
    assert_eq!((run.length(), run.parameters[0].1), (7, 10));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn it_never_contradicts_the_forward_search(mut dice in dice()) {
        let network = dice.network(FINITE);
        let network = Arc::new(dice.with_data(network));
        for form in [Form::State, Form::State, Form::Error] {
            let check = Check::new(network.clone(), dice.query(&network, form));
            let found = backward(&check).verdict;
            prop_assert!(found == Verdict::Unknown || found == searched(&check).verdict, "{:?}", check);
        }
    }

    /// A violation has been replayed, so it is the proofs that need a second opinion.
    #[test]
    fn it_decides_every_monotone_problem_for_all_initial_markings(mut dice in dice()) {
        let network = Arc::new(monotone_net(&mut dice));
        let mut covers = || {
            let place = PlaceId::new(dice.below(network.place_count()));
            Condition::at_least(Linear::of_place(place), dice.pick(&[1, 2, 3]))
        };
        let query = Query::always(!Condition::all([covers(), covers()]));
        let verdict = backward(&Check::new(network.clone(), query.clone())).verdict;
        prop_assert_ne!(verdict, Verdict::Unknown);
        for values in Valuations::new(&network).take(if verdict == Verdict::Holds { 10 } else { 0 }) {
            prop_assert_eq!(searched(&Check::new(Arc::new(network.instance(&values)), query.clone())).verdict, verdict);
        }
    }
}
