//! Makes checks, each with the observers of its fluents.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::constraint::compile;
use super::describe::{self, describe};
use super::each;
use super::environment::{Bindings, Environment, Lowered};
use super::lowering::{Lowering, MOST_WATCHED, binding_note};
use super::single_out::single_out;
use super::symbols::Symbols;
use super::syntax::tree::{
    GlobalKind, NamedProperty, ProgressSets, Property, PropertyExpr, PropertyKind, Statement, StatementKind,
};
use super::vocabulary::{Vocabulary, written};
use crate::front::Question;
use crate::front::fsp::Detail;
use crate::front::fsp::places::Counted;
use crate::front::source::Source;
use crate::front::syntax::labels::Label;
use crate::front::syntax::tree::{Heading, Pattern};
use crate::front::syntax::{self, Builder, Rule};
use crate::model::{AutomatonId, Condition, EventSet, Fairness, Network, Scenario};

/// Makes the checks of one model.
pub struct QuestionBuilder<'a> {
    env: Environment<'a>,
    vocabulary: &'a Vocabulary,
    symbols: &'a Symbols<'a>,
    /// The text of the property files' declarations.
    declarations: Arc<str>,
    fair_choice: bool,
    /// The networks that tell more apart than the model's own.
    detailed: FxHashMap<Detail, Arc<Vocabulary>>,
    networks: FxHashMap<Variant, Arc<Network>>,
    /// The user's claims about the model's own network.
    lemmas: Vec<Condition>,
}

/// What a check needs beyond the model's own network. Checks that need the same share one network.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Variant {
    detail: Detail,
    singled_out: Option<AutomatonId>,
    fluents: Vec<Label>,
    fair: Option<EventSet>,
}

impl<'a> QuestionBuilder<'a> {
    pub fn new(
        env: Environment<'a>,
        vocabulary: &'a Vocabulary,
        symbols: &'a Symbols,
        declarations: Arc<str>,
        fair_choice: bool,
    ) -> Self {
        let mut builder = Self {
            env,
            vocabulary,
            symbols,
            declarations,
            fair_choice,
            detailed: FxHashMap::default(),
            networks: FxHashMap::default(),
            lemmas: Vec::new(),
        };
        // A lemma that cannot be read, as for another target, is no help. It is an error where it is checked.
        builder.lemmas = symbols.lemmas.iter().filter_map(|lemma| builder.claims(lemma).ok()).flatten().collect();
        builder.env.take_warnings();
        builder
    }

    /// The conditions of a lemma, where they speak of the model's own network.
    fn claims(&mut self, lemma: &NamedProperty) -> Lowered<Vec<Condition>> {
        let mut claims = Vec::new();
        for (_, bindings) in self.members(lemma)? {
            let mut lowering = Lowering::new(&mut self.env, Some(self.vocabulary), self.symbols);
            let query = lowering.query(&lemma.property, false, &bindings)?;
            if lowering.fluents.is_empty() && !lowering.counted.is_inexact {
                claims.extend(query.scenarios().iter().filter_map(Scenario::as_reaching).map(|broken| !broken.clone()));
            }
        }
        Ok(claims)
    }

    /// The name and the indices of each check in a family.
    fn members(&mut self, named: &NamedProperty) -> Lowered<Vec<(String, Bindings)>> {
        if named.indices.pieces.is_empty() {
            return Ok(vec![(named.name.clone(), Bindings::new())]);
        }
        let members = self.env.expand(&named.indices, &Bindings::new())?;
        let name = |label| format!("{}.{}", named.name, self.env.labels().text(label));
        Ok(members.into_iter().map(|(label, bindings)| (name(label), bindings)).collect())
    }

    /// The check for a property that stands alone.
    pub fn parse(&mut self, name: String, source: &Source) -> Lowered<Question> {
        let node = syntax::parse(Rule::lone_property, source)?;
        let property = Builder::new(source, self.env.labels_mut()).property(&node.children[0])?;
        self.check(name, property.span.text().into(), &property, &Bindings::new())
    }

