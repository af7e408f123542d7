//! Expands a composite into parts, and decides when they must become one machine.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::compiler::Compiler;
use super::connect::{close, connect};
use super::labels::Label;
use super::limits::{EDGE_COST, TIME_PER_ROOM};
use super::machine::{Action, ERROR, Machine, Origin, Termination, Title};
use super::part::{Part, Priority, Relation, ltsa_sees_termination};
use super::product::{Multiplication, merge_ends, product};
use super::reactions::own_matches;
use super::scope::Bindings;
use super::syntax::tree::{self, Composite, Expr, Heading, Hiding, Renaming, Term};
use crate::front::source::Span;
use crate::model::Copies;

/// The most parts and transitions of a composite that is multiplied out when it need not be.
const SMALL_PARTS: usize = 32;
const SMALL_EDGES: usize = 100_000;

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
            let before = self.scope.work;
            let machine = self.multiply(&mut parts.split_off(first), priority.as_ref(), at)?;
            let machine = self.hidden(machine, composite.hiding.as_ref(), bindings, at)?;
            let machine = self.modified(machine, heading, true)?;
            if heading.minimal || heading.deterministic {
                // The product has been freed, so only its time still counts.
                let kept = EDGE_COST * machine.edges.len();
                self.scope.work = before + (self.scope.work - before) / TIME_PER_ROOM + kept;
            }
            return Ok(Some(machine));
        }
        let unit = self.fresh_unit();
        let own = &mut parts[first..];
        own.iter_mut().for_each(|part| part.unit = unit);
        if composite.hiding.is_none() && !heading.compose {
            return Ok(None);
        }

        // LTSA builds such a composite on its own. Its parts stay apart unless that would change LTSA's counts.
        connect(own, &[], self.scope, at)?;
        let terminates = ltsa_sees_termination(own);
        for part in own.iter_mut() {
            part.shows_end &= terminates;
        }
        let owner = composite.hiding.as_ref().map(|hiding| self.hide(own, hiding, bindings, at)).transpose()?;
        let merges_ends = terminates && own.iter().any(|part| !part.shows_end);
        let plain = |part: &Part| part.copies == Copies::One && part.is_automaton() && !part.machine.has_tags();
        let small = Multiplication { priority: None, edge_limit: SMALL_EDGES, keeps_failures: false };
        if self.detail.merges
            && own.len() <= SMALL_PARTS
            && own.iter().all(plain)
            && (merges_ends || owner.is_some_and(|owner| hidden_steps_may_coincide(own, owner)))
            && let Some(machine) = product(own, small, &mut self.terms, self.scope, at)?
        {
            parts.truncate(first);
            return Ok(Some(self.tidied_product(machine)));
        }
        Ok(None)
    }

    pub fn multiply(&mut self, parts: &mut [Part], priority: Option<&Priority>, at: &Span) -> Compiled<Machine> {
        close(parts, self.scope, at)?;
        let how = Multiplication { priority, edge_limit: usize::MAX, keeps_failures: self.keeps_failures() };
        let machine = product(parts, how, &mut self.terms, self.scope, at)?.expect("only the size limit stops it");
        Ok(self.tidied_product(machine))
    }

    fn tidied_product(&mut self, mut machine: Machine) -> Machine {
        if self.detail.merges && !machine.has_tags() {
            merge_ends(&mut machine);
        }
        machine.tidy(0);
        self.merge_silent_edges(machine)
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
        self.hide(&mut parts, hiding, bindings, at)?;
        let [Part { machine, actions, .. }] = parts;
        let mut machine = Arc::unwrap_or_clone(machine);
        // A product has a reaction of its own to each of its actions, so those that `hide` has added can go.
        machine.alphabet = actions
            .into_iter()
            .dedup_by(|a, b| a.0 == b.0)
            .map(|(position, action)| action.tagged(machine.tag(position)))
            .collect();
        machine.tidy(0);
        Ok(self.merge_silent_edges(machine))
    }

    /// Gives the hidden actions a fresh owner, and returns it.
    pub fn hide(&mut self, parts: &mut [Part], hiding: &Hiding, bindings: &Bindings, at: &Span) -> Compiled<u32> {
        let named = self.scope.set(&hiding.set, bindings)?;
        connect(parts, &named, self.scope, at)?;
        let prefixes = named.iter().copied().collect();
        let owner = self.fresh_unit();
        for (_, action) in parts.iter_mut().flat_map(|part| &mut part.actions) {
            if !action.is_hidden() && action.begins_with_any(&prefixes, &self.scope.labels) != hiding.keeps {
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
        self.deeper(|this| this.add_term(term, bindings, parts))
    }

    fn add_term(&mut self, term: &Term, bindings: &Bindings, parts: &mut Vec<Part>) -> Compiled<()> {
        let first = parts.len();
        match term {
            Term::Call(call) => self.call(call, bindings, parts)?,
            Term::Parallel(terms) => {
                for term in terms {
                    self.term(term, bindings, parts)?;
                }
            }
            Term::If(test, then, otherwise) => {
                let chosen = if self.scope.number(test, bindings)? != 0 { then } else { otherwise };
                self.term(chosen, bindings, parts)?;
            }
            Term::Forall(pattern, inner) => {
                for (_, bindings) in &self.scope.expand(pattern, bindings)? {
                    self.term(inner, bindings, parts)?;
                }
            }
            Term::Labelled(pattern, inner) => {
                for (prefix, bindings) in &self.scope.expand(pattern, bindings)? {
                    let first = parts.len();
                    self.term(inner, bindings, parts)?;
                    for part in &mut parts[first..] {
                        part.label(*prefix, &mut self.scope.labels);
                        self.scope.spend(1 + 2 * part.actions.len(), &pattern.span)?;
                    }
                }
            }
            Term::Shared(pattern, inner) => {
                let sharers = self.scope.actions(pattern, bindings)?;
                self.term(inner, bindings, parts)?;
                for part in &mut parts[first..] {
                    self.scope.spend(part.actions.len() * sharers.len() * 4, &pattern.span)?;
                    part.share(&sharers, &mut self.scope.labels);
                }
            }
            Term::Copies(count, at, inner) => self.copies(count.as_ref(), at, inner, bindings, parts)?,
            Term::Renamed(inner, renamings, at) => {
                self.term(inner, bindings, parts)?;
                let relation = self.relation(renamings, bindings)?;
                self.rename_all(parts, first, &relation, at)?;
            }
        }
        Ok(())
    }

    fn copies(
        &mut self,
        count: Option<&Expr>,
        at: &Span,
        inner: &Term,
        bindings: &Bindings,
        parts: &mut Vec<Part>,
    ) -> Compiled<()> {
        let mut number = None;
        if let Some(expr) = count {
            let (sum, cure) =
                (self.terms.over_parameters(expr, bindings, self.scope)?, format!("{} >= 0", expr.span.text()));
            self.terms.declared.require_natural(&sum, "the number of copies is negative", &cure, at)?;
            number = Some(sum);
        }
        let mut own = Vec::new();
        self.term(inner, bindings, &mut own)?;
        let mut part = match own.as_slice() {
            [] => return Ok(()),
            [only] if only.is_automaton() => own.remove(0),
            _ => self.fuse(&mut own, at)?,
        };
        let fixed = number.as_ref().filter(|sum| sum.tokens.is_empty()).map(|sum| sum.constant);
        part.copies = match (fixed, part.copies) {
            (Some(0), _) => {
                (part.machine, part.derived_copies) = (Arc::new(nobody(part.machine)), None);
                Copies::One
            }
            (Some(1), copies) => copies,
            (Some(count), Copies::One) => Copies::Many(count),
            (None, Copies::One) if number.is_some() => {
                part.derived_copies = number.map(Box::new);
                Copies::Derived
            }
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

    fn rename(&mut self, part: &mut Part, relation: &Relation, at: &Span) -> Compiled<()> {
        let labels = &self.scope.labels;
        let names = |label| labels.prefixes(label).find_map(|prefix| relation.0.get(&prefix)).map(|news| news.len());
        let renamed: usize = part.actions.iter().map(|(_, action)| action.label).filter_map(names).sum();
        self.scope.spend(1 + part.actions.len() / 8 + 6 * renamed, at)?;
        if renamed > 0 {
            // A product has built in how its members react to each other.
            let is_product = matches!(part.machine.origin, Origin::Product { .. });
            let matches = |part: &Part, labels: &_| if is_product { own_matches(part, labels) } else { <_>::default() };
            let before = matches(part, &self.scope.labels);
            part.rename(relation, &mut self.scope.labels);
            if !matches(part, &self.scope.labels).is_subset(&before) {
                let error = at.error("this makes the members of one automaton react to each other's actions");
                return Err(error.hint("rename them inside the composite that has them"));
            }
        }
        Ok(())
    }

    /// Renames the parts from `first` on. A named composite composes first and is renamed after.
    pub fn rename_all(&mut self, parts: &mut Vec<Part>, first: usize, relation: &Relation, at: &Span) -> Compiled<()> {
        connect(&mut parts[first..], &relation.0.keys().copied().collect_vec(), self.scope, at)?;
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
        for part in &mut parts[first..] {
            self.rename(part, relation, at)?;
        }
        Ok(())
    }
}

/// What stands for no copies of a machine: it blocks the same actions, and has ended.
fn nobody(machine: Arc<Machine>) -> Machine {
    Machine {
        title: machine.title.clone(),
        alphabet: machine.alphabet.clone(),
        size: 1,
        ends: machine.ends.iter().map(|_| 0).take(1).collect(),
        termination: machine.termination.clone().map(|own| Termination { states: vec![0], ..own }),
        origin: Origin::Product { members: vec![(Label::EMPTY, machine)], tuples: vec![ERROR], hides_failures: false },
        ..Machine::default()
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
