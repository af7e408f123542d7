//! What properties mean, case by case.

use itertools::Itertools;
use quipu::{Design, Diagnostic, Engine, Options, Questions, Selection, Value, Verdict};

use crate::support::Scratch;

/// The reachability engine's answer: `holds`, `violated`, `unknown` or a bound's value.
fn decide(text: &str, property: &str) -> Result<String, Diagnostic> {
    let mut options = Options::default();
    (options.engine, options.jobs) = (Engine::Reach, 1);
    let report = Design::parse("m", text, &Selection::default())?.check(&Questions::of([property]), &options)?;
    let answer = report.answer(property).expect("a property is named by its text");
    Ok(match (answer.verdict(), answer.value()) {
        (Verdict::Holds, Some(Value::Exact(number))) => number.to_string(),
        (Verdict::Holds, Some(Value::Unbounded)) => "unbounded".into(),
        (verdict, _) => format!("{verdict:?}").to_lowercase(),
    })
}

#[track_caller]
fn answer(text: &str, property: &str) -> String {
    decide(text, property).unwrap_or_else(|error| panic!("{error}"))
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
    let error = decide("P = (send -> P).", "always count(sned) == 0").unwrap_err();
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

#[test]
fn deeply_nested_equivalences_are_decided_in_every_logic() {
    let toggles = "P = (a -> Q), Q = (b -> P). ||S = (p[1..40]:P).";
    let parity = (2..=40).fold("at(p[1].Q) == 1".to_owned(), |inner, i| format!("({inner} <-> at(p[{i}].Q) == 1)"));
    for form in ["always", "ltl []", "ctl AG", "assert []"] {
        assert_eq!(answer(toggles, &format!("{form} {parity}")), "violated", "{form}");
    }
}

#[test]
fn deeply_nested_connectives_keep_their_truth_tables() {
    let toggles = "P = (a -> Q), Q = (b -> P). ||S = (p[0..3]:P).";
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        // Bit `s` of a table is the truth in the state whose processes at Q are the bits of `s`.
        let atom = |i: usize| (format!("at(p[{i}].Q)"), [0xAAAA_u16, 0xCCCC, 0xF0F0, 0xFF00][i]);
        let (mut text, mut table) = atom(0);
        for _ in 0..40 {
            let (other, its) = atom(random.usize(..4));
            (text, table) = match random.u8(..10) {
                0 => (format!("({text} && {other})"), table & its),
                1 => (format!("({other} || !{text})"), its | !table),
                2 => (format!("({text} -> {other})"), !table | its),
                3..6 => (format!("({other} <-> {text})"), !(table ^ its)),
                _ => (format!("({text} <-> {other})"), !(table ^ its)),
            };
        }
        let states = (0..16).filter(|state| table >> state & 1 == 1);
        let listed = states.map(|state| format!(" || sum [i:0..3] (1 << i) * at(p[i].Q) == {state}")).join("");
        assert_eq!(answer(toggles, &format!("always {text} <-> (false{listed})")), "holds", "{text}");
    }
}

#[test]
fn a_formula_that_doubles_through_temporal_operators_is_refused() {
    for step in ["X (# <-> a)", "(a R #)"] {
        let formula = (0..40).fold("b".to_owned(), |inner, _| step.replace('#', &inner));
        let error = decide(&single_run("ab"), &format!("ltl {formula}")).unwrap_err();
        assert!(error.message.contains("limit of 1000000 terms"), "{error}");
    }
}

#[test]
fn no_number_in_a_property_wraps() {
    let model = "const BIG = 65536 * 65536  const MORE = BIG + 1  range R = 0..BIG  P = (a -> P).";
    let refused = [
        ("", "a at most 65536 * 65536 times"),
        ("", "a at most 1 << 32 times"),
        ("", "a at most 3 << 30 times"),
        ("", "always count(a) <= BIG"),
        ("", "possibly count(a) == MORE"),
        ("", "always forall [i:R] count(a) >= i"),
        ("", "max sum [i:1..65536 * 65536] count(a)"),
        ("duration a = 65536 * 65536", "max time"),
        ("duration a = 0..BIG", "max time"),
    ];
    for (declaration, property) in refused {
        let error = decide(&format!("{model} {declaration}"), property).unwrap_err();
        assert!(error.message.contains("passes 32 bits"), "{property}: {error}");
    }
    assert_eq!(answer(&single_run("aa"), "max count(a) + 65536 * 65536"), "4294967298");
}

#[test]
fn a_sum_past_its_limits_is_refused() {
    let sums = [
        "2147483647 * count(a) + count(a)",
        "65536 * (65536 * count(a))",
        "count(a) + (1 << 61) * 8",
        "count(a) + (1 << 61) + (1 << 61)",
        "count(a) + ((1 << 61) | 1)",
        "2147483647 * time",
    ];
    for sum in sums {
        let error = decide(&single_run("a"), &format!("max {sum}")).unwrap_err();
        assert_eq!(error.message, "this number is too large", "{sum}");
    }
}

fn error(text: &str, property: &str) -> String {
    decide(text, property).unwrap_err().to_string()
}

