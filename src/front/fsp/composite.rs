//! Expands a composite into parts, and decides when they must become one machine.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compile::{Compiled, Compiler};
use super::counters;
use super::labels::{Label, Labels};
use super::limits::{EDGE_COST, TIME_PER_ROOM};
use super::machine::{Action, ERROR, Machine, Title};
use super::part::{Part, Relation, can_terminate};
use super::product::product;
use super::scope::Bindings;
use super::syntax::tree::{self, Composite, Expr, Heading, Hiding, Renaming, Term};
use crate::front::source::Span;
use crate::model::Copies;

/// The most parts and transitions of a composite that is multiplied out when it need not be.
const SMALL_PARTS: usize = 32;
const SMALL_EDGES: usize = 100_000;

/// `<<` or `>>` with its labels.
pub struct Priority {
    high: bool,
    prefixes: FxHashSet<Label>,
}

impl Priority {
    /// Whether the action is of the class that shuts out the other.
    pub fn prefers(&self, action: Action, labels: &Labels) -> bool {
        matches(&self.prefixes, action, labels) == self.high
    }
}

fn matches(prefixes: &FxHashSet<Label>, action: Action, labels: &Labels) -> bool {
    !action.is_hidden() && labels.prefixes(action.label).any(|prefix| prefixes.contains(&prefix))
}

