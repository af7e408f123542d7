//! `quipu replay`.

use crate::support::{Finished, Scratch};

fn replay(model: &str, trace: &str, more: &[&str]) -> Finished {
    Scratch::with("m.lts", model).quipu(&[&["replay", "m.lts", "--trace", trace], more].concat())
}

#[test]
fn a_refused_step_says_why_and_what_is_enabled() {
    let finished = replay("P = (a -> b -> P | c -> P).\nQ = (a -> b -> Q).", "a b b", &[]).exits(1);
    finished.prints("Step 3 cannot happen: b needs P, Q.").prints("Enabled here: a c");
}

#[test]
fn choices_are_searched_and_a_deadlock_is_preferred() {
    let model = "P = (a -> b -> P | a -> c -> P | a -> b -> STOP).";
    replay(model, "a c a b a c", &[]).exits(0);
    replay(model, "a -> c -> a -> b", &[]).exits(0).prints("Deadlock");
}

#[test]
fn repetitions_are_arithmetic() {
    let model = "P = (a -> a -> a -> P | b -> P).\ncounter C = 0 max 1800000000 up a\n||S = (P || C).";
    replay(model, "(a)^1800000000 b", &["--watch", "count(a)"]).exits(0).prints("1800000001 steps");
    replay(model, "(a)^1799999999 b", &[]).exits(1).prints("Step 1800000000 cannot happen");
    replay(model, "(a)^9000000000", &[]).exits(1).prints("Step 1800000001 cannot happen");
    replay(model, "((a)^3 b)^1000 (b)^forever", &[]).exits(0).prints("then a loop of 1");
    replay(model, "(a)^forever", &[]).exits(1).prints("Step 1800000001 cannot happen");
}

#[test]
fn copies_are_as_few_as_the_trace_needs() {
    let model = "W = (take -> give -> W).\n||POOL = (copies(any) W).";
    replay(model, "(take)^1000 give take take", &[]).exits(0).prints("with 1001 copies of W").prints("W#1001");
    replay(model, "take take take", &["--copies", "2"]).exits(1).prints("Step 3 cannot happen");
}

#[test]
fn a_faulty_trace_is_located() {
    let model = "P = (open -> close -> P).";
    replay(model, "open clsoe", &[]).exits(2).says("--trace:1:6").says("did you mean `close`?");
    for trace in
        ["(open", "open)^2", "(open)", "(open)^-1", "()^2", "(open close)^forever open", "((open)^99999999999)^2"]
    {
        replay(model, trace, &[]).exits(2).says("--trace:1:");
    }
}

#[test]
fn a_loop_of_copies_is_found_among_its_choices() {
    let model = "P = (d -> Q | b -> Q), Q = (b -> P | e -> Q | d -> Q).\n||SYS = (copies(4) P).";
    replay(model, "(d b)^forever", &[]).exits(0);
    replay(model, "(b)^forever", &[]).exits(0).prints("a loop of 2");
    replay(&model.replace("(4)", "(1000000000)"), "(d b)^forever", &[]).exits(0).prints("a loop of 2");
}

#[test]
fn a_loop_may_take_new_copies_unless_their_number_is_given() {
    let model = "P = (a -> Q), Q = STOP.\n||S = (copies(any) P).";
    replay(model, "(a)^forever", &[]).exits(0).prints("takes new copies");
    replay(model, "(a)^forever", &["--copies", "3"]).exits(1).prints("Step 4 cannot happen");
}

#[test]
fn a_trace_past_63_bits_names_the_limit() {
    let many = "(a b)^9000000000000000000 ";
    replay("P = (a -> b -> P).", &many.repeat(2), &[]).exits(3).says("`a` more than 2^63 - 1 times");
    let model = "P = (a -> P).\ncounter C = 2000000000 up a\n||S = (P || C).";
    replay(model, "(a)^9223372036854775000", &[]).exits(3).says("`C` past 2^63 - 1");
}
