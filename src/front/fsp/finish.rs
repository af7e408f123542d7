//! Makes a machine of a draft: resolves its aliases, names its states, and turns undefined ones into ERROR.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Compiled;
use super::compiler::Compiler;
use super::draft::{Draft, Undefined, name_states};
use super::labels::Label;
use super::machine::{ERROR, Edge, LocalName, Machine, Origin, Termination, Title, number, renumbered};
use super::syntax::tree::Name;
use crate::front::data::CommandId;
use crate::front::source::Span;

impl Compiler<'_> {
    pub fn finish(&mut self, mut draft: Draft, undefined: &Undefined, title: Title, at: &Span) -> Compiled<Machine> {
        let is_undefined = |state| undefined.binary_search_by_key(&state, |&(node, _)| node).is_ok();
        if !self.detail.names.is_empty() {
            // A name for an undefined state is a name for ERROR, and gets no state.
            let states = draft.resolved();
            draft.locals.retain(|local| !is_undefined(states[local.state as usize]));
            draft.keep_apart(&self.detail.names, self.scope, at)?;
        }
        let states = draft.resolved();
        let Draft { names, edges: written, alphabet, mut locals, ends, buried, .. } = draft;
        let edges = written.iter().map(|&edge| Edge { to: renumbered(&states, edge.to), ..edge }).collect();
        let mut machine =
            Machine { title, alphabet: alphabet.actions, edges, size: names.len(), ends, buried, ..Machine::default() };
        if states[0] == ERROR {
            machine.fail_at_once(&mut self.scope.labels);
            return Ok(machine);
        }

        // Undefined states stay states until it is known which of them can be reached.
        let numbers = machine.tidy(states[0]);
        let mut entered = vec![false; names.len()];
        entered[0] = true;
        for edge in written.iter().filter(|edge| numbers[edge.from as usize] != ERROR && edge.to != ERROR) {
            entered[edge.to as usize] = true;
        }
        name_states(&mut locals, &states, &entered);
        locals.retain(|local| !is_undefined(local.state));
        for local in &mut locals {
            local.state = numbers[local.state as usize];
        }
        let mut kept = vec![names[0]; machine.size];
        for (&name, &state) in names.iter().zip(&numbers).filter(|&(_, &state)| state != ERROR) {
            kept[state as usize] = name;
        }
        machine.termination = self.termination(&machine, &locals);
        machine.origin = Origin::Written { names: kept, locals };

        let reached = undefined.iter().map(|&(node, name)| (numbers[node as usize], name, names[node as usize].local));
        let reached = reached.filter(|&(state, ..)| state != ERROR).collect_vec();
        if !reached.is_empty() {
            self.fail_in(&mut machine, &reached);
        }
        Ok(self.merge_silent_edges(machine))
    }

    /// Its END and its idle states, if it has any.
    fn termination(&self, machine: &Machine, locals: &[LocalName]) -> Option<Termination> {
        let (declared, process) = (&self.terms.declared.idle, machine.title.name);
        let is_idle = |name| declared.contains(&(None, name)) || declared.contains(&(Some(process), name));
        let idle =
            locals.iter().filter(|local| local.state != ERROR && self.scope.labels.prefixes(local.name).any(is_idle));
        let states =
            idle.map(|local| local.state).chain(machine.ends.iter().copied()).sorted_unstable().dedup().collect_vec();
        (!states.is_empty()).then_some(Termination { states, foreign: Vec::new() })
    }

    /// Makes ERROR of the undefined states, each of which comes with its first use and its full name.
    fn fail_in(&mut self, machine: &mut Machine, undefined: &[(u32, &Name, Label)]) {
        let words: FxHashSet<_> = machine.local_names(&self.scope.labels).into_iter().map(|(_, word)| word).collect();
        let plain = machine.edges.iter().filter(|edge| machine.tag(edge.action).command() == CommandId::NONE);
        let plainly_entered: FxHashSet<_> = plain.map(|edge| edge.to).chain([0]).collect();
        let mut failing = (0..number(machine.size)).collect_vec();
        for &(state, name, local) in undefined {
            failing[state as usize] = ERROR;
            // A binding has a branch for every value, and runs may well keep to those that have a state.
            if plainly_entered.contains(&state) || !words.contains(&name.word) {
                self.warn_undefined(machine, name, local);
            }
        }
        if failing[0] == ERROR {
            return machine.fail_at_once(&mut self.scope.labels);
        }
        for edge in &mut machine.edges {
            edge.to = renumbered(&failing, edge.to);
        }
        machine.tidy(0);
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
