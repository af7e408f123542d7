//! Builds the system of a text's target.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Unspecified;
use super::labels::{begins, hides, is_hidden, relabel};
use super::process::{Arc, Automaton, Indices, LocalState, automaton, bind, number, value};
use super::system::{Cell, Component, Instance, Node, Operator, State, System, initial};
use crate::syntax::*;

const MOST_COMPONENTS: usize = 12;
const MOST_SUBSETS: usize = 60;

#[derive(Clone)]
enum Renaming<'a> {
    Prefix(Vec<Name>),
    Relabel(&'a Relabelling),
}

/// What the operators around a part do to it.
#[derive(Clone, Default)]
struct Context<'a> {
    /// Outermost first. They reach each process and named composite before those are composed.
    renamings: Vec<Renaming<'a>>,
    prefixes: Vec<Name>,
    indices: Indices,
}

struct Builder<'a> {
    text: &'a Text,
    /// The size of every `copies(any)`.
    any: i64,
    components: Vec<Component>,
    hidings: usize,
    lost: Vec<Label>,
    is_weakly_minimised: bool,
    has_plain_states: bool,
}

pub fn system(text: &Text, any: i64) -> Result<System, Unspecified> {
    let (components, lost) = <_>::default();
    let mut builder =
        Builder { text, any, components, hidings: 0, lost, is_weakly_minimised: false, has_plain_states: true };
    // Properties see the target's events before its own hiding.
    let target = Composite { hiding: None, ..text.composites.last().unwrap().clone() };
    let root = builder.composite(&target, &[])?;
    let Builder { components, lost, is_weakly_minimised, has_plain_states, .. } = builder;
    Ok(System { components, root, lost, is_weakly_minimised, has_plain_states })
}

fn node(operator: Operator, members: BTreeMap<usize, BTreeSet<Label>>) -> Node {
    Node { operator, alphabet: members.values().flatten().cloned().collect(), members }
}

fn group(operator: fn(Vec<Node>) -> Operator, nodes: Vec<Node>) -> Node {
    let members = nodes.iter().flat_map(|node| node.members.clone()).collect();
    node(operator(nodes), members)
}

fn rename(inner: Node, image: impl Fn(&str) -> Vec<Label>) -> Node {
    let images = inner.alphabet.iter().map(|event| (event.clone(), image(event))).collect();
    let renamed = |alphabet: &BTreeSet<Label>| alphabet.iter().flat_map(|event| image(event)).collect();
    let members = inner.members.iter().map(|(&index, alphabet)| (index, renamed(alphabet))).collect();
    node(Operator::Rename(Box::new(inner), images), members)
}

impl<'a> Context<'a> {
    fn with(&self, renaming: Renaming<'a>) -> Self {
        Self { renamings: [self.renamings.clone(), vec![renaming]].concat(), ..self.clone() }
    }

    fn apply(&self, inner: Node) -> Node {
        self.renamings.iter().rev().fold(inner, |inner, renaming| {
            rename(inner, |event| match renaming {
                _ if is_hidden(event) => vec![event.into()],
                Renaming::Prefix(prefixes) => prefixes.iter().map(|prefix| format!("{prefix}.{event}")).collect(),
                Renaming::Relabel(pairs) => relabel(event, pairs),
            })
        })
    }
}

