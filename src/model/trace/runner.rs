//! Runs steps on a network, repeating a block by arithmetic.

use super::{Block, ReplayError};
use crate::model::{EventId, Marking, Network, PlaceId, StateId, Step, Valuation, merge_terms};

/// Under priority a block that changes the state is repeated step by step, up to this many steps.
const UNROLL_LIMIT: i64 = 50_000_000;

/// A run in progress: its state, and the event counts of the current interval.
#[derive(Clone, Debug)]
pub struct Runner<'a> {
    pub network: &'a Network,
    pub marking: Marking,
    pub counts: Vec<i64>,
}

impl<'a> Runner<'a> {
    /// At the initial state, with `parameters` as for [`Marking::initial`].
    pub fn new(network: &'a Network, parameters: &[(PlaceId, i64)]) -> Self {
        Self { network, marking: Marking::initial(network, parameters), counts: vec![0; network.events().len()] }
    }

    /// Starts the counts again from zero.
    pub fn begin_interval(&mut self) {
        self.counts.fill(0);
    }

    pub fn step(&mut self, step: &Step) -> Result<(), ReplayError> {
        if !self.marking.allows(self.network, step) {
            return Err(ReplayError::NotEnabled(self.network.event(step.event).name.clone()));
        }
        self.marking.apply(self.network, step);
        self.counts[step.event.index()] += 1;
        Ok(())
    }

    pub fn steps(&mut self, steps: &[Step]) -> Result<(), ReplayError> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    /// Runs a block. Each guard is a range and each round adds the same amounts, so if the first
    /// and the last round can be taken, so can all between. Priority is no such guard.
    pub fn block(&mut self, block: &Block) -> Result<(), ReplayError> {
        if block.times < 1 {
            return Err(ReplayError::Misfit("a block is repeated less than once"));
        }
        self.steps(&block.steps)?;
        if block.times == 1 {
            return Ok(());
        }
        self.steps(&block.steps)?;
        if block.times == 2 {
            return Ok(());
        }
        let changes = self.changes(&block.steps);
        if changes.is_empty() || self.network.preferred.is_empty() {
            self.skip_rounds(&block.steps, &changes, block.times - 3)?;
            return self.steps(&block.steps);
        }
        if block.times.saturating_mul(block.steps.len() as i64) > UNROLL_LIMIT {
            return Err(ReplayError::TooLong);
        }
        (2..block.times).try_for_each(|_| self.steps(&block.steps))
    }

    /// The net change that the steps make to each place, where it is not zero.
    pub fn changes(&self, steps: &[Step]) -> Vec<(PlaceId, i64)> {
        let network = self.network;
        let mut changes = Vec::new();
        for step in steps {
            changes.extend(network.event(step.event).effects.iter().map(|effect| (effect.counter, effect.change)));
            for (participant, local) in network.participants(step.event).iter().zip(&step.moves) {
                changes.push((network.place_of(participant.automaton, local.from), -1));
                if local.to != StateId::ERROR {
                    changes.push((network.place_of(participant.automaton, local.to), 1));
                }
            }
        }
        merge_terms(&mut changes);
        changes
    }

    /// Adds the effect of further rounds without testing any guard.
    pub fn skip_rounds(&mut self, steps: &[Step], changes: &[(PlaceId, i64)], rounds: i64) -> Result<(), ReplayError> {
        let add = |value: &mut i64, each: i64| {
            *value = each.checked_mul(rounds).and_then(|total| value.checked_add(total)).ok_or(ReplayError::TooLong)?;
            Ok(())
        };
        changes.iter().try_for_each(|&(place, change)| add(&mut self.marking.tokens[place.index()], change))?;
        steps.iter().try_for_each(|step| add(&mut self.counts[step.event.index()], 1))
    }
}

impl Valuation for Runner<'_> {
    fn count(&self, event: EventId) -> i64 {
        self.counts[event.index()]
    }

    fn tokens(&self, place: PlaceId) -> i64 {
        self.marking.tokens[place.index()]
    }

    fn enabled(&self, event: EventId) -> bool {
        self.marking.is_enabled(self.network, event)
    }

    fn stuck(&self) -> bool {
        self.marking.is_stuck(self.network)
    }

    fn failed(&self) -> bool {
        self.marking.failed
    }
}
