//! A generalised Büchi automaton, built only as far as the network's runs lead it.
//!
//! A state is a set of terms that must hold from the current position on. Its transitions are worked out
//! for one letter at a time, with every atom known, which leaves few of them. A transition leaves
//! pending each `until` that it puts off, and a run is accepted unless one is pending for good.

mod terms;

use std::hash::Hash;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use terms::{Atom, Term, TermId, Terms};

use super::{Meter, Stopped};
use crate::model::{Condition, EventId, LtlQuery};

/// The state with nothing left to check, which accepts every run.
pub const SATISFIED: u32 = 0;
/// A state with more transitions than this would hold up the other checks, and never be done with.
const MOST_BRANCHES: usize = 4096;

/// Numbers values in order of arrival.
#[derive(Debug)]
pub struct Interner<T> {
    values: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    /// The first value gets the number 0.
    fn new(first: T) -> Self {
        Self { values: vec![first.clone()], numbers: FxHashMap::from_iter([(first, 0)]) }
    }

    pub fn number(&mut self, value: &T) -> u32 {
        self.numbers.get(value).copied().unwrap_or_else(|| {
            let number = u32::try_from(self.values.len()).expect("memory runs out before the numbers do");
            self.values.push(value.clone());
            self.numbers.insert(value.clone(), number);
            number
        })
    }

    pub fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// Which conditions are true and which event sets have the last step, as numbers of valuations.
pub type Letter = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub to: u32,
    /// The number of the set of terms that it leaves pending.
    pub pending: u32,
}

/// A branch of the tableau: one way to satisfy terms at the current position. Both lists are sorted.
#[derive(Clone, Debug, Default)]
struct Branch {
    next: Vec<TermId>,
    pending: Vec<TermId>,
}

impl Branch {
    fn and(&self, other: &Self) -> Self {
        let union = |left: &[TermId], right: &[TermId]| left.iter().merge(right).copied().dedup().collect();
        Self { next: union(&self.next, &other.next), pending: union(&self.pending, &other.pending) }
    }

    fn asks_no_more_than(&self, other: &Self) -> bool {
        let within = |left: &[TermId], right: &[TermId]| left.iter().all(|term| right.binary_search(term).is_ok());
        within(&self.next, &other.next) && within(&self.pending, &other.pending)
    }
}

#[derive(Debug)]
pub struct Buchi {
    pub terms: Terms,
    pub initial: u32,
    /// Sets of terms: the states, and what transitions leave pending.
    pub sets: Interner<Vec<TermId>>,
    /// Sets of true atoms, of which the first is empty.
    pub valuations: Interner<FixedBitSet>,
    transitions: FxHashMap<(u32, Letter), Rc<[Transition]>>,
    /// By state: the conditions that it reads at the current position.
    read: FxHashMap<u32, Vec<usize>>,
    event_valuations: FxHashMap<EventId, u32>,
}

impl Buchi {
    /// The automaton of the runs that break the formula.
    pub fn of_negation(query: &LtlQuery) -> Self {
        let mut terms = Terms::new();
        let mut negation = terms.add(&query.formula.simplified(), false);
        if query.after_first_step {
            negation = terms.next(negation);
        }
        let mut sets = Interner::new(Vec::new());
        let initial = sets.number(&terms.conjuncts(negation));
        let (transitions, read, event_valuations) = Default::default();
        Self {
            terms,
            initial,
            sets,
            valuations: Interner::new(FixedBitSet::new()),
            transitions,
            read,
            event_valuations,
        }
    }

    /// The first half of a letter, with only the conditions that this state reads.
    pub fn valuation(
        &mut self,
        state: u32,
        mut holds: impl FnMut(&Condition) -> Result<bool, Stopped>,
    ) -> Result<u32, Stopped> {
        let mut truths = FixedBitSet::new();
        for &position in &*self.read.entry(state).or_insert_with(|| self.terms.read_now(self.sets.get(state))) {
            if holds(&self.terms.conditions[position])? {
                truths.grow_and_insert(position);
            }
        }
        Ok(self.valuations.number(&truths))
    }

    /// The second half of the letter after a step.
    #[inline]
    pub fn event_valuation(&mut self, event: EventId) -> u32 {
        if self.terms.event_sets.is_empty() {
            return 0;
        }
        *self.event_valuations.entry(event).or_insert_with(|| {
            let sets = self.terms.event_sets.iter().positions(|events| events.contains(event));
            self.valuations.number(&sets.collect())
        })
    }

