//! Channels. The label of a clause stands for every action that begins with it, and the rest is the message.
//!
//! Each message that has been met gets a position of its own in the part's table, past the alphabet. From then on
//! it is renamed or hidden on its own.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::labels::Label;
use super::limits::NODE_COST;
use super::machine::{Action, Machine, Origin, Title, number};
use super::part::{Alphabet, Part};
use super::scope::{Bindings, Scope};
use super::syntax::tree::Channel;
use crate::front::data::{ChannelSpec, Operation};
use crate::front::source::Span;
use crate::model::EventId;

pub fn define(channel: &Channel, title: Title, bindings: &Bindings, scope: &mut Scope, at: &Span) -> Compiled<Machine> {
    let mut size = None;
    if let Some(expr) = &channel.size {
        let number = scope.exactly(|scope| scope.number(expr, bindings))?;
        let refusal =
            || expr.span.error("a channel holds at least 1 message").hint("for a rendezvous, share an action");
        size = Some(usize::try_from(number).ok().filter(|&size| size > 0).ok_or_else(refusal)?);
    }
    let (mut alphabet, mut operations) = (Alphabet::default(), Vec::new());
    for (operation, pattern) in &channel.labels {
        for label in scope.actions(pattern, bindings)? {
            match operations.get(alphabet.number(Action::visible(label)) as usize) {
                None => operations.push(*operation),
                Some(earlier) if earlier == operation => {}
                Some(_) => return Err(pattern.span.error("this label already has another use in this channel")),
            }
        }
    }
    let origin = Origin::Channel { size, is_ordered: channel.is_ordered, operations, at: at.clone() };
    Ok(Machine { title, alphabet: alphabet.actions, size: 1, origin, ..Machine::default() })
}

fn operations(part: &Part) -> &[Operation] {
    if let Origin::Channel { operations, .. } = &part.machine.origin { operations } else { &[] }
}

/// Gives each channel the messages of the other parts' actions, and of the labels that are about to be renamed
/// or hidden.
pub fn connect(parts: &mut [Part], named: &[Label], scope: &mut Scope, at: &Span) -> Compiled<()> {
    let (mut stems, mut known) = (FxHashMap::<Action, Vec<(usize, u32)>>::default(), FxHashSet::default());
    let mut names = FxHashMap::<(usize, u32), Vec<Action>>::default();
    for (slot, part) in parts.iter().enumerate().filter(|(_, part)| part.is_channel()) {
        for &(position, action) in part.actions.iter().filter(|entry| (entry.0 as usize) < part.machine.alphabet.len())
        {
            stems.entry(action).or_default().push((slot, position));
            names.entry((slot, position)).or_default().push(action);
        }
        known.extend(part.messages.iter().map(|&(position, message)| (slot, position, message)));
    }
    if stems.is_empty() {
        return Ok(());
    }
    scope.spend(parts.iter().map(|part| 4 * part.actions.len()).sum(), at)?;
    let done = parts.iter().filter(|part| part.is_automaton()).flat_map(Part::alphabet).map(|(_, action)| action);
    let longer = named.iter().copied().map(Action::visible).filter(|action| !stems.contains_key(action));
    let mut found = Vec::new();
    for action in done.chain(longer).unique() {
        // The longest label of each channel decides.
        let mut met = FxHashMap::default();
        for stem in scope.labels.prefixes(action.label).collect_vec() {
            for &(slot, position) in stems.get(&Action { label: stem, ..action }).into_iter().flatten() {
                if *met.entry(slot).or_insert(stem) == stem {
                    found.push((slot, position, scope.labels.graft(action.label, stem, Label::EMPTY)));
                }
            }
        }
    }
    for (slot, position, message) in found {
        let part = &mut parts[slot];
        // Whatever can be put can be lost.
        let is_put = operations(part)[position as usize] == Operation::Put;
        let losses = operations(part).iter().positions(|&operation| is_put && operation == Operation::Lose);
        for position in [position].into_iter().chain(losses.map(number)).collect_vec() {
            if known.insert((slot, position, message)) {
                let own = number(part.machine.alphabet.len() + part.messages.len());
                part.messages.push((position, message));
                for stem in names.get(&(slot, position)).into_iter().flatten() {
                    scope.spend(NODE_COST, at)?;
                    part.actions.push((own, Action { label: scope.labels.join(stem.label, message), ..*stem }));
                }
            }
        }
    }
    Ok(())
}

/// The channel for the data layer. `users` has each action of an automaton, with whether a process has it.
/// Adds the events of the channel that never happen to `blocked`.
pub fn specify(
    part: &Part,
    name: String,
    alphabet: &Alphabet,
    users: &FxHashMap<Action, bool>,
    blocked: &mut impl Extend<EventId>,
    scope: &mut Scope,
) -> Compiled<ChannelSpec> {
    let Origin::Channel { size, is_ordered, operations, at } = &part.machine.origin else {
        unreachable!("only channels are specified")
    };
    let meaning = |(position, action): (u32, Action)| {
        let (clause, message) = part.messages[position as usize - operations.len()];
        (action, operations[clause as usize], message)
    };
    let all = part.alphabet().map(meaning).unique().collect_vec();
    if let Some(action) = all.iter().map(|&(action, ..)| action).duplicates().next() {
        let action = scope.labels.text(action.label);
        return Err(
            at.error(format!("after relabelling, `{action}` does two different things to the channel `{name}`"))
        );
    }
    let is_put =
        |&&(action, operation, _): &&(Action, _, _)| operation == Operation::Put && users.get(&action) == Some(&true);
    let messages = all.iter().filter(is_put).map(|&(_, _, message)| message).unique().collect_vec();
    let numbers: FxHashMap<_, _> = messages.iter().copied().zip(0..).collect();
    let (mut uses, mut is_read) = (Vec::new(), vec![false; messages.len()]);
    for (action, operation, message) in all {
        let event = EventId(alphabet.find(action).expect("every action has been numbered"));
        match numbers.get(&message).filter(|_| operation == Operation::Lose || users.contains_key(&action)) {
            Some(&message) => {
                is_read[message] |= operation == Operation::Get;
                uses.push((event, operation, message));
            }
            None => blocked.extend([event]),
        }
    }
    let text = |&message: &Label| if message == Label::EMPTY { "()".into() } else { scope.labels.text(message) };
    let messages = messages.iter().map(text).collect_vec();
    if let Some(unread) = is_read.iter().position(|&is_read| !is_read) {
        let warning = at.warning(format!("nobody can get the message `{}` from `{name}`", messages[unread]));
        scope.warn(at, |_| {
            warning.hint("the message is the rest of the label: after `put[3]` the channel offers `get[3]`")
        });
    }
    Ok(ChannelSpec { name, size: *size, is_ordered: *is_ordered, messages, uses, at: at.clone() })
}
