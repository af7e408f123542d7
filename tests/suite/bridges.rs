//! `cover` and `conform`, as users meet them. `tests/texts` compares their answers with the reference interpreter.

use quipu::{CaseStatus, Conformance, Criterion, Design, Diagnostic, GoalStatus, Options, Selection, Verdict};

use crate::support::{Scratch, project};

const BUFFER: &str = "BUFFER = (put[i:0..1] -> check -> get[i] -> BUFFER).";

fn design(text: &str) -> Design {
    Design::parse("model", text, &Selection::default()).unwrap()
}

fn conform(model: &str, log: impl AsRef<[u8]>, observe: Option<&str>) -> Result<Conformance, Diagnostic> {
    design(model).conform("log", log.as_ref(), observe, &Options::default())
}

#[test]
fn every_event_of_many_philosophers_takes_few_steps() {
    for lefty in ["0", "1"] {
        let defines = vec![("N".into(), "300".into()), ("LEFTY".into(), lefty.into())];
        let design = Design::open(project("cases/philosophers.lts"), &Selection { target: None, defines }).unwrap();
        let coverage = design.cover(Criterion::Events, &Options::default()).unwrap();
        assert_eq!(coverage.count(GoalStatus::Covered), 1500);
        assert!(coverage.traces().map(|trace| trace.split(' ').count()).sum::<usize>() <= 3000);
    }
}

#[test]
fn a_far_goal_is_covered_by_a_repetition_and_a_dead_one_is_proved() {
    let model = "P = (tick -> P | ring -> P | fault -> P).  Q = (tick -> Q) + {fault}.
                 counter Clock = 100000 down tick zero ring  ||S = (P || Q || Clock).";
    let coverage = design(model).cover(Criterion::Events, &Options::default()).unwrap();
    let status = |name| coverage.goals.iter().find(|goal| goal.name == name).unwrap().status;
    assert_eq!((status("ring"), status("fault")), (GoalStatus::Covered, GoalStatus::Unreachable));
    assert!(matches!(&coverage.traces().collect::<Vec<_>>()[..], [only] if only.len() < 100 && only.ends_with("ring")));
}

#[test]
fn each_run_has_the_copies_that_it_needs() {
    let model =
        "W = (arrive -> STOP).  GATE = (arrive -> arrive -> arrive -> open -> STOP).  ||S = (copies(any) W || GATE).";
    let coverage = design(model).cover(Criterion::Events, &Options::default()).unwrap();
    assert_eq!(coverage.traces().count(), 1);
    assert!(coverage.to_string().contains("3 copies of W"), "{coverage}");
    assert_eq!(conform(model, "arrive\narrive\narrive\nopen", None).unwrap().verdict(), Verdict::Holds);
}

#[test]
fn the_csv_of_cover_has_a_row_for_each_goal() {
    let scratch = Scratch::with_cases();
    scratch.write("m.lts", "P = (a -> (b -> END | c -> END)) + {d}.");
    let finished = scratch.quipu(&["cover", "m.lts", "--format", "csv"]);
    let mut rows: Vec<_> = finished.stdout.lines().collect();
    rows[1..].sort_unstable();
    assert_eq!(finished.status, 0);
    assert_eq!(
        rows,
        ["goal,status,test,trace", "a,covered,1,", "b,covered,1,a b", "c,covered,2,a c", "d,unreachable,,"]
    );
}

