//! Expands a primitive process: every local state at every index, since all add to the alphabet.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::compile::{Compiled, Compiler};
use super::labels::Label;
use super::limits::{EDGE_COST, NODE_COST};
use super::machine::{Action, ERROR, Edge, Machine, Origin, StateName, Title, number, renumbered};
use super::part::Alphabet;
use super::scope::Bindings;
use super::syntax::tree::{Body, Branch, Call, Hiding, Name, Process};
use crate::model::Copies;

/// A machine under construction, in which a node may turn out to be another name for a state.
#[derive(Default)]
struct Draft<'t> {
    names: Vec<StateName>,
    /// What each node stands for: itself, another node or ERROR.
    aliases: Vec<u32>,
    edges: Vec<Edge>,
    alphabet: Alphabet,
    locals: FxHashMap<Label, u32>,
    /// Gathers the END state and the buried names.
    machine: Machine,
    /// The local states of the processes spliced in by `;`.
    spliced_locals: Vec<(Label, u32)>,
    undefined: Vec<(u32, &'t Name)>,
}

impl Draft<'_> {
    fn node(&mut self, name: StateName) -> u32 {
        let node = number(self.names.len());
        self.names.push(name);
        self.aliases.push(node);
        node
    }

    /// The node of a local state, and whether it is new.
    fn local(&mut self, local: Label) -> (u32, bool) {
        let fresh = number(self.names.len());
        let node = *self.locals.entry(local).or_insert(fresh);
        if node == fresh {
            self.node(StateName { local, after: Label::EMPTY });
        }
        (node, node == fresh)
    }

    /// Points every alias straight at its state. A circle of aliases is one stuck state.
    fn resolve(&mut self) {
        let (mut seen, mut path) = (vec![false; self.aliases.len()], Vec::new());
        for first in 0..number(self.aliases.len()) {
            let mut node = first;
            while node != ERROR && !std::mem::replace(&mut seen[node as usize], true) {
                path.push(node);
                node = self.aliases[node as usize];
            }
            let state = if path.contains(&node) { node } else { renumbered(&self.aliases, node) };
            path.drain(..).for_each(|step| self.aliases[step as usize] = state);
        }
    }
}

