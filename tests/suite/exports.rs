//! `quipu export`.

use crate::support::{Scratch, quipu};

#[test]
fn the_same_input_gives_the_same_bytes() {
    for format in ["lp", "mps"] {
        let run =
            || quipu(&["export", "cases/philosophers.lts", "-p", "deadlock_free", "--format", format]).exits(0).stdout;
        assert_eq!(run(), run());
    }
}

#[test]
fn several_programs_need_a_directory() {
    let scratch = Scratch::with("m.lts", "P = (a -> P | b -> P).");
    let export = |output| scratch.quipu(&["export", "m.lts", "-p", "always count(a) == count(b)", "-o", output]);
    export("one.lp").exits(2).says("there are 2 programs");
    assert!(!scratch.path("one.lp").exists());
    export("all/").exits(0).prints("2-of-2.lp");
}

#[test]
fn a_number_that_solvers_would_round_is_refused() {
    let net = r#"<pnml><net id="n"><place id="p"><initialMarking><text>TOKENS</text></initialMarking></place>
        <transition id="t"/><arc id="a" source="p" target="t"/></net></pnml>"#;
    let export = |tokens: i64, format| {
        let property = format!("always count(t) != 1 || tokens(p) != {}", tokens - 1);
        let scratch = Scratch::with("big.pnml", net.replace("TOKENS", &tokens.to_string()));
        scratch.quipu(&["export", "big.pnml", "-p", &property, "--format", format])
    };
    for format in ["lp", "mps"] {
        export((1 << 53) + 1, format).exits(2).says("round numbers from 2^53 up");
        export((1 << 53) - 1, format).exits(0).prints("9007199254740991");
    }
}
