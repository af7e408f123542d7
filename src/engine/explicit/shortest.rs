//! A shortest run in place of one that another strategy has found.

use std::sync::Arc;

use super::bfs::{Bfs, Successors};
use super::graph::Graph;
use super::scenario::shortest_run;
use super::space::{PackedNetwork, Space};
use crate::engine::{Budget, Goal, Meter, Stopped, runs};
use crate::model::Check;
use crate::model::trace::Witness;

/// A shortest finite run that answers the check from the known run's initial marking, if that is not one
/// itself. It fails with [`Stopped::Time`] after so much work. The check is no bound or formula.
pub fn shortest(check: &Check, known: &Witness, work: usize, budget: &Budget) -> Result<Option<Witness>, Stopped> {
    let Check { network, query, .. } = check;
    let meter = Meter::new(budget);
    if network.size() > work / 8 {
        return Err(Stopped::Time);
    }
    let packed = Arc::new(PackedNetwork::new(network, &known.parameters));
    let mut best = None;
    if let Some(goal) = Goal::of_states(query) {
        let mut bfs = Bfs::new(packed, Successors::Everything);
        while best.is_none() && !bfs.is_complete() {
            if meter.done() > work {
                return Err(Stopped::Time);
            }
            let first = bfs.round(&[goal.condition], &meter)?.first().and_then(|hit| hit.nodes().next());
            best = first.map(|node| Witness::of_steps(bfs.path(node)));
        }
    } else {
        let mut graph = Graph::new(Space::of_packed(packed));
        for (number, scenario) in query.scenarios().iter().enumerate().filter(|(_, scenario)| scenario.lasso.is_none())
        {
            let length = best.as_ref().unwrap_or(known).length();
            if let Some(run) = shortest_run(scenario, length, &mut graph, work.saturating_sub(meter.done()), &meter)? {
                best = Some(Witness { scenario: number, ..run });
            }
        }
    }
    let Some(run) = best.filter(|run| run.length() < known.length()) else { return Ok(None) };
    let intervals = run.intervals.into_iter().map(runs::compress).collect();
    Ok(Some(Witness { parameters: known.parameters.clone(), intervals, ..run }))
}
