//! Random texts of nets and formulas: every engine must agree with the reference.

use std::time::Duration;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use quipu::{Design, Engine, Options, Questions, Selection, Source, Value, Verdict, verify};

use super::reference::{Formula, Graph, Ids, Kind, Net, Node, Number, Place, Transition, tag};
use crate::support::Scratch;

/// With whether it must decide every check of a small net.
pub const ENGINES: [(Engine, bool); 6] = [
    (Engine::Auto, true),
    (Engine::Reach, true),
    (Engine::Flow, false),
    (Engine::Symbolic, false),
    (Engine::Induction, false),
    (Engine::Dataflow, false),
];

const AWKWARD: [&str; 26] = [
    "t", "t.1", "t.1.x", "t.01", "t.", ".", "1", "-1", "T", "a", "b", "a b", "a_b", "a\"b", "a\nb", "(a", "b)^2",
    "a,b", "x[0]", "é<&", "stuck", "true", "false", "forever", "a->b", "/*",
];

pub fn seeded(cases: u32) -> ProptestConfig {
    let factor = std::env::var("QUIPU_CASES").map_or(1, |text| text.parse().expect("QUIPU_CASES is a number"));
    ProptestConfig { cases: cases * factor, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..<_>::default() }
}

const PLACES: usize = 4;
const TRANSITIONS: usize = 4;

pub fn nets() -> impl Strategy<Value = Net> {
    use Kind::*;
    let arc = |kinds: &'static [Kind]| (select(kinds), 0..PLACES, select(&[1, 1, 1, 2][..]));
    let arcs = (arc(&[Input]), vec(arc(&[Output, Output, Output, Output, Input, Inhibitor, Read, Reset]), 0..4));
    let ids = Just(AWKWARD.to_vec()).prop_shuffle();
    let names = vec(prop::option::weighted(0.3, select(&AWKWARD[..])), PLACES + TRANSITIONS);
    let places = vec((0..3i64, prop::option::weighted(0.2, 2..4i64)), PLACES);
    let levels = select(&[1u8, 1, 1, 2, 3][..]);
    (ids, names, places, vec((0..6u8, arcs), TRANSITIONS), levels, any::<bool>()).prop_map(
        |(ids, names, places, transitions, levels, is_paged)| {
            let mut nodes = ids.into_iter().zip(names).map(|(id, name)| Node { id, name });
            let places = places.into_iter().zip(&mut nodes);
            let places = places.map(|((tokens, capacity), node)| Place { node, tokens, capacity }).collect();
            let transitions = transitions.into_iter().zip(nodes).map(|((priority, (first, more)), node)| Transition {
                node,
                priority: priority % levels,
                arcs: [vec![first], more].concat(),
            });
            Net { places, transitions: transitions.collect(), is_paged }
        },
    )
}

fn conditions(places: usize, transitions: usize) -> BoxedStrategy<Formula> {
    let some = move || vec(0..places, 1..3);
    let leaf = prop_oneof![(0..4i64).prop_map(Number::Constant), some().prop_map(Number::Tokens)];
    let linear = leaf.prop_recursive(2, 4, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 2..4).prop_map(Number::Sum),
            vec(inner.clone(), 2..4).prop_map(Number::Difference),
            (-2..3i64, inner).prop_map(|(factor, inner)| Number::Product(factor, inner.into())),
        ]
    });
    let quotient = (some(), 1..4i64).prop_map(|(places, divisor)| Number::Quotient(places, divisor));
    let comparison =
        (select(&["le", "lt", "ge", "gt", "eq", "ne"][..]), linear.clone(), prop_oneof![3 => linear, 1 => quotient]);
    let atom = prop_oneof![
        4 => comparison.prop_map(|(how, left, right)| Formula::Compare(how, left, right)),
        4 => vec(0..transitions, 1..3).prop_map(Formula::Fireable),
        1 => Just(Formula::Deadlock),
    ];
    atom.prop_recursive(2, 4, 2, connectives).boxed()
}

fn connectives(inner: BoxedStrategy<Formula>) -> impl Strategy<Value = Formula> {
    prop_oneof![
        inner.clone().prop_map(|part| Formula::Not(part.into())),
        vec(inner.clone(), 2).prop_map(Formula::And),
        vec(inner, 2).prop_map(Formula::Or),
    ]
}

fn temporal(all: BoxedStrategy<bool>, inner: BoxedStrategy<Formula>) -> impl Strategy<Value = Formula> {
    (0..4, all, inner.clone(), inner).prop_map(|(operator, all, first, second)| match operator {
        0 => Formula::Next(all, first.into()),
        1 => Formula::Finally(all, first.into()),
        2 => Formula::Globally(all, first.into()),
        _ => Formula::Until(all, first.into(), second.into()),
    })
}

