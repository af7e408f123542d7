//! Breadth-first search for the runs that fit a scenario, as longest paths.
//!
//! A key is a state, a phase and the phase's tracked sums. A key is visited again whenever a run
//! reaches it with a greater leading sum. A run that meets its own key with a greater sum has a
//! cycle that can be repeated at will, and from there on its sum counts as infinite.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::phases::Phase;
use crate::engine::Stopped;
use crate::engine::explicit::graph::{Digraph, Frontier, Graph, NO_EVENT, PATIENCE, ProductGraph};
use crate::engine::explicit::space::{Edge, Node, ROOT, Store};
use crate::engine::meter::{Meter, reserve};
use crate::model::{EventId, Linear, Scenario};

/// The position of a run in the list of records.
pub type RunId = u32;

/// The leading sum of a run with a cycle to repeat, and the objective's value then.
pub const INFINITE: i128 = i128::MAX;
/// The phase of a run that has passed its last interval.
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
pub struct Visits {
    pub first: RunId,
    best: RunId,
    changes: u32,
}

pub struct Search<'a> {
    pub scenario: &'a Scenario,
    pub phases: Vec<Phase>,
    /// What a bound's objective adds to the leading sum.
    objective_rest: Option<Linear>,
    /// Whether cycles are repeated by arithmetic. Without that, the first run found is shortest.
    pub accelerates: bool,
    pub keys: Store,
    pub records: Vec<Record>,
    pub visits: Vec<Visits>,
    /// For each run that ends with a cycle to repeat, the run before that cycle.
    pub pumps: FxHashMap<RunId, RunId>,
    /// Runs that fit the scenario, or that raised `best`, and have not been taken.
    pub finds: Vec<RunId>,
    pub best: Option<i128>,
    pub is_complete: bool,
    /// The length of the run that was visited last.
    pub depth: u32,
    /// The edges between keys from which the lasso part may go on.
    loops: Digraph,
    edges: Vec<Edge>,
    /// Work that has not yet been counted.
    looked_back: usize,
    frontier: Frontier,
}

impl<'a> Search<'a> {
    pub fn new(scenario: &'a Scenario, objective: Option<&Linear>, phases: Vec<Phase>) -> Self {
        Self {
            scenario,
            objective_rest: objective.map(|sum| Linear { counts: Vec::new(), ..sum.clone() }),
            accelerates: true,
            keys: Store::new(1 + phases.iter().map(|phase| phase.tracked.len()).max().unwrap_or(0)),
            phases,
            records: Vec::new(),
            visits: Vec::new(),
            pumps: FxHashMap::default(),
            finds: Vec::new(),
            best: None,
            is_complete: false,
            depth: 0,
            loops: Digraph::default(),
            edges: Vec::new(),
            looked_back: 0,
            frontier: if scenario.lasso.is_some() { Frontier::mixed() } else { Frontier::breadth_first() },
        }
    }

    /// The interval that a key is in; past the last once the run is finished.
    pub fn interval(&self, key: Node) -> usize {
        self.phases.get(self.phase(key)).map_or(self.scenario.intervals.len(), |phase| phase.interval)
    }

    fn phase(&self, key: Node) -> usize {
        (self.keys.get(key)[0] >> 32) as usize
    }

    /// Searches for so much work, or until a run fits a scenario that is not a bound's.
    pub fn run(&mut self, graph: &mut Graph, work: usize, meter: &Meter) -> Result<(), Stopped> {
        if self.records.is_empty() {
            self.enter(0, 0, Edge { event: NO_EVENT, to: ROOT });
            self.records.iter_mut().zip(0..).for_each(|(record, run)| record.parent = run);
        }
        if work > PATIENCE {
            self.frontier.hasten();
        }
        let end = meter.done() + work;
        let has_answer = |search: &Self| match search.objective_rest {
            Some(_) => search.best == Some(INFINITE),
            None => !search.finds.is_empty(),
        };
        while meter.done() < end && !has_answer(self) {
            let Some(run) = self.frontier.next(self.records.len(), |run| self.records[run as usize].visited) else {
                self.is_complete = true;
                break;
            };
            let first_new = self.records.len();
            self.depth = self.records[run as usize].depth;
            self.visit(run, graph, meter)?;
            let added = self.records[first_new..].iter().zip(first_new as RunId..);
            self.frontier.follow(added.map(|(record, to)| (0, Edge { event: record.event, to })));
        }
        Ok(())
    }

