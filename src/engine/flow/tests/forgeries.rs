//! A forged proof for each rule of the checker. Every claim here is false.

use std::sync::Arc;

use crate::Source;
use crate::engine::flow::Settings;
use crate::kernel::encode::{Encoding, Incidence, cases};
use crate::kernel::ilp::{Meaning, Origin, Program};
use crate::kernel::proof::{Certificate, ProofStep, check_proof, verify};
use crate::kernel::saved::{CertificateFile, Claim};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{check_of, decide};
use crate::model::{Check, Network};
use crate::testing::random::{edges, mutations, seeded};

/// Variables 0, 1 and 2 are x in 0..2, y from 0 up and z with no bounds. The rows are `x <= 5`,
/// `2x - y = 1`, `2x <= 5` and `x + z <= -1`. The clauses are `x >= 1 or y >= 7` and `x >= 1 or z >= 1`.
/// x = y = 1, z = -2 is a solution.
fn solvable() -> Encoding {
    let check = check_of("P = (a -> P).", "deadlock_free");
    let case = &cases(&check.network, &check.query).unwrap()[0];
    let mut program = Program::default();
    let [x, y, z] = [(Some(0), Some(2)), (Some(0), None), (None, None)]
        .map(|(low, high)| program.variable(low, high, Meaning::Sum));
    program.at_most(vec![(x, 1)], 5, Origin::Property);
    program.equation(vec![(x, 2), (y, -1)], 1, Origin::Property, None);
    program.at_most(vec![(x, 2)], 5, Origin::Property);
    program.at_most(vec![(x, 1), (z, 1)], -1, Origin::Property);
    program.clause(vec![x.at_least(1), y.at_least(7)], Origin::Property);
    program.clause(vec![x.at_least(1), z.at_least(1)], Origin::Property);
    Encoding { program, ..Encoding::new(Arc::new(Incidence::new(check.network)), case) }
}

fn learn(clause: Value, by: Value) -> Value {
    json!({"learn": {"clause": clause, "by": by}})
}

fn complaint(steps: Value) -> String {
    let steps: Vec<ProofStep> = serde_json::from_value(steps).unwrap();
    check_proof(solvable(), None, &steps).expect_err("the program has a solution").0
}

#[test]
fn each_forged_step_is_rejected_for_its_own_fault() {
    let (unfinished, idle, bad_sum) = ("end without a contradiction", "reaches no contradiction", "multipliers");
    let refute = |by| json!([learn(json!([]), by)]);
    let ray = |rows, clauses| refute(json!({"farkas": {"rows": rows, "clauses": clauses}}));
    let forgeries = [
        (json!([]), unfinished),
        (json!([{"tighten": {"row": 9}}]), "no such row"),
        (json!([{"tighten": {"clause": 9}}]), "no such clause"),
        // An inequality is not turned round, nor taken for an equation.
        (ray(json!([[0, -1]]), json!([])), bad_sum),
        (json!([{"combine": [[0, 1]]}, {"tighten": {"row": 4}}]), bad_sum),
        (refute(json!({"divisibility": [[2, 1]]})), idle),
        (refute(json!({"chain": [{"row": 0}]})), idle),
        (ray(json!([[9, 1]]), json!([])), bad_sum),
        // A variable with no bound is not taken for 0.
        (ray(json!([[3, 1]]), json!([])), idle),
        (refute(json!({"chain": [{"row": 3}]})), idle),
        (refute(json!({"divisibility": [[1, 1]]})), idle),
        // A clause implies a row only where its views have least values, and only one way round.
        (ray(json!([[3, 1]]), json!([[1, 1]])), bad_sum),
        (ray(json!([]), json!([[0, -1]])), bad_sum),
        // A clause with two open literals forces neither.
        (json!([learn(json!([[1, ">=", 7]]), json!({"chain": [{"clause": 0}]}))]), idle),
        (json!([learn(json!([[9, ">=", 1]]), json!({"chain": []}))]), "names no variable"),
        // What a true clause assumed is forgotten, and its contradiction is not the proof's.
        (json!([learn(json!([[0, ">=", 1]]), json!({"chain": [{"row": 1}]}))]), unfinished),
        (json!([learn(json!([[0, ">=", 1]]), json!({"chain": [{"row": 1}]})), {"tighten": {"clause": 2}}]), unfinished),
        (json!([{"combine": [[1, i64::MAX]]}]), bad_sum),
    ];
    for (steps, expected) in forgeries {
        let found = complaint(steps.clone());
        assert!(found.contains(expected), "{steps}: {found}");
    }
}

