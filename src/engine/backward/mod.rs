//! Backward search for coverability (Abdulla, Čerāns, Jonsson and Tsay 1996).
//!
//! It keeps the minimal markings from which the goal can be covered, and adds their minimal
//! predecessors until none is new. That ends on every network, and covers all initial markings at once.
//!
//! Where more tokens can disable a step or spoil the goal, the set is closed upwards all the same
//! (monotonic abstraction). It then holds too much: missing every initial marking is still a proof,
//! but a run that it suggests may not replay.

mod antichain;
mod pruning;
mod rules;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use antichain::{Antichain, Minimal};
use pruning::Pruning;
use rules::{Rules, is_tied};

use super::{Context, Facts, Fit, Goal, Ledger, Meter, Stopped, Strategy, Work};
use crate::model::trace::Witness;
use crate::model::{Check, Condition, Feature, Network, PlaceId, Valuations};

/// The search ends after so many runs that do not replay.
const MOST_SPURIOUS: usize = 32;
/// Where parameters are tied to each other, a run is tried with so many of their smallest values.
const MOST_VALUATIONS: usize = 256;
const SPURIOUS: &str = "more tokens can disable a step, so the backward search finds runs that do not exist";

/// Searches backwards from one goal.
pub struct Backward;

impl Strategy for Backward {
    fn name(&self) -> &'static str {
        "the backward search"
    }

    /// With one initial marking, a forward search is the better way unless the problem is monotone.
    fn takes(&self, Check { network, query, .. }: &Check) -> Fit {
        let Some(Goal { condition, objective: None, .. }) = Goal::of_states(query) else { return Fit::No };
        let is_rising = |atom: &Condition| match atom {
            Condition::NonNegative(sum) => sum.tokens.iter().all(|&(_, weight)| weight > 0),
            _ => *atom == Condition::Failed && network.can_fail() || matches!(atom, Condition::Enabled(_)),
        };
        let is_monotone = || !network.counters().is_empty() && every_literal(condition, &is_rising);
        (condition.atoms().any(is_rising) && (network.has_parameters() || is_monotone())).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            // Priority only takes runs away.
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        decide(context.ledger, checks[0], context.facts, &Meter::new(context.budget));
    }
}

fn every_literal(condition: &Condition, test: &impl Fn(&Condition) -> bool) -> bool {
    match condition {
        Condition::All(parts) | Condition::Any(parts) => parts.iter().all(|part| every_literal(part, test)),
        literal => test(literal),
    }
}

fn decide(ledger: &dyn Ledger, index: usize, facts: &Facts, meter: &Meter) {
    let Check { network, query, .. } = ledger.check(index);
    let Some(goal) = Goal::of_states(query) else { return };
    let Some(rules) = Rules::new(network, goal.condition) else { return };
    let mut search = Search {
        ledger,
        index,
        network,
        pruning: Pruning::new(facts, &rules),
        rules: &rules,
        antichain: Antichain::new(),
        targets: Vec::new(),
        found: Vec::new(),
        queue: BinaryHeap::new(),
        spurious: 0,
        is_met: false,
        meter,
    };
    let outcome = search.run();
    let work = Work::reach(Some(search.found.len() as u64));
    match outcome {
        _ if search.is_met => {}
        Ok(()) if search.spurious == 0 => ledger.exhausted(index, None, work),
        Ok(()) if network.has_parameters() => ledger.remark(index, SPURIOUS.into(), work),
        Ok(()) | Err(_) => {}
    }
}

/// A marking, and the rule that leads from it to cover an earlier one.
struct Found {
    /// Without the supplies, of which there is always enough.
    marking: Minimal,
    next: Next,
}

#[derive(Clone, Copy)]
enum Next {
    Target(usize),
    Rule(u32, u32),
}

