//! Makes checks, each with the observers of its fluents.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::describe::{self, describe};
use super::library::Library;
use super::lowering::{Lowering, MOST_WATCHED, binding_note};
use super::vocabulary::{Vocabulary, written};
use crate::front::Question;
use crate::front::fsp::labels::Label;
use crate::front::fsp::scope::{Bindings, Scope};
use crate::front::fsp::syntax;
use crate::front::fsp::syntax::tree::{Claim, Declaration, Expr, Goal, Heading, Item, Pattern, Property};
use crate::front::source::Source;
use crate::model::{Fairness, Network};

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
    pub fn parse(&mut self, name: String, source: &Source) -> Lowered<Question> {
        let property = syntax::property(source, &mut self.scope.labels)?;
        self.written(name, &property)
    }

    /// The checks that a declaration asks for, if any.
    pub fn declared(&mut self, declaration: &Declaration) -> Lowered<Vec<Question>> {
        match &declaration.item {
            Item::Check(name, property) => Ok(vec![self.written(name.clone(), property)?]),
            Item::Assertion(heading, formula) => Ok(vec![self.assertion(heading, formula)?]),
            Item::Progress(name, indices, goal) => {
                let family = self.scope.family(name.word, &indices.pieces, &indices.span, &Bindings::new())?;
                family.iter().map(|(label, bindings)| self.progress(*label, goal, bindings)).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn assertion(&mut self, heading: &Heading, formula: &Expr) -> Lowered<Question> {
        let (name, span) = (heading.name.span.text(), formula.span.clone());
        let bindings = self.scope.bind(heading, &[], &span)?;
        let defaults = heading.parameters.iter().map(|(_, default)| default.span.text()).join(", ");
        let text =
            if defaults.is_empty() { format!("assert {}", span.text()) } else { format!("assert {name}({defaults})") };
        let property =
            Property { claim: Claim::Assert(formula.clone()), fairness: Fairness::None, fair_choice: true, span };
        self.check(name.into(), text, &property, &bindings)
    }

    fn progress(&mut self, name: Label, goal: &Goal, bindings: &Bindings) -> Lowered<Question> {
        let mut lowering = Lowering::new(self.scope, Some(self.vocabulary), self.library);
        let (query, opening) = (lowering.progress(goal, bindings)?, lowering.opening);
        let mut spell = |pattern: &Pattern| -> Lowered<String> {
            let labels = self.scope.actions(pattern, bindings)?;
            Ok(labels.into_iter().map(|label| written(&self.scope.labels.text(label))).join(", "))
        };
        let trigger = goal.trigger.as_ref().map(&mut spell).transpose()?;
        let trigger = trigger.map_or(String::new(), |set| format!("if {{{set}}} then "));
        Ok(Question {
            text: format!("progress {trigger}{{{}}}", spell(&goal.actions)?),
            meaning: describe::progress(goal) + &binding_note(bindings, self.scope),
            warnings: std::mem::take(&mut self.scope.warnings),
            opening,
            ..Question::new(self.scope.labels.text(name), self.vocabulary.network.clone(), query)
        })
    }

    fn written(&mut self, name: String, property: &Property) -> Lowered<Question> {
        self.check(name, property.span.text().into(), property, &Bindings::new())
    }

    fn check(&mut self, name: String, text: String, property: &Property, bindings: &Bindings) -> Lowered<Question> {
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
        Ok(Question {
            text: text + if unfair { " assuming no fairness" } else { "" },
            declarations: self.declarations.clone(),
            warnings: std::mem::take(&mut self.scope.warnings),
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
