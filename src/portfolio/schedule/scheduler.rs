//! The threads, the passing of permits between them, and the supervisor that ends the run.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::queue::Queue;
use super::{Task, Team};
use crate::engine::Ledger;
use crate::engine::{Budget, LONGEST, Share, memory};
use crate::portfolio::board::Board;
use crate::portfolio::options::Stop;

const FIRST_SLICE: Duration = Duration::from_micros(300);
const LONGEST_SLICE: Duration = Duration::from_millis(50);
/// A task that overruns its slice by this much goes on without a permit, so that others get one.
const PATIENCE: Duration = Duration::from_secs(1);
/// How often the supervisor looks at the memory, the interrupt and the tasks that overrun.
const TICK: Duration = Duration::from_millis(10);
/// Threads that may wait in the middle of a task.
const PARKED_LIMIT: usize = 64;

/// What a run may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// In bytes, for the whole process.
    pub memory: usize,
    pub memory_in_use: fn() -> usize,
    pub jobs: usize,
}

/// Runs the tasks until none is wanted, without waiting for one that ignores its turn. `watch` is
/// asked many times a second, on the calling thread. A task that panics has ended, and its checks say so.
pub fn run(board: Arc<Board>, teams: Vec<Team>, limits: Limits, mut watch: impl FnMut() -> Option<Stop>) -> Stop {
    let scheduler = Arc::new(Scheduler::new(board, teams, limits));
    let mut first_wanted = 0;
    let mut next_tick = scheduler.started + TICK;
    let mut state = scheduler.state();
    let stop = loop {
        while first_wanted < scheduler.slots.len()
            && (state.statuses[first_wanted].phase == Phase::Done || !scheduler.is_wanted(first_wanted))
        {
            first_wanted += 1;
        }
        let now = Instant::now();
        if first_wanted == scheduler.slots.len() {
            break Stop::Finished;
        } else if now >= scheduler.deadline {
            break Stop::OutOfTime;
        } else if now >= next_tick {
            next_tick = now + TICK;
            drop(state);
            let (stop, in_use) = (watch(), (limits.memory_in_use)());
            state = scheduler.state();
            if let Some(stop) = stop {
                break stop;
            }
            scheduler.revoke_overdue(&mut state);
            scheduler.account_for_memory(&mut state, in_use);
            continue;
        }
        scheduler.hand_out(&mut state, false);
        let pause = next_tick.min(scheduler.deadline) - now;
        state = scheduler.supervisor.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
    };
    scheduler.over.store(true, Relaxed);
    state.parked.iter().for_each(|&task| scheduler.slots[task].granted.notify_all());
    // Tasks return by themselves at the deadline, and may do so before the supervisor wakes.
    let cut_short = Instant::now() >= scheduler.deadline;
    if stop == Stop::Finished && cut_short { Stop::OutOfTime } else { stop }
}

/// A task, with what `proceed` reads without the lock.
struct Slot {
    task: Task,
    /// The position in `task.checks` before which all are closed.
    first_open: AtomicUsize,
    head_start: AtomicU32,
    /// In nanoseconds since the start of the run; 0 without a permit.
    slice_end: AtomicU64,
    /// It must return, to free its thread, and will be called again.
    evicted: AtomicBool,
    granted: Condvar,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    /// Queued, with no thread.
    #[default]
    Fresh,
    /// Queued, with its thread waiting.
    Parked,
    /// It has held a permit since then.
    Running(Instant),
    /// Neither queued nor holding a permit: it overran, or is about to return.
    Away,
    /// It was stopped to free memory, and starts afresh when no other task is left.
    Deferred,
    Done,
}

#[derive(Clone, Default)]
struct Status {
    phase: Phase,
    used: Duration,
    /// Idle cores that it has been lent.
    borrowed: usize,
    /// By how much the process has grown while it ran, in bytes.
    grown: isize,
    /// It is to be deferred, once it has returned.
    is_hungriest: bool,
    /// Its head start holds the others back.
    leading: bool,
}

