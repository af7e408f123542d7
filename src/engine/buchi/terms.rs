//! Formulas in negation normal form, simplified as they are built and stored once each.

use rustc_hash::FxHashMap;

use crate::model::{Condition, EventSet, Ltl};

pub type TermId = u32;

pub const TRUE: TermId = 0;
pub const FALSE: TermId = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// A position in [`Terms::conditions`].
    State(usize),
    /// A position in [`Terms::event_sets`].
    Event(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The atom has this truth value.
    Literal(Atom, bool),
    All(Vec<TermId>),
    Any(Vec<TermId>),
    Next(TermId),
    Until(TermId, TermId),
    /// The second is true up to and including the first position where the first is, if any.
    Release(TermId, TermId),
}

/// Whether a term's truth carries over between a run and its suffixes.
#[derive(Clone, Copy, Debug)]
struct Kind {
    /// True of a run if it is true of a suffix, as `<>a` is.
    eventual: bool,
    /// True of every suffix of a run that it is true of, as `[]a` is.
    universal: bool,
}

#[derive(Debug, Default)]
pub struct Terms {
    pub conditions: Vec<Condition>,
    pub event_sets: Vec<EventSet>,
    terms: Vec<(Term, Kind)>,
    numbers: FxHashMap<Term, TermId>,
}

fn position_or_push<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) -> usize {
    list.iter().position(|known| known == item).unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    })
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self::default();
        terms.intern(Term::All(Vec::new()));
        terms.intern(Term::Any(Vec::new()));
        terms
    }

    pub fn get(&self, id: TermId) -> &Term {
        &self.terms[id as usize].0
    }

    fn kind(&self, id: TermId) -> Kind {
        self.terms[id as usize].1
    }

    /// The terms whose conjunction is this one.
    pub fn conjuncts(&self, id: TermId) -> Vec<TermId> {
        if let Term::All(parts) = self.get(id) { parts.clone() } else { vec![id] }
    }

    /// The conditions that these terms mention outside every `next`.
    pub fn read_now(&self, terms: &[TermId]) -> Vec<usize> {
        let (mut pending, mut is_seen, mut read) = (terms.to_vec(), vec![false; self.terms.len()], Vec::new());
        while let Some(id) = pending.pop() {
            match self.get(id) {
                _ if std::mem::replace(&mut is_seen[id as usize], true) => {}
                &Term::Literal(Atom::State(position), _) if !read.contains(&position) => read.push(position),
                Term::Literal(..) | Term::Next(_) => {}
                Term::All(parts) | Term::Any(parts) => pending.extend(parts),
                Term::Until(left, right) | Term::Release(left, right) => pending.extend([left, right]),
            }
        }
        read
    }

    /// The term which says that the formula has this truth value.
    pub fn add(&mut self, formula: &Ltl, truth: bool) -> TermId {
        let constant = |value| if value == truth { TRUE } else { FALSE };
        match formula {
            Ltl::State(condition) => match condition.as_constant() {
                Some(value) => constant(value),
                None => {
                    let opposite = !condition.clone();
                    let is_known = self.conditions.contains(&opposite);
                    let atom = position_or_push(&mut self.conditions, if is_known { &opposite } else { condition });
                    self.intern(Term::Literal(Atom::State(atom), truth != is_known))
                }
            },
            Ltl::Event(events) => {
                let atom = position_or_push(&mut self.event_sets, events);
                self.intern(Term::Literal(Atom::Event(atom), truth))
            }
            Ltl::Not(inner) => self.add(inner, !truth),
            Ltl::All(parts) | Ltl::Any(parts) => {
                let parts = parts.iter().map(|part| self.add(part, truth)).collect();
                self.join(matches!(formula, Ltl::All(_)) == truth, parts)
            }
            Ltl::Next(inner) => {
                let inner = self.add(inner, truth);
                self.next(inner)
            }
            Ltl::Eventually(inner) | Ltl::Always(inner) => {
                let (inner, is_eventually) = (self.add(inner, truth), matches!(formula, Ltl::Eventually(_)));
                self.span(is_eventually == truth, constant(is_eventually), inner)
            }
            Ltl::Until(left, right) => {
                let (left, right) = (self.add(left, truth), self.add(right, truth));
                self.span(truth, left, right)
            }
            Ltl::WeakUntil(left, right) => {
                let (left, right) = (self.add(left, truth), self.add(right, truth));
                let either = self.join(!truth, vec![left, right]);
                self.span(!truth, right, either)
            }
        }
    }

    pub fn next(&mut self, inner: TermId) -> TermId {
        let Kind { eventual, universal } = self.kind(inner);
        if eventual && universal { inner } else { self.intern(Term::Next(inner)) }
    }

    fn join(&mut self, conjunction: bool, parts: Vec<TermId>) -> TermId {
        let mut flat = Vec::new();
        for part in parts {
            match self.get(part) {
                Term::All(inner) if conjunction => flat.extend(inner),
                Term::Any(inner) if !conjunction => flat.extend(inner),
                _ => flat.push(part),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        let absorbing = if conjunction { FALSE } else { TRUE };
        let is_opposed = |&part: &TermId| match *self.get(part) {
            Term::Literal(atom, truth) => {
                self.numbers.get(&Term::Literal(atom, !truth)).is_some_and(|other| flat.binary_search(other).is_ok())
            }
            _ => part == absorbing,
        };
        match flat[..] {
            _ if flat.iter().any(is_opposed) => absorbing,
            [only] => only,
            _ => self.intern(if conjunction { Term::All(flat) } else { Term::Any(flat) }),
        }
    }

    /// `left U right` or its dual, `left R right`.
    fn span(&mut self, until: bool, left: TermId, right: TermId) -> TermId {
        let (idle, total) = if until { (FALSE, TRUE) } else { (TRUE, FALSE) };
        let is_absorbing = if until { self.kind(right).eventual } else { self.kind(right).universal };
        match (self.get(right), until) {
            _ if is_absorbing || left == idle || left == right => right,
            (&Term::Until(inner, goal), true) | (&Term::Release(inner, goal), false)
                if left == total || left == inner =>
            {
                self.span(until, left, goal)
            }
            _ => self.intern(if until { Term::Until(left, right) } else { Term::Release(left, right) }),
        }
    }

    fn intern(&mut self, term: Term) -> TermId {
        if let Some(&id) = self.numbers.get(&term) {
            return id;
        }
        let kind = match &term {
            Term::Literal(..) => Kind { eventual: false, universal: false },
            Term::All(parts) | Term::Any(parts) => Kind {
                eventual: parts.iter().all(|&part| self.kind(part).eventual),
                universal: parts.iter().all(|&part| self.kind(part).universal),
            },
            &Term::Next(inner) => self.kind(inner),
            &Term::Until(left, right) => {
                Kind { eventual: left == TRUE, universal: left == TRUE && self.kind(right).universal }
            }
            &Term::Release(left, right) => {
                Kind { eventual: left == FALSE && self.kind(right).eventual, universal: left == FALSE }
            }
        };
        let id = TermId::try_from(self.terms.len()).expect("formulas are far smaller than this");
        self.terms.push((term.clone(), kind));
        self.numbers.insert(term, id);
        id
    }
}
