//! Typed traces against the reference semantics.

use std::collections::HashSet;

use proptest::prelude::*;

use super::{follow, parse};
use crate::front::source::Source;
use crate::model::trace::replay_run;
use crate::model::{Automaton, Copies, Event, EventId, LocalArc, Marking, Network, StateId};
use crate::testing::data::checks;
use crate::testing::random::{Form, searched, seeded};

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
    #![proptest_config(seeded(500))]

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
        let followed = follow(&network, &parse(&Source::new("trace", text), &network).unwrap(), &[]).unwrap();
        let run = replay_run(&network, &followed.witness).unwrap();
        prop_assert_eq!((followed.refused.is_none(), run.counts.iter().sum::<i64>()), (!states.is_empty(), possible));
    }

    #[test]
    fn every_trace_that_a_search_prints_replays(check in checks(&[Form::Counts, Form::Liveness, Form::Bound, Form::Progress, Form::Ltl, Form::Ctl])) {
        for witness in searched(&check).witnesses {
            let text = witness.text(&check.network);
            let groups = parse(&Source::new("trace", text.clone()), &check.network).unwrap();
            prop_assert!(follow(&check.network, &groups, &[]).unwrap().refused.is_none(), "{}", text);
        }
    }
}
