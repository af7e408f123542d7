//! Multiplies parts out into one machine.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::compile::Compiled;
use super::composite::Priority;
use super::limits::{EDGE_COST, NODE_COST};
use super::machine::{ERROR, Edge, Machine, Origin, number, offsets, renumbered};
use super::part::{Alphabet, Part, can_terminate};
use super::scope::Scope;
use crate::front::source::Span;
use crate::model::Copies;

/// One part's edges over the common alphabet, sorted.
struct Graph {
    edges: Vec<Edge>,
    offsets: Vec<usize>,
    start: u32,
}

impl Graph {
    fn new(part: &Part, numbers: &[u32], scope: &mut Scope, at: &Span) -> Compiled<Self> {
        let refusal = |what| {
            let name = scope.labels.spelling(part.machine.title.name);
            at.error(format!("this must be built into one automaton, which cannot hold {what} `{name}`")).hint(
                "priority, `minimal`, `deterministic`, `property`, `copies`, `;` and merging names do that to an inner composite",
            )
        };
        let (mut edges, size, start) = match &part.machine.origin {
            _ if part.copies != Copies::One => return Err(refusal("the copies of")),
            Origin::Counter { max: None, .. } => return Err(refusal("a counter without `max`, such as")),
            &Origin::Counter { initial, max: Some(max), ref effects } => {
                scope.spend((max as usize + 1) * EDGE_COST * (numbers.len() + 1), at)?;
                let uses = part.actions.iter().map(|&(position, _)| effects[position as usize]).zip(numbers);
                let allowed = (0..=max).cartesian_product(uses).filter(|(value, (effect, _))| effect.allows(*value));
                let edges = allowed.map(|(value, (effect, &action))| Edge {
                    from: value as u32,
                    action,
                    to: (value + effect.change) as u32,
                });
                (edges.collect(), max as usize + 1, initial as u32)
            }
            _ => (part.edges(numbers, true, scope, at)?, part.machine.size, 0),
        };
        edges.sort_unstable();
        edges.dedup();
        Ok(Self { offsets: offsets(size, edges.iter().map(|edge| edge.from)), edges, start })
    }

    fn from(&self, state: u32) -> &[Edge] {
        &self.edges[self.offsets[state as usize]..self.offsets[state as usize + 1]]
    }

    fn on(&self, state: u32, action: u32) -> &[Edge] {
        let edges = self.from(state);
        let edges = &edges[edges.partition_point(|edge| edge.action < action)..];
        &edges[..edges.iter().take_while(|edge| edge.action == action).count()]
    }
}

/// Numbers tuples of local states in the order in which they are met.
struct Tuples {
    width: usize,
    flat: Vec<u32>,
    table: HashTable<u32>,
}

impl Tuples {
    fn number(&mut self, tuple: &[u32]) -> u32 {
        if tuple.contains(&ERROR) {
            return ERROR;
        }
        let fresh = number(self.table.len());
        let stored = |&state: &u32| &self.flat[state as usize * self.width..][..self.width];
        let hash = |tuple: &[u32]| FxBuildHasher.hash_one(tuple);
        let entry = self.table.entry(hash(tuple), |state| stored(state) == tuple, |state| hash(stored(state)));
        let state = *entry.or_insert(fresh).get();
        if state == fresh {
            self.flat.extend(tuple);
        }
        state
    }
}

/// The reachable product, or `None` if it has more than `edge_limit` edges.
pub fn product(
    parts: &[Part],
    priority: Option<&Priority>,
    edge_limit: usize,
    scope: &mut Scope,
    at: &Span,
) -> Compiled<Option<Machine>> {
    let (mut alphabet, mut graphs, mut participants) = (Alphabet::default(), Vec::new(), Vec::new());
    for (slot, part) in parts.iter().enumerate() {
        let numbers = alphabet.numbers(part);
        participants.resize(alphabet.actions.len(), Vec::new());
        numbers.iter().unique().for_each(|&action| participants[action as usize].push(slot));
        graphs.push(Graph::new(part, &numbers, scope, at)?);
    }
    let prefers = |&action| priority.is_some_and(|priority| priority.prefers(action, &scope.labels));
    let preferred = alphabet.actions.iter().map(prefers).collect_vec();
    let terminates = can_terminate(parts);

    let width = parts.len();
    let mut tuples = Tuples { width, flat: Vec::new(), table: HashTable::new() };
    let mut source = graphs.iter().map(|graph| graph.start).collect_vec();
    tuples.number(&source);
    let (mut edges, mut ended, mut enabled, mut target, mut options) = (vec![], vec![], vec![], vec![], vec![]);
    let mut from = 0;
    while (from as usize) < tuples.table.len() {
        source.copy_from_slice(&tuples.flat[from as usize * width..][..width]);
        scope.spend(NODE_COST / 2 + width, at).map_err(too_large)?;
        // An action is looked at only when its first participant offers it.
        for (slot, graph) in graphs.iter().enumerate() {
            let offered = graph.from(source[slot]).iter().map(|edge| edge.action).dedup();
            enabled.extend(offered.filter(|&action| {
                let (first, others) = participants[action as usize].split_first().expect("it has this participant");
                *first == slot && others.iter().all(|&other| !graphs[other].on(source[other], action).is_empty())
            }));
        }
        if enabled.iter().any(|&action| preferred[action as usize]) {
            enabled.retain(|&action| preferred[action as usize]);
        }
        if enabled.is_empty()
            && terminates
            && parts.iter().zip(&source).all(|(part, &state)| part.end.is_none_or(|end| end == state))
        {
            ended.push(from);
        }
        for action in enabled.drain(..) {
            options.clear();
            options.extend(
                participants[action as usize].iter().map(|&slot| (slot, graphs[slot].on(source[slot], action))),
            );
            let ways = options.iter().fold(1, |ways, (_, edges)| usize::saturating_mul(ways, edges.len()));
            if edges.len().saturating_add(ways) > edge_limit {
                return Ok(None);
            }
            scope.spend(ways.saturating_mul(EDGE_COST + width / 4), at).map_err(too_large)?;
            for mut way in 0..ways {
                target.clone_from(&source);
                for (slot, choices) in &options {
                    target[*slot] = choices[way % choices.len()].to;
                    way /= choices.len();
                }
                edges.push(Edge { from, action, to: tuples.number(&target) });
            }
        }
        from += 1;
    }

    if ended.len() > 1 {
        let mut merged = (0..from).collect_vec();
        ended.iter().for_each(|&state| merged[state as usize] = ended[0]);
        edges.iter_mut().for_each(|edge: &mut Edge| edge.to = renumbered(&merged, edge.to));
    }
    let members = parts.iter().map(|part| (part.prefix, part.machine.clone())).collect();
    let origin = Origin::Product { members, tuples: tuples.flat };
    let (size, end) = (from as usize, ended.first().copied());
    let mut machine = Machine { alphabet: alphabet.actions, edges, size, end, origin, ..Machine::default() };
    machine.tidy(0);
    Ok(Some(machine))
}

fn too_large(error: crate::front::source::Diagnostic) -> crate::front::source::Diagnostic {
    error.hint("this composite has to be built into one automaton; make it the target, or move its priority or `minimal` there")
}
