//! CTL: labelling of the shared state graph, repeated as the graph grows until the answer is sure.

mod illustration;
mod labels;
mod local;

use fixedbitset::FixedBitSet;
pub use local::Local;

use super::graph::Graph;
use super::instance::{FIRST_ROUND, Instance, Task};
use super::space::{ROOT, Slices};
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::model::{Condition, Ctl, Query};
use labels::{Backwards, Formula, Labeller};

struct Labelled<'a> {
    index: usize,
    /// As the ledger had it. The ledger may come to know a simpler one.
    asked: &'a Ctl,
    formula: Formula,
    conditions: Vec<Condition>,
    /// For each condition, the ranks of the expanded states where it is true.
    truths: Vec<FixedBitSet>,
}

impl<'a> Labelled<'a> {
    fn new((index, asked): (usize, &'a Ctl)) -> Self {
        let mut conditions = Vec::new();
        let formula = Formula::new(&asked.simplified(), &mut conditions);
        Self { index, asked, formula, truths: vec![FixedBitSet::new(); conditions.len()], conditions }
    }
}

/// Every CTL check of a network.
pub struct Labelling<'a> {
    questions: Vec<Labelled<'a>>,
    /// How many states the conditions have been tested on.
    tested: usize,
    work: usize,
}

impl<'a> Labelling<'a> {
    pub fn new(checks: Vec<(usize, &'a Ctl)>) -> Self {
        Self { questions: checks.into_iter().map(Labelled::new).collect(), tested: 0, work: FIRST_ROUND }
    }

    fn test_conditions(&mut self, graph: &Graph, meter: &Meter) -> Result<(), Stopped> {
        let (packed, expanded) = (&graph.space.packed, &graph.digraph.expanded);
        self.questions.iter_mut().flat_map(|question| &mut question.truths).for_each(|set| set.grow(expanded.len()));
        let (mut slices, mut states) = (Slices::default(), Vec::new());
        for block in expanded[self.tested..].chunks(64) {
            slices.begin(packed, true);
            states.clear();
            for (lane, &node) in block.iter().enumerate() {
                states.extend_from_slice(graph.space.store.get(node));
                slices.note(lane, graph.digraph.edges(node).iter().map(|edge| edge.event));
            }
            for question in &mut self.questions {
                for (condition, truth) in question.conditions.iter().zip(&mut question.truths) {
                    let lanes = slices.holds(packed, &states, condition);
                    (0..block.len()).for_each(|lane| truth.set(self.tested + lane, lanes >> lane & 1 == 1));
                }
                meter.tick(8 * question.conditions.len())?;
            }
            self.tested += block.len();
        }
        Ok(())
    }
}

impl<'a> Task<'a> for Labelling<'a> {
    fn checks(&self) -> Vec<usize> {
        self.questions.iter().map(|question| question.index).collect()
    }

    fn weight(&self) -> f64 {
        self.questions.len().max(1) as f64
    }

    fn advance(&mut self, graph: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        let meter = &instance.meter;
        graph.grow(self.work, meter)?;
        self.questions.retain(|question| instance.ledger.is_open(question.index));
        for question in &mut self.questions {
            if let Query::Ctl(formula) = &instance.ledger.check(question.index).query
                && !std::ptr::eq(formula, question.asked)
            {
                (*question, self.tested) = (Labelled::new((question.index, formula)), 0);
            }
        }
        self.test_conditions(graph, meter)?;
        let grown = meter.done();
        let backwards = Backwards::new(&graph.digraph, meter)?;
        let mut settled = Vec::new();
        for Labelled { index, formula, truths, .. } in &self.questions {
            let labeller = Labeller { graph: &backwards, conditions: truths, meter };
            let is_surely = |truth| Ok(backwards.has(&labeller.surely(formula, truth)?, ROOT));
            let holds = is_surely(true)?;
            if holds || graph.is_complete() || is_surely(false)? {
                let run = illustration::illustrate(graph, &labeller, formula, holds)?;
                instance.decided(*index, holds, run, graph.states());
                settled.push(*index);
            }
        }
        self.questions.retain(|question| !settled.contains(&question.index));
        // The graph gets at least as much work as the labels, which are computed afresh each time.
        self.work = (self.work + self.work / 2).max(meter.done() - grown);
        Ok(!self.questions.is_empty())
    }
}
