//! Makes checks: resolves labels, and gives each check the observers of its fluents.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::describe::describe;
use super::library::Library;
use super::vocabulary::{Vocabulary, quoted};
use crate::fsp::labels::Label;
use crate::fsp::scope::{Bindings, Scope};
use crate::fsp::syntax::{
    self,
    tree::{Declaration, Item, Pattern, Property},
};
use crate::model::{Automaton, Check, EventId, EventSet, Linear, LocalArc, Network, PlaceId, Role, StateId};
use crate::source::{Source, Span};

/// Quantities that differ only in a variable are shown along a trace if there are no more than this.
const MOST_WATCHED: usize = 8;

/// Makes the checks of one model.
pub struct Checker<'a> {
    scope: &'a mut Scope,
    vocabulary: &'a Vocabulary,
    library: &'a Library<'a>,
    /// The text of the property files' declarations.
    declarations: Arc<str>,
    fair_choice: bool,
    observed: FxHashMap<Vec<Label>, Arc<Network>>,
}

impl<'a> Checker<'a> {
    pub fn new(
        scope: &'a mut Scope,
        vocabulary: &'a Vocabulary,
        library: &'a Library,
        declarations: Arc<str>,
        fair_choice: bool,
    ) -> Self {
        Self {
            scope,
            vocabulary,
            library,
            declarations,
            fair_choice,
            observed: FxHashMap::from_iter([(vec![], vocabulary.network.clone())]),
        }
    }

    /// The check for a property that stands alone.
    pub fn parse(&mut self, name: String, source: &Source) -> Lowered<Check> {
        let property = syntax::property(source, &mut self.scope.labels)?;
        self.check(name, &property, &Bindings::new())
    }

