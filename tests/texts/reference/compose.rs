//! Builds the system of a text's target.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use itertools::Itertools;

use super::Unspecified;
use super::component::{Cell, Component, Instance, State, initial};
use super::labels::{begins, hides, is_hidden, matches, relabel};
use super::process::{Arc, Automaton, Indices, Kind, LocalState, automaton, bind, number, value};
use super::system::{Listener, Node, Operator, System};
use crate::syntax::*;

const MOST_COMPONENTS: usize = 16;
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
    /// The parameters, among which `any` is the size of `copies(any)`.
    sizes: &'a Indices,
    components: Vec<Component>,
    hidings: usize,
    lost: Vec<Label>,
    is_weakly_minimised: bool,
    has_plain_states: bool,
}

pub fn system(text: &Text, sizes: &Indices) -> Result<System, Unspecified> {
    let (components, lost) = (values(text, sizes), Vec::new());
    let has_plain_states = text.variables.is_empty() && text.channels.is_empty();
    let mut builder =
        Builder { text, sizes, components, hidings: 0, lost, is_weakly_minimised: false, has_plain_states };
    // Properties see the target's events before its own hiding.
    let target = Composite { hiding: None, ..text.composites.last().unwrap().clone() };
    let root = builder.composite(&target, &[])?;
    let Builder { components, lost, is_weakly_minimised, has_plain_states, .. } = builder;
    let system = System { components, root, lost, is_weakly_minimised, has_plain_states, siblings: Vec::new() };
    for (index, process) in system.processes() {
        let mut pairs = (0..process.automaton.states.len()).cartesian_product(&system.root.alphabet);
        if pairs.any(|(local, event)| system.reactions(index, process, local, event).len() > 1) {
            return Err("two reactions to one event");
        }
        if process.is_absent && system.processes().any(|(_, other)| other.automaton.has_end()) {
            return Err("termination beside no copies");
        }
        let is_counted = |name: &Label| {
            process
                .automaton
                .arcs()
                .any(|arc| matches!(&arc.kind, Kind::Data { tests, .. } if tests.iter().any(|test| counts(test, name))))
        };
        if system.lost.iter().any(is_counted) {
            return Err("a guard on a state that has lost its name");
        }
    }
    Ok(system)
}

fn counts(test: &Expr, state: &Label) -> bool {
    match test {
        Expr::Compare(comparison) => {
            comparison.sum.iter().any(|(_, term)| matches!(term, Term::At(name) if begins(state, &name.state)))
        }
        Expr::Not(inner) => counts(inner, state),
        Expr::Binary(left, _, right) => counts(left, state) || counts(right, state),
        _ => false,
    }
}

/// The parameters and the variables.
pub fn values(text: &Text, sizes: &Indices) -> Vec<Component> {
    let names = text.parameters.iter().flat_map(|parameters| &parameters.names);
    let mut all = names
        .map(|name| Component::Value { name: name.to_string(), initial: sizes[name], last: sizes[name] })
        .collect_vec();
    for Variable { name, is_array, last, initial } in &text.variables {
        for i in 0..=i64::from(*is_array) {
            let initial = initial.as_ref().map_or(0, |initial| value(initial, &[("i", i)].into()));
            let name = if *is_array { format!("{name}.{i}") } else { name.to_string() };
            all.push(Component::Value { name, initial, last: *last });
        }
    }
    all
}

fn node(operator: Operator, members: BTreeMap<usize, BTreeSet<Label>>, listeners: Vec<Listener>) -> Node {
    Node { operator, alphabet: members.values().flatten().cloned().collect(), members, listeners }
}

fn group(operator: fn(Vec<Node>) -> Operator, nodes: Vec<Node>) -> Node {
    let members = nodes.iter().flat_map(|node| node.members.clone()).collect();
    let listeners = nodes.iter().flat_map(|node| node.listeners.clone()).collect();
    node(operator(nodes), members, listeners)
}

