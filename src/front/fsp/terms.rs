//! Expressions that read variables, parameters and counts, as terms of the data layer.

use rustc_hash::FxHashMap;

use super::Compiled;
use super::declared::{Declared, index_key};
use super::labels::Value;
use super::scope::{Bindings, Dynamic, Scope};
use super::syntax::tree::{Binary, Expr, Form, Name, Pattern, Quantifier, Unary};
use crate::front::data::{Commands, Term, condition_on_counts, is_comparison};
use crate::front::source::{Diagnostic, Span};
use crate::model::{Condition, Linear};

/// What the processes of one compilation read and do.
pub struct Terms<'a> {
    pub declared: &'a Declared,
    pub commands: Commands,
    /// Each `at` and `tokens`. Among the counts, they are numbered after the parameters.
    pub places: Vec<(Vec<Pattern>, Bindings)>,
    numbers: FxHashMap<(String, Bindings), usize>,
    /// Where each reaction is written.
    pub reactions: Vec<Span>,
    pub uses_parameters: bool,
}

/// Counts and parameters have no bounds, so they can only be added up and compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Finite,
    Sum,
    Comparison,
}

/// Whether the expression has a value only in a state.
fn is_dynamic(expr: &Expr, bindings: &Bindings, scope: &Scope) -> bool {
    let inner = |inner| is_dynamic(inner, bindings, scope);
    match &expr.form {
        Form::Number(_) | Form::LabelValue(_) | Form::SetSize(_) | Form::SetMember(..) => false,
        Form::Name(word) => scope.dynamic(*word, bindings).is_some(),
        Form::Element(..) | Form::Tokens(_) => true,
        Form::Unary(_, operand) | Form::Quantified(_, _, operand) => inner(operand),
        Form::Chain(first, links) => inner(first) || links.iter().any(|(_, operand)| inner(operand)),
    }
}

fn too_large(at: &Span) -> Diagnostic {
    at.error("a number here is too large, or divided by zero")
        .hint("a coefficient must be within 2^31, and a constant within 2^61")
}

impl<'a> Terms<'a> {
    pub fn new(declared: &'a Declared) -> Self {
        let (commands, places, numbers, reactions) = <_>::default();
        Self { declared, commands, places, numbers, reactions, uses_parameters: false }
    }

