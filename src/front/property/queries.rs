//! Lowers each form of property to the runs that would break it.

use itertools::Itertools;

use super::describe::words;
use super::environment::{Bindings, Lowered};
use super::lowering::{Lowering, Matching};
use super::syntax::tree::{
    ExprKind, FromTo, IntervalEnd, IntervalSpec, PatternScope, ProgressSets, Property, PropertyExpr, PropertyKind,
    SpecPattern, Temporal,
};
use crate::front::syntax::tree::Pattern;
use crate::model::{
    Bound, Condition, Ctl, EventSet, Fairness, Interval, Lasso, Linear, LtlQuery, Paths, Progress, Query, Scenario,
};

/// Steps that avoid `without`, then one of `last`.
fn up_to(last: EventSet, without: &EventSet) -> Interval {
    Interval { without: without.clone(), last: Some(last), condition: Condition::TRUE }
}

/// Steps that avoid `without`, up to a point where the condition is true.
fn avoiding(without: &EventSet, condition: Condition) -> Interval {
    Interval { without: without.clone(), last: None, condition }
}

fn finite(before: &[Interval], last: Interval) -> Scenario {
    Scenario { intervals: before.iter().cloned().chain([last]).collect(), lasso: None }
}

fn endless(before: &[Interval], lasso: Lasso) -> Scenario {
    let approach = finite(before, avoiding(&lasso.without, Condition::TRUE));
    Scenario { lasso: Some(lasso), ..approach }
}

fn starving(without: &EventSet, fairness: Fairness) -> Lasso {
    Lasso { without: without.clone(), recurring: None, eventually_always: Condition::TRUE, fairness }
}

fn union(a: &EventSet, b: &EventSet) -> EventSet {
    a.iter().chain(b.iter()).collect()
}

/// `count(a) - count(b)`
fn surplus(a: &EventSet, b: &EventSet) -> Linear {
    let counts = a.iter().map(|event| (event, 1)).chain(b.iter().map(|event| (event, -1)));
    Linear { counts: counts.collect(), ..Linear::default() }.normalised()
}

impl Lowering<'_, '_> {
    pub fn query(&mut self, property: &Property, fair_choice: bool, bindings: &Bindings) -> Lowered<Query> {
        let (fairness, network) = (property.fairness.unwrap_or_default(), self.network(&property.span)?);
        Ok(match &property.kind {
            PropertyKind::DeadlockFree => Query::deadlock_free(network),
            PropertyKind::ErrorFree => Query::error_free(),
            PropertyKind::Global(kind) => super::global::query(*kind, self.names(&property.span)?, &property.span)?,
            PropertyKind::Always(from_to, condition) => {
                let (before, without) = self.opened_by(from_to.as_ref(), bindings)?;
                Query::Never(vec![finite(&before, avoiding(&without, !self.condition(condition, bindings)?))])
            }
            PropertyKind::Possibly(condition) => {
                Query::Possibly(Scenario::reaching(self.condition(condition, bindings)?))
            }
            PropertyKind::Finally(condition) => {
                Query::always(Condition::any([!Condition::Stuck, self.condition(condition, bindings)?]))
            }
            PropertyKind::Never(intervals) => Query::Never(vec![self.scenario(intervals, fairness, bindings)?]),
            PropertyKind::InfinitelyOften(events) => {
                let starved = starving(&self.events(events, bindings)?, fairness);
                Query::Never(vec![
                    Scenario::reaching(Condition::ended()),
                    endless(&[Interval::reaching(Condition::TRUE)], starved),
                ])
            }
            PropertyKind::Pattern(pattern, within) => {
                Query::Never(self.spec_pattern(pattern, within, fairness, bindings)?)
            }
            PropertyKind::Matches(matches) => self.matches(matches, &property.span, bindings)?,
            PropertyKind::Bound { least, sum, from_to } => {
                let (before, without) = self.opened_by(from_to.as_ref(), bindings)?;
                let completed =
                    if *least && from_to.is_some() { Condition::Enabled(without.clone()) } else { Condition::TRUE };
                let objective = self.objective(sum, *least, bindings)?;
                Query::Bound(Bound {
                    scenario: finite(&before, avoiding(&without, completed)),
                    objective,
                    negated: *least,
                })
            }
            PropertyKind::Ltl(formula) | PropertyKind::Ctl(formula)
                if let Some(query) = self.counting(formula, property, bindings) =>
            {
                query
            }
            PropertyKind::Ltl(formula) => Query::Ltl(LtlQuery {
                formula: self.formula(formula, bindings)?,
                fairness,
                fair_choice: false,
                after_first_step: false,
            }),
            PropertyKind::Assert(formula) => {
                self.native = true;
                Query::Ltl(LtlQuery {
                    formula: self.formula(formula, bindings)?,
                    fairness,
                    fair_choice,
                    after_first_step: true,
                })
            }
            PropertyKind::Ctl(formula) => Query::Ctl(self.formula(formula, bindings)?),
            PropertyKind::Progress(Some(sets)) => self.progress_query(sets, bindings)?,
            PropertyKind::Progress(None) => {
                let network = &self.names(&property.span)?.network;
                let visible = network.event_ids().filter(|&event| !network.event(event).internal);
                let actions =
                    visible.sorted_by_key(|&event| network.action(event)).chunk_by(|&event| network.action(event));
                let required = actions.into_iter().map(|(_, events)| events.collect()).collect();
                Query::Progress(Progress { trigger: None, required })
            }
        })
    }

