//! Places, flows and sums as a designer would write them.

use std::collections::HashMap;

use itertools::Itertools;

use super::fold::{fold_items, fold_terms};
use crate::kernel::encode::{FlowKind, Incidence};
use crate::kernel::ilp::Meaning;
use crate::model::{Condition, EventId, Linear, Move, PlaceId, StateId};

/// A sum or a list shows no more parts than this, once it is folded.
const MOST_PARTS: usize = 16;

pub struct Words<'a> {
    incidence: &'a Incidence,
    /// By automaton: its label, if no other has the same, or else its whole name.
    processes: Vec<&'a str>,
    /// How many states have each name.
    states: HashMap<&'a String, usize>,
    /// By automaton, whether it is one of several alike. Then all its states are shown with its name.
    is_alike: Vec<bool>,
    /// The first event of each action with a name.
    actions: HashMap<&'a String, Vec<EventId>>,
}

impl<'a> Words<'a> {
    pub fn new(incidence: &'a Incidence) -> Self {
        let automata = incidence.network.automata();
        let label =
            |name: &'a str| name.split_once(':').filter(|(_, rest)| !rest.contains(':')).map_or(name, |(own, _)| own);
        let labels = automata.iter().map(|automaton| label(&automaton.name)).counts();
        let short = |name: &'a str| if labels[label(name)] == 1 { label(name) } else { name };
        let actions = incidence.network.event_ids().filter(|&event| incidence.network.action(event) == event);
        let states = automata.iter().flat_map(|automaton| automaton.states.iter()).counts();
        Self {
            incidence,
            processes: automata.iter().map(|automaton| short(&automaton.name)).collect(),
            is_alike: automata.iter().map(|automaton| states[&automaton.states[0]] > 1).collect(),
            states,
            actions: actions.map(|event| (&incidence.network.event(event).name, event)).into_group_map(),
        }
    }

    pub fn process(&self, automaton: usize) -> &str {
        self.processes[automaton]
    }

    /// The counter or the process that a place of the network belongs to.
    pub fn holder(&self, place: usize) -> String {
        match self.incidence.owner_of(place) {
            Some(owner) => self.process(owner).into(),
            None => self.incidence.network.counters()[place].name.clone(),
        }
    }

    /// A state of an automaton, or those of a partial product's members.
    fn state(&self, owner: usize, state: StateId) -> String {
        let automata = self.incidence.network.automata();
        let Some(automaton) = automata.get(owner) else {
            let product = &self.incidence.products[owner - automata.len()];
            let parts = product.members.iter().zip(&product.tuples[state.index()]);
            return parts.map(|(member, &state)| self.state(member.index(), state)).join(" with ");
        };
        let name = &automaton.states[state.index()];
        if self.is_alike[owner] || self.states[name] > 1 {
            format!("{}.{name}", self.process(owner))
        } else {
            name.clone()
        }
    }

    fn is_parameter(&self, place: usize) -> bool {
        self.incidence.network.parameter(PlaceId::new(place)).is_some() && self.incidence.touching[place].is_empty()
    }

    /// `at(STATE)`, `tokens(COUNTER)` or a parameter.
    pub fn tokens(&self, place: usize) -> String {
        match self.incidence.owner_of(place) {
            Some(owner) => {
                format!("at({})", self.state(owner, StateId::new(place - self.incidence.owners[owner].start)))
            }
            None if self.is_parameter(place) => self.holder(place),
            None => format!("tokens({})", self.holder(place)),
        }
    }

    /// An event's name, with the process that takes it if another action has the same.
    fn event(&self, event: EventId) -> String {
        let network = &self.incidence.network;
        let name = &network.event(event).name;
        let participants = |event| network.participants(event).iter().map(|participant| participant.automaton);
        let namesake = self.actions[name].iter().find(|&&other| other != network.action(event));
        match namesake.and_then(|&other| participants(event).find(|own| !participants(other).contains(own))) {
            Some(taker) => format!("{name} by {}", self.process(taker.index())),
            None => name.clone(),
        }
    }

    fn flow(&self, flow: usize) -> String {
        let class = match self.incidence.kind(flow) {
            FlowKind::Event(event) | FlowKind::Transfer(event, _) => return self.event(event),
            FlowKind::Arc(class) => &self.incidence.classes[class],
        };
        let Move { from, to } = class.moves[flow - class.flows.start];
        format!("a move from {} to {}", self.state(class.owner, from), self.state(class.owner, to))
    }

    /// `a, b or c`.
    pub fn flows(&self, flows: impl IntoIterator<Item = usize>) -> String {
        list(flows.into_iter().map(|flow| self.flow(flow)).unique().collect(), "or")
    }

    /// That an event waits for its guard.
    pub fn precondition(&self, id: EventId) -> String {
        match self.incidence.network.event(id) {
            event if event.has_guard() => format!("{} happens only when {}", event.name, self.condition(&event.guard)),
            event => format!("other events must enable the first {}", event.name),
        }
    }

