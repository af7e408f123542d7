//! Errors and warnings.

use itertools::Itertools;
use proptest::prelude::*;

use super::{expect_errors, load, model};
use crate::Questions;
use crate::testing::random::{mutations, seeded};

#[test]
fn counters_and_copies_do_not_wrap() {
    expect_errors(
        "P = (a -> P).",
        &[
            ("counter C = 4*1024*1024*1024 down a", "32 bits"),
            ("counter C max 1 << 32 up a", "32 bits"),
            ("const K = 65536 * 65536 counter C = K down a", "32 bits"),
            ("counter C(K=1) = K down a ||S = (P || C(65536 * 65536)).", "32 bits"),
            ("||T(M=1) = copies(M + 1) P. ||S(L=65536 * 65536) = T(L).", "32 bits"),
        ],
    );
}

#[test]
fn the_dialect_of_mtsa_is_named() {
    expect_errors(
        "",
        &[("P = (a -> P). fluent F = <a, b>\nltl_property Q = []!F", "MTSA"), ("P = (a? -> P).", "maybe-transitions")],
    );
}

#[test]
fn a_syntax_error_has_its_line_and_a_hint_in_the_users_words() {
    let message = load("P = (a -> b -> P)\nQ = (c -> Q).").err().unwrap().to_string();
    assert!(
        message.contains("m:2:1") && message.contains("Q = (c -> Q).") && message.contains("with `.`"),
        "{message}"
    );
}

#[test]
fn likely_slips_get_a_warning() {
    let cases = [
        ("P = (open -> P). property Q = (opne -> Q).", "only the property `Q` mentions `opne`"),
        ("P = (acquire -> P). Q = (aquire -> Q).", "but another process has"),
        ("P = (a -> P | b -> P). Q = (a -> Q) + {b}.", "`b` can never happen"),
        ("P = C[0], C[i:0..1] = (up -> C[i+1]).", "C[2]"),
        (
            "channel C size 1 put s get r P = (s -> P). Q = (r -> Q). ||S = (P || Q).",
            "no composition has the channel `C`",
        ),
    ];
    for (text, warning) in cases {
        let warnings = model(text).warnings().iter().join("\n");
        assert_eq!(warnings.matches(warning).count().min(1), 1, "{text}: {warnings}");
    }
    assert_eq!(
        model("P = (a -> P), U = (b -> V).").warnings().iter().filter(|one| one.message.contains("`V`")).count(),
        0
    );
}

fn damaged_cases() -> impl Strategy<Value = Vec<u8>> {
    let names = ["dispatcher", "elevator", "lift", "mutex", "worker_pool", "gas_station", "readers_writers_counters"];
    let read = |name| std::fs::read_to_string(format!("{}/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let ring = read("token_ring.lts".into()) + &read("token_ring.checks".into());
    let texts = names.into_iter().map(|name| read(format!("{name}.lts"))).chain([ring]);
    let code = texts.map(|text| text.lines().filter(|line| !line.starts_with("//")).join("\n"));
    proptest::sample::select(code.collect_vec()).prop_flat_map(mutations)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_model_is_read_or_gets_a_located_error(bytes in damaged_cases()) {
        let read = load(&String::from_utf8_lossy(&bytes)).and_then(|model| model.checks(&Questions::default()));
        prop_assert!(read.as_ref().err().is_none_or(|error| error.span.is_some()), "{:?}", read.err());
    }
}
