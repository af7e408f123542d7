//! Chooses the target, and finds and remembers the definitions that it uses.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assemble::{Target, assemble};
use super::compiler::{Compiler, Constrain, Detail};
use super::labels::{Label, Value};
use super::limits::{RECURSION, WORK};
use super::machine::{Action, ERROR, Machine, Origin, Title};
use super::part::{Alphabet, Part, Priority};
use super::product::product;
use super::scope::{Bindings, Scope, defined_twice};
use super::syntax::tree::{Call, Counter, Declaration, Definition, Expr, Heading, Item, Meaning};
use super::{Compiled, counters, lint, reduce};
use crate::front::source::{Diagnostic, Source, Span};
use crate::model::{Effect, PlaceId};

/// The target's name when it is all the processes of a file together.
const DEFAULT: &str = "DEFAULT";

/// The transitions that are looked at to spare a warning.
const SHORT_SEARCH: usize = 20_000;

/// A file of FSP, and which of its definitions is wanted.
#[derive(Debug)]
pub struct Program {
    pub source: Source,
    pub declarations: Vec<Declaration>,
    pub wanted: Option<String>,
}

impl Program {
    /// Compiles the wanted definition, or the default one.
    pub fn compile(&self, detail: Detail, scope: &mut Scope, constrain: Constrain) -> Compiled<Target> {
        let (mut all, mut definitions) = (Vec::new(), FxHashMap::default());
        for declaration in &self.declarations {
            let Item::Definition(definition) = &declaration.item else { continue };
            if definitions.insert((definition.heading.name.word, is_composite(definition)), definition).is_some() {
                return Err(defined_twice(&definition.heading.name));
            }
            all.push(definition);
        }
        let roots = choose(&self.source, &all, self.wanted.as_deref())?;
        let mut compiler = Compiler::new(scope, detail, definitions, constrain);
        let mut target = compiler.target(&roots)?;
        if roots.len() > 1 || self.wanted.as_deref() == Some(DEFAULT) {
            target.name = DEFAULT.into();
        }
        target.parameters = roots.iter().flat_map(|root| &root.heading.parameters).map(|&(word, _)| word).collect();
        lint::review(&target, &compiler.definitions, compiler.scope);
        Ok(target)
    }
}

fn is_composite(definition: &Definition) -> bool {
    matches!(definition.meaning, Meaning::Composite(_))
}

fn choose<'a>(source: &Source, all: &[&'a Definition], wanted: Option<&str>) -> Compiled<Vec<&'a Definition>> {
    let name = |definition: &'a Definition| definition.heading.name.span.text();
    let named = all.iter().copied().filter(|&definition| wanted.is_none_or(|wanted| name(definition) == wanted));
    let found = named.filter(|&one| wanted.is_some() || is_composite(one)).max_by_key(|&one| is_composite(one));
    match (found, wanted) {
        (Some(definition), _) => return Ok(vec![definition]),
        (None, Some(wanted)) if wanted != DEFAULT && !all.is_empty() => {
            let names = all.iter().rev().map(|&definition| name(definition));
            let error = Diagnostic::error(format!("{} defines no process called `{wanted}`", source.name()));
            return Err(error.hint(format!("it defines {}", lint::listed(names.clone()))).suggest(wanted, names));
        }
        _ => {}
    }
    let processes = all.iter().copied().filter(|one| matches!(one.meaning, Meaning::Process(_) | Meaning::Counter(_)));
    let none =
        || source.span(0..0).error("this file defines no process").hint("a process looks like `P = (a -> b -> P).`");
    Some(processes.collect_vec()).filter(|processes| !processes.is_empty()).ok_or_else(none)
}