    /// The checks that a declaration asks for, if any.
    pub fn declared(&mut self, declaration: &Declaration) -> Lowered<Vec<Check>> {
        match &declaration.item {
            Item::Check(name, property) => Ok(vec![self.check(name.clone(), property, &Bindings::new())?]),
            Item::Assertion(heading, formula) => {
                let name = heading.name.span.text();
                let check = self.parse(name.into(), &Source::new(name, format!("assert {name}")))?;
                Ok(vec![Check { meaning: super::describe::assertion(formula, self.fair_choice), ..check }])
            }
            Item::Progress(name, indices, goal) => {
                let family = self.scope.family(name.word, &indices.pieces, &indices.span, &Bindings::new())?;
                let member = |(label, bindings): (Label, Bindings)| {
                    let mut lowering = Lowering::new(self.scope, Some(self.vocabulary), self.library);
                    let (query, opening) = (lowering.progress(goal, &bindings)?, lowering.opening);
                    let mut spell = |pattern: &Pattern| -> Lowered<String> {
                        let labels = self.scope.actions(pattern, &bindings)?;
                        Ok(format!(
                            "{{{}}}",
                            labels.into_iter().map(|label| quoted(&self.scope.labels.text(label))).join(", ")
                        ))
                    };
                    let trigger = goal.trigger.as_ref().map(&mut spell).transpose()?;
                    let text = format!(
                        "progress {}{}",
                        trigger.map_or(String::new(), |set| format!("if {set} then ")),
                        spell(&goal.actions)?
                    );
                    let check = Check::new(self.scope.labels.text(label), self.vocabulary.network.clone(), query);
                    let meaning = super::describe::progress(goal) + &binding_note(&bindings, self.scope);
                    let warnings = std::mem::take(&mut self.scope.warnings);
                    Ok(Check { text, opening, meaning, warnings, ..check })
                };
                family.into_iter().map(member).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn check(&mut self, name: String, property: &Property, bindings: &Bindings) -> Lowered<Check> {
        let fair_choice = self.fair_choice && property.fair_choice;
        let unfair = property.fair_choice && !fair_choice;
        let mut lowering = Lowering::new(self.scope, Some(self.vocabulary), self.library);
        let query = lowering.query(property, fair_choice, bindings)?;
        let Lowering { fluents, mut watched, opening, .. } = lowering;
        if watched.len() > MOST_WATCHED {
            watched.retain(|&(_, _, bound)| !bound);
        }
        let base = &self.vocabulary.network;
        let network = self.observed.entry(fluents.iter().map(|fluent| fluent.name).collect()).or_insert_with(|| {
            let mut network = Network::clone(base);
            fluents.iter().for_each(|fluent| _ = network.add_automaton(fluent.observer(self.scope)));
            Arc::new(network)
        });
        Ok(Check {
            text: property.span.text().to_owned() + if unfair { " assuming no fairness" } else { "" },
            declarations: self.declarations.clone(),
            warnings: std::mem::take(&mut self.scope.warnings),
            meaning: describe(property, fair_choice),
            watched: watched
                .into_iter()
                .map(|(text, sum, _)| (text, sum))
                .unique_by(|(text, _)| text.clone())
                .collect(),
            opening,
            ..Check::new(name, network.clone(), query)
        })
    }
}

/// " (i = 1, j = 2)", or nothing.
pub fn binding_note(bindings: &Bindings, scope: &Scope) -> String {
    let labels = &scope.labels;
    let listed = bindings
        .iter()
        .map(|&(word, value)| format!("{} = {}", labels.spelling(word), labels.value_text(value)))
        .join(", ");
    if listed.is_empty() { listed } else { format!(" ({listed})") }
}

/// A fluent that a property uses.
pub struct Observed {
    name: Label,
    pub on: EventSet,
    pub off: EventSet,
    pub initially: bool,
}

impl Observed {
    /// The state of its observer in which it has this value.
    pub fn state(&self, truth: bool) -> StateId {
        StateId((truth != self.initially).into())
    }

    fn observer(&self, scope: &Scope) -> Automaton {
        let changes = self.on.iter().map(|event| (event, true)).chain(self.off.iter().map(|event| (event, false)));
        let arcs = changes.cartesian_product(0..2).map(|((event, truth), from)| LocalArc {
            event,
            from: StateId(from),
            to: self.state(truth),
        });
        Automaton {
            name: scope.labels.state_text(self.name),
            states: [self.initially, !self.initially].map(|truth| truth.to_string()).into(),
            arcs: arcs.collect(),
            role: Role::Observer,
            ..Automaton::default()
        }
    }
}

/// How a label picks out events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// By leading segments.
    Prefix,
    /// As a whole where that finds an event, as FSP's fluents do, and otherwise by leading segments.
    Closest,
    /// As a whole, as FSP's `progress` does.
    Exact,
}

/// The state of lowering one property.
pub struct Lowering<'a> {
    pub scope: &'a mut Scope,
    /// Absent in a `constraint`, which is part of the network: each label is then the event of the same number.
    pub vocabulary: Option<&'a Vocabulary>,
    pub library: &'a Library<'a>,
    /// In FSP's own `assert` and `progress`, which apply to every target, an unknown label is only a warning.
    pub native: bool,
    pub fluents: Vec<Observed>,
    fluent_places: FxHashMap<Label, PlaceId>,
    /// Each with its text, and whether that has variables.
    pub watched: Vec<(String, Linear, bool)>,
    pub opening: Option<(String, EventSet)>,
    pub depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(scope: &'a mut Scope, vocabulary: Option<&'a Vocabulary>, library: &'a Library) -> Self {
        let (fluents, fluent_places, watched) = <_>::default();
        Self { scope, vocabulary, library, native: false, fluents, fluent_places, watched, opening: None, depth: 0 }
    }

    /// The network's names, which a `constraint` cannot use.
    pub fn names(&self, at: &Span) -> Lowered<&'a Vocabulary> {
        self.vocabulary.ok_or_else(|| at.error("a constraint can mention only actions and fluents"))
    }

