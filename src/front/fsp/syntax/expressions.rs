//! Builds labels, and nests the flat lists of operators in expressions and formulas.

use super::tree::{Binary, Domain, Expr, Form, Pattern, Piece, Quantifier, Set, Unary};
use super::{Builder, Built, Node, Rule, next, take};

/// The languages differ in how tightly their operators bind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Fsp,
    /// Conditions and `ltl`.
    Logic,
    /// In `A[p && q U r]` the `U` divides the whole.
    Ctl,
    /// LTSA binds `->` more tightly than `||`.
    Assert,
}

/// A negation or a temporal operator reaches over a comparison, and no further.
const COMPARISON: u8 = 10;
const PRODUCT: u8 = 14;

impl Dialect {
    fn operator(self, text: &str) -> (Binary, u8) {
        let (fsp, assert) = (self == Self::Fsp, self == Self::Assert);
        let temporal = match self {
            Self::Ctl => 0,
            Self::Assert => 4,
            _ => 6,
        };
        match text {
            "<->" | "<=>" => (Binary::Iff, if assert { 4 } else { 1 }),
            "->" | "=>" | "implies" => (Binary::Implies, if assert { 4 } else { 2 }),
            "|" if fsp => (Binary::BitOr, 7),
            "^" => (Binary::BitXor, 8),
            "&" if fsp => (Binary::BitAnd, 9),
            // Between conditions, these are connectives.
            "|" => (Binary::BitOr, 3),
            "&" => (Binary::BitAnd, 5),
            "||" | "\\/" | "or" => (Binary::Or, 3),
            "&&" | "/\\" | "and" => (Binary::And, 5),
            "U" | "until" => (Binary::Until, temporal),
            "W" | "weakuntil" => (Binary::WeakUntil, temporal),
            "R" | "V" | "release" => (Binary::Release, temporal),
            "==" | "=" => (Binary::Equal, COMPARISON),
            "!=" => (Binary::Unequal, COMPARISON),
            "<" => (Binary::Less, COMPARISON + u8::from(fsp)),
            "<=" => (Binary::AtMost, COMPARISON + u8::from(fsp)),
            ">" => (Binary::Greater, COMPARISON + u8::from(fsp)),
            ">=" => (Binary::AtLeast, COMPARISON + u8::from(fsp)),
            "<<" => (Binary::ShiftLeft, 12),
            ">>" => (Binary::ShiftRight, 12),
            "+" => (Binary::Add, 13),
            "-" => (Binary::Subtract, 13),
            "*" => (Binary::Multiply, PRODUCT),
            "/" => (Binary::Divide, PRODUCT),
            "%" => (Binary::Remainder, PRODUCT),
            _ => unreachable!("the grammar has no operator {text}"),
        }
    }
}

