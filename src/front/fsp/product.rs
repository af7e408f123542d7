//! Multiplies parts out into one machine.

use itertools::Itertools;

use super::Compiled;
use super::limits::{EDGE_COST, NODE_COST};
use super::machine::{ERROR, Edge, MERGED, Machine, Origin, Tag, Termination, number, renumbered};
use super::part::{Alphabet, Part, Priority, awaited_actions, ltsa_sees_termination};
use super::reactions::Reactions;
use super::scope::Scope;
use super::terms::Terms;
use crate::front::data::{Command, CommandId, Commands, OnFault};
use crate::front::source::{Diagnostic, Span};
use crate::model::{Copies, Exit, Synchroniser, Table};

/// How to multiply.
#[derive(Clone, Copy)]
pub struct Multiplication<'a> {
    pub priority: Option<&'a Priority>,
    pub edge_limit: usize,
    /// When a member fails, the product goes to a state that has the others' states, and its command fails the run.
    pub keeps_failures: bool,
}

/// The reachable product, or `None` if it has more edges than the limit.
pub fn product(
    parts: &[Part],
    how: Multiplication,
    terms: &mut Terms,
    scope: &mut Scope,
    at: &Span,
) -> Compiled<Option<Machine>> {
    let (priority, keeps_failures) = (how.priority, how.keeps_failures && parts.len() > 1);
    let (mut alphabet, mut components, mut participants) = (Alphabet::default(), Vec::new(), Vec::new());
    for (slot, part) in parts.iter().enumerate() {
        let numbers = alphabet.numbers(part);
        participants.resize(alphabet.actions.len(), Vec::new());
        for &action in numbers.iter().unique() {
            participants[action as usize].push(slot);
        }
        components.push(component(part, &alphabet, scope, at)?);
    }
    let prefers = |&action| priority.is_some_and(|priority| priority.prefers(action, &scope.labels));
    let preferred = alphabet.actions.iter().map(prefers).collect_vec();

    let start = |part: &Part| {
        if let Origin::Counter { initial, .. } = &part.machine.origin { initial.constant as u32 } else { 0 }
    };
    let mut target = parts.iter().map(start).collect_vec();
    let reactions = Reactions::new(parts, terms, scope, at)?;
    let mut states = Synchroniser::new(components, participants.clone(), &target);
    let (mut edges, mut stuck, mut from) = (Vec::new(), Vec::new(), 0);
    while from < states.size() {
        scope.spend(NODE_COST / 2 + parts.len(), at).map_err(too_large)?;
        if states.tuple(from).contains(&ERROR) {
            from += 1;
            continue;
        }
        // The whole reacts when its members do, to the steps of those outside it.
        for &label in &reactions.labels {
            scope.spend(EDGE_COST + parts.len(), at).map_err(too_large)?;
            target.copy_from_slice(states.tuple(from));
            reactions.apply(label, states.tuple(from), &[], &mut target, &scope.labels);
            if target != states.tuple(from) {
                edges.push(Edge { from: number(from), action: alphabet.number(label), to: states.number(&target) });
            }
        }
        let mut enabled = states.enabled(from);
        let overrules = enabled.iter().map(|&action| preferred[action as usize]).dedup().nth(1).is_some();
        if overrules {
            enabled.retain(|&action| preferred[action as usize]);
        }
        if enabled.is_empty() {
            stuck.push(number(from));
        }
        for action in enabled {
            let ways = states.ways(from, action);
            if edges.len().saturating_add(ways) > how.edge_limit {
                return Ok(None);
            }
            scope.spend(ways.saturating_mul(EDGE_COST + parts.len() / 4), at).map_err(too_large)?;
            for way in 0..ways {
                target.copy_from_slice(states.tuple(from));
                let (own, takers) = (alphabet.actions[action as usize], &participants[action as usize]);
                reactions.apply(own, states.tuple(from), takers, &mut target, &scope.labels);
                let mut commands = Vec::new();
                for (slot, exit) in states.way(from, action, way) {
                    target[slot] = exit.to;
                    if exit.payload != CommandId::NONE {
                        commands.push((slot, exit.payload));
                    }
                }
                if let Some(guard) =
                    commands.iter().find_map(|own| terms.commands.guard_of(own.1)).filter(|_| overrules)
                {
                    let error =
                        guard.error("an inner composite cannot give priority to a step that tests variables or counts");
                    return Err(error.hint(format!("move the priority of `{}` to the target", at.text())));
                }
                if commands.is_empty() && !(keeps_failures && target.contains(&ERROR)) {
                    let to = if target.contains(&ERROR) { ERROR } else { states.number(&target) };
                    edges.push(Edge { from: number(from), action, to });
                    continue;
                }
                for (target, command) in outcomes(&target, &commands, keeps_failures, &mut terms.commands, scope, at)? {
                    let to = if target.contains(&ERROR) && !keeps_failures { ERROR } else { states.number(&target) };
                    let action = alphabet.number(own.tagged(Tag::of_command(command)));
                    edges.push(Edge { from: number(from), action, to });
                }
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
        foreign: alphabet
            .actions
            .iter()
            .positions(|action| !awaited.contains(&action.tagged(Tag::NONE)))
            .map(number)
            .collect(),
    });
    let members = parts.iter().map(|part| (part.prefix, part.machine.clone())).collect();
    let may_fail =
        |edge: &Edge| edge.to == ERROR || alphabet.actions[edge.action as usize].tag.command() != CommandId::NONE;
    let hides_failures = parts.len() > 1 && !keeps_failures && edges.iter().any(may_fail);
    let origin = Origin::Product { members, tuples: states.into_tuples(), hides_failures };
    Ok(Some(Machine { alphabet: alphabet.actions, edges, size: from, ends, termination, origin, ..Machine::default() }))
}

/// The command of a step that members take together, with the tuple that it leads to. If failures are kept,
/// there is one for each set of statements that may be at fault.
fn outcomes(
    target: &[u32],
    own: &[(usize, CommandId)],
    keeps_failures: bool,
    commands: &mut Commands,
    scope: &mut Scope,
    at: &Span,
) -> Compiled<Vec<(Vec<u32>, CommandId)>> {
    let fails = own.iter().any(|&(_, command)| commands.get(command).fails);
    let mut outcomes = vec![(target.to_vec(), Command { statements: Vec::new(), fails })];
    for &(slot, command) in own {
        for &(statement, on_fault) in &commands.get(command).statements {
            scope.spend(outcomes.len() * (NODE_COST + target.len() + own.len()), at).map_err(too_large)?;
            let is_open = keeps_failures && on_fault == OnFault::Fails && commands.statements[statement].0.may_fault();
            let mut faulty = if is_open { outcomes.clone() } else { Vec::new() };
            for (target, command) in &mut faulty {
                target[slot] = ERROR;
                command.statements.push((statement, OnFault::Required));
            }
            for (_, command) in &mut outcomes {
                command.statements.push((statement, if is_open { OnFault::Excluded } else { on_fault }));
            }
            outcomes.extend(faulty);
        }
    }
    let numbered = |(target, mut command): (Vec<u32>, Command)| {
        command.fails |= keeps_failures && target.contains(&ERROR);
        (target, commands.number(command))
    };
    Ok(outcomes.into_iter().map(numbered).collect())
}

/// Makes one state of those in which a product has ended, as LTSA does.
pub fn merge_ends(machine: &mut Machine) {
    let (Some((&kept, others)), Origin::Product { members, tuples, .. }) =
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
fn component(part: &Part, alphabet: &Alphabet, scope: &mut Scope, at: &Span) -> Compiled<Table<Exit<CommandId>>> {
    let refusal = |what| {
        let name = scope.labels.spelling(part.machine.title.name);
        at.error(format!("`{}` must be built into one automaton, which cannot hold {what} `{name}`", at.text())).hint(
            "priority, `minimal`, `deterministic`, `property`, `copies`, `;` and merging names do that to an inner composite",
        )
    };
    let exit = |action, to, payload| Exit { action: alphabet.find(action).expect("it has been numbered"), to, payload };
    let mut exits = Vec::new();
    let size = match &part.machine.origin {
        _ if part.copies != Copies::One => return Err(refusal("the copies of")),
        Origin::Channel { .. } => return Err(refusal("the channel")),
        Origin::Counter { initial, max: Some(max), effects } if initial.tokens.is_empty() && max.tokens.is_empty() => {
            let size = max.constant as usize + 1;
            scope.spend(size.saturating_mul(EDGE_COST * (part.actions.len() + 1)), at)?;
            for (value, (position, action)) in (0..=max.constant).cartesian_product(part.alphabet()) {
                let own = effects[position as usize];
                if own.effect.allows(value) {
                    let next = if own.resets { 0 } else { value } + own.effect.change;
                    exits.push((value as usize, exit(action, next as u32, CommandId::NONE)));
                }
            }
            size
        }
        Origin::Counter { max: None, .. } => return Err(refusal("a counter without `max`, such as")),
        Origin::Counter { .. } => return Err(refusal("a counter with parameters, such as")),
        _ => {
            for (edge, action, tag) in part.tagged_edges(scope, at)?.filter(|(_, _, tag)| tag.reaction().is_none()) {
                exits.push((edge.from as usize, exit(action, edge.to, tag.command())));
            }
            part.machine.size
        }
    };
    exits.sort_unstable();
    exits.dedup();
    Ok(Table::new(size, &exits))
}

fn too_large(error: Diagnostic) -> Diagnostic {
    error.hint("this composite has to be built into one automaton; make it the target, or move its priority or `minimal` there")
}