struct State {
    statuses: Vec<Status>,
    queue: Queue,
    /// Tasks with a head start that have not begun.
    head_starts: VecDeque<usize>,
    leaders: usize,
    running: Vec<usize>,
    parked: Vec<usize>,
    deferred: Vec<usize>,
    /// The process's bytes at the last tick.
    in_use: Option<usize>,
}

struct Scheduler {
    board: Arc<Board>,
    slots: Vec<Slot>,
    limits: Limits,
    started: Instant,
    deadline: Instant,
    over: AtomicBool,
    state: Mutex<State>,
    supervisor: Condvar,
}

/// One task's view of the scheduler.
struct Handle {
    scheduler: Arc<Scheduler>,
    task: usize,
}

impl Share for Handle {
    fn proceed(&self, now: Instant) -> bool {
        self.scheduler.proceed(self.task, now)
    }

    fn threads(&self) -> usize {
        self.scheduler.lend(self.task)
    }

    fn used(&self) -> Duration {
        self.scheduler.used(self.task)
    }
}

impl Scheduler {
    fn new(board: Arc<Board>, teams: Vec<Team>, limits: Limits) -> Self {
        let mut queue = Queue::new(&teams);
        let (mut slots, mut statuses, mut head_starts) = (Vec::new(), Vec::new(), VecDeque::new());
        for (index, task) in teams.into_iter().flat_map(|team| team.tasks).enumerate() {
            let leading = task.head_start > 0;
            if leading {
                head_starts.push_back(index)
            } else {
                queue.push(index, Duration::ZERO)
            }
            statuses.push(Status { leading, ..Status::default() });
            slots.push(Slot {
                head_start: task.head_start.into(),
                task,
                first_open: 0.into(),
                slice_end: 0.into(),
                evicted: false.into(),
                granted: Condvar::new(),
            });
        }
        let state = State {
            statuses,
            queue,
            leaders: head_starts.len(),
            head_starts,
            running: Vec::new(),
            parked: Vec::new(),
            deferred: Vec::new(),
            in_use: None,
        };
        let started = Instant::now();
        Self {
            board,
            slots,
            limits: Limits { jobs: limits.jobs.max(1), ..limits },
            started,
            deadline: started + limits.time.min(LONGEST),
            over: false.into(),
            state: Mutex::new(state),
            supervisor: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clock(&self, time: Instant) -> u64 {
        (time - self.started).as_nanos() as u64
    }

    fn is_wanted(&self, task: usize) -> bool {
        let Slot { task, first_open, .. } = &self.slots[task];
        let known = first_open.load(Relaxed);
        let closed = task.checks[known..].iter().take_while(|&&check| !self.board.is_open(check)).count();
        if closed > 0 {
            first_open.store(known + closed, Relaxed);
        }
        known + closed < task.checks.len()
    }

    fn may_go_on(&self, task: usize) -> bool {
        !self.over.load(Relaxed) && !self.slots[task].evicted.load(Relaxed) && self.is_wanted(task)
    }

    /// Several threads of one task may call this at once; then all of them wait.
    fn proceed(self: &Arc<Self>, task: usize, now: Instant) -> bool {
        if !self.may_go_on(task) {
            return false;
        }
        let slot = &self.slots[task];
        let slice_is_over = || self.clock(now) >= slot.slice_end.load(Relaxed);
        match slot.head_start.fetch_update(Relaxed, Relaxed, |calls| calls.checked_sub(1)) {
            Ok(1) => slot.slice_end.store(0, Relaxed),
            Ok(_) => return true,
            Err(_) if slice_is_over() => {}
            Err(_) => return true,
        }
        let state = self.state();
        if slice_is_over() {
            self.queue_up(state, task);
        }
        self.may_go_on(task) && Instant::now() < self.deadline
    }

    fn used(&self, task: usize) -> Duration {
        let status = &self.state().statuses[task];
        if let Phase::Running(since) = status.phase { status.used + since.elapsed() } else { status.used }
    }

    /// A core is idle only if nobody waits for it, and a loan ends with the borrower's slice.
    fn lend(&self, task: usize) -> usize {
        let mut state = self.state();
        if state.leaders == 0 && state.running.contains(&task) {
            state.statuses[task].borrowed += self.idle(&state);
        }
        1 + state.statuses[task].borrowed
    }

    fn idle(&self, state: &State) -> usize {
        self.limits.jobs.saturating_sub(state.running.iter().map(|&task| 1 + state.statuses[task].borrowed).sum())
    }

    /// Gives up the permit and waits for the next.
    fn queue_up(self: &Arc<Self>, mut state: MutexGuard<'_, State>, task: usize) {
        if state.statuses[task].phase != Phase::Parked {
            self.take_permit(&mut state, task);
            state.statuses[task].phase = Phase::Parked;
            state.parked.push(task);
            let used = state.statuses[task].used;
            state.queue.push(task, used);
            self.hand_out(&mut state, false);
        }
        let waits = |state: &mut State| state.statuses[task].phase == Phase::Parked && !self.over.load(Relaxed);
        drop(self.slots[task].granted.wait_while(state, waits));
    }

    fn take_permit(&self, state: &mut State, task: usize) {
        let status = &mut state.statuses[task];
        if let Phase::Running(since) = status.phase {
            let time = since.elapsed();
            status.used += time;
            state.queue.charge(task, time);
            state.running.retain(|&other| other != task);
        }
        (status.phase, status.borrowed) = (Phase::Away, 0);
        state.leaders -= usize::from(std::mem::take(&mut status.leading));
        self.slots[task].head_start.store(0, Relaxed);
        self.slots[task].slice_end.store(0, Relaxed);
    }

    fn revoke_overdue(&self, state: &mut State) {
        let now = self.clock(Instant::now());
        for task in state.running.clone() {
            if now
                > self.slots[task].slice_end.load(Relaxed).max(self.held_since(state, task))
                    + PATIENCE.as_nanos() as u64
            {
                self.take_permit(state, task);
            }
        }
    }

    /// Charges the growth since the last tick to those who run. Near the limit it stops the task that
    /// has taken most, unless that is the only one, so that the others can go on.
    fn account_for_memory(&self, state: &mut State, in_use: usize) {
        let growth = in_use.cast_signed() - state.in_use.replace(in_use).unwrap_or(in_use).cast_signed();
        for &task in &state.running {
            state.statuses[task].grown += growth / state.running.len().cast_signed();
        }
        let under_way = || state.running.iter().chain(&state.parked).copied();
        if in_use < self.limits.memory / 4 * 3 || under_way().any(|task| state.statuses[task].is_hungriest) {
            return;
        }
        let worth_freeing = (self.limits.memory / 16).cast_signed();
        let hungriest = under_way().max_by_key(|&task| state.statuses[task].grown);
        let Some(task) = hungriest.filter(|&task| state.statuses[task].grown > worth_freeing) else { return };
        if under_way().any(|other| other != task && self.is_wanted(other)) {
            state.statuses[task].is_hungriest = true;
            self.slots[task].evicted.store(true, Relaxed);
            if state.statuses[task].phase == Phase::Parked {
                // It needs no permit to let go of its memory.
                state.queue.remove(task);
                state.parked.retain(|&other| other != task);
                state.statuses[task].phase = Phase::Away;
                self.slots[task].granted.notify_all();
            }
        }
    }

    /// Queues a deferred task once it would have all the memory.
    fn resume_deferred(&self, state: &mut State) {
        let is_idle = |status: &Status| matches!(status.phase, Phase::Done | Phase::Deferred);
        if !state.deferred.is_empty() && state.statuses.iter().all(is_idle) {
            let task = state.deferred.remove(0);
            state.statuses[task].phase = Phase::Fresh;
            state.queue.push(task, state.statuses[task].used);
        }
    }

    fn held_since(&self, state: &State, task: usize) -> u64 {
        if let Phase::Running(since) = state.statuses[task].phase { self.clock(since) } else { 0 }
    }

    /// Gives out the free permits. With `can_run_one`, one fresh task is returned for the calling
    /// thread to run, which saves starting another.
    fn hand_out(self: &Arc<Self>, state: &mut State, can_run_one: bool) -> Option<usize> {
        let mut kept = None;
        self.resume_deferred(state);
        while self.idle(state) > 0 && !self.over.load(Relaxed) {
            let next = if state.leaders > 0 { state.head_starts.pop_front() } else { state.queue.pop() };
            let Some(mut task) = next else { break };
            if state.statuses[task].phase == Phase::Fresh && !self.is_wanted(task) {
                self.retire(state, task);
                continue;
            }
            if state.statuses[task].phase == Phase::Fresh && state.parked.len() >= PARKED_LIMIT && state.leaders == 0 {
                task = self.evict_for(state, task);
            }
            let Status { phase, used, .. } = state.statuses[task];
            // An evicted task starts from nothing, so it needs longer than it has had so far.
            let slice = if phase == Phase::Fresh { used * 2 } else { (used / 4).min(LONGEST_SLICE) };
            let now = Instant::now();
            state.statuses[task].phase = Phase::Running(now);
            state.running.push(task);
            self.slots[task].slice_end.store(self.clock(now + slice.max(FIRST_SLICE)), Relaxed);
            if phase == Phase::Parked {
                state.parked.retain(|&other| other != task);
                self.slots[task].granted.notify_all();
            } else if can_run_one && kept.is_none() {
                kept = Some(task);
            } else {
                let scheduler = Arc::clone(self);
                if let Err(error) =
                    thread::Builder::new().stack_size(memory::stack_size()).spawn(move || scheduler.work(task))
                {
                    self.note(task, &format!("could not start: {error}"));
                    self.retire(state, task);
                }
            }
        }
        kept
    }

    /// Puts a fresh task back, and returns the parked one that must make room: one that is no
    /// longer wanted, or else the one that loses least.
    fn evict_for(&self, state: &mut State, fresh: usize) -> usize {
        let loss = |&task: &usize| (self.is_wanted(task), state.statuses[task].used);
        let Some(victim) = state.parked.iter().copied().min_by_key(loss) else { return fresh };
        state.queue.push(fresh, state.statuses[fresh].used);
        state.queue.remove(victim);
        self.slots[victim].evicted.store(true, Relaxed);
        victim
    }

    fn note(&self, task: usize, what: &str) {
        let Task { name, checks, .. } = &self.slots[task].task;
        for &check in checks {
            self.board.note(check, format!("{name} {what}"));
        }
    }

    fn retire(&self, state: &mut State, task: usize) {
        self.take_permit(state, task);
        state.statuses[task].phase = Phase::Done;
        self.supervisor.notify_one();
    }

    fn work(self: Arc<Self>, first: usize) {
        let mut next = Some(first);
        while let Some(task) = next {
            // Those who ask before they allocate stop a little early, so that the rest can go on.
            let budget = Budget::shared(
                Arc::new(Handle { scheduler: Arc::clone(&self), task }),
                self.deadline,
                self.limits.memory / 8 * 7,
            );
            let returned = panic::catch_unwind(AssertUnwindSafe(|| (self.slots[task].task.work)(&budget)));
            if let Err(panic) = &returned {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                self.note(task, &format!("failed, please report it: {}", message.unwrap_or("it panicked")));
            }
            let mut state = self.state();
            self.retire(&mut state, task);
            let is_evicted = self.slots[task].evicted.swap(false, Relaxed) && returned.is_ok();
            let status = &mut state.statuses[task];
            status.grown = 0;
            if std::mem::take(&mut status.is_hungriest) && is_evicted {
                status.phase = Phase::Deferred;
                state.deferred.push(task);
            } else if is_evicted {
                state.statuses[task].phase = Phase::Fresh;
                let used = state.statuses[task].used;
                state.queue.push(task, used);
            }
            next = self.hand_out(&mut state, true);
        }
    }
}
