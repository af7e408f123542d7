//! Soundness, and the contest's properties of a whole net.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use quipu::{Design, Options, Questions, Selection, Verdict};

use super::files::{answer, plain, run};
use super::random::{ENGINES, nets, seeded};
use super::reference::{Formula, Graph, Kind, Net, Node, Number, Place, Transition};
use crate::support::{Scratch, project, records};

/// `i:a+b t>a ...`: each word is a transition with its input and its output places. The place `i` has a token.
fn net(transitions: &str) -> String {
    let (mut places, mut body) = (Vec::new(), String::new());
    for word in transitions.split_whitespace() {
        let (name, inputs, outputs) = word.split([':', '>']).collect_tuple().unwrap();
        body += &format!("<transition id='{name}'/>");
        for (place, is_input) in
            inputs.split('+').zip([true].repeat(word.len())).chain(outputs.split('+').zip([false].repeat(word.len())))
        {
            let (source, target) = if is_input { (place, name) } else { (name, place) };
            body += &format!("<arc source='{source}' target='{target}'/>");
            places.push(place);
        }
    }
    let place = |id: &str| {
        format!("<place id='{id}'><initialMarking><text>{}</text></initialMarking></place>", u8::from(id == "i"))
    };
    format!("<pnml><net id='n'>{}{body}</net></pnml>", places.into_iter().unique().map(place).join(""))
}

fn row(text: &str, more: &[&str]) -> [String; 4] {
    let finished = run(text, "check", more);
    let [row] = &finished.records()[..] else { panic!("{finished:?}") };
    ["check", "verdict", "trace", "note"].map(|column| row[column].clone())
}

#[test]
fn a_workflow_net_is_checked_for_soundness_and_the_fault_is_named() {
    for (transitions, trace, note) in [
        ("split:i>a+b x:a>c y:b>d join:c+d>o", "", ""),
        (
            "x:i>a y:i>b join:a+b>o skip:i>o z:b>o",
            "x",
            "no option to complete: the run is stuck with tokens in `a`; dead transitions: `join` can never fire",
        ),
        ("split:i>a+o x:a>o", "split", "improper completion: `o` is marked with tokens left in `a`"),
        ("x:i>a y:i>b u:a>o v:b>o join:a+b>o", "", "dead transitions: `join` can never fire"),
        (
            "ok:i>o slip:i>a ping:a>b pong:b>a leave:a+b>o",
            "slip",
            "no option to complete: after this run, `o` can never be marked; dead transitions: `leave` can never fire",
        ),
    ] {
        let verdict = if note.is_empty() { "holds" } else { "violated" };
        for text in [net(transitions), net(transitions).replace(">1<", ">0<")] {
            assert_eq!(row(&text, &[]), ["sound", verdict, trace, note], "{transitions}");
            if !trace.is_empty() {
                Scratch::with("net.pnml", &text).quipu(&["replay", "net.pnml", "--trace", trace]).exits(0);
            }
        }
    }
}

#[test]
fn soundness_ignores_the_files_marking_and_is_the_default_only_at_the_start() {
    assert_eq!(answer(plain(), "sound"), "holds");
    assert_eq!(run(plain(), "check", &[]).records()[0]["check"], "deadlock_free");
}

#[test]
fn what_makes_a_net_no_workflow_net_is_named() {
    for (transitions, cause) in [
        ("x:i>a y:j>a z:a>o+p", "it has 2 source places, `i`, `j`; it has 2 sink places, `o`, `p`"),
        ("x:i>a y:a>i", "it has no source place; it has no sink place"),
        ("x:i>o+a y:a>a", "no path from `i` to `o` leads through `a`, `y`"),
    ] {
        run(net(transitions), "check", &["-p", "sound"]).exits(2).says(cause);
    }
}

#[test]
fn a_net_with_no_tokens_gets_a_warning() {
    run(net("x:a>b y:b>a"), "check", &[]).says("has no tokens");
    run(net("x:a>b"), "check", &["-p", "deadlock_free"]).says("has no tokens");
    assert_eq!(run(net("x:a>b"), "check", &[]).exits(0).stderr, "");
}

