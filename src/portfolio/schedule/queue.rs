//! Who runs next: teams share time by weight, and in a team the task that has had least goes first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use crate::engine::Budget;

/// One strategy at work on some checks.
pub struct Task {
    /// Of the strategy, for the note that says that it has failed.
    pub name: &'static str,
    /// It is wanted for as long as one of these is open.
    pub checks: Vec<usize>,
    /// Until it has called [`Budget::proceed`] so often, no task without a head start runs. Calls are
    /// counted, and not time, so that what it finds within its head start is the same on every run.
    pub head_start: u32,
    /// It may be stopped and called afresh, when more tasks are under way than there are threads.
    pub work: Box<dyn Fn(&Budget) + Send + Sync>,
}

/// Tasks with one share of the time between them.
pub struct Team {
    /// At least 1.
    pub weight: u32,
    /// It queues as if it had already had this much time, which lets cheaper teams go first.
    pub handicap: Duration,
    pub tasks: Vec<Task>,
}

struct Line {
    weight: u32,
    used: Duration,
    waiting: BinaryHeap<Reverse<(Duration, usize)>>,
}

/// The tasks that wait for a permit, numbered in the order of their teams.
pub(super) struct Queue {
    lines: Vec<Line>,
    team_of: Vec<usize>,
}

impl Queue {
    /// With nobody waiting yet.
    pub fn new(teams: &[Team]) -> Self {
        let line = |team: &Team| Line { weight: team.weight, used: team.handicap, waiting: BinaryHeap::new() };
        let members = teams.iter().enumerate().flat_map(|(index, team)| team.tasks.iter().map(move |_| index));
        Self { lines: teams.iter().map(line).collect(), team_of: members.collect() }
    }

    pub fn charge(&mut self, task: usize, time: Duration) {
        self.lines[self.team_of[task]].used += time;
    }

    pub fn push(&mut self, task: usize, used: Duration) {
        self.lines[self.team_of[task]].waiting.push(Reverse((used, task)));
    }

    pub fn remove(&mut self, task: usize) {
        self.lines[self.team_of[task]].waiting.retain(|&Reverse((_, other))| other != task);
    }

    pub fn pop(&mut self) -> Option<usize> {
        let lines = self.lines.iter_mut().filter(|line| !line.waiting.is_empty());
        let Reverse((_, task)) = lines.min_by_key(|line| line.used / line.weight)?.waiting.pop()?;
        Some(task)
    }
}
