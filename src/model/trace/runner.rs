//! Runs steps on a network, repeating a block by arithmetic.

use super::{Block, ReplayError, Witness};
use crate::model::{Condition, EventId, Linear, Marking, Network, PlaceId, StateId, Step, Valuation, merge_terms};

/// A block whose rounds cannot be skipped is repeated step by step, up to this many steps.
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

    /// At the start of a witness, if the network can start from its values.
    pub fn starting(network: &'a Network, witness: &Witness) -> Result<Self, ReplayError> {
        if !network.allows_values(&witness.parameters) {
            return Err(ReplayError::Misfit("the values of the parameters break their assumption"));
        }
        Ok(Self::new(network, &witness.parameters))
    }

    /// Starts the counts again from zero.
    pub fn begin_interval(&mut self) {
        self.counts.fill(0);
    }

    pub fn step(&mut self, step: &Step) -> Result<(), ReplayError> {
        if !self.marking.allows(self.network, step) {
            return Err(ReplayError::NotEnabled(self.network.event(step.event).name.clone()));
        }
        self.marking.try_apply(self.network, step).ok_or(ReplayError::TooLarge)?;
        let count = &mut self.counts[step.event.index()];
        *count = count.checked_add(1).ok_or(ReplayError::TooLarge)?;
        Ok(())
    }

    pub fn steps(&mut self, steps: &[Step]) -> Result<(), ReplayError> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    /// Runs a block. Rounds that each add the same amounts are skipped for as long as every bound
    /// and guard is sure to hold. Priority is no such guard.
    pub fn block(&mut self, block: &Block) -> Result<(), ReplayError> {
        if block.times < 1 {
            return Err(ReplayError::Misfit("a block is repeated less than once"));
        }
        let (steps, mut left, mut unrolled) = (&block.steps, block.times, 0i64);
        while left > 3 {
            let drift = self.round(steps)?;
            left -= 1;
            match drift {
                Some(changes) if changes.is_empty() || self.network.preferred.is_empty() => {
                    // Bounds on places are ranges, so the rounds before and after the gap cover those in it.
                    let skipped = (self.rounds_within_guards(steps, &changes)?.min(left) - 2).max(0);
                    self.steps(steps)?;
                    self.skip_rounds(steps, &changes, skipped)?;
                    self.steps(steps)?;
                    left -= skipped + 2;
                }
                Some(_) if left.saturating_mul(steps.len() as i64) > UNROLL_LIMIT => return Err(ReplayError::TooLong),
                Some(_) => break,
                None => {}
            }
            unrolled += steps.len() as i64;
            if unrolled > UNROLL_LIMIT {
                return Err(ReplayError::TooLong);
            }
        }
        (0..left).try_for_each(|_| self.steps(steps))
    }

    /// Runs the steps once. Returns what that changed, if every further round is sure to change the
    /// same: it is unless a transfer touches a place that has changed.
    pub fn round(&mut self, steps: &[Step]) -> Result<Option<Vec<(PlaceId, i64)>>, ReplayError> {
        let network = self.network;
        let transferred = || steps.iter().flat_map(|step| network.event(step.event).transferred());
        if transferred().next().is_none() {
            self.steps(steps)?;
            return Ok(Some(self.changes(steps)));
        }
        let before = self.marking.tokens.clone();
        self.steps(steps)?;
        let change = |place: PlaceId| self.marking.tokens[place.index()] - before[place.index()];
        let changes = (0..before.len()).map(PlaceId::new).map(|place| (place, change(place)));
        Ok(transferred().all(|place| change(place) == 0).then(|| changes.filter(|&(_, change)| change != 0).collect()))
    }

    /// For how many rounds from here the steps' guards are sure to hold, if each makes these changes.
    /// `i64::MAX` is for ever. It fails if a round with guards cannot be taken now.
    pub fn rounds_within_guards(&self, steps: &[Step], changes: &[(PlaceId, i64)]) -> Result<i64, ReplayError> {
        let mut rounds = i64::MAX;
        if steps.iter().any(|step| self.network.event(step.event).has_guard()) {
            let mut runner = self.clone();
            for step in steps {
                rounds = rounds.min(runner.rounds_true(&self.network.event(step.event).guard, changes));
                runner.step(step)?;
            }
        }
        Ok(rounds)
    }

    fn rounds_true(&self, guard: &Condition, changes: &[(PlaceId, i64)]) -> i64 {
        match guard {
            Condition::All(parts) => parts.iter().map(|part| self.rounds_true(part, changes)).min().unwrap_or(i64::MAX),
            Condition::Any(parts) => parts.iter().map(|part| self.rounds_true(part, changes)).max().unwrap_or(0),
            Condition::NonNegative(sum) => match (sum.value(self), drift(sum, changes)) {
                (..0, _) => 0,
                (_, 0..) => i64::MAX,
                (value, drift) => {
                    i64::try_from(value / -drift + 1).map_or(i64::MAX - 1, |rounds| rounds.min(i64::MAX - 1))
                }
            },
            Condition::Enabled(_) | Condition::Stuck | Condition::Failed | Condition::Not(_) => 0,
        }
    }

    /// The net change that the steps make to each place, where it is not zero, transfers aside.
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
            *value =
                each.checked_mul(rounds).and_then(|total| value.checked_add(total)).ok_or(ReplayError::TooLarge)?;
            Ok(())
        };
        changes.iter().try_for_each(|&(place, change)| add(&mut self.marking.tokens[place.index()], change))?;
        steps.iter().try_for_each(|step| add(&mut self.counts[step.event.index()], 1))
    }
}

/// What these changes to places add to a sum.
pub fn drift(sum: &Linear, changes: &[(PlaceId, i64)]) -> i128 {
    let change =
        |place| changes.binary_search_by_key(&place, |&(changed, _)| changed).map_or(0, |found| changes[found].1);
    sum.tokens_value(&change) - i128::from(sum.constant)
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
