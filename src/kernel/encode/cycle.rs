//! The infinite end of a run.
//!
//! Go far enough that whatever happens, or is enabled, only finitely often is over. By Dickson's
//! lemma there are then two points with the same local states and with no counter lower at the
//! second, as far apart as one likes. Choose them so that everything that recurs is seen between
//! them. That stretch is the cycle.

use std::collections::BTreeSet;

use super::conditions::Reading;
use super::{Class, Encoding, SegmentKind};
use crate::kernel::ilp::{Formula, Origin, Var};
use crate::model::{Condition, Copies, EventId, EventSet, Fairness, Lasso, Linear, Role, StateId};

/// Strong fairness relates each pair of an event's needs, so it is weakened past this many.
const PAIRED_NEEDS: usize = 8;

/// One thing that an event needs, as the cycle sees it.
struct Need {
    /// True if it is unmet somewhere on the way round.
    may_lapse: Formula,
    /// True if it is met nowhere on the way round.
    may_stay_unmet: Formula,
}

impl Encoding {
    pub(super) fn add_lasso(&mut self, lasso: &Lasso, interval: usize, at: &Reading) {
        let settled = self.condition(&lasso.eventually_always, at);
        self.program.require(&settled, Origin::Property);
        let flows = self.add_cycle(SegmentKind::Cycle, interval, &lasso.without);
        if let Some(recurring) = &lasso.recurring {
            let recurs = self.program.any_positive(recurring.iter().map(|event| flows[event.index()]));
            self.program.require(&recurs, Origin::Property);
        }
        let kept = self.kept_throughout(&lasso.eventually_always, &flows);
        self.program.require(&kept, Origin::Property);
        if lasso.fairness != Fairness::None {
            // Where a preferred event suppresses another, the run goes on with a preferred one.
            let preferred = self.incidence.network.preferred.clone();
            let suppressed = self.program.any_positive(preferred.iter().map(|event| flows[event.index()]));
            for action in self.incidence.network.fair_actions() {
                let happens = self.program.any_positive(action.iter().map(|event| flows[event.index()]));
                // Where the action is not enabled, none of its events is.
                let excused = Formula::all(action.iter().map(|event| {
                    let suppressed = if preferred.contains(event) { Formula::FALSE } else { suppressed.clone() };
                    Formula::any([self.excused(event, lasso.fairness, at.tokens, &flows), suppressed])
                }));
                self.program.require(&Formula::any([excused, happens]), Origin::Fairness);
            }
        }
    }

    /// A cycle that raises the objective. Only witnesses are sought with it, never proofs.
    pub(super) fn add_pump(&mut self, objective: &Linear, interval: usize, without: &EventSet) {
        let flows = self.add_cycle(SegmentKind::Pump, interval, without);
        let gain = self.gain(objective, &flows);
        let gains = self.program.at_least(gain, 1);
        self.program.require(&gains, Origin::Property);
    }

    /// Adds a segment that is not empty and uses nothing up. Returns its flows.
    fn add_cycle(&mut self, kind: SegmentKind, interval: usize, without: &EventSet) -> Vec<Var> {
        self.add_segment(kind, interval, |event| !without.contains(event));
        let incidence = self.incidence.clone();
        let segment = self.segments.len() - 1;
        let flows = self.segments[segment].flows.clone();
        let moves = self.program.any_positive(flows[..incidence.event_count()].iter().copied());
        self.program.require(&moves, Origin::Cycle);
        for place in 0..incidence.place_count() {
            let (start, end) = (self.points[segment][place], self.points[segment + 1][place]);
            if start == end || self.is_supply(place) {
                continue;
            }
            self.program.at_most(vec![(start, 1), (end, -1)], 0, Origin::Cycle);
            // A counter that grows each round would outgrow an upper guard.
            if kind == SegmentKind::Pump {
                let grows = self.program.at_least(vec![(end, 1), (start, -1)], 1);
                let guarded = incidence.effects_on(place).filter(|(_, effect)| effect.at_most.is_some());
                let tested = self.program.any_positive(guarded.map(|(flow, _)| flows[flow]));
                self.program.require(&Formula::any([!grows, !tested]), Origin::Cycle);
            }
        }
        flows
    }

    fn is_supply(&self, place: usize) -> bool {
        let incidence = &self.incidence;
        incidence
            .owner_of(place)
            .is_some_and(|owner| incidence.owners[owner].start == place && incidence.copies(owner) == Copies::Any)
    }

    /// What one round of the last segment adds to a sum, the supply aside.
    fn gain(&self, sum: &Linear, flows: &[Var]) -> Vec<(Var, i64)> {
        let (start, end) = (&self.points[self.segments.len() - 1], &self.points[self.segments.len()]);
        let lasting = sum.tokens.iter().filter(|(place, _)| !self.is_supply(place.index()));
        let tokens = lasting.flat_map(|&(place, weight)| {
            [(end[place.index()], weight), (start[place.index()], weight.saturating_neg())]
        });
        tokens.chain(sum.counts.iter().map(|&(event, weight)| (flows[event.index()], weight))).collect()
    }

