//! Resolves the labels and fluents of one property.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::data::Cases;
use super::describe::words;
use super::environment::{Bindings, Environment, Lowered};
use super::symbols::Symbols;
use super::vocabulary::{Vocabulary, advise};
use crate::front::fsp::places::Counted;
use crate::front::source::{Diagnostic, Span};
use crate::front::syntax::labels::{Label, Labels, Word};
use crate::front::syntax::tree::{Expr, Form, Pattern, Piece, Set};
use crate::model::{Automaton, EventId, EventSet, Linear, LocalArc, Network, PlaceId, Role, StateId};

/// Quantities that differ only in a variable are shown along a trace if there are no more than this.
pub const MOST_WATCHED: usize = 8;

/// " (i = 1, j = 2)", or nothing.
pub fn binding_note(bindings: &Bindings, labels: &Labels) -> String {
    let listed = bindings
        .iter()
        .map(|&(word, value)| format!("{} = {}", labels.spelling(word), labels.value_text(value)))
        .join(", ");
    if listed.is_empty() { listed } else { format!(" ({listed})") }
}

/// The word, if the pattern is one bare name.
pub fn lone_word(pattern: &Pattern) -> Option<Word> {
    match pattern.pieces.as_slice() {
        [Piece::Word(word)] => Some(*word),
        [Piece::Set(Set::Named(name))] => Some(name.word),
        _ => None,
    }
}

/// A fluent that a property uses.
pub struct FluentObserver {
    pub name: Label,
    pub on: EventSet,
    pub off: EventSet,
    pub initially: bool,
}

impl FluentObserver {
    /// The state of its observer in which it has this value.
    pub fn state(&self, truth: bool) -> StateId {
        StateId((truth != self.initially).into())
    }

    pub fn automaton(&self, labels: &Labels) -> Automaton {
        let changes = self.on.iter().map(|event| (event, true)).chain(self.off.iter().map(|event| (event, false)));
        let arcs = changes.cartesian_product(0..2).map(|((event, truth), from)| LocalArc {
            event,
            from: StateId(from),
            to: self.state(truth),
        });
        Automaton {
            name: labels.state_text(self.name),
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
    /// By leading segments. In a net, the whole name of a transition means that one alone.
    Prefix,
    /// As a whole where that finds an event, as FSP's fluents do, and otherwise by leading segments.
    Closest,
    /// As a whole, as FSP's `progress` does.
    Exact,
}

/// The state of lowering one property.
pub struct Lowering<'a, 'e> {
    pub env: &'a mut Environment<'e>,
    /// Absent in a `constraint`, which is part of the network: each label is then the event of the same number.
    pub vocabulary: Option<&'a Vocabulary>,
    /// The vocabulary's network, or one that adds to it and keeps its numbering.
    pub network: Option<&'a Network>,
    pub symbols: &'a Symbols<'a>,
    /// In FSP's own `assert` and `progress`, which apply to every target, an unknown label is only a warning.
    pub native: bool,
    /// That of a regular expression.
    pub observer: Option<Automaton>,
    pub fluents: Vec<FluentObserver>,
    fluent_places: FxHashMap<Label, PlaceId>,
    /// Each with its text, and whether that has variables.
    pub watched: Vec<(String, Linear, bool)>,
    pub opening: Option<(String, EventSet)>,
    pub counted: Counted,
    pub cases: Cases,
    pub depth: usize,
    /// The terms of all the comparisons so far, copies included.
    pub terms: usize,
    /// How many of those are copies.
    pub copied_terms: usize,
}

impl<'a, 'e> Lowering<'a, 'e> {
    pub fn new(env: &'a mut Environment<'e>, vocabulary: Option<&'a Vocabulary>, symbols: &'a Symbols) -> Self {
        let (fluents, fluent_places, watched) = <_>::default();
        Self {
            env,
            vocabulary,
            symbols,
            network: vocabulary.map(|names| &*names.network),
            observer: None,
            native: false,
            fluents,
            fluent_places,
            watched,
            opening: None,
            counted: Counted::default(),
            cases: Cases::default(),
            depth: 0,
            terms: 0,
            copied_terms: 0,
        }
    }

    /// The network's names, which a `constraint` cannot use.
    pub fn names(&self, at: &Span) -> Lowered<&'a Vocabulary> {
        self.vocabulary.ok_or_else(|| at.error("a constraint can mention only actions and fluents"))
    }

    pub fn network(&self, at: &Span) -> Lowered<&'a Network> {
        self.names(at).map(|names| self.network.unwrap_or(&names.network))
    }

