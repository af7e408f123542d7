//! Turns a run of the search into a witness.

use rustc_hash::FxHashMap;

use super::search::{RunId, Search};
use crate::engine::explicit::graph::{Graph, NO_EVENT, ProductGraph};
use crate::engine::explicit::space::{Edge, Node};
use crate::model::trace::{Block, Witness};
use crate::model::{Condition, EventId, Linear, Step};

/// The steps of one interval.
#[derive(Default)]
struct IntervalRun {
    before: Vec<Step>,
    /// Empty unless the leading sum was pumped.
    cycle: Vec<Step>,
    after: Vec<Step>,
    end: Node,
}

impl IntervalRun {
    /// Few rounds of the cycle that make the condition true at the end.
    fn rounds(&self, graph: &Graph, condition: &Condition) -> i64 {
        fn count_events<'a>(steps: impl Iterator<Item = &'a Step>) -> FxHashMap<EventId, i128> {
            let mut counts = FxHashMap::default();
            steps.for_each(|step| *counts.entry(step.event).or_default() += 1);
            counts
        }
        let (once, each) = (count_events(self.before.iter().chain(&self.after)), count_events(self.cycle.iter()));
        let suffice = |rounds: i64| {
            let count =
                |event: &EventId| once.get(event).unwrap_or(&0) + each.get(event).unwrap_or(&0) * i128::from(rounds);
            let settled = condition.map_atoms(&mut |atom| match atom {
                Condition::NonNegative(sum @ Linear { counts, .. }) if !counts.is_empty() => {
                    let counted: i128 = counts.iter().map(|(event, weight)| count(event) * i128::from(*weight)).sum();
                    Condition::constant(counted + sum.value(&graph.space.view(self.end)) >= 0)
                }
                _ => atom.clone(),
            });
            graph.holds(self.end, &settled)
        };
        let mut enough = (0..62).map(|power| 1 << power).find(|&rounds| suffice(rounds)).unwrap_or(i64::MAX);
        let mut too_few = enough / 2;
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            *(if suffice(middle) { &mut enough } else { &mut too_few }) = middle;
        }
        enough
    }

    fn blocks(self, times: i64) -> Vec<Block> {
        vec![Block::once(self.before), Block { steps: self.cycle, times }, Block::once(self.after)]
    }
}

impl Search<'_> {
    /// The run with each cycle repeated as its interval needs. With `unbounded`, the cycle of the
    /// last interval becomes that of the witness.
    pub fn witness(&self, graph: &Graph, run: RunId, unbounded: bool) -> Witness {
        let mut parts: Vec<_> = self.scenario.intervals.iter().map(|_| IntervalRun::default()).collect();
        let mut ancestors: Vec<_> = self.ancestors(run).collect();
        ancestors.reverse();
        let depth = |run| ancestors.partition_point(|&earlier| earlier < run);
        for &run in &ancestors[1..] {
            let record = self.records[run as usize];
            let source = self.records[record.parent as usize].key;
            let part = &mut parts[self.interval(source)];
            part.end = self.state(record.key);
            if record.event != NO_EVENT {
                let step = graph.space.step(self.state(source), Edge { event: record.event, to: part.end });
                if part.cycle.is_empty() { &mut part.before } else { &mut part.after }.push(step);
            }
            if let Some(&start) = self.pumps.get(&run) {
                part.cycle = part.before.split_off(part.before.len() - (depth(run) - depth(start)));
            }
        }
        let mut witness = Witness::default();
        if unbounded && let Some(last) = parts.last_mut() {
            witness.cycle = std::mem::take(&mut last.cycle);
            witness.exit = vec![Block::once(std::mem::take(&mut last.after))];
        }
        for (part, interval) in parts.into_iter().zip(&self.scenario.intervals) {
            let times = if part.cycle.is_empty() { 1 } else { part.rounds(graph, &interval.condition) };
            witness.intervals.push(part.blocks(times));
        }
        witness
    }
}
