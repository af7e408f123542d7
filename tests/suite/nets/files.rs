//! PNML as different tools save it.

use crate::support::{Finished, Scratch};

/// Two jobs, each started and then finished.
pub const PLACES: &str = r#"<place id="idle"><initialMarking><text>2</text></initialMarking></place>
    <place id="busy"/><place id="done"/>"#;
pub const TRANSITIONS: &str = r#"<transition id="start"/><transition id="finish"/>"#;
pub const ARCS: &str = r#"<arc id="a" source="idle" target="start"/><arc id="b" source="start" target="busy"/>
    <arc id="c" source="busy" target="finish"/><arc id="d" source="finish" target="done"/>"#;

pub fn document(parts: &[&str]) -> String {
    let kind = "http://www.pnml.org/version-2009/grammar/ptnet";
    format!("<?xml version=\"1.0\"?>\n<pnml><net id=\"jobs\" type=\"{kind}\">\n{}\n</net></pnml>", parts.join("\n"))
}

pub fn plain() -> String {
    document(&["<page id=\"top\">", PLACES, TRANSITIONS, ARCS, "</page>"])
}

pub fn run(bytes: impl AsRef<[u8]>, command: &str, more: &[&str]) -> Finished {
    Scratch::with("net.pnml", bytes).quipu(&[&[command, "net.pnml", "--format", "csv"], more].concat())
}

/// States and transitions.
pub fn size(bytes: impl AsRef<[u8]>) -> String {
    let row = run(bytes, "explore", &[]).records().remove(0);
    format!("{} {}", row["states"], row["transitions"])
}

/// The value of a bound, or else the verdict.
pub fn answer(bytes: impl AsRef<[u8]>, property: &str) -> String {
    let finished = run(bytes, "check", &["-p", property]);
    let row = finished.records().pop().unwrap_or_else(|| panic!("{}", finished.stderr));
    row[if row["value"].is_empty() { "verdict" } else { "value" }].clone()
}

#[test]
fn the_layout_of_a_file_makes_no_difference() {
    let through_references = ARCS.replace("\"busy\"", "\"far\"").replace("\"finish\"", "\"end\"");
    let references = r#"<referencePlace id="far" ref="near"/><referencePlace id="near" ref="busy"/>
        <referenceTransition id="end" ref="finish"/>"#;
    let decoration = r#"<toolspecific tool="x" version="1"><place id="ghost"/></toolspecific><graphics/><!-- note -->"#;
    for text in [
        plain(),
        document(&[PLACES, TRANSITIONS, ARCS]),
        document(&[ARCS, TRANSITIONS, PLACES]),
        document(&[
            "<page id='p'>",
            PLACES,
            "<page id='q'>",
            references,
            &through_references,
            "</page></page><page id='r'>",
            TRANSITIONS,
            "</page>",
        ]),
        document(&[decoration, PLACES, TRANSITIONS, ARCS]),
        plain()
            .replace("<text>2</text>", "<value>Default,2</value>")
            .replace("http://www.pnml.org/version-2009/grammar/ptnet", "P/T net"),
        plain().replace("<text>2</text>", "<text>\n  2\n</text>").replace('\n', "\r\n"),
        plain().replace("<pnml>", "<pnml xmlns=\"http://www.pnml.org/version-2009/grammar/pnml\">"),
    ] {
        assert_eq!(size(&text), "6 6", "{text}");
    }
}

