//! The automaton of a primitive process.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Unspecified;
use super::labels::{hides, is_hidden, relabel};
use crate::syntax::*;

pub type Indices = BTreeMap<Name, i64>;

#[derive(Clone, Debug)]
pub struct Arc<To = Option<usize>> {
    pub label: Label,
    /// `None` is ERROR.
    pub to: To,
    pub kind: Kind,
}

#[derive(Clone, Debug, Default)]
pub enum Kind {
    #[default]
    Plain,
    Reaction,
    /// All the tests must be true. They and the updates are evaluated as the step is taken, with these indices.
    Data {
        tests: Vec<Expr>,
        updates: Vec<(Expr, Expr)>,
        indices: Indices,
    },
}

#[derive(Clone, Debug, Default)]
pub struct LocalState {
    /// The name by which the process came here, and those that it is an alias of.
    pub names: Vec<Label>,
    pub is_end: bool,
    pub arcs: Vec<Arc>,
}

#[derive(Clone, Debug, Default)]
pub struct Automaton {
    /// Those that it can reach alone, the initial one first.
    pub states: Vec<LocalState>,
    pub alphabet: BTreeSet<Label>,
    /// The names of states that sequences spliced in, of which the manual does not say whether `at` sees them.
    pub spliced: Vec<Label>,
    pub is_property: bool,
}

pub fn apply(left: i64, operator: Name, right: i64) -> i64 {
    match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "%" => left % right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "&&" => (left != 0 && right != 0).into(),
        "||" => (left != 0 || right != 0).into(),
        _ => unreachable!("{operator}"),
    }
}

pub fn value(expr: &Expr, indices: &Indices) -> i64 {
    match expr {
        Expr::Number(number) => *number,
        Expr::Index(name) => indices[name],
        Expr::Variable(..) | Expr::Compare(_) => unreachable!("{expr} is no constant"),
        Expr::Not(inner) => (value(inner, indices) == 0).into(),
        Expr::Binary(left, operator, right) => apply(value(left, indices), operator, value(right, indices)),
    }
}

fn substituted(expr: &Expr, indices: &Indices) -> Expr {
    let inner = |expr: &Expr| Box::new(substituted(expr, indices));
    match expr {
        Expr::Index(name) => Expr::Number(indices[name]),
        Expr::Variable(name, index) => Expr::Variable(name, index.as_deref().map(inner)),
        Expr::Not(operand) => Expr::Not(inner(operand)),
        Expr::Binary(left, operator, right) => Expr::Binary(inner(left), operator, inner(right)),
        Expr::Number(_) | Expr::Compare(_) => expr.clone(),
    }
}

/// Where an arc leads, before names are looked up.
#[derive(Clone, Debug, PartialEq)]
enum Target {
    Stop,
    End,
    Error,
    Choice(usize),
    Name(Label),
}

struct Expansion<'a> {
    text: &'a Text,
    choices: Vec<Vec<Arc<Target>>>,
    definitions: BTreeMap<Label, Target>,
    result: Automaton,
}