    /// What follows `when`. A constant one is LTSA's own, and may wrap.
    pub fn guard(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<Term> {
        if !is_dynamic(expr, bindings, scope) {
            return Ok(Term::Number(scope.number(expr, bindings)?.into()));
        }
        Ok(scope.exactly(|scope| self.term(expr, bindings, scope))?.0)
    }

    /// A number that may depend on variables, and on nothing else.
    pub fn finite(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<Term> {
        match scope.exactly(|scope| self.term(expr, bindings, scope))? {
            (term, Kind::Finite) => Ok(term),
            _ => Err(expr
                .span
                .error("a count or a parameter has no bound, so it cannot be an index or a variable's value")
                .hint("compare it in a guard, as in `when (tokens(C) >= N) a do {X = 1}`")),
        }
    }

    /// The term for a binding, unless its value is a constant.
    pub fn binding(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<Option<Term>> {
        is_dynamic(expr, bindings, scope).then(|| self.finite(expr, bindings, scope)).transpose()
    }

    /// A first value, a `max` or a number of copies.
    pub fn over_parameters(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<Linear> {
        let (term, kind) = self.parametric(expr, bindings, scope)?;
        if kind == Kind::Comparison {
            return Err(expr.span.error("a number is needed here, not a comparison of parameters"));
        }
        let value =
            |atom: &Term| if let Term::Count(count) = atom { self.declared.parameters.get(*count) } else { None };
        term.linear(&mut |atom| value(atom).cloned()).ok_or_else(|| too_large(&expr.span))
    }

    pub fn assumption(&mut self, expr: &Expr, scope: &mut Scope) -> Compiled<Condition> {
        let (term, _) = self.parametric(expr, &Bindings::new(), scope)?;
        condition_on_counts(&term, &self.declared.parameters).ok_or_else(|| too_large(&expr.span))
    }

    fn parametric(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<(Term, Kind)> {
        let (term, kind) = scope.exactly(|scope| self.term(expr, bindings, scope))?;
        let changes = |term: &Term| match *term {
            Term::Count(count) => count >= self.declared.parameters.len(),
            _ => matches!(term, Term::Variable(_) | Term::Element(..)),
        };
        if term.any(&changes) {
            let error = expr.span.error("only constants and parameters can stand here");
            return Err(error.hint("variables and counts change during a run; test them with `when`"));
        }
        Ok((term, kind))
    }

    fn term(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<(Term, Kind)> {
        scope.spend(8, &expr.span)?;
        match &expr.form {
            _ if !is_dynamic(expr, bindings, scope) => {}
            &Form::Name(word) => return self.name(&Name { word, span: expr.span.clone() }, &[], bindings, scope),
            Form::Element(name, indices) => return self.name(name, indices, bindings, scope),
            Form::Tokens(patterns) => return Ok((self.count(patterns, &expr.span, bindings, scope), Kind::Sum)),
            Form::Unary(sign, inner) => {
                let (term, kind) = self.term(inner, bindings, scope)?;
                let zero = (Term::Number(0), Kind::Finite);
                return match sign {
                    Unary::Plus => Ok((term, kind)),
                    Unary::Minus => applied(Binary::Subtract, zero, (term, kind), &expr.span),
                    Unary::Not => Ok((term.negated(), truth(kind))),
                };
            }
            Form::Chain(first, links) if matches!(links[0].0, Binary::And | Binary::Or) => {
                let operands = [&**first].into_iter().chain(links.iter().map(|(_, operand)| operand));
                return self.junction(links[0].0 == Binary::And, operands.map(|operand| (operand, bindings)), scope);
            }
            Form::Chain(first, links) => {
                let mut left = self.term(first, bindings, scope)?;
                for (operator, right) in links {
                    left = applied(*operator, left, self.term(right, bindings, scope)?, &first.span.to(&right.span))?;
                }
                return Ok(left);
            }
            Form::Quantified(Quantifier::Sum, indices, body) => {
                let mut terms = Vec::new();
                for (_, bindings) in scope.expand(indices, bindings)? {
                    terms.push(self.term(body, &bindings, scope)?);
                }
                return total(terms, &expr.span);
            }
            Form::Quantified(quantifier, indices, body) => {
                let cases = scope.expand(indices, bindings)?;
                let operands = cases.iter().map(|(_, bindings)| (&**body, bindings));
                return self.junction(*quantifier == Quantifier::Forall, operands, scope);
            }
            Form::Number(_) | Form::LabelValue(_) | Form::SetSize(_) | Form::SetMember(..) => {}
        }
        Ok((Term::Number(scope.number(expr, bindings)?.into()), Kind::Finite))
    }

    /// Stops at a constant that settles it, so that a test can guard what follows.
    fn junction<'e>(
        &mut self,
        conjunction: bool,
        operands: impl Iterator<Item = (&'e Expr, &'e Bindings)>,
        scope: &mut Scope,
    ) -> Compiled<(Term, Kind)> {
        let (mut parts, mut kind) = (Vec::new(), Kind::Finite);
        for (operand, bindings) in operands {
            let (part, own) = self.term(operand, bindings, scope)?;
            let settles = part.as_number().is_some_and(|number| (number != 0) != conjunction);
            parts.push(part);
            kind = kind.max(truth(own));
            if settles {
                break;
            }
        }
        Ok((Term::junction(conjunction, parts), kind))
    }

    fn name(
        &mut self,
        name: &Name,
        indices: &[Expr],
        bindings: &Bindings,
        scope: &mut Scope,
    ) -> Compiled<(Term, Kind)> {
        let text = name.span.text();
        let (array, wanted) = match scope.dynamic(name.word, bindings) {
            Some(Dynamic::Variable(array, wanted)) => (array, wanted),
            Some(Dynamic::Parameter(parameter)) if indices.is_empty() => {
                self.uses_parameters |= !self.declared.parameters[parameter].tokens.is_empty();
                return Ok((Term::Count(parameter), Kind::Sum));
            }
            _ => return Err(scope.no_variable(name, bindings)),
        };
        if indices.len() != wanted {
            let count = if wanted == 1 { "1 index".into() } else { format!("{wanted} indices") };
            return Err(name.span.error(format!("`{text}` has {count} but is given {}", indices.len())));
        }
        let mut key = Vec::new();
        for index in indices {
            match self.binding(index, bindings, scope)? {
                Some(term) => key.push(term),
                None => match scope.value(index, bindings)? {
                    Value::Number(number) => key.push(Term::Number(number.into())),
                    Value::Label(label) => key.extend(index_key(label, &scope.labels).map(Term::Number)),
                },
            }
        }
        Ok((Term::element(array, key, &self.declared.store), Kind::Finite))
    }

    /// What an update assigns to.
    pub fn target(&mut self, expr: &Expr, bindings: &Bindings, scope: &mut Scope) -> Compiled<Term> {
        match &expr.form {
            Form::Element(name, _) if !matches!(scope.dynamic(name.word, bindings), Some(Dynamic::Variable(..))) => {
                Err(scope.no_variable(name, bindings))
            }
            _ => self.finite(expr, bindings, scope),
        }
    }

    /// The same text with the same values in it is the same count, so that states can share a guard.
    fn count(&mut self, patterns: &[Pattern], at: &Span, bindings: &Bindings, scope: &Scope) -> Term {
        let words = || at.text().split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let used = bindings.iter().filter(|&&(word, _)| words().any(|one| one == scope.labels.spelling(word)));
        let position = self.numbers.entry((at.text().into(), used.copied().collect())).or_insert_with(|| {
            self.places.push((patterns.to_vec(), bindings.clone()));
            self.places.len() - 1
        });
        Term::Count(self.declared.parameters.len() + *position)
    }
}

fn truth(kind: Kind) -> Kind {
    if kind == Kind::Finite { kind } else { Kind::Comparison }
}

/// Adds by halves, so that a long sum is no deep tree.
fn total(mut terms: Vec<(Term, Kind)>, at: &Span) -> Compiled<(Term, Kind)> {
    if terms.len() <= 1 {
        return Ok(terms.pop().unwrap_or((Term::Number(0), Kind::Finite)));
    }
    let later = terms.split_off(terms.len() / 2);
    applied(Binary::Add, total(terms, at)?, total(later, at)?, at)
}

fn applied(operator: Binary, left: (Term, Kind), right: (Term, Kind), at: &Span) -> Compiled<(Term, Kind)> {
    let kind = left.1.max(right.1);
    let hint = match operator {
        _ if kind == Kind::Finite => None,
        _ if kind == Kind::Comparison => Some("join comparisons of counts with `&&`, `||` and `!`"),
        Binary::Multiply if left.1 == right.1 => Some("a count or a parameter can be multiplied only by a constant"),
        Binary::Add | Binary::Subtract | Binary::Multiply => None,
        _ if is_comparison(operator) => None,
        Binary::Divide => Some("multiply the other side: `2 * tokens(C) > N` in place of `tokens(C) > N / 2`"),
        _ => Some("counts and parameters can be added, subtracted, compared and multiplied by constants"),
    };
    match hint {
        Some(hint) => Err(at.error("this is not linear").hint(hint)),
        None => Ok((Term::binary(operator, left.0, right.0), if is_comparison(operator) { truth(kind) } else { kind })),
    }
}
