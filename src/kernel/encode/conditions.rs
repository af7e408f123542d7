//! Conditions at a point of a run without ERROR, as formulas that mean exactly the same.

use std::sync::Arc;

use super::{Class, Encoding};
use crate::kernel::ilp::{Formula, Terms, Var};
use crate::model::{Condition, Copies, Effect, EventId, Linear, Role, StateId};

/// Where a condition's quantities are read.
pub(super) struct Reading<'a> {
    /// By place.
    pub tokens: &'a [Var],
    /// By event, for each part of the interval.
    pub counts: Vec<&'a [Var]>,
}

impl Reading<'_> {
    /// A sum without its constant.
    pub fn terms(&self, sum: &Linear) -> Terms {
        let counts =
            self.counts.iter().flat_map(|part| sum.counts.iter().map(|&(event, weight)| (part[event.index()], weight)));
        counts.chain(sum.tokens.iter().map(|&(place, weight)| (self.tokens[place.index()], weight))).collect()
    }
}

impl Encoding {
    pub(super) fn condition(&mut self, condition: &Condition, at: &Reading) -> Formula {
        match condition {
            Condition::NonNegative(sum) => self.program.at_least(at.terms(sum), -i128::from(sum.constant)),
            Condition::Enabled(events) => self.prioritised(at.tokens, |this, rank| {
                Formula::any(events.iter().filter(|&event| rank(event)).map(|event| this.possible(event, at.tokens)))
            }),
            Condition::Stuck => {
                Formula::all(self.incidence.network.event_ids().map(|event| !self.possible(event, at.tokens)))
            }
            Condition::Failed => Formula::FALSE,
            Condition::Not(inner) => !self.condition(inner, at),
            Condition::All(parts) => Formula::all(parts.iter().map(|part| self.condition(part, at))),
            Condition::Any(parts) => Formula::any(parts.iter().map(|part| self.condition(part, at))),
        }
    }

    /// `some_possible` says that one of the events that its argument accepts is possible. The
    /// result says that one is enabled: it is preferred, or no preferred event is possible.
    pub(super) fn prioritised(
        &mut self,
        tokens: &[Var],
        mut some_possible: impl FnMut(&mut Self, &dyn Fn(EventId) -> bool) -> Formula,
    ) -> Formula {
        let preferred = self.incidence.network.preferred.clone();
        let low = some_possible(self, &|event| !preferred.contains(event));
        if preferred.is_empty() {
            return low;
        }
        let high = some_possible(self, &|event| preferred.contains(event));
        let unopposed = Formula::all(preferred.iter().map(|event| !self.possible(event, tokens)));
        Formula::any([high, Formula::all([low, unopposed])])
    }

    /// Every participant and counter allows the event, and so does its guard.
    pub(super) fn possible(&mut self, event: EventId, tokens: &[Var]) -> Formula {
        let incidence = self.incidence.clone();
        let mut parts: Vec<_> = incidence.participant_classes(event).map(|class| self.offers(class, tokens)).collect();
        parts.extend(incidence.network.event(event).effects.iter().map(|effect| self.allows(effect, tokens)));
        parts.push(self.guard(event, tokens));
        Formula::all(parts)
    }

    pub(super) fn guard(&mut self, event: EventId, tokens: &[Var]) -> Formula {
        let network = Arc::clone(&self.incidence.network);
        self.condition(&network.event(event).guard, &Reading { tokens, counts: Vec::new() })
    }

    pub(super) fn allows(&mut self, effect: &Effect, tokens: &[Var]) -> Formula {
        let value = tokens[effect.counter.index()];
        let upper = effect.at_most.map(|limit| self.program.within(value, limit));
        Formula::all(upper.into_iter().chain([self.program.at_least(vec![(value, 1)], effect.at_least)]))
    }

    /// The class's automaton is ready for its events. A property always is.
    pub(super) fn offers(&mut self, class: &Class, tokens: &[Var]) -> Formula {
        if self.incidence.network.automata()[class.owner].role == Role::Property {
            return Formula::TRUE;
        }
        self.occupies(class.owner, &class.sources(), tokens)
    }

    /// The class's automaton can answer its events by going to ERROR.
    pub(super) fn can_refuse(&mut self, class: &Class, tokens: &[Var]) -> Formula {
        let explicit = self.occupies(class.owner, &class.failing, tokens);
        if self.incidence.network.automata()[class.owner].role != Role::Property {
            return explicit;
        }
        let implicit = match self.incidence.copies(class.owner) {
            Copies::One => !self.occupies(class.owner, &class.sources(), tokens),
            _ => self.occupies(class.owner, &self.other_states(class.owner, &class.sources()), tokens),
        };
        Formula::any([explicit, implicit])
    }

    /// Some process of the automaton is in one of the sorted states.
    fn occupies(&mut self, owner: usize, states: &[StateId], tokens: &[Var]) -> Formula {
        let places = self.incidence.owners[owner].clone();
        // A single automaton is in exactly one state, so the shorter list says as much.
        if self.incidence.copies(owner) == Copies::One && 2 * states.len() > places.len() {
            return !self.occupies(owner, &self.other_states(owner, states), tokens);
        }
        self.program.any_positive(states.iter().map(|state| tokens[places.start + state.index()]))
    }

    pub(super) fn other_states(&self, owner: usize, states: &[StateId]) -> Vec<StateId> {
        (0..self.incidence.owners[owner].len())
            .map(StateId::new)
            .filter(|state| states.binary_search(state).is_err())
            .collect()
    }
}
