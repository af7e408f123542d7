//! The dialects of Yasper, TAPAAL, PIPE, ProM, Tina, the Petri Net API and WoPeD.

use super::files::{ARCS, PLACES, TRANSITIONS, answer, document, plain, run, size};

fn arcs(pairs: &str) -> String {
    let arc =
        |pair: &str| pair.split_once('>').map(|(from, to)| format!("<arc id='a' source='{from}' target='{to}'/>"));
    pairs.split(' ').filter_map(arc).collect()
}

fn marked(id: &str, tokens: u32) -> String {
    format!("<place id='{id}'><initialMarking><text>{tokens}</text></initialMarking></place>")
}

/// Transitions with these labels race for one token, each into a place of its own.
fn race(labels: &[String]) -> String {
    let runner = |(index, labels)| {
        let arcs = arcs(&format!("a>t{index} t{index}>p{index}"));
        format!("<place id='p{index}'/><transition id='t{index}'>{labels}</transition>{arcs}")
    };
    document(&[&marked("a", 1), &labels.iter().enumerate().map(runner).collect::<String>()])
}

fn winners(labels: &[String]) -> String {
    (0..labels.len()).map(|index| answer(race(labels), &format!("max tokens(p{index})"))).collect()
}

#[test]
fn a_file_is_judged_by_its_contents_and_not_by_its_type() {
    for kind in
        ["http://www.yasper.org/specs/epnml-1.1", "basicPNML.rng", "http://www.laas.fr/tina/tpn", "symmetricnet"]
    {
        assert_eq!(size(plain().replace("http://www.pnml.org/version-2009/grammar/ptnet", kind)), "6 6", "{kind}");
    }
}

#[test]
fn a_subprocess_takes_the_place_of_its_transition_at_any_depth() {
    let inner = format!(
        "<page id='left'><net><place id='ready'/><place id='half'/><place id='x'/><transition id='one'/>\
         <transition id='two'/>{}</net></page>",
        arcs("ready>one one>x x>two two>half")
    );
    let page = format!(
        "<page id='handle'><net>{}<place id='done'/><place id='half'/><transition id='left'/><transition id='join'/>{}{inner}\
         </net></page>",
        marked("ready", 1),
        arcs("ready>left left>half half>join half>join join>done")
    );
    let outer = format!(
        "{}<place id='done'/><transition id='handle'/><transition id='again'/>{}",
        marked("ready", 1),
        arcs("ready>handle handle>done done>again again>ready")
    );
    for text in [document(&[&outer, &page]), document(&[&page, &outer])] {
        assert_eq!(run(&text, "check", &["-p", "deadlock_free"]).records()[0]["trace"], "one two");
    }
    run(document(&[&outer, &page.replace("id='handle'", "id='other'")]), "check", &[]).exits(2).says("subprocess");
}

#[test]
fn pipes_immediate_transitions_go_first_by_priority() {
    let pipe =
        |timed, level| format!("<timed><value>{timed}</value></timed><priority><value>{level}</value></priority>");
    assert_eq!(winners(&[pipe(true, 9), pipe(false, 0), String::new()]), "011");
    assert_eq!(winners(&[pipe(true, 9), pipe(true, 1)]), "11");
    assert_eq!(winners(&[pipe(false, 2), pipe(false, 1), pipe(false, 2)]), "101");
    let levels = race(&[pipe(false, 3), pipe(false, 2), pipe(false, 1), pipe(true, 1)]);
    let without_the_highest = levels.replace("source='a' target='t0'", "source='p0' target='t0'");
    assert_eq!(answer(&without_the_highest, "always count(t2) + count(t3) == 0"), "holds");
    assert_eq!(answer(&without_the_highest, "possibly count(t1) == 1"), "holds");
    run(race(&[pipe(true, 1)]), "check", &[]).says("times and rates are ignored");
}

#[test]
fn proms_stochastic_priorities_are_obeyed() {
    let prom = |kind, level| {
        format!(
            "<toolspecific tool='StochasticPetriNet' version='0.2'><property key='distributionType'>{kind}</property>\
             <property key='priority'>{level}</property></toolspecific>"
        )
    };
    assert_eq!(winners(&[prom("IMMEDIATE", 1), prom("EXPONENTIAL", 0), String::new()]), "100");
    assert_eq!(winners(&[prom("NORMAL", 0), prom("EXPONENTIAL", 0), String::new()]), "111");
    let short = "<toolspecific tool='StochasticPetriNet' priority='2' distributionType='IMMEDIATE'/>".into();
    assert_eq!(winners(&[prom("IMMEDIATE", 1), short]), "01");
}

#[test]
fn pipes_and_yaspers_inhibitors_need_an_empty_place() {
    for (arc, most) in [
        ("source='busy' target='start'><type value='inhibitor'/><inscription><text>2</text></inscription>", "2"),
        (
            "source='busy' target='start'><type value='inhibitor'/><inscription><value>Default,2</value></inscription>",
            "1",
        ),
        (
            "source='busy' target='start'><type value='inhibitor'/><inscription><value>Default,0</value></inscription>",
            "1",
        ),
        ("source='start' target='busy'><type><text>inhibitor</text></type>", "1"),
    ] {
        let text = document(&[PLACES, TRANSITIONS, ARCS, &format!("<arc id='i' {arc}</arc>")]);
        assert_eq!(answer(text, "max tokens(busy)"), most, "{arc}");
    }
}

