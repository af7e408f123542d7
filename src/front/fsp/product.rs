//! Multiplies parts out into one machine.

use itertools::Itertools;

use super::Compiled;
use super::limits::{EDGE_COST, NODE_COST};
use super::machine::{ERROR, Edge, MERGED, Machine, Origin, Termination, number, renumbered};
use super::part::{Alphabet, Part, Priority, awaited_actions, ltsa_sees_termination};
use super::scope::Scope;
use crate::front::source::{Diagnostic, Span};
use crate::model::{Copies, Exit, Synchroniser, Table};

/// The reachable product, or `None` if it has more than `edge_limit` edges.
pub fn product(
    parts: &[Part],
    priority: Option<&Priority>,
    edge_limit: usize,
    scope: &mut Scope,
    at: &Span,
) -> Compiled<Option<Machine>> {
    let (mut alphabet, mut components, mut participants) = (Alphabet::default(), Vec::new(), Vec::new());
    for (slot, part) in parts.iter().enumerate() {
        let numbers = alphabet.numbers(part);
        participants.resize(alphabet.actions.len(), Vec::new());
        for &action in numbers.iter().unique() {
            participants[action as usize].push(slot);
        }
        components.push(component(part, &numbers, scope, at)?);
    }
    let prefers = |&action| priority.is_some_and(|priority| priority.prefers(action, &scope.labels));
    let preferred = alphabet.actions.iter().map(prefers).collect_vec();

    let start =
        |part: &Part| if let Origin::Counter { initial, .. } = part.machine.origin { initial as u32 } else { 0 };
    let mut target = parts.iter().map(start).collect_vec();
    let mut states = Synchroniser::new(components, participants, &target);
    let (mut edges, mut stuck, mut from) = (Vec::new(), Vec::new(), 0);
    while from < states.size() {
        scope.spend(NODE_COST / 2 + parts.len(), at).map_err(too_large)?;
        let mut enabled = states.enabled(from);
        if enabled.iter().any(|&action| preferred[action as usize]) {
            enabled.retain(|&action| preferred[action as usize]);
        }
        if enabled.is_empty() {
            stuck.push(number(from));
        }
        for action in enabled {
            let ways = states.ways(from, action);
            if edges.len().saturating_add(ways) > edge_limit {
                return Ok(None);
            }
            scope.spend(ways.saturating_mul(EDGE_COST + parts.len() / 4), at).map_err(too_large)?;
            for way in 0..ways {
                target.copy_from_slice(states.tuple(from));
                for (slot, exit) in states.way(from, action, way) {
                    target[slot] = exit.to;
                }
                let to = if target.contains(&ERROR) { ERROR } else { states.number(&target) };
                edges.push(Edge { from: number(from), action, to });
            }
        }
        from += 1;
    }

    let members = |state: u32| parts.iter().zip(states.tuple(state as usize));
    let at_end = |&state: &u32| members(state).all(|(part, own)| !part.shows_end || part.machine.ends.contains(own));
    let ends = if ltsa_sees_termination(parts) { stuck.into_iter().filter(at_end).collect() } else { Vec::new() };
    let termination = awaited_actions(parts).map(|awaited| Termination {
        states: (0..number(from))
            .filter(|&state| members(state).all(|(part, &own)| part.machine.rests_in(own)))
            .collect(),
        foreign: alphabet.actions.iter().positions(|action| !awaited.contains(action)).map(number).collect(),
    });
    let members = parts.iter().map(|part| (part.prefix, part.machine.clone())).collect();
    let origin = Origin::Product { members, tuples: states.into_tuples() };
    Ok(Some(Machine { alphabet: alphabet.actions, edges, size: from, ends, termination, origin, ..Machine::default() }))
}

/// Makes one state of those in which a product has ended, as LTSA does.
pub fn merge_ends(machine: &mut Machine) {
    let (Some((&kept, others)), Origin::Product { members, tuples }) =
        (machine.ends.split_first(), &mut machine.origin)
    else {
        return;
    };
    let rests = |state| machine.termination.as_ref().is_none_or(|own| own.states.binary_search(&state).is_ok());
    let (width, mut merged) = (members.len(), (0..number(machine.size)).collect_vec());
    for &other in others.iter().filter(|&&other| rests(other) == rests(kept)) {
        merged[other as usize] = kept;
        for slot in 0..width {
            if tuples[other as usize * width + slot] != tuples[kept as usize * width + slot] {
                tuples[kept as usize * width + slot] = MERGED;
            }
        }
    }
    for edge in &mut machine.edges {
        edge.to = renumbered(&merged, edge.to);
    }
}

/// One part's edges over the common alphabet.
fn component(part: &Part, numbers: &[u32], scope: &mut Scope, at: &Span) -> Compiled<Table<Exit<()>>> {
    let refusal = |what| {
        let name = scope.labels.spelling(part.machine.title.name);
        at.error(format!("this must be built into one automaton, which cannot hold {what} `{name}`")).hint(
            "priority, `minimal`, `deterministic`, `property`, `copies`, `;` and merging names do that to an inner composite",
        )
    };
    let (mut edges, size) = match &part.machine.origin {
        _ if part.copies != Copies::One => return Err(refusal("the copies of")),
        Origin::Counter { max: None, .. } => return Err(refusal("a counter without `max`, such as")),
        &Origin::Counter { max: Some(max), ref effects, .. } => {
            scope.spend((max as usize + 1) * EDGE_COST * (numbers.len() + 1), at)?;
            let uses = part.actions.iter().map(|&(position, _)| effects[position as usize]).zip(numbers);
            let allowed = (0..=max).cartesian_product(uses).filter(|(value, (effect, _))| effect.allows(*value));
            let edges = allowed.map(|(value, (effect, &action))| Edge {
                from: value as u32,
                action,
                to: (value + effect.change) as u32,
            });
            (edges.collect(), max as usize + 1)
        }
        _ => (part.edges(numbers, true, scope, at)?, part.machine.size),
    };
    edges.sort_unstable();
    edges.dedup();
    let exit = |edge: Edge| (edge.from as usize, Exit { action: edge.action, to: edge.to, payload: () });
    Ok(Table::new(size, &edges.into_iter().map(exit).collect_vec()))
}

fn too_large(error: Diagnostic) -> Diagnostic {
    error.hint("this composite has to be built into one automaton; make it the target, or move its priority or `minimal` there")
}
