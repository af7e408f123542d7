//! The flow engine against the search, on random networks.

use crate::engine::Verdict;
use crate::engine::flow::{Refinement, Settings};
use crate::kernel::explain::explain;
use crate::kernel::proof::verify;
use crate::kernel::saved::{CertificateFile, Claim};
use crate::model::Check;
use proptest::prelude::*;

use super::{check_of, decide};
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
fn a_true_lemma_is_proved_assumed_and_saved_and_a_false_one_is_not() {
    let model = "P = (a -> Q), Q = (b -> R), R = (c -> R).";
    let lemma = |text| !check_of(model, text).query.scenarios()[0].as_reaching().unwrap().clone();
    let with_lemma = |text, property| {
        let check = check_of(model, property);
        let mut network = (*check.network).clone();
        network.lemmas = vec![lemma(text)];
        Check::new(network.into(), check.query)
    };
    let check = with_lemma("always count(c) == 0 || at(R) == 1", "always count(a) == 0 -> count(c) == 0");
    let proof = decide(&check, Settings::default()).certificate.unwrap();
    assert_eq!(proof.cases[0].lemmas.len(), 1);
    let file = CertificateFile::new(Claim::default(), &proof, &check).unwrap();
    assert_eq!(verify(&file.certificate(&check).unwrap(), &check), Ok(true));
    assert!(explain(&proof, &check)[0].ends_with("by a lemma"));
    let check = with_lemma("always at(R) == 0", "always count(c) == 0");
    assert_eq!(decide(&check, Settings::default()).verdict, Verdict::Violated);
}
