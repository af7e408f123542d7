//! Coverability problems in mist's format.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;

use super::global::agree;
use super::random::seeded;
use super::reference::Graph;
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

/// A variable, its least value, and how many more it may have.
type Test = (usize, i64, Option<i64>);
/// For each variable that changes: those that are added up, and a constant.
type Updates = Vec<Option<(Vec<usize>, i64)>>;

fn spelled(tests: &[Test]) -> String {
    let test = |&(variable, least, more): &Test| match more {
        None => format!("x{variable} >= {least}"),
        Some(0) => format!("x{variable} = {least}"),
        Some(more) => format!("x{variable} in [{least}, {}]", least + more),
    };
    tests.iter().map(test).join(", ")
}

fn passes(tests: &[Test], marking: &[i64]) -> bool {
    tests.iter().all(|&(variable, least, more)| (least..=least + more.unwrap_or(1 << 40)).contains(&marking[variable]))
}

fn tests() -> impl Strategy<Value = Vec<Test>> {
    vec((0..3usize, 0..3i64, prop::option::weighted(0.3, 0..2i64)), 1..3)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn random_problems_agree_with_the_reference(
        rules in vec((tests(), vec(prop::option::of((vec(0..3usize, 0..3), -2..2i64)), 3)), 1..4),
        initial in vec((0..3i64, 0..2i64), 3),
        targets in vec(tests(), 1..3),
    ) {
        let fire = |(guard, updates): &(Vec<Test>, Updates), old: &[i64]| {
            let value = |(own, update): (&i64, &Option<(Vec<usize>, i64)>)| match update {
                Some((sources, constant)) => sources.iter().map(|&source| old[source]).sum::<i64>() + constant,
                None => *own,
            };
            let new = old.iter().zip(updates).map(value).collect_vec();
            (passes(guard, old) && new.iter().all(|&value| value >= 0)).then_some(new)
        };
        let is_small = |marking: &[i64]| marking.iter().all(|&value| value < 1 << 30);
        let successors = |old: &[i64]| rules.iter().filter(|_| is_small(old)).filter_map(|rule| fire(rule, old)).enumerate().collect();
        let starts = initial.iter().map(|&(least, more)| least..=least + more).multi_cartesian_product();
        let graphs: Option<Vec<_>> = starts.map(|start| Graph::new(start, successors)).collect();
        let markings = graphs.map(|graphs| graphs.into_iter().flat_map(|graph| graph.markings).collect_vec());
        if let Some(markings) = markings.filter(|markings| markings.iter().all(|marking| is_small(marking))) {
            let update = |(variable, update): (usize, &Option<(Vec<usize>, i64)>)| {
                let (sources, constant) = update.as_ref()?;
                Some(format!("x{variable}' = {}0 {constant:+}", sources.iter().map(|source| format!("x{source} + ")).join("")))
            };
            let rule = |(guard, updates): &(Vec<Test>, Updates)| {
                format!("{} -> {};", spelled(guard), updates.iter().enumerate().filter_map(update).join(", "))
            };
            let initial = initial.iter().enumerate().map(|(variable, &(least, more))| (variable, least, Some(more))).collect_vec();
            let (rules, target) = (rules.iter().map(rule).join("\n"), targets.iter().map(|tests| spelled(tests)).join("\n"));
            let text = format!("vars x0 x1 x2 rules {rules} init {} target {target}", spelled(&initial));
            agree(&text, &[("safe", !markings.iter().any(|marking| targets.iter().any(|tests| passes(tests, marking))))]);
        }
    }
}