#[derive(Clone, Debug)]
pub enum Question {
    Ctl(Formula),
    /// One that means the same with "on all paths" before each operator.
    Ltl(Formula),
    Bound(Vec<usize>),
}

pub fn questions(places: usize, transitions: usize) -> impl Strategy<Value = Vec<Question>> {
    let state = || conditions(places, transitions);
    let ctl = state().prop_recursive(
        2,
        4,
        2,
        |inner| prop_oneof![3 => temporal(any::<bool>().boxed(), inner.clone()), 1 => connectives(inner)],
    );
    let ltl = (0..3, temporal(Just(true).boxed(), state())).prop_map(|(outer, inner)| match outer {
        0 => inner,
        1 => Formula::Globally(true, inner.into()),
        _ => Formula::Next(true, inner.into()),
    });
    let question = prop_oneof![
        state().prop_map(|part| Question::Ctl(Formula::Globally(true, part.into()))),
        state().prop_map(|part| Question::Ctl(Formula::Finally(false, part.into()))),
        ctl.prop_map(Question::Ctl),
        ltl.prop_map(Question::Ltl),
        vec(0..places, 1..3).prop_map(Question::Bound),
    ];
    vec(question, 1..6)
}

/// Asks every engine, verifies each certificate, and replays each trace.
pub fn agree(pnml: &str, ids: &Ids, graph: &Graph, asked: &[Question]) {
    let truth = |holds| (if holds { Verdict::Holds } else { Verdict::Violated }, None);
    let (mut expected, mut properties) = (Vec::new(), String::new());
    for (number, question) in asked.iter().enumerate() {
        let (logic, formula, answer) = match question {
            Question::Ctl(formula) => {
                ("CTL", ids.formula(formula, true), truth(graph.states(formula, false).contains(&0)))
            }
            Question::Ltl(formula) => {
                ("LTL", tag("all-paths", ids.formula(formula, false)), truth(graph.states(formula, true).contains(&0)))
            }
            Question::Bound(places) => {
                let most = graph.markings.iter().map(|marking| Number::Tokens(places.clone()).value(marking)).max();
                (
                    "Bounds",
                    tag("place-bound", ids.places(places)),
                    (Verdict::Holds, most.map(|most| Value::Exact(most.into()))),
                )
            }
        };
        properties += &tag("property", tag("id", format!("CTLtoLTL-PT-1-{logic}-{number}")) + &tag("formula", formula));
        expected.push(answer);
    }
    let scratch = Scratch::with("net.pnml", pnml);
    let mut questions = Questions::default();
    questions.files.push(scratch.write("formulas.xml", tag("property-set", &properties)));
    let design =
        Design::open(scratch.path("net.pnml"), &Selection::default()).unwrap_or_else(|error| panic!("{error}"));
    let mut traces = Vec::new();
    for (engine, is_complete) in ENGINES {
        let mut options = Options::default();
        (options.engine, options.jobs) = (engine, 1);
        options.timeout = Duration::from_millis(if is_complete { 60_000 } else { 150 });
        let report = design.check(&questions, &options).unwrap_or_else(|error| panic!("{error}"));
        for (answer, expected) in report.answers.iter().zip_eq(&expected) {
            let context = format!("{engine:?} on {} of\n{pnml}\n{properties}\n{report}", answer.name());
            if is_complete || answer.verdict() != Verdict::Unknown {
                assert_eq!((answer.verdict(), answer.value()), *expected, "{context}");
            }
            if let Some(text) = design.certificate(&questions, answer) {
                let verification = verify(scratch.path("net.pnml"), &Source::new("proof", text), &Selection::default());
                assert!(verification.as_ref().is_ok_and(|one| one.finding.is_ok()), "{verification:?}: {context}");
            }
            traces.extend(answer.traces());
        }
    }
    if let Some(longest) = traces.iter().max_by_key(|trace| trace.len()).filter(|trace| !trace.is_empty()) {
        let replay = scratch.quipu(&["replay", "net.pnml", &format!("--trace={longest}")]);
        assert_eq!(replay.status, 0, "{longest}: {replay:?}\n{pnml}");
    }
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn every_engine_agrees_with_the_reference(net in nets(), asked in questions(PLACES, TRANSITIONS)) {
        if let Some(graph) = net.graph() {
            let places = net.places.iter().map(|place| place.node.id.into()).collect();
            let ids = Ids(places, net.transitions.iter().map(|transition| transition.node.id.into()).collect());
            agree(&net.pnml(), &ids, &graph, &asked);
        }
    }
}