impl Compiler<'_> {
    /// Adds the parts of a named composite, or returns it as one machine.
    pub fn composite(
        &mut self,
        heading: &Heading,
        composite: &Composite,
        bindings: &Bindings,
        parts: &mut Vec<Part>,
    ) -> Compiled<Option<Machine>> {
        let (first, at) = (parts.len(), &heading.name.span);
        self.term(&composite.term, bindings, parts)?;
        self.scope.spend(parts.len() - first, at)?;
        if composite.priority.is_some() || heading.minimal || heading.deterministic || heading.property {
            let priority = composite.priority.as_ref().map(|priority| self.priority(priority, bindings)).transpose()?;
            let before = self.scope.labels.work;
            let machine = self.multiply(&mut parts.split_off(first), priority.as_ref(), at)?;
            let machine = self.hidden(machine, composite.hiding.as_ref(), bindings, at)?;
            let machine = self.modified(machine, heading, true)?;
            if heading.minimal || heading.deterministic {
                // The product has been freed, so only its time still counts.
                let kept = EDGE_COST * machine.edges.len();
                self.scope.labels.work = before + (self.scope.labels.work - before) / TIME_PER_ROOM + kept;
            }
            return Ok(Some(machine));
        }
        let unit = self.fresh_unit();
        let own = &mut parts[first..];
        own.iter_mut().for_each(|part| part.unit = unit);
        if composite.hiding.is_none() && !heading.compose {
            return Ok(None);
        }

        // LTSA builds such a composite on its own. Its parts can stay apart if termination is judged
        // now, though a few states or hidden steps that LTSA merges would then be counted separately.
        counters::connect(own, &mut self.scope.labels);
        let terminates = can_terminate(own);
        if !terminates {
            own.iter_mut().for_each(|part| part.end = None);
        }
        let owner = composite.hiding.as_ref().map(|hiding| self.hide(own, hiding, bindings)).transpose()?;
        let merges_ends = terminates && own.iter().any(|part| part.end.is_none());
        let plain = |part: &Part| part.copies == Copies::One && !part.is_counter();
        if own.len() <= SMALL_PARTS
            && own.iter().all(plain)
            && (merges_ends || owner.is_some_and(|owner| hidden_steps_may_coincide(own, owner)))
            && let Some(machine) = product(own, None, SMALL_EDGES, self.scope, at)?
        {
            parts.truncate(first);
            return Ok(Some(machine));
        }
        Ok(None)
    }

    pub fn multiply(&mut self, parts: &mut [Part], priority: Option<&Priority>, at: &Span) -> Compiled<Machine> {
        counters::close(parts, &mut self.scope.labels);
        Ok(product(parts, priority, usize::MAX, self.scope, at)?.expect("only the size limit stops it"))
    }

    /// Replaces parts by their product, which takes the name written at `at`.
    fn fuse(&mut self, parts: &mut [Part], at: &Span) -> Compiled<Part> {
        let machine = self.multiply(parts, None, at)?;
        let mut names = parts.iter().map(|part| self.scope.labels.spelling(part.machine.title.name)).unique();
        let name =
            format!("({})", names.by_ref().take(3).join("||") + if names.next().is_some() { "||.." } else { "" });
        let title = Title { name: self.scope.labels.word(&name), ..Title::default() };
        self.part(Arc::new(Machine { title, ..machine }), at)
    }

    fn hidden(
        &mut self,
        machine: Machine,
        hiding: Option<&Hiding>,
        bindings: &Bindings,
        at: &Span,
    ) -> Compiled<Machine> {
        let Some(hiding) = hiding else { return Ok(machine) };
        let mut parts = [self.part(Arc::new(machine), at)?];
        self.hide(&mut parts, hiding, bindings)?;
        let [Part { machine, actions, .. }] = parts;
        let mut machine = Arc::unwrap_or_clone(machine);
        machine.alphabet = actions.into_iter().map(|(_, action)| action).collect();
        machine.tidy(0);
        Ok(machine)
    }

    /// Gives the hidden actions a fresh owner, and returns it.
    pub fn hide(&mut self, parts: &mut [Part], hiding: &Hiding, bindings: &Bindings) -> Compiled<u32> {
        let prefixes = self.scope.set(&hiding.set, bindings)?.iter().copied().collect();
        let owner = self.fresh_unit();
        for (_, action) in parts.iter_mut().flat_map(|part| &mut part.actions) {
            if !action.is_hidden() && matches(&prefixes, *action, &self.scope.labels) != hiding.keeps {
                action.owner = owner;
            }
        }
        Ok(owner)
    }

    pub fn priority(&mut self, priority: &tree::Priority, bindings: &Bindings) -> Compiled<Priority> {
        Ok(Priority {
            high: priority.high,
            prefixes: self.scope.set(&priority.set, bindings)?.iter().copied().collect(),
        })
    }

    pub fn term(&mut self, term: &Term, bindings: &Bindings, parts: &mut Vec<Part>) -> Compiled<()> {
        self.deeper(|this| match term {
            Term::Call(call) => this.call(call, bindings, parts),
            Term::Parallel(terms) => terms.iter().try_for_each(|term| this.term(term, bindings, parts)),
            Term::If(test, then, otherwise) => {
                let chosen = if this.scope.number(test, bindings)? != 0 { then } else { otherwise };
                this.term(chosen, bindings, parts)
            }
            Term::Forall(pattern, inner) => this
                .scope
                .expand(pattern, bindings)?
                .iter()
                .try_for_each(|(_, bindings)| this.term(inner, bindings, parts)),
            Term::Labelled(pattern, inner) => {
                this.scope.expand(pattern, bindings)?.iter().try_for_each(|(prefix, bindings)| {
                    let first = parts.len();
                    this.term(inner, bindings, parts)?;
                    parts[first..].iter_mut().try_for_each(|part| {
                        part.label(*prefix, &mut this.scope.labels);
                        this.scope.spend(1, &pattern.span)
                    })
                })
            }
            Term::Shared(pattern, inner) => {
                let (first, sharers) = (parts.len(), this.scope.actions(pattern, bindings)?);
                this.term(inner, bindings, parts)?;
                parts[first..].iter_mut().try_for_each(|part| {
                    this.scope.spend(part.actions.len() * sharers.len() * 4, &pattern.span)?;
                    part.share(&sharers, &mut this.scope.labels);
                    Ok(())
                })
            }
            Term::Copies(count, at, inner) => this.copies(count.as_ref(), at, inner, bindings, parts),
            Term::Renamed(inner, renamings, at) => {
                let first = parts.len();
                this.term(inner, bindings, parts)?;
                let relation = this.relation(renamings, bindings)?;
                this.rename_all(parts, first, &relation, at)
            }
        })
    }

    fn copies(
        &mut self,
        count: Option<&Expr>,
        at: &Span,
        inner: &Term,
        bindings: &Bindings,
        parts: &mut Vec<Part>,
    ) -> Compiled<()> {
        let count = count.map(|count| self.scope.number(count, bindings)).transpose()?;
        let mut own = Vec::new();
        self.term(inner, bindings, &mut own)?;
        let mut part = match own.as_slice() {
            [] => return Ok(()),
            [only] if !only.is_counter() => own.remove(0),
            _ => self.fuse(&mut own, at)?,
        };
        part.copies = match (count, part.copies) {
            (Some(..0), _) => return Err(at.error("the number of copies is negative")),
            (Some(0), _) => {
                // No copy is there to do any of the events.
                let (title, alphabet) = (part.machine.title.clone(), part.machine.alphabet.clone());
                let mut nobody = Machine::clone(&part.machine);
                nobody.bury(&self.scope.labels);
                part.machine =
                    Arc::new(Machine { title, alphabet, size: 1, buried: nobody.buried, ..Machine::default() });
                part.end = part.end.map(|_| 0);
                Copies::One
            }
            (Some(1), copies) => copies,
            (Some(count), Copies::One) => Copies::Many(count.into()),
            (None, Copies::One) => Copies::Any,
            _ => return Err(at.error("these are copies already").hint("write one `copies` with the total")),
        };
        parts.push(part);
        Ok(())
    }

    pub fn relation(&mut self, renamings: &[Renaming], bindings: &Bindings) -> Compiled<Relation> {
        let mut relation = Relation::default();
        self.relate(renamings, bindings, &mut relation)?;
        for news in relation.0.values_mut() {
            news.sort_unstable();
            news.dedup();
        }
        Ok(relation)
    }

    fn relate(&mut self, renamings: &[Renaming], bindings: &Bindings, relation: &mut Relation) -> Compiled<()> {
        for renaming in renamings {
            let (Renaming::Pair { new: binder, .. } | Renaming::Forall(binder, _)) = renaming;
            for (label, bindings) in self.scope.expand(binder, bindings)? {
                match renaming {
                    Renaming::Forall(_, inner) => self.relate(inner, &bindings, relation)?,
                    Renaming::Pair { old, .. } => {
                        for (old, _) in self.scope.expand(old, &bindings)? {
                            relation.0.entry(old).or_default().push(label);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn rename(&mut self, part: &mut Part, relation: &Relation, at: &Span) -> Compiled<()> {
        let labels = &self.scope.labels;
        let names = |label| labels.prefixes(label).find_map(|prefix| relation.0.get(&prefix)).map(|news| news.len());
        let renamed: usize = part.actions.iter().map(|(_, action)| action.label).filter_map(names).sum();
        self.scope.spend(1 + 4 * renamed, at)?;
        if renamed > 0 {
            part.rename(relation, &mut self.scope.labels);
        }
        Ok(())
    }

    /// Renames the parts from `first` on. A named composite composes first and is renamed after.
    fn rename_all(&mut self, parts: &mut Vec<Part>, first: usize, relation: &Relation, at: &Span) -> Compiled<()> {
        counters::connect(&mut parts[first..], &mut self.scope.labels);
        let mut confused = Vec::new();
        let mut start = first;
        for unit in parts[first..].chunk_by(|a, b| a.unit == b.unit) {
            if unit.len() > 1 && relation.confuses(unit, &mut self.scope.labels) {
                confused.push(start..start + unit.len());
            }
            start += unit.len();
        }
        for unit in confused.into_iter().rev() {
            let fused = self.fuse(&mut parts[unit.clone()], at)?;
            parts.splice(unit, [fused]);
        }
        parts[first..].iter_mut().try_for_each(|part| self.rename(part, relation, at))
    }
}

/// Whether two hidden steps could join the same two states, which would make them one transition.
///
/// A step cannot be taken for another if some part moves in it along an edge with no hidden twin.
fn hidden_steps_may_coincide(parts: &[Part], owner: u32) -> bool {
    let mut distinctive = FxHashMap::<Action, bool>::default();
    for part in parts.iter().filter(|part| part.actions.iter().any(|(_, action)| action.owner == owner)) {
        let hidden = part.actions.iter().filter(|(_, action)| action.is_hidden()).copied().into_group_map();
        let edges = part.machine.edges.iter().filter(|edge| hidden.contains_key(&edge.action));
        let twins = edges.clone().counts_by(|edge| (edge.from, edge.to));
        let blurred = edges.filter(|edge| edge.from == edge.to || edge.to == ERROR || twins[&(edge.from, edge.to)] > 1);
        let blurred: FxHashSet<_> = blurred.map(|edge| edge.action).collect();
        for (position, actions) in &hidden {
            let clear = actions.len() == 1 && !blurred.contains(position) && !part.machine.property;
            actions.iter().for_each(|&action| *distinctive.entry(action).or_default() |= clear);
        }
    }
    distinctive.iter().any(|(action, &clear)| action.owner == owner && !clear)
}