#[test]
fn a_reset_needs_no_token_and_comes_before_the_outputs() {
    for arc in [
        "source='busy' target='start'><arctype><text>reset</text></arctype>",
        "source='start' target='busy'><type><text>reset</text></type>",
        "source='busy' target='start' type='reset'>",
    ] {
        let text = document(&[PLACES, TRANSITIONS, ARCS, &format!("<arc id='r' {arc}</arc>")]);
        assert_eq!(answer(&text, "max tokens(busy)"), "1", "{arc}");
        assert_eq!(answer(&text, "max count(start)"), "2", "{arc}");
    }
}

#[test]
fn a_module_without_ports_is_its_net() {
    let module = |ports: &str, marking: &str| {
        let end = format!("</net><finalmarkings><marking>{marking}</marking></finalmarkings></module>");
        plain().replace("<pnml>", &format!("<!-- a--b --><pnml><module><ports>{ports}</ports>")).replace("</net>", &end)
    };
    assert_eq!(answer(module("", ""), "deadlock_free"), "violated");
    assert_eq!(answer(module("", "<place idref='done'><text>2</text></place>"), "deadlock_free"), "holds");
    run(module("<port id='p'><input id='in'/></port>", ""), "check", &[]).exits(2).says("ports");
}

const TAPAAL: &str = r#"<pnml>
    <shared-place name="pool" initialMarking="4" invariant="&lt; inf"/>
    <shared-transition name="sync" urgent="false"/><shared-transition name="unused" urgent="false"/>
    <constant name="PAIR" value="2"/>
    <net active="true" id="A" type="P/T net">
      <place id="pool" name="pool" initialMarking="4" invariant="&lt; inf"/><place id="p" name="p" initialMarking="0"/>
      <transition id="sync" name="sync" urgent="false" priority="0"/>
      <arc source="pool" target="sync" type="timed" inscription="[0,inf)" weight="PAIR"/>
      <arc source="sync" target="p" type="normal" inscription="1" weight="3"/>
    </net>
    <net active="true" id="B" type="P/T net">
      <place id="p" name="p" initialMarking="0"/><transition id="sync" name="sync" urgent="false" priority="1"/>
      <arc source="sync" target="p" type="normal" inscription="1"/>
      <arc source="p" target="sync" type="tapnInhibitor" inscription="[0,inf)" weight="5"/>
    </net>
    <net active="false" id="C" type="P/T net"><transition id="unused" name="unused" urgent="true"/></net>
    <feature isTimed="true" isGame="false"/></pnml>"#;

#[test]
fn tapaals_active_components_are_one_net() {
    assert_eq!(size(TAPAAL), "3 2");
    assert_eq!(answer(TAPAAL, "max tokens(A.p)"), "6");
    assert_eq!(answer(TAPAAL, "max tokens(B.p)"), "2");
    assert_eq!(answer(TAPAAL.replace("weight=\"5\"", "weight=\"1\""), "min tokens(pool)"), "2");
    assert_eq!(answer(TAPAAL.replace("\"true\" id=\"B\"", "\"false\" id=\"B\""), "max tokens(A.p) + tokens(p)"), "12");
}

#[test]
fn what_changes_behaviour_is_refused_by_name() {
    let on_transition = |label: &str| race(&[label.into(), label.replace('1', "2")]);
    let yasper = |more: &str| document(&[PLACES, more]).replace("www.pnml.org", "www.yasper.org");
    for (text, cause) in [
        (TAPAAL.replace("[0,inf)", "[1,3]"), "timed-arc"),
        (TAPAAL.replace("&lt; inf", "&lt;= 3"), "timed-arc"),
        (TAPAAL.replace("urgent=\"false\"", "urgent=\"true\""), "urgent"),
        (TAPAAL.replace("isGame=\"false\"", "isGame=\"true\""), "games"),
        (TAPAAL.replace("\"timed\"", "\"transport\""), "transport"),
        (on_transition("<type><text>XOR</text></type>"), "XOR"),
        (on_transition("<delay><interval><cn>1</cn><ci>infty</ci></interval></delay>"), "time Petri nets"),
        (on_transition("<toolspecific tool='x'><priority>1</priority></toolspecific>"), "priorities"),
        (on_transition("<guard>x</guard>"), "guards"),
        (yasper("<place id='s'><type><text>store</text></type></place>"), "store"),
        (yasper("<page id='s'><transition id='t'/></page>"), "subnets"),
        (document(&["<place id='p'><toolspecific tool='x'><capacity>1</capacity></toolspecific></place>"]), "capacity"),
        (document(&[PLACES, "<group><place id='p'/></group>"]), "cannot stand here"),
        (plain().replace("<text>2</text>", "<tokens>2</tokens>"), "<tokens>"),
        (plain().replace("<text>2</text>", "<value>#(P0)</value>"), "depend on the marking"),
    ] {
        run(text, "check", &[]).exits(2).says(cause).says("net.pnml:");
    }
}

#[test]
fn a_label_that_is_not_known_is_named() {
    run(race(&["<colour>red</colour>".into()]), "check", &[]).says("<colour> is not known");
    let any_time = "<delay><interval closure='closed-open'><cn>0</cn><ci>infty</ci></interval></delay>";
    assert_eq!(run(race(&[any_time.into()]), "check", &[]).stderr, "");
}
