//! Nothing becomes a verdict without passing the board.

use std::sync::Arc;

use crate::engine::{Ledger, Verdict, Work};
use crate::kernel::proof::Certificate;
use crate::model::trace::Witness;
use crate::model::{Check, Condition, Ctl, Event, EventId, Network, Paths, Query, Step};
use crate::portfolio::Board;
use crate::{Design, Engine, Options, Questions, Selection};

/// About a network whose one event can always happen.
fn board(query: Query) -> Board {
    let network = Network::new(vec![Event { name: "a".into(), ..Event::default() }], Vec::new(), Vec::new());
    Board::new(vec![Check::new(Arc::new(network), query)], 1)
}

fn enabled() -> Condition {
    Condition::Enabled([EventId(0)].into_iter().collect())
}

#[test]
fn a_certificate_that_the_kernel_rejects_gives_no_verdict() {
    let next = Ctl::Next(Paths::Some, Box::new(Ctl::State(enabled())));
    for query in [Query::always(!enabled()), Query::Ctl(next)] {
        let board = board(query);
        assert!(board.proved(0, Certificate::default(), Work::flow(0, 0)).is_err());
        let outcome = board.outcome(0, None);
        assert_eq!(outcome.verdict, Verdict::Unknown);
        assert!(outcome.note.contains("rejected"), "{}", outcome.note);
    }
}

#[test]
fn a_run_that_does_not_fit_gives_no_verdict() {
    let board = board(Query::always(enabled()));
    let run = Witness::of_steps(vec![Step { event: EventId(0), moves: <_>::default() }]);
    assert!(board.offer(0, run, Work::reach(None)).is_err());
    assert!(board.is_open(0));
}

#[test]
fn findings_that_disagree_give_unknown() {
    let board = board(Query::always(!enabled()));
    board.exhausted(0, None, Work::reach(None));
    board.offer(0, Witness::of_steps(Vec::new()), Work::reach(None)).unwrap();
    let outcome = board.outcome(0, None);
    assert_eq!(outcome.verdict, Verdict::Unknown);
    assert!(outcome.note.contains("contradicts"), "{}", outcome.note);
}

#[test]
fn advice_names_no_limit_that_was_not_reached_and_no_engine_that_has_run() {
    let design = Design::parse("m", "P = (a -> b -> P | c -> P).", &Selection::default()).unwrap();
    let options = Options { engine: Engine::Flow, ..Options::default() };
    let note = design.check(&Questions::of(["ctl AG EF enabled(b)"]), &options).unwrap().answers[0].note();
    assert!(note.contains("--engine auto") && !note.contains("--timeout") && !note.contains("--engine flow"), "{note}");
}