#[test]
fn a_log_as_people_save_it_reads_like_a_clean_one() {
    let utf16: Vec<u8> = "\u{feff}put.1\r\ncheck\r\nget.0\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let logs: [(&[u8], u64); 12] = [
        (b"put.1\ncheck\nget.0\n", 3),
        (b"\xef\xbb\xbfput[1]\r\n\r\n  check \r\n\"get[0]\"", 4),
        (b"put.1;\rcheck;\rget.0;\r", 3),
        (&utf16, 3),
        (b"event\nput.1\ncheck\nget.0", 4),
        (b"\xef\xbb\xbfTime;Case;Event\r\n1;k;put[1]\r\n;;\r\n\r\n2;k;check\r\n3; k ; get[0]\r\n", 6),
        (b"sep=;\nRun of Monday\n\ncase;event\nk;put.1\nk;check\nk;get.0\n", 7),
        (b"event\tnote\nput.1\t\xe9\ncheck\t\nget.0\tx\n", 4),
        (b"\"note\",\"event\"\n\"one,\ntwo\",put.1\n,check\n\n\"\n\",get.0\n", 6),
        (b"case, event\n1, \"put.1\"\n1, check\n1, get.0\n\n\n", 4),
        (b"{\"event\":\"put[1]\",\"case\":1}\n\n{\"at\":[2],\"case\":\"1\",\"event\":\"check\"}\r\n{\"case\":1,\"event\":\"get\\u002e0\"}", 4),
        (b"\n\n\n\n\n\n\n\n\n\n\n\nevent,x\nput.1,\ncheck,\nget.0,", 16),
    ];
    for (log, line) in logs {
        let found = conform(BUFFER, log, None).unwrap();
        let [case] = &found.cases[..] else { panic!("{found}") };
        let misfit = case.misfit.as_ref().unwrap();
        assert_eq!((case.events, misfit.line, &*misfit.event), (3, line, "get.0"), "{}", log.escape_ascii());
        assert_eq!(
            (misfit.possible.join(" "), misfit.refusals.join(" ")),
            ("get.1".into(), "get.0 needs BUFFER".into())
        );
    }
}

#[test]
fn a_log_that_cannot_be_understood_is_an_error_with_its_line() {
    for (log, observe, message) in [
        ("put.1\nchek\n", None, "log:2: the model has no event `chek`"),
        ("chek\n", None, "did you mean `check`?"),
        ("put.7\n", Some("put, get"), "log:1: the model has no event `put.7`"),
        ("time,what\n1,put.1\n", Some("put"), "log:1: the model has no event `time,what`"),
        ("case,event\n1,put.1\n1,\n", None, "log:3: this row has no event"),
        ("event,note\nput.1,\"open\ncheck,\n", None, "log:2: a quote is not closed"),
        ("{\"event\":\"put.1\"}\n{\"what\":\"check\"}\n", None, "log:2: missing field `event`"),
        ("put.1\n", Some("putt"), "`putt` matches no event"),
        ("put.1\n", Some("put} get"), "this closes no set"),
    ] {
        let error = conform(BUFFER, log, observe).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn what_is_not_observed_happens_unseen_and_its_lines_are_left_out() {
    let found = conform(BUFFER, "put.1\nstarted\nget.1\ncheck\nput.0\nget.0\n", Some("put, get[0..1]")).unwrap();
    assert_eq!((found.verdict(), found.left_out, found.cases[0].events), (Verdict::Holds, 2, 4));
    for hiding in ["P = (a -> b -> P) \\ {b}.", "P = (a -> b -> P).  ||S(K=1) = (P) @ {a, c[K]}."] {
        assert_eq!(conform(hiding, "a\na\n", None).unwrap().verdict(), Verdict::Holds);
    }
}

#[test]
fn the_hidden_steps_of_independent_processes_do_not_multiply() {
    let model = "P = (think -> (ask -> P | think -> tell -> P)) \\ {think}.  ||S = (p[0..199]:P).";
    let log: String =
        (0..1000).map(|turn| format!("p.{}.{}\n", turn % 200, ["ask", "tell", "ask"][turn % 3])).collect();
    assert_eq!(conform(model, log, None).unwrap().verdict(), Verdict::Holds);
}

#[test]
fn a_case_whose_states_outgrow_the_limit_is_unknown() {
    let model = "P = (grow -> P | take -> P | other -> P).  counter C up grow down take  ||S = (P || C).";
    let found = conform(model, "take\n", Some("take")).unwrap();
    assert_eq!((found.verdict(), found.cases[0].status), (Verdict::Unknown, CaseStatus::Unknown));
    assert!(found.cases[0].note.contains("line 1: the model may be in more than 100000 states"));
}
