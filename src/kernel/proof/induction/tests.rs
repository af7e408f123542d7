//! One forged invariant for each rule of the checker, and random changes to true ones.

use proptest::prelude::*;

use super::invariant::Atom;
use super::{Invariant, Quantity};
use crate::engine::induction::Induction;
use crate::kernel::proof::{Certificate, Proof, verify};
use crate::kernel::saved::{CertificateFile, Claim};
use crate::model::{Check, PlaceId};
use crate::testing::alone::{alone, check_of};
use crate::testing::random::{Form, dice, searched, seeded};

const LOCK: &str = "
    P = IDLE, IDLE = (p.get -> IN), IN = (p.put -> IDLE).
    Q = REST, REST = (q.get -> BUSY), BUSY = (q.put -> REST).
    LOCK = FREE, FREE = ({p, q}.get -> HELD), HELD = ({p, q}.put -> FREE).
    ||SYS = (P || Q || LOCK).";
const EXCLUSION: &str = "always at(IN) + at(BUSY) <= 1";

/// Cubes of states. `goal` is the marker.
fn invariant(check: &Check, cubes: &[&[&str]], implied: &[&[&str]]) -> Invariant {
    let mut atoms = Vec::new();
    let mut position = |&name: &&str| {
        let mut places = (0..check.network.place_count()).map(PlaceId::new);
        let place = places.find(|&place| check.network.place_name(place).ends_with(name));
        atoms.push(Atom { sum: vec![(place.map_or(Quantity::Goal, Quantity::Tokens), 1)], least: 1 });
        atoms.len() as u32 - 1
    };
    let [cubes, implied] =
        [cubes, implied].map(|own| own.iter().map(|cube| cube.iter().map(&mut position).collect()).collect());
    Invariant { atoms, cubes, implied }
}

fn certificate(invariant: Invariant) -> Certificate {
    Certificate { cases: vec![Proof { invariant: Some(invariant), ..Proof::default() }], ..Certificate::default() }
}

const TRUE: &[&[&str]] = &[&["IN", "BUSY"], &["IN", "FREE"], &["BUSY", "FREE"]];
const BOTH: &str = "always (at(IN) == 0 || at(BUSY) == 0)";

#[track_caller]
fn assert_rejected(model: &str, property: &str, cubes: &[&[&str]], implied: &[&[&str]], reason: &str) {
    let check = check_of(model, property);
    let why = verify(&certificate(invariant(&check, cubes, implied)), &check).unwrap_err().to_string();
    assert!(why.contains(reason), "{why}");
}

#[test]
fn each_rule_rejects_its_forgery() {
    let check = check_of(LOCK, BOTH);
    let implied: &[&[&str]] = &[&["goal", "IN"], &["goal", "IDLE"]];
    assert_eq!(verify(&certificate(invariant(&check, TRUE, &implied[..1])), &check), Ok(true));
    assert_rejected(LOCK, BOTH, &[], &[], "does not rule out a violation");
    assert_rejected(LOCK, BOTH, &TRUE[..2], implied, "`p.get` may lead into cube 0");
    assert_rejected(LOCK, BOTH, &[&["FREE"]], &[], "the start may be in cube 0");
    assert_rejected(LOCK, BOTH, &[&[]], &[], "the start may be in cube 0");
    assert_rejected(LOCK, BOTH, &[&["goal"]], &[], "cube 0 is not about states");
    assert_rejected(LOCK, BOTH, &[], &[&["IN", "BUSY"]], "implied cube 0 does not follow");
    assert_rejected(LOCK, "never p.get then forever without p.put", TRUE, &[], "nothing of cycles");
    let leaky = LOCK.replace("HELD = (", "HELD = (q.get -> HELD | ");
    assert_rejected(&leaky, BOTH, TRUE, implied, "`q.get` may lead into cube 0");
}

#[test]
fn numbers_that_stand_for_nothing_are_rejected() {
    let check = check_of(LOCK, BOTH);
    let unlisted = Invariant { cubes: vec![vec![0]], ..Invariant::default() };
    assert!(verify(&certificate(unlisted), &check).is_err());
    for quantity in [Quantity::Tokens(PlaceId(99)), Quantity::Phase(1), Quantity::Tally(0)] {
        let atoms = vec![Atom { sum: vec![(quantity, 1)], least: 1 }];
        assert!(verify(&certificate(Invariant { atoms, ..Invariant::default() }), &check).is_err());
    }
    for extreme in [i64::MIN, i64::MAX] {
        let atoms = vec![Atom { sum: vec![(Quantity::Tokens(PlaceId(1)), extreme); 2], least: extreme }];
        assert!(verify(&certificate(Invariant { atoms, cubes: vec![vec![0]], implied: vec![] }), &check).is_err());
    }
}

#[test]
fn a_start_with_any_value_of_a_parameter_counts() {
    let model = "P = IDLE, IDLE = (go -> BUSY), BUSY = STOP. ||SYS = (copies(any) P).";
    let check = check_of(model, "always at(IDLE) <= 1000");
    let mut forged = invariant(&check, &[&["IDLE"]], &[]);
    forged.atoms[0].least = 1001;
    assert!(verify(&certificate(forged), &check).unwrap_err().to_string().contains("the start may be"));
}

#[test]
fn a_saved_invariant_fits_the_processes_in_another_order() {
    let (check, other) =
        (check_of(LOCK, EXCLUSION), check_of(&LOCK.replace("P || Q || LOCK", "LOCK || Q || P"), EXCLUSION));
    let proof = alone(&Induction::Guessing, &check, None).certificate.unwrap();
    let text = CertificateFile::new(Claim::default(), &proof, &check).unwrap().text();
    let file: CertificateFile = serde_json::from_str(&text).unwrap();
    assert_eq!(verify(&file.certificate(&other).unwrap(), &other), Ok(true));
}

proptest! {
    #![proptest_config(seeded(150))]

    /// The proof of one property, as it is or with a number changed, is offered for another.
    #[test]
    fn no_invariant_proves_a_false_property(mut dice in dice()) {
        let network = std::sync::Arc::new(dice.finite_network());
        let checks: Vec<_> = (0..6).map(|_| Check::new(network.clone(), dice.query(&network, Form::State))).collect();
        let has_run = |check: &&Check| !searched(check).witnesses.is_empty();
        for proof in checks.iter().filter_map(|check| alone(&Induction::Unrolling, check, Some(10)).certificate) {
            let mut forged = Certificate::clone(&proof);
            for atom in forged.cases.iter_mut().flat_map(|case| &mut case.invariant).flat_map(|own| &mut own.atoms) {
                atom.least += dice.pick(&[0, 0, 0, -1, 1]);
            }
            for check in checks.iter().filter(has_run) {
                prop_assert!(verify(&proof, check).is_err() && verify(&forged, check).is_err());
            }
        }
    }
}
