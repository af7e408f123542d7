//! What FSP means, case by case. `3/4` is three states and four transitions.

use itertools::Itertools;

use super::{load_with, model, options};
use crate::Design;

fn shape(model: &Design) -> String {
    let found = model.explore(&options()).unwrap();
    let (deadlock, error) = (if found.deadlock { " deadlock" } else { "" }, if found.error { " error" } else { "" });
    format!("{}/{}{deadlock}{error}", found.states, found.transitions)
}

fn events(model: &Design) -> String {
    model.model().network().events().iter().filter(|event| !event.internal).map(|event| &event.name).sorted().join(" ")
}

#[track_caller]
fn expect(observe: fn(&Design) -> String, common: &str, cases: &[(&str, &str)]) {
    let found = cases.iter().map(|&(text, wanted)| (text, wanted, observe(&model(&format!("{common}\n{text}")))));
    let faults = found.filter(|(_, wanted, found)| wanted != found).collect_vec();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn expressions_are_those_of_c() {
    let values = "1&2==2 is 1; 3>2>1 is 0; 6^3 is 5; -7/2 is -3; -7%2 is -1; -8>>1 is -4; 1<<33 is 2; 010 is 8; \
        0x1F is 31; !(-1) is 0; !!7 is 1; - -1 is 1; 0&&1/0 is 0; 1+2*3 is 7; 7-2-1 is 4; 1|2 is 3; 'x=='x is 1; \
        2147483647+1 is -2147483648; #S is 3; @(S,1) is a; Later is 4";
    for (expression, value) in values.split("; ").map(|case| case.split_once(" is ").unwrap()) {
        let text = format!("set S = {{c,a,c,b}} P = (v[{expression}] -> P). const Later = 4");
        assert_eq!(events(&model(&text)), format!("v.{value}"), "{expression}");
    }
}

#[test]
fn labels_expand_and_bind() {
    expect(
        events,
        "",
        &[
            ("P = (a['b] -> a.b -> [1] -> [2].a -> a[-1] -> P).", "1 2.a a.-1 a.b"),
            ("P = (a[i:0..1][i+1] -> b[i] -> P).", "a.0.1 a.1.2 b.0 b.1"),
            ("P = (a[i:0..1][j:0..i] -> P).", "a.0.0 a.1.0 a.1.1"),
            ("P = ({a,b,a.c}\\{a} -> P).", "a.c b"),
            ("P = (a[x:{[2],[3]}] -> b[x+1] -> P).", "a.2 a.3 b.3 b.4"),
            ("P = (a[1..0] -> P | b -> P).", "b"),
            ("P = (c -> P), U = (a -> U).", "a c"),
            ("P = (when 0 a -> b -> P | when 1 | 0 c -> P) + {z}.", "c z"),
            ("const N = 1 P(N=2) = (a[N] -> P). Q = (b[N] -> Q).", "a.2 b.1"),
            (
                "P = (check -> count -> bound.max -> counter -> copies -> a.target -> P).",
                "a.target bound.max check copies count counter",
            ),
            ("P = (a -> P). menu M = {a} animation A = \"a.xml\" target P actions {a/b} /* open", "a"),
        ],
    );
}

#[test]
fn processes_have_the_states_that_ltsa_gives_them() {
    expect(
        shape,
        "",
        &[
            ("P = C[0], C[i:0..1] = (up -> C[i+1]).", "2/2 error"),
            ("P = (a -> Q). Q = (b -> Q). ||S = P.", "1/1 error"),
            ("P = ERROR.", "1/1 error"),
            ("P = L, L = (a -> L[0]), L[0] = (b -> L[0][0]), L[0][0] = (c -> L).", "3/3"),
            ("P = ({a,b} -> c -> P).", "3/4"),
            ("P = (a[0..2] -> c -> P).", "4/6"),
            ("P = (a -> STOP | b -> STOP | c -> (when 0 d -> P)).", "3/3 deadlock"),
            ("P = (a -> if 0 then P).", "2/1 deadlock"),
            ("P = (a -> P | a -> P).", "1/1"),
            ("P = P.", "1/0 deadlock"),
            ("P = Q, Q = P.", "1/0 deadlock"),
            ("P = END.", "1/0"),
            ("A = (a -> END). B(N=1) = (b[N] -> END). P = A; B(2); A; P. ||S = P.", "3/3"),
            ("A = (a -> END). B = (b -> END). ||AB = (A || B). P = AB; AB; END. ||S = P.", "7/8"),
        ],
    );
}

#[test]
fn composition_synchronises_labels_and_shares() {
    expect(
        shape,
        "P = (a -> b -> P). N = STOP + {a}.",
        &[
            ("E = (a -> ERROR | b -> E). ||S = (E || N).", "1/1"),
            ("||S = {x,y}:P.", "4/8"),
            ("||S = {x,y}::P.", "2/4"),
            ("||R(K=3) = if K > 0 then ([K]:P || R(K-1)).", "8/24"),
            ("||S = (P || forall [i:1..0] N).", "2/2"),
        ],
    );
    expect(
        events,
        "P = (a -> P).",
        &[
            ("||S = {x,y}::m:P.", "x.m.a y.m.a"),
            ("||S = x:P/{y/a}.", "x.a"),
            ("||S = x:P/{y/x.a}.", "y"),
            ("||P = x:P.", "x.a"),
        ],
    );
}

#[test]
fn relabelling_and_hiding_match_leading_segments() {
    expect(
        events,
        "P = (a -> a.b.c -> a.d -> ab -> P).",
        &[
            ("||S = P/{x/a}.", "ab x x.b.c x.d"),
            ("||S = P/{x/a, y/a.b}.", "ab x x.d y.c"),
            ("||S = P/{ab/a, a/ab}.", "a ab ab.b.c ab.d"),
            ("||S = P/{x[i:0..1]/ab, z/unused}.", "a a.b.c a.d x.0 x.1"),
            ("||S = P/{forall [i:0..1] {x[i]/ab}}.", "a a.b.c a.d x.0 x.1"),
            ("||H = P\\{a}. ||S = H.", "ab"),
            ("||H = P@{a.b, zz}. ||S = H.", "a.b.c"),
        ],
    );
}

#[test]
fn a_named_composite_is_composed_before_it_is_renamed() {
    expect(
        shape,
        "P = (a -> p -> P). Q = (b -> q -> Q).",
        &[
            ("||S = (P || Q)/{c/a, c/b}.", "4/5"),
            ("||PQ = (P || Q). ||S = PQ/{c/a, c/b}.", "4/8"),
            ("||H = P\\{a}. ||S = (H || H).", "4/5"),
        ],
    );
}

#[test]
fn termination_is_a_test_on_alphabets() {
    expect(
        shape,
        "P = (a -> END). ||S = (P || Q).",
        &[
            ("Q = (b -> END).", "4/4"),
            ("Q = (a -> Q).", "2/1"),
            ("Q = (a -> STOP).", "2/1"),
            ("Q = (b -> STOP).", "4/4 deadlock"),
            ("Q = (a -> Q) + {z}.", "2/1 deadlock"),
            ("Q = (a -> a -> END).", "2/1 deadlock"),
        ],
    );
}

#[test]
fn a_property_fails_on_what_it_does_not_offer() {
    expect(
        shape,
        "",
        &[
            ("property P = (a -> b -> P).", "2/4 error"),
            ("property P = STOP + {bad}.", "1/1 error"),
            ("property P = (a -> b -> P). ||S = P/{c/a, c/b}.", "2/4 error"),
            ("property P = (a -> b -> P)/{c/a, c/b}.", "2/2"),
            ("N = (a -> b -> N | a -> c -> N). property ||P = N. ||S = (N || P).", "3/4"),
            ("P = (a -> P | b -> P). constraint N = []!b ||S = (P || N).", "1/1"),
        ],
    );
}

#[test]
fn priority_is_judged_where_it_is_written() {
    expect(
        shape,
        "P = (a -> P | b -> P). N = STOP + {a}.",
        &[
            ("||S = (P || N) << {a}.", "1/1"),
            ("||I = P << {a}. ||S = (I || N).", "1/0 deadlock"),
            ("E = (a -> ERROR | b -> E). ||S = E >> {a}.", "1/1"),
        ],
    );
}

#[test]
fn reductions_keep_what_ltsa_keeps() {
    expect(
        shape,
        "",
        &[
            ("P = (a -> X), X = (b -> X). minimal ||M = P\\{b}. ||S = M.", "2/1 deadlock"),
            ("minimal P = (a -> STOP | b -> END | c -> c -> END | d -> c -> END).", "4/5 deadlock"),
            ("deterministic P = (a -> STOP | a -> b -> P).", "2/2"),
            ("deterministic P = (a -> ERROR | a -> P).", "1/1 error"),
            (
                "C = (in -> out -> C). minimal ||B(N=1) = if N == 1 then C else (C/{m/out} || B(N-1)/{m/in})\\{m}. ||S = B(50).",
                "51/100",
            ),
        ],
    );
}

#[test]
fn counters_wait_at_their_ends() {
    expect(
        shape,
        "P = (u -> P | d -> P | z -> P).",
        &[
            ("counter C = 1 max 3 up u down d zero z ||S = (P || C).", "4/7"),
            ("counter C(K=1) max K up u down d ||S = x:(P || C(2)).", "3/7"),
            ("counter C max 2 up u down d minimal ||M = (P || C). ||S = M.", "3/7"),
        ],
    );
}

#[test]
fn one_copy_does_each_event() {
    expect(
        shape,
        "W = (a -> b -> W).",
        &[
            ("||S = copies(3) W.", "4/6"),
            ("counter F = 2 up b down a ||S = (copies(1000000) W || F).", "3/4"),
            ("||S = copies(0) W.", "1/0 deadlock"),
            ("J = (a -> END). ||S = copies(2) J.", "3/2"),
        ],
    );
}

#[test]
fn the_target_is_the_last_composite_or_all_processes() {
    let text = "P = (a -> P). Q = (b -> Q). ||S = P. ||T = Q.";
    assert_eq!(model(text).model().target(), "T");
    assert_eq!(events(&load_with(text, "P").unwrap()), "a");
    let together = model("P = (a -> P). Q = (b -> Q).");
    assert_eq!((together.model().target(), events(&together).as_str()), ("DEFAULT", "a b"));
}

#[test]
fn defines_replace_constants_and_parameters_of_the_target() {
    let text = "const N = 1 const M = N + 1 P(K=0) = (a[K] -> P). ||S(K=5) = ([M][K]:P).";
    assert_eq!(events(&load_with(text, "N=2*3 K=-1").unwrap()), "7.-1.a.0");
    assert!(load_with(text, "n=2").err().unwrap().message.contains("`n`"));
    assert!(load_with(text, "N=two").is_err());
}
