//! Each way against the explicit search on random networks, and on designs that need it.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;

use super::Induction::{self, Guessing, Pdr, ShortGuessing, Unrolling};
use super::lemmas::{pairs, share};
use crate::engine::flow::{Prover, Settings};
use crate::engine::{Budget, Evidence, Facts, Meter, Verdict};
use crate::kernel::explain::explain;
use crate::model::{Check, Query, Valuations};
use crate::portfolio::Board;
use crate::testing::alone::{alone, check_of};
use crate::testing::data;
use crate::testing::random::{Form, Kind, checks, searched, seeded};

const WAYS: [Induction; 3] = [Guessing, Unrolling, Pdr];

/// Two threads may not both be in CS, because of the tickets that they hold.
const TICKETS: &str = "
    const N = 6
    range T = 0..N-1
    THREAD = (take[t:T] -> WAIT[t]), WAIT[t:T] = (enter[t] -> CS), CS = (leave -> THREAD).
    NEXT = AT[0], AT[t:T] = (take[t] -> AT[(t+1)%N]).
    SERVING = AT[0], AT[t:T] = (enter[t] -> AT[t] | leave -> AT[(t+1)%N]).
    ||SYS = (copies(N) THREAD || NEXT || SERVING).";

/// Each cache asks a home, which grants the line to one at a time.
const CACHES: &str = "
    range Id = 1..9
    CACHE(K=1) = IDLE, IDLE = (ask[K] -> ASKED), ASKED = (got[K] -> OWNS), OWNS = (drop[K] -> IDLE).
    MAIL(K=1) = (grant[K] -> got[K] -> MAIL).
    HOME = FREE, FREE = (ask[k:Id] -> grant[k] -> LENT[k]), LENT[k:Id] = (drop[k] -> FREE).
    ||SYS = (forall [k:Id] (CACHE(k) || MAIL(k)) || HOME).";

const FINITE_RUNS: &[Form] = &[Form::Deadlock, Form::Error, Form::State, Form::Counts, Form::Intervals, Form::Bound];

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn each_way_decides_states_as_the_search_does(check in checks(&[Kind::Processes], &[Form::Deadlock, Form::State])) {
        let expected = searched(&check).verdict;
        for way in WAYS {
            let found = alone(&way, &check, None);
            prop_assert_eq!(found.verdict, expected, "{:?}: {}", way, found.note);
        }
        prop_assert!([expected, Verdict::Unknown].contains(&alone(&ShortGuessing, &check, None).verdict));
    }

    /// Preimages over integers may never end, even in a finite network, so a way may have to be stopped.
    #[test]
    fn no_way_contradicts_the_search(check in data::checks(FINITE_RUNS)) {
        let expected = searched(&check);
        for way in WAYS {
            let found = alone(&way, &check, Some(10));
            prop_assert!(!found.note.contains("report it"), "{:?}: {}", way, found.note);
            if found.verdict != Verdict::Unknown && expected.verdict != Verdict::Unknown {
                prop_assert_eq!((found.verdict, found.value), (expected.verdict, expected.value), "{:?}", way);
            }
        }
    }
}

#[test]
fn values_that_no_sum_expresses_are_proved() {
    let check = check_of(TICKETS, "always at(CS) <= 1");
    for way in [Guessing, Pdr] {
        assert_eq!(alone(&way, &check, None).evidence, Some(Evidence::Certificate), "{way:?}");
    }
}

#[test]
fn like_processes_share_their_clauses_and_their_lines() {
    let check = check_of(CACHES, "always at(OWNS) <= 1");
    let outcome = alone(&Guessing, &check, None);
    let proof = outcome.certificate.unwrap();
    let cubes = proof.cases[0].invariant.as_ref().unwrap().cubes.len();
    let guesses: u64 = outcome.work.unwrap().lemmas.iter().map(|(_, count)| count).sum();
    assert!(cubes as u64 > guesses, "{cubes} cubes from {guesses} guesses");
    let lines = explain(&proof, &check);
    assert!(lines.len() < 12 && lines.iter().any(|line| line.starts_with("forall [i:1..9]")), "{lines:#?}");
}

#[test]
fn parameters_guards_and_broadcasts_are_proved_for_all_values() {
    let model = "
        param N assume N >= 2
        counter Votes up vote
        NODE = (vote -> VOTED), VOTED = (when (tokens(Votes) >= N) decide -> DONE), DONE = STOP.
        ||SYS = (copies(N) NODE || Votes).";
    let check = check_of(model, "always (at(DONE) == 0 || at(NODE) == 0)");
    for way in WAYS {
        assert_eq!(alone(&way, &check, None).evidence, Some(Evidence::Certificate), "{way:?}");
    }
    for values in Valuations::new(&check.network).take(4) {
        let instance = Check::new(Arc::new(check.network.instance(&values)), check.query.clone());
        assert_eq!(searched(&instance).verdict, Verdict::Holds);
    }
    let large = check_of(model, "always (N <= 5000 || tokens(Votes) == 0)");
    assert_eq!(alone(&Unrolling, &large, None).verdict, Verdict::Violated);
}

#[test]
fn a_lemma_is_proved_together_with_the_goal_and_a_false_one_is_dropped() {
    let lemmas = "
        lemma Alone = always at(ASKED) + at(OWNS) <= 1
        lemma Taken = always (at(FREE) == 0 || at(ASKED) + at(OWNS) == 0)
        lemma Untrue = always at(OWNS) == 0";
    let check = check_of(&format!("{CACHES}{lemmas}"), "always at(OWNS) <= 1");
    assert_eq!(check.network.lemmas.len(), 3);
    for way in WAYS {
        assert_eq!(alone(&way, &check, None).evidence, Some(Evidence::Certificate), "{way:?}");
        let untrue = Check::new(check.network.clone(), Query::always(check.network.lemmas[2].clone()));
        assert_eq!(alone(&way, &untrue, None).verdict, Verdict::Violated, "{way:?}");
    }
}

#[test]
fn clauses_about_pairs_become_a_lemma_of_the_network() {
    let check = check_of(TICKETS, "always count(enter) - count(leave) <= 1");
    let (facts, budget) = (Facts::new(check.network.clone()), Budget::alone(Duration::from_secs(600), 1, usize::MAX));
    let meter = Meter::new(&budget);
    let caches = check_of(CACHES, "always at(OWNS) <= 1").network;
    let invariant = pairs(&caches, &meter).ok().flatten().unwrap();
    assert!(share(&Facts::new(caches), &invariant, &meter));
    let proof = alone(&Guessing, &check_of(TICKETS, "always at(CS) <= 1"), None).certificate.unwrap();
    assert!(share(&facts, proof.cases[0].invariant.as_ref().unwrap(), &meter));

    let board = Board::new(vec![check], 1);
    Prover::new(Settings::default()).decide(&facts, &board, 0, &budget);
    assert_eq!(board.outcome(0, None).certificate.unwrap().cases[0].lemmas.len(), 1);
}
