//! From text to matched rules, and the tools for building trees from them.

use pest::Parser;
use pest::iterators::Pair;

use super::errors;
use super::grammar::{Grammar, Rule, code};
use super::labels::Labels;
use super::limits::{self, NESTING, TEXT};
use super::tree::Name;
use crate::front::source::{Diagnostic, Source, Span};

pub type Built<T> = Result<T, Diagnostic>;

pub fn parse(rule: Rule, source: &Source) -> Built<Node> {
    if source.text().len() > TEXT {
        let error = source.span(TEXT..TEXT).error(format!("the text goes on past the limit of {} MiB", TEXT >> 20));
        return Err(error.hint("use indices and `forall` in place of generated text"));
    }
    check_brackets(source)?;
    let mut pairs = Grammar::parse(rule, source.text()).map_err(|error| errors::explain(source, rule, &error))?;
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

/// A matched rule. Unlike a pest pair, it ends with its last token and not after the space beyond.
pub struct Node {
    pub rule: Rule,
    start: usize,
    end: usize,
    pub children: Vec<Node>,
}

impl Node {
    fn new(pair: Pair<Rule>) -> Self {
        let (rule, span) = (pair.as_rule(), pair.as_span());
        let inner = pair.into_inner();
        let mut children = Vec::with_capacity(inner.len());
        children.extend(inner.map(Self::new));
        Self { rule, start: span.start(), end: children.last().map_or(span.end(), |last| last.end), children }
    }

    pub fn all(&self, rule: Rule) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(move |child| child.rule == rule)
    }

    pub fn find(&self, rule: Rule) -> Option<&Self> {
        self.all(rule).next()
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.find(rule).is_some()
    }

    /// A child that the grammar guarantees.
    pub fn nth(&self, rule: Rule, position: usize) -> &Self {
        self.all(rule).nth(position).expect("the grammar requires this part")
    }

    pub fn get(&self, rule: Rule) -> &Self {
        self.nth(rule, 0)
    }
}

/// Turns matched rules into trees.
pub struct Builder<'a> {
    source: &'a Source,
    pub labels: &'a mut Labels,
    depth: usize,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a Source, labels: &'a mut Labels) -> Self {
        Self { source, labels, depth: 0 }
    }

    pub fn span(&self, node: &Node) -> Span {
        self.source.span(node.start..node.end)
    }

    pub fn text(&self, node: &Node) -> &'a str {
        &self.source.text()[node.start..node.end]
    }

    /// The text of a name, with any quotes taken off.
    pub fn unquoted(&self, node: &Node) -> String {
        let text = self.text(node);
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).replace("\"\"", "\"")
    }

    pub fn name(&mut self, node: &Node) -> Name {
        Name { word: self.labels.word(self.text(node)), span: self.span(node) }
    }

    /// Builds something one level further in.
    pub fn nested<T>(&mut self, node: &Node, build: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        if self.depth >= NESTING {
            return Err(limits::too_deep(&self.span(node)));
        }
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        built
    }

    pub fn each<T>(&mut self, node: &Node, rule: Rule, build: fn(&mut Self, &Node) -> Built<T>) -> Built<Vec<T>> {
        // Collecting would leave room for four in each of a great many lists of one.
        let mut built = Vec::with_capacity(node.all(rule).count());
        for child in node.all(rule) {
            built.push(build(self, child)?);
        }
        Ok(built)
    }

    pub fn optional<T>(
        &mut self,
        node: &Node,
        rule: Rule,
        build: fn(&mut Self, &Node) -> Built<T>,
    ) -> Built<Option<T>> {
        node.find(rule).map(|child| build(self, child)).transpose()
    }
}

/// Takes the first of the remaining nodes if it is of this rule.
pub fn take<'n>(rest: &mut &'n [Node], rule: Rule) -> Option<&'n Node> {
    rest.first().filter(|first| first.rule == rule)?;
    rest.split_off_first()
}

/// Takes a node that the grammar guarantees.
pub fn next<'n>(rest: &mut &'n [Node]) -> &'n Node {
    rest.split_off_first().expect("the grammar requires one more part")
}
