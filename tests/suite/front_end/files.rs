//! Files as people save them, and files that are past all reason.

use itertools::Itertools;
use proptest::prelude::*;

use super::load;
use crate::random::{mutations, seeded};
use crate::support::{Scratch, project};

const CLEAN: &str = "// caf\u{e9}\nP = (a -> b -> P). // x\ncheck Lead = always count(a) <= count(b)\n";

#[test]
fn the_way_that_a_file_is_saved_makes_no_difference() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect();
    let files: [(&str, Vec<u8>); 8] = [
        ("clean.lts", CLEAN.into()),
        ("with a space.LTS", CLEAN.into()),
        ("mark.fsp", format!("\u{feff}{CLEAN}").into()),
        ("little.lts", utf16(u16::to_le_bytes)),
        ("big.lts", utf16(u16::to_be_bytes)),
        ("latin.lts", CLEAN.chars().map(|letter| letter as u8).collect()),
        ("crlf.lts", CLEAN.replace('\n', "\r\n").into()),
        ("cr.lts", CLEAN.replace('\n', "\r").into()),
    ];
    for (name, bytes) in files {
        let rows = Scratch::with(name, bytes).quipu(&["check", name, "--format", "csv"]).exits(1).records();
        let answers = rows.iter().map(|row| format!("{} {} {}", row["check"], row["verdict"], row["trace"])).join("; ");
        assert_eq!(answers, "deadlock_free holds ; error_free holds ; Lead violated a", "{name}");
    }
}

#[test]
fn input_past_all_reason_gets_a_located_error_under_a_memory_cap() {
    let nested = |inner: &str| format!("{}{inner}{}", "(".repeat(200_000), ")".repeat(200_000));
    let files = [
        (String::new(), "no process"),
        ("const N = 1 / 0\nP = (a[N] -> P).".into(), "zero"),
        ("P = (a -> P).\n||S(N=1) = (P || S(N+1)).".into(), "S"),
        ("P = (a -> P).\n||S = (P || S).".into(), "S"),
        ("P = (a -> END).\nQ = P; Q; END.".into(), "Q"),
        (format!("const N = {}\nP = STOP.", nested("1")), "nested"),
        (format!("P = STOP.\ncheck C = always {}", nested("1")), "nested"),
        (format!("P = STOP.\ncheck C = always {}1", "!".repeat(200_000)), "nested"),
        ("P = (a[0..2000000000] -> P).".into(), "4000000"),
        ("P = C[0], C[i:0..2000000000] = (a -> C[i+1]).".into(), "4000000"),
        ("P = (a -> P).\n||S = forall [i:0..2000000000] p[i]:P.".into(), "4000000"),
        ("P = (a[0..9999][0..9999] -> P).".into(), "4000000"),
        ("P = (a[i:0..999] -> b[j:0..999] -> c[k:0..999] -> P).".into(), "size limit"),
    ];
    for (text, cause) in files {
        let finished =
            Scratch::with("m.lts", &text).shell("ulimit -v 1000000; quipu check m.lts").exits(2).says("m.lts:");
        assert!(finished.stderr.replace(',', "").contains(cause), "{text:.60}: {}", finished.stderr);
    }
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
    ];
    for (text, warning) in cases {
        let warnings = super::model(text).warnings().iter().join("\n");
        assert_eq!(warnings.matches(warning).count().min(1), 1, "{text}: {warnings}");
    }
    assert_eq!(
        super::model("P = (a -> P), U = (b -> V).").warnings().iter().filter(|one| one.message.contains("`V`")).count(),
        0
    );
}

fn damaged_cases() -> impl Strategy<Value = Vec<u8>> {
    let names = ["dispatcher", "elevator", "lift", "mutex", "worker_pool", "gas_station", "readers_writers_counters"];
    let read = |name| std::fs::read_to_string(project(&format!("cases/{name}"))).unwrap();
    let ring = read("token_ring.lts".into()) + &read("token_ring.checks".into());
    let texts = names.into_iter().map(|name| read(format!("{name}.lts"))).chain([ring]);
    let code = texts.map(|text| text.lines().filter(|line| !line.starts_with("//")).join("\n"));
    proptest::sample::select(code.collect_vec()).prop_flat_map(mutations)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_model_is_read_or_gets_a_located_error(bytes in damaged_cases()) {
        let read = load(&String::from_utf8_lossy(&bytes)).and_then(|model| model.checks(&[], &[]));
        prop_assert!(read.as_ref().err().is_none_or(|error| error.span.is_some()), "{:?}", read.err());
    }
}
