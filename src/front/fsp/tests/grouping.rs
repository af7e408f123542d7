//! Names mean what they say, and grouping changes no verdict.

use super::{expect_answers, load_with, options};

#[test]
fn names_for_one_state_stay_apart() {
    expect_answers(
        "RM = (commit -> COMMITTED | abort -> ABORTED), COMMITTED = END, ABORTED = END.",
        "",
        &[
            ("finally at(COMMITTED) == 1", "violated"),
            ("finally at(COMMITTED) == count(commit)", "holds"),
            ("finally at(COMMITTED) + at(ABORTED) == 1", "holds"),
            ("finally at(END) == 1 && at(COMMITTED, END) == 1", "holds"),
        ],
    );
    expect_answers(
        "P = (x -> X | y -> Y | z -> Z), X = Y, Y = Z, U = Z, Z = (back -> P). ||S = copies(2) P.",
        "",
        &[
            ("always at(X) <= count(x)", "holds"),
            (
                "always count(back) == 0 -> at(Y) == count(x, y) && at(Z) == count(x, y, z) && at(X) == count(x)",
                "holds",
            ),
            ("max at(U)", "0"),
            ("ctl AG (at(X) == 1 -> enabled(back))", "holds"),
        ],
    );
    expect_answers(
        "A = (a -> OK | b -> END), OK = END. P = A; NEXT, NEXT = (c -> STOP). ||S = P.",
        "",
        &[
            ("always at(OK) + count(c) <= 1 && at(OK) <= count(a)", "holds"),
            ("possibly at(OK) == 1 && at(NEXT) == 1", "holds"),
        ],
    );
}

#[test]
fn a_check_that_tells_nothing_apart_keeps_the_network_of_the_model() {
    let design = super::model("P = L, L = (a[i:0..1] -> DONE[i]), DONE[i:0..1] = END.");
    let is_shared = |property: &str| {
        let check = design.checks(&crate::Questions::of([property])).unwrap().remove(0);
        std::sync::Arc::ptr_eq(&check.network, design.model().network())
    };
    assert_eq!(["max at(P)", "max at(DONE)", "max at(DONE[0])"].map(is_shared), [true, true, false]);
}

#[test]
fn each_process_in_a_product_counts() {
    let text = "P = (go -> EAT | think -> P), EAT = (done -> P). counter C max 3 up a.go down b.go
        ||HIDDEN = (a:P || b:P) \\ {a.think, b.think}. ||PREFERRED = (a:P || b:P || C) << {a.go}.
        ||H = HIDDEN. ||R = PREFERRED. ||TWICE = copies(2) (a:P || b:P). ||NONE = copies(0) P.";
    expect_answers(text, "H", &[("max at(EAT)", "2"), ("max at(EAT, a.EAT)", "2")]);
    expect_answers(text, "R", &[("max at(EAT)", "2"), ("max tokens(C)", "3")]);
    expect_answers(text, "TWICE", &[("max at(EAT)", "4")]);
    expect_answers(text, "NONE", &[("max at(EAT, P)", "0")]);
}

#[test]
fn a_product_forgets_no_state_where_it_ends_or_fails() {
    let ends = "P = (a -> END | b -> END). Q = (a -> QA | b -> QB), QA = STOP, QB = (a -> QB).
        compose ||PAIR = (P || Q). ||HIGH = (P || Q) << {c}. ||FLAT = (P || Q). ||S = PAIR. ||T = HIGH.";
    for target in ["FLAT", "S", "T"] {
        expect_answers(ends, target, &[("always at(QB) == count(b)", "holds"), ("deadlock_free", "holds")]);
    }
    assert_eq!(load_with(ends, "S").unwrap().explore(&options()).unwrap().states, 2);
    let fails = "P = (boom -> ERROR | think -> P). Q = (go -> B), B = (back -> Q).
        ||PAIR = (P || Q) \\ {think}. ||S = PAIR.";
    for target in ["PAIR", "S"] {
        expect_answers(fails, target, &[("always at(Q.Q) + at(Q.B) == 1", "holds"), ("min at(P)", "0")]);
    }
}

#[test]
fn termination_is_judged_on_the_whole() {
    let groups = [
        "||TEAM = (WORKER || LOGGER).",
        "||TEAM = (WORKER || LOGGER) \\ {think}.",
        "compose ||TEAM = (WORKER || LOGGER).",
        "||TEAM = (WORKER || LOGGER) << {unused}.",
        "minimal ||TEAM = (WORKER || LOGGER) \\ {think}.",
        "deterministic ||TEAM = (WORKER || LOGGER) \\ {think}.",
    ];
    let bosses =
        [("(log -> BOSS | go -> (done -> END | quit -> END))", "violated"), ("(log -> go -> done -> END)", "holds")];
    for team in groups {
        for (boss, verdict) in bosses {
            let text = format!(
                "WORKER = (go -> think -> done -> END). LOGGER = (log -> LOGGER). BOSS = {boss}.
                 {team} ||SYS = (TEAM || BOSS)."
            );
            expect_answers(&text, "", &[("deadlock_free", verdict)]);
        }
    }
    for stopper in ["Q = (z -> STOP).", "Q = (z -> STOP) \\ {z}.", "R = (z -> STOP). ||Q = R \\ {z}."] {
        expect_answers(&format!("P = (a -> END). {stopper} ||S = (P || Q)."), "", &[("deadlock_free", "violated")]);
    }
}

#[test]
fn fairness_tells_hidden_actions_apart() {
    // Strong fairness to `b` holds on the loop `b c` only while that `b` is not merged with `a`.
    let text = "P = (a -> Q | b -> Q), Q = (b -> R | c -> P), R = (out -> R) \\ {a, b}. ||S = P.";
    for target in ["P", "S"] {
        expect_answers(text, target, &[("eventually out assuming strong fairness", "violated")]);
    }
}
