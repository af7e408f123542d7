//! FSP's progress properties, judged on the terminal components of the state graph.

use fixedbitset::FixedBitSet;

use super::Stopped;
use super::graph::{Cycles, Graph, Justice};
use super::inquiry::{FIRST_STAGE, Inquiry, Task};
use super::space::ROOT;
use crate::model::trace::Witness;
use crate::model::{EventSet, Fairness, Progress};

/// Every progress check of a network. A component is terminal only once all of it is expanded, so
/// part of the graph can already show a violation.
pub struct Progresses<'a> {
    checks: Vec<(usize, &'a Progress)>,
    work: usize,
}

impl<'a> Progresses<'a> {
    pub fn new(checks: Vec<(usize, &'a Progress)>) -> Self {
        Self { checks, work: FIRST_STAGE }
    }

    /// Settles the checks that a terminal component with these events violates.
    fn judge(
        &mut self,
        events: &FixedBitSet,
        inquiry: &Inquiry,
        states: usize,
        illustrate: impl FnOnce() -> Result<Witness, Stopped>,
    ) -> Result<(), Stopped> {
        let happens = |set: &EventSet| set.iter().any(|event| events.contains(event.index()));
        let is_violated = |(_, progress): &mut (usize, &Progress)| {
            progress.trigger.as_ref().is_none_or(happens) && !progress.required.iter().all(happens)
        };
        let violated: Vec<_> = self.checks.extract_if(.., is_violated).collect();
        if !violated.is_empty() {
            let witness = illustrate()?;
            violated.iter().for_each(|&(index, _)| inquiry.decided(index, false, Some(witness.clone()), states));
        }
        Ok(())
    }
}

impl<'a> Task<'a> for Progresses<'a> {
    fn checks(&self) -> Vec<usize> {
        self.checks.iter().map(|&(index, _)| index).collect()
    }

    fn advance(&mut self, graph: &mut Graph<'a>, inquiry: &Inquiry<'a>) -> Result<bool, Stopped> {
        let pace = &inquiry.pace;
        graph.grow(self.work, pace)?;
        self.work *= 2;
        let digraph = &graph.digraph;
        let mut events = FixedBitSet::with_capacity(inquiry.network.events().len());
        let is_end = |node| digraph.is_expanded(node) && digraph.edges(node).is_empty();
        if digraph.expanded.iter().any(|&node| is_end(node)) {
            self.judge(&events, inquiry, graph.states(), || {
                let path = digraph.path_to(ROOT, |_| true, is_end, pace)?.expect("every state is reachable");
                Ok(Witness::of_steps(graph.steps(digraph, &path)))
            })?;
        }
        // Strong fairness makes the cycle of the illustration show every event of its component.
        let mut cycles = Cycles::new(digraph, digraph, Justice::Events(Fairness::Strong), pace)?;
        let mut components = cycles.components.split(&digraph.expanded, pace)?;
        components.sort_by_cached_key(|members| members.iter().copied().min());
        for members in components {
            let edges = members.iter().flat_map(|&node| digraph.edges(node));
            if edges.clone().all(|edge| cycles.components.joins(members[0], edge.to)) {
                events.clear();
                events.extend(edges.map(|edge| edge.event.index()));
                self.judge(&events, inquiry, graph.states(), || {
                    let (stem, cycle) = cycles.lasso(ROOT, |_| true, &members)?;
                    Ok(Witness {
                        cycle: graph.steps(digraph, &cycle),
                        ..Witness::of_steps(graph.steps(digraph, &stem))
                    })
                })?;
            }
        }
        if graph.is_complete() {
            self.checks.drain(..).for_each(|(index, _)| inquiry.decided(index, true, None, graph.states()));
        }
        Ok(!self.checks.is_empty())
    }
}
