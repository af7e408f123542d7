//! The flow engine against the search, on random networks.

use crate::engine::flow::{Refinement, Settings};
use crate::engine::{Value, Verdict};
use crate::kernel::explain::explain;
use crate::kernel::proof::verify;
use crate::kernel::saved::{CertificateFile, Claim};
use crate::model::Check;
use std::time::Duration;

use proptest::prelude::*;

use super::{check_of, decide, decide_within};
use crate::testing::random::{FINITE, Form, SCENARIOS, checks, edges, sample, searched, seeded};

/// Whether the flow engine decides the check. It panics unless the search and the checker agree.
fn is_decided(check: &Check, settings: Settings) -> bool {
    let (found, expected) = (decide(check, settings), searched(check));
    assert!(!found.note.contains("please report"), "{} for {check:?}", found.note);
    if found.verdict != Verdict::Unknown && expected.verdict != Verdict::Unknown {
        assert_eq!((found.verdict, found.value), (expected.verdict, expected.value), "{check:?}");
    }
    if let Some(certificate) = &found.certificate {
        let file = CertificateFile::new(Claim::default(), certificate, check).unwrap();
        assert_eq!(verify(&file.certificate(check).unwrap(), check), Ok(found.verdict == Verdict::Holds), "{check:?}");
        assert!(!explain(certificate, check).is_empty());
    }
    found.verdict != Verdict::Unknown
}

fn percent_decided(checks: &[Check]) -> usize {
    100 * checks.iter().filter(|check| is_decided(check, Settings::default())).count() / checks.len()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_choice_of_refinements_changes_a_verdict(
        check in checks(FINITE, SCENARIOS),
        without in proptest::sample::subsequence(Refinement::ALL, 0..=6),
    ) {
        is_decided(&check, Settings { without });
    }
}

#[test]
fn limits_at_the_edge_of_the_truth_are_nearly_all_decided() {
    assert!(percent_decided(sample(edges(), 500).as_flattened()) >= 99);
}

#[test]
fn each_form_of_property_is_mostly_decided() {
    for form in SCENARIOS.chunks(1).chain([&[Form::Progress][..]]) {
        let percent = percent_decided(&sample(checks(FINITE, form), 300));
        assert!(percent >= 95, "{percent}% of {form:?}");
    }
}

#[test]
fn each_refinement_alone_settles_its_own_kind_of_spurious_solution() {
    let cases = [
        (Refinement::Connectivity, "P = (a -> Q), Q = (b -> c -> Q).", "always count(a) == 0 -> count(c) == 0"),
        (Refinement::Guards, "P = (a -> Q), Q = (b -> Q).", "always count(a) == 0 -> count(b) == 0"),
        (Refinement::Order, "P = (a -> b -> P). Q = (b -> a -> Q). R = (c -> R).", "always count(a) == 0"),
    ];
    for (refinement, model, property) in cases {
        let all = Refinement::ALL;
        let others = all.iter().copied().filter(|&other| other != refinement).collect();
        let check = check_of(model, property);
        assert_eq!(decide(&check, Settings { without: others }).verdict, Verdict::Holds, "{refinement:?}");
        assert_eq!(decide(&check, Settings { without: all.to_vec() }).verdict, Verdict::Unknown, "{refinement:?}");
    }
}

#[test]
fn on_a_large_net_dead_transitions_and_invariants_settle_bounds_at_once() {
    let model = "const N = 1100
        RING = R[0], R[i:0..N-1] = (pass[i] -> R[(i+1)%N] | when (i < 100) leak[i] -> R[i]).
        counter Key up back down leak
        counter Lost up leak down back
        ||SYS = (RING || Key || Lost).";
    for (bound, value) in [("max tokens(Lost)", 0), ("max at(R[1])", 1)] {
        let found = decide_within(Duration::from_secs(60), &check_of(model, bound), Settings::default());
        assert_eq!(found.value, Some(Value::Exact(value)), "{}", found.note);
        assert!(found.certificate.is_some());
    }
}
