//! `quipu draw`.

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::support::{Scratch, project, records};

/// A net whose names are markup in every format that we write.
pub const AWKWARD_NET: &str = r#"<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet">
<place id="&lt;script&gt;document.title='run'&lt;/script&gt;"><initialMarking><text>2</text></initialMarking></place>
<transition id="=1+1&quot;];\N&lt;img src=x&gt;&amp;"/>
<arc id="a" source="&lt;script&gt;document.title='run'&lt;/script&gt;" target="=1+1&quot;];\N&lt;img src=x&gt;&amp;"/>
</net></pnml>"#;

/// The number of elements with this name, in a document that must be well formed.
fn count(svg: &str, name: &str) -> usize {
    let mut reader = Reader::from_str(svg);
    let events = std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof));
    events.filter(|event| matches!(event, Event::Start(tag) if tag.name().as_ref() == name)).count()
}

#[test]
fn every_state_and_arc_is_drawn() {
    let scratch = Scratch::with("m.lts", "P = (a -> b -> P | c -> P | d -> ERROR).\nQ = (a -> Q).");
    let svg = scratch.quipu(&["draw", "m.lts"]).exits(0).stdout;
    assert_eq!((count(&svg, "ellipse"), count(&svg, "path")), (4, 5));
    scratch.quipu(&["draw", "m.lts", "--only", "Q", "-o", "q.dot"]).exits(0);
    assert!(scratch.read("q.dot").contains("n0_0 -> n0_0 [label=\"a\"]"));
    scratch.quipu(&["draw", "m.lts", "--only", "R"]).exits(2).says("no process");
}

#[test]
fn a_net_without_places_has_its_transitions() {
    let scratch = Scratch::with("net.pnml", r#"<pnml><net id="n"><transition id="t"/></net></pnml>"#);
    scratch.quipu(&["draw", "net.pnml", "--format", "dot"]).exits(0).prints(r#"[label="t", shape=box]"#);
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::with("net.pnml", AWKWARD_NET);
    let svg = scratch.quipu(&["draw", "net.pnml"]).exits(0).stdout;
    assert_eq!(["script", "img", "ellipse"].map(|name| count(&svg, name)), [0, 0, 1]);
    scratch.quipu(&["draw", "net.pnml", "--format", "dot"]).exits(0).prints(r#""=1+1\"];\\N<img src=x>&amp;""#);
    let rows = scratch.quipu(&["check", "net.pnml", "-p", "deadlock_free", "--format", "csv"]).exits(1).records();
    assert!(!rows[0]["trace"].starts_with('='));
    scratch
        .quipu(&["replay", "net.pnml", "--trace", rows[0]["trace"].trim_start_matches('\'')])
        .exits(0)
        .prints("Deadlock");
}

#[test]
fn a_graph_too_large_to_lay_out_is_offered_as_dot() {
    let scratch = Scratch::with("m.lts", "C = AT[0], AT[i:0..1999] = (tick -> AT[(i+1)%2000]).");
    scratch.quipu(&["draw", "m.lts"]).exits(2).says("--format dot");
    assert_eq!(scratch.quipu(&["draw", "m.lts", "--format", "dot"]).exits(0).stdout.matches(" -> ").count(), 2000);
}

#[test]
#[ignore = "needs ../shared"]
fn every_model_of_the_corpus_can_be_drawn() {
    let (scratch, corpus) = (Scratch::default(), project("../shared/corpus/fsp"));
    for row in records(&std::fs::read_to_string(corpus.join("expected.csv")).unwrap()) {
        let model = corpus.join(&row["file"]);
        let mut arguments = vec!["draw", model.to_str().unwrap()];
        arguments.extend(["-t", &row["target"]].iter().filter(|_| row["target"] != "DEFAULT"));
        let finished = scratch.quipu(&arguments);
        let is_drawn =
            finished.status == 0 && count(&finished.stdout, "ellipse") > 0 && !finished.stdout.contains("NaN");
        assert!(is_drawn || finished.stderr.contains("--format dot"), "{row:?}: {}", finished.stderr);
    }
}
