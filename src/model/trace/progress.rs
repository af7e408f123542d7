//! Decides whether a run breaks a progress property: it leads to where a required event is lost for good.

use rustc_hash::FxHashMap;

use super::replay::{replay_run, require};
use super::{ReplayError, Witness};
use crate::model::{EventId, EventSet, Network, Progress};

/// The states beyond the run may take this many token counts to store.
const STORAGE_LIMIT: usize = 2_000_000;

/// Follows every way on from where the witness's cycle begins. Each terminal component among those
/// states must lack a required event and have the trigger.
pub(super) fn replay_progress(network: &Network, progress: &Progress, witness: &Witness) -> Result<(), ReplayError> {
    let mut states = vec![replay_run(network, witness)?.marking];
    let mut numbers = FxHashMap::from_iter([(states[0].clone(), 0)]);
    let mut sources = vec![Vec::new()];
    let mut lost: Vec<&EventSet> = progress.required.iter().collect();
    let mut triggering = Vec::new();
    let is_trigger = |event: EventId| progress.trigger.as_ref().is_some_and(|trigger| trigger.contains(event));
    let mut next = 0;
    while let Some(state) = states.get(next).cloned() {
        for event in state.enabled(network) {
            lost.retain(|required| !required.contains(event));
            require(!lost.is_empty(), "every required event can still happen")?;
            triggering.extend(is_trigger(event).then_some(next));
            for step in state.steps(network, event) {
                let mut successor = state.clone();
                successor.apply(network, &step);
                let number = *numbers.entry(successor).or_insert_with_key(|successor| {
                    states.push(successor.clone());
                    sources.push(Vec::new());
                    states.len() - 1
                });
                sources[number].push(next);
                if states.len() * network.place_count() > STORAGE_LIMIT.max(network.place_count()) {
                    return Err(ReplayError::TooLong);
                }
            }
        }
        next += 1;
    }
    require(!lost.is_empty(), "nothing is required")?;
    if progress.trigger.is_none() {
        return Ok(());
    }
    let mut leads_to_trigger = vec![false; states.len()];
    while let Some(state) = triggering.pop() {
        if !std::mem::replace(&mut leads_to_trigger[state], true) {
            triggering.extend(&sources[state]);
        }
    }
    require(leads_to_trigger.into_iter().all(|leads| leads), "the trigger may stop happening")
}