    /// What it takes for a condition to be true at every point of the cycle, as far as flows show.
    fn kept_throughout(&mut self, condition: &Condition, flows: &[Var]) -> Formula {
        let incidence = self.incidence.clone();
        let mut parts = Vec::new();
        let mut read = BTreeSet::new();
        for atom in condition.atoms() {
            if let Condition::NonNegative(sum) = atom {
                read.extend(sum.tokens.iter().filter_map(|(place, _)| incidence.owner_of(place.index())));
            }
        }
        // No flow touches a local state in which the condition is false whatever the others do.
        for owner in read.into_iter().filter(|&owner| incidence.copies(owner) == Copies::One) {
            for place in incidence.owners[owner].clone() {
                let there = condition.map_atoms(&mut |atom| match atom {
                    Condition::NonNegative(sum) if self.highest(sum, owner, place).is_some_and(|value| value < 0) => {
                        Condition::FALSE
                    }
                    _ => atom.clone(),
                });
                if there == Condition::FALSE {
                    parts.push(!self.program.any_positive(incidence.effects_on(place).map(|(flow, _)| flows[flow])));
                }
            }
        }
        // A comparison that only ever gets worse, and is needed for good, stops changing.
        let conjuncts =
            if let Condition::All(parts) = condition { parts.as_slice() } else { std::slice::from_ref(condition) };
        for conjunct in conjuncts {
            match conjunct {
                Condition::NonNegative(sum)
                    if sum.tokens.is_empty() && sum.counts.iter().all(|&(_, weight)| weight < 0) =>
                {
                    parts.push(!self.program.any_positive(sum.counts.iter().map(|(event, _)| flows[event.index()])));
                }
                Condition::Not(inner) => {
                    if let Condition::Enabled(events) = &**inner {
                        parts.push(!self.program.any_positive(events.iter().map(|event| flows[event.index()])));
                    }
                }
                _ => {}
            }
        }
        Formula::all(parts)
    }

    /// The greatest value of a sum while a single automaton is in the given place.
    fn highest(&self, sum: &Linear, owner: usize, place: usize) -> Option<i128> {
        if sum.counts.iter().any(|&(_, weight)| weight > 0) {
            return None;
        }
        let mut highest = i128::from(sum.constant);
        for &(other, weight) in &sum.tokens {
            let tokens = match other.index() {
                other if self.incidence.owners[owner].contains(&other) => i64::from(other == place),
                other if weight > 0 => self.incidence.capacity(other)?,
                _ => 0,
            };
            highest = highest.checked_add(i128::from(weight) * i128::from(tokens))?;
        }
        Some(highest)
    }

    /// True if a fair run may leave the event out of its cycle.
    fn excused(&mut self, event: EventId, fairness: Fairness, tokens: &[Var], flows: &[Var]) -> Formula {
        let incidence = self.incidence.clone();
        let mut needs: Vec<_> =
            incidence.participant_classes(event).map(|class| self.readiness(class, tokens, flows)).collect();
        for effect in &incidence.network.event(event).effects {
            let unmet = !self.allows(effect, tokens);
            let harmful = incidence.effects_on(effect.counter.index()).filter(|(_, other)| {
                (other.change < 0 && effect.at_least > 0) || (other.change > 0 && effect.at_most.is_some())
            });
            let harmed = self.program.any_positive(harmful.map(|(flow, _)| flows[flow]));
            needs.push(Need { may_lapse: Formula::any([unmet.clone(), harmed]), may_stay_unmet: unmet });
        }
        if incidence.network.event(event).has_guard() {
            needs.push(self.guard_need(event, tokens, flows));
        }
        if fairness == Fairness::Weak {
            return Formula::any(needs.into_iter().map(|need| need.may_lapse));
        }
        // The event is enabled nowhere. So where one need is met, another has lapsed.
        let paired = if needs.len() <= PAIRED_NEEDS { needs.as_slice() } else { &[] };
        let never_together = paired.iter().enumerate().map(|(position, need)| {
            let others = paired.iter().enumerate().filter(|&(other, _)| other != position);
            Formula::any(others.map(|(_, other)| other.may_lapse.clone()).chain([need.may_stay_unmet.clone()]))
        });
        Formula::all(never_together.chain([!self.possible(event, tokens)]))
    }

    /// A guard that is true where the cycle starts stays so unless a flow lowers one of its sums.
    fn guard_need(&mut self, event: EventId, tokens: &[Var], flows: &[Var]) -> Need {
        let (incidence, unmet) = (self.incidence.clone(), !self.guard(event, tokens));
        let mut harmful = BTreeSet::new();
        for atom in incidence.network.event(event).guard.atoms() {
            let changes = if let Condition::NonNegative(sum) = atom { incidence.changes_of(sum) } else { None };
            let Some(changes) = changes else { return Need { may_lapse: Formula::TRUE, may_stay_unmet: unmet } };
            harmful.extend(changes.into_iter().filter(|&(_, change)| change < 0).map(|(flow, _)| flows[flow]));
        }
        Need { may_lapse: Formula::any([unmet.clone(), self.program.any_positive(harmful)]), may_stay_unmet: unmet }
    }

    fn readiness(&mut self, class: &Class, tokens: &[Var], flows: &[Var]) -> Need {
        let ready = self.offers(class, tokens);
        if self.incidence.network.automata()[class.owner].role == Role::Property {
            return Need { may_lapse: Formula::FALSE, may_stay_unmet: Formula::FALSE };
        }
        let incidence = self.incidence.clone();
        let places = incidence.owners[class.owner].clone();
        let sources = class.sources();
        let is_source = |place: usize| {
            places.contains(&place) && sources.binary_search(&StateId::new(place - places.start)).is_ok()
        };
        // In a cycle as much leaves these states as enters them, so one direction tells both.
        let leaving = sources.iter().flat_map(|state| incidence.effects_on(places.start + state.index())).filter(
            |&(flow, effect)| {
                effect.change < 0
                    && !incidence.effects[flow].iter().any(|other| other.change > 0 && is_source(other.counter.index()))
            },
        );
        let crosses = self.program.any_positive(leaving.map(|(flow, _)| flows[flow]));
        Need {
            may_lapse: Formula::any([!ready.clone(), crosses.clone()]),
            may_stay_unmet: Formula::all([!ready, !crosses]),
        }
    }
}
