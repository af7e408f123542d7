//! Files as people save them, and files that are past all reason.

use itertools::Itertools;

use crate::support::Scratch;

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