impl Builder<'_> {
    fn add(&mut self, component: Component, alphabet: BTreeSet<Label>) -> Result<Node, Unspecified> {
        let index = self.components.len();
        if index == MOST_COMPONENTS {
            return Err("too many components");
        }
        self.components.push(component);
        Ok(node(Operator::Component(index), [(index, alphabet)].into()))
    }

    fn add_process(&mut self, name: Name, prefixes: &[Name], automaton: Automaton) -> Result<Node, Unspecified> {
        let alphabet = automaton.alphabet.clone();
        self.lost.extend(automaton.spliced.clone());
        self.has_plain_states &= !automaton.has_end() && automaton.spliced.is_empty();
        self.has_plain_states &= automaton.states.iter().all(|state| state.names.len() < 2 && !state.arcs.is_empty());
        self.add(
            Component::Process(Instance { name, prefixes: prefixes.into(), automaton, is_minimised: false }),
            alphabet,
        )
    }

    /// Gives the chosen events names that nothing else has.
    fn hide(&mut self, inner: Node, is_chosen: impl Fn(&str) -> bool) -> Node {
        self.hidings += 1;
        rename(inner, |event| vec![if is_chosen(event) { format!("{event}#{}", self.hidings) } else { event.into() }])
    }

    fn composite(&mut self, composite: &Composite, prefixes: &[Name]) -> Result<Node, Unspecified> {
        let context = Context { prefixes: prefixes.into(), ..Context::default() };
        let mut whole = self.parallel(&composite.parts, &context)?;
        if let Some(priority) = &composite.priority {
            if self.is_weakly_minimised {
                return Err("priority over the hidden steps that `minimal` leaves");
            }
            let members = whole.members.clone();
            whole = node(Operator::Priority(Box::new(whole), priority.clone()), members);
        }
        if let Some(hiding) = &composite.hiding {
            whole = self.hide(whole, |event| hides(hiding, event));
        }
        self.modify(whole, composite.modifier, composite.name, prefixes)
    }

    /// A counter's labels stand for the events of its neighbours that they begin, or else for themselves.
    fn parallel(&mut self, parts: &[Part], context: &Context) -> Result<Node, Unspecified> {
        let (counters, others): (Vec<_>, Vec<_>) = parts.iter().partition(|part| matches!(part, Part::Counter(_)));
        let mut nodes: Vec<_> = others.iter().map(|part| self.part(part, context)).try_collect()?;
        let events = nodes.iter().flat_map(|node| node.alphabet.clone()).unique().collect_vec();
        for part in counters {
            let Part::Counter(name) = part else { unreachable!() };
            let counter = self.counter(name, if context.renamings.is_empty() { &events } else { &[] })?;
            nodes.push(context.apply(counter));
        }
        Ok(group(Operator::Parallel, nodes))
    }

    fn counter(&mut self, name: Name, events: &[Label]) -> Result<Node, Unspecified> {
        let mut counter = self.text.counters.iter().find(|counter| counter.name == name).unwrap().clone();
        for (change, label) in std::mem::take(&mut counter.clauses) {
            let found = events.iter().filter(|event| begins(event, &label)).cloned().collect_vec();
            let found = if found.is_empty() { vec![label] } else { found };
            counter.clauses.extend(found.into_iter().map(|event| (change, event)));
        }
        let alphabet: BTreeSet<_> = counter.clauses.iter().map(|(_, event)| event.clone()).collect();
        if alphabet.len() < counter.clauses.len() {
            return Err("an event in two clauses of a counter");
        }
        self.add(Component::Counter(counter), alphabet)
    }

    fn part<'a>(&mut self, part: &'a Part, context: &Context<'a>) -> Result<Node, Unspecified> {
        match part {
            Part::Process(name, argument) => {
                let process = self.text.process(name);
                let argument = argument.as_ref().map(|argument| value(argument, &context.indices));
                let mut automaton = automaton(self.text, process, argument)?;
                let mut modifier = process.modifier;
                if modifier.take_if(|modifier| *modifier == Modifier::Property).is_some() {
                    automaton.complete()?;
                }
                let alone = self.add_process(name, &context.prefixes, automaton)?;
                let alone = self.hide(alone, is_hidden);
                Ok(context.apply(self.modify(alone, modifier, name, &context.prefixes)?))
            }
            Part::Composite(name) => {
                let composite = self.text.composites.iter().find(|composite| composite.name == *name).unwrap();
                Ok(context.apply(self.composite(composite, &context.prefixes)?))
            }
            Part::Counter(name) => Ok(context.apply(self.counter(name, &[])?)),
            Part::Parallel(parts) => self.parallel(parts, context),
            Part::Labelled(prefixes, part) => {
                let copy = |&prefix| {
                    let mut context = context.with(Renaming::Prefix(vec![prefix]));
                    context.prefixes.push(prefix);
                    self.part(part, &context)
                };
                Ok(group(Operator::Parallel, prefixes.iter().map(copy).try_collect()?))
            }
            Part::Shared(prefixes, part) => self.part(part, &context.with(Renaming::Prefix(prefixes.clone()))),
            Part::Relabelled(part, pairs) => self.part(part, &context.with(Renaming::Relabel(pairs))),
            Part::Forall(part) => {
                let copy = |n| self.part(part, &Context { indices: bind(&context.indices, "n", n), ..context.clone() });
                Ok(group(Operator::Parallel, (0..=1).map(copy).try_collect()?))
            }
            Part::Copies(size, part) => {
                self.has_plain_states = false;
                let first = self.hidings;
                let size = size.unwrap_or(self.any);
                let copy = |_| {
                    // The copies have the same hidden events, as they have the same visible ones.
                    self.hidings = first;
                    self.part(part, &Context { renamings: Vec::new(), ..context.clone() })
                };
                Ok(context.apply(group(Operator::Copies, (0..size).map(copy).try_collect()?)))
            }
        }
    }

    fn modify(
        &mut self,
        inner: Node,
        modifier: Option<Modifier>,
        name: Name,
        prefixes: &[Name],
    ) -> Result<Node, Unspecified> {
        match modifier {
            None | Some(Modifier::Compose) => Ok(inner),
            // An equivalent automaton is as good as the least one.
            Some(Modifier::Minimal) => {
                self.has_plain_states = false;
                self.is_weakly_minimised |= inner.alphabet.iter().any(|event| is_hidden(event));
                for &index in inner.members.keys() {
                    if let Component::Process(process) = &mut self.components[index] {
                        process.is_minimised = true;
                    }
                }
                Ok(inner)
            }
            Some(Modifier::Deterministic | Modifier::Property) => {
                self.has_plain_states = false;
                let mut automaton = self.determinise(&inner)?;
                if modifier == Some(Modifier::Property) {
                    automaton.complete()?;
                }
                self.add_process(name, prefixes, automaton)
            }
        }
    }

    /// The subset construction, in which ERROR wins.
    fn determinise(&self, inner: &Node) -> Result<Automaton, Unspecified> {
        let mut result = Automaton::default();
        for &index in inner.members.keys() {
            match &self.components[index] {
                Component::Process(process) if !process.automaton.has_end() => {
                    result.spliced.extend(process.automaton.states.iter().flat_map(|state| state.names.clone()));
                }
                _ => return Err("END or a counter under `deterministic`"),
            }
        }
        result.alphabet = inner.alphabet.iter().filter(|event| !is_hidden(event)).cloned().collect();
        let after = |states: &[State], is_wanted: &dyn Fn(&str) -> bool| {
            let mut found = Vec::new();
            for state in states.iter().filter(|state| !state.contains(&Cell::Failed)) {
                let steps = inner.steps(&self.components, state);
                found.extend(steps.iter().filter(|step| is_wanted(&step.event)).map(|step| step.after(state)));
            }
            found
        };
        let close = |mut states: Vec<State>| loop {
            let more = states.iter().cloned().chain(after(&states, &is_hidden)).sorted().dedup().collect_vec();
            if more == states {
                return Some(states).filter(|states| !states.iter().flatten().contains(&Cell::Failed));
            }
            states = more;
        };
        let mut subsets = vec![close(vec![initial(&self.components)]).ok_or("a process that starts in ERROR")?];
        while let Some(subset) = subsets.get(result.states.len()).cloned() {
            if subsets.len() > MOST_SUBSETS || subset.len() > MOST_SUBSETS {
                return Err("too many subsets");
            }
            let mut state = LocalState::default();
            for label in &result.alphabet {
                let next = after(&subset, &|event| event == label);
                if !next.is_empty() {
                    state
                        .arcs
                        .push(Arc { label: label.clone(), to: close(next).map(|next| number(&mut subsets, next)) });
                }
            }
            result.states.push(state);
        }
        Ok(result)
    }
}
