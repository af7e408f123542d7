//! Builds declarations, processes and composites.

use super::expressions::Dialect;
use super::tree::{
    Body, Branch, Call, Composite, Counter, Declaration, Definition, Fluent, Heading, Hiding, Item, Local, Meaning,
    Priority, Process, Renaming, Term,
};
use super::{Builder, Built, Node, Rule, next, take};

impl Builder<'_> {
    /// `None` for what only LTSA's animator needs.
    pub fn declaration(&mut self, node: &Node) -> Built<Option<Declaration>> {
        let item = match node.rule {
            Rule::ignored => return Ok(None),
            Rule::import => {
                return Err(self.span(node).error("`import` is not supported").hint("write the process in FSP"));
            }
            Rule::check => Item::Check(self.unquoted(&node.children[1]), self.property(&node.children[3])?),
            Rule::duration => Item::Duration(
                self.pattern(node.get(Rule::label))?,
                self.expression(node.get(Rule::expression))?,
                node.all(Rule::expression).nth(1).map(|high| self.expression(high)).transpose()?,
            ),
            _ => self.named_item(node)?,
        };
        Ok(Some(Declaration { item, span: self.span(node) }))
    }

    fn named_item(&mut self, node: &Node) -> Built<Item> {
        let name = self.name(node.get(Rule::upper));
        let meaning = match node.rule {
            Rule::constant => return Ok(Item::Constant(name, self.expression(node.get(Rule::expression))?)),
            Rule::range => {
                let low = self.expression(node.get(Rule::expression))?;
                return Ok(Item::Range(name, low, self.expression(node.nth(Rule::expression, 1))?));
            }
            Rule::set_declaration => return Ok(Item::Set(name, self.set(node.get(Rule::set))?)),
            Rule::progress => return Ok(Item::Progress(name, self.indices(node)?, self.goal(node.get(Rule::goal))?)),
            Rule::fluent => {
                return Ok(Item::Fluent(Fluent {
                    name,
                    indices: self.indices(node)?,
                    on: self.pattern(node.get(Rule::label))?,
                    off: self.pattern(node.nth(Rule::label, 1))?,
                    initially: self.optional(node, Rule::expression, Self::expression)?,
                }));
            }
            Rule::assertion => {
                let formula = self.formula(node.get(Rule::formula), Dialect::Assert)?;
                if node.has(Rule::k_assert) {
                    return Ok(Item::Assertion(self.heading(node)?, formula));
                }
                Meaning::Constraint(formula, self.optional(node, Rule::extension, Self::marked_set)?)
            }
            Rule::counter => Meaning::Counter(self.counter(node)?),
            Rule::process => Meaning::Process(self.process(node)?),
            _ => Meaning::Composite(self.composite(node)?),
        };
        Ok(Item::Definition(Definition { heading: self.heading(node)?, meaning }))
    }

    fn heading(&mut self, node: &Node) -> Built<Heading> {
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

    fn counter(&mut self, node: &Node) -> Built<Counter> {
        let initial = self.optional(node, Rule::expression, Self::expression)?;
        let mut counter = Counter { initial, ..Counter::default() };
        for clause in node.all(Rule::clause) {
            match clause.children[0].rule {
                Rule::k_up => counter.up.extend(self.each(clause, Rule::label, Self::pattern)?),
                Rule::k_down => counter.down.extend(self.each(clause, Rule::label, Self::pattern)?),
                Rule::k_zero => counter.zero.extend(self.each(clause, Rule::label, Self::pattern)?),
                _ if counter.max.is_some() => return Err(self.span(clause).error("this counter already has a `max`")),
                _ => counter.max = Some(self.expression(&clause.children[1])?),
            }
        }
        Ok(counter)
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
            actions: self.each(node, Rule::label, Self::pattern)?,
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