    pub fn events(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<EventSet> {
        self.matched(std::slice::from_ref(pattern), Matching::Prefix, bindings)
    }

    pub fn matched(&mut self, patterns: &[Pattern], matching: Matching, bindings: &Bindings) -> Lowered<EventSet> {
        let (mut events, is_net) = (Vec::new(), self.env.is_net());
        for pattern in patterns {
            let (before, mut unknown) = (events.len(), None);
            for (label, _) in self.env.expand(pattern, bindings)? {
                let labels = self.env.labels_mut();
                let found = match (self.vocabulary, matching) {
                    (None, _) => vec![EventId(label.0)],
                    (Some(names), Matching::Prefix) if !is_net => names.events.under(label, labels),
                    (Some(names), Matching::Prefix | Matching::Closest) => names.events.closest(label, labels),
                    (Some(names), Matching::Exact) => names.events.exactly(label),
                };
                unknown = unknown.or(found.is_empty().then_some(label));
                self.env.spend(1 + 2 * found.len(), &pattern.span)?;
                events.extend(found);
            }
            if let Some(label) = unknown.filter(|_| !self.native || events.len() == before) {
                self.complain(label, &pattern.span)?;
            }
        }
        Ok(events.into_iter().collect())
    }

    fn complain(&mut self, label: Label, span: &Span) -> Lowered<()> {
        let names = self.names(span)?;
        let message = format!("the target has no event `{}`", self.env.labels().text(label));
        let longer = !names.events.under(label, self.env.labels_mut()).is_empty();
        let hidden = !names.hidden.under(label, self.env.labels_mut()).is_empty();
        let advised = |complaint: Diagnostic, labels: &_| match (hidden, longer) {
            (_, true) => complaint.hint("`progress` needs whole labels, with all their indices"),
            (true, _) => complaint.hint("it is hidden inside a component, where properties cannot see it"),
            _ => advise(&names.events, complaint, label, labels),
        };
        if !self.native {
            return Err(advised(span.error(message), self.env.labels()));
        }
        self.env.warn(span, |labels| advised(span.warning(message), labels));
        Ok(())
    }

    /// How many of the fluents that the pattern names are true, if it names any.
    pub fn fluent_sum(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<Option<Linear>> {
        let [Piece::Set(Set::Named(name)), indices @ ..] = pattern.pieces.as_slice() else { return Ok(None) };
        if !self.symbols.fluent_names.contains(&name.word) {
            return Ok(None);
        }
        let mut sum = Linear::default();
        for (fluent, _) in self.env.family(name.word, indices, &pattern.span, bindings)? {
            sum.tokens.push((self.fluent(fluent, &pattern.span)?, 1));
        }
        Ok(Some(sum))
    }

    /// A constant that may also be written `true` or `False`.
    fn truth_value(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<bool> {
        match expr.form {
            Form::Name(word) if let Some(truth) = self.literal(word, bindings) => Ok(truth),
            _ => Ok(self.env.number(expr, bindings)? != 0),
        }
    }

    pub fn literal(&self, word: Word, bindings: &Bindings) -> Option<bool> {
        let truth = self.env.labels().spelling(word).to_lowercase().parse().ok();
        truth.filter(|_| !self.env.has_value(word, bindings))
    }

    /// The place that holds a token while the fluent is true.
    fn fluent(&mut self, name: Label, span: &Span) -> Lowered<PlaceId> {
        if let Some(&place) = self.fluent_places.get(&name) {
            return Ok(place);
        }
        let text = self.env.labels().state_text(name);
        let Some((fluent, bindings)) = self.symbols.fluents.get(&name) else {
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
        let observed = FluentObserver { name, on, off, initially };
        let first = self.network.map_or(0, Network::place_count) + 2 * self.fluents.len();
        let place = PlaceId::new(first + observed.state(true).index());
        self.fluents.push(observed);
        self.fluent_places.insert(name, place);
        self.watched.push((text, Linear { tokens: vec![(place, 1)], ..Linear::default() }, !bindings.is_empty()));
        Ok(place)
    }

    /// Shows a quantity along traces.
    pub fn watch(&mut self, span: &Span, bindings: &Bindings, sum: &Linear) {
        if bindings.is_empty() || self.watched.len() <= MOST_WATCHED {
            let text = words(span) + &binding_note(bindings, self.env.labels());
            self.watched.push((text, sum.clone(), !bindings.is_empty()));
        }
    }
}
