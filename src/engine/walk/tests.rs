//! Walks and the whole portfolio, against the plain search on random networks.

use std::time::Duration;

use proptest::prelude::*;

use super::{Guide, guided};
use crate::engine::Budget;
use crate::model::trace::{Block, replay};
use crate::portfolio::{self, Board};
use crate::testing::data::checks;
use crate::testing::random::{Form, SCENARIOS, asked, searched, seeded};
use crate::{Design, Engine, Evidence, Options, Questions, Selection, Verdict};

fn ample() -> Budget {
    Budget::alone(Duration::from_secs(60), 1, usize::MAX)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn walks_find_the_runs_that_a_search_finds(check in checks(&[Form::Deadlock, Form::Error, Form::State])) {
        let whole = searched(&check);
        if !whole.witnesses.is_empty() {
            let board = Board::new(vec![check], 1);
            super::decide(&board, &[0], &ample());
            prop_assert_eq!(board.outcome(0, None).verdict, whole.verdict);
        }
    }

    #[test]
    fn guided_walks_find_the_runs_of_any_scenario(check in checks(&[Form::State, Form::Intervals, Form::Liveness])) {
        let whole = searched(&check);
        if let Some(known) = whole.witnesses.first().filter(|run| run.length() < 8 && run.cycle.len() < 8) {
            let count = |blocks: &Vec<Block>| {
                let mut counts = vec![0; check.network.events().len()];
                blocks.iter().for_each(|block| block.steps.iter().for_each(|step| counts[step.event.index()] += block.times));
                counts
            };
            let guide = Guide {
                network: &check.network,
                scenario: &check.query.scenarios()[known.scenario],
                number: known.scenario,
                objective: None,
                target: None,
                seeks_cycle: !known.cycle.is_empty(),
                parameters: known.parameters.clone(),
                counts: known.intervals.iter().map(count).collect(),
            };
            prop_assert!(guided(&guide, 1, 1 << 24, &ample(), &|run| replay(&check.network, &check.query, &run).is_ok()));
        }
    }

    #[test]
    fn the_portfolio_agrees_with_a_search(check in checks(SCENARIOS), jobs in 1..3usize) {
        let whole = searched(&check);
        if whole.verdict != Verdict::Unknown {
            let found = portfolio::run(&[asked(&check)], &Options { jobs, ..Options::default() }).remove(0);
            prop_assert_eq!((found.verdict, found.value), (whole.verdict, whole.value), "{}", found.note);
        }
    }
}

/// Two hundred loops that nothing can stop, beside a process that fails on its fourth step.
const CROWD: &str = "NOISE = (a -> b -> c -> NOISE).
                     DOOMED = (x -> y -> z -> fail -> ERROR).
                     ||CROWD = (forall[i:1..200] n[i]:NOISE || DOOMED).";

fn decide(text: &str, property: &str, engine: Engine) -> crate::Answer {
    let design = Design::parse("test", text, &Selection::default()).unwrap();
    design.check(&Questions::of([property]), &Options { engine, ..Options::default() }).unwrap().answers.remove(0)
}

#[test]
fn a_trace_has_no_steps_that_the_violation_does_not_need() {
    for engine in [Engine::Auto, Engine::Flow, Engine::Reach] {
        assert_eq!(decide(CROWD, "error_free", engine).traces().collect::<Vec<_>>(), ["x y z fail"]);
    }
}

#[test]
fn a_limit_on_a_count_is_searched_as_a_condition_on_states() {
    let design = CROWD.replace("fail -> ERROR", "fail -> STOP");
    for property in ["always count(fail) <= 1", "always count(fail) + count(z) <= 2"] {
        assert_eq!(decide(&design, property, Engine::Reach).evidence(), Some(Evidence::Exhaustive));
    }
    let blocked = format!("{design}\nWAIT = STOP + {{fail}}.\n||ALL = (CROWD || WAIT).");
    assert_eq!(decide(&blocked, "never fail", Engine::Reach).evidence(), Some(Evidence::Exhaustive));
    assert_eq!(decide(&design, "never fail", Engine::Reach).traces().collect::<Vec<_>>(), ["x y z fail"]);
}

#[test]
fn each_engine_keeps_to_its_own_kind_of_proof() {
    let evidence = |engine| decide(CROWD, "deadlock_free", engine).evidence();
    assert_eq!(evidence(Engine::Flow), Some(Evidence::Certificate));
    assert_eq!(evidence(Engine::Reach), Some(Evidence::Exhaustive));
}
