//! Breadth-first search that keeps no edges and tests many conditions on every state.
//!
//! In a round, each thread expands a run of stored states and collects the successors that the
//! store lacks, which it only reads. Each then drops the finds that an earlier one has too, and
//! the rest are added in order, so states get the same numbers, and traces are the same, on any
//! number of threads.

use std::ops::Range;
use std::sync::Arc;

use super::space::{Node, Overflow, PackedNetwork, ROOT, Slices, Space, Store, in_parallel};
use super::stubborn::{Dependencies, Stubborn};
use crate::engine::meter::{Meter, reserve};
use crate::engine::{Budget, Stopped};
use crate::model::{Condition, EventId, Step};

/// The work of one thread in a round: a millisecond or two.
const ROUND_WORK: usize = 1 << 17;
/// Longer rounds make up for the time that threads take to wake.
const PARALLEL_ROUND_WORK: usize = 1 << 19;
/// Successors are looked up when they fill this many words, while they are still in cache.
const BATCH_WORDS: usize = 2048;
/// Smaller searches end before other threads could help.
const PARALLEL_STATES: usize = 1 << 14;

/// Which successors a search keeps.
#[derive(Clone, Debug)]
pub enum Successors {
    /// All of them, with a way back from each.
    Everything,
    /// All but ERROR, and no ways back.
    Count,
    /// Those of a stubborn set for the first goal.
    Stubborn(Arc<Dependencies>),
}

/// States that meet a goal: `first + i` for each bit `i` of `lanes`.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub goal: usize,
    first: Node,
    lanes: u64,
}

impl Hit {
    pub fn nodes(self) -> impl Iterator<Item = Node> {
        (0..u64::BITS).filter(move |lane| self.lanes >> lane & 1 == 1).map(move |lane| self.first + lane)
    }
}

/// Totals over the expanded states.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub enabled: u64,
    pub fired: u64,
    pub transitions: u64,
    /// Counted only where states are counted.
    pub failures: u64,
}

/// A search that can be taken up again after each round.
#[derive(Debug)]
pub struct Bfs<'a> {
    pub space: Space<'a>,
    pub totals: Totals,
    successors: Successors,
    parents: Vec<Node>,
    expanded: usize,
    /// States for each thread in a round.
    share: usize,
    workers: Vec<Worker>,
}

impl<'a> Bfs<'a> {
    pub fn new(packed: Arc<PackedNetwork<'a>>, successors: Successors) -> Self {
        let space = Space::of_packed(packed);
        Self {
            space,
            totals: Totals::default(),
            successors,
            parents: vec![ROOT],
            expanded: 0,
            share: 1,
            workers: Vec::new(),
        }
    }

    /// How many states have been tested and expanded.
    pub fn expanded(&self) -> usize {
        self.expanded
    }

    pub fn is_complete(&self) -> bool {
        self.expanded == self.space.store.len()
    }

    /// The steps to a state: as few as can be, unless stubborn sets are used.
    pub fn path(&self, node: Node) -> Vec<Step> {
        self.space.path(&self.parents, node)
    }

    /// Expands some more states, and returns those among them that meet a goal, nearest first.
    pub fn round(&mut self, goals: &[&Condition], meter: &Meter) -> Result<Vec<Hit>, Stopped> {
        let waiting = self.space.store.len() - self.expanded;
        let is_large = self.expanded >= PARALLEL_STATES || meter.done() >= 64 * ROUND_WORK;
        let threads = if is_large && 4 * waiting > self.share { meter.budget.threads().clamp(1, waiting) } else { 1 };
        let share = self.share.min(waiting.div_ceil(threads));
        let end = self.expanded + waiting.min(threads * share);
        self.workers.resize_with(threads.max(self.workers.len()), Worker::default);
        let budget = meter.budget;
        loop {
            let mut attempt = || match self.expand(goals, threads, share, end) {
                Some(overflow) => Ok(Some(overflow)),
                None => self.merge(threads, budget).map(|()| None),
            };
            // Within the pool, a thread that is done with one phase waits awake for the next.
            let overflow = if threads == 1 { attempt() } else { rayon::scope(|_| attempt()) };
            let Some(overflow) = overflow? else { break };
            self.space.widen(overflow, budget)?;
        }
        let (mut hits, mut work) = (Vec::new(), 0);
        for worker in &mut self.workers[..threads] {
            hits.append(&mut worker.hits);
            work += worker.work;
            self.totals.enabled += worker.totals.enabled;
            self.totals.fired += worker.totals.fired;
            self.totals.transitions += worker.totals.transitions;
            self.totals.failures += worker.totals.failures;
        }
        let wanted = if threads == 1 { ROUND_WORK } else { PARALLEL_ROUND_WORK };
        self.share = ((end - self.expanded) * wanted / work.max(1)).clamp(1, 2 * self.share);
        self.expanded = end;
        meter.tick(work / threads)?;
        Ok(hits)
    }

