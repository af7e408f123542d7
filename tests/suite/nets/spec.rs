//! Coverability problems in mist's format.

use crate::support::Scratch;

const MUTEX: &str = "# any number of threads, and one lock
    vars idle busy lock
    rules idle >= 1, lock >= 1 -> idle' = idle - 1, busy' = busy + 1, lock' = lock - 1;
          busy >= 1 -> busy' = busy - 1, idle' = idle + 1, lock' = lock + 1;
    init idle >= 1, busy = 0, lock = 1
    target busy >= 2
    invariants busy = 1, idle = 7";

fn verdict(text: &str, more: &[&str]) -> String {
    let finished = Scratch::with("m.spec", text).quipu(&[&["check", "m.spec", "--format", "csv"], more].concat());
    let [row] = &finished.records()[..] else { panic!("{finished:?}") };
    format!("{} {}", row["check"], row["verdict"])
}

#[test]
fn the_one_default_check_covers_every_initial_marking() {
    assert_eq!(verdict(MUTEX, &[]), "safe holds");
    assert_eq!(verdict(&format!("\u{feff}{}", MUTEX.replace('\n', "\r\n")), &[]), "safe holds");
    assert_eq!(verdict(&MUTEX.replace(", lock = 1", ""), &[]), "safe violated");
    assert_eq!(verdict(&MUTEX.replace("lock = 1", "lock in [1, 2]"), &[]), "safe violated");
    assert_eq!(verdict(&MUTEX.replace("busy >= 2", "busy >= 2\nidle = 5, lock = 0"), &[]), "safe violated");
    assert_eq!(
        verdict(MUTEX, &["-p", "always count(r1) - count(r2) == tokens(busy)"]).rsplit(' ').next(),
        Some("holds")
    );
}

#[test]
fn its_certificate_verifies() {
    let scratch = Scratch::with("m.spec", MUTEX);
    scratch.quipu(&["check", "m.spec", "--engine", "flow", "--certificates", "p"]).exits(0);
    scratch.quipu(&["verify", "m.spec", "p/safe.json"]).exits(0);
    scratch.write("m.spec", MUTEX.replace("busy >= 2", "busy >= 1"));
    scratch.quipu(&["verify", "m.spec", "p/safe.json"]).exits(1);
}
