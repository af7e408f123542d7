//! CTL: labelling of the shared state graph, repeated as the graph grows until the answer is sure.

mod illustration;
mod labels;

use fixedbitset::FixedBitSet;

use super::Stopped;
use super::graph::Graph;
use super::inquiry::{FIRST_STAGE, Inquiry, Task};
use super::pace::Pace;
use super::space::{ROOT, Slices};
use crate::model::{Condition, Ctl, Query};
use labels::{Backwards, Formula, Labeller};

struct Question<'a> {
    index: usize,
    /// As the ledger had it. The ledger may come to know a simpler one.
    asked: &'a Ctl,
    formula: Formula,
    conditions: Vec<Condition>,
    /// For each condition, the ranks of the expanded states where it is true.
    truths: Vec<FixedBitSet>,
}

impl<'a> Question<'a> {
    fn new((index, asked): (usize, &'a Ctl)) -> Self {
        let mut conditions = Vec::new();
        let formula = Formula::new(&asked.simplified(), &mut conditions);
        Self { index, asked, formula, truths: vec![FixedBitSet::new(); conditions.len()], conditions }
    }
}

/// Every CTL check of a network.
pub struct Labelling<'a> {
    questions: Vec<Question<'a>>,
    /// How many states the conditions have been tested on.
    tested: usize,
    work: usize,
}

impl<'a> Labelling<'a> {
    pub fn new(checks: Vec<(usize, &'a Ctl)>) -> Self {
        Self { questions: checks.into_iter().map(Question::new).collect(), tested: 0, work: FIRST_STAGE }
    }

    fn test_conditions(&mut self, graph: &Graph, pace: &Pace) -> Result<(), Stopped> {
        let (machine, expanded) = (&graph.space.machine, &graph.digraph.expanded);
        self.questions.iter_mut().flat_map(|question| &mut question.truths).for_each(|set| set.grow(expanded.len()));
        let (mut slices, mut states) = (Slices::default(), Vec::new());
        for block in expanded[self.tested..].chunks(64) {
            slices.begin(machine, true);
            states.clear();
            for (lane, &node) in block.iter().enumerate() {
                states.extend_from_slice(graph.space.store.get(node));
                slices.note(lane, graph.digraph.edges(node).iter().map(|edge| edge.event));
            }
            for question in &mut self.questions {
                for (condition, truth) in question.conditions.iter().zip(&mut question.truths) {
                    let lanes = slices.holds(machine, &states, condition);
                    (0..block.len()).for_each(|lane| truth.set(self.tested + lane, lanes >> lane & 1 == 1));
                }
                pace.tick(8 * question.conditions.len())?;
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

    fn advance(&mut self, graph: &mut Graph<'a>, inquiry: &Inquiry<'a>) -> Result<bool, Stopped> {
        let pace = &inquiry.pace;
        graph.grow(self.work, pace)?;
        self.questions.retain(|question| inquiry.ledger.is_open(question.index));
        for question in &mut self.questions {
            if let Query::Ctl(formula) = &inquiry.ledger.check(question.index).query
                && !std::ptr::eq(formula, question.asked)
            {
                (*question, self.tested) = (Question::new((question.index, formula)), 0);
            }
        }
        self.test_conditions(graph, pace)?;
        let grown = pace.done();
        let backwards = Backwards::new(&graph.digraph, pace)?;
        let mut settled = Vec::new();
        for Question { index, formula, truths, .. } in &self.questions {
            let labeller = Labeller { graph: &backwards, conditions: truths, pace };
            let is_surely = |truth| Ok(backwards.has(&labeller.surely(formula, truth)?, ROOT));
            let holds = is_surely(true)?;
            if holds || graph.is_complete() || is_surely(false)? {
                let run = illustration::illustrate(graph, &labeller, formula, holds)?;
                inquiry.decided(*index, holds, run, graph.states());
                settled.push(*index);
            }
        }
        self.questions.retain(|question| !settled.contains(&question.index));
        // The graph gets at least as much work as the labels, which are computed afresh each time.
        self.work = (self.work + self.work / 2).max(pace.done() - grown);
        Ok(!self.questions.is_empty())
    }
}
