//! Breadth-first search for the runs that fit a scenario, as longest paths.
//!
//! A key is a state, a stage and the stage's tracked sums. A key is visited again whenever a run
//! reaches it with a greater leading sum. A run that meets its own key with a greater sum has a
//! cycle that can be repeated at will, and from there on its sum counts as infinite.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::Stage;
use crate::engine::explicit::Stopped;
use crate::engine::explicit::graph::{Digraph, Frontier, Graph, NO_EVENT, PATIENCE, Product};
use crate::engine::explicit::pace::{Pace, reserve};
use crate::engine::explicit::space::{Edge, Node, ROOT, Store};
use crate::model::{EventId, Linear, Scenario};

/// The position of a run in the list of records.
pub type RunId = u32;

/// The leading sum of a run with a cycle to repeat, and the objective's value then.
pub const INFINITE: i128 = i128::MAX;
/// The stage of a run that has passed its last interval.
const FINISHED: usize = u32::MAX as usize;

type Key = SmallVec<[u64; 4]>;

/// A run, as one step more than an earlier run. A run with no earlier one is its own parent.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub key: Node,
    pub parent: RunId,
    /// [`NO_EVENT`] where an interval stops without a step.
    pub event: EventId,
    depth: u32,
    lead: i64,
    pumped: bool,
    visited: bool,
}

impl Record {
    fn lead(&self) -> i128 {
        if self.pumped { INFINITE } else { self.lead.into() }
    }
}

/// The runs that have reached one key.
#[derive(Clone, Copy, Debug)]
pub struct Holders {
    pub first: RunId,
    best: RunId,
    changes: u32,
}

pub struct Search<'a> {
    pub scenario: &'a Scenario,
    pub stages: Vec<Stage>,
    /// What a bound's objective adds to the leading sum.
    objective_rest: Option<Linear>,
    /// Whether cycles are repeated by arithmetic. Without that, the first run found is shortest.
    pub accelerates: bool,
    pub keys: Store,
    pub records: Vec<Record>,
    pub holders: Vec<Holders>,
    /// For each run that ends with a cycle to repeat, the run before that cycle.
    pub pumps: FxHashMap<RunId, RunId>,
    /// Runs that fit the scenario, or that raised `best`, and have not been taken.
    pub finds: Vec<RunId>,
    pub best: Option<i128>,
    pub is_complete: bool,
    /// The edges between keys from which the lasso part may go on.
    loops: Digraph,
    edges: Vec<Edge>,
    /// Work that has not yet been counted.
    looked_back: usize,
    frontier: Frontier,
}

impl<'a> Search<'a> {
    pub fn new(scenario: &'a Scenario, objective: Option<&Linear>, stages: Vec<Stage>) -> Self {
        Self {
            scenario,
            objective_rest: objective.map(|sum| Linear { counts: Vec::new(), ..sum.clone() }),
            accelerates: true,
            keys: Store::new(1 + stages.iter().map(|stage| stage.tracked.len()).max().unwrap_or(0)),
            stages,
            records: Vec::new(),
            holders: Vec::new(),
            pumps: FxHashMap::default(),
            finds: Vec::new(),
            best: None,
            is_complete: false,
            loops: Digraph::default(),
            edges: Vec::new(),
            looked_back: 0,
            frontier: if scenario.lasso.is_some() { Frontier::mixed() } else { Frontier::breadth_first() },
        }
    }

    /// The interval that a key is in; past the last once the run is finished.
    pub fn interval(&self, key: Node) -> usize {
        self.stages.get(self.stage(key)).map_or(self.scenario.intervals.len(), |stage| stage.interval)
    }

    fn stage(&self, key: Node) -> usize {
        (self.keys.get(key)[0] >> 32) as usize
    }

