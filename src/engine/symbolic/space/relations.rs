//! The rules of transitions, and of sets of events.

use std::rc::Rc;

use super::Space;
use crate::engine::symbolic::diagram::{Halt, IDENTITY, Level, Local, NEVER, Otherwise, Rule, Transferred};
use crate::engine::symbolic::encoding::{Transition, copied};
use crate::model::{Condition, EventId, EventSet, PlaceId};

/// A transition's steps that do not fail and those that do, priority and the top level aside.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub transition: usize,
    pub safe: Rule,
    pub failing: Rule,
}

/// The steps of some events.
#[derive(Clone, Default)]
pub struct Relation {
    /// In order of transition.
    pub(super) members: Rc<[Member]>,
    /// Those that do not fail. It must not be applied to a state that has.
    pub(super) safe: Rule,
    pub(super) failing: Rule,
    /// All of them.
    pub step: Rule,
}

impl Relation {
    /// Whether both are clones of one.
    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.members, &other.members)
    }

    pub(super) fn member(&self, transition: usize) -> Option<Member> {
        Some(self.members[self.members.binary_search_by_key(&transition, |member| member.transition).ok()?])
    }
}

impl Space<'_> {
    /// The steps of these events, in increasing order, which count in the registers of the interval.
    pub fn relation(
        &mut self,
        events: impl Iterator<Item = EventId>,
        interval: Option<usize>,
    ) -> Result<Relation, Halt> {
        let net = Rc::clone(&self.layout.encoding.net);
        let transitions = events.flat_map(|event| net.transitions_of(event));
        let members = transitions.map(|transition| self.member(transition, interval)).collect::<Result<_, _>>()?;
        Ok(self.relation_of(members))
    }

    /// The part of a relation that these events make.
    pub fn restricted(&mut self, relation: &Relation, events: &EventSet) -> Relation {
        let transitions = events.iter().flat_map(|event| self.layout.encoding.net.transitions_of(event));
        self.relation_of(transitions.filter_map(|transition| relation.member(transition)).collect())
    }

    pub(super) fn relation_of(&mut self, members: Rc<[Member]>) -> Relation {
        let (net, rules) = (&self.layout.encoding.net, &mut self.forest.rules);
        let is_preferred = |member: &&Member| net.network.preferred.contains(net.transitions[member.transition].event);
        let [safe, failing] = [|member: &Member| member.safe, |member: &Member| member.failing].map(|rule_of| {
            let others = rules.union(members.iter().filter(|member| !is_preferred(member)).map(rule_of));
            let others = rules.only_where(others, self.preferred, false);
            rules.union(members.iter().filter(is_preferred).map(rule_of).chain([others]))
        });
        let failing = rules.step(self.top, Local::arc(0, 1), failing);
        let running = rules.step(self.top, Local::arc(0, 0), safe);
        Relation { members, safe, failing, step: rules.union([running, failing]) }
    }

    fn member(&mut self, number: usize, interval: Option<usize>) -> Result<Member, Halt> {
        let encoding = Rc::clone(&self.layout.encoding);
        let Some(actions) = &encoding.actions[number] else {
            return Ok(Member { transition: number, safe: NEVER, failing: NEVER });
        };
        self.forest.work.tick(8 + 8 * actions.len())?;
        let transition = &encoding.net.transitions[number];
        let mut locals: Vec<_> = actions
            .iter()
            .map(|action| (self.level(action.variable), action.safe.clone(), action.failing.clone()))
            .collect();
        locals.extend(self.counting(transition.event, interval).map(|(level, local)| (level, local, None)));
        locals.sort_unstable_by_key(|&(level, ..)| level);
        // Below each level: the steps in which nothing fails, and those in which something does.
        let (mut safe, mut failing) = if transition.fails() { (NEVER, IDENTITY) } else { (IDENTITY, NEVER) };
        let rules = &mut self.forest.rules;
        for (level, local, failure) in locals {
            failing = match failure {
                None => rules.step(level, local.clone(), failing),
                Some(failure) => {
                    let either = rules.union([safe, failing]);
                    let ways = [rules.step(level, failure, either), rules.step(level, local.clone(), failing)];
                    rules.union(ways)
                }
            };
            safe = rules.step(level, local, safe);
        }
        let (guard, transferred) =
            (self.guard(&self.network.event(transition.event).guard), self.transferred(transition));
        let [safe, failing] = [safe, failing].map(|rule| {
            let rule = self.forest.rules.transfer(transferred.clone(), self.layout.most_transferred, rule);
            self.forest.rules.only_where(rule, guard, true)
        });
        Ok(Member { transition: number, safe, failing })
    }

    /// What an event does to the registers of an interval.
    fn counting(&self, event: EventId, interval: Option<usize>) -> impl Iterator<Item = (Level, Local)> {
        self.registers(interval).filter_map(move |(level, register)| {
            let change = register.counts[register.counts.binary_search_by_key(&event, |term| term.0).ok()?].1;
            let limit = 2 * register.reach;
            let within = |value: i64| value.clamp(0, limit.into()) as u32;
            let exact = Local::Shift { least: within(1 - change), most: within(i64::from(limit) - 1 - change), change };
            Some((level, if self.layout.is_exact { exact } else { Local::Clamp { limit, change } }))
        })
    }

    /// The rule that puts the registers of an interval back to zero.
    pub fn reset(&mut self, interval: usize) -> Rule {
        let mut zeros: Vec<_> =
            self.registers(Some(interval)).map(|(level, register)| (level, register.reach)).collect();
        zeros.sort_unstable();
        let rules = &mut self.forest.rules;
        zeros.into_iter().fold(IDENTITY, |next, (level, zero)| {
            rules.step(level, Local::Table([].into(), Otherwise::Becomes(zero)), next)
        })
    }

    fn transferred(&self, transition: &Transition) -> Vec<Transferred> {
        let event = self.network.event(transition.event);
        let mut places: Vec<PlaceId> = event.transferred().collect();
        places.sort_unstable();
        places.dedup();
        let describe = |place: PlaceId| {
            let mut movers = copied(self.network, transition.event).zip(&transition.moves);
            let leaving =
                movers.any(|(mover, local)| self.network.place_of(mover.automaton, local.from) == place).into();
            let change =
                transition.effects.iter().find(|effect| effect.counter == place).map_or(0, |effect| effect.change);
            let uses = event.transfers.iter().enumerate().flat_map(|(number, transfer)| {
                transfer.sources.iter().filter(move |&&source| source == place).map(move |_| number)
            });
            Transferred {
                level: self.level(self.layout.encoding.readings[place.index()].variable().expect("it is not constant")),
                leaving,
                arriving: change + leaving,
                source_of: uses.collect(),
                target_of: event.transfers.iter().position(|transfer| transfer.place == place),
            }
        };
        places.into_iter().map(describe).collect()
    }

    fn guard(&mut self, guard: &Condition) -> Rule {
        match guard {
            Condition::NonNegative(sum) => {
                let (sum, variables) = (self.sum(sum, None), &self.layout.encoding.variables);
                let most = |level: Level| variables[self.layout.order[(self.top - 1 - level) as usize]].most;
                self.forest.rules.non_negative(sum, most)
            }
            Condition::All(parts) => parts.iter().fold(IDENTITY, |rule, part| {
                let test = self.guard(part);
                self.forest.rules.only_where(rule, test, true)
            }),
            Condition::Any(parts) => {
                let tests: Vec<_> = parts.iter().map(|part| self.guard(part)).collect();
                self.forest.rules.union(tests)
            }
            Condition::Enabled(_) | Condition::Stuck | Condition::Failed | Condition::Not(_) => {
                unreachable!("a guard only compares tokens")
            }
        }
    }

    /// For each transition of these events, a test with one path for each way in which it is possible.
    pub fn tests(&mut self, events: impl Iterator<Item = EventId>) -> Result<Vec<Rule>, Halt> {
        let encoding = Rc::clone(&self.layout.encoding);
        let mut tests = Vec::new();
        for event in events {
            let guard = self.guard(&self.network.event(event).guard);
            for actions in encoding.actions[encoding.net.transitions_of(event)].iter().flatten() {
                self.forest.work.tick(8 + 8 * actions.len())?;
                let mut locals: Vec<_> =
                    actions.iter().map(|action| (self.level(action.variable), &action.test)).collect();
                locals.sort_unstable_by_key(|&(level, _)| level);
                let rules = &mut self.forest.rules;
                let test =
                    locals.into_iter().fold(IDENTITY, |next, (level, local)| rules.step(level, local.clone(), next));
                tests.push(rules.only_where(test, guard, true));
            }
        }
        Ok(tests)
    }

    /// The test that one of these events is possible, priority and ERROR aside.
    pub(super) fn possibility(&mut self, events: impl Iterator<Item = EventId>) -> Result<Rule, Halt> {
        let tests = self.tests(events)?;
        Ok(self.forest.rules.union(tests))
    }
}
