//! Builds expressions and labels, and nests flat lists of operators by precedence.

use super::grammar::Rule;
use super::parser::{Builder, Built, Node, next, take};
use super::tree::{Binary, Domain, Expr, Form, Heading, Pattern, Piece, Quantifier, Set, Unary};

/// The precedence of `==`.
pub const COMPARISON: u8 = 10;
/// The precedence of `*`.
const PRODUCT: u8 = 14;
/// How many tokens ahead a quantifier looks for its variable.
const REACH: usize = 200;

/// One of FSP's operators, with its precedence.
pub fn binary(text: &str) -> (Binary, u8) {
    match text {
        "||" => (Binary::Or, 3),
        "&&" => (Binary::And, 5),
        "|" => (Binary::BitOr, 7),
        "^" => (Binary::BitXor, 8),
        "&" => (Binary::BitAnd, 9),
        "==" => (Binary::Equal, COMPARISON),
        "!=" => (Binary::Unequal, COMPARISON),
        "<" => (Binary::Less, 11),
        "<=" => (Binary::AtMost, 11),
        ">" => (Binary::Greater, 11),
        ">=" => (Binary::AtLeast, 11),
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

/// A language of infix operators.
pub trait Operators: Copy {
    type Infix: Copy;
    type Tree;

    /// The operator, and how tightly it binds.
    fn infix(self, text: &str) -> (Self::Infix, u8);

    fn groups_from_right(_: Self::Infix) -> bool {
        false
    }

    /// Takes one operand, with its prefix operators.
    fn operand(self, builder: &mut Builder, rest: &mut &[Node]) -> Built<Self::Tree>;

    /// Joins operands by operators of one precedence. One that groups from the right comes alone.
    fn join(first: Self::Tree, links: Vec<(Self::Infix, Self::Tree)>) -> Self::Tree;
}

#[derive(Clone, Copy)]
struct Arithmetic;

impl Operators for Arithmetic {
    type Infix = Binary;
    type Tree = Expr;

    fn infix(self, text: &str) -> (Binary, u8) {
        binary(text)
    }

    fn operand(self, builder: &mut Builder, rest: &mut &[Node]) -> Built<Expr> {
        let node = next(rest);
        let (form, end) = match node.rule {
            Rule::open => (builder.expression(next(rest))?.form, builder.span(next(rest))),
            Rule::sign => {
                let sign = match builder.text(node) {
                    "+" => Unary::Plus,
                    "-" => Unary::Minus,
                    _ => Unary::Not,
                };
                let inner = builder.climb(rest, u8::MAX, self)?;
                let end = inner.span.clone();
                (Form::Unary(sign, Box::new(inner)), end)
            }
            Rule::quantifier => {
                let (quantifier, indices, body) = builder.quantified(node, rest, self)?;
                let end = body.span.clone();
                (Form::Quantified(quantifier, indices, Box::new(body)), end)
            }
            _ => return builder.value(node),
        };
        Ok(Expr { form, span: builder.span(node).to(&end) })
    }

    fn join(first: Expr, links: Vec<(Binary, Expr)>) -> Expr {
        Expr { span: first.span.to(&links[links.len() - 1].1.span), form: Form::Chain(Box::new(first), links) }
    }
}

impl Builder<'_> {
    pub fn expression(&mut self, node: &Node) -> Built<Expr> {
        self.climb(&mut node.children.as_slice(), 0, Arithmetic)
    }

    /// Reads operands joined by operators of at least this precedence.
    pub fn climb<O: Operators>(&mut self, rest: &mut &[Node], least: u8, operators: O) -> Built<O::Tree> {
        let first = &rest[0];
        self.nested(first, |this| {
            let mut left = operators.operand(this, rest)?;
            let ahead = |this: &Self, rest: &[Node]| rest.first().map(|node| operators.infix(this.text(node)));
            while let Some((_, level)) = ahead(this, rest).filter(|&(_, level)| level >= least) {
                let mut links = Vec::new();
                while let Some((operator, _)) = ahead(this, rest).filter(|&(_, other)| other == level) {
                    next(rest);
                    let least = level + u8::from(!O::groups_from_right(operator));
                    links.push((operator, this.climb(rest, least, operators)?));
                }
                left = O::join(left, links);
            }
            Ok(left)
        })
    }

    /// A quantifier, its indices and what it governs.
    pub fn quantified<O: Operators>(
        &mut self,
        node: &Node,
        rest: &mut &[Node],
        operators: O,
    ) -> Built<(Quantifier, Pattern, O::Tree)> {
        let (quantifier, level) = match node.children[0].rule {
            Rule::k_sum => (Quantifier::Sum, PRODUCT),
            Rule::k_forall => (Quantifier::Forall, self.reach(node, rest, operators)),
            _ => (Quantifier::Exists, self.reach(node, rest, operators)),
        };
        Ok((quantifier, self.indices(node)?, self.climb(rest, level, operators)?))
    }

    /// A quantifier governs one comparison, as in LTSA's formulas, and goes on over the connectives beyond
    /// which its variable is still used.
    fn reach(&self, quantifier: &Node, rest: &[Node], operators: impl Operators) -> u8 {
        let binders = quantifier.all(Rule::index).filter_map(|index| index.find(Rule::binder));
        let variables: Vec<_> = binders.map(|binder| self.text(&binder.children[0])).collect();
        let (mut loosest, mut needed) = (COMPARISON, COMPARISON);
        for node in rest.iter().take(REACH) {
            match node.rule {
                Rule::operator | Rule::connective | Rule::temporal_connective => {
                    loosest = loosest.min(operators.infix(self.text(node)).1);
                }
                _ if self.mentions(node, Rule::binder, &variables) => break,
                _ if self.mentions(node, Rule::expression, &variables) => needed = loosest,
                Rule::label | Rule::lower if variables.contains(&self.text(node)) => needed = loosest,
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

    /// An expression with no operator.
    pub fn value(&mut self, node: &Node) -> Built<Expr> {
        let form = match node.rule {
            Rule::number => Form::Number(self.number(node)?),
            Rule::label_value => Form::LabelValue(self.pattern(node.get(Rule::label))?),
            Rule::set_size => Form::SetSize(self.set_atom(node.get(Rule::set_atom))?),
            Rule::set_member => {
                Form::SetMember(self.set(node.get(Rule::set))?, Box::new(self.expression(node.get(Rule::expression))?))
            }
            Rule::element => {
                Form::Element(self.name(node.get(Rule::upper)), self.each(node, Rule::expression, Self::expression)?)
            }
            Rule::measure => match node.find(Rule::places) {
                Some(places) => Form::Tokens(self.each(places, Rule::place, Self::pattern)?),
                None => {
                    let error =
                        self.span(node).error(format!("only a property can use `{}`", self.text(&node.children[0])));
                    return Err(error.hint("a guard can use `at(STATE)`, or `tokens(C)` after `counter C up a`"));
                }
            },
            _ => Form::Name(self.name(node).word),
        };
        Ok(Expr { form, span: self.span(node) })
    }

    pub fn heading(&mut self, node: &Node) -> Built<Heading> {
        let modified = |keyword| node.all(Rule::modifier).any(|modifier| modifier.has(keyword));
        let listed = node.all(Rule::parameters).flat_map(|list| list.all(Rule::parameter));
        let parameters = listed.map(|one| Ok((self.name(&one.children[0]).word, self.expression(&one.children[2])?)));
        Ok(Heading {
            parameters: parameters.collect::<Built<_>>()?,
            name: self.name(node.get(Rule::upper)),
            property: modified(Rule::k_property),
            minimal: modified(Rule::k_minimal),
            deterministic: modified(Rule::k_deterministic),
            compose: modified(Rule::k_compose),
        })
    }

    pub fn number(&self, node: &Node) -> Built<i64> {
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

    pub fn pieces(&mut self, whole: &Node, nodes: &[Node]) -> Built<Pattern> {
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
        if let Some(reader) = take(&mut rest, Rule::reader) {
            if !matches!(rest, [value, _] if value.rule == Rule::expression) {
                let error = self.span(node).error("a binding with `=` takes one value");
                return Err(error.hint("for each of several, write `[i:0..3]`"));
            }
            return Ok(Piece::Binding(self.name(&reader.children[0]).word, self.expression(&rest[0])?.into()));
        }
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
