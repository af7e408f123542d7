//! `quipu replay`.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quipu::engine::replay::{follow, parse};
use quipu::front::source::Source;
use quipu::model::trace::replay_run;
use quipu::model::{Automaton, Copies, Event, EventId, LocalArc, Marking, Network, StateId};

use crate::support::{Finished, Scratch};

fn replay(model: &str, trace: &str, more: &[&str]) -> Finished {
    Scratch::with("m.lts", model).quipu(&[&["replay", "m.lts", "--trace", trace], more].concat())
}

#[test]
fn a_refused_step_says_why_and_what_is_enabled() {
    let finished = replay("P = (a -> b -> P | c -> P).\nQ = (a -> b -> Q).", "a b b", &[]).exits(1);
    finished.prints("Step 3 cannot happen: b needs P, Q.").prints("Enabled here: a c");
}

#[test]
fn choices_are_searched_and_a_deadlock_is_preferred() {
    let model = "P = (a -> b -> P | a -> c -> P | a -> b -> STOP).";
    replay(model, "a c a b a c", &[]).exits(0);
    replay(model, "a -> c -> a -> b", &[]).exits(0).prints("Deadlock");
}

#[test]
fn repetitions_are_arithmetic() {
    let model = "P = (a -> a -> a -> P | b -> P).\ncounter C = 0 max 1800000000 up a\n||S = (P || C).";
    replay(model, "(a)^1800000000 b", &["--watch", "count(a)"]).exits(0).prints("1800000001 steps");
    replay(model, "(a)^1799999999 b", &[]).exits(1).prints("Step 1800000000 cannot happen");
    replay(model, "(a)^9000000000", &[]).exits(1).prints("Step 1800000001 cannot happen");
    replay(model, "((a)^3 b)^1000 (b)^forever", &[]).exits(0).prints("then a loop of 1");
    replay(model, "(a)^forever", &[]).exits(1).prints("Step 1800000001 cannot happen");
}

#[test]
fn copies_are_as_few_as_the_trace_needs() {
    let model = "W = (take -> give -> W).\n||POOL = (copies(any) W).";
    replay(model, "(take)^1000 give take take", &[]).exits(0).prints("with 1001 copies of W").prints("W#1001");
    replay(model, "take take take", &["--copies", "2"]).exits(1).prints("Step 3 cannot happen");
}

#[test]
fn a_faulty_trace_is_located() {
    let model = "P = (open -> close -> P).";
    replay(model, "open clsoe", &[]).exits(2).says("--trace:1:6").says("did you mean `close`?");
    for trace in
        ["(open", "open)^2", "(open)", "(open)^-1", "()^2", "(open close)^forever open", "((open)^99999999999)^2"]
    {
        replay(model, trace, &[]).exits(2).says("--trace:1:");
    }
}

fn automaton() -> impl Strategy<Value = Automaton> {
    let arc = (0..3_u32, 0..3_u32, 0..3_u32).prop_map(|(event, from, to)| LocalArc {
        event: EventId(event),
        from: StateId(from),
        to: StateId(to),
    });
    (prop::collection::vec(arc, 3..12), 1..4_i64).prop_map(|(arcs, size)| Automaton {
        states: vec![String::new(); 3].into(),
        arcs,
        copies: if size == 3 { Copies::Many(size) } else { Copies::One },
        ..Automaton::default()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_search_agrees_with_following_every_state(
        automata in prop::collection::vec(automaton(), 1..3),
        groups in prop::collection::vec((prop::collection::vec(0..3_usize, 1..3), 1..12_usize), 1..4),
    ) {
        let names = ["a", "b", "c"];
        let network = Network::new(names.map(|name| Event { name: name.into(), ..Event::default() }).into(), automata, Vec::new());
        let (mut text, mut states, mut possible) = (String::new(), HashSet::from([Marking::initial(&network, &[])]), 0);
        for (events, times) in &groups {
            text += &format!("({})^{times} ", events.iter().map(|&event| names[event]).collect::<Vec<_>>().join(" "));
            for event in events.repeat(*times).into_iter().map(EventId::new) {
                let after = |marking: &Marking| marking.steps(&network, event).map(|step| {
                    let mut next = marking.clone();
                    next.apply(&network, &step);
                    next
                }).collect::<Vec<_>>();
                states = states.iter().flat_map(after).collect();
                possible += i64::from(!states.is_empty());
            }
        }
        let finding = follow(&network, &parse(&Source::new("trace", text), &network).unwrap(), &[]);
        let run = replay_run(&network, &finding.witness).unwrap();
        prop_assert_eq!((finding.refused.is_none(), run.counts.iter().sum::<i64>()), (!states.is_empty(), possible));
    }
}
