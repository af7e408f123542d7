//! Counters. A counter's label stands for every action that begins with it, among the processes that it meets.
//!
//! Once a label has been found to begin longer ones, it is no action itself. It stays in the part's
//! table, at a position past the alphabet, so that it is renamed with the rest and can meet more.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::labels::Label;
use super::machine::{Action, CounterUse, Machine, Origin, Title, number};
use super::part::{Alphabet, Part};
use super::scope::{Bindings, Scope};
use super::syntax::tree::{ClauseKind, Counter};
use super::terms::Terms;
use crate::front::source::Span;
use crate::model::{Effect, Linear, PlaceId};

pub fn define(
    counter: &Counter,
    title: Title,
    bindings: &Bindings,
    terms: &mut Terms,
    scope: &mut Scope,
) -> Compiled<Machine> {
    let mut initial = Linear::default();
    if let Some(expr) = &counter.initial {
        initial = terms.over_parameters(expr, bindings, scope)?;
        let cure = format!("{} >= 0", expr.span.text());
        terms.declared.require_natural(&initial, "this counter starts below 0", &cure, &expr.span)?;
    }
    let mut max = None;
    if let Some(expr) = &counter.max {
        let limit = max.insert(terms.over_parameters(expr, bindings, scope)?);
        let room = limit.plus(-1, &initial).ok_or_else(|| expr.span.error("this number is too large"))?;
        let cure = format!("{} >= {}", expr.span.text(), counter.initial.as_ref().map_or("0", |one| one.span.text()));
        terms.declared.require_natural(&room, "this counter starts above its `max`", &cure, &expr.span)?;
    }

    let (mut amounts, mut alphabet) = (FxHashMap::<(ClauseKind, Label), i64>::default(), Alphabet::default());
    for clause in counter.clauses.iter().sorted_by_key(|clause| clause.kind) {
        let amount = clause.by.as_ref().map_or(Ok(1), |by| scope.exactly(|scope| scope.number(by, bindings)))?.into();
        if let Some(by) = clause.by.as_ref().filter(|_| amount < 0) {
            return Err(by.span.error("`by` takes a number from 0 up").hint("`up` adds and `down` takes away"));
        }
        for pattern in &clause.labels {
            for label in scope.actions(pattern, bindings)? {
                if amounts.insert((clause.kind, label), amount).is_some_and(|earlier| earlier != amount) {
                    let label = scope.labels.text(label);
                    return Err(pattern.span.error(format!("an earlier clause gives `{label}` another amount")));
                }
                alphabet.number(Action::visible(label));
            }
        }
    }
    let fixed_max = max.as_ref().filter(|max| max.tokens.is_empty()).map(|max| max.constant);
    let usage = |action: &Action| {
        // Of the clauses of one kind, the one with the longest label decides.
        let amount = |kind| scope.labels.prefixes(action.label).find_map(|stem| amounts.get(&(kind, stem)).copied());
        let (up, down, resets) =
            (amount(ClauseKind::Up), amount(ClauseKind::Down).unwrap_or(0), amount(ClauseKind::Reset).is_some());
        let below_max = fixed_max.zip(up).filter(|&(max, up)| !resets || up > max).map(|(max, up)| max - up);
        let at_most = [below_max, amount(ClauseKind::Zero).map(|_| 0)].into_iter().flatten().min();
        let change = up.unwrap_or(0) - if resets { 0 } else { down };
        let effect = Effect { counter: PlaceId(0), at_least: down, at_most, change };
        CounterUse { effect, room: up.filter(|_| max.is_some() && fixed_max.is_none()), resets }
    };
    let effects = alphabet.actions.iter().map(usage).collect();
    let origin = Origin::Counter { initial, max, effects };
    Ok(Machine { title, alphabet: alphabet.actions, size: 1, origin, ..Machine::default() })
}

/// Gives each counter the actions of the other parts that its labels begin.
pub fn connect(parts: &mut [Part], scope: &mut Scope, at: &Span) -> Compiled<()> {
    if !parts.iter().any(Part::is_counter) {
        return Ok(());
    }
    let mut stems = FxHashMap::<Action, Vec<(usize, u32)>>::default();
    let (mut own, mut performed) = (FxHashSet::default(), Vec::new());
    for (slot, part) in parts.iter().enumerate() {
        scope.spend(4 * part.actions.len(), at)?;
        if !part.is_counter() {
            performed.extend(part.alphabet().filter(|_| !part.machine.property).map(|(_, action)| action));
            continue;
        }
        let size = number(part.machine.alphabet.len());
        for &(position, action) in &part.actions {
            stems.entry(action).or_default().push((slot, position % size));
            if position < size {
                own.insert((slot, action));
            }
        }
    }
    let (mut extended, mut exact) = (FxHashSet::default(), FxHashSet::default());
    for action in performed.into_iter().unique() {
        // The longest label of each counter decides.
        for stem in scope.labels.prefixes(action.label).map(|label| Action { label, ..action }) {
            for &(slot, position) in stems.get(&stem).into_iter().flatten() {
                if stem == action { &mut exact } else { &mut extended }.insert(stem);
                if own.insert((slot, action)) {
                    parts[slot].actions.push((position, action));
                }
            }
        }
    }
    for part in parts.iter_mut().filter(|part| part.is_counter()) {
        let size = number(part.machine.alphabet.len());
        for (position, action) in &mut part.actions {
            if *position < size && extended.contains(action) && !exact.contains(action) {
                *position += size;
            }
        }
    }
    Ok(())
}
