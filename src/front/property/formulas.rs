//! Lowers conditions and temporal formulas.

use itertools::{Itertools, chain};

use super::boolean::Boolean;
use super::environment::{Bindings, Lowered};
use super::logic::Logic;
use super::lowering::{Lowering, Matching, lone_word};
use super::syntax::tree::{ExprKind, PropertyExpr, Quantifier, Temporal};
use crate::front::source::Span;
use crate::front::syntax::labels::Word;
use crate::front::syntax::limits::{self, COPIED_TERMS, NESTING, NODE_COST};
use crate::front::syntax::tree::{Binary, Expr, Pattern, Piece, Set};
use crate::model::{Condition, Paths};

impl Lowering<'_, '_> {
    pub fn formula<L: Logic>(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<L> {
        let before = self.terms;
        let Some(boolean) = self.boolean::<L>(expr, bindings)?.balanced(COPIED_TERMS) else {
            return Err(limits::too_many_copies(&expr.span));
        };
        self.copy_terms(boolean.expanded_terms().saturating_sub(self.terms - before), &expr.span)?;
        Ok(boolean.expand())
    }

    fn copy_terms(&mut self, terms: usize, span: &Span) -> Lowered<()> {
        self.copied_terms = self.copied_terms.saturating_add(terms);
        if self.copied_terms > COPIED_TERMS {
            return Err(limits::too_many_copies(span));
        }
        self.terms += terms;
        Ok(())
    }

    fn boolean<L: Logic>(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<Boolean<L>> {
        self.env.spend(4 * NODE_COST, &expr.span)?;
        // Assertions that use each other can nest more deeply than any one text.
        if self.depth > 2 * NESTING {
            return Err(limits::too_deep(&expr.span).hint("does an assertion use itself?"));
        }
        self.depth += 1;
        let formula = self.connective(expr, bindings);
        self.depth -= 1;
        formula
    }

    fn connective<L: Logic>(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<Boolean<L>> {
        use Binary::{And, AtLeast, AtMost, BitAnd, BitOr, Equal, Greater, Less, Or, Unequal};
        let condition = match &expr.kind {
            ExprKind::Not(inner) => return Ok(self.boolean(inner, bindings)?.negated()),
            ExprKind::Chain(first, links) if matches!(links[0].0, And | Or | BitAnd | BitOr) => {
                let parts = chain([&**first], links.iter().map(|(_, part)| part));
                return self.junction(matches!(links[0].0, And | BitAnd), parts.map(|part| (part, bindings)));
            }
            ExprKind::Quantified(quantifier @ (Quantifier::Forall | Quantifier::Exists), indices, body) => {
                let cases = self.env.expand(indices, bindings)?;
                let parts = cases.iter().map(|(_, bindings)| (&**body, bindings));
                return self.junction(*quantifier == Quantifier::Forall, parts);
            }
            ExprKind::Implies(premise, conclusion) => {
                return Ok(match self.boolean(premise, bindings)?.negated() {
                    settled @ Boolean::Constant(true) => settled,
                    denial => Boolean::junction(false, vec![denial, self.boolean(conclusion, bindings)?]),
                });
            }
            ExprKind::Iff(a, b) => return Ok(Boolean::iff(self.boolean(a, bindings)?, self.boolean(b, bindings)?)),
            ExprKind::Temporal(paths, operator) => return self.temporal(*paths, operator, &expr.span, bindings),
            ExprKind::Name(pattern) if let Some(formula) = self.name(pattern, bindings)? => return Ok(formula),
            ExprKind::Enabled(patterns) => {
                self.names(&expr.span)?;
                Condition::Enabled(self.matched(patterns, Matching::Prefix, bindings)?)
            }
            ExprKind::Chain(first, links)
                if matches!(links[0].0, Equal | Unequal | Less | AtMost | Greater | AtLeast) =>
            {
                // `0 <= x <= 1` means what it does in mathematics.
                let (mut left, mut comparisons) = (&**first, Vec::new());
                for (operator, right) in links {
                    comparisons.push(self.compare(left, *operator, right, bindings)?);
                    left = right;
                }
                Condition::all(comparisons)
            }
            _ => self.non_zero(expr, bindings)?,
        };
        if !L::COUNTS && condition.has_counts() {
            let error = expr.span.error("a temporal formula speaks of states, and a count is no part of a state");
            return Err(error.hint("use `at`, `tokens` or a fluent, or state it with `always`, `never` or `leads to`"));
        }
        Ok(self.state(condition))
    }

    fn state<L: Logic>(&mut self, condition: Condition) -> Boolean<L> {
        if let Some(truth) = condition.as_constant() {
            return Boolean::Constant(truth);
        }
        let terms = condition.atoms().map(|atom| match atom {
            Condition::NonNegative(sum) => sum.counts.len() + sum.tokens.len(),
            Condition::Enabled(events) => events.iter().count(),
            _ => 1,
        });
        let terms = terms.sum();
        self.terms += terms;
        Boolean::atom(L::state(condition), terms)
    }

    /// Stops at a constant that settles it, so that a test on an index can guard a label.
    fn junction<'p, L: Logic>(
        &mut self,
        conjunction: bool,
        parts: impl Iterator<Item = (&'p PropertyExpr, &'p Bindings)>,
    ) -> Lowered<Boolean<L>> {
        let mut lowered = Vec::new();
        for (part, bindings) in parts {
            match self.boolean(part, bindings)? {
                Boolean::Constant(truth) if truth != conjunction => return Ok(Boolean::Constant(truth)),
                part => lowered.push(part),
            }
        }
        Ok(Boolean::junction(conjunction, lowered))
    }

    fn temporal<L: Logic>(
        &mut self,
        paths: Option<Paths>,
        operator: &Temporal<Box<PropertyExpr>>,
        span: &Span,
        bindings: &Bindings,
    ) -> Lowered<Boolean<L>> {
        let (before, mut last_terms) = (self.terms, 0);
        let operator = operator.try_map(|operand| {
            let before = self.terms;
            self.formula(operand, bindings).inspect(|_| last_terms = self.terms - before)
        })?;
        // These have their second operand twice when they are written out.
        if let (Temporal::Release(..), _) | (Temporal::WeakUntil(..), Some(_)) = (&operator, paths) {
            self.copy_terms(last_terms * if paths.is_some() { 3 } else { 1 }, span)?;
        }
        self.terms += 1;
        let formula = L::temporal(paths, operator).map_err(|reason| span.error(reason))?;
        Ok(Boolean::atom(formula, self.terms - before))
    }

    /// What a name stands for, or `None` if that is a number.
    fn name<L: Logic>(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<Option<Boolean<L>>> {
        if let Some(sum) = self.fluent_sum(pattern, bindings)? {
            return Ok(Some(self.state(Condition::at_least(sum, 1))));
        }
        if self.is_data(pattern, bindings) {
            return Ok(None);
        }
        let (span, word) = (&pattern.span, lone_word(pattern));
        match pattern.pieces.as_slice() {
            [Piece::Set(Set::Named(name))] if self.symbols.assertions.contains_key(&name.word) => {
                return self.assertion(name.word, &[], span, bindings).map(Some);
            }
            [Piece::Call(name, arguments)] => return self.assertion(name.word, arguments, span, bindings).map(Some),
            _ if word.is_some_and(|word| self.env.has_value(word, bindings)) => return Ok(None),
            _ => {}
        }
        if let Some(word) = word.filter(|&word| L::EVENT.is_none() || !self.is_event(word)) {
            if let Some(truth) = self.literal(word, bindings) {
                return Ok(Some(Boolean::Constant(truth)));
            }
            if let Some(condition) = self.end_of_run(word, span)? {
                return Ok(Some(self.state(condition)));
            }
        }
        if let Some(Piece::Set(Set::Named(name))) = pattern.pieces.first()
            && !self.env.is_set(name.word)
            && !self.env.is_net()
        {
            let words = chain!(&self.symbols.fluent_names, self.symbols.assertions.keys(), self.env.constants());
            let known = words.map(|&word| self.env.labels().spelling(word)).collect_vec();
            let error =
                name.span.error(format!("no fluent, assertion, constant or set is called `{}`", name.span.text()));
            return Err(error
                .hint(format!("for a local state, write `at({})`", span.text()))
                .suggest(name.span.text(), known));
        }
        let Some(event) = L::EVENT else {
            let (error, text) = (span.error(format!("`{}` is not a condition", span.text())), span.text());
            let place = if self.env.is_net() { format!("`tokens({text}) > 0`, ") } else { String::new() };
            return Err(
                error.hint(format!("write {place}`enabled({text})` or `count({text}) > 0`, or declare a fluent"))
            );
        };
        let matching = if self.native { Matching::Closest } else { Matching::Prefix };
        let events = self.matched(std::slice::from_ref(pattern), matching, bindings)?;
        let terms = 1 + events.iter().count();
        self.terms += terms;
        Ok(Some(Boolean::atom(event(events), terms)))
    }

    fn is_event(&mut self, word: Word) -> bool {
        let label = self.env.labels_mut().of_word(word);
        self.vocabulary.is_some_and(|names| !names.events.under(label, self.env.labels_mut()).is_empty())
    }

    /// The words for the ways in which a run ends.
    fn end_of_run(&self, word: Word, span: &Span) -> Lowered<Option<Condition>> {
        let stuck = |properly: bool| {
            let termination = self.network(span)?.termination.clone();
            Ok(Some(Condition::all([Condition::Stuck, if properly { termination } else { !termination }])))
        };
        match self.env.labels().spelling(word) {
            "deadlock" if self.vocabulary.is_some() => stuck(false),
            "terminated" if self.vocabulary.is_some() => stuck(true),
            "stuck" if self.vocabulary.is_some() => Ok(Some(Condition::Stuck)),
            "ERROR" => self.names(span).map(|_| Some(Condition::Failed)),
            _ => Ok(None),
        }
    }

    fn assertion<L: Logic>(
        &mut self,
        name: Word,
        arguments: &[Expr],
        span: &Span,
        bindings: &Bindings,
    ) -> Lowered<Boolean<L>> {
        let Some(&(heading, formula)) = self.symbols.assertions.get(&name) else {
            return Err(span.error(format!("no assertion is called `{}`", self.env.labels().spelling(name))));
        };
        let bindings = self.env.bind(heading, arguments, span, bindings)?;
        self.boolean(formula, &bindings)
    }
}
