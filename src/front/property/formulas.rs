//! Lowers conditions and temporal formulas.

use itertools::Itertools;

use super::Lowered;
use super::logic::{Logic, Temporal};
use super::lowering::{Lowering, Matching};
use crate::front::fsp::labels::Word;
use crate::front::fsp::limits::{self, NESTING, NODE_COST};
use crate::front::fsp::scope::Bindings;
use crate::front::fsp::syntax::tree::{Binary, Expr, Form, Pattern, Piece, Quantifier, Set, Unary};
use crate::front::source::Span;
use crate::model::{Condition, Linear, Paths};

/// The word, if the pattern is one bare name.
pub fn lone_word(pattern: &Pattern) -> Option<Word> {
    match pattern.pieces.as_slice() {
        [Piece::Word(word)] => Some(*word),
        [Piece::Set(Set::Named(name))] => Some(name.word),
        _ => None,
    }
}

impl Lowering<'_> {
    pub fn formula<L: Logic>(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<L> {
        self.scope.spend(4 * NODE_COST, &expr.span)?;
        // Assertions that use each other can nest more deeply than any one text.
        if self.depth > 2 * NESTING {
            return Err(limits::too_deep(&expr.span).hint("does an assertion use itself?"));
        }
        self.depth += 1;
        let formula = self.connected(expr, bindings);
        self.depth -= 1;
        formula
    }

    fn connected<L: Logic>(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<L> {
        let condition = match &expr.form {
            Form::Unary(Unary::Not, inner) => return self.formula(inner, bindings).map(L::negated),
            Form::Unary(Unary::Plus, inner) => return self.formula(inner, bindings),
            Form::Unary(Unary::AllPaths, inner) => return self.temporal(Some(Paths::All), inner, bindings),
            Form::Unary(Unary::SomePath, inner) => return self.temporal(Some(Paths::Some), inner, bindings),
            Form::Unary(Unary::Next | Unary::Eventually | Unary::Always, _) => {
                return self.temporal(None, expr, bindings);
            }
            Form::Quantified(quantifier @ (Quantifier::Forall | Quantifier::Exists), indices, body) => {
                let cases = self.scope.expand(indices, bindings)?;
                return self.junction(
                    *quantifier == Quantifier::Forall,
                    cases.iter().map(|(_, bindings)| (&**body, bindings)),
                );
            }
            Form::Mention(pattern) if let Some(formula) = self.mention(pattern, bindings)? => return Ok(formula),
            Form::Enabled(patterns) => {
                self.names(&expr.span)?;
                Condition::Enabled(self.matched(patterns, Matching::Prefix, bindings)?)
            }
            Form::Chain(first, links) => match links[0] {
                (operator @ (Binary::And | Binary::Or | Binary::BitAnd | Binary::BitOr), _) => {
                    let parts = [&**first].into_iter().chain(links.iter().map(|(_, part)| part));
                    return self.junction(
                        matches!(operator, Binary::And | Binary::BitAnd),
                        parts.map(|part| (part, bindings)),
                    );
                }
                (Binary::Implies, ref then) => {
                    let denial = self.formula::<L>(first, bindings)?.negated();
                    return Ok(if denial.truth() == Some(true) {
                        denial
                    } else {
                        L::joined(false, [denial, self.formula(then, bindings)?])
                    });
                }
                (Binary::Iff, ref second) => {
                    let (a, b) = (self.twice::<L>(first, bindings)?, self.twice::<L>(second, bindings)?);
                    let both = L::joined(true, [a.clone(), b.clone()]);
                    return Ok(L::joined(false, [both, L::joined(true, [a.negated(), b.negated()])]));
                }
                (Binary::Until | Binary::WeakUntil | Binary::Release, _) => return self.temporal(None, expr, bindings),
                (
                    Binary::Equal | Binary::Unequal | Binary::Less | Binary::AtMost | Binary::Greater | Binary::AtLeast,
                    _,
                ) => {
                    // `0 <= x <= 1` means what it does in mathematics.
                    let lefts = [&**first].into_iter().chain(links.iter().map(|(_, side)| side));
                    let comparisons = lefts
                        .zip(links)
                        .map(|(left, (operator, right))| self.compare(left, *operator, right, bindings));
                    Condition::all(comparisons.collect::<Lowered<Vec<_>>>()?)
                }
                _ => self.non_zero(expr, bindings)?,
            },
            _ => self.non_zero(expr, bindings)?,
        };
        if !L::COUNTS && condition.has_counts() {
            let error = expr.span.error("a temporal formula speaks of states, and a count is no part of a state");
            return Err(error.hint("use `at`, `tokens` or a fluent, or state it with `always`, `never` or `leads to`"));
        }
        Ok(L::state(condition))
    }

    /// Stops at a constant that settles it, so that a test on an index can guard a label.
    fn junction<'e, L: Logic>(
        &mut self,
        conjunction: bool,
        parts: impl Iterator<Item = (&'e Expr, &'e Bindings)>,
    ) -> Lowered<L> {
        let mut lowered = Vec::new();
        for (part, bindings) in parts {
            let part: L = self.formula(part, bindings)?;
            if part.truth() == Some(!conjunction) {
                return Ok(part);
            }
            lowered.push(part);
        }
        Ok(L::joined(conjunction, lowered))
    }

    /// Lowers a formula that will be copied, and counts its size again.
    fn twice<L: Logic>(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<L> {
        let before = self.scope.labels.work;
        let formula = self.formula(expr, bindings)?;
        self.scope.spend(self.scope.labels.work - before, &expr.span).map(|()| formula)
    }

    fn temporal<L: Logic>(&mut self, paths: Option<Paths>, expr: &Expr, bindings: &Bindings) -> Lowered<L> {
        let operator = match &expr.form {
            Form::Unary(Unary::Next, inner) => Temporal::Next(self.formula(inner, bindings)?),
            Form::Unary(Unary::Eventually, inner) => Temporal::Eventually(self.formula(inner, bindings)?),
            Form::Unary(Unary::Always, inner) => Temporal::Always(self.formula(inner, bindings)?),
            Form::Chain(first, links) if links[0].0 == Binary::Until => {
                Temporal::Until(self.formula(first, bindings)?, self.formula(&links[0].1, bindings)?)
            }
            Form::Chain(first, links) if matches!(links[0].0, Binary::WeakUntil | Binary::Release) => {
                let (first, second) = (self.formula::<L>(first, bindings)?, self.twice::<L>(&links[0].1, bindings)?);
                if links[0].0 == Binary::WeakUntil {
                    Temporal::WeakUntil(first, second)
                } else {
                    Temporal::WeakUntil(second.clone(), L::joined(true, [first, second]))
                }
            }
            _ => {
                return Err(expr
                    .span
                    .error("`A` and `E` must be followed by a temporal operator, as in `AG p` or `E[p U q]`"));
            }
        };
        L::temporal(paths, operator).map_err(|reason| expr.span.error(reason))
    }

    /// A constant that may also be written `true` or `False`.
    pub fn truth_value(&mut self, expr: &Expr, bindings: &Bindings) -> Lowered<bool> {
        match expr.form {
            Form::Name(word) if let Some(truth) = self.literal(word, bindings) => Ok(truth),
            _ => Ok(self.scope.number(expr, bindings)? != 0),
        }
    }

    fn literal(&self, word: Word, bindings: &Bindings) -> Option<bool> {
        self.scope
            .labels
            .spelling(word)
            .to_lowercase()
            .parse()
            .ok()
            .filter(|_| self.scope.lookup(word, bindings).is_none())
    }

    /// What a name stands for, or `None` if that is a number.
    fn mention<L: Logic>(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<Option<L>> {
        let (span, word) = (&pattern.span, lone_word(pattern));
        match pattern.pieces.as_slice() {
            [Piece::Set(Set::Named(name)), indices @ ..] if self.library.fluent_names.contains(&name.word) => {
                let family = self.scope.family(name.word, indices, span, bindings)?;
                let tokens =
                    family.iter().map(|&(fluent, _)| Ok((self.fluent(fluent, span)?, 1))).collect::<Lowered<_>>()?;
                return Ok(Some(L::state(Condition::at_least(Linear { tokens, ..Linear::default() }, 1))));
            }
            [Piece::Set(Set::Named(name))] if self.library.assertions.contains_key(&name.word) => {
                return self.assertion(name.word, &[], span, bindings).map(Some);
            }
            [Piece::Call(name, arguments)] => return self.assertion(name.word, arguments, span, bindings).map(Some),
            _ if word.is_some_and(|word| self.scope.lookup(word, bindings).is_some()) => return Ok(None),
            _ => {}
        }
        if let Some(word) = word.filter(|&word| L::event(<_>::default()).is_none() || !self.is_event(word)) {
            if let Some(truth) = self.literal(word, bindings) {
                return Ok(Some(L::state(Condition::constant(truth))));
            }
            if let Some(condition) = self.ending(word, span)? {
                return Ok(Some(L::state(condition)));
            }
        }
        if let Some(Piece::Set(Set::Named(name))) = pattern.pieces.first()
            && !self.scope.is_set(name.word)
            && !self.scope.literal_names
        {
            let words = self
                .library
                .fluent_names
                .iter()
                .chain(self.library.assertions.keys())
                .chain(self.scope.globals.constants.keys());
            let known = words.map(|&word| self.scope.labels.spelling(word)).collect_vec();
            let error =
                name.span.error(format!("no fluent, assertion, constant or set is called `{}`", name.span.text()));
            return Err(error
                .hint(format!("for a local state, write `at({})`", span.text()))
                .suggest(name.span.text(), known));
        }
        if L::event(<_>::default()).is_none() {
            let (error, text) = (span.error(format!("`{}` is not a condition", span.text())), span.text());
            let place = if self.scope.literal_names { format!("`tokens({text}) > 0`, ") } else { String::new() };
            return Err(
                error.hint(format!("write {place}`enabled({text})` or `count({text}) > 0`, or declare a fluent"))
            );
        }
        let matching = if self.native { Matching::Closest } else { Matching::Prefix };
        Ok(L::event(self.matched(std::slice::from_ref(pattern), matching, bindings)?))
    }

    fn is_event(&mut self, word: Word) -> bool {
        let label = self.scope.labels.of_word(word);
        self.vocabulary.is_some_and(|names| !names.events.under(label, &mut self.scope.labels).is_empty())
    }

    /// The words for the ways in which a run ends.
    fn ending(&self, word: Word, span: &Span) -> Lowered<Option<Condition>> {
        let stuck = |properly: bool| {
            let termination = self.names(span)?.network.termination.clone();
            Ok(Some(Condition::all([Condition::Stuck, if properly { termination } else { !termination }])))
        };
        match self.scope.labels.spelling(word) {
            "deadlock" if self.vocabulary.is_some() => stuck(false),
            "terminated" if self.vocabulary.is_some() => stuck(true),
            "stuck" if self.vocabulary.is_some() => Ok(Some(Condition::Stuck)),
            "ERROR" => self.names(span).map(|_| Some(Condition::Failed)),
            _ => Ok(None),
        }
    }

    fn assertion<L: Logic>(&mut self, name: Word, arguments: &[Expr], span: &Span, bindings: &Bindings) -> Lowered<L> {
        let Some(&(heading, formula)) = self.library.assertions.get(&name) else {
            return Err(span.error(format!("no assertion is called `{}`", self.scope.labels.spelling(name))));
        };
        let arguments = self.scope.values(arguments, bindings)?;
        let bindings = self.scope.bind(heading, &arguments, span)?;
        self.formula(formula, &bindings)
    }
}