impl Compiler<'_> {
    pub fn process(
        &mut self,
        process: &Process,
        hiding: Option<&Hiding>,
        title: Title,
        bindings: &Bindings,
    ) -> Compiled<Machine> {
        let mut draft = Draft::default();
        let mut bodies = Vec::with_capacity(process.locals.len());
        for local in &process.locals {
            for (name, bindings) in
                self.scope.family(local.name.word, &local.indices.pieces, &local.indices.span, bindings)?
            {
                self.scope.spend(2 * NODE_COST, &local.name.span)?;
                let (node, fresh) = draft.local(name);
                if !fresh {
                    let name = self.scope.labels.state_text(name);
                    return Err(local.name.span.error(format!("the local state `{name}` is defined twice")));
                }
                bodies.push((node, &local.body, bindings));
            }
        }
        for (node, body, bindings) in bodies {
            let name = draft.names[node as usize];
            draft.aliases[node as usize] = self.body(&mut draft, body, &bindings, name, Some(node))?;
        }
        if let Some(extension) = &process.extension {
            for &label in self.scope.set(extension, bindings)?.iter() {
                draft.alphabet.number(Action::visible(label));
            }
        }
        let machine = self.finish(draft, title);
        if process.renamings.is_empty() && hiding.is_none() {
            return Ok(machine);
        }
        let at = &process.locals[0].name.span;
        let mut parts = [self.part(Arc::new(machine), at)?];
        let relation = self.relation(&process.renamings, bindings)?;
        self.rename(&mut parts[0], &relation, at)?;
        if let Some(hiding) = hiding {
            self.hide(&mut parts, hiding, bindings)?;
        }
        parts[0].baked(self.scope, at)
    }

    /// The node at which a body starts. A choice uses `own`, if given, or a new node called `name`.
    fn body<'t>(
        &mut self,
        draft: &mut Draft<'t>,
        body: &'t Body,
        bindings: &Bindings,
        name: StateName,
        own: Option<u32>,
    ) -> Compiled<u32> {
        Ok(match body {
            Body::Error => ERROR,
            Body::Stop => draft.local(self.scope.labels.parse("STOP")).0,
            Body::End => {
                let end = draft.local(self.scope.labels.parse("END")).0;
                *draft.machine.end.insert(end)
            }
            Body::Local(local, indices) => {
                let mut key = self.scope.labels.of_word(local.word);
                for index in indices {
                    let value = self.scope.value(index, bindings)?;
                    key = self.scope.labels.extend(key, value);
                }
                let (node, fresh) = draft.local(key);
                draft.undefined.extend(fresh.then_some((node, local)));
                node
            }
            Body::If(test, then, otherwise) => {
                let chosen = if self.scope.number(test, bindings)? != 0 { then } else { otherwise };
                self.deeper(|this| this.body(draft, chosen, bindings, name, own))?
            }
            Body::Choice(branches) => {
                let node = own.unwrap_or_else(|| draft.node(name));
                for branch in branches {
                    self.deeper(|this| this.branch(draft, node, branch, bindings))?;
                }
                node
            }
            Body::Sequence(calls, last) => {
                let last = self.body(draft, last, bindings, name, None)?;
                calls.iter().rev().try_fold(last, |next, call| self.splice(draft, call, bindings, next))?
            }
        })
    }

    fn branch<'t>(
        &mut self,
        draft: &mut Draft<'t>,
        start: u32,
        branch: &'t Branch,
        bindings: &Bindings,
    ) -> Compiled<()> {
        if let Some(guard) = &branch.guard
            && self.scope.number(guard, bindings)? == 0
        {
            return Ok(());
        }
        let local = draft.names[start as usize].local;
        let mut pending: smallvec::SmallVec<[_; 2]> = smallvec::smallvec![(start, 0, Bindings::from_slice(bindings))];
        while let Some((from, position, bindings)) = pending.pop() {
            let pattern = &branch.actions[position];
            for (after, bindings) in self.scope.expand(pattern, &bindings)? {
                self.scope.spend(EDGE_COST, &pattern.span)?;
                let to = if position + 1 == branch.actions.len() {
                    self.body(draft, &branch.then, &bindings, StateName { local, after }, None)?
                } else {
                    self.scope.spend(NODE_COST + bindings.len(), &pattern.span)?;
                    let to = draft.node(StateName { local, after });
                    pending.push((to, position + 1, bindings));
                    to
                };
                draft.edges.push(Edge { from, action: draft.alphabet.number(Action::visible(after)), to });
            }
        }
        Ok(())
    }

    /// Copies in another process with `next` in place of its END, and returns its start.
    fn splice(&mut self, draft: &mut Draft, call: &Call, bindings: &Bindings, next: u32) -> Compiled<u32> {
        let (at, mut parts) = (&call.name.span, Vec::new());
        // This path to `call` takes more stack than a composite's.
        self.deeper(|this| this.deeper(|this| this.call(call, bindings, &mut parts)))?;
        let machine = match parts.as_slice() {
            [only] if only.copies == Copies::One => only.baked(self.scope, at)?,
            _ => self.multiply(&mut parts, None, at)?,
        };
        let Some(end) = machine.end else {
            return Err(at.error(format!("`{}` never reaches END, so nothing can follow it", at.text())));
        };
        self.scope.spend(NODE_COST * machine.size, at)?;
        let first = number(draft.names.len());
        let moved = |state| if state == ERROR { ERROR } else { first + state };
        if let Origin::Written { names, locals } = &machine.origin {
            names.iter().for_each(|&name| _ = draft.node(name));
            let (own_end, all) = (self.scope.labels.parse("END"), locals.iter());
            draft
                .spliced_locals
                .extend(all.filter(|&&(local, _)| local != own_end).map(|&(local, state)| (local, moved(state))));
            draft.machine.buried.extend(&machine.buried);
        } else {
            let name = StateName { local: self.scope.labels.of_word(call.name.word), after: Label::EMPTY };
            (0..machine.size).for_each(|_| _ = draft.node(name));
            draft.machine.buried.extend(machine.local_names(&self.scope.labels));
        }
        draft.aliases[moved(end) as usize] = next;
        let private = |&action: &Action| Action { owner: action.is_hidden().into(), ..action };
        let actions: Vec<_> = machine.alphabet.iter().map(|action| draft.alphabet.number(private(action))).collect();
        let copied =
            |edge: &Edge| Edge { from: moved(edge.from), action: actions[edge.action as usize], to: moved(edge.to) };
        draft.edges.extend(machine.edges.iter().map(copied));
        Ok(first)
    }

    fn finish(&mut self, mut draft: Draft, title: Title) -> Machine {
        draft.resolve();
        let Draft { names, aliases, mut edges, alphabet, locals, machine, spliced_locals, undefined } = draft;
        edges.iter_mut().for_each(|edge| edge.to = renumbered(&aliases, edge.to));
        let missing: FxHashMap<_, _> =
            undefined.iter().map(|&(node, name)| (node, (name, names[node as usize].local))).collect();
        let defined = locals.into_iter().filter(|(_, node)| !missing.contains_key(node)).chain(spliced_locals);
        let mut locals: Vec<_> = defined.map(|(local, node)| (local, renumbered(&aliases, node))).collect();
        locals.retain(|&(_, state)| state != ERROR && !missing.contains_key(&state));
        locals.sort_unstable();
        let (size, origin) = (names.len(), Origin::Written { names, locals });
        let mut machine = Machine { title, alphabet: alphabet.actions, edges, size, origin, ..machine };
        if aliases[0] == ERROR {
            machine.fail_at_once(&mut self.scope.labels);
            return machine;
        }

        // Undefined states stay states until it is known which of them can be reached.
        let numbers = machine.tidy(aliases[0]);
        let reached: Vec<_> = undefined.iter().filter(|&&(node, _)| numbers[node as usize] != ERROR).collect();
        if reached.is_empty() {
            return machine;
        }
        let mut failing: Vec<_> = (0..number(machine.size)).collect();
        for &&(node, name) in &reached {
            failing[numbers[node as usize] as usize] = ERROR;
            self.warn_undefined(&machine, name, missing[&node].1);
        }
        if failing[0] == ERROR {
            machine.fail_at_once(&mut self.scope.labels);
        } else {
            machine.edges.iter_mut().for_each(|edge| edge.to = renumbered(&failing, edge.to));
            machine.tidy(0);
        }
        machine
    }

    fn warn_undefined(&mut self, machine: &Machine, name: &Name, local: Label) {
        let key = (machine.title.name, name.word);
        if self.undefined.contains_key(&key) {
            return;
        }
        let (labels, text) = (&self.scope.labels, name.span.text());
        let (state, process) = (labels.state_text(local), labels.spelling(machine.title.name));
        let warning = name.span.warning(format!("`{process}` has no local state `{state}`, so going there is ERROR"));
        let known = machine.local_names(labels);
        self.undefined.insert(
            key,
            if known.iter().any(|&(_, word)| word == name.word) {
                warning.hint(format!("add a guard if that is not meant, or define `{state} = ERROR` if it is"))
            } else if self.definitions.contains_key(&(name.word, false)) {
                warning.hint(format!(
                    "`{text}` is another process; to make it a local state, put `,` and not `.` before it"
                ))
            } else {
                warning.suggest(text, known.iter().map(|&(_, word)| labels.spelling(word)))
            },
        );
    }
}
