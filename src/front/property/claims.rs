//! Lowers each form of property to the runs that would break it.

use super::Lowered;
use super::lowering::{Lowering, Matching};
use crate::front::fsp::scope::Bindings;
use crate::front::fsp::syntax::tree::{
    self, Claim, Ending, Expr, Form, Goal, Pattern, Phrase, Property, Stretch, Unary, Within,
};
use crate::model::{
    Bound, Condition, EventSet, Fairness, Interval, Lasso, Linear, LtlQuery, Progress, Query, Scenario,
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

impl Lowering<'_> {
    pub fn query(&mut self, property: &Property, fair_choice: bool, bindings: &Bindings) -> Lowered<Query> {
        let (fairness, network) = (property.fairness, &self.names(&property.span)?.network);
        Ok(match &property.claim {
            Claim::DeadlockFree => Query::deadlock_free(network),
            Claim::ErrorFree => Query::error_free(),
            Claim::Always(stretch, condition) => {
                let (before, without) = self.stretch(stretch.as_ref(), bindings)?;
                Query::Never(vec![finite(&before, avoiding(&without, !self.condition(condition, bindings)?))])
            }
            Claim::Possibly(condition) => Query::Possibly(Scenario::reaching(self.condition(condition, bindings)?)),
            Claim::Finally(condition) => {
                Query::always(Condition::any([!Condition::Stuck, self.condition(condition, bindings)?]))
            }
            Claim::Never(intervals) => Query::Never(vec![self.scenario(intervals, fairness, bindings)?]),
            Claim::InfinitelyOften(events) => {
                let starved = starving(&self.events(events, bindings)?, fairness);
                Query::Never(vec![
                    Scenario::reaching(Condition::ended()),
                    endless(&[Interval::reaching(Condition::TRUE)], starved),
                ])
            }
            Claim::Phrase(phrase, within) => Query::Never(self.phrase(phrase, within, fairness, bindings)?),
            Claim::Bound { least, sum, stretch } => {
                let (before, without) = self.stretch(stretch.as_ref(), bindings)?;
                let completed =
                    if *least && stretch.is_some() { Condition::Enabled(without.clone()) } else { Condition::TRUE };
                let objective = self.objective(sum, *least, bindings)?;
                Query::Bound(Bound {
                    scenario: finite(&before, avoiding(&without, completed)),
                    objective,
                    negated: *least,
                })
            }
            Claim::Ltl(formula) | Claim::Ctl(formula)
                if let Some(query) = self.counting(formula, property, bindings) =>
            {
                query
            }
            Claim::Ltl(formula) => Query::Ltl(LtlQuery {
                formula: self.formula(formula, bindings)?,
                fairness,
                fair_choice: false,
                after_first_step: false,
            }),
            Claim::Assert(formula) => {
                self.native = true;
                Query::Ltl(LtlQuery {
                    formula: self.formula(formula, bindings)?,
                    fairness,
                    fair_choice,
                    after_first_step: true,
                })
            }
            Claim::Ctl(formula) => Query::Ctl(self.formula(formula, bindings)?),
            Claim::Progress(Some(goal)) => self.goal(goal, bindings)?,
            Claim::Progress(None) => {
                let visible = network.event_ids().filter(|&event| !network.event(event).internal);
                Query::Progress(Progress {
                    trigger: None,
                    required: visible.map(|event| EventSet::from_iter([event])).collect(),
                })
            }
        })
    }

    fn condition(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<Condition> {
        self.formula(expr, bindings)
    }

    /// `[] C`, `AG C` and `EF C` can count events, unlike other formulas, as `always` and `possibly` do.
    fn counting(&mut self, formula: &Expr, property: &Property, bindings: &Bindings) -> Option<Query> {
        let unary = |expr: &'_ Expr, wanted| matches!(&expr.form, Form::Unary(operator, _) if *operator == wanted);
        let Form::Unary(outer, inner) = &formula.form else { return None };
        let (always, body) = match (&property.claim, outer, &inner.form) {
            (Claim::Ltl(_), Unary::Always, _) if property.fairness == Fairness::None => (true, inner),
            (Claim::Ctl(_), Unary::AllPaths, Form::Unary(_, body)) if unary(inner, Unary::Always) => (true, body),
            (Claim::Ctl(_), Unary::SomePath, Form::Unary(_, body)) if unary(inner, Unary::Eventually) => (false, body),
            _ => return None,
        };
        let condition = self.condition(body, bindings).ok().filter(Condition::has_counts)?;
        Some(if always { Query::always(condition) } else { Query::Possibly(Scenario::reaching(condition)) })
    }

    /// FSP's own `progress`.
    pub fn progress(&mut self, goal: &Goal, bindings: &Bindings) -> Lowered<Query> {
        self.native = true;
        self.goal(goal, bindings)
    }

    fn goal(&mut self, goal: &Goal, bindings: &Bindings) -> Lowered<Query> {
        let matching = if self.native { Matching::Exact } else { Matching::Closest };
        let mut events = |pattern| self.matched(std::slice::from_ref(pattern), matching, bindings);
        let (trigger, required) = (goal.trigger.as_ref().map(&mut events).transpose()?, vec![events(&goal.actions)?]);
        self.opening = goal.trigger.as_ref().map(|pattern| super::describe::words(&pattern.span)).zip(trigger.clone());
        Ok(Query::Progress(Progress { trigger, required }))
    }

    /// The events without which the property says nothing.
    fn opener(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<EventSet> {
        let events = self.events(pattern, bindings)?;
        self.opening.get_or_insert_with(|| (super::describe::words(&pattern.span), events.clone()));
        Ok(events)
    }

    fn optional(&mut self, pattern: Option<&Pattern>, bindings: &Bindings) -> Lowered<EventSet> {
        pattern.map_or(Ok(EventSet::default()), |pattern| self.events(pattern, bindings))
    }

    /// The intervals before a stretch, and the events that end it.
    fn stretch(&mut self, stretch: Option<&Stretch>, bindings: &Bindings) -> Lowered<(Vec<Interval>, EventSet)> {
        let Some(Stretch { from, to }) = stretch else { return Ok(<_>::default()) };
        Ok((vec![up_to(self.opener(from, bindings)?, &EventSet::default())], self.events(to, bindings)?))
    }

    fn scenario(&mut self, written: &[tree::Interval], fairness: Fairness, bindings: &Bindings) -> Lowered<Scenario> {
        let mut intervals = Vec::new();
        for interval in written {
            let without = self.optional(interval.without.as_ref(), bindings)?;
            let condition =
                interval.condition.as_ref().map_or(Ok(Condition::TRUE), |expr| self.condition(expr, bindings))?;
            let (last, condition) = match &interval.ending {
                Ending::Event(last) if intervals.is_empty() && written.len() > 1 => {
                    (Some(self.opener(last, bindings)?), condition)
                }
                Ending::Event(last) => (Some(self.events(last, bindings)?), condition),
                Ending::End => (None, Condition::all([Condition::ended(), condition])),
                Ending::Forever(recurring) => {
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
    fn phrase(
        &mut self,
        phrase: &Phrase,
        within: &Within,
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
            scenario.intervals.extend(within.closed.then(|| up_to(closer.clone(), &none)));
            Ok(vec![scenario])
        };
        let awaited = match phrase {
            Phrase::Absence(events) => {
                return forbidden(&before, up_to(inside(self.events(events, bindings)?), &closer));
            }
            Phrase::AtMost(pattern, limit) => {
                let (events, most) = (inside(self.events(pattern, bindings)?), self.scope.number(limit, bindings)?);
                let count = surplus(&events, &none);
                self.watched.push((format!("count({})", super::describe::words(&pattern.span)), count.clone(), false));
                return forbidden(&before, avoiding(&closer, Condition::at_least(count, i64::from(most) + 1)));
            }
            Phrase::Precedence(first, second) => {
                let (first, second) = (self.events(first, bindings)?, inside(self.opener(second, bindings)?));
                return forbidden(&before, up_to(second, &union(&first, &closer)));
            }
            Phrase::Alternation(first, second) => {
                let lead = surplus(&self.opener(first, bindings)?, &self.events(second, bindings)?);
                let out_of_turn =
                    Condition::any([Condition::at_least(lead.negated(), 1), Condition::at_least(lead, 2)]);
                return forbidden(&before, avoiding(&closer, out_of_turn));
            }
            Phrase::Existence(events) => events,
            Phrase::Response(request, reply) => {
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