/// Places 0 and 1 are P's states, and flows 0 and 1 are `a` and `b`.
#[test]
fn each_forged_claim_about_the_network_is_rejected_for_its_own_fault() {
    let case = |windows, cuts, steps| json!({"windows": windows, "cuts": cuts, "steps": steps});
    let proof = |case: Value| json!({"ceiling": null, "cases": [case]});
    let lemma = |lemma: Value| proof(case(json!([]), json!([]), json!([{"lemma": lemma}])));
    let fence = |segment: u32, direction: &str, post: Value, unused: Value| {
        lemma(json!({"fence": {"segment": segment, "direction": direction, "posts": [post], "unused": unused}}))
    };
    let supply = |segment: u32, place: u32| {
        lemma(json!({"supply": {"segment": segment, "direction": "forwards", "place": place, "needed": 1}}))
    };
    let cut = |segment: u32| json!({"segment": segment, "at": "first", "event": 0});
    let empty = case(json!([]), json!([]), json!([]));
    let forgeries = [
        (json!({"ceiling": null, "cases": []}), "has 1 cases, but 0"),
        (json!({"ceiling": 0, "cases": [empty]}), "only a bound"),
        (
            json!({"ceiling": null, "cases": [], "constants": [{"condition": 0, "truth": true, "cases": []}]}),
            "no such condition",
        ),
        (proof(case(json!([[0, 0]]), json!([]), json!([]))), "product"),
        (proof(case(json!([[0, 5]]), json!([]), json!([]))), "product"),
        (proof(case(json!([]), json!([cut(1)]), json!([]))), "cut"),
        (proof(case(json!([]), json!([cut(0), cut(1)]), json!([]))), "cut"),
        (proof(case(json!([]), json!(vec![cut(0); 40]), json!([]))), "cut"),
        (fence(0, "forwards", json!({"at_most": [1, 0]}), json!([])), "can cross"),
        (fence(0, "forwards", json!({"at_most": [1, 0]}), json!([1])), "can cross"),
        (fence(0, "backwards", json!({"at_most": [1, 0]}), json!([0])), "can cross"),
        (fence(0, "forwards", json!({"at_least": [0, 1]}), json!([])), "can cross"),
        (fence(0, "forwards", json!({"at_most": [1, -1]}), json!([])), "names no place"),
        (fence(0, "forwards", json!({"at_most": [7, 0]}), json!([])), "names no place"),
        (fence(0, "forwards", json!({"at_most": [1, 0]}), json!([7])), "names no place or flow"),
        (fence(3, "forwards", json!({"at_most": [1, 0]}), json!([0])), "names no segment"),
        (lemma(json!({"threshold": {"segment": 3, "direction": "forwards", "event": 0}})), "names no segment"),
        (
            lemma(json!({"threshold": {"segment": 0, "direction": "backwards", "event": 7}})),
            "names no segment or event",
        ),
        (lemma(json!({"prefix": {"segment": 3, "events": [0]}})), "names no segment"),
        (lemma(json!({"prefix": {"segment": 0, "events": [0, 7]}})), "names no segment or event"),
        (
            proof(case(
                json!([]),
                json!([]),
                json!(vec![json!({"lemma": {"prefix": {"segment": 0, "events": []}}}); 300]),
            )),
            "too many",
        ),
        (supply(3, 0), "names no segment"),
        (supply(0, 7), "names no segment or place"),
    ];
    let check = check_of("P = (a -> b -> P).", "always count(b) == 0");
    for (forgery, expected) in forgeries {
        let found = verify(&serde_json::from_value(forgery.clone()).unwrap(), &check).unwrap_err().0;
        assert!(found.contains(expected), "{forgery}: {found}");
    }
}

#[test]
fn a_true_proof_does_not_stretch_to_a_lower_ceiling_or_the_opposite_constant() {
    let model = "P = (a -> Q), Q = (b -> P).";
    let bound = check_of(model, "max count(a) - count(b)");
    let proof = decide(&bound, Settings::default()).certificate.unwrap();
    assert_eq!((proof.ceiling, verify(&proof, &bound)), (Some(1), Ok(true)));
    for ceiling in [Some(0), None, Some(i128::MIN)] {
        assert!(verify(&Certificate { ceiling, ..Certificate::clone(&proof) }, &bound).is_err());
    }
    let formula = check_of(model, "ctl EX at(Q) == 0");
    let empty = json!({"windows": [], "cuts": [], "steps": []});
    for (truth, cases) in [(true, json!([])), (true, json!([empty])), (false, json!([empty]))] {
        let forgery =
            json!({"ceiling": null, "cases": [], "constants": [{"condition": 0, "truth": truth, "cases": cases}]});
        assert!(verify(&serde_json::from_value(forgery).unwrap(), &formula).is_err());
    }
}

