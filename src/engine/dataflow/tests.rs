//! Data-flow analysis against the explicit search, and what it leaves out.

use proptest::prelude::*;

use super::Dataflow;
use crate::engine::{Evidence, Verdict};
use crate::model::{Check, Condition, Counter, Event, Linear, Network, PlaceId, Query, Transfer};
use crate::testing::alone::{alone, check_of};
use crate::testing::data;
use crate::testing::random::{Form, Kind, checks, searched, seeded};

const FINITE_RUNS: &[Form] = &[Form::Deadlock, Form::Error, Form::State, Form::Counts, Form::Intervals, Form::Bound];

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn it_decides_states_as_the_search_does(check in checks(&[Kind::Processes], &[Form::Deadlock, Form::State])) {
        let found = alone(&Dataflow, &check, None);
        prop_assert_eq!(found.verdict, searched(&check).verdict, "{}", found.note);
    }

    #[test]
    fn it_never_contradicts_the_search(check in data::checks(FINITE_RUNS)) {
        let (found, expected) = (alone(&Dataflow, &check, Some(10)), searched(&check));
        prop_assert!(!found.note.contains("report it"), "{}", found.note);
        if found.verdict != Verdict::Unknown && expected.verdict != Verdict::Unknown {
            prop_assert_eq!((found.verdict, found.value), (expected.verdict, expected.value));
        }
    }
}

#[test]
fn two_neighbours_need_only_themselves_and_their_fork() {
    let model = "
        const N = 50
        FORK = (get -> put -> FORK).
        PHIL = (right.get -> left.get -> EAT), EAT = (left.put -> right.put -> PHIL).
        ||SYS = forall [i:0..N-1] (p[i]:PHIL || {p[i].left, p[(i+N-1)%N].right}::FORK).";
    let outcome = alone(&Dataflow, &check_of(model, "always at(p[7].EAT) + at(p[8].EAT) <= 1"), None);
    assert_eq!(outcome.evidence, Some(Evidence::Certificate));
    assert_eq!(outcome.work.unwrap().processes, Some((3, 100)));
}

#[test]
fn the_source_of_a_transfer_becomes_a_constraint() {
    let (source, target) = (PlaceId(0), PlaceId(1));
    let copy = Event { transfers: vec![Transfer { place: target, sources: vec![source] }], ..Event::default() };
    let counters = [("A", 1), ("B", 0)].map(|(name, initial)| Counter { name: name.into(), initial });
    let network = Network::new(vec![copy], Vec::new(), counters.into());
    let check = Check::new(network.into(), Query::always(!Condition::at_least(Linear::of_place(target), 2)));
    assert_eq!(alone(&Dataflow, &check, None).evidence, Some(Evidence::Certificate));
}
