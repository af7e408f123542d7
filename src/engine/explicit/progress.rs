//! FSP's progress properties, judged on the terminal components of the state graph.

use fixedbitset::FixedBitSet;

use super::graph::{Assumption, Cycles, Graph, ProductGraph};
use super::instance::{FIRST_ROUND, Instance, Task};
use super::space::ROOT;
use crate::engine::Stopped;
use crate::model::trace::Witness;
use crate::model::{EventSet, Progress};

/// Every progress check of a network. A component is terminal only once all of it is expanded, so
/// part of the graph can already show a violation.
pub struct Progresses<'a> {
    checks: Vec<(usize, &'a Progress)>,
    work: usize,
}

impl<'a> Progresses<'a> {
    pub fn new(checks: Vec<(usize, &'a Progress)>) -> Self {
        Self { checks, work: FIRST_ROUND }
    }

    /// Settles the checks that a terminal component with these events violates.
    fn judge(
        &mut self,
        events: &FixedBitSet,
        instance: &Instance,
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
            violated.iter().for_each(|&(index, _)| instance.decided(index, false, Some(witness.clone()), states));
        }
        Ok(())
    }
}

impl<'a> Task<'a> for Progresses<'a> {
    fn checks(&self) -> Vec<usize> {
        self.checks.iter().map(|&(index, _)| index).collect()
    }

    fn advance(&mut self, graph: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        let meter = &instance.meter;
        graph.grow(self.work, meter)?;
        self.work *= 2;
        let digraph = &graph.digraph;
        let mut events = FixedBitSet::with_capacity(instance.network.events().len());
        let is_end = |node| digraph.is_expanded(node) && digraph.edges(node).is_empty();
        if digraph.expanded.iter().any(|&node| is_end(node)) {
            self.judge(&events, instance, graph.states(), || {
                let path = digraph.path_to(ROOT, |_| true, is_end, meter)?.expect("every state is reachable");
                Ok(Witness::of_steps(digraph.steps(&graph.space, &path)))
            })?;
        }
        // Strong fairness makes the cycle of the illustration show every event of its component.
        let mut cycles = Cycles::new(digraph, digraph, Assumption::Strong(instance.network), meter)?;
        let mut components = cycles.components.split(&digraph.expanded, meter)?;
        components.sort_by_cached_key(|members| members.iter().copied().min());
        for members in components {
            let edges = members.iter().flat_map(|&node| digraph.edges(node));
            if edges.clone().all(|edge| cycles.components.joins(members[0], edge.to)) {
                events.clear();
                events.extend(edges.map(|edge| edge.event.index()));
                self.judge(&events, instance, graph.states(), || {
                    let (stem, cycle) = cycles.lasso(ROOT, |_| true, &members)?;
                    Ok(Witness {
                        cycle: digraph.steps(&graph.space, &cycle),
                        ..Witness::of_steps(digraph.steps(&graph.space, &stem))
                    })
                })?;
            }
        }
        if graph.is_complete() {
            self.checks.drain(..).for_each(|(index, _)| instance.decided(index, true, None, graph.states()));
        }
        Ok(!self.checks.is_empty())
    }
}