    /// The parts of a conjunction, with two opposite comparisons as one equation.
    pub fn conjuncts(&self, condition: &Condition) -> Vec<String> {
        let parts = if let Condition::All(parts) = condition { &parts[..] } else { std::slice::from_ref(condition) };
        let mut texts = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            let opposite =
                |sum: &Linear| parts.iter().position(|other| *other == Condition::NonNegative(sum.negated()));
            match part {
                Condition::NonNegative(sum) if let Some(other) = opposite(sum) => {
                    if position < other {
                        texts.push(self.comparison(sum).replace(" >= ", " == ").replace(" <= ", " == "));
                    }
                }
                _ => texts.push(self.condition(part)),
            }
        }
        texts
    }

    pub fn condition(&self, condition: &Condition) -> String {
        let bracketed = |text: String| if text.contains(" || ") { format!("({text})") } else { text };
        match condition {
            Condition::NonNegative(sum) => self.comparison(sum),
            Condition::Enabled(events) => format!("enabled({})", self.flows(events.iter().map(EventId::index))),
            Condition::Stuck => "no event is enabled".into(),
            Condition::Failed => "the run has failed".into(),
            Condition::Not(inner) => format!("!({})", self.condition(inner)),
            Condition::All(_) => self.conjuncts(condition).into_iter().map(bracketed).join(" && "),
            Condition::Any(parts) => parts.iter().map(|part| self.condition(part)).join(" || "),
        }
    }

    fn comparison(&self, Linear { tokens, counts, constant }: &Linear) -> String {
        // What changes stands on the left, and the threshold on the right.
        let (mut fixed, mut moving) = (Vec::new(), Vec::new());
        for &(place, weight) in tokens {
            let side = if self.is_parameter(place.index()) { &mut fixed } else { &mut moving };
            side.push((i128::from(weight), self.tokens(place.index())));
        }
        moving.extend(
            counts.iter().map(|&(event, weight)| (weight.into(), format!("count({})", self.flow(event.index())))),
        );
        let (left, right) = if moving.is_empty() { (fixed, moving) } else { (moving, fixed) };
        let sign = if left.iter().all(|&(weight, _)| weight < 0) { -1 } else { 1 };
        let relation = match sign {
            1 => ">=",
            _ if right.is_empty() && *constant == 0 => "==",
            _ => "<=",
        };
        let side = |terms: Vec<(i128, String)>, sign: i128, constant| {
            sum(terms.into_iter().map(|(weight, name)| (sign * weight, name)), constant)
        };
        format!("{} {relation} {}", side(left, sign, 0), side(right, -sign, -sign * i128::from(*constant)))
    }

    /// A variable of the flow equations.
    pub(super) fn quantity(&self, meaning: Meaning) -> String {
        match meaning {
            Meaning::Tokens { point: 0, place } if !self.is_parameter(place as usize) => {
                let word = if self.incidence.owner_of(place as usize).is_some() { "copies" } else { "initial" };
                format!("{word}({})", self.holder(place as usize))
            }
            Meaning::Tokens { place, .. } => self.tokens(place as usize),
            Meaning::Flow { flow, .. } => format!("count({})", self.flow(flow as usize)),
            Meaning::Constant | Meaning::FailingMove { .. } | Meaning::Sum | Meaning::Gate => {
                unreachable!("no balance row has such a variable")
            }
        }
    }
}

/// `a, b and c`, folded and cut short.
pub fn list(items: Vec<String>, conjunction: &str) -> String {
    let mut items = fold_items(items);
    if items.len() > MOST_PARTS {
        let more = format!("{} more", items.len() - (MOST_PARTS - 1));
        items.splice(MOST_PARTS - 1.., [more]);
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// A weighted sum with its positive terms first, folded and cut short.
pub fn sum(terms: impl Iterator<Item = (i128, String)>, constant: i128) -> String {
    let weighted = |(weight, name): (i128, String)| match weight.unsigned_abs() {
        1 => name,
        size => format!("{size}*{name}"),
    };
    let (added, taken): (Vec<_>, Vec<_>) = terms.partition(|&(weight, _)| weight > 0);
    let mut parts = Vec::new();
    for (sign, terms) in [('+', added), ('-', taken)] {
        parts.extend(fold_terms(terms.into_iter().map(weighted).collect()).into_iter().map(|term| (sign, term)));
    }
    if parts.len() > MOST_PARTS {
        let more = format!("... ({} more)", parts.len() - MOST_PARTS);
        parts.splice(MOST_PARTS.., [('+', more)]);
    }
    if constant != 0 || parts.is_empty() {
        parts.push((if constant < 0 { '-' } else { '+' }, constant.unsigned_abs().to_string()));
    }
    let text = parts.into_iter().map(|(sign, term)| format!("{sign} {term}")).join(" ");
    text.strip_prefix("+ ").map_or_else(|| text.replacen("- ", "-", 1), String::from)
}
