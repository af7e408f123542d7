//! Parameters, guards on counts, counters, reactions and idle states.

use super::{expect_answers, expect_errors, load_with, options};

#[test]
fn a_guard_sees_the_state_before_the_step() {
    expect_answers(
        "P = (when (at(CS) < 2 && tokens(C) + at(P) >= 2) enter -> CS), CS = (leave -> P).
         counter C up enter down leave ||S = (copies(5) P || C).",
        "",
        &[("max at(CS)", "2"), ("deadlock_free", "holds")],
    );
    expect_answers(
        "P(I=0) = (when (forall [j:0..2] j == I || at(p[j].IN) == 0) enter -> IN), IN = OUT, OUT = (leave -> P | skip -> OUT).
         ||S = forall [i:0..2] p[i]:P(i).",
        "",
        &[("max at(IN)", "1"), ("max at(OUT)", "3")],
    );
}

#[test]
fn what_is_left_of_a_guard_keeps_its_action_in_the_alphabet() {
    let text = "param N const K = 0 P = (when (N > 1) a -> P | when (K > 0 && N > 1) b -> P). Q = (a -> Q | b -> Q).";
    expect_answers(text, "N=1", &[("max count(a)", "0"), ("max count(b)", "unbounded")]);
    expect_answers(text, "N=2", &[("max count(a)", "unbounded")]);
    expect_answers(text, "", &[("possibly count(a) > 0", "holds"), ("always count(a) == 0", "violated")]);
}

#[test]
fn counters_have_weights_and_resets() {
    let text = "param M assume M >= 3 P = (a.x -> P | a.y -> P | d -> P | r -> P | s -> P).
        counter C = 3 max M up a by 4 up a.y by 2 down d by 5 reset r, s up s";
    expect_answers(
        text,
        "M=8",
        &[
            ("max tokens(C)", "8"),
            ("always enabled(d) <-> tokens(C) >= 5", "holds"),
            ("always enabled(a.x) <-> tokens(C) <= 4", "holds"),
        ],
    );
    expect_answers(text, "M=4", &[("max tokens(C) from r to s", "4"), ("max count(d)", "0")]);
    expect_answers(
        text,
        "",
        &[("always enabled(a.x) || count(r) > 0", "violated"), ("possibly tokens(C) == 9 && M == 9", "holds")],
    );
}

#[test]
fn a_target_without_parameters_has_none() {
    let text = "param N assume N >= 1 && N <= 3 P = (a -> P). ||S = copies(N) P.";
    assert_eq!(load_with(text, "P").unwrap().explore(&options()).unwrap().states, 1);
    expect_answers(text, "P", &[("always N < 3", "violated")]);
}

#[test]
fn misused_parameters_are_refused() {
    expect_errors(
        "param N, T assume N > T P = (a -> P).",
        &[
            ("range R = 0..N", "const N = 3"),
            ("Q = (a[N] -> Q).", "is a parameter"),
            ("Q = (a -> if N > 1 then Q).", "is a parameter"),
            ("Q = (when (N * T > 1) a -> Q).", "only by a constant"),
            ("Q = (when (at(Q) > N / 2) a -> Q).", "multiply the other side"),
            ("Q = (when (count(a) > 1) a -> Q).", "counter C up a"),
            ("Q = (when (at(NOWHERE) > 1) a -> Q).", "no local state"),
            ("Q = (a -> if at(Q) > 0 then Q).", "only in a guard"),
            ("||S = copies(T - N) P.", "negative with N = 1, T = 0"),
            ("||S = copies(at(P)) P.", "only constants and parameters"),
            ("counter C = T - 1", "add `T - 1 >= 0`"),
            ("counter C = N max T", "above its `max`"),
            ("counter C up a by N", "is a parameter"),
            ("counter C up a by 2 up a", "another amount"),
            ("counter C reset a by 2", "only `up` and `down`"),
            ("param K assume 2 * K == 2 * N + 1", "no values satisfy"),
            ("param K = 3", "has no value"),
            ("const N = 3", "defined twice"),
        ],
    );
    let text = "param N, T assume N > 3 * T P = STOP. ||S = copies(N - T) P.";
    for (given, wanted) in [("N=3 T=1", "break"), ("N=0", "break"), ("T=-1", "from 0 up")] {
        assert!(load_with(text, given).err().unwrap().message.contains(wanted), "{given}");
    }
}

#[test]
fn all_but_the_mover_react() {
    let cache = "C = (take[i:0..1] -> OWN[i]), OWN[i:0..1] = (on take -> C | take[i] -> OWN[i]).";
    expect_answers(
        &format!("{cache} ||S = copies(3) C."),
        "",
        &[("max at(OWN)", "1"), ("always at(OWN, C) == 3", "holds")],
    );
    let watcher = "P = (a[1] -> b -> P). W = (on a -> SEEN), SEEN = (on b -> W | on never -> ERROR).";
    for system in [
        "(P || W)",
        "(P || W) / {x/a[1]}",
        "(P || W) \\ {a[1]}",
        "(P || copies(2) W)",
        "(P || W) << {b}",
        "(P || W) << {b} \\ {a}",
        "(P || copies(2) (W || W))",
    ] {
        let text = format!("{} ||T = {system}. ||S = T.", watcher.replace(" | on never -> ERROR", ""));
        expect_answers(&text, "", &[("always enabled(b) <-> at(SEEN) >= 1", "holds"), ("deadlock_free", "holds")]);
    }
    expect_answers(watcher, "", &[("error_free", "holds")]);
    expect_answers("P = (on[1] -> on -> on.off -> P).", "", &[("max count(on)", "unbounded")]);
}

#[test]
fn misused_reactions_are_refused() {
    expect_errors(
        "var X : 0..1 P = (a.b -> P).",
        &[
            ("Q = (on a -> R | on a.b -> Q), R = STOP.", "two different reactions"),
            ("Q = (when (1) on a -> Q).", "no `when`"),
            ("Q = (on a do {X = 1} -> Q).", "no `do`"),
            ("Q = (b -> on a -> Q).", "only begins a branch"),
            ("Q = (on a -> ERROR). ||S = (P || copies(2) Q).", "cannot react by going to ERROR"),
            ("minimal Q = (on a -> STOP).", "cannot react"),
            ("Q = (on a -> ERROR). ||S = copies(2) (P || Q).", "nothing can react by going to ERROR"),
            ("Q = (on c -> STOP). ||T = (P || Q) << {a}. ||S = T / {a/c}.", "each other's actions"),
        ],
    );
}

#[test]
fn an_idle_state_is_an_end_for_termination() {
    let text = "CLIENT = (ask[i:0..1] -> END). SERVER = (ask[i:0..1] -> AT[i] | log -> SERVER), AT[i:0..1] = STOP. L = STOP + {log}.";
    for (idle, verdict) in
        [("idle AT, L", "holds"), ("idle SERVER.AT[0..1]", "holds"), ("idle AT[0]", "violated"), ("", "violated")]
    {
        expect_answers(&format!("{text} {idle}"), "", &[("deadlock_free", verdict)]);
    }
    expect_errors(text, &[("idle CLIENT.AT", "no process called `CLIENT` has"), ("idle SERVRE", "`SERVER`")]);
}
