//! The flow engine against the search, on random networks.

use clap::ValueEnum;
use proptest::prelude::*;
use quipu::engine::flow::{Refinement, Settings};
use quipu::kernel::proof;
use quipu::model::Check;
use quipu::portfolio::Verdict;

use super::decide;
use crate::random::{FINITE, Form, SCENARIOS, checks, edges, sample, searched, seeded};

/// Whether the flow engine decides the check. It panics unless the search and the checker agree.
fn is_decided(check: &Check, settings: Settings) -> bool {
    let (found, expected) = (decide(check, settings), searched(check));
    assert!(!found.note.contains("please report"), "{} for {check:?}", found.note);
    if found.verdict != Verdict::Unknown && expected.verdict != Verdict::Unknown {
        assert_eq!((found.verdict, found.value), (expected.verdict, expected.value), "{check:?}");
    }
    if let Some(certificate) = &found.certificate {
        assert_eq!(proof::verify(certificate, check), Ok(found.verdict == Verdict::Holds), "{check:?}");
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
        without in proptest::sample::subsequence(Refinement::value_variants(), 0..=6),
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
