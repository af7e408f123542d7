//! Builds what quipu adds to FSP: counters, variables, channels, updates and reactions.

use super::tree::{Channel, Clause, ClauseKind, Counter, Expr, Form, Idle, Step, Variable};
use crate::front::data::Operation;
use crate::front::syntax::{Builder, Built, Node, Rule};

impl Builder<'_> {
    pub(super) fn counter(&mut self, node: &Node) -> Built<Counter> {
        let initial = self.optional(node, Rule::expression, Self::expression)?;
        let mut counter = Counter { initial, ..Counter::default() };
        for clause in node.all(Rule::clause) {
            let number = self.optional(clause, Rule::expression, Self::expression)?;
            let kind = match clause.children[0].rule {
                Rule::k_up => ClauseKind::Up,
                Rule::k_down => ClauseKind::Down,
                Rule::k_max if counter.max.is_some() => {
                    return Err(self.span(clause).error("this counter already has a `max`"));
                }
                Rule::k_max => {
                    counter.max = number;
                    continue;
                }
                _ if number.is_some() => {
                    return Err(self.span(clause.get(Rule::k_by)).error("only `up` and `down` take `by`"));
                }
                Rule::k_zero => ClauseKind::Zero,
                _ => ClauseKind::Reset,
            };
            counter.clauses.push(Clause { kind, labels: self.each(clause, Rule::label, Self::pattern)?, by: number });
        }
        Ok(counter)
    }

    pub(super) fn channel(&mut self, node: &Node) -> Built<Channel> {
        let (mut channel, mut size) = (Channel { size: None, is_ordered: true, labels: Vec::new() }, None);
        for clause in node.all(Rule::channel_clause) {
            let operation = match clause.children[0].rule {
                Rule::k_put => Operation::Put,
                Rule::k_get => Operation::Get,
                Rule::k_lose => Operation::Lose,
                Rule::k_unordered => {
                    channel.is_ordered = false;
                    continue;
                }
                _ if size.is_some() => return Err(self.span(clause).error("this channel already has a `size`")),
                _ => {
                    size = Some(clause);
                    continue;
                }
            };
            for label in clause.all(Rule::label) {
                channel.labels.push((operation, self.pattern(label)?));
            }
        }
        let lacks = |what| {
            let error = self.span(node.get(Rule::upper)).error(format!("this channel has no `{what}`"));
            error.hint("a channel looks like `channel Data size 2 put send get recv`")
        };
        let size = size.ok_or_else(|| lacks("size"))?;
        if channel.labels.iter().all(|&(operation, _)| operation != Operation::Put) {
            return Err(lacks("put"));
        }
        channel.size = self.optional(size, Rule::expression, Self::expression)?;
        if channel.size.is_none() && channel.is_ordered {
            let error = self.span(size).error("only an unordered channel can have any size");
            return Err(error.hint("write `size any unordered`, or give a number"));
        }
        Ok(channel)
    }

    pub(super) fn variable(&mut self, node: &Node) -> Built<Variable> {
        let mut after = |mark| {
            let position = node.children.iter().position(|child| child.rule == mark);
            position.map(|position| self.expression(&node.children[position + 1])).transpose()
        };
        let (high, initial) = (after(Rule::dots)?, after(Rule::becomes)?);
        let (name, low) = (self.name(node.get(Rule::upper)), self.expression(node.get(Rule::expression))?);
        Ok(Variable { name, indices: self.indices(node)?, low, high, initial })
    }

    pub(super) fn idle(&mut self, node: &Node) -> Built<Idle> {
        let mut names: Vec<_> = node.all(Rule::upper).map(|name| self.name(name)).collect();
        let state = names.pop().expect("the grammar requires a name");
        Ok(Idle { process: names.pop(), state, indices: self.indices(node)? })
    }

    pub(super) fn steps(&mut self, branch: &Node) -> Built<Vec<Step>> {
        let mut steps = Vec::with_capacity(branch.all(Rule::label).count());
        for pair in branch.children.windows(2).filter(|pair| pair[0].rule == Rule::label) {
            let (label, updates) = (self.pattern(&pair[0])?, self.each(&pair[1], Rule::assignment, Self::assignment)?);
            let span = if updates.is_empty() { label.span.clone() } else { label.span.to(&self.span(&pair[1])) };
            steps.push(Step { label, updates, span });
        }
        Ok(steps)
    }

    fn assignment(&mut self, node: &Node) -> Built<(Expr, Expr)> {
        let (name, mut parts) = (self.name(&node.children[0]), self.each(node, Rule::expression, Self::expression)?);
        let value = parts.pop().expect("the grammar requires a value");
        let span = name.span.to(&self.span(&node.children[node.children.len() - 3]));
        Ok((Expr { form: Form::Element(name, parts), span }, value))
    }

    /// Whether the branch is a reaction.
    pub(super) fn reacts(&self, branch: &Node) -> Built<bool> {
        let Some(on) = branch.all(Rule::reacts).next_back() else { return Ok(false) };
        let (message, hint) = match &branch.children[..] {
            [first, _, update, ..] if std::ptr::eq(first, on) && update.rule == Rule::update => {
                ("a reaction takes no `do`", "update the variable in the step that causes it")
            }
            [first, ..] if std::ptr::eq(first, on) => return Ok(true),
            [first, _, third, ..] if first.rule == Rule::k_when && std::ptr::eq(third, on) => {
                ("a reaction takes no `when`", "for a constant, write `if C then (on a -> P) else (...)`")
            }
            _ => ("`on` only begins a branch", "write `a -> (on b -> P)`"),
        };
        Err(self.span(on).error(message).hint(hint))
    }
}