    /// The set of the terms that are in both sets.
    pub fn intersection(&mut self, left: u32, right: u32) -> u32 {
        if left == right {
            return left;
        }
        let both = self.sets.get(left).iter().copied().filter(|term| self.sets.get(right).contains(term));
        let both = both.collect();
        self.sets.number(&both)
    }

    /// Those that leave the least pending come first.
    pub fn transitions(&mut self, state: u32, letter: Letter, meter: &Meter) -> Result<Rc<[Transition]>, Stopped> {
        if let Some(transitions) = self.transitions.get(&(state, letter)) {
            return Ok(transitions.clone());
        }
        let mut tableau = Tableau { buchi: self, letter, known: FxHashMap::default(), meter };
        let branches = tableau.all(self.sets.get(state))?;
        let mut transitions = Vec::new();
        for Branch { mut next, pending } in branches {
            // A release asks for its right side anew at each position.
            let implied: Vec<_> = next
                .iter()
                .filter_map(
                    |&term| if let Term::Release(_, right) = self.terms.get(term) { Some(*right) } else { None },
                )
                .flat_map(|right| self.terms.conjuncts(right))
                .collect();
            next.retain(|term| !implied.contains(term));
            let found = Transition { to: self.sets.number(&next), pending: self.sets.number(&pending) };
            if !transitions.contains(&found) {
                transitions.push(found);
            }
        }
        transitions
            .sort_by_key(|transition| (self.sets.get(transition.pending).len(), self.sets.get(transition.to).len()));
        Ok(self.transitions.entry((state, letter)).or_insert(transitions.into()).clone())
    }
}

/// The branches that satisfy terms under one letter, leaving out those that ask more than another.
struct Tableau<'a> {
    buchi: &'a Buchi,
    letter: Letter,
    known: FxHashMap<TermId, Vec<Branch>>,
    meter: &'a Meter<'a>,
}

impl Tableau<'_> {
    fn branches(&mut self, id: TermId) -> Result<Vec<Branch>, Stopped> {
        if let Some(branches) = self.known.get(&id) {
            return Ok(branches.clone());
        }
        let Buchi { terms, valuations, .. } = self.buchi;
        let branches = match *terms.get(id) {
            Term::Literal(atom, truth) => {
                let (valuation, position) = match atom {
                    Atom::State(position) => (self.letter.0, position),
                    Atom::Event(position) => (self.letter.1, position),
                };
                (valuations.get(valuation).contains(position) == truth).then(Branch::default).into_iter().collect()
            }
            Term::All(ref parts) => self.all(parts)?,
            Term::Any(ref parts) => {
                let each: Vec<_> = parts.iter().map(|&part| self.branches(part)).try_collect()?;
                self.least(each.into_iter().flatten())?
            }
            Term::Next(inner) => vec![Branch { next: terms.conjuncts(inner), pending: Vec::new() }],
            Term::Until(left, right) => {
                let later = Branch { next: vec![id], pending: vec![id] };
                let (left, right) = (self.branches(left)?, self.branches(right)?);
                self.least(right.into_iter().chain(left.iter().map(|branch| branch.and(&later))))?
            }
            Term::Release(left, right) => {
                let (mut left, right) = (self.branches(left)?, self.branches(right)?);
                left.push(Branch { next: vec![id], pending: Vec::new() });
                self.both(&left, &right)?
            }
        };
        self.known.insert(id, branches.clone());
        Ok(branches)
    }

    fn all(&mut self, parts: &[TermId]) -> Result<Vec<Branch>, Stopped> {
        parts.iter().try_fold(vec![Branch::default()], |so_far, &part| {
            let branches = self.branches(part)?;
            self.both(&so_far, &branches)
        })
    }

    fn both(&self, left: &[Branch], right: &[Branch]) -> Result<Vec<Branch>, Stopped> {
        self.least(left.iter().cartesian_product(right).map(|(left, right)| left.and(right)))
    }

    fn least(&self, branches: impl Iterator<Item = Branch>) -> Result<Vec<Branch>, Stopped> {
        let mut kept = Vec::<Branch>::new();
        for branch in branches {
            self.meter.tick(8 + kept.len())?;
            if kept.len() > MOST_BRANCHES {
                return Err(Stopped::FormulaTooLarge);
            }
            if !kept.iter().any(|other| other.asks_no_more_than(&branch)) {
                kept.retain(|other| !branch.asks_no_more_than(other));
                kept.push(branch);
            }
        }
        Ok(kept)
    }
}