impl Expansion<'_> {
    fn body(&mut self, body: &Body, indices: &Indices) -> Result<Target, Unspecified> {
        Ok(match body {
            Body::Stop => Target::Stop,
            Body::End => Target::End,
            Body::Error => Target::Error,
            Body::Local(name, None) => Target::Name(name.to_string()),
            Body::Local(name, Some(index)) => Target::Name(format!("{name}.{}", value(index, indices))),
            Body::If(test, yes, _) if value(test, indices) != 0 => self.body(yes, indices)?,
            Body::If(_, _, no) => self.body(no.as_deref().unwrap_or(&Body::Stop), indices)?,
            Body::Choice(branches) => {
                let mut arcs = Vec::new();
                for branch in branches {
                    if branch.guard.as_ref().is_some_and(|guard| value(guard, indices) == 0) {
                        continue;
                    }
                    // A guard comes before its label, which may bind an index again.
                    let test = branch.test.as_ref().map(|test| substituted(test, indices));
                    for (label, indices) in actions(self.text, &branch.action, indices) {
                        let mut tests = test.iter().cloned().collect_vec();
                        for segment in &branch.action {
                            if let Segment::Binding(name, variable) = segment {
                                tests.push(Expr::Binary(
                                    Box::new(variable.clone()),
                                    "==",
                                    Box::new(Expr::Number(indices[name])),
                                ));
                            }
                        }
                        let kind = if branch.is_reaction {
                            Kind::Reaction
                        } else {
                            self.result.alphabet.insert(label.clone());
                            let (updates, indices) = (branch.updates.clone(), indices.clone());
                            if tests.is_empty() && updates.is_empty() {
                                Kind::Plain
                            } else {
                                Kind::Data { tests, updates, indices }
                            }
                        };
                        arcs.push(Arc { label, to: self.body(&branch.next, &indices)?, kind });
                    }
                }
                self.choices.push(arcs);
                Target::Choice(self.choices.len() - 1)
            }
            Body::Sequence(first, last) => {
                let mut next = self.body(last, indices)?;
                for name in first.iter().rev() {
                    next = self.splice(automaton(self.text, self.text.process(name), None)?, next)?;
                }
                next
            }
        })
    }

    /// Adds a copy of a process that goes on to `next` in place of its END.
    fn splice(&mut self, inner: Automaton, next: Target) -> Result<Target, Unspecified> {
        if !inner.has_end() {
            return Err("a sequence with a process that cannot end");
        }
        let first = self.choices.len();
        let target = |state: Option<usize>| match state {
            None => Target::Error,
            Some(state) if inner.states[state].is_end => next.clone(),
            Some(state) => Target::Choice(first + state),
        };
        for state in &inner.states {
            self.choices.push(
                state
                    .arcs
                    .iter()
                    .map(|arc| Arc { label: arc.label.clone(), to: target(arc.to), kind: arc.kind.clone() })
                    .collect(),
            );
            self.result.spliced.extend(state.names.iter().filter(|name| *name != "END").cloned());
        }
        self.result.alphabet.extend(inner.alphabet.clone());
        self.result.spliced.extend(inner.spliced.clone());
        Ok(target(Some(0)))
    }

    /// Follows aliases to a state, and gives the names on the way.
    fn resolve(&self, mut target: Target) -> (Vec<Label>, Target) {
        let mut names = Vec::new();
        while let Target::Name(name) = target {
            if names.contains(&name) {
                return (names, Target::Stop);
            }
            target = self.definitions.get(&name).cloned().unwrap_or(Target::Error);
            names.push(name);
        }
        (names, target)
    }

    fn finish(mut self, start: Target) -> Result<Automaton, Unspecified> {
        let mut found = vec![self.resolve(start)];
        while let Some((names, target)) = found.get(self.result.states.len()).cloned() {
            let mut state = LocalState { names, is_end: target == Target::End, arcs: Vec::new() };
            if state.is_end {
                state.names.push("END".into());
            }
            let arcs = match target {
                Target::Error => return Err("a process that starts in ERROR"),
                Target::Choice(choice) => self.choices[choice].clone(),
                _ => Vec::new(),
            };
            for Arc { label, to, kind } in arcs {
                let to = Some(self.resolve(to)).filter(|(_, target)| *target != Target::Error);
                state.arcs.push(Arc { label, to: to.map(|to| number(&mut found, to)), kind });
            }
            self.result.states.push(state);
        }
        Ok(self.result)
    }
}

/// The position of an item, which is added if it is new.
pub fn number<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

