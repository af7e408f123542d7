//! Expands a primitive process: every local state at every index, since all add to the alphabet.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::Compiled;
use super::compiler::Compiler;
use super::draft::{Draft, Undefined};
use super::labels::{Label, Value};
use super::limits::{EDGE_COST, NODE_COST};
use super::machine::{Action, ERROR, Edge, LocalName, Machine, Origin, StateName, Tag, Title, number};
use super::scope::Bindings;
use super::syntax::tree::{Binary, Body, Branch, Call, Hiding, Piece, Process, Step};
use crate::front::data::{Statement, Term};
use crate::model::Copies;

/// One of the actions that a step stands for. Its guard is false if it only adds to the alphabet.
struct Variant {
    label: Label,
    bindings: Bindings,
    guard: Term,
}

impl Compiler<'_> {
    pub fn process(
        &mut self,
        process: &Process,
        hiding: Option<&Hiding>,
        title: Title,
        bindings: &Bindings,
    ) -> Compiled<Machine> {
        let (mut draft, mut undefined) = (Draft::default(), Undefined::new());
        let mut bodies = Vec::with_capacity(process.locals.len());
        for local in &process.locals {
            for (name, bindings) in
                self.scope.family(local.name.word, &local.indices.pieces, &local.indices.span, bindings)?
            {
                self.scope.spend(2 * NODE_COST, &local.name.span)?;
                let (node, fresh) = draft.define(name);
                if !fresh {
                    let name = self.scope.labels.state_text(name);
                    return Err(local.name.span.error(format!("the local state `{name}` is defined twice")));
                }
                bodies.push((node, &local.body, bindings));
            }
        }
        for (node, body, bindings) in bodies {
            let name = draft.names[node as usize];
            draft.aliases[node as usize] = self.body(&mut draft, &mut undefined, body, &bindings, name, Some(node))?;
        }
        if let Some(extension) = &process.extension {
            for &label in self.scope.set(extension, bindings)?.iter() {
                draft.alphabet.number(Action::visible(label));
            }
        }
        let at = &process.locals[0].name.span;
        let machine = self.finish(draft, &undefined, title, at)?;
        if process.renamings.is_empty() && hiding.is_none() {
            return Ok(machine);
        }
        let mut parts = vec![self.part(Arc::new(machine), at)?];
        let relation = self.relation(&process.renamings, bindings)?;
        self.rename_all(&mut parts, 0, &relation, at)?;
        if let Some(hiding) = hiding {
            self.hide(&mut parts, hiding, bindings, at)?;
        }
        let machine = parts[0].baked(self.scope, at)?;
        Ok(self.merge_silent_edges(machine))
    }

    /// The node at which a body starts. A choice uses `own`, if given, or a new node called `name`.
    fn body<'t>(
        &mut self,
        draft: &mut Draft,
        undefined: &mut Undefined<'t>,
        body: &'t Body,
        bindings: &Bindings,
        name: StateName,
        own: Option<u32>,
    ) -> Compiled<u32> {
        Ok(match body {
            Body::Error => ERROR,
            Body::Stop => draft.define(self.scope.labels.parse("STOP")).0,
            Body::End => {
                let (end, fresh) = draft.define(self.scope.labels.parse("END"));
                if fresh {
                    draft.ends.push(end);
                }
                end
            }
            Body::Local(local, indices) => {
                let mut key = self.scope.labels.of_word(local.word);
                for index in indices {
                    let value = self.scope.value(index, bindings)?;
                    key = self.scope.labels.extend(key, value);
                }
                let (node, fresh) = draft.local(key);
                if fresh {
                    undefined.push((node, local));
                }
                node
            }
            Body::If(test, then, otherwise) => {
                let chosen = if self.scope.number(test, bindings)? != 0 { then } else { otherwise };
                self.deeper(|this| this.body(draft, undefined, chosen, bindings, name, own))?
            }
            Body::Choice(branches) => {
                let node = own.unwrap_or_else(|| draft.node(name));
                for branch in branches {
                    self.deeper(|this| this.branch(draft, undefined, node, branch, bindings))?;
                }
                node
            }
            Body::Sequence(calls, last) => {
                let last = self.body(draft, undefined, last, bindings, name, None)?;
                calls.iter().rev().try_fold(last, |next, call| self.splice(draft, call, bindings, next))?
            }
        })
    }

    fn branch<'t>(
        &mut self,
        draft: &mut Draft,
        undefined: &mut Undefined<'t>,
        start: u32,
        branch: &'t Branch,
        bindings: &Bindings,
    ) -> Compiled<()> {
        let written = branch.guard.as_ref().map(|guard| self.terms.guard(guard, bindings, self.scope));
        let first_guard = written.transpose()?.unwrap_or(Term::TRUE);
        if first_guard == Term::FALSE {
            return Ok(());
        }
        let local = draft.names[start as usize].local;
        let mut pending: SmallVec<[_; 2]> = smallvec![(start, 0, Bindings::from_slice(bindings))];
        while let Some((from, position, bindings)) = pending.pop() {
            let step = &branch.steps[position];
            let guard = if position == 0 { &first_guard } else { &Term::TRUE };
            for Variant { label, bindings, guard } in self.variants(step, &bindings, guard)? {
                self.scope.spend(EDGE_COST, &step.span)?;
                let name = StateName { local, after: label };
                let to = if position + 1 == branch.steps.len() {
                    self.body(draft, undefined, &branch.then, &bindings, name, None)?
                } else {
                    self.scope.spend(NODE_COST + bindings.len(), &step.span)?;
                    let to = draft.node(name);
                    pending.push((to, position + 1, bindings.clone()));
                    to
                };
                if guard == Term::FALSE {
                    draft.alphabet.number(Action::visible(label));
                    continue;
                }
                let tag = self.tag(branch, position, guard, &bindings)?;
                draft.edges.push(Edge { from, action: draft.alphabet.number(Action::visible(label).tagged(tag)), to });
            }
        }
        Ok(())
    }

    /// The actions that a step stands for. A binding of a variable adds a test of its value to the guard.
    fn variants(&mut self, step: &Step, bindings: &Bindings, guard: &Term) -> Compiled<SmallVec<[Variant; 1]>> {
        let at = &step.label.span;
        let mut variants: SmallVec<[_; 1]> =
            smallvec![Variant { label: Label::EMPTY, bindings: Bindings::from_slice(bindings), guard: guard.clone() }];
        for pieces in
            step.label.pieces.chunk_by(|a, b| !matches!(a, Piece::Binding(..)) && !matches!(b, Piece::Binding(..)))
        {
            for Variant { label, bindings, guard } in std::mem::take(&mut variants) {
                if let [Piece::Binding(word, expr)] = pieces
                    && let Some(term) = self.terms.binding(expr, &bindings, self.scope)?
                {
                    for (number, is_allowed) in self.terms.declared.store.values(&term, &guard, self.scope, at)? {
                        self.scope.spend(NODE_COST * (term.size() + guard.size()), at)?;
                        let value =
                            Value::Number(number.try_into().map_err(|_| expr.span.error("this may pass 32 bits"))?);
                        let test = Term::binary(Binary::Equal, term.clone(), Term::Number(number));
                        variants.push(Variant {
                            label: self.scope.labels.extend(label, value),
                            bindings: bindings.iter().copied().chain([(*word, value)]).collect(),
                            guard: if is_allowed { Term::junction(true, [guard.clone(), test]) } else { Term::FALSE },
                        });
                    }
                } else {
                    let expansion = self.scope.expand_from(label, pieces, at, &bindings)?;
                    self.scope.spend(expansion.len() * (guard.size() - 1) * NODE_COST, at)?;
                    variants.extend(expansion.into_iter().map(|(label, bindings)| Variant {
                        label,
                        bindings,
                        guard: guard.clone(),
                    }));
                }
            }
        }
        Ok(variants)
    }

    /// What goes with the action of a branch's step.
    fn tag(&mut self, branch: &Branch, position: usize, guard: Term, bindings: &Bindings) -> Compiled<Tag> {
        let (step, terms) = (&branch.steps[position], &mut self.terms);
        if branch.reacts && position == 0 {
            if guard != Term::TRUE {
                return Err(step.span.error("a reaction cannot read a variable").hint("bind an index: `on a[t:R]`"));
            }
            if terms.reactions.last() != Some(&step.span) {
                terms.reactions.push(step.span.clone());
            }
            return Ok(Tag::of_reaction(terms.reactions.len() - 1));
        }
        if guard.as_number().is_some() && step.updates.is_empty() {
            return Ok(Tag::NONE);
        }
        let mut updates = Vec::with_capacity(step.updates.len());
        for (target, value) in &step.updates {
            updates.push((terms.target(target, bindings, self.scope)?, terms.finite(value, bindings, self.scope)?));
        }
        let first = branch.guard.as_ref().filter(|_| position == 0).map_or(&step.span, |guard| &guard.span);
        Ok(Tag::of_command(terms.commands.of_statement(Statement { guard, updates }, &first.to(&step.span))))
    }

    /// Copies in another process with `next` in place of its END, and returns its start.
    fn splice(&mut self, draft: &mut Draft, call: &Call, bindings: &Bindings, next: u32) -> Compiled<u32> {
        let (at, mut parts) = (&call.name.span, Vec::new());
        // This path to `call` takes more stack than a composite's.
        self.losing_names(true, |this| this.deeper(|this| this.deeper(|this| this.call(call, bindings, &mut parts))))?;
        let machine = match parts.as_slice() {
            [only] if only.copies == Copies::One && only.is_automaton() => {
                let machine = only.baked(self.scope, at)?;
                self.merge_silent_edges(machine)
            }
            _ => self.losing_names(true, |this| this.multiply(&mut parts, None, at))?,
        };
        if machine.ends.is_empty() {
            return Err(at.error(format!("`{}` never reaches END, so nothing can follow it", at.text())));
        }
        self.scope.spend(NODE_COST * machine.size, at)?;
        let first = number(draft.names.len());
        let moved = |state| if state == ERROR { ERROR } else { first + state };
        if let Origin::Written { names, locals } = &machine.origin {
            for &name in names {
                draft.node(name);
            }
            let own_end = self.scope.labels.parse("END");
            for &local in locals.iter().filter(|local| local.name != own_end) {
                // A name that cannot be reached gets a node that cannot be.
                let unreached = StateName { local: local.name, after: Label::EMPTY };
                let state = if local.state == ERROR { draft.node(unreached) } else { moved(local.state) };
                draft.locals.push(LocalName { state, ..local });
            }
            draft.buried.extend(&machine.buried);
        } else {
            let name = StateName { local: self.scope.labels.of_word(call.name.word), after: Label::EMPTY };
            for _ in 0..machine.size {
                draft.node(name);
            }
            draft.buried.extend(machine.local_names(&self.scope.labels));
        }
        for &end in &machine.ends {
            draft.aliases[moved(end) as usize] = next;
        }
        let private = |&action: &Action| Action { owner: action.is_hidden().into(), ..action };
        let actions: Vec<_> = machine.alphabet.iter().map(|action| draft.alphabet.number(private(action))).collect();
        let copied =
            |edge: &Edge| Edge { from: moved(edge.from), action: actions[edge.action as usize], to: moved(edge.to) };
        draft.edges.extend(machine.edges.iter().map(copied));
        Ok(first)
    }
}