#[test]
fn the_encoding_makes_no_difference() {
    let named = |encoding: &str| {
        let text = plain().replace("<place id=\"done\"/>", "<place id=\"done\"><name><text>prêt</text></name></place>");
        text.replace("?>", &format!(" encoding=\"{encoding}\"?>"))
    };
    let latin: Vec<u8> = named("ISO-8859-1").chars().map(|letter| letter as u8).collect();
    let wide = format!("\u{feff}{}", named("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin, wide, format!("\u{feff}{}", named("UTF-8")).into_bytes()] {
        assert_eq!(answer(bytes, "max tokens(\"prêt\")"), "2");
    }
}

#[test]
fn a_node_answers_to_its_name_and_to_its_id() {
    let text = plain().replace(
        "<transition id=\"start\"/>",
        "<transition id=\"start\"><name><text>begin work</text></name></transition>",
    );
    for label in ["start", "\"begin work\"", "begin_work"] {
        assert_eq!(answer(&text, &format!("max count({label})")), "2");
    }
    assert_eq!(run(&text, "check", &["-p", "possibly tokens(busy) == 1"]).records()[0]["trace"], "begin_work");
}

#[test]
fn parallel_arcs_add_up() {
    let second = r#"<arc id="e" source="finish" target="done"><inscription><text>2</text></inscription></arc>"#;
    assert_eq!(answer(document(&[PLACES, TRANSITIONS, ARCS, second]), "max tokens(done)"), "6");
}

#[test]
fn inhibitor_arcs_are_obeyed_in_each_spelling() {
    for arc in [
        r#"<arc id="i" source="busy" target="start" type="inhibitor"/>"#,
        r#"<arc id="i" source="busy" target="start"><type value="inhibitor"/></arc>"#,
        r#"<arc id="i" source="busy" target="start"><arctype><text>inhibitor</text></arctype></arc>"#,
    ] {
        assert_eq!(answer(document(&[PLACES, TRANSITIONS, ARCS, arc]), "max tokens(busy)"), "1", "{arc}");
    }
}

#[test]
fn a_final_marking_is_proper_termination() {
    let ending = |tokens: u32| {
        let marking = format!(
            "<finalmarkings><marking><place idref=\"done\"><text>{tokens}</text></place></marking></finalmarkings>"
        );
        document(&[PLACES, TRANSITIONS, ARCS, &marking])
    };
    assert_eq!(answer(ending(2), "deadlock_free"), "holds");
    assert_eq!(answer(ending(1), "deadlock_free"), "violated");
    assert_eq!(answer(plain(), "deadlock_free"), "violated");
}

#[test]
fn markings_may_pass_32_bits() {
    let text = plain().replace(">2<", ">5000000000<");
    assert_eq!(answer(&text, "max tokens(done)"), "5000000000");
    assert_eq!(answer(&text, "deadlock_free"), "violated");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let with = |extra: &str| document(&[PLACES, TRANSITIONS, ARCS, extra]);
    for (text, cause) in [
        (with(r#"<arc id="r" source="busy" target="start" type="transport"/>"#), "transport"),
        (with(r#"<place id="x"><hlinitialMarking/></place>"#), "no <structure>"),
        (plain().replace("<text>2</text>", "<value>Default,2,Red,1</value>"), "coloured nets"),
        (with(r#"<arc id="x" source="busy" target="idle"/>"#), "joins two places"),
        (with(r#"<arc id="x" source="bussy" target="start"/>"#), "`busy`"),
        (with(r#"<place id="busy"/>"#), "used twice"),
        (with(r#"<referencePlace id="x" ref="y"/><referencePlace id="y" ref="x"/>"#), "leads back to itself"),
        (plain().replace(">2<", ">-2<"), "negative"),
        (plain().replace(">2<", ">99999999999999999999<"), "limit"),
        (with(&"<page>".repeat(200_000)), "nested"),
        (plain()[..plain().len() - 7].into(), "ends inside"),
        (String::new(), "no XML element"),
    ] {
        run(text, "check", &[]).exits(2).says(cause).says("net.pnml:");
    }
}

#[test]
fn no_external_entity_is_read() {
    let scratch = Scratch::with("two.txt", "2");
    let text = plain().replace("<pnml>", "<!DOCTYPE pnml [<!ENTITY two SYSTEM \"two.txt\">]><pnml>");
    scratch.write("net.pnml", text.replace(">2<", ">&two;<"));
    scratch.quipu(&["check", "net.pnml"]).exits(2).says("entity");
}