/// Each label that the segments stand for, with the indices that it binds.
fn actions(text: &Text, segments: &[Segment], indices: &Indices) -> Vec<(Label, Indices)> {
    let mut all = vec![(Vec::new(), indices.clone())];
    for segment in segments {
        for (words, indices) in std::mem::take(&mut all) {
            let longer = |word: String| [words.clone(), vec![word]].concat();
            match segment {
                Segment::Word(word) => all.push((longer(word.to_string()), indices)),
                Segment::Set(set) => all.extend(set.iter().map(|word| (longer(word.to_string()), indices.clone()))),
                Segment::Value(expr) => all.push((longer(value(expr, &indices).to_string()), indices)),
                Segment::Binding(name, variable) => {
                    let is_read =
                        |other: &&Variable| matches!(variable, Expr::Variable(name, _) if *name == other.name);
                    let last = text.variables.iter().find(is_read).unwrap().last;
                    all.extend((0..=last).map(|index| (longer(index.to_string()), bind(&indices, name, index))));
                }
                Segment::Range(name, last) => {
                    all.extend((0..=*last).map(|index| (longer(index.to_string()), bind(&indices, name, index))));
                }
            }
        }
    }
    all.into_iter().map(|(words, indices)| (words.join("."), indices)).collect()
}

pub fn bind(indices: &Indices, name: Name, value: i64) -> Indices {
    let mut indices = indices.clone();
    indices.insert(name, value);
    indices
}

/// The process with its suffixes, but not its modifier.
pub fn automaton(text: &Text, process: &Process, argument: Option<i64>) -> Result<Automaton, Unspecified> {
    let indices: Indices = argument.or(process.parameter).map(|value| ("K", value)).into_iter().collect();
    let mut all = Expansion { text, choices: Vec::new(), definitions: BTreeMap::new(), result: Automaton::default() };
    let mut definitions = vec![(process.name.to_string(), &process.body, indices.clone())];
    for Local { name, last, body } in &process.locals {
        match last {
            None => definitions.push((name.to_string(), body, indices.clone())),
            Some(last) => {
                definitions.extend((0..=*last).map(|i| (format!("{name}.{i}"), body, bind(&indices, "i", i))))
            }
        }
    }
    for (name, body, indices) in definitions {
        let target = all.body(body, &indices)?;
        all.definitions.insert(name, target);
    }
    let mut automaton = all.finish(Target::Name(process.name.into()))?;
    automaton.alphabet.extend(process.extension.clone());
    automaton.rename(|label| relabel(label, &process.relabelling));
    if let Some(hiding) = &process.hiding {
        automaton.rename(|label| vec![if hides(hiding, label) { format!("{label}#") } else { label.into() }]);
    }
    Ok(automaton)
}

impl Automaton {
    pub fn has_end(&self) -> bool {
        self.states.iter().any(|state| state.is_end)
    }

    pub fn arcs(&self) -> impl Iterator<Item = &Arc> {
        self.states.iter().flat_map(|state| &state.arcs)
    }

    /// Whether it neither reacts nor reads nor writes.
    pub fn is_plain(&self) -> bool {
        self.arcs().all(|arc| matches!(arc.kind, Kind::Plain))
    }

    fn rename(&mut self, images: impl Fn(&str) -> Vec<Label>) {
        self.alphabet = self.alphabet.iter().flat_map(|label| images(label)).collect();
        for state in &mut self.states {
            let renamed =
                |arc: &Arc| images(&arc.label).into_iter().map(|label| Arc { label, ..arc.clone() }).collect_vec();
            state.arcs = state.arcs.iter().flat_map(renamed).collect();
        }
    }

    /// Makes it a `property`: what it does not offer leads to ERROR.
    pub fn complete(&mut self) -> Result<(), Unspecified> {
        if !self.is_plain() {
            return Err("a property with data or reactions");
        }
        self.is_property = true;
        for state in &mut self.states {
            // As in LTSA, a property has no END to wait for.
            state.is_end = false;
            for label in &self.alphabet {
                match state.arcs.iter().filter(|arc| arc.label == *label).map(|arc| arc.to).unique().count() {
                    0 if !is_hidden(label) => {
                        state.arcs.push(Arc { label: label.clone(), to: None, kind: Kind::Plain })
                    }
                    1 if !is_hidden(label) => {}
                    _ => return Err("a property that is not deterministic"),
                }
            }
        }
        Ok(())
    }
}