/// After `drain` the counter is 0, although the event needs 1 and its own effect changes nothing.
#[test]
fn no_lemma_reads_a_guard_backwards_through_a_transfer() {
    let check =
        check_of("counter C = 1 down drain reset flush P = (drain -> P | flush -> P). ||S = (P || C).", "never drain");
    let (mut events, network) = (check.network.events().to_vec(), &check.network);
    let flush = events.iter().position(|event| event.name == "flush").unwrap();
    events[1 - flush].effects[0].change = 0;
    events[1 - flush].transfers = events[flush].transfers.clone();
    let network = Network::new(events, network.automata().to_vec(), network.counters().to_vec());
    let check = Check::new(network.into(), check.query);
    let lemmas = [
        json!({"fence": {"segment": 1, "direction": "backwards", "posts": [{"at_most": [0, 0]}], "unused": [2, 3]}}),
        json!({"supply": {"segment": 1, "direction": "backwards", "place": 0, "needed": 1}}),
    ];
    for lemma in lemmas {
        let forgery = json!({"ceiling": null, "cases": [{"windows": [], "cuts": [], "steps": [{"lemma": lemma}]}]});
        let found = verify(&serde_json::from_value(forgery).unwrap(), &check).unwrap_err().0;
        assert!(found.contains("both transfers and tests"), "{found}");
    }
}

#[test]
fn a_lemma_is_assumed_only_with_its_proof() {
    let check = check_of("P = (a -> Q), Q = (b -> P).", "always at(Q) == 0");
    let at_once = json!([learn(json!([]), json!({"chain": [{"clause": 0}, {"clause": 1}]}))]);
    let case = |lemmas: Value| json!({"windows": [], "cuts": [], "steps": at_once, "lemmas": lemmas});
    let lemma = |condition: &Value, cases: Value| json!([{"condition": condition, "cases": cases}]);
    let claim = json!({"non_negative": [[[1, -1]], [], 0]});
    let circular = case(lemma(&claim, json!([case(json!([]))])));
    let forgeries = [
        (lemma(&claim, json!([])), "lemma 0: it does not have one proof"),
        (lemma(&claim, json!([circular])), "lemma 0: lemma 0: step 0"),
        (lemma(&json!({"any": []}), json!([])), "lemma 0: it does not have one proof"),
        (lemma(&json!({"non_negative": [[[9, -1]], [], 0]}), json!([])), "names no place"),
        (lemma(&json!({"non_negative": [[[1, i64::MIN]], [], 0]}), json!([])), "too large"),
        (lemma(&json!({"enabled": [9]}), json!([])), "names no place or event"),
    ];
    for (lemmas, expected) in forgeries {
        let forgery = json!({"ceiling": null, "cases": [case(lemmas)]});
        let found = verify(&serde_json::from_value(forgery.clone()).unwrap(), &check).unwrap_err().0;
        assert!(found.contains(expected), "{forgery}: {found}");
    }
}

/// Replaces some of the numbers in a proof.
fn garble(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::Number(number) if random.u8(..8) == 0 => {
            let old = number.as_i64().unwrap();
            *value =
                json!([0, old + 1, old - 1, -old, i64::from(u32::MAX), 1 << 61, i64::MAX, i64::MIN][random.usize(..8)]);
        }
        Value::Array(parts) => parts.iter_mut().for_each(|part| garble(part, random)),
        Value::Object(parts) => parts.values_mut().for_each(|part| garble(part, random)),
        _ => {}
    }
}

fn certificate_text() -> String {
    let check = check_of("P = (a -> Q), Q = (b -> Q).", "always count(a) == 0 -> count(b) == 0");
    let proof = decide(&check, Settings::default()).certificate.unwrap();
    CertificateFile::new(Claim::default(), &proof, &check).unwrap().text()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_garbling_of_a_proof_proves_a_limit_that_is_one_too_tight([tight, broken] in edges()) {
        let Some(proof) = decide(&tight, Settings::default()).certificate else { return Ok(()) };
        prop_assert!(verify(&proof, &broken).is_err());
        for seed in 0..40 {
            let mut forgery = serde_json::to_value(&**proof).unwrap();
            garble(&mut forgery, &mut fastrand::Rng::with_seed(seed));
            prop_assert!(serde_json::from_value(forgery).ok().is_none_or(|forgery| verify(&forgery, &broken).is_err()));
        }
    }

    #[test]
    fn a_damaged_certificate_is_read_or_gets_a_located_error(bytes in mutations(certificate_text())) {
        match CertificateFile::read(&Source::decode("c.json", &bytes)) {
            Ok(file) => {
                let check = check_of("P = (a -> Q | b -> Q), Q = (b -> Q).", "always count(a) == 0 -> count(b) == 0");
                prop_assert!(file.certificate(&check).and_then(|proof| verify(&proof, &check)).is_err());
            }
            Err(error) => prop_assert!(error.span.is_some()),
        }
    }
}
