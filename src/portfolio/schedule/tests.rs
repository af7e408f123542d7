//! The scheduler, with made-up strategies.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use crate::engine::Budget;
use crate::engine::{Ledger, Work};
use crate::model::{Check, Network, Query};
use crate::portfolio::Board;
use crate::portfolio::options::{Options, Stop};
use crate::portfolio::schedule::{self, Limits, Task, Team};

const AMPLE: Limits = Limits { time: Duration::from_secs(600), memory: usize::MAX, memory_in_use: || 0, jobs: 1 };

fn board(size: usize) -> Arc<Board> {
    let network = Arc::new(Network::new(Vec::new(), Vec::new(), Vec::new()));
    Arc::new(Board::new(vec![Check::new(network, Query::error_free()); size], 1))
}

fn close(board: &Board, index: usize) {
    board.exhausted(index, None, Work::reach(None));
}

fn task(check: usize, work: impl Fn(&Budget) + Send + Sync + 'static) -> Task {
    Task { name: "the test", checks: vec![check], head_start: 0, work: Box::new(work) }
}

fn spin(check: usize) -> Task {
    task(check, |budget| while budget.proceed() {})
}

fn closer(board: &Arc<Board>, check: usize) -> Task {
    let board = board.clone();
    task(check, move |_| close(&board, check))
}

fn run(board: &Arc<Board>, tasks: Vec<Task>, limits: Limits) -> Stop {
    let options = Options::default().memory(limits.memory);
    schedule::run(board.clone(), vec![Team { weight: 1, handicap: Duration::ZERO, tasks }], limits, || {
        options.limit_reached(Duration::ZERO)
    })
}

#[test]
fn an_endless_strategy_stops_once_another_has_closed_its_check() {
    let board = board(1);
    assert_eq!(run(&board, vec![spin(0), closer(&board, 0)], AMPLE), Stop::Finished);
    assert!(!board.is_open(0));
}

#[test]
fn one_job_means_one_strategy_at_a_time() {
    let (board, busy, overlapped) = (board(4), Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let tasks = (0..4).map(|check| {
        let (board, busy, overlapped) = (board.clone(), busy.clone(), overlapped.clone());
        task(check, move |budget| {
            while budget.proceed() && budget.used() < Duration::from_millis(10) {
                overlapped.fetch_or(busy.swap(true, SeqCst), SeqCst);
                std::thread::sleep(Duration::from_micros(100));
                busy.store(false, SeqCst);
            }
            close(&board, check);
        })
    });
    assert_eq!(run(&board, tasks.collect(), AMPLE), Stop::Finished);
    assert!(!overlapped.load(SeqCst));
}

#[test]
fn a_stuck_strategy_loses_its_permit_and_is_not_waited_for() {
    let (board, (_release, released)) = (board(1), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let stuck = task(0, move |_| _ = released.lock().unwrap().recv());
    assert_eq!(run(&board, vec![stuck, closer(&board, 0)], AMPLE), Stop::Finished);
    assert!(!board.is_open(0));
}

#[test]
fn each_limit_ends_the_run_with_its_cause() {
    let board = board(1);
    assert_eq!(run(&board, vec![spin(0)], Limits { time: Duration::from_millis(20), ..AMPLE }), Stop::OutOfTime);
    assert_eq!(run(&board, vec![spin(0)], Limits { memory: 1, ..AMPLE }), Stop::OutOfMemory);
    let teams = vec![Team { weight: 1, handicap: Duration::ZERO, tasks: vec![spin(0)] }];
    assert_eq!(schedule::run(board, teams, AMPLE, || Some(Stop::Interrupted)), Stop::Interrupted);
}

#[test]
fn many_hard_checks_neither_starve_an_easy_one_nor_each_keep_a_thread() {
    const HARD: usize = 150;
    let (board, live, most) = (board(1), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let hard = (0..HARD).map(|_| {
        let (live, most) = (live.clone(), most.clone());
        task(0, move |budget| {
            most.fetch_max(live.fetch_add(1, SeqCst) + 1, SeqCst);
            while budget.proceed() {}
            live.fetch_sub(1, SeqCst);
        })
    });
    assert_eq!(run(&board, hard.chain([closer(&board, 0)]).collect(), AMPLE), Stop::Finished);
    assert!(most.load(SeqCst) < HARD / 2);
}

#[test]
fn a_head_start_holds_the_others_back_even_with_idle_cores() {
    let (board, calls, seen) = (board(1), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counted = calls.clone();
    let first = task(0, move |budget| {
        while budget.proceed() {
            counted.fetch_add(1, SeqCst);
        }
    });
    let (closing, noted) = (board.clone(), seen.clone());
    let second = task(0, move |_| {
        noted.store(calls.load(SeqCst), SeqCst);
        close(&closing, 0);
    });
    run(&board, vec![second, Task { head_start: 5000, ..first }], Limits { jobs: 4, ..AMPLE });
    assert!(seen.load(SeqCst) >= 4999);
}

#[test]
fn idle_cores_are_lent() {
    let (board, lent) = (board(1), Arc::new(AtomicUsize::new(0)));
    let noted = lent.clone();
    run(&board, vec![task(0, move |budget| noted.store(budget.threads(), SeqCst))], Limits { jobs: 3, ..AMPLE });
    assert_eq!(lent.load(SeqCst), 3);
}

#[test]
fn a_panic_is_the_cause_of_unknown() {
    let board = board(1);
    assert_eq!(run(&board, vec![task(0, |_| panic!("index {} is out of range", 7))], AMPLE), Stop::Finished);
    assert_eq!(board.outcome(0, None).note, "the test failed, please report it: index 7 is out of range");
}

#[test]
fn near_the_memory_limit_the_hungriest_task_waits_for_the_others() {
    static HELD: AtomicUsize = AtomicUsize::new(0);
    let (board, starts, was_stopped) = (board(1), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (closing, counted, stopped) = (board.clone(), starts.clone(), was_stopped.clone());
    let hungry = task(0, move |budget| {
        if counted.fetch_add(1, SeqCst) > 0 {
            return close(&closing, 0);
        }
        while budget.proceed() {
            HELD.fetch_add(10, SeqCst);
            std::thread::sleep(Duration::from_millis(1));
        }
        HELD.store(0, SeqCst);
        stopped.store(true, SeqCst);
    });
    let modest = task(0, move |budget| {
        while !was_stopped.load(SeqCst) && budget.proceed() {
            std::thread::sleep(Duration::from_micros(100));
        }
    });
    let teams = vec![Team { weight: 1, handicap: Duration::ZERO, tasks: vec![hungry, modest] }];
    let limits = Limits { memory: 1000, memory_in_use: || HELD.load(SeqCst), ..AMPLE };
    assert_eq!(schedule::run(board.clone(), teams, limits, || None), Stop::Finished);
    assert_eq!((starts.load(SeqCst), board.is_open(0)), (2, false));
}