    fn expand(&mut self, goals: &[&Condition], threads: usize, share: usize, end: usize) -> Option<Overflow> {
        let job = &Job {
            packed: &self.space.packed,
            store: &self.space.store,
            successors: &self.successors,
            goals,
            wants_events: goals.iter().any(|goal| Slices::needs_events(goal)),
        };
        let start = self.expanded;
        let run_of = |position: usize| (start + position * share).min(end)..(start + (position + 1) * share).min(end);
        in_parallel(self.workers[..threads].iter_mut().enumerate(), |(position, worker)| {
            worker.run(job, run_of(position))
        });
        self.workers[..threads].iter().find_map(|worker| worker.overflow)
    }

    fn merge(&mut self, threads: usize, budget: &Budget) -> Result<(), Stopped> {
        let (workers, store) = (&self.workers[..threads], &mut self.space.store);
        let mut unique = vec![(Vec::new(), Vec::new()); threads - 1];
        in_parallel(unique.iter_mut().zip(1..threads), |((states, parents), position)| {
            let Worker { found, parents: sources, .. } = &workers[position];
            for (state, &parent) in found.all().chunks_exact(found.words()).zip(sources) {
                if !workers[..position].iter().any(|earlier| earlier.found.contains(state)) {
                    states.extend_from_slice(state);
                    parents.push(parent);
                }
            }
        });
        let first = (workers[0].found.all(), &workers[0].parents);
        let finds = [first].into_iter().chain(unique.iter().map(|(states, parents)| (&states[..], parents)));
        let count = finds.clone().map(|(_, parents)| parents.len()).sum();
        store.reserve(count, budget)?;
        if !matches!(self.successors, Successors::Count) {
            reserve(&mut self.parents, count, budget)?;
            finds.clone().for_each(|(_, parents)| self.parents.extend(parents));
        }
        store.append(finds.map(|(states, _)| states), threads);
        Ok(())
    }
}

/// What the threads of a round share.
struct Job<'a> {
    packed: &'a PackedNetwork<'a>,
    store: &'a Store,
    successors: &'a Successors,
    goals: &'a [&'a Condition],
    wants_events: bool,
}

/// One thread's buffers and results. The alignment keeps threads off each other's cache lines.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Worker {
    found: Store,
    parents: Vec<Node>,
    hits: Vec<Hit>,
    totals: Totals,
    work: usize,
    overflow: Option<Overflow>,
    events: Vec<EventId>,
    batch: Vec<u64>,
    sources: Vec<Node>,
    slices: Slices,
    stubborn: Stubborn,
}

impl Worker {
    fn run(&mut self, job: &Job, nodes: Range<usize>) {
        self.found.reset(job.store.words());
        self.parents.clear();
        self.hits.clear();
        self.batch.clear();
        self.sources.clear();
        (self.totals, self.stubborn.work) = (Totals::default(), 0);
        // A length that the compiler knows turns copies and comparisons into single instructions.
        let outcome = match job.store.words() {
            1 => self.expand(job, nodes.clone(), 1),
            2 => self.expand(job, nodes.clone(), 2),
            words => self.expand(job, nodes.clone(), words),
        };
        self.overflow = outcome.err();
        let states = self.totals.transitions as usize + nodes.len();
        self.work = states * job.store.words().div_ceil(4) + self.totals.enabled as usize / 4 + self.stubborn.work;
    }

    #[inline(always)]
    fn expand(&mut self, job: &Job, nodes: Range<usize>, words: usize) -> Result<(), Overflow> {
        let packed = job.packed;
        let blocks = job.store.all()[nodes.start * words..nodes.end * words].chunks(64 * words);
        for (first, block) in nodes.step_by(64).zip(blocks) {
            self.slices.begin(packed, job.wants_events);
            for (lane, state) in block.chunks_exact(words).enumerate() {
                packed.enabled(state, &mut self.events);
                self.slices.note(lane, self.events.iter().copied());
                self.totals.enabled += self.events.len() as u64;
                if let Successors::Stubborn(dependencies) = job.successors {
                    self.stubborn.reduce(packed, dependencies, state, job.goals[0], &mut self.events);
                }
                self.totals.fired += self.events.len() as u64;
                for &event in &self.events {
                    packed.fire(state, event, &mut self.batch)?;
                }
                self.sources.resize(self.batch.len() / words, (first + lane) as Node);
                if self.batch.len() >= BATCH_WORDS {
                    self.collect(job, words);
                }
            }
            for (goal, condition) in job.goals.iter().enumerate() {
                let lanes = self.slices.holds(packed, block, condition);
                if lanes != 0 {
                    self.hits.push(Hit { goal, first: first as Node, lanes });
                }
            }
        }
        self.collect(job, words);
        Ok(())
    }

    /// Keeps the successors in the batch that are new.
    #[inline(always)]
    fn collect(&mut self, job: &Job, words: usize) {
        let skips_failures = matches!(job.successors, Successors::Count);
        job.store.sift(
            &self.batch,
            words,
            #[inline(always)]
            |position, state| {
                if skips_failures && job.packed.has_failed(state) {
                    self.totals.failures += 1;
                } else if self.found.insert(&state[..words]).1 {
                    self.parents.push(self.sources[position]);
                }
            },
        );
        self.totals.transitions += self.sources.len() as u64;
        self.batch.clear();
        self.sources.clear();
    }
}
