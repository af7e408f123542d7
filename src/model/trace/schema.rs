//! One run for all values of the parameters: each step is repeated a number of times that is linear in them.

use crate::model::{Condition, Linear, Network, PlaceId, Step, Valuations};

/// Such a run so far. Every sum is over the parameters' first values.
#[derive(Clone)]
pub struct Schema<'a> {
    network: &'a Network,
    tokens: Vec<Linear>,
    counts: Vec<Linear>,
    /// The run exists for the values of which all of these are true.
    pub obligations: Vec<Condition>,
}

impl<'a> Schema<'a> {
    /// At the start. `None` under priority, where a step depends on more than its own guards.
    pub fn new(network: &'a Network) -> Option<Self> {
        let smallest = Valuations::new(network).next()?;
        let mut tokens: Vec<_> = network.initial_tokens(&smallest).into_iter().map(Linear::constant).collect();
        for parameter in network.parameters() {
            tokens[parameter.place.index()] = Linear::of_place(parameter.place);
        }
        for (place, sum) in network.derived() {
            tokens[place.index()] = sum.clone();
        }
        let counts = vec![Linear::default(); network.events().len()];
        network.preferred.is_empty().then_some(Self { network, tokens, counts, obligations: Vec::new() })
    }

    pub fn tokens(&self, place: PlaceId) -> &Linear {
        &self.tokens[place.index()]
    }

    /// The run with a step repeated so often. Each comparison changes by the same amount every time,
    /// so it holds throughout if it does the first and the last time. `None` for a step with
    /// transfers or to ERROR, and where a number outgrows 64 bits.
    pub fn then(&self, step: &Step, times: &Linear) -> Option<Self> {
        let event = self.network.event(step.event);
        if step.fails() || !event.transfers.is_empty() {
            return None;
        }
        let mut needs = vec![event.guard.clone()];
        for effect in step.effects(self.network) {
            let tokens = Linear::of_place(effect.counter);
            needs.extend(effect.at_most.map(|most| Condition::at_least(tokens.negated(), -most)));
            needs.push(Condition::at_least(tokens, effect.at_least));
        }
        let last = self.advanced(step, &times.plus(-1, &Linear::constant(1))?)?;
        let throughout = Self::translated(&Condition::all(needs), &[self, &last])?;
        let mut next = self.advanced(step, times)?;
        next.obligations.push(Condition::at_least(times.clone(), 0));
        next.obligations.push(Condition::any([Condition::at_least(times.negated(), 0), throughout]));
        Some(next)
    }

    /// The values for which the run ends in the goal. `None` unless the goal only compares sums.
    pub fn reaches(&self, goal: &Condition) -> Option<Condition> {
        Self::translated(goal, &[self])
    }

    fn advanced(&self, step: &Step, times: &Linear) -> Option<Self> {
        let mut next = self.clone();
        for effect in step.effects(self.network) {
            next.tokens[effect.counter.index()] = next.tokens(effect.counter).plus(effect.change, times)?;
        }
        next.counts[step.event.index()] = next.counts[step.event.index()].plus(1, times)?;
        Some(next)
    }

    /// The condition, with each comparison asked of all these points.
    fn translated(condition: &Condition, points: &[&Self]) -> Option<Condition> {
        let each =
            |parts: &[Condition]| parts.iter().map(|part| Self::translated(part, points)).collect::<Option<Vec<_>>>();
        match condition {
            Condition::All(parts) => each(parts).map(Condition::all),
            Condition::Any(parts) => each(parts).map(Condition::any),
            Condition::NonNegative(sum) => {
                let at_each = points.iter().map(|point| Some(Condition::at_least(point.value(sum)?, 0)));
                at_each.collect::<Option<Vec<_>>>().map(Condition::all)
            }
            Condition::Enabled(_) | Condition::Stuck | Condition::Failed | Condition::Not(_) => None,
        }
    }

    fn value(&self, sum: &Linear) -> Option<Linear> {
        let tokens = sum.tokens.iter().map(|&(place, weight)| (self.tokens(place), weight));
        let counts = sum.counts.iter().map(|&(event, weight)| (&self.counts[event.index()], weight));
        tokens.chain(counts).try_fold(Linear::constant(sum.constant), |total, (term, weight)| total.plus(weight, term))
    }
}