    /// Searches for so much work, or until a run fits a scenario that is not a bound's.
    pub fn run(&mut self, graph: &mut Graph, work: usize, pace: &Pace) -> Result<(), Stopped> {
        if self.records.is_empty() {
            self.enter(0, 0, Edge { event: NO_EVENT, to: ROOT });
            self.records.iter_mut().zip(0..).for_each(|(record, run)| record.parent = run);
        }
        if work > PATIENCE {
            self.frontier.hasten();
        }
        let end = pace.done() + work;
        let has_answer = |search: &Self| match search.objective_rest {
            Some(_) => search.best == Some(INFINITE),
            None => !search.finds.is_empty(),
        };
        while pace.done() < end && !has_answer(self) {
            let Some(run) = self.frontier.next(self.records.len(), |run| self.records[run as usize].visited) else {
                self.is_complete = true;
                break;
            };
            let first_new = self.records.len();
            self.visit(run, graph, pace)?;
            let added = self.records[first_new..].iter().zip(first_new as RunId..);
            self.frontier.follow(added.map(|(record, to)| (0, Edge { event: record.event, to })));
        }
        Ok(())
    }

    fn visit(&mut self, run: RunId, graph: &mut Graph, pace: &Pace) -> Result<(), Stopped> {
        self.records[run as usize].visited = true;
        let record = self.records[run as usize];
        let holder = self.holders[record.key as usize].best;
        let stage = self.stage(record.key);
        // A better run that is longer still leaves this one its chance to be the shortest.
        if stage == FINISHED || holder != run && self.records[holder as usize].depth <= record.depth {
            return Ok(());
        }
        let key = Key::from_slice(self.keys.get(record.key));
        let (node, position) = (key[0] as Node, self.stages[stage].interval);
        let interval = &self.scenario.intervals[position];
        let is_last = position + 1 == self.scenario.intervals.len();
        let span = graph.expand(node, pace)?;
        let most_new = (span.len() + 1) * (self.stages.len() + 1);
        self.keys.reserve(most_new, pace.budget)?;
        reserve(&mut self.records, most_new, pace.budget)?;
        reserve(&mut self.holders, most_new, pace.budget)?;
        RunId::try_from(self.records.len() + most_new).map_err(|_| Stopped::TooManyStates)?;
        pace.tick(2 + 2 * span.len() + std::mem::take(&mut self.looked_back) / 2)?;

        let passes = interval.last.is_none() && self.stages[stage].test.passes(graph, node, record.lead(), &key[1..]);
        let is_looping = is_last && self.scenario.lasso.is_some();
        if passes && is_last && self.objective_rest.is_some() {
            self.score(run, graph, node);
        } else if passes && !is_looping {
            let first_new = self.records.len();
            self.enter(position + 1, run, Edge { event: NO_EVENT, to: node });
            (first_new..self.records.len()).try_for_each(|entered| self.visit(entered as RunId, graph, pace))?;
        }

        self.edges.clear();
        let mut next = key.clone();
        for edge in span.map(|position| graph.digraph.edge(position)) {
            let Stage { lead, tracked, test, .. } = &self.stages[stage];
            next[0] = (stage as u64) << 32 | u64::from(edge.to);
            for ((value, &before), sum) in next[1..].iter_mut().zip(&key[1..]).zip(tracked) {
                *value = sum.after(before.cast_signed(), edge.event).cast_unsigned();
            }
            let lead = record.lead + lead.weight(edge.event);
            let longer =
                Record { parent: run, event: edge.event, depth: record.depth + 1, lead, visited: false, ..record };
            if interval.last.as_ref().is_some_and(|last| last.contains(edge.event))
                && test.passes(graph, edge.to, longer.lead(), &next[1..])
            {
                self.enter(position + 1, run, edge);
            }
            if !interval.without.contains(edge.event) {
                let to = self.arrive(&next, longer);
                self.edges.push(Edge { to, ..edge });
            }
        }
        if passes && is_looping {
            self.loops.expand(record.key, &self.edges, self.keys.len(), pace)?;
        }
        Ok(())
    }

