//! FSP's progress properties. A terminal component lacks an event if and only if no path from it
//! enables the event, so backward closures find them all at once.

use super::cycles::Demand;
use super::product::Product;
use super::{Answering, Report};
use crate::engine::symbolic::diagram::{Halt, Set};
use crate::engine::symbolic::space::Space;
use crate::model::trace::Witness;
use crate::model::{Condition, EventSet, Progress};

pub fn decide(answering: &mut Answering, report: Report, progress: &Progress) -> Result<(), Halt> {
    let Answering { space, reachable } = answering;
    let lost = violating(space, reachable, progress)?;
    let witness = if lost.is_empty() { None } else { Some(illustrate(space, reachable, lost)?) };
    report.ledger.decided(report.index, witness.is_none(), witness, space.work());
    Ok(())
}

/// A closed set in which every terminal component is a violation. It is empty if there is none.
fn violating(space: &mut Space, reachable: &Set, progress: &Progress) -> Result<Set, Halt> {
    let mut judged = reachable.clone();
    if let Some(trigger) = &progress.trigger {
        let untriggered = lacking(space, reachable, trigger)?;
        judged = avoiding(space, reachable, &untriggered)?;
    }
    if progress.required.len() > 2 && !judged.is_empty() {
        // Most designs have one terminal component, and judging it spares a closure for each set.
        let point = (0, space.forest.pick(&judged, &space.start));
        let component = Product::plain(&space.steps).terminal_component(space, &vec![judged.clone()], point)?.remove(0);
        let happening = space.ever_enabled(&component)?;
        if !progress.required.iter().all(|required| required.iter().any(|event| happening.contains(event))) {
            return Ok(component);
        }
        judged = avoiding(space, &judged, &component)?;
    }
    for required in &progress.required {
        let lost = lacking(space, &judged, required)?;
        if !lost.is_empty() {
            return Ok(lost);
        }
    }
    Ok(Set::empty())
}

/// The states of a closed set from which none of the events can ever happen.
fn lacking(space: &mut Space, closed: &Set, events: &EventSet) -> Result<Set, Halt> {
    let enabled = space.enabled(closed, events)?;
    avoiding(space, closed, &enabled)
}

/// The states of a closed set from which no path leads to a part of it.
fn avoiding(space: &mut Space, closed: &Set, part: &Set) -> Result<Set, Halt> {
    let leading = space.backward(part, &space.steps.clone(), closed)?;
    space.forest.difference(closed, &leading)
}

/// A run that ends in a closed set, or that goes round every event of a terminal component in it.
fn illustrate(space: &mut Space, reachable: &Set, closed: Set) -> Result<Witness, Halt> {
    let (steps, ended) = (space.steps.clone(), space.satisfying(&closed, &Condition::ended(), None)?);
    if !ended.is_empty() {
        let initial = space.initial()?;
        return Ok(Witness::of_steps(space.run(&initial, &steps, &Set::anything(), &ended)?.steps));
    }
    let demands: Vec<_> =
        space.network.event_ids().map(|event| Demand::Strong([event].into_iter().collect())).collect();
    let start = (0, space.start.clone());
    let [stem, cycle] =
        Product::plain(&steps).lasso(space, &start, &vec![reachable.clone()], &vec![closed], &demands)?;
    Ok(Witness { cycle, ..Witness::of_steps(stem) })
}
