//! Turns a run of the search into a witness.

use rustc_hash::FxHashMap;

use super::search::{RunId, Search};
use crate::engine::explicit::graph::{Graph, NO_EVENT, Product};
use crate::engine::explicit::space::{Edge, Node};
use crate::model::trace::{Block, Witness};
use crate::model::{Condition, EventId, Linear, Step};

/// The steps of one interval.
#[derive(Default)]
struct Stretch {
    before: Vec<Step>,
    /// Empty unless the leading sum was pumped.
    cycle: Vec<Step>,
    after: Vec<Step>,
    end: Node,
}

impl Stretch {
    /// Few rounds of the cycle that make the condition true at the end.
    fn rounds(&self, graph: &Graph, condition: &Condition) -> i64 {
        fn tally<'a>(steps: impl Iterator<Item = &'a Step>) -> FxHashMap<EventId, i128> {
            let mut counts = FxHashMap::default();
            steps.for_each(|step| *counts.entry(step.event).or_default() += 1);
            counts
        }
        let (once, each) = (tally(self.before.iter().chain(&self.after)), tally(self.cycle.iter()));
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

    fn blocks(mut self, mut times: i64) -> Vec<Block> {
        if times == 1 {
            return vec![Block::once([self.before, self.cycle, self.after].concat())];
        }
        while self.before.ends_with(&self.cycle) && times < i64::MAX {
            self.before.truncate(self.before.len() - self.cycle.len());
            times += 1;
        }
        let blocks = [Block::once(self.before), Block { steps: self.cycle, times }, Block::once(self.after)];
        blocks.into_iter().filter(|block| !block.steps.is_empty()).collect()
    }
}

impl Search<'_> {
    /// The run with each cycle repeated as its interval needs. With `unbounded`, the cycle of the
    /// last interval becomes that of the witness.
    pub fn witness(&self, graph: &Graph, run: RunId, unbounded: bool) -> Witness {
        let mut stretches: Vec<_> = self.scenario.intervals.iter().map(|_| Stretch::default()).collect();
        let mut lineage: Vec<_> = self.lineage(run).collect();
        lineage.reverse();
        let depth = |run| lineage.partition_point(|&earlier| earlier < run);
        for &run in &lineage[1..] {
            let record = self.records[run as usize];
            let source = self.records[record.parent as usize].key;
            let stretch = &mut stretches[self.interval(source)];
            stretch.end = self.state(record.key);
            if record.event != NO_EVENT {
                let step = graph.space.step(self.state(source), Edge { event: record.event, to: stretch.end });
                if stretch.cycle.is_empty() { &mut stretch.before } else { &mut stretch.after }.push(step);
            }
            if let Some(&start) = self.pumps.get(&run) {
                stretch.cycle = stretch.before.split_off(stretch.before.len() - (depth(run) - depth(start)));
            }
        }
        let mut witness = Witness::default();
        if unbounded && let Some(last) = stretches.last_mut() {
            witness.cycle = std::mem::take(&mut last.cycle);
            witness.exit = vec![Block::once(std::mem::take(&mut last.after))];
        }
        for (stretch, interval) in stretches.into_iter().zip(&self.scenario.intervals) {
            let times = if stretch.cycle.is_empty() { 1 } else { stretch.rounds(graph, &interval.condition) };
            witness.intervals.push(stretch.blocks(times));
        }
        witness
    }
}
