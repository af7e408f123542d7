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
use super::limits::{self, NESTING};
use crate::source::{Diagnostic, Source, Span};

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
    let mut depth = 0;
    for (position, bracket) in brackets(source.text()) {
        depth = if b"([{".contains(&bracket) { depth + 1 } else { usize::saturating_sub(depth, 1) };
        if depth > NESTING {
            return Err(limits::too_deep(&source.span(position..position + 1)));
        }
    }
    Ok(())
}

/// The brackets outside comments and quotes, with their positions.
fn brackets(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let position = next;
            next += match text.as_bytes()[position..] {
                [] => return None,
                [b'/', b'/', ..] => text[position..].find('\n')?,
                [b'/', b'*', ..] => text[position + 2..].find("*/")? + 4,
                [b'"', ..] => text[position + 1..].find(['"', '\n'])? + 2,
                _ => 1,
            };
            if b"([{}])".contains(&text.as_bytes()[position]) {
                return Some((position, text.as_bytes()[position]));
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
        let children: Vec<_> = pair.into_inner().map(Self::new).collect();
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
        node.all(rule).map(|child| build(self, child)).collect()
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
