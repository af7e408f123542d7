//! The states of a set where a condition is true.

use std::collections::BTreeMap;

use num_integer::Integer;

use super::Space;
use crate::engine::symbolic::diagram::{Halt, Level, Set, Sum, Weight};
use crate::engine::symbolic::encoding::Reading;
use crate::model::{Condition, EventId, EventSet, Linear, merge_terms};

/// What a register adds to a sum where it may be as high as one likes. No true sum comes near half of it.
pub const LIMITLESS: i128 = 1 << 120;

/// Counts as a sum in lowest terms whose first weight is positive, and the multiple of it that they are.
pub fn factorise(counts: &[(EventId, i64)]) -> (Vec<(EventId, i64)>, i64) {
    let factor = counts.iter().fold(0, |divisor, (_, weight)| weight.gcd(&divisor)) * counts[0].1.signum();
    (counts.iter().map(|&(event, weight)| (event, weight / factor)).collect(), factor)
}

impl Space<'_> {
    /// A sum over the levels. Counts are read from a register of the interval and, where that is
    /// past its reach, taken at the most that they may be.
    pub fn sum(&self, linear: &Linear, interval: Option<usize>) -> Sum {
        let mut constant = i128::from(linear.constant);
        let mut weights = BTreeMap::<Level, (i128, Vec<(u32, i64)>)>::new();
        for &(place, weight) in &linear.tokens {
            match self.layout.encoding.readings[place.index()] {
                Reading::Constant(tokens) => constant = constant.strict_add(i128::from(weight) * i128::from(tokens)),
                Reading::Linear { variable, scale, offset } => {
                    weights.entry(self.level(variable)).or_default().0 += i128::from(weight) * i128::from(scale);
                    constant = constant.strict_add(offset.strict_mul(weight.into()));
                }
                Reading::Indicator { variable, value } => {
                    weights.entry(self.level(variable)).or_default().1.push((value, weight))
                }
            }
        }
        let mut terms = Vec::new();
        for (level, (scale, mut extras)) in weights {
            merge_terms(&mut extras);
            terms.push((
                level,
                Weight { scale, extras: extras.into_iter().map(|(value, extra)| (value, extra.into())).collect() },
            ));
        }
        if !linear.counts.is_empty() {
            let (counts, factor) = factorise(&linear.counts);
            let (level, register) = self
                .registers(interval)
                .find(|(_, register)| register.counts == counts)
                .expect("each count has a register");
            let end = if factor > 0 { 2 * register.reach } else { 0 };
            constant -= i128::from(factor) * i128::from(register.reach);
            terms.push((level, Weight { scale: factor.into(), extras: vec![(end, LIMITLESS)] }));
        }
        terms.sort_unstable_by_key(|&(level, _)| std::cmp::Reverse(level));
        Sum { constant, terms }
    }

    /// The states of the set where the condition may be true, with the counts of the interval.
    pub fn satisfying(&mut self, set: &Set, condition: &Condition, interval: Option<usize>) -> Result<Set, Halt> {
        if set.is_empty() {
            return Ok(Set::empty());
        }
        match condition {
            Condition::NonNegative(sum) => self.forest.at_least(set, &self.sum(sum, interval), 0),
            Condition::Enabled(events) => self.enabled(set, events),
            Condition::Stuck => {
                let (running, possible) = (self.running(set)?, self.possibility(self.network.event_ids())?);
                self.forest.disabled(&running, possible)
            }
            Condition::Failed => {
                let running = self.running(set)?;
                self.forest.difference(set, &running)
            }
            Condition::Not(inner) if inner.has_counts() => self.satisfying(set, &!(**inner).clone(), interval),
            Condition::Not(inner) => {
                let others = self.satisfying(set, inner, interval)?;
                self.forest.difference(set, &others)
            }
            Condition::All(parts) => {
                parts.iter().try_fold(set.clone(), |rest, part| self.satisfying(&rest, part, interval))
            }
            Condition::Any(parts) => parts.iter().try_fold(Set::empty(), |found, part| {
                if found == *set {
                    return Ok(found);
                }
                let more = self.satisfying(set, part, interval)?;
                self.forest.union(&found, &more)
            }),
        }
    }

    /// The states of the set where one of the events can be the next step.
    pub fn enabled(&mut self, set: &Set, events: &EventSet) -> Result<Set, Halt> {
        let mut enabled = Set::empty();
        for (states, is_preferred) in self.by_priority(set)? {
            let preferred = &self.network.preferred;
            let possible =
                self.possibility(events.iter().filter(|&event| preferred.contains(event) == is_preferred))?;
            let disabled = self.forest.disabled(&states, possible)?;
            let more = self.forest.difference(&states, &disabled)?;
            enabled = self.forest.union(&enabled, &more)?;
        }
        Ok(enabled)
    }

    /// The events that are enabled in some state of the set.
    pub fn ever_enabled(&mut self, set: &Set) -> Result<EventSet, Halt> {
        let mut enabled = Vec::new();
        for (states, is_preferred) in self.by_priority(set)? {
            let events: Vec<_> = self
                .network
                .event_ids()
                .filter(|&event| self.network.preferred.contains(event) == is_preferred)
                .collect();
            let tests: Vec<_> =
                events.iter().map(|&event| self.possibility([event].into_iter())).collect::<Result<_, _>>()?;
            let applies = self.forest.applicable(&states, &tests)?;
            enabled.extend(events.into_iter().zip(applies).filter(|&(_, applies)| applies).map(|(event, _)| event));
        }
        Ok(enabled.into_iter().collect())
    }

    /// The states of the set where a preferred event happens if it is possible, and those where another does.
    pub fn by_priority(&mut self, set: &Set) -> Result<[(Set, bool); 2], Halt> {
        let running = self.running(set)?;
        let free = self.forest.disabled(&running, self.preferred)?;
        Ok([(running, true), (free, false)])
    }
}
