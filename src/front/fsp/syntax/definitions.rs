//! Builds declarations, processes and composites.

use super::tree::{
    Body, Branch, Call, Composite, Declaration, Definition, Hiding, Item, Local, Meaning, Priority, Process, Renaming,
    Term,
};
use crate::front::syntax::{Builder, Built, Node, Rule, next, take};

impl Builder<'_> {
    /// `None` for what belongs to the property language, or to LTSA's animator.
    pub fn fsp_declaration(&mut self, node: &Node) -> Built<Option<Declaration>> {
        let name = |this: &mut Self| this.name(node.get(Rule::upper));
        let defined =
            |this: &mut Self, meaning| Ok(Item::Definition(Definition { heading: this.heading(node)?, meaning }));
        let item = match node.rule {
            Rule::import => {
                return Err(self.span(node).error("`import` is not supported").hint("write the process in FSP"));
            }
            Rule::constant => Item::Constant(name(self), self.expression(node.get(Rule::expression))?),
            Rule::range => Item::Range(
                name(self),
                self.expression(node.get(Rule::expression))?,
                self.expression(node.nth(Rule::expression, 1))?,
            ),
            Rule::set_declaration => Item::Set(name(self), self.set(node.get(Rule::set))?),
            Rule::counter => self.counter(node).and_then(|counter| defined(self, Meaning::Counter(counter)))?,
            Rule::channel => self.channel(node).and_then(|channel| defined(self, Meaning::Channel(channel)))?,
            Rule::param => Item::Parameters(
                node.all(Rule::upper).map(|one| self.name(one)).collect(),
                self.optional(node, Rule::expression, Self::expression)?,
            ),
            Rule::variable => Item::Variable(self.variable(node)?),
            Rule::idle => Item::Idle(self.each(node, Rule::idle_state, Self::idle)?),
            Rule::process => self.process(node).and_then(|process| defined(self, Meaning::Process(process)))?,
            Rule::composite => {
                self.composite(node).and_then(|composite| defined(self, Meaning::Composite(composite)))?
            }
            Rule::assertion if node.has(Rule::k_constraint) => {
                let extension = self.optional(node, Rule::extension, Self::marked_set)?;
                defined(self, Meaning::Constraint(extension))?
            }
            _ => return Ok(None),
        };
        Ok(Some(Declaration { item, span: self.span(node) }))
    }

    fn process(&mut self, node: &Node) -> Built<Process> {
        if let Some(index) = node.find(Rule::index) {
            let name = self.text(node.get(Rule::upper));
            return Err(self.span(index).error("only a local state can have an index").hint(format!(
                "if this belongs to the process above, end that with `,` and not `.`; otherwise begin `{name} = {name}[0],`"
            )));
        }
        Ok(Process {
            locals: [node].into_iter().chain(node.all(Rule::local)).map(|one| self.local(one)).collect::<Built<_>>()?,
            extension: self.optional(node, Rule::extension, Self::marked_set)?,
            renamings: self.optional(node, Rule::relabelling, Self::renamings)?.unwrap_or_default(),
            hiding: self.optional(node, Rule::hiding, Self::hiding)?,
        })
    }

    fn local(&mut self, node: &Node) -> Built<Local> {
        let name = self.name(node.get(Rule::upper));
        if let word @ ("STOP" | "END" | "ERROR") = name.span.text() {
            return Err(name.span.error(format!("`{word}` is built in and cannot be defined")));
        }
        Ok(Local { name, indices: self.indices(node)?, body: self.conditional(node.get(Rule::body), Self::body)? })
    }

    /// Builds a flat list of `if`, `then` and `else`, all of which must find a place.
    fn conditional<T>(&mut self, node: &Node, build: fn(&mut Self, &mut &[Node]) -> Built<T>) -> Built<T> {
        let mut rest = node.children.as_slice();
        let built = build(self, &mut rest)?;
        rest.first().map_or(Ok(built), |spare| Err(self.span(spare).error("this `else` has no `if`")))
    }

    fn body(&mut self, rest: &mut &[Node]) -> Built<Body> {
        let node = next(rest);
        self.nested(node, |this| match node.rule {
            Rule::test => {
                let (test, then) = (this.expression(node.get(Rule::expression))?, this.body(rest)?);
                let otherwise = if take(rest, Rule::k_else).is_some() { this.body(rest)? } else { Body::Stop };
                Ok(Body::If(test, Box::new(then), Box::new(otherwise)))
            }
            Rule::choice => this.each(node, Rule::branch, Self::branch).map(Body::Choice),
            _ => this.sequence(node),
        })
    }

    fn branch(&mut self, node: &Node) -> Built<Branch> {
        if let Some(tau) = node.all(Rule::label).find(|label| self.text(label) == "tau") {
            let error = self.span(tau).error("`tau` cannot be written as an action");
            return Err(error.hint("give the action another name and hide it, as in `P = (step -> P) \\ {step}.`"));
        }
        Ok(Branch {
            guard: self.optional(node, Rule::expression, Self::expression)?.map(Box::new),
            reacts: self.reacts(node)?,
            steps: self.steps(node)?,
            then: self.conditional(node.get(Rule::body), Self::body)?,
        })
    }

    fn sequence(&mut self, node: &Node) -> Built<Body> {
        let mut references = node.all(Rule::reference);
        let last = references.next_back().expect("a sequence is never empty");
        if let Some(arguments) = last.find(Rule::arguments) {
            return Err(self
                .span(arguments)
                .error("a local state takes indices, not arguments")
                .hint("write `P[1]` for a local state, or `P(1); END` to run another process to its end"));
        }
        let ending = match self.text(last) {
            "STOP" => Body::Stop,
            "END" => Body::End,
            "ERROR" => Body::Error,
            _ => Body::Local(self.name(&last.children[0]), self.each(last, Rule::expression, Self::expression)?),
        };
        let calls = references.map(|reference| match reference.find(Rule::open_index) {
            Some(_) => Err(self.span(reference).error("only a whole process can stand before `;`, not a local state")),
            None => self.call(reference),
        });
        let calls = calls.collect::<Built<Vec<_>>>()?;
        Ok(if calls.is_empty() { ending } else { Body::Sequence(calls, Box::new(ending)) })
    }

    fn call(&mut self, node: &Node) -> Built<Call> {
        Ok(Call { name: self.name(node.get(Rule::upper)), arguments: self.arguments(node)? })
    }

    fn marked_set(&mut self, node: &Node) -> Built<super::tree::Set> {
        self.set_atom(node.get(Rule::set_atom))
    }

    fn hiding(&mut self, node: &Node) -> Built<Hiding> {
        Ok(Hiding { keeps: node.has(Rule::interface), set: self.marked_set(node)? })
    }

    fn renamings(&mut self, node: &Node) -> Built<Vec<Renaming>> {
        self.each(node.get(Rule::renamings), Rule::renaming, |this, one| {
            Ok(match one.children.as_slice() {
                [new, _, old] if new.rule == Rule::label => {
                    Renaming::Pair { new: this.pattern(new)?, old: this.pattern(old)? }
                }
                _ => Renaming::Forall(this.indices(one)?, this.renamings(one)?),
            })
        })
    }

    fn composite(&mut self, node: &Node) -> Built<Composite> {
        let priority =
            |this: &mut Self, node: &Node| Ok(Priority { high: node.has(Rule::high), set: this.marked_set(node)? });
        Ok(Composite {
            term: self.terms(node.get(Rule::terms))?,
            priority: self.optional(node, Rule::priority, priority)?,
            hiding: self.optional(node, Rule::hiding, Self::hiding)?,
        })
    }

    fn terms(&mut self, node: &Node) -> Built<Term> {
        let mut terms = self.each(node, Rule::term, |this, term| this.conditional(term, Self::term))?;
        Ok(if terms.len() == 1 { terms.remove(0) } else { Term::Parallel(terms) })
    }

    fn term(&mut self, rest: &mut &[Node]) -> Built<Term> {
        let mut relabellings = Vec::new();
        let term = self.labelled(rest, &mut relabellings)?;
        self.renamed(term, &relabellings)
    }

    fn renamed(&mut self, term: Term, relabellings: &[&Node]) -> Built<Term> {
        let Some((first, others)) = relabellings.split_first() else { return Ok(term) };
        let term = Term::Renamed(Box::new(term), self.renamings(first)?, self.span(first));
        self.nested(first, |this| this.renamed(term, others))
    }

    /// A term without its relabellings, which apply after the prefixes before it.
    fn labelled<'n>(&mut self, rest: &mut &'n [Node], relabellings: &mut Vec<&'n Node>) -> Built<Term> {
        let node = next(rest);
        self.nested(node, |this| match node.rule {
            Rule::test => {
                let (test, then) = (this.expression(node.get(Rule::expression))?, this.term(rest)?);
                let otherwise =
                    if take(rest, Rule::k_else).is_some() { this.term(rest)? } else { Term::Parallel(vec![]) };
                Ok(Term::If(test, Box::new(then), Box::new(otherwise)))
            }
            Rule::replicator => Ok(Term::Forall(this.indices(node)?, Box::new(this.term(rest)?))),
            Rule::copies => {
                let number = this.optional(node, Rule::expression, Self::expression)?;
                Ok(Term::Copies(number, this.span(node), Box::new(this.term(rest)?)))
            }
            Rule::prefix => {
                let make = if node.has(Rule::share) { Term::Shared } else { Term::Labelled };
                Ok(make(this.pattern(&node.children[0])?, Box::new(this.labelled(rest, relabellings)?)))
            }
            _ => {
                relabellings.extend(node.all(Rule::relabelling));
                match node.find(Rule::terms) {
                    Some(terms) => this.terms(terms),
                    None => this.call(node).map(Term::Call),
                }
            }
        })
    }
}