    fn score(&mut self, run: RunId, graph: &Graph, node: Node) {
        let rest = self.objective_rest.as_ref().map_or(0, |rest| rest.value(&graph.space.view(node)));
        let lead = self.records[run as usize].lead();
        let value = Some(if lead == INFINITE { lead } else { lead + rest });
        if value > self.best {
            self.best = value;
            self.finds.clear();
            self.finds.push(run);
        }
    }

    /// Begins an interval in each of its stages, or finishes the run.
    fn enter(&mut self, interval: usize, parent: RunId, edge: Edge) {
        let depth = self.records.get(parent as usize).map_or(0, |run| run.depth) + u32::from(edge.event != NO_EVENT);
        let record = Record { key: 0, parent, event: edge.event, depth, lead: 0, pumped: false, visited: false };
        let first = self.stages.partition_point(|stage| stage.interval < interval);
        let end = self.stages.partition_point(|stage| stage.interval <= interval);
        let is_finished = interval == self.scenario.intervals.len();
        let mut key = Key::from_elem(0, self.keys.words());
        for stage in (first..end).chain(is_finished.then_some(FINISHED)) {
            key[0] = (stage as u64) << 32 | u64::from(edge.to);
            let run = self.records.len();
            self.arrive(&key, record);
            self.finds.extend((is_finished && self.records.len() > run).then_some(run as RunId));
        }
    }

    /// Keeps the run if it is the first or the best at its key, or may still be the shortest.
    #[inline]
    fn arrive(&mut self, key: &[u64], record: Record) -> Node {
        let (key, is_new) = self.keys.insert(key);
        let run = self.records.len() as RunId;
        if is_new {
            self.holders.push(Holders { first: run, best: run, changes: 0 });
            self.records.push(Record { key, ..record });
        } else if record.lead() > self.records[self.holders[key as usize].best as usize].lead() {
            let changes = self.holders[key as usize].changes + 1;
            self.holders[key as usize] = Holders { best: run, changes, ..self.holders[key as usize] };
            self.records.push(Record { key, ..record });
            // Looking back is costly, and must succeed only once a run is longer than there are keys.
            let is_due = changes.is_power_of_two() || record.depth as usize > self.keys.len();
            if self.accelerates && !record.pumped && is_due {
                self.looked_back += self.pump(run);
            }
        } else if record.event == NO_EVENT && self.scenario.lasso.is_none() {
            // An interval that begins without a step can be overtaken by a run one step longer.
            let is_shorter = record.depth < self.records[self.holders[key as usize].best as usize].depth;
            self.records.extend(is_shorter.then_some(Record { key, ..record }));
        }
        key
    }

    /// Marks a run that has been at its key before, and returns how far it looked back.
    fn pump(&mut self, run: RunId) -> usize {
        let key = self.records[run as usize].key;
        let first = self.holders[key as usize].first;
        let mut looked = 0;
        let mut earlier = self.lineage(run).skip(1).take_while(|&run| run >= first).inspect(|_| looked += 1);
        let start = earlier.find(|&earlier| self.records[earlier as usize].key == key);
        drop(earlier);
        if let Some(start) = start {
            self.records[run as usize].pumped = true;
            self.pumps.insert(run, start);
        }
        looked
    }

    /// The run, and then each shorter one that it extends.
    pub fn lineage(&self, run: RunId) -> impl Iterator<Item = RunId> {
        std::iter::successors(Some(run), |&run| Some(self.records[run as usize].parent).filter(|&parent| parent != run))
    }
}

impl Product for Search<'_> {
    fn digraph(&self) -> &Digraph {
        &self.loops
    }

    fn state(&self, key: Node) -> Node {
        self.keys.get(key)[0] as Node
    }

    fn owed(&self, position: usize) -> &[u32] {
        let recurring = self.scenario.lasso.as_ref().and_then(|lasso| lasso.recurring.as_ref());
        if recurring.is_none_or(|events| events.contains(self.loops.edge(position).event)) { &[] } else { &[0] }
    }
}