struct Search<'a> {
    ledger: &'a dyn Ledger,
    index: usize,
    network: &'a Network,
    rules: &'a Rules,
    pruning: Pruning,
    antichain: Antichain,
    targets: Vec<Minimal>,
    found: Vec<Found>,
    /// Those that lack the fewest tokens of an initial marking come first. They also subsume the most.
    queue: BinaryHeap<Reverse<(i64, usize, u32)>>,
    spurious: usize,
    is_met: bool,
    meter: &'a Meter<'a>,
}

impl Search<'_> {
    fn run(&mut self) -> Result<(), Stopped> {
        let (rules, meter) = (self.rules, self.meter);
        self.targets = rules.targets(meter)?;
        for number in 0..self.targets.len() {
            self.add(Found { marking: self.targets[number].clone(), next: Next::Target(number) })?;
        }
        let (mut producers, mut predecessors) = (Vec::new(), Vec::new());
        while let Some(Reverse((_, _, number))) =
            self.queue.pop().filter(|_| !self.is_met && self.spurious < MOST_SPURIOUS)
        {
            let marking = self.found[number as usize].marking.clone();
            if self.antichain.has_below(&marking, true, meter)? {
                continue;
            }
            // Before any other rule, a marking would have to cover this one already.
            producers.clear();
            producers.extend(marking.iter().flat_map(|&(place, _)| &rules.producers[place.index()]));
            producers.sort_unstable();
            producers.dedup();
            for &rule in &producers {
                rules.predecessors(rule, &marking, &mut predecessors, meter)?;
                for marking in predecessors.drain(..) {
                    self.add(Found { marking, next: Next::Rule(rule, number) })?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, mut found: Found) -> Result<(), Stopped> {
        found.marking.retain(|&(place, _)| !self.rules.is_supply[place.index()]);
        if self.is_met
            || self.pruning.excludes(&found.marking)
            || self.antichain.has_below(&found.marking, false, self.meter)?
        {
            return Ok(());
        }
        let lacking = found
            .marking
            .iter()
            .map(|&(place, tokens)| self.rules.initial[place.index()].map_or(0, |has| (tokens - has).max(0)));
        let lacking = lacking.fold(0, i64::saturating_add);
        if lacking == 0 {
            self.is_met = self.offer(&found);
            self.spurious += usize::from(!self.is_met);
            return Ok(());
        }
        let number = u32::try_from(self.found.len()).map_err(|_| Stopped::TooManyStates)?;
        self.antichain.insert(&found.marking);
        self.queue.push(Reverse((lacking, found.marking.len(), number)));
        self.found.push(found);
        self.meter.tick(16)
    }

    /// Hands in the run from an initial marking that covers this one, and says whether it replays.
    fn offer(&self, found: &Found) -> bool {
        let (mut chain, mut next) = (Vec::new(), found.next);
        let target = loop {
            match next {
                Next::Target(number) => break &self.targets[number],
                Next::Rule(rule, number) => {
                    chain.push(&self.rules.rules[rule as usize]);
                    next = self.found[number as usize].next;
                }
            }
        };
        let run = Witness::of_steps(chain.iter().map(|rule| rule.step.clone()).collect());
        let needed = |place: PlaceId| {
            if !self.rules.is_supply[place.index()] {
                return rules::tokens(&found.marking, place);
            }
            let effects = chain.iter().rev().flat_map(|rule| &rule.effects).filter(|effect| effect.counter == place);
            effects.fold(rules::tokens(target, place), |after, effect| {
                after.saturating_sub(effect.change).max(effect.at_least)
            })
        };
        let least = self.network.parameters().iter().map(|one| (one.place, one.least.max(needed(one.place)))).collect();
        let others = Valuations::new(self.network).take(if is_tied(self.network) { MOST_VALUATIONS } else { 0 });
        let work = Work::reach(Some(self.found.len() as u64));
        others.chain([least]).any(|parameters| {
            self.ledger.offer_shortened(self.index, Witness { parameters, ..run.clone() }, work).is_ok()
        })
    }
}