#[test]
fn very_many_states_or_transitions_are_no_obstacle() {
    let branches = |last: &str| {
        let places = |prefix: &str| (0..2000).map(|branch| format!("{prefix}{branch}")).join("+");
        let branch = |n| format!("x{n}:a{n}>b{n} y{n}:a{n}>b{n} back{n}:b{n}>a{n} z{n}:b{n}>c{n}");
        net(&format!("split:i>{} {} join:{}>{last}", places("a"), (0..2000).map(branch).join(" "), places("c")))
    };
    assert_eq!(answer(branches("o"), "sound"), "holds");
    assert_eq!(answer(branches("i"), "live"), "holds");
    assert_eq!(answer(branches("o"), "quasi_live"), "holds");
    assert_eq!(answer(branches("o"), "live"), "violated");
}

#[test]
fn the_answers_name_what_is_dead_or_stable() {
    let text = net("start:i>a go:a>b back:b>a never:c>c");
    assert_eq!(row(&text, &["-p", "quasi_live"])[1..], ["violated", "", "`never` can never fire"]);
    assert_eq!(row(&text, &["-p", "has_stable_place"])[1..], ["holds", "", "`c` can never change"]);
    assert_eq!(row(&net("start:i>a go:a>b back:b>a"), &["-p", "live"])[3], "`start` can never fire again");
    assert_eq!(row(&net("x:i>a+b y:a>b"), &["-p", "one_safe"])[1..3], ["violated", "x y"]);
}

#[test]
fn processes_are_live_or_not_by_their_visible_events() {
    for (model, verdicts) in [
        ("P = (a -> b -> P).", "holds holds"),
        ("P = (a -> Q), Q = (b -> Q).", "holds violated"),
        ("P = (a -> P) + {b}.", "violated violated"),
        ("P = (a -> Q), Q = (b -> Q) \\ {a}. R = (c -> R). ||S = (P || R).", "holds holds"),
    ] {
        let finished = Scratch::with("m.lts", model).quipu(&[
            "check",
            "m.lts",
            "-p",
            "quasi_live",
            "-p",
            "live",
            "--format",
            "csv",
        ]);
        assert_eq!(finished.records().iter().map(|row| &row["verdict"]).join(" "), verdicts, "{model}");
    }
}

/// What the contest's four properties are in a graph.
pub fn global_truths(graph: &Graph, transitions: usize) -> Vec<(&'static str, bool)> {
    let holds = |formula: Formula| graph.states(&formula, false).contains(&0);
    let can_fire = |transition| Formula::Finally(false, Formula::Fireable(vec![transition]).into());
    let places = 0..graph.markings[0].len();
    vec![
        ("one_safe", graph.markings.iter().flatten().all(|&tokens| tokens <= 1)),
        ("quasi_live", (0..transitions).all(|one| holds(can_fire(one)))),
        ("live", (0..transitions).all(|one| holds(Formula::Globally(true, can_fire(one).into())))),
        (
            "has_stable_place",
            places.into_iter().any(|place| graph.markings.iter().map(|marking| marking[place]).all_equal()),
        ),
    ]
}

pub fn agree(pnml: &str, truths: &[(&str, bool)]) {
    let design = Design::parse("net", pnml, &Selection::default()).unwrap_or_else(|error| panic!("{error}"));
    for (engine, is_complete) in ENGINES {
        let timeout = Duration::from_millis(if is_complete { 60_000 } else { 150 });
        let options = Options::default().engine(engine).jobs(1).timeout(timeout);
        let report = design.check(&Questions::of(truths.iter().map(|truth| truth.0)), &options).unwrap();
        for &(property, holds) in truths {
            let verdict = report.answer(property).unwrap().verdict();
            if is_complete || verdict != Verdict::Unknown {
                assert_eq!(
                    verdict,
                    if holds { Verdict::Holds } else { Verdict::Violated },
                    "{engine:?}: {pnml}\n{report}"
                );
            }
        }
    }
}

