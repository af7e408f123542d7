//! The contest's answers on reachability, deadlock and bounds.

use itertools::{Itertools, iproduct};

use crate::reach::corpus::{consensus, instances};

const EXAMINATIONS: [&str; 4] =
    ["ReachabilityCardinality", "ReachabilityFireability", "ReachabilityDeadlock", "UpperBounds"];

#[test]
#[ignore = "needs ../shared"]
fn no_engine_contradicts_the_contest() {
    let ((scratch, names), expected) = (instances(f64::INFINITY), consensus());
    let mut answered = 0;
    for (name, examination, engine) in iproduct!(&names, EXAMINATIONS, ["auto", "flow", "reach"]) {
        let (model, formulas) = (format!("{name}/model.pnml"), format!("{name}/{examination}.xml"));
        let finished =
            scratch.quipu(&["check", &model, &formulas, "--format", "mcc", "--engine", engine, "--timeout", "0.2"]);
        for (formula, answer) in finished.stdout.lines().map(|line| line.split(' ').skip(1).next_tuple().unwrap()) {
            let truth = &expected[&(name.clone(), formula.into())];
            assert!(
                answer == "CANNOT_COMPUTE" || truth == "?" || truth == answer,
                "{engine} on {formulas}: {formula} {answer}"
            );
            answered += usize::from(truth == answer);
        }
    }
    assert!(answered > 49 * names.len(), "only {answered} answers");
}
