//! Variables and channels.

use super::{expect_answers, expect_errors, load, model, options};

#[test]
fn all_reads_of_a_step_see_the_old_values() {
    expect_answers(
        "var A : 0..3 = 1 var B : 0..3 = 2 P = (s do {A = B} -> P). Q = (s do {B = A} -> Q).",
        "",
        &[("always A + B == 3", "holds"), ("max A", "2"), ("always A * B == 2 && A % 2 != B % 2", "holds")],
    );
    expect_answers(
        "range R = -1..1 var I : R var M[i:R][{a, b}] : R = -i
         P = (when (I < 1) next[t = I] do {I = t + 1, M[I]['a] = I} -> P).",
        "",
        &[
            ("finally M[-1]['a] == -1 && M[-1]['b] == 1", "holds"),
            ("always M[I]['a] == -I", "holds"),
            ("max count(next[0])", "1"),
        ],
    );
}

#[test]
fn a_faulty_step_fails_and_changes_nothing() {
    let common = "var X : 0..2 var Y : 0..2 var A[0..1] : 0..1";
    let cases = [
        ("P = (a do {X = X + 1, Y = X} -> P).", "X == 2 && Y == 1"),
        ("P = (a do {X = X + 1} -> when_ -> (when (!A[X]) b -> P)).", "X == 2"),
        ("P = (a do {A[X] = 1, X = (X + 1) % 3} -> P).", "X == 2"),
        ("P = (a[t = 1 / X] do {Y = 1} -> P).", "Y == 0"),
        ("P = (a do {X = 1} -> P). Q = (a do {X = 1 + X} -> Q).", "X == 1 && at(P, Q) == 0"),
    ];
    for (text, then) in cases {
        let after = format!("always ERROR -> {then}");
        expect_answers(&format!("{common} {text}"), "", &[("error_free", "violated"), (&after, "holds")]);
    }
    let guarded = "P = (when (X < 2 && !A[X]) a do {X = X + 1} -> P | when (X == 2 || A[X] || A[5 * X]) b -> P).";
    expect_answers(&format!("{common} {}", guarded.replace(" || A[5 * X]", "")), "", &[("error_free", "holds")]);
    expect_answers(&format!("{common} {guarded}"), "", &[("error_free", "violated")]);
}

#[test]
fn the_others_in_a_product_outlast_a_failure() {
    let text = "var X : 0..1 P = (a do {X = X + 1} -> P | boom -> ERROR). Q = (go -> B), B = (a -> Q).
        ||PAIR = (P || Q) >> {unused}. ||S = PAIR. ||T = copies(2) (P || Q).";
    expect_answers(text, "S", &[("always at(Q.Q, B) == 1", "holds"), ("always ERROR <-> at(P) == 0", "holds")]);
    expect_answers(text, "T", &[("always at(Q.Q, B) == 2", "holds"), ("min at(P)", "1")]);
}

#[test]
fn a_step_is_split_only_by_what_it_must_tell_apart() {
    let events = |step: &str| {
        let text = format!("var A[0..9] : 0..9 W = (w[i:0..9] do {{A[i] = (A[i] + 1) % 10}} -> W). P = ({step} -> P).");
        model(&text).model().network().events().len() - 10
    };
    assert_eq!(events("when (forall [i:0..9] A[i] < i + 1) a do {A[0] = 9 - A[0], A[1] = 0}"), 1);
    assert_eq!(events("when (exists [i:0..9] A[i] > 3) a"), 10);
    assert_eq!(events("when (forall [i:1..9] A[i] <= A[0]) a"), 10);
    assert_eq!(events("a do {A[0] = A[1] / 5}"), 2);
    assert_eq!(events("when (sum [i:0..9] A[i] > 40) a"), 1);
}

#[test]
fn wide_guards_and_long_ranges_take_linear_work() {
    let wide = "var F[0..199] : 0..1 T(I=0) = (w do {F[I] = 1} -> TRY),
        TRY = (when (forall [j:0..199] j == I || !F[j]) e -> T | when (exists [j:0..199] j != I && F[j]) f -> T).
        ||S = forall [i:0..199] p[i]:T(i).";
    assert_eq!(model(wide).model().network().events().len(), 600);
    let long = "const R = 10000 var X : 0..R P = (take[t = X] do {X = (X + 1) % R} -> P).";
    assert_eq!(model(long).model().network().events().len(), 10001);
}

#[test]
fn a_guard_with_many_cases_means_the_same() {
    expect_answers(
        "var A[0..3] : 0..5 P = (when (sum [j:0..3] A[j] < 11 && A[0] != A[1] + 3) up[i:0..3] do {A[i] = (A[i] + 1) % 6} -> P).",
        "",
        &[("max sum [j:0..3] A[j]", "11"), ("always A[0] == A[1] + 3 -> !enabled(up)", "holds")],
    );
}

#[test]
fn misused_variables_are_refused() {
    expect_errors(
        "var X : 0..3 var A[0..1] : 0..1 const K = 1 counter C",
        &[
            ("P = (a -> if X == 1 then P).", "read[t = X]"),
            ("P = L[X], L[i:0..3] = STOP.", "read[t = X]"),
            ("P = (a[A[0]] -> P).", "read[t = A[0]]"),
            ("P = (a do {Y = 1} -> P).", "var Y : 0..3"),
            ("P = (a do {K = 1} -> P).", "not a variable"),
            ("P = (a do {A = 1} -> P).", "has 1 index"),
            ("P = (a do {X = tokens(C)} -> P).", "has no bound"),
            ("P = (a do {X := 1} -> P).", "an update looks like"),
            ("P = (a do {X = 1; X = 2} -> P).", "separated by `,`"),
            ("P = (a do X = 1 -> P).", "in braces"),
            ("P = (a[t = 0..1] -> P).", "takes one value"),
            ("P = (when (tokens(X) > 0) a -> P).", "by its name alone"),
            ("property P = (when (X > 0) a -> P).", "cannot use variables"),
            ("P = (when (X > 0) a -> P | b -> P). ||T = P << {a}. ||S = T.", "to the target"),
            ("P = (a -> do {X = 1} -> P).", "no arrow between"),
            ("P = (a do {X = X ? 0 : 1} -> P).", "two branches"),
            ("P = (a do {X = true} -> P).", "1 for true"),
            ("P = STOP. ||S = (P || X).", "are global"),
            ("var Y, Z : 0..1", "of its own"),
            ("var Y = 3", "needs a range"),
            ("var Y : 3", "needs a range"),
            ("var Y : 0..1 = 2", "outside its range"),
            ("var Y[3] : 0..1", "Y[0..3-1]"),
            ("var X : 0..1", "defined twice"),
            ("var B[i:0..9] : 0..9 P = (a do {X = (sum [i:0..9] B[i]) % 4, B[X] = 9 - B[X]} -> P).", "limit"),
            ("var Y : 0..2000000000 P = (a do {Y = Y + 1} -> P).", "size limit"),
        ],
    );
}

#[test]
fn a_channel_has_one_state_for_each_of_its_contents() {
    let states = |channel: &str| {
        let text = format!("channel C {channel} put s get r S = (s[0..2] -> S). R = (r[0..5] -> R).");
        model(&text).explore(&options()).unwrap().states
    };
    assert_eq!(
        ["size 2", "size 2 lose l", "size 2 unordered", "size 8", "size 8 lose l"].map(states),
        [13, 13, 10, 9841, 9841]
    );
}

#[test]
fn short_and_long_channels_keep_the_order() {
    for size in [3, 30] {
        let text = |options: &str| {
            format!(
                "channel C size {size} put s get r {options} S = (s[0] -> s[1] -> s[2] -> END).
                 R = (r[m:0..3] -> GOT[m]), GOT[n:0..3] = (r[m:0..3] -> if m < n then ERROR else GOT[m]). idle R, GOT"
            )
        };
        let (ordered, all) = ("error_free", "finally count(r) == 3");
        expect_answers(
            &text(""),
            "",
            &[(ordered, "holds"), (all, "holds"), ("max tokens(C)", "3"), ("deadlock_free", "holds")],
        );
        let one_lost = "possibly count(l[1]) == 1 && count(r[0], r[2]) == 2";
        expect_answers(
            &text("lose l"),
            "",
            &[(ordered, "holds"), (all, "violated"), (one_lost, "holds"), ("max count(r[3])", "0")],
        );
        expect_answers(&text("unordered"), "", &[(ordered, "violated")]);
    }
}

#[test]
fn a_channel_is_renamed_and_hidden_like_a_process() {
    let common = "channel C size 1 put s get r lose l S = (s[1] -> s[2] -> STOP). R = (r[m:1..2] -> got[m] -> R).
        counter Lost up l";
    let systems = [
        "||T = (S || C || Lost) \\ {s}. ||SYS = (T || R).",
        "||T = (C || R) \\ {r}. ||SYS = (T || S || Lost).",
        "||SYS = (S / {x/s[1]} || C / {x/s[1]} || R || Lost).",
        "||SYS = (a:S || {a, b}::C || a:R || a:Lost) / {got/a.got, a.l/b.l}.",
    ];
    for system in systems {
        let all = "finally count(got) + tokens(Lost) == 2";
        expect_answers(&format!("{common} {system}"), "", &[(all, "holds"), ("max count(got[1])", "1")]);
    }
}

#[test]
fn misused_channels_are_refused() {
    expect_errors(
        "P = (s[1] -> r[1] -> P).",
        &[
            ("channel C put s get r", "no `size`"),
            ("channel C size any put s get r", "size any unordered"),
            ("channel C size 1 lossy put s", "lose drop"),
            ("Q = (r?m -> Q).", "part of the label"),
            ("channel C size 0 put s get r", "at least 1"),
            ("param N channel C size N put s get r", "is a parameter"),
            ("channel C size 1 put s get s", "another use"),
            ("channel C size 1 put s get r ||S = (P || C) / {s/r}.", "two different things"),
            ("channel C size 1 put s get r minimal ||M = (P || C). ||S = M.", "cannot hold the channel"),
            ("channel C size 1000000000 put s, t get r Q = (t[2] -> Q).", "size limit"),
        ],
    );
    let unread = load("channel C size 1 put s get r P = (s[1..2] -> r[1] -> P).").unwrap();
    assert!(unread.warnings()[0].message.contains("nobody can get the message `2`"));
}

#[test]
fn the_new_words_are_keywords_only_in_their_places() {
    let text = "const N = 1 P = (var -> param -> do -> on -> P | channel.size -> idle -> by -> reset -> assume -> P
            | when N [N].put -> P | get[at:0..1][at] -> P).
        check Fine = never var.idle
        Q = (var.idle -> Q).";
    assert_eq!(model(text).model().network().events().len(), 13);
}