    pub fn events(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<EventSet> {
        self.matched(std::slice::from_ref(pattern), Matching::Prefix, bindings)
    }

    pub fn matched(&mut self, patterns: &[Pattern], matching: Matching, bindings: &Bindings) -> Lowered<EventSet> {
        let mut events = Vec::new();
        for pattern in patterns {
            let (before, mut unknown) = (events.len(), None);
            for label in self.scope.actions(pattern, bindings)? {
                let labels = &mut self.scope.labels;
                let found = match (self.vocabulary, matching) {
                    (None, _) => vec![EventId(label.0)],
                    (Some(names), Matching::Prefix) => names.events.under(label, labels),
                    (Some(names), Matching::Closest) => names.events.closest(label, labels),
                    (Some(names), Matching::Exact) => names.events.exactly(label),
                };
                unknown = unknown.or(found.is_empty().then_some(label));
                events.extend(found);
                self.scope.spend(1, &pattern.span)?;
            }
            if let Some(label) = unknown.filter(|_| !self.native || events.len() == before) {
                self.complain(label, &pattern.span)?;
            }
        }
        Ok(events.into_iter().collect())
    }

    fn complain(&mut self, label: Label, span: &Span) -> Lowered<()> {
        let names = self.names(span)?;
        let message = format!("the target has no event `{}`", self.scope.labels.text(label));
        let longer = !names.events.under(label, &mut self.scope.labels).is_empty();
        let hidden = !names.hidden.under(label, &mut self.scope.labels).is_empty();
        let advised = |complaint: crate::source::Diagnostic, labels: &_| match (hidden, longer) {
            (_, true) => complaint.hint("`progress` needs whole labels, with all their indices"),
            (true, _) => complaint.hint("it is hidden inside a component, where properties cannot see it"),
            _ => names.events.advise(complaint, label, labels),
        };
        if !self.native {
            return Err(advised(span.error(message), &self.scope.labels));
        }
        self.scope.warn(span, |labels| advised(span.warning(message), labels));
        Ok(())
    }

    /// The place that holds a token while the fluent is true.
    pub fn fluent(&mut self, name: Label, span: &Span) -> Lowered<PlaceId> {
        if let Some(&place) = self.fluent_places.get(&name) {
            return Ok(place);
        }
        let text = self.scope.labels.state_text(name);
        let Some((fluent, bindings)) = self.library.fluents.get(&name) else {
            return Err(span
                .error(format!("there is no fluent `{text}`"))
                .hint("its indices must be among those declared"));
        };
        let mut side = |pattern| self.matched(std::slice::from_ref(pattern), Matching::Closest, bindings);
        let (on, off) = (side(&fluent.on)?, side(&fluent.off)?);
        if on.iter().any(|event| off.contains(event)) {
            return Err(fluent
                .on
                .span
                .to(&fluent.off.span)
                .error(format!("one event makes `{text}` both true and false")));
        }
        let initially = fluent.initially.as_ref().map_or(Ok(false), |value| self.truth_value(value, bindings))?;
        let observed = Observed { name, on, off, initially };
        let first = self.vocabulary.map_or(0, |names| names.network.place_count()) + 2 * self.fluents.len();
        let place = PlaceId::new(first + observed.state(true).index());
        self.fluents.push(observed);
        self.fluent_places.insert(name, place);
        self.watched.push((text, Linear { tokens: vec![(place, 1)], ..Linear::default() }, !bindings.is_empty()));
        Ok(place)
    }

    /// Shows a quantity along traces.
    pub fn watch(&mut self, span: &Span, bindings: &Bindings, sum: &Linear) {
        if bindings.is_empty() || self.watched.len() <= MOST_WATCHED {
            let text = super::describe::words(span) + &binding_note(bindings, self.scope);
            self.watched.push((text, sum.clone(), !bindings.is_empty()));
        }
    }
}
