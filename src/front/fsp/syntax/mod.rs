//! From text to a syntax tree, for models and properties alike.

mod complaints;
mod definitions;
mod expressions;
mod properties;
pub mod tree;

use pest::Parser;
use pest::iterators::Pair;

use self::grammar::{Grammar, Rule};
use self::tree::{Declaration, Expr, Name, Property};
use super::labels::Labels;
use super::limits::{self, NESTING, TEXT};
use crate::front::source::{Diagnostic, Source, Span};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "../grammar/tokens.pest"]
    #[grammar = "../grammar/fsp.pest"]
    #[grammar = "../grammar/properties.pest"]
    pub struct Grammar;
}

type Built<T> = Result<T, Diagnostic>;

/// Reads a model or a file of checks.
pub fn declarations(source: &Source, labels: &mut Labels) -> Built<Vec<Declaration>> {
    if source.text().len() > TEXT {
        let error = source.span(TEXT..TEXT).error(format!("the text goes on past the limit of {} MiB", TEXT >> 20));
        return Err(error.hint("use indices and `forall` in place of generated text"));
    }
    let file = parse(Rule::file, source)?;
    let mut builder = Builder { source, labels, depth: 0 };
    file.all(Rule::declaration).filter_map(|node| builder.declaration(&node.children[0]).transpose()).collect()
}

/// Reads a property or a bound that stands alone.
pub fn property(source: &Source, labels: &mut Labels) -> Built<Property> {
    Builder { source, labels, depth: 0 }.property(&parse(Rule::lone_property, source)?.children[0])
}

/// Reads an expression that stands alone.
pub fn value(source: &Source, labels: &mut Labels) -> Built<Expr> {
    Builder { source, labels, depth: 0 }.expression(&parse(Rule::lone_value, source)?.children[0])
}

fn parse(rule: Rule, source: &Source) -> Built<Node> {
    check_brackets(source)?;
    let mut pairs = Grammar::parse(rule, source.text()).map_err(|error| complaints::explain(source, rule, &error))?;
    Ok(Node::new(pairs.next().expect("a rule that matches gives a pair")))
}

/// The parser recurses on brackets, so their depth is bounded before it starts.
fn check_brackets(source: &Source) -> Built<()> {
    let mut depths = [0_usize; 3];
    for (position, byte) in code(source.text()) {
        let Some(bracket) = b"([{)]}".iter().position(|&bracket| bracket == byte) else { continue };
        depths[bracket % 3] = depths[bracket % 3].saturating_add_signed(if bracket < 3 { 1 } else { -1 });
        if depths.iter().sum::<usize>() > NESTING {
            return Err(limits::too_deep(&source.span(position..position + 1)));
        }
    }
    Ok(())
}

/// The bytes outside comments, with their positions. A name in quotes gives only its last.
fn code(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text.as_bytes()[next..];
            next += match rest {
                [] => return None,
                [b'/', b'/', ..] => text[next..].find('\n')?,
                [b'/', b'*', ..] => text[next + 2..].find("*/")? + 4,
                [b'"', ..] => text[next + 1..].find(['"', '\n'])? + 2,
                _ => 1,
            };
            if !matches!(rest, [b'/', b'/' | b'*', ..]) {
                return Some((next - 1, text.as_bytes()[next - 1]));
            }
        }
    })
}

/// A matched rule. Unlike a pest pair, it ends with its last token and not after the space beyond.
struct Node {
    rule: Rule,
    start: usize,
    end: usize,
    children: Vec<Node>,
}

impl Node {
    fn new(pair: Pair<Rule>) -> Self {
        let (rule, span) = (pair.as_rule(), pair.as_span());
        let inner = pair.into_inner();
        let mut children = Vec::with_capacity(inner.len());
        children.extend(inner.map(Self::new));
        Self { rule, start: span.start(), end: children.last().map_or(span.end(), |last| last.end), children }
    }

    fn all(&self, rule: Rule) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(move |child| child.rule == rule)
    }

    fn find(&self, rule: Rule) -> Option<&Self> {
        self.all(rule).next()
    }

    fn has(&self, rule: Rule) -> bool {
        self.find(rule).is_some()
    }

    /// A child that the grammar guarantees.
    fn nth(&self, rule: Rule, position: usize) -> &Self {
        self.all(rule).nth(position).expect("the grammar requires this part")
    }

    fn get(&self, rule: Rule) -> &Self {
        self.nth(rule, 0)
    }
}

/// Turns matched rules into the tree.
struct Builder<'a> {
    source: &'a Source,
    labels: &'a mut Labels,
    depth: usize,
}

impl<'a> Builder<'a> {
    fn span(&self, node: &Node) -> Span {
        self.source.span(node.start..node.end)
    }

    fn text(&self, node: &Node) -> &'a str {
        &self.source.text()[node.start..node.end]
    }

    /// The text of a name, with any quotes taken off.
    fn unquoted(&self, node: &Node) -> String {
        let text = self.text(node);
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).replace("\"\"", "\"")
    }

    fn name(&mut self, node: &Node) -> Name {
        Name { word: self.labels.word(self.text(node)), span: self.span(node) }
    }

    /// Builds something one level further in.
    fn nested<T>(&mut self, node: &Node, build: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        if self.depth >= NESTING {
            return Err(limits::too_deep(&self.span(node)));
        }
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        built
    }

    fn each<T>(&mut self, node: &Node, rule: Rule, build: fn(&mut Self, &Node) -> Built<T>) -> Built<Vec<T>> {
        // Collecting would leave room for four in each of a great many lists of one.
        let mut built = Vec::with_capacity(node.all(rule).count());
        node.all(rule).try_for_each(|child| build(self, child).map(|one| built.push(one))).map(|()| built)
    }

    fn optional<T>(&mut self, node: &Node, rule: Rule, build: fn(&mut Self, &Node) -> Built<T>) -> Built<Option<T>> {
        node.find(rule).map(|child| build(self, child)).transpose()
    }
}

/// Takes the first of the remaining nodes if it is of this rule.
fn take<'n>(rest: &mut &'n [Node], rule: Rule) -> Option<&'n Node> {
    rest.first().filter(|first| first.rule == rule)?;
    rest.split_off_first()
}

/// Takes a node that the grammar guarantees.
fn next<'n>(rest: &mut &'n [Node]) -> &'n Node {
    rest.split_off_first().expect("the grammar requires one more part")
}