    /// The checks that a declaration asks for, if any.
    pub fn declared(&mut self, statement: &Statement) -> Lowered<Vec<Question>> {
        match &statement.kind {
            StatementKind::Check(named) => {
                let family = (!named.indices.pieces.is_empty()).then(|| named.name.clone());
                let mut questions = Vec::new();
                for (name, bindings) in self.members(named)? {
                    let text = named.property.span.text().to_owned() + &binding_note(&bindings, self.env.labels());
                    questions.push(Question {
                        family: family.clone(),
                        ..self.check(name, text, &named.property, &bindings)?
                    });
                }
                Ok(questions)
            }
            StatementKind::Assertion(heading, formula) => Ok(vec![self.assertion(heading, formula)?]),
            StatementKind::Progress(name, indices, sets) => {
                let family = self.env.family(name.word, &indices.pieces, &indices.span, &Bindings::new())?;
                let questions = family.iter().map(|(label, bindings)| self.progress(*label, sets, bindings));
                questions.map_ok(|question| Question { family: Some(name.span.text().into()), ..question }).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn assertion(&mut self, heading: &Heading, formula: &PropertyExpr) -> Lowered<Question> {
        let (name, span) = (heading.name.span.text(), formula.span.clone());
        let bindings = self.env.bind(heading, &[], &span, &Bindings::new())?;
        let defaults = heading.parameters.iter().map(|(_, default)| default.span.text()).join(", ");
        let text =
            if defaults.is_empty() { format!("assert {}", span.text()) } else { format!("assert {name}({defaults})") };
        let kind = PropertyKind::Assert(formula.clone());
        let property = Property { kind, fairness: None, fair_events: None, each: None, span };
        self.check(name.into(), text, &property, &bindings)
    }

    fn progress(&mut self, name: Label, sets: &ProgressSets, bindings: &Bindings) -> Lowered<Question> {
        let mut lowering = Lowering::new(&mut self.env, Some(self.vocabulary), self.symbols);
        let (query, opening) = (lowering.progress(sets, bindings)?, lowering.opening);
        let mut spell = |pattern: &Pattern| -> Lowered<String> {
            let labels = self.env.expand(pattern, bindings)?;
            Ok(labels.into_iter().map(|(label, _)| written(&self.env.labels().text(label))).join(", "))
        };
        let trigger = sets.trigger.as_ref().map(&mut spell).transpose()?;
        let trigger = trigger.map_or(String::new(), |set| format!("if {{{set}}} then "));
        let text = format!("progress {trigger}{{{}}}", spell(&sets.actions)?);
        let network = self.base(self.vocabulary, &Variant::default());
        Ok(Question {
            text,
            meaning: describe::progress(sets) + &binding_note(bindings, self.env.labels()),
            warnings: self.env.take_warnings(),
            opening,
            ..Question::new(self.env.labels().text(name), network, query)
        })
    }

    fn detailed(&mut self, detail: &Detail) -> Lowered<Arc<Vocabulary>> {
        if !self.detailed.contains_key(detail) {
            let program = self.vocabulary.program.clone().expect("only processes are merged");
            let target = self.env.again(|scope| compile(&program, detail.clone(), self.symbols, scope))?;
            self.detailed.insert(detail.clone(), Arc::new(Vocabulary::of_processes(program, target)));
        }
        Ok(self.detailed[detail].clone())
    }

    /// The network that a property is read against, before observers are added to it.
    fn base(&mut self, vocabulary: &Vocabulary, variant: &Variant) -> Arc<Network> {
        let lemmas = if variant.detail == Detail::default() { self.lemmas.as_slice() } else { &[] };
        let network = self.networks.entry(variant.clone()).or_insert_with(|| {
            let mut network = Arc::clone(&vocabulary.network);
            if !lemmas.is_empty() {
                Arc::make_mut(&mut network).lemmas = lemmas.to_vec();
            }
            variant.singled_out.map_or(Arc::clone(&network), |group| Arc::new(single_out(&network, group)))
        });
        Arc::clone(network)
    }

    /// Reads the property against the model's own network, or where that has merged what the property
    /// tells apart, against one that has not.
    fn check(&mut self, name: String, text: String, property: &Property, bindings: &Bindings) -> Lowered<Question> {
        let (mut question, counted) = self.lowered(self.vocabulary, Detail::default(), property, bindings)?;
        let is_fair = property.fairness.is_some_and(|fairness| fairness != Fairness::None);
        if counted.is_inexact || is_fair && self.vocabulary.merged_hidden {
            let detail = Detail { merges: false, names: counted.names };
            let vocabulary = self.detailed(&detail)?;
            question = self.lowered(&vocabulary, detail, property, bindings)?.0;
        }
        if let PropertyKind::Global(GlobalKind::Sound) = property.kind {
            question.network = super::global::started(self.vocabulary, &property.span)?;
        }
        let mut warnings = self.env.take_warnings();
        warnings.extend(each::omitted(property, &question.query, &question.network));
        let fair_choice = self.has_fair_choice(property);
        let is_unfair = takes_fair_choice(property) && !fair_choice;
        Ok(Question {
            name,
            text: text + if is_unfair { " assuming no fairness" } else { "" },
            declarations: self.declarations.clone(),
            warnings,
            meaning: describe(property, fair_choice),
            ..question
        })
    }

    fn has_fair_choice(&self, property: &Property) -> bool {
        self.fair_choice && takes_fair_choice(property)
    }

    fn lowered(
        &mut self,
        vocabulary: &Vocabulary,
        detail: Detail,
        property: &Property,
        bindings: &Bindings,
    ) -> Lowered<(Question, Counted)> {
        let group = property.each.as_ref().map(|each| each::group(each, &vocabulary.network, bindings, &mut self.env));
        let mut variant = Variant { detail, singled_out: group.transpose()?, ..Variant::default() };
        let (base, fair_choice) = (self.base(vocabulary, &variant), self.has_fair_choice(property));
        let mut lowering = Lowering::new(&mut self.env, Some(vocabulary), self.symbols);
        lowering.network = Some(&base);
        let query = lowering.query(property, fair_choice, bindings)?;
        variant.fair = property.fair_events.as_ref().map(|events| lowering.events(events, bindings)).transpose()?;
        let Lowering { fluents, observer, mut watched, opening, counted, .. } = lowering;

        variant.fluents = fluents.iter().map(|fluent| fluent.name).collect();
        let fair = variant.fair.clone();
        let mut network = Arc::clone(self.networks.entry(variant).or_insert_with(|| {
            let mut network = Network::clone(&base);
            for fluent in &fluents {
                network.add_automaton(fluent.automaton(self.env.labels()));
            }
            network.fair = fair;
            Arc::new(network)
        }));
        if let Some(observer) = observer {
            Arc::make_mut(&mut network).add_automaton(observer);
        }
        if watched.len() > MOST_WATCHED {
            watched.retain(|&(_, _, bound)| !bound);
        }
        let watched =
            watched.into_iter().map(|(text, sum, _)| (text, sum)).unique_by(|(text, _)| text.clone()).collect();
        Ok((Question { watched, opening, ..Question::new("", network, query) }, counted))
    }
}

/// LTSA assumes fair choice of an `assert`, unless it says otherwise.
fn takes_fair_choice(property: &Property) -> bool {
    matches!(property.kind, PropertyKind::Assert(_)) && property.fairness.is_none()
}
