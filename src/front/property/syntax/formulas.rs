//! Builds sums, conditions and temporal formulas.

use super::tree::{ExprKind, PropertyExpr, Temporal};
use crate::front::source::Span;
use crate::front::syntax::tree::Binary;
use crate::front::syntax::{Builder, Built, COMPARISON, Node, Operators, Rule, binary, next};
use crate::model::Paths;

/// The kinds of formula differ in how tightly their operators bind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Conditions too.
    Ltl,
    /// In `A[p && q U r]` the `U` divides the whole.
    Ctl,
    /// LTSA binds `->` more tightly than `||`.
    Assert,
}

#[derive(Clone, Copy)]
pub enum Infix {
    Fsp(Binary),
    /// Groups from the right.
    Logical(fn(Box<PropertyExpr>, Box<PropertyExpr>) -> ExprKind),
}

impl Operators for Dialect {
    type Infix = Infix;
    type Tree = PropertyExpr;

    fn infix(self, text: &str) -> (Infix, u8) {
        let (iff, implies, until) = match self {
            Self::Ltl => (1, 2, 6),
            Self::Ctl => (1, 2, 0),
            Self::Assert => (4, 4, 4),
        };
        match text {
            "<->" | "<=>" => (Infix::Logical(ExprKind::Iff), iff),
            "->" | "=>" | "implies" => (Infix::Logical(ExprKind::Implies), implies),
            "U" | "until" => (Infix::Logical(|p, q| ExprKind::Temporal(None, Temporal::Until(p, q))), until),
            "W" | "weakuntil" => (Infix::Logical(|p, q| ExprKind::Temporal(None, Temporal::WeakUntil(p, q))), until),
            "R" | "V" | "release" => (Infix::Logical(|p, q| ExprKind::Temporal(None, Temporal::Release(p, q))), until),
            "\\/" | "or" => self.infix("||"),
            "/\\" | "and" => self.infix("&&"),
            "=" => self.infix("=="),
            // Between conditions, these are connectives.
            "|" => (Infix::Fsp(Binary::BitOr), binary("||").1),
            "&" => (Infix::Fsp(Binary::BitAnd), binary("&&").1),
            "<" | "<=" | ">" | ">=" => (Infix::Fsp(binary(text).0), COMPARISON),
            _ => (Infix::Fsp(binary(text).0), binary(text).1),
        }
    }

    fn groups_from_right(operator: Infix) -> bool {
        matches!(operator, Infix::Logical(_))
    }

    fn operand(self, builder: &mut Builder, rest: &mut &[Node]) -> Built<PropertyExpr> {
        builder.formula_operand(rest, self)
    }

    fn join(first: PropertyExpr, links: Vec<(Infix, PropertyExpr)>) -> PropertyExpr {
        let (span, mut chain) = (first.span.to(&links[links.len() - 1].1.span), Vec::new());
        for (operator, right) in links {
            match operator {
                Infix::Fsp(operator) => chain.push((operator, right)),
                Infix::Logical(make) => return PropertyExpr { kind: make(first.into(), right.into()), span },
            }
        }
        PropertyExpr { kind: ExprKind::Chain(first.into(), chain), span }
    }
}

impl Builder<'_> {
    pub fn condition(&mut self, node: &Node) -> Built<PropertyExpr> {
        self.formula(node, Dialect::Ltl)
    }

    pub fn formula(&mut self, node: &Node, dialect: Dialect) -> Built<PropertyExpr> {
        self.climb(&mut node.children.as_slice(), 0, dialect)
    }

    fn formula_operand(&mut self, rest: &mut &[Node], dialect: Dialect) -> Built<PropertyExpr> {
        let node = next(rest);
        let mut span = self.span(node);
        let kind = match node.rule {
            Rule::open | Rule::open_index => {
                let inner = self.formula(next(rest), dialect)?;
                span = span.to(&self.span(next(rest)));
                inner.kind
            }
            Rule::sign | Rule::path | Rule::negation | Rule::modality | Rule::box_or_diamond => {
                return self.prefixed(node, self.text(node), rest, dialect);
            }
            Rule::quantifier => {
                let (quantifier, indices, body) = self.quantified(node, rest, dialect)?;
                span = span.to(&body.span);
                ExprKind::Quantified(quantifier, indices, Box::new(body))
            }
            Rule::number => ExprKind::Number(self.number(node)?),
            Rule::label_value | Rule::set_size | Rule::set_member => ExprKind::Value(self.value(node)?),
            Rule::measure => match node.children[0].rule {
                Rule::k_count => ExprKind::Count(self.each(node, Rule::label, Self::pattern)?),
                Rule::k_enabled => ExprKind::Enabled(self.each(node, Rule::label, Self::pattern)?),
                _ => ExprKind::Tokens(self.each(node.get(Rule::places), Rule::place, Self::pattern)?),
            },
            Rule::call => ExprKind::Name(self.pieces(node, std::slice::from_ref(node))?),
            _ => ExprKind::Name(self.pattern(node)?),
        };
        Ok(PropertyExpr { kind, span })
    }

    /// A negation or a temporal operator reaches over a comparison, and no further. `AG` is two operators.
    fn prefixed(&mut self, node: &Node, text: &str, rest: &mut &[Node], dialect: Dialect) -> Built<PropertyExpr> {
        let (operator, others) = if text.starts_with(char::is_uppercase) { text.split_at(1) } else { (text, "") };
        let inner = if !others.is_empty() {
            self.nested(node, |this| this.prefixed(node, others, rest, dialect))?
        } else if matches!(node.rule, Rule::sign | Rule::path) {
            self.climb(rest, u8::MAX, dialect)?
        } else {
            self.climb(rest, COMPARISON, dialect)?
        };
        let span = self.span(node).to(&inner.span);
        let kind = match operator {
            "+" | "rigid" => inner.kind,
            "-" => ExprKind::Minus(inner.into()),
            "!" | "~" | "not" => ExprKind::Not(inner.into()),
            "A" => on_paths(Paths::All, inner.kind, &span)?,
            "E" => on_paths(Paths::Some, inner.kind, &span)?,
            "X" | "next" => ExprKind::Temporal(None, Temporal::Next(inner.into())),
            "F" | "<>" | "eventually" => ExprKind::Temporal(None, Temporal::Eventually(inner.into())),
            _ => ExprKind::Temporal(None, Temporal::Always(inner.into())),
        };
        Ok(PropertyExpr { kind, span })
    }
}

fn on_paths(paths: Paths, inner: ExprKind, span: &Span) -> Built<ExprKind> {
    match inner {
        ExprKind::Temporal(None, operator) => Ok(ExprKind::Temporal(Some(paths), operator)),
        _ => Err(span.error("`A` and `E` must be followed by a temporal operator, as in `AG p` or `E[p U q]`")),
    }
}
