//! Makes checks, each with the observers of its fluents.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::constraint::compile;
use super::describe::{self, describe};
use super::environment::{Bindings, Environment, Lowered};
use super::lowering::{Lowering, MOST_WATCHED, binding_note};
use super::symbols::Symbols;
use super::syntax::tree::{ProgressSets, Property, PropertyExpr, PropertyKind, Statement, StatementKind};
use super::vocabulary::{Vocabulary, written};
use crate::front::Question;
use crate::front::fsp::Detail;
use crate::front::source::Source;
use crate::front::syntax::labels::Label;
use crate::front::syntax::tree::{Heading, Pattern};
use crate::front::syntax::{self, Builder, Rule};
use crate::model::{Fairness, Network};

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
    observed: FxHashMap<(Detail, Vec<Label>), Arc<Network>>,
}

impl<'a> QuestionBuilder<'a> {
    pub fn new(
        env: Environment<'a>,
        vocabulary: &'a Vocabulary,
        symbols: &'a Symbols,
        declarations: Arc<str>,
        fair_choice: bool,
    ) -> Self {
        Self {
            env,
            vocabulary,
            symbols,
            declarations,
            fair_choice,
            detailed: FxHashMap::default(),
            observed: FxHashMap::default(),
        }
    }

    /// The check for a property that stands alone.
    pub fn parse(&mut self, name: String, source: &Source) -> Lowered<Question> {
        let node = syntax::parse(Rule::lone_property, source)?;
        let property = Builder::new(source, self.env.labels_mut()).property(&node.children[0])?;
        self.written(name, &property)
    }

    /// The checks that a declaration asks for, if any.
    pub fn declared(&mut self, statement: &Statement) -> Lowered<Vec<Question>> {
        match &statement.kind {
            StatementKind::Check(name, property) => Ok(vec![self.written(name.clone(), property)?]),
            StatementKind::Assertion(heading, formula) => Ok(vec![self.assertion(heading, formula)?]),
            StatementKind::Progress(name, indices, sets) => {
                let family = self.env.family(name.word, &indices.pieces, &indices.span, &Bindings::new())?;
                family.iter().map(|(label, bindings)| self.progress(*label, sets, bindings)).collect()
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
        let property = Property { kind: PropertyKind::Assert(formula.clone()), fairness: None, span };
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
        Ok(Question {
            text: format!("progress {trigger}{{{}}}", spell(&sets.actions)?),
            meaning: describe::progress(sets) + &binding_note(bindings, self.env.labels()),
            warnings: self.env.take_warnings(),
            opening,
            ..Question::new(self.env.labels().text(name), self.vocabulary.network.clone(), query)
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

    fn written(&mut self, name: String, property: &Property) -> Lowered<Question> {
        self.check(name, property.span.text().into(), property, &Bindings::new())
    }

    fn check(&mut self, name: String, text: String, property: &Property, bindings: &Bindings) -> Lowered<Question> {
        let by_default = matches!(property.kind, PropertyKind::Assert(_)) && property.fairness.is_none();
        let (fair_choice, unfair) = (by_default && self.fair_choice, by_default && !self.fair_choice);
        let mut lowering = Lowering::new(&mut self.env, Some(self.vocabulary), self.symbols);
        let mut query = lowering.query(property, fair_choice, bindings)?;
        let is_fair = property.fairness.is_some_and(|fairness| fairness != Fairness::None);
        let (mut detail, mut base) = (Detail::default(), &self.vocabulary.network);
        let detailed;
        if lowering.counted.is_inexact || is_fair && self.vocabulary.merged_hidden {
            detail = Detail { merges: false, names: lowering.counted.names };
            detailed = self.detailed(&detail)?;
            base = &detailed.network;
            lowering = Lowering::new(&mut self.env, Some(&detailed), self.symbols);
            query = lowering.query(property, fair_choice, bindings)?;
            if lowering.counted.is_inexact {
                let error =
                    property.span.error("this counts states of a composite that is one automaton and can reach ERROR");
                return Err(error.hint("count events instead"));
            }
        }
        let Lowering { fluents, mut watched, opening, .. } = lowering;
        if watched.len() > MOST_WATCHED {
            watched.retain(|&(_, _, bound)| !bound);
        }
        let key = (detail, fluents.iter().map(|fluent| fluent.name).collect());
        let network = self.observed.entry(key).or_insert_with(|| {
            if fluents.is_empty() {
                return base.clone();
            }
            let mut network = Network::clone(base);
            for fluent in &fluents {
                network.add_automaton(fluent.automaton(self.env.labels()));
            }
            Arc::new(network)
        });
        Ok(Question {
            text: text + if unfair { " assuming no fairness" } else { "" },
            declarations: self.declarations.clone(),
            warnings: self.env.take_warnings(),
            meaning: describe(property, fair_choice),
            watched: watched
                .into_iter()
                .map(|(text, sum, _)| (text, sum))
                .unique_by(|(text, _)| text.clone())
                .collect(),
            opening,
            ..Question::new(name, network.clone(), query)
        })
    }
}
