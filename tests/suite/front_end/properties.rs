//! What properties mean, case by case.

use itertools::Itertools;

use super::{answers, model};
use crate::support::Scratch;

fn answer(text: &str, property: &str) -> String {
    answers(model(text).checks(&[], &[property.into()]).unwrap_or_else(|error| panic!("{error}"))).remove(0)
}

/// A process with one run, of one event for each letter. What follows a `*` is repeated for ever.
fn single_run(word: &str) -> String {
    let (stem, cycle) = word.split_once('*').unwrap_or((word, ""));
    let then = |letters: &str, next: &str| match letters {
        "" => next.to_owned(),
        _ => format!("({} -> {next})", letters.chars().join(" -> ")),
    };
    let rest = if cycle.is_empty() { "STOP".into() } else { then(cycle, "REST") };
    format!("P = {}, REST = {rest} + {{a, b, q, r}}. duration a = 2..5 duration b = 1", then(stem, "REST"))
}

#[test]
fn each_form_holds_of_some_runs_and_not_of_others() {
    let cases = [
        ("never a", "b *b", "ba"),
        ("never a before r", "a ra", "ar"),
        ("never a until r", "ra", "a ar"),
        ("never a after q", "a aq", "qa qra"),
        ("never a between q and r", "qa qra aqr", "qar qrqar"),
        ("never a after q until r", "qra aq", "qa qrqa"),
        ("eventually a", "ba *ba", "b *b"),
        ("eventually a before r", "b ar", "r ra"),
        ("eventually a after q", "b qa qaq", "q aq q*b"),
        ("eventually a between q and r", "q qar", "qr qarqr"),
        ("a at most 2 times", "aba", "aaa *a"),
        ("a at most 1 times between q and r", "qarqar qaa", "qaar"),
        ("a precedes b", "a abb r", "b ba"),
        ("a precedes b after q", "b qab", "aqb"),
        ("a leads to b", "r aab *ab", "a aba a*r"),
        ("a leads to b after q until r", "a qabr qra", "qa qarb"),
        ("a alternates with b", "a aba *ab", "b aab abb"),
        ("infinitely often a", "*ba", "aaa a*b"),
        ("never a then b without r", "arb ba", "ab arab"),
        ("never q then r where count(a) >= 2", "aqar", "qaar qarar"),
        ("never a then end without b", "ab *a", "a aba"),
        ("never a then forever without b", "a *ab", "a*r"),
        ("never forever a", "a*b", "*ba"),
        ("from q to r always count(a) <= 1", "aaqaraa", "qaa qaqa"),
        ("finally count(a) == count(b)", "aabb *a", "aba"),
        ("possibly count(a) == 2 && enabled(b)", "aab", "aba aaab"),
        ("always count(b) >= 1 -> count(a) >= 1", "ab", "ba"),
        ("ltl X (a U b)", "b aab", "*a arb"),
        ("assert a", "ab", "ba"),
        ("ctl AF deadlock", "ab", "*a"),
    ];
    for (property, good, bad) in cases {
        for (words, verdict) in [(good, "holds"), (bad, "violated")] {
            for word in words.split(' ') {
                assert_eq!(answer(&single_run(word), property), verdict, "`{property}` of {word}");
            }
        }
    }
}

#[test]
fn bounds_are_tight() {
    let cases = [
        ("max count(a) - count(b)", "aabab", "2"),
        ("min count(a) - count(b)", "bba", "-2"),
        ("max count(a)", "*ab", "unbounded"),
        ("max count(a) from q to r", "aaqarqaa", "2"),
        ("min count(a) from q to r", "qaarqarq", "1"),
        ("max time from q to r", "qabr", "6"),
        ("min time from q to r", "qabr", "3"),
    ];
    for (bound, word, value) in cases {
        assert_eq!(answer(&single_run(word), bound), value, "`{bound}` of {word}");
    }
}

#[test]
fn a_label_that_matches_nothing_is_an_error_with_a_suggestion() {
    let error = model("P = (send -> P).").checks(&[], &["always count(sned) == 0".into()]).unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("did you mean `send`?"));
}

#[test]
fn only_a_check_whose_opening_never_happens_is_called_vacuous() {
    let scratch = Scratch::with("m.lts", single_run("ab"));
    scratch.quipu(&["check", "m.lts", "-p", "q leads to r"]).exits(0).says("vacuously: `q` can never happen");
    assert_eq!(scratch.quipu(&["check", "m.lts", "-p", "a leads to b"]).exits(0).stderr, "");
}

#[test]
fn a_bound_that_takes_ever_more_copies_says_so() {
    let scratch = Scratch::with("m.lts", "JOB = (a -> END). ||S = copies(any) JOB.");
    scratch.quipu(&["check", "m.lts", "-p", "max count(a)"]).prints("unbounded").prints("more for each further round");
}