    fn condition(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<Condition> {
        self.formula(expr, bindings)
    }

    /// `[] C`, `AG C` and `EF C` can count events, unlike other formulas, as `always` and `possibly` do.
    fn counting(&mut self, formula: &PropertyExpr, property: &Property, bindings: &Bindings) -> Option<Query> {
        let ExprKind::Temporal(paths, operator) = &formula.kind else { return None };
        let unfair = property.fairness.unwrap_or_default() == Fairness::None;
        let (always, body) = match (&property.kind, paths, operator) {
            (PropertyKind::Ltl(_), None, Temporal::Always(body)) if unfair => (true, body),
            (PropertyKind::Ctl(_), Some(Paths::All), Temporal::Always(body)) => (true, body),
            (PropertyKind::Ctl(_), Some(Paths::Some), Temporal::Eventually(body)) => (false, body),
            _ => return None,
        };
        let condition = self.condition(body, bindings).ok().filter(Condition::has_counts)?;
        if !always && self.network?.has_parameters() {
            // `possibly` is content with some values of the parameters, and `EF` is not.
            return Some(Query::Ctl(Ctl::Eventually(Paths::Some, Box::new(Ctl::State(condition)))));
        }
        Some(if always { Query::always(condition) } else { Query::Possibly(Scenario::reaching(condition)) })
    }

    /// FSP's own `progress`.
    pub fn progress(&mut self, sets: &ProgressSets, bindings: &Bindings) -> Lowered<Query> {
        self.native = true;
        self.progress_query(sets, bindings)
    }

    fn progress_query(&mut self, sets: &ProgressSets, bindings: &Bindings) -> Lowered<Query> {
        let matching = if self.native { Matching::Exact } else { Matching::Closest };
        let mut events = |pattern| self.matched(std::slice::from_ref(pattern), matching, bindings);
        let (trigger, required) = (sets.trigger.as_ref().map(&mut events).transpose()?, vec![events(&sets.actions)?]);
        self.opening = sets.trigger.as_ref().map(|pattern| words(&pattern.span)).zip(trigger.clone());
        Ok(Query::Progress(Progress { trigger, required }))
    }

    /// The events without which the property says nothing.
    fn opener(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<EventSet> {
        let events = self.events(pattern, bindings)?;
        self.opening.get_or_insert_with(|| (words(&pattern.span), events.clone()));
        Ok(events)
    }

    fn optional(&mut self, pattern: Option<&Pattern>, bindings: &Bindings) -> Lowered<EventSet> {
        pattern.map_or(Ok(EventSet::default()), |pattern| self.events(pattern, bindings))
    }

    /// The intervals before `from A to B`, and the events that end it.
    fn opened_by(&mut self, from_to: Option<&FromTo>, bindings: &Bindings) -> Lowered<(Vec<Interval>, EventSet)> {
        let Some(FromTo { from, to }) = from_to else { return Ok(<_>::default()) };
        Ok((vec![up_to(self.opener(from, bindings)?, &EventSet::default())], self.events(to, bindings)?))
    }

    fn scenario(&mut self, written: &[IntervalSpec], fairness: Fairness, bindings: &Bindings) -> Lowered<Scenario> {
        let mut intervals = Vec::new();
        for interval in written {
            let without = self.optional(interval.without.as_ref(), bindings)?;
            let condition =
                interval.condition.as_ref().map_or(Ok(Condition::TRUE), |expr| self.condition(expr, bindings))?;
            let (last, condition) = match &interval.end {
                IntervalEnd::Event(last) if intervals.is_empty() && written.len() > 1 => {
                    (Some(self.opener(last, bindings)?), condition)
                }
                IntervalEnd::Event(last) => (Some(self.events(last, bindings)?), condition),
                IntervalEnd::End => (None, Condition::all([Condition::ended(), condition])),
                IntervalEnd::Forever(recurring) => {
                    let recurring = recurring.as_ref().map(|pattern| self.events(pattern, bindings)).transpose()?;
                    return Ok(endless(
                        &intervals,
                        Lasso { without, recurring, eventually_always: condition, fairness },
                    ));
                }
            };
            intervals.push(Interval { without, last, condition });
        }
        Ok(Scenario { intervals, lasso: None })
    }

    /// A specification pattern. The event that closes a scope is outside it, whatever else it is.
    fn spec_pattern(
        &mut self,
        pattern: &SpecPattern,
        within: &PatternScope,
        fairness: Fairness,
        bindings: &Bindings,
    ) -> Lowered<Vec<Scenario>> {
        let none = EventSet::default();
        let mut before = Vec::new();
        if let Some(opener) = &within.opener {
            // With nothing to close it, the scope is the one that the first opener begins.
            let opener = self.opener(opener, bindings)?;
            before.push(up_to(opener.clone(), if within.closer.is_none() { &opener } else { &none }));
        }
        let closer = match &within.closer {
            Some(closer) if within.closed => self.opener(closer, bindings)?,
            closer => self.optional(closer.as_ref(), bindings)?,
        };
        let inside = |events: EventSet| events.iter().filter(|&event| !closer.contains(event)).collect::<EventSet>();
        let forbidden = |before: &[Interval], fault: Interval| {
            let mut scenario = finite(before, fault);
            if within.closed {
                scenario.intervals.push(up_to(closer.clone(), &none));
            }
            Ok(vec![scenario])
        };
        let awaited = match pattern {
            SpecPattern::Absence(events) => {
                return forbidden(&before, up_to(inside(self.events(events, bindings)?), &closer));
            }
            SpecPattern::AtMost(pattern, limit) => {
                let (events, most) = (inside(self.events(pattern, bindings)?), self.env.number(limit, bindings)?);
                let count = surplus(&events, &none);
                self.watched.push((format!("count({})", words(&pattern.span)), count.clone(), false));
                return forbidden(&before, avoiding(&closer, Condition::at_least(count, most + 1)));
            }
            SpecPattern::Precedence(first, second) => {
                let (first, second) = (self.events(first, bindings)?, inside(self.opener(second, bindings)?));
                return forbidden(&before, up_to(second, &union(&first, &closer)));
            }
            SpecPattern::Alternation(first, second) => {
                let lead = surplus(&self.opener(first, bindings)?, &self.events(second, bindings)?);
                let out_of_turn =
                    Condition::any([Condition::at_least(lead.negated(), 1), Condition::at_least(lead, 2)]);
                return forbidden(&before, avoiding(&closer, out_of_turn));
            }
            SpecPattern::Existence(events) => events,
            SpecPattern::Response(request, reply) => {
                before.push(up_to(inside(self.opener(request, bindings)?), &closer));
                reply
            }
        };
        let without = union(&self.events(awaited, bindings)?, &closer);
        let mut scenarios =
            Vec::from_iter(within.closer.as_ref().map(|_| finite(&before, up_to(closer.clone(), &without))));
        if !within.closed {
            scenarios.push(finite(&before, avoiding(&without, Condition::ended())));
            scenarios.push(endless(&before, starving(&without, fairness)));
        }
        Ok(scenarios)
    }
}
