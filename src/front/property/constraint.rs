//! FSP's `constraint`: a process that blocks every step that would break a safety formula.
//!
//! A state is the fluents' values and what the formula still asks of the steps to come.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::environment::{Bindings, Environment, Lowered};
use super::lowering::Lowering;
use super::symbols::Symbols;
use crate::front::fsp::machine::{Action, Edge, Machine, number};
use crate::front::fsp::scope::Scope;
use crate::front::fsp::{Detail, Program, Target};
use crate::front::source::Span;
use crate::front::syntax::labels::{Label, Word};
use crate::front::syntax::limits::NODE_COST;
use crate::model::{EventId, Ltl, PlaceId, Valuation};

/// Alternatives, each a set of numbered subformulas that must all have the given truth.
type Obligations = BTreeSet<BTreeSet<(usize, bool)>>;

fn constant(truth: bool) -> Obligations {
    truth.then(BTreeSet::new).into_iter().collect()
}

/// The point just after one event. Fluents are the only tokens.
struct Letter {
    event: EventId,
    tokens: Vec<bool>,
}

impl Valuation for Letter {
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

struct Progression<'a, 'e> {
    subformulas: Vec<&'a Ltl>,
    env: &'a mut Environment<'e>,
    span: &'a Span,
}

impl<'a> Progression<'a, '_> {
    fn later(&mut self, formula: &'a Ltl, truth: bool) -> Obligations {
        let known = self.subformulas.iter().position(|&other| std::ptr::eq(other, formula));
        let number = known.unwrap_or(self.subformulas.len());
        if known.is_none() {
            self.subformulas.push(formula);
        }
        Obligations::from([BTreeSet::from([(number, truth)])])
    }

    fn join(&mut self, conjunction: bool, a: &Obligations, b: &Obligations) -> Lowered<Obligations> {
        let size = |obligations: &Obligations| obligations.iter().map(|set| 1 + set.len()).sum::<usize>();
        self.env.spend(NODE_COST * (1 + size(a)) * (1 + size(b)), self.span)?;
        let all: Obligations =
            if conjunction { a.iter().cartesian_product(b).map(|(a, b)| a | b).collect() } else { a | b };
        self.env.spend(all.len() * all.len(), self.span)?;
        Ok(all.iter().filter(|&set| !all.iter().any(|less| less != set && less.is_subset(set))).cloned().collect())
    }

    /// What is left to do if the formula is to have this truth at this position.
    fn step(&mut self, formula: &'a Ltl, truth: bool, at: &Letter) -> Lowered<Obligations> {
        match (formula, truth) {
            (Ltl::State(condition), _) => Ok(constant(condition.holds(at) == truth)),
            (Ltl::Event(events), _) => Ok(constant(events.contains(at.event) == truth)),
            (Ltl::Not(inner), _) => self.step(inner, !truth, at),
            (Ltl::Next(inner), _) => Ok(self.later(inner, truth)),
            (Ltl::All(parts) | Ltl::Any(parts), _) => {
                let conjunction = matches!(formula, Ltl::All(_)) == truth;
                parts.iter().try_fold(constant(conjunction), |obligations, part| {
                    let own = self.step(part, truth, at)?;
                    self.join(conjunction, &obligations, &own)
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

    fn advance(&mut self, obligations: &Obligations, at: &Letter) -> Lowered<Obligations> {
        obligations.iter().try_fold(constant(false), |left, set| {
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

/// The process for the constraint of this name, not yet minimal. Its alphabet is the actions that the formula and its fluents mention.
fn constrain(symbols: &Symbols, env: &mut Environment, name: Word, bindings: &Bindings) -> Lowered<Machine> {
    let expr = symbols.constraints[&name];
    let mut lowering = Lowering::new(env, None, symbols);
    let formula: Ltl = lowering.formula(expr, bindings)?;
    let fluents = lowering.fluents;
    let mut events = fluents.iter().flat_map(|fluent| fluent.on.iter().chain(fluent.off.iter())).collect();
    mentioned(&formula, &mut events);

    let mut progression = Progression { subformulas: Vec::new(), env, span: &expr.span };
    let start = (fluents.iter().map(|fluent| fluent.initially).collect_vec(), progression.later(&formula, true));
    let (mut numbers, mut pending, mut edges) =
        (FxHashMap::from_iter([(start.clone(), 0)]), vec![(start, 0)], Vec::new());
    while let Some(((values, obligations), from)) = pending.pop() {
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
            let obligations = progression.advance(&obligations, &Letter { event, tokens: tokens.collect() })?;
            progression.env.spend(NODE_COST + values.len(), &expr.span)?;
            if !obligations.is_empty() {
                let fresh = number(numbers.len());
                let to = *numbers.entry((values, obligations)).or_insert_with_key(|state| {
                    pending.push((state.clone(), fresh));
                    fresh
                });
                edges.push(Edge { from, action, to });
            }
        }
    }
    let alphabet = events.iter().map(|event| Action::visible(Label(event.0))).collect();
    Ok(Machine { alphabet, edges, size: numbers.len(), ..Machine::default() })
}

/// Compiles a model, whose `constraint`s are among these symbols.
pub fn compile(program: &Program, detail: Detail, symbols: &Symbols, scope: &mut Scope) -> Lowered<Target> {
    program.compile(detail, scope, &|scope, name, bindings| {
        constrain(symbols, &mut Environment::new(scope), name, bindings)
    })
}