impl Builder<'_> {
    pub fn expression(&mut self, node: &Node) -> Built<Expr> {
        self.formula(node, Dialect::Fsp)
    }

    pub fn condition(&mut self, node: &Node) -> Built<Expr> {
        self.formula(node, Dialect::Logic)
    }

    pub fn formula(&mut self, node: &Node, dialect: Dialect) -> Built<Expr> {
        self.climb(&mut node.children.as_slice(), 0, dialect)
    }

    /// Reads operands joined by operators of at least this precedence.
    fn climb(&mut self, rest: &mut &[Node], least: u8, dialect: Dialect) -> Built<Expr> {
        let first = &rest[0];
        self.nested(first, |this| {
            let mut left = this.operand(rest, dialect)?;
            let ahead = |this: &Self, rest: &[Node]| rest.first().map(|node| dialect.operator(this.text(node)));
            while let Some((_, level)) = ahead(this, rest).filter(|&(_, level)| level >= least) {
                let mut links = Vec::new();
                while let Some((operator, _)) = ahead(this, rest).filter(|&(_, other)| other == level) {
                    next(rest);
                    use Binary::{Iff, Implies, Release, Until, WeakUntil};
                    let from_right = matches!(operator, Iff | Implies | Until | WeakUntil | Release);
                    links.push((operator, this.climb(rest, level + u8::from(!from_right), dialect)?));
                }
                let span = left.span.to(&links[links.len() - 1].1.span);
                left = Expr { form: Form::Chain(Box::new(left), links), span };
            }
            Ok(left)
        })
    }

    fn operand(&mut self, rest: &mut &[Node], dialect: Dialect) -> Built<Expr> {
        let node = next(rest);
        let mut span = self.span(node);
        let form = match node.rule {
            Rule::open | Rule::open_index => {
                let inner = self.formula(next(rest), dialect)?;
                span = span.to(&self.span(next(rest)));
                inner.form
            }
            Rule::sign | Rule::path | Rule::negation | Rule::modality | Rule::box_or_diamond => {
                let level = if matches!(node.rule, Rule::sign | Rule::path) { u8::MAX } else { COMPARISON };
                return self.prefixed(node, &prefix_operators(self.text(node)), rest, level, dialect);
            }
            Rule::quantifier => {
                let (quantifier, level) = match node.children[0].rule {
                    Rule::k_sum => (Quantifier::Sum, PRODUCT),
                    Rule::k_forall => (Quantifier::Forall, self.reach(node, rest, dialect)),
                    _ => (Quantifier::Exists, self.reach(node, rest, dialect)),
                };
                let (indices, body) = (self.indices(node)?, self.climb(rest, level, dialect)?);
                span = span.to(&body.span);
                Form::Quantified(quantifier, indices, Box::new(body))
            }
            Rule::number => Form::Number(self.number(node)?),
            Rule::lower | Rule::upper => Form::Name(self.name(node).word),
            Rule::label_value => Form::LabelValue(self.pattern(node.get(Rule::label))?),
            Rule::set_size => Form::SetSize(self.set_atom(node.get(Rule::set_atom))?),
            Rule::set_member => {
                Form::SetMember(self.set(node.get(Rule::set))?, Box::new(self.expression(node.get(Rule::expression))?))
            }
            Rule::measure => match node.children[0].rule {
                Rule::k_count => Form::Count(self.each(node, Rule::label, Self::pattern)?),
                Rule::k_enabled => Form::Enabled(self.each(node, Rule::label, Self::pattern)?),
                Rule::k_at => Form::At(self.each(node.get(Rule::places), Rule::place, Self::pattern)?),
                _ => Form::Tokens(self.each(node.get(Rule::places), Rule::place, Self::pattern)?),
            },
            Rule::call => Form::Mention(self.pieces(node, std::slice::from_ref(node))?),
            _ => Form::Mention(self.pattern(node)?),
        };
        Ok(Expr { form, span })
    }

    fn prefixed(&mut self, at: &Node, signs: &[Unary], rest: &mut &[Node], level: u8, dialect: Dialect) -> Built<Expr> {
        let inner = match signs {
            [_] => self.climb(rest, level, dialect)?,
            _ => self.nested(at, |this| this.prefixed(at, &signs[1..], rest, level, dialect))?,
        };
        Ok(Expr { span: self.span(at).to(&inner.span), form: Form::Unary(signs[0], Box::new(inner)) })
    }

    /// A quantifier governs one comparison, as in FSP, and goes on over the connectives beyond
    /// which its variable is still used.
    fn reach(&self, quantifier: &Node, rest: &[Node], dialect: Dialect) -> u8 {
        let binders = quantifier.all(Rule::index).filter_map(|index| index.find(Rule::binder));
        let variables: Vec<_> = binders.map(|binder| self.text(&binder.children[0])).collect();
        let (mut loosest, mut needed) = (COMPARISON, COMPARISON);
        for node in rest.iter().take(REACH) {
            match node.rule {
                Rule::connective | Rule::temporal_connective => {
                    loosest = loosest.min(dialect.operator(self.text(node)).1);
                }
                _ if self.mentions(node, Rule::binder, &variables) => break,
                _ if self.mentions(node, Rule::expression, &variables) => needed = loosest,
                Rule::label if variables.contains(&self.text(node)) => needed = loosest,
                Rule::condition | Rule::formula if self.mentions(node, Rule::label, &variables) => needed = loosest,
                _ => {}
            }
        }
        needed
    }

    /// Whether one of the variables stands directly in a rule of this kind, somewhere in the node.
    fn mentions(&self, node: &Node, within: Rule, variables: &[&str]) -> bool {
        node.rule == within && node.all(Rule::lower).any(|word| variables.contains(&self.text(word)))
            || node.children.iter().any(|child| self.mentions(child, within, variables))
    }

    fn number(&self, node: &Node) -> Built<i64> {
        let text = self.text(node);
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', _, ..] => (text, 8),
            _ => (text, 10),
        };
        i64::from_str_radix(digits, radix).map_err(|cause| match cause.kind() {
            std::num::IntErrorKind::PosOverflow => self.span(node).error("this number is too large"),
            _ => self
                .span(node)
                .error(format!("`{text}` is not a number"))
                .hint("a leading 0 means octal, and 0x hexadecimal"),
        })
    }

    pub fn pattern(&mut self, node: &Node) -> Built<Pattern> {
        self.pieces(node, &node.children)
    }

    /// The indices among a node's children, as one pattern.
    pub fn indices(&mut self, node: &Node) -> Built<Pattern> {
        let pieces = self.each(node, Rule::index, Self::index)?;
        let (first, last) = (node.find(Rule::index), node.all(Rule::index).next_back());
        Ok(Pattern { pieces, span: self.span(first.unwrap_or(node)).to(&self.span(last.unwrap_or(node))) })
    }

    fn pieces(&mut self, whole: &Node, nodes: &[Node]) -> Built<Pattern> {
        let mut pieces = Vec::with_capacity(nodes.iter().filter(|node| node.rule != Rule::dot).count());
        for node in nodes {
            pieces.push(match node.rule {
                Rule::lower => Piece::Word(self.name(node).word),
                Rule::upper => Piece::Set(Set::Named(self.name(node))),
                Rule::quoted | Rule::number => Piece::Literal(self.labels.parse(&self.unquoted(node))),
                Rule::index => self.index(node)?,
                Rule::set => Piece::Set(self.set(node)?),
                Rule::places => Piece::Set(Set::Listed(self.each(node, Rule::place, Self::pattern)?)),
                Rule::call => Piece::Call(self.name(node.get(Rule::upper)), self.arguments(node)?),
                _ => continue,
            });
        }
        Ok(Pattern { pieces, span: self.span(whole) })
    }

    pub fn arguments(&mut self, call: &Node) -> Built<Vec<Expr>> {
        call.find(Rule::arguments).map_or(Ok(Vec::new()), |list| self.each(list, Rule::expression, Self::expression))
    }

    fn index(&mut self, node: &Node) -> Built<Piece> {
        let mut rest = &node.children[1..];
        let variable = take(&mut rest, Rule::binder).map(|binder| self.name(&binder.children[0]).word);
        let domain = match rest {
            [set, _] if set.rule == Rule::set => Domain::Set(self.set(set)?),
            [low, _, high, _] => Domain::Range(self.expression(low)?.into(), self.expression(high)?.into()),
            _ => Domain::Value(self.expression(&rest[0])?.into()),
        };
        Ok(Piece::Index(variable, domain))
    }

    pub fn set(&mut self, node: &Node) -> Built<Set> {
        let mut sets = self.each(node, Rule::set_atom, Self::set_atom)?;
        Ok(if sets.len() == 1 { sets.remove(0) } else { Set::Difference(sets) })
    }

    pub fn set_atom(&mut self, node: &Node) -> Built<Set> {
        match node.find(Rule::upper) {
            Some(name) => Ok(Set::Named(self.name(name))),
            None => self.each(node, Rule::label, Self::pattern).map(Set::Listed),
        }
    }
}

/// How many tokens ahead a quantifier looks for its variable.
const REACH: usize = 200;

fn prefix_operators(text: &str) -> Vec<Unary> {
    let letter = |letter| match letter {
        'A' => Unary::AllPaths,
        'E' => Unary::SomePath,
        'F' => Unary::Eventually,
        'G' => Unary::Always,
        _ => Unary::Next,
    };
    vec![match text {
        "+" | "rigid" => Unary::Plus,
        "-" => Unary::Minus,
        "!" | "~" | "not" => Unary::Not,
        "next" => Unary::Next,
        "<>" | "eventually" => Unary::Eventually,
        _ if text == "always" || text.starts_with('[') => Unary::Always,
        letters => return letters.chars().map(letter).collect(),
    }]
}
