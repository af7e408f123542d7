//! Data-flow analysis against the explicit search, and what it leaves out.

use proptest::prelude::*;

use super::Dataflow;
use crate::engine::{Evidence, Verdict};
use crate::testing::alone::{alone, check_of};
use crate::testing::data;
use crate::testing::random::{Form, searched, seeded};

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn it_decides_states_as_the_search_does(check in data::checks(&[Form::Deadlock, Form::Error, Form::State])) {
        let found = alone(&Dataflow, &check, None);
        prop_assert_eq!(found.verdict, searched(&check).verdict, "{}", found.note);
    }

    #[test]
    fn it_never_contradicts_the_search_about_counts(check in data::checks(&[Form::Counts, Form::Intervals, Form::Bound])) {
        let (found, expected) = (alone(&Dataflow, &check, Some(20)), searched(&check));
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
