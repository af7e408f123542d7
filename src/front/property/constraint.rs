//! FSP's `constraint`: a process that blocks every step that would break a safety formula.
//!
//! A state is the fluents' values and what the formula still asks of the steps to come.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::library::Library;
use super::lowering::Lowering;
use crate::front::fsp::labels::Label;
use crate::front::fsp::limits::NODE_COST;
use crate::front::fsp::machine::{Action, Edge, Machine, number};
use crate::front::fsp::reduce::minimise;
use crate::front::fsp::scope::{Bindings, Scope};
use crate::front::fsp::syntax::tree::Expr;
use crate::front::source::Span;
use crate::model::{EventId, Ltl, PlaceId, Valuation};

/// Alternatives, each a set of numbered subformulas that must all have the given truth.
type Duties = BTreeSet<BTreeSet<(usize, bool)>>;

fn constant(truth: bool) -> Duties {
    truth.then(BTreeSet::new).into_iter().collect()
}

/// The point just after one event. Fluents are the only tokens.
struct Position {
    event: EventId,
    tokens: Vec<bool>,
}

impl Valuation for Position {
    fn count(&self, _: EventId) -> i64 {
        0
    }

    fn tokens(&self, place: PlaceId) -> i64 {
        self.tokens[place.index()].into()
    }

    fn enabled(&self, _: EventId) -> bool {
        false
    }

    fn stuck(&self) -> bool {
        false
    }

    fn failed(&self) -> bool {
        false
    }
}

struct Progression<'a> {
    subformulas: Vec<&'a Ltl>,
    scope: &'a mut Scope,
    span: &'a Span,
}

impl<'a> Progression<'a> {
    fn later(&mut self, formula: &'a Ltl, truth: bool) -> Duties {
        let known = self.subformulas.iter().position(|&other| std::ptr::eq(other, formula));
        let number = known.unwrap_or(self.subformulas.len());
        self.subformulas.extend(known.is_none().then_some(formula));
        Duties::from([BTreeSet::from([(number, truth)])])
    }

    fn join(&mut self, conjunction: bool, a: &Duties, b: &Duties) -> Lowered<Duties> {
        let size = |duties: &Duties| duties.iter().map(|set| 1 + set.len()).sum::<usize>();
        self.scope.spend(NODE_COST * (1 + size(a)) * (1 + size(b)), self.span)?;
        let all: Duties = if conjunction { a.iter().cartesian_product(b).map(|(a, b)| a | b).collect() } else { a | b };
        self.scope.spend(all.len() * all.len(), self.span)?;
        Ok(all.iter().filter(|&set| !all.iter().any(|less| less != set && less.is_subset(set))).cloned().collect())
    }

    /// What is left to do if the formula is to have this truth at this position.
    fn step(&mut self, formula: &'a Ltl, truth: bool, at: &Position) -> Lowered<Duties> {
        match (formula, truth) {
            (Ltl::State(condition), _) => Ok(constant(condition.holds(at) == truth)),
            (Ltl::Event(events), _) => Ok(constant(events.contains(at.event) == truth)),
            (Ltl::Not(inner), _) => self.step(inner, !truth, at),
            (Ltl::Next(inner), _) => Ok(self.later(inner, truth)),
            (Ltl::All(parts) | Ltl::Any(parts), _) => {
                let conjunction = matches!(formula, Ltl::All(_)) == truth;
                parts.iter().try_fold(constant(conjunction), |duties, part| {
                    let own = self.step(part, truth, at)?;
                    self.join(conjunction, &duties, &own)
                })
            }
            (Ltl::Always(inner), true) | (Ltl::Eventually(inner), false) => {
                let (now, later) = (self.step(inner, truth, at)?, self.later(formula, truth));
                self.join(true, &now, &later)
            }
            (Ltl::WeakUntil(before, goal), true) | (Ltl::Until(before, goal), false) => {
                let (now, later) = (self.step(before, truth, at)?, self.later(formula, truth));
                let (waiting, done) = (self.join(truth, &now, &later)?, self.step(goal, truth, at)?);
                self.join(!truth, &done, &waiting)
            }
            _ => Err(self
                .span
                .error("a constraint can only forbid steps, but this asks for something to happen in the end")
                .hint("use `[]`, `W` and `X`, not `<>` or `U`")),
        }
    }

    fn advance(&mut self, duties: &Duties, at: &Position) -> Lowered<Duties> {
        duties.iter().try_fold(constant(false), |left, set| {
            let own = set.iter().try_fold(constant(true), |own, &(number, truth)| {
                let one = self.step(self.subformulas[number], truth, at)?;
                self.join(true, &own, &one)
            })?;
            self.join(false, &left, &own)
        })
    }
}

fn mentioned(formula: &Ltl, events: &mut BTreeSet<EventId>) {
    match formula {
        Ltl::State(_) => {}
        Ltl::Event(set) => events.extend(set.iter()),
        Ltl::All(parts) | Ltl::Any(parts) => parts.iter().for_each(|part| mentioned(part, events)),
        Ltl::Not(inner) | Ltl::Next(inner) | Ltl::Eventually(inner) | Ltl::Always(inner) => mentioned(inner, events),
        Ltl::Until(a, b) | Ltl::WeakUntil(a, b) => [a, b].into_iter().for_each(|part| mentioned(part, events)),
    }
}

/// The process for a formula. Its alphabet is the actions that the formula and its fluents mention.
pub fn constrain(library: &Library, scope: &mut Scope, expr: &Expr, bindings: &Bindings) -> Lowered<Machine> {
    let mut lowering = Lowering::new(scope, None, library);
    let formula: Ltl = lowering.formula(expr, bindings)?;
    let fluents = lowering.fluents;
    let mut events = fluents.iter().flat_map(|fluent| fluent.on.iter().chain(fluent.off.iter())).collect();
    mentioned(&formula, &mut events);

    let mut progression = Progression { subformulas: Vec::new(), scope, span: &expr.span };
    let start = (fluents.iter().map(|fluent| fluent.initially).collect_vec(), progression.later(&formula, true));
    let (mut numbers, mut pending, mut edges) =
        (FxHashMap::from_iter([(start.clone(), 0)]), vec![(start, 0)], Vec::new());
    while let Some(((values, duties), from)) = pending.pop() {
        for (action, &event) in (0..).zip(&events) {
            let changed = fluents
                .iter()
                .zip(&values)
                .map(|(fluent, &was)| fluent.on.contains(event) || was && !fluent.off.contains(event));
            let values = changed.collect_vec();
            let tokens = fluents
                .iter()
                .zip(&values)
                .flat_map(|(fluent, &value)| [0, 1].map(|state| fluent.state(value).0 == state));
            let duties = progression.advance(&duties, &Position { event, tokens: tokens.collect() })?;
            progression.scope.spend(NODE_COST + values.len(), &expr.span)?;
            if !duties.is_empty() {
                let fresh = number(numbers.len());
                let to = *numbers.entry((values, duties)).or_insert_with_key(|state| {
                    pending.push((state.clone(), fresh));
                    fresh
                });
                edges.push(Edge { from, action, to });
            }
        }
    }
    let alphabet = events.iter().map(|event| Action::visible(Label(event.0))).collect();
    let mut machine = Machine { alphabet, edges, size: numbers.len(), ..Machine::default() };
    minimise(&mut machine, scope, &expr.span).map(|()| machine)
}
