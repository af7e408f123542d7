//! Chooses the target, and finds and remembers the definitions that it uses.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::assemble::{Target, assemble};
use super::compiler::{Compiler, Constrain, Detail};
use super::connect::close;
use super::declared::{Declared, dynamic_names};
use super::limits::{RECURSION, WORK};
use super::machine::{Action, ERROR, Machine, Title};
use super::part::{Part, Priority};
use super::product::{Multiplication, product};
use super::scope::{Bindings, Scope, defined_twice};
use super::syntax::tree::{Call, Declaration, Definition, Heading, Item, Meaning};
use super::terms::Terms;
use super::{Compiled, channels, counters, lint, reduce};
use crate::front::source::{Diagnostic, Source, Span};

/// The target's name when it is all the processes of a file together.
const DEFAULT: &str = "DEFAULT";

/// The transitions that are looked at to spare a warning.
const SHORT_SEARCH: usize = 20_000;

/// A file of FSP, and which of its definitions is wanted.
#[derive(Debug)]
pub struct Program {
    source: Source,
    pub declarations: Vec<Declaration>,
    wanted: Option<String>,
    pub declared: Declared,
}

impl Program {
    /// Evaluates all that the file declares, but for its processes.
    pub fn new(
        source: Source,
        declarations: Vec<Declaration>,
        wanted: Option<String>,
        scope: &mut Scope,
    ) -> Compiled<Self> {
        for (name, meaning) in dynamic_names(&declarations) {
            if scope.globals.dynamic.insert(name.word, meaning).is_some() {
                return Err(defined_twice(name));
            }
        }
        scope.declare(&declarations)?;
        let mut declared = Declared::new(&declarations, scope)?;
        for declaration in &declarations {
            if let Item::Parameters(_, Some(expr)) = &declaration.item {
                let condition = Terms::new(&declared).assumption(expr, scope)?;
                declared.assume(condition, &expr.span)?;
            }
        }
        Ok(Self { source, declarations, wanted, declared })
    }

    /// Compiles the wanted definition, or the default one.
    pub fn compile(&self, mut detail: Detail, scope: &mut Scope, constrain: Constrain) -> Compiled<Target> {
        let (mut all, mut definitions) = (Vec::new(), FxHashMap::default());
        for declaration in &self.declarations {
            let Item::Definition(definition) = &declaration.item else { continue };
            if definitions.insert((definition.heading.name.word, is_composite(definition)), definition).is_some() {
                return Err(defined_twice(&definition.heading.name));
            }
            all.push(definition);
        }
        let roots = choose(&self.source, &all, self.wanted.as_deref())?;
        detail.names.extend(self.declared.idle.iter().filter_map(|&(_, state)| scope.labels.words(state).last()));
        let build = |detail: Detail, scope: &mut Scope| {
            let mut terms = Terms::new(&self.declared);
            // A check that asks for more detail may be the only one to mention the parameters.
            terms.uses_parameters = !detail.merges;
            Compiler::new(scope, detail, terms, definitions.clone(), constrain).target(&roots)
        };
        let mut target = build(detail.clone(), scope)?;
        if target.counted.is_inexact {
            detail.names.append(&mut target.counted.names);
            target = scope.again(|scope| build(Detail { merges: false, ..detail }, scope))?;
        }
        if roots.len() > 1 || self.wanted.as_deref() == Some(DEFAULT) {
            target.name = DEFAULT.into();
        }
        target.parameters = roots.iter().flat_map(|root| &root.heading.parameters).map(|&(word, _)| word).collect();
        lint::review(&target, &definitions, scope);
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
    let processes = all
        .iter()
        .copied()
        .filter(|one| matches!(one.meaning, Meaning::Process(_) | Meaning::Counter(_) | Meaning::Channel(_)));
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
                        let mut parts = [self.part(Arc::new(machine), &heading.name.span)?];
                        close(&mut parts, self.scope, &heading.name.span)?;
                        hidden = Some(assemble(&parts, None, &self.terms, self.scope, &heading.name.span)?.network);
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
        close(&mut parts, self.scope, span)?;
        if !self.undefined.is_empty() && self.may_fail(&parts, priority.as_ref(), span) {
            let warnings = self.undefined.drain().map(|(_, warning)| warning);
            self.scope.warnings.extend(warnings.sorted_by_key(|one| one.span.as_ref().map(|span| span.bytes().start)));
        }
        Ok(Target {
            hidden,
            merged_hidden: self.merged_hidden,
            ..assemble(&parts, priority.as_ref(), &self.terms, self.scope, span)?
        })
    }

    /// False if a short search shows that the parts keep each other from ERROR.
    fn may_fail(&mut self, parts: &[Part], priority: Option<&Priority>, at: &Span) -> bool {
        let work = std::mem::replace(&mut self.scope.work, WORK - 100 * SHORT_SEARCH);
        let how = Multiplication { priority, edge_limit: SHORT_SEARCH, keeps_failures: false };
        let whole = product(parts, how, &mut self.terms, self.scope, at);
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
        let key = (title.clone(), self.keeps_failures());
        let machine = match self.machines.get(&key) {
            Some(machine) => machine.clone(),
            None => {
                let bindings = self.scope.bind(&definition.heading, &title.arguments, at)?;
                let built = self.deeper(|this| match &definition.meaning {
                    Meaning::Composite(composite) => {
                        let heading @ Heading { minimal, deterministic, property, .. } = &definition.heading;
                        this.losing_names(*minimal || *deterministic || *property, |this| {
                            this.composite(heading, composite, &bindings, parts)
                        })
                    }
                    _ => this.primitive(definition, title.clone(), &bindings).map(Some),
                });
                let Some(machine) = built? else { return Ok(()) };
                let machine = Arc::new(Machine { title: title.clone(), ..machine });
                self.machines.insert(key, machine.clone());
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
        if self.scope.globals.dynamic.contains_key(&word) {
            return Err(error.hint("variables and parameters are global, and no composition lists them"));
        }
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
            Meaning::Counter(counter) => counters::define(counter, title, bindings, &mut self.terms, self.scope),
            Meaning::Channel(channel) => channels::define(channel, title, bindings, self.scope, &heading.name.span),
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
        self.refuse_tags(&machine, heading)?;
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

    /// Reductions and watchers compare traces, which say nothing of data or of who reacts.
    fn refuse_tags(&self, machine: &Machine, heading: &Heading) -> Compiled<()> {
        let keyword = match heading {
            Heading { property: true, .. } => "property",
            Heading { deterministic: true, .. } => "deterministic",
            Heading { minimal: true, .. } => "minimal",
            _ => return Ok(()),
        };
        for action in &machine.alphabet {
            let commands = &self.terms.commands;
            let (at, what) = match (action.tag.reaction(), commands.get(action.tag.command()).statements.first()) {
                (Some(reaction), _) => (&self.terms.reactions[reaction], "react"),
                (_, Some(&(first, _))) if keyword != "minimal" => {
                    (&commands.statements[first].1, "use variables or counts")
                }
                _ => continue,
            };
            let error =
                at.error(format!("`{}` is declared `{keyword}`, so it cannot {what}", heading.name.span.text()));
            return Err(error
                .hint(format!("leave out `{keyword}`; a process can go to ERROR, and a `check` can read variables")));
        }
        Ok(())
    }
}