#[test]
fn regular_expressions_see_a_run_through_their_events() {
    let cases = [
        ("abcb", "always matches a b* over {a, b}", "holds"),
        ("abcb", "always matches a b over {a, b}", "violated"),
        ("abc", "always matches a b b over {a, b}", "violated"),
        ("a*bc", "always matches a b+ a over {a, b}", "holds"),
        ("abc", "always matches (a | c)? any {b, c} over {a, b, c}", "holds"),
        ("abc", "never matches b c over {a, b, c}", "holds"),
        ("abc", "never matches b c over {b, c}", "violated"),
        ("abc", "never matches any* b c over {a, b, c}", "violated"),
        ("abc", "never matches b* over {a, b}", "violated"),
    ];
    for (word, property, expected) in cases {
        assert_eq!(answer(&single_run(word), property), expected, "{property} on {word}");
    }
    assert!(error(&single_run("ab"), "never matches a b over {a}").contains("`b` is not among the events"));
    let huge = format!("never matches any* a {}over {{a, b}}", "any ".repeat(30));
    assert!(error(&single_run("ab"), &huge).contains("limit of 10000 states"));
}

const LOCKED: &str = "P = (try -> W), W = (enter -> CS), CS = (leave -> P). L = (enter -> leave -> L).
                      ||S = (copies(3) P || L).";

#[test]
fn each_speaks_of_one_copy() {
    assert_eq!(answer(LOCKED, "try leads to enter"), "holds");
    assert_eq!(answer(LOCKED, "each P: try leads to enter"), "violated");
    assert_eq!(answer(LOCKED, "each P: try leads to enter assuming strong fairness"), "holds");
    assert_eq!((answer(LOCKED, "max at(W)"), answer(LOCKED, "each P: max at(W)")), ("3".into(), "1".into()));
    assert_eq!(answer(LOCKED, "each P: always matches (try enter leave)* over {try, enter, leave}"), "holds");
    // Termination is still that of all the copies.
    let pair = "P = (get -> END). ONE = (get -> END). ||S = (copies(2) P || ONE).";
    assert_eq!(answer(pair, "each P: possibly terminated"), "violated");
    assert!(error(LOCKED, "each Q: try leads to enter").contains("it has copies of `P`"));
    let two = "P = (a -> b -> P). ||S = (copies(2) x:P || copies(2) y:P).";
    assert!(error(two, "each P: x.a leads to x.b").contains("one group"));
    assert_eq!(answer(two, "each y:P: y.a alternates with y.b"), "holds");
}

#[test]
fn a_response_over_copies_warns_of_each() {
    let scratch = Scratch::with("m.lts", LOCKED);
    scratch.quipu(&["check", "m.lts", "-p", "try leads to enter"]).exits(0).says("each P:");
    assert_eq!(scratch.quipu(&["check", "m.lts", "-p", "each P: enter leads to leave"]).exits(0).stderr, "");
}

#[test]
fn a_family_has_a_check_and_a_certificate_for_each_value() {
    let scratch = Scratch::with("m.lts", "P = (a[1] -> a[2] -> a[3] -> STOP).");
    scratch.write("f.checks", "check Few[i:1..3] = always count(a) <= i + 1\ncheck Other = possibly count(a) == 1");
    let arguments = ["check", "m.lts", "f.checks", "--only", "Few", "--format", "csv", "--certificates", "p"];
    let rows = scratch.quipu(&arguments).exits(1).records();
    let rows = rows.iter().map(|row| format!("{} {}", row["check"], row["verdict"])).collect_vec();
    assert_eq!(rows, ["Few.1 violated", "Few.2 holds", "Few.3 holds"]);
    scratch.shell("quipu verify m.lts p/Few*2.json").exits(0).prints("(i = 2)");
}

#[test]
fn a_lemma_is_reported_and_a_false_one_proves_nothing() {
    let model = "P = (a -> Q), Q = (b -> P). lemma Never = always at(Q) == 0 check NoB = always count(b) == 0";
    let report =
        Design::parse("m", model, &Selection::default()).unwrap().check(&<_>::default(), &<_>::default()).unwrap();
    assert_eq!(["Never", "NoB"].map(|name| report.answer(name).unwrap().verdict()), [Verdict::Violated; 2]);
    let error = Design::parse("m", "P = (a -> P). lemma L = a leads to a", &Selection::default()).err().unwrap();
    assert!(error.to_string().contains("a lemma is an invariant"));
}

#[test]
fn ef_must_hold_for_every_number_of_copies() {
    let model = "P = (go -> DONE), DONE = (stay -> DONE). ||S = (copies(any) P).";
    assert_eq!(answer(model, "possibly count(go) >= 2"), "holds");
    assert_eq!(answer(model, "ctl EF count(go) >= 2"), "violated");
    assert_eq!(answer(model, "ctl EF at(DONE) >= 2"), "violated");
}

#[test]
fn a_group_without_members_takes_no_step() {
    let scratch = Scratch::with("m.lts", "param N P = (a -> P). ||S = (copies(N) P).");
    let found = scratch.quipu(&["check", "m.lts", "-p", "min at(P)", "--engine", "reach", "--timeout", "0.5"]);
    assert!(!found.stdout.contains("failed") && found.stderr.is_empty(), "{found:?}");
    scratch.quipu(&["check", "m.lts", "-p", "deadlock_free"]).exits(1).prints("N = 0");
}

#[test]
fn a_run_that_generalises_proves_ef_for_every_number_of_copies() {
    let model = "P = (go -> DONE), DONE = (stay -> DONE). ||S = (copies(any) P).";
    assert_eq!(answer(model, "ctl EF at(P.P) == 0"), "holds");
}
