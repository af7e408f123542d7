//! Temporal formulas in the hands of the flow engine.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Verdict;
use crate::kernel::proof::{Certificate, verify};
use crate::model::Check;
use crate::portfolio::{self, Engine, Options};
use proptest::prelude::*;

use crate::testing::random::{FINITE, Form, dice, searched, seeded};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_flow_engine_never_contradicts_the_search_and_its_proofs_verify(mut dice in dice()) {
        let network = Arc::new(dice.network(FINITE));
        let queries = [dice.query(&network, Form::Ltl), dice.query(&network, Form::Ctl), dice.response(&network)];
        let checks: Vec<_> = queries.map(|query| Check::new(network.clone(), query)).into();
        let options = Options { engine: Engine::Flow, timeout: Duration::from_millis(500), jobs: 1, ..Options::default() };
        for (check, outcome) in checks.iter().zip(portfolio::run(&checks.iter().map(crate::testing::random::asked).collect::<Vec<_>>(), &options)) {
            prop_assert!(!outcome.note.contains("fault"), "{}", outcome.note);
            if outcome.verdict != Verdict::Unknown {
                prop_assert_eq!(outcome.verdict, searched(check).verdict, "{:?}", check);
            }
            if let Some(certificate) = &outcome.certificate {
                prop_assert_eq!(verify(certificate, check), Ok(outcome.verdict == Verdict::Holds), "{:?}", check);
                prop_assert_eq!(certificate.claims(check).unwrap().holds, outcome.verdict == Verdict::Holds);
                for position in 0..certificate.constants.len() {
                    let mut forged = Certificate::clone(certificate);
                    forged.constants[position].truth ^= true;
                    prop_assert!(verify(&forged, check).is_err(), "{:?}", check);
                }
            }
        }
    }
}