fn rename(inner: Node, image: impl Fn(&str) -> Vec<Label>) -> Node {
    let images = inner.alphabet.iter().map(|event| (event.clone(), image(event))).collect();
    let renamed = |alphabet: &BTreeSet<Label>| alphabet.iter().flat_map(|event| image(event)).collect();
    let members = inner.members.iter().map(|(&index, alphabet)| (index, renamed(alphabet))).collect();
    let mut listeners = Vec::new();
    for listener in &inner.listeners {
        listeners.extend(image(&listener.seen).into_iter().map(|seen| Listener { seen, ..listener.clone() }));
    }
    node(Operator::Rename(Box::new(inner), images), members, listeners)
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
        let mut listeners = Vec::new();
        if let Component::Process(process) = &component {
            let labels =
                process.automaton.arcs().filter(|arc| matches!(arc.kind, Kind::Reaction)).map(|arc| &arc.label);
            listeners.extend(labels.unique().map(|label| Listener {
                component: index,
                own: label.clone(),
                seen: label.clone(),
            }));
        }
        self.components.push(component);
        Ok(node(Operator::Component(index), [(index, alphabet)].into(), listeners))
    }

    fn size(&self, Size(parameter, constant): Size) -> i64 {
        parameter.map_or(0, |name| self.sizes[name]) + constant
    }

    fn add_process(&mut self, name: Name, prefixes: &[Name], mut automaton: Automaton) -> Result<Node, Unspecified> {
        for state in &mut automaton.states {
            state.is_end |= !automaton.is_property && state.names.iter().any(|name| matches(name, &self.text.idle));
        }
        let alphabet = automaton.alphabet.clone();
        self.lost.extend(automaton.spliced.clone());
        self.has_plain_states &= !automaton.has_end() && automaton.spliced.is_empty();

        self.add(
            Component::Process(Instance {
                name,
                prefixes: prefixes.into(),
                automaton,
                is_minimised: false,
                is_absent: false,
            }),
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
            let (members, listeners) = (whole.members.clone(), whole.listeners.clone());
            whole = node(Operator::Priority(Box::new(whole), priority.clone()), members, listeners);
        }
        if let Some(hiding) = &composite.hiding {
            whole = self.hide(whole, |event| hides(hiding, event));
        }
        self.modify(whole, composite.modifier, composite.name, prefixes)
    }

    /// A counter's labels stand for the events of its neighbours that they begin, or else for themselves.
    fn parallel(&mut self, parts: &[Part], context: &Context) -> Result<Node, Unspecified> {
        let (counters, others): (Vec<_>, Vec<_>) =
            parts.iter().partition(|part| matches!(part, Part::Counter(_) | Part::Channel(_)));
        let mut nodes: Vec<_> = others.iter().map(|part| self.part(part, context)).try_collect()?;
        let events = nodes.iter().flat_map(|node| node.alphabet.clone()).unique().collect_vec();
        let acts = |index: usize| matches!(&self.components[index], Component::Process(process) if !process.automaton.is_property);
        let members = nodes.iter().flat_map(|node| &node.members).filter(|&(&index, _)| acts(index));
        let performed: BTreeSet<_> = members.flat_map(|(_, alphabet)| alphabet).collect();
        let stems = self.text.counters.iter().flat_map(|counter| &counter.clauses).map(|(_, label)| label.as_str());
        let channels = self.text.channels.iter().flat_map(|channel| [channel.put, channel.get]);
        let mut watched = events.iter().filter(|event| !performed.contains(event) && !counters.is_empty());
        let is_longer = |event: &str| stems.clone().any(|label| event != label && begins(event, label));
        if watched.any(|event| is_longer(event) || channels.clone().any(|label| begins(event, label))) {
            return Err("a counter's or channel's label for an action of no process");
        }
        for part in counters {
            let store = match part {
                Part::Counter(name) => self.counter(name, if context.renamings.is_empty() { &events } else { &[] })?,
                _ => self.channel(&self.text.channels[0], &events)?,
            };
            nodes.push(context.apply(store));
        }
        Ok(group(Operator::Parallel, nodes))
    }

    fn channel(&mut self, channel: &Channel, events: &[Label]) -> Result<Node, Unspecified> {
        let after = |label: Name| {
            events.iter().filter(move |event| begins(event, label)).map(move |event| event[label.len()..].to_string())
        };
        let messages = after(channel.put).collect_vec();

        let mut alphabet: BTreeSet<_> = after(channel.get).map(|message| format!("{}{message}", channel.get)).collect();
        for label in [channel.put].iter().chain(&channel.lose) {
            alphabet.extend(messages.iter().map(|message| format!("{label}{message}")));
        }
        self.add(Component::Channel(channel.clone(), messages), alphabet)
    }

    fn counter(&mut self, name: Name, events: &[Label]) -> Result<Node, Unspecified> {
        let mut counter = self.text.counters.iter().find(|counter| counter.name == name).unwrap().clone();
        counter.initial = Size(None, self.size(counter.initial));
        counter.max = counter.max.map(|max| Size(None, self.size(max)));
        for (change, label) in std::mem::take(&mut counter.clauses) {
            let found = events.iter().filter(|event| begins(event, &label)).cloned().collect_vec();
            let found = if found.is_empty() { vec![label] } else { found };
            counter.clauses.extend(found.into_iter().map(|event| (change, event)));
        }
        let alphabet: BTreeSet<_> = counter.clauses.iter().map(|(_, event)| event.clone()).collect();
        let clash = |[one, other]: [&(Change, Label); 2]| {
            one.1 == other.1
                && (discriminant(&one.0) == discriminant(&other.0) || [one.0, other.0].contains(&Change::Reset))
        };
        if counter.clauses.iter().array_combinations().any(clash) {
            return Err("an event in two like clauses of a counter");
        }
        self.add(Component::Counter(counter), alphabet)
    }

    fn part<'a>(&mut self, part: &'a Part, context: &Context<'a>) -> Result<Node, Unspecified> {
        match part {
            Part::Process(name, argument) => {
                let process = self.text.process(name);
                let argument = argument.as_ref().map(|argument| value(argument, &context.indices));
                let mut automaton = automaton(self.text, process, argument)?;
                self.has_plain_states &=
                    automaton.states.iter().all(|state| state.names.len() < 2 && !state.arcs.is_empty());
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
            Part::Channel(_) => unreachable!("a channel stands beside its users"),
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
                let size = self.size(size.unwrap_or(Size(Some("any"), 0)));
                let copy = |_| {
                    // The copies have the same hidden events, as they have the same visible ones.
                    self.hidings = first;
                    self.part(part, &Context { renamings: Vec::new(), ..context.clone() })
                };
                let copies = group(Operator::Copies, (0..size.max(1)).map(copy).try_collect()?);
                if copies.listeners.iter().any(|listener| is_hidden(&listener.seen)) {
                    return Err("copies that react to what they hide");
                }
                for &index in copies.members.keys() {
                    if let Component::Process(process) = &mut self.components[index] {
                        process.is_absent |= size == 0;
                    }
                }
                Ok(context.apply(copies))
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
                        if !process.automaton.is_plain() {
                            return Err("data or reactions under `minimal`");
                        }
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
                Component::Process(process) if !process.automaton.has_end() && process.automaton.is_plain() => {
                    result.spliced.extend(process.automaton.states.iter().flat_map(|state| state.names.clone()));
                }
                _ => return Err("END, data or a counter under `deterministic`"),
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
                    state.arcs.push(Arc {
                        label: label.clone(),
                        to: close(next).map(|next| number(&mut subsets, next)),
                        kind: Kind::Plain,
                    });
                }
            }
            result.states.push(state);
        }
        Ok(result)
    }
}