impl<'a> Compiler<'a> {
    /// Properties see the target's actions before its own hiding, so that is left out.
    fn target(&mut self, roots: &[&Definition]) -> Compiled<Target> {
        let (mut parts, mut priority, mut hidden) = (Vec::new(), None, None);
        for root in roots {
            let heading = &root.heading;
            let mut bindings = self.scope.bind(heading, &[], &heading.name.span)?;
            for (word, value) in &mut bindings {
                *value = self.scope.overrides.get(word).copied().unwrap_or(*value);
            }
            let title = Title { name: heading.name.word, ..Title::default() };
            let plain = roots.len() == 1 && !(heading.minimal || heading.deterministic || heading.property);
            let machine = match &root.meaning {
                Meaning::Composite(composite) => {
                    self.term(&composite.term, &bindings, &mut parts)?;
                    priority = composite.priority.as_ref().map(|one| self.priority(one, &bindings)).transpose()?;
                    continue;
                }
                Meaning::Process(process) if plain => {
                    if process.hiding.is_some() {
                        let machine = self.primitive(root, title.clone(), &bindings)?;
                        self.merged_hidden = false;
                        let part = self.part(Arc::new(machine), &heading.name.span)?;
                        hidden = Some(assemble(vec![part], None, self.scope, &heading.name.span)?.network);
                    }
                    self.process(process, None, title, &bindings)?
                }
                _ => self.primitive(root, title, &bindings)?,
            };
            parts.push(self.part(Arc::new(machine), &heading.name.span)?);
        }
        let span = &roots[0].heading.name.span;
        if parts.is_empty() {
            return Err(span
                .error(format!("`{}` contains no process", span.text()))
                .hint("is one of its ranges empty?"));
        }
        self.machines.clear();
        counters::close(&mut parts, self.scope, span)?;
        if !self.undefined.is_empty() && self.may_fail(&parts, priority.as_ref(), span) {
            let warnings = self.undefined.drain().map(|(_, warning)| warning);
            self.scope.warnings.extend(warnings.sorted_by_key(|one| one.span.as_ref().map(|span| span.bytes().start)));
        }
        Ok(Target {
            hidden,
            merged_hidden: self.merged_hidden,
            ..assemble(parts, priority.as_ref(), self.scope, span)?
        })
    }

    /// False if a short search shows that the parts keep each other from ERROR.
    fn may_fail(&mut self, parts: &[Part], priority: Option<&Priority>, at: &Span) -> bool {
        let work = std::mem::replace(&mut self.scope.work, WORK - 100 * SHORT_SEARCH);
        let whole = product(parts, priority, SHORT_SEARCH, self.scope, at);
        self.scope.work = work;
        whole.ok().flatten().is_none_or(|whole| whole.edges.iter().any(|edge| edge.to == ERROR))
    }

    /// Adds the parts of a process or composite that is used by name.
    pub fn call(&mut self, call: &Call, bindings: &Bindings, parts: &mut Vec<Part>) -> Compiled<()> {
        let (name, at) = (call.name.word, &call.name.span);
        if self.depth > RECURSION {
            let error = at.error(format!("`{}` is used inside itself without end, or too deeply", at.text()));
            return Err(error.hint("recursion needs a parameter that shrinks and an `if` that stops it"));
        }
        let definition = self.definition(call)?;
        let mut title = Title { name, ..Title::default() };
        for (position, argument) in call.arguments.iter().enumerate() {
            let parameter = definition.heading.parameters.get(position).map_or(name, |&(word, _)| word);
            title.arguments.push(self.scope.argument(parameter, argument, bindings)?);
        }
        let machine = match self.machines.get(&title) {
            Some(machine) => machine.clone(),
            None => {
                let bindings = self.scope.bind(&definition.heading, &title.arguments, at)?;
                let built = self.deeper(|this| match &definition.meaning {
                    Meaning::Composite(composite) => this.composite(&definition.heading, composite, &bindings, parts),
                    _ => this.primitive(definition, title.clone(), &bindings).map(Some),
                });
                let Some(machine) = built? else { return Ok(()) };
                let machine = Arc::new(Machine { title: title.clone(), ..machine });
                self.machines.insert(title, machine.clone());
                machine
            }
        };
        parts.push(self.part(machine, at)?);
        Ok(())
    }