/// Grows a sound net from one transition between the places 0 and 1, and then adds or drops a few arcs.
fn workflows() -> impl Strategy<Value = Vec<(Vec<usize>, Vec<usize>)>> {
    (vec((0..5, 0..64usize), 1..7), vec((0..4, 0..64usize, 0..64usize), 0..3)).prop_map(|(refinements, faults)| {
        let (mut transitions, mut places) = (vec![(vec![0], vec![1])], 2);
        for (kind, which) in refinements {
            let which = which % transitions.len();
            let (inputs, outputs) = transitions[which].clone();
            let [a, b, c, d] = [places, places + 1, places + 2, places + 3];
            let (middle, more, used) = match kind {
                0 => (vec![a], vec![(vec![a], outputs)], 1),
                1 => (outputs.clone(), vec![(inputs, outputs)], 0),
                2 => (vec![a, b], vec![(vec![a], vec![c]), (vec![b], vec![d]), (vec![c, d], outputs)], 4),
                3 => (vec![a], vec![(vec![a], vec![b]), (vec![b], vec![a]), (vec![b], outputs)], 2),
                _ => (vec![a, b], vec![(vec![a, b], vec![a, c]), (vec![c], vec![b]), (vec![a, c], outputs)], 3),
            };
            transitions[which].1 = middle;
            transitions.extend(more);
            places += used;
        }
        for (kind, which, place) in faults {
            let (which, place) = (which % transitions.len(), place % places);
            match kind {
                0 => transitions[which].0.push(place),
                1 => transitions[which].1.push(place),
                2 => transitions[which].1[0] = place,
                _ => transitions.push((transitions[which].0.clone(), vec![place])),
            }
        }
        transitions
    })
}

fn of_arcs(transitions: &[(Vec<usize>, Vec<usize>)], tokens: i64) -> Net {
    let node = |id: String| Node { id: id.leak(), name: None };
    let places = transitions.iter().flat_map(|(inputs, outputs)| inputs.iter().chain(outputs)).max().unwrap() + 1;
    let place = |n| Place { node: node(format!("p{n}")), tokens: if n == 0 { tokens } else { 0 }, capacity: None };
    let transition = |(n, (inputs, outputs)): (usize, &(Vec<usize>, Vec<usize>))| {
        let arcs = inputs
            .iter()
            .map(|&place| (Kind::Input, place, 1))
            .chain(outputs.iter().map(|&place| (Kind::Output, place, 1)));
        Transition { node: node(format!("t{n}")), priority: 0, arcs: arcs.collect() }
    };
    Net {
        places: (0..places).map(place).collect(),
        transitions: transitions.iter().enumerate().map(transition).collect(),
        is_paged: false,
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn global_properties_agree_with_the_reference(net in nets()) {
        if let Some(graph) = net.graph() {
            agree(&net.pnml(), &global_truths(&graph, net.transitions.len()));
        }
    }

    #[test]
    fn soundness_and_liveness_agree_with_the_reference(mut transitions in workflows(), tokens in 1..3i64) {
        let net = of_arcs(&transitions, 1);
        let is_open = transitions.iter().all(|(inputs, outputs)| !inputs.contains(&1) && !outputs.contains(&0));
        let is_workflow = || Design::parse("net", &net.pnml(), &Selection::default()).unwrap().check(&Questions::of(["sound"]), &Options::default().timeout(Duration::ZERO)).is_ok();
        if let Some(graph) = net.graph().filter(|_| is_open && is_workflow()) {
            let completed = Formula::Compare("ge", Number::Tokens(vec![1]), Number::Constant(1));
            let is_sound = graph.states(&Formula::Finally(false, completed.into()), false).len() == graph.markings.len()
                && graph.markings.iter().all(|marking| marking[1] == 0 || marking.iter().sum::<i64>() == 1)
                && global_truths(&graph, transitions.len())[1].1;
            agree(&net.pnml(), &[("sound", is_sound)]);
        }
        transitions.push((vec![1], vec![0]));
        let net = of_arcs(&transitions, tokens);
        if let Some(graph) = net.graph() {
            agree(&net.pnml(), &global_truths(&graph, transitions.len()));
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_workflow_corpus_gets_its_answers() {
    let (scratch, corpus) = (Scratch::default(), project("../shared/corpus/workflow"));
    scratch.shell(&format!("tar xf '{}'", corpus.join("models.tar.xz").display())).exits(0);
    let expected = records(&std::fs::read_to_string(corpus.join("expected.csv")).unwrap());
    let statuses = BTreeMap::from([("sound", 0), ("unsound", 1), ("not_workflow", 2)]);
    for row in expected.iter().step_by(3) {
        let finished = scratch.quipu(&["check", &row["file"], "-p", "sound", "--jobs", "1"]);
        assert_eq!(finished.status, statuses[&*row["verdict"]], "{row:?}: {finished:?}");
    }
}