    fn visit(&mut self, run: RunId, graph: &mut Graph, meter: &Meter) -> Result<(), Stopped> {
        self.records[run as usize].visited = true;
        let record = self.records[run as usize];
        let best = self.visits[record.key as usize].best;
        let phase = self.phase(record.key);
        // A better run that is longer still leaves this one its chance to be the shortest.
        if phase == FINISHED || best != run && self.records[best as usize].depth <= record.depth {
            return Ok(());
        }
        let key = Key::from_slice(self.keys.get(record.key));
        let (node, position) = (key[0] as Node, self.phases[phase].interval);
        let interval = &self.scenario.intervals[position];
        let is_last = position + 1 == self.scenario.intervals.len();
        let span = graph.expand(node, meter)?;
        let most_new = (span.len() + 1) * (self.phases.len() + 1);
        self.keys.reserve(most_new, meter.budget)?;
        reserve(&mut self.records, most_new, meter.budget)?;
        reserve(&mut self.visits, most_new, meter.budget)?;
        RunId::try_from(self.records.len() + most_new).map_err(|_| Stopped::TooManyStates)?;
        meter.tick(2 + 2 * span.len() + std::mem::take(&mut self.looked_back) / 2)?;

        let passes = interval.last.is_none() && self.phases[phase].test.passes(graph, node, record.lead(), &key[1..]);
        let is_looping = is_last && self.scenario.lasso.is_some();
        if passes && is_last && self.objective_rest.is_some() {
            self.score(run, graph, node);
        } else if passes && !is_looping {
            let first_new = self.records.len();
            self.enter(position + 1, run, Edge { event: NO_EVENT, to: node });
            for entered in first_new..self.records.len() {
                self.visit(entered as RunId, graph, meter)?;
            }
        }

        self.edges.clear();
        let mut next = key.clone();
        for edge in span.map(|position| graph.digraph.edge(position)) {
            let Phase { lead, tracked, test, .. } = &self.phases[phase];
            next[0] = (phase as u64) << 32 | u64::from(edge.to);
            for ((value, &before), sum) in next[1..].iter_mut().zip(&key[1..]).zip(tracked) {
                *value = sum.after(before.cast_signed(), edge.event).ok_or(Stopped::CounterTooLarge)?.cast_unsigned();
            }
            let lead = record.lead.checked_add(lead.weight(edge.event)).ok_or(Stopped::CounterTooLarge)?;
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
            self.loops.expand(record.key, &self.edges, self.keys.len(), meter)?;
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

    /// Begins an interval in each of its phases, or finishes the run.
    fn enter(&mut self, interval: usize, parent: RunId, edge: Edge) {
        let depth = self.records.get(parent as usize).map_or(0, |run| run.depth) + u32::from(edge.event != NO_EVENT);
        let record = Record { key: 0, parent, event: edge.event, depth, lead: 0, pumped: false, visited: false };
        let first = self.phases.partition_point(|phase| phase.interval < interval);
        let end = self.phases.partition_point(|phase| phase.interval <= interval);
        let is_finished = interval == self.scenario.intervals.len();
        let mut key = Key::from_elem(0, self.keys.words());
        for phase in (first..end).chain(is_finished.then_some(FINISHED)) {
            key[0] = (phase as u64) << 32 | u64::from(edge.to);
            let run = self.records.len();
            self.arrive(&key, record);
            if is_finished && self.records.len() > run {
                self.finds.push(run as RunId);
            }
        }
    }

    /// Keeps the run if it is the first or the best at its key, or may still be the shortest.
    #[inline]
    fn arrive(&mut self, key: &[u64], record: Record) -> Node {
        let (key, is_new) = self.keys.insert(key);
        let run = self.records.len() as RunId;
        if is_new {
            self.visits.push(Visits { first: run, best: run, changes: 0 });
            self.records.push(Record { key, ..record });
        } else if record.lead() > self.records[self.visits[key as usize].best as usize].lead() {
            let changes = self.visits[key as usize].changes + 1;
            self.visits[key as usize] = Visits { best: run, changes, ..self.visits[key as usize] };
            self.records.push(Record { key, ..record });
            // Looking back is costly, and must succeed only once a run is longer than there are keys.
            let is_due = changes.is_power_of_two() || record.depth as usize > self.keys.len();
            if self.accelerates && !record.pumped && is_due {
                self.looked_back += self.pump(run);
            }
        } else if record.event == NO_EVENT && self.scenario.lasso.is_none() {
            // An interval that begins without a step can be overtaken by a run one step longer.
            if record.depth < self.records[self.visits[key as usize].best as usize].depth {
                self.records.push(Record { key, ..record });
            }
        }
        key
    }

    /// Marks a run that has been at its key before, and returns how far it looked back.
    fn pump(&mut self, run: RunId) -> usize {
        let key = self.records[run as usize].key;
        let first = self.visits[key as usize].first;
        let mut looked = 0;
        let mut earlier = self.ancestors(run).skip(1).take_while(|&run| run >= first).inspect(|_| looked += 1);
        let start = earlier.find(|&earlier| self.records[earlier as usize].key == key);
        drop(earlier);
        if let Some(start) = start {
            self.records[run as usize].pumped = true;
            self.pumps.insert(run, start);
        }
        looked
    }

    /// The run, and then each shorter one that it extends.
    pub fn ancestors(&self, run: RunId) -> impl Iterator<Item = RunId> {
        std::iter::successors(Some(run), |&run| Some(self.records[run as usize].parent).filter(|&parent| parent != run))
    }
}

impl ProductGraph for Search<'_> {
    fn digraph(&self) -> &Digraph {
        &self.loops
    }

    fn state(&self, key: Node) -> Node {
        self.keys.get(key)[0] as Node
    }

    fn pending(&self, position: usize) -> &[u32] {
        let recurring = self.scenario.lasso.as_ref().and_then(|lasso| lasso.recurring.as_ref());
        if recurring.is_none_or(|events| events.contains(self.loops.edge(position).event)) { &[] } else { &[0] }
    }
}