    fn definition(&self, call: &Call) -> Compiled<&'a Definition> {
        let (word, span) = (call.name.word, &call.name.span);
        if let Some(definition) = [false, true].iter().find_map(|&composite| self.definitions.get(&(word, composite))) {
            return Ok(definition);
        }
        let error = span.error(format!("no process is called `{}`", span.text()));
        let defines_it = |definition: &&&Definition| match &definition.meaning {
            Meaning::Process(process) => process.locals.iter().any(|local| local.name.word == word),
            _ => false,
        };
        let owners = self.definitions.values().filter(defines_it);
        if let Some(owner) = owners.map(|owner| owner.heading.name.span.text()).min() {
            return Err(error.hint(format!("it is a local state of `{owner}`; only whole processes can be used here")));
        }
        let known = self.definitions.values().map(|definition| definition.heading.name.span.text()).sorted_unstable();
        Err(error.hint(format!("the file defines {}", lint::listed(known.clone()))).suggest(span.text(), known))
    }

    fn primitive(&mut self, definition: &Definition, title: Title, bindings: &Bindings) -> Compiled<Machine> {
        let heading = &definition.heading;
        match &definition.meaning {
            Meaning::Process(process) => {
                let machine = self.process(process, process.hiding.as_ref(), title, bindings)?;
                self.modified(machine, heading, false)
            }
            Meaning::Counter(counter) => self.counter(counter, title, bindings),
            Meaning::Constraint(extension) => {
                let mut machine = (self.constrain)(self.scope, heading.name.word, bindings)?;
                reduce::minimise(&mut machine, self.scope, &heading.name.span)?;
                for set in extension.iter() {
                    let added = self.scope.set(set, bindings)?;
                    let added = added.iter().copied().map(Action::visible);
                    machine.alphabet = machine.alphabet.iter().copied().chain(added).unique().collect();
                }
                Ok(Machine { title, ..machine })
            }
            Meaning::Composite(_) => unreachable!("callers handle composites themselves"),
        }
    }

    /// Applies `deterministic`, `minimal` and `property`.
    pub fn modified(&mut self, mut machine: Machine, heading: &Heading, composite: bool) -> Compiled<Machine> {
        let at = &heading.name.span;
        let undetermined = |machine: &Machine| {
            let twin = machine.edges.iter().tuple_windows().find(|(a, b)| (a.from, a.action) == (b.from, b.action));
            twin.map(|(edge, _)| edge).or_else(|| machine.edges.iter().find(|edge| machine.is_silent(edge))).copied()
        };
        if heading.deterministic || composite && heading.property && undetermined(&machine).is_some() {
            reduce::determinise(&mut machine, self.scope, at)?;
        } else if heading.minimal {
            if composite {
                reduce::skip_silent_states(&mut machine, self.scope, at)?;
            }
            reduce::minimise(&mut machine, self.scope, at)?;
        }
        if heading.property {
            if let Some(edge) = undetermined(&machine) {
                let action = self.scope.labels.text(machine.alphabet[edge.action as usize].label);
                let fault = if machine.is_silent(&edge) { "is hidden" } else { "leads from one state to two" };
                let error =
                    at.error(format!("a property must be deterministic, but in `{}`, `{action}` {fault}", at.text()));
                return Err(error.hint("join the branches, or write `deterministic property` to have that done"));
            }
            // A hidden action with no edge must not become a way to fail.
            let mut part = Part::new(Arc::new(machine), 1);
            if part.actions.iter().any(|(_, action)| action.is_hidden()) {
                part.actions.retain(|(_, action)| !action.is_hidden());
                machine = part.baked(self.scope, at)?;
            } else {
                machine = Arc::unwrap_or_clone(part.machine);
            }
            (machine.property, machine.ends, machine.termination) = (true, Vec::new(), None);
        }
        Ok(machine)
    }

    fn counter(&mut self, counter: &Counter, title: Title, bindings: &Bindings) -> Compiled<Machine> {
        let mut natural = |expr: &Expr| match self.scope.exactly(|scope| scope.value(expr, bindings))? {
            Value::Number(number) if number >= 0 => Ok(i64::from(number)),
            _ => Err(expr.span.error("a counter holds a number from 0 up")),
        };
        let initial = counter.initial.as_ref().map_or(Ok(0), &mut natural)?;
        let max = counter.max.as_ref().map(natural).transpose()?;
        if let Some((expr, limit)) = counter.max.as_ref().zip(max).filter(|&(_, limit)| limit < initial) {
            return Err(expr.span.error(format!("this counter starts at {initial}, above its `max` of {limit}")));
        }
        let mut clauses: [FxHashSet<Label>; 3] = <_>::default();
        let mut alphabet = Alphabet::default();
        for (patterns, members) in [&counter.up, &counter.down, &counter.zero].into_iter().zip(&mut clauses) {
            for pattern in patterns {
                for label in self.scope.actions(pattern, bindings)? {
                    members.insert(label);
                    alphabet.number(Action::visible(label));
                }
            }
        }
        let effect = |action: &Action| {
            let [up, down, zero] = clauses
                .each_ref()
                .map(|members| self.scope.labels.prefixes(action.label).any(|stem| members.contains(&stem)));
            let limits = [max.filter(|_| up).map(|max| max - 1), zero.then_some(0)];
            let (at_most, change) = (limits.into_iter().flatten().min(), i64::from(up) - i64::from(down));
            Effect { counter: PlaceId(0), at_least: down.into(), at_most, change }
        };
        let origin = Origin::Counter { initial, max, effects: alphabet.actions.iter().map(effect).collect() };
        Ok(Machine { title, alphabet: alphabet.actions, size: 1, origin, ..Machine::default() })
    }
}
