//! A generalised Büchi automaton, built only as far as the network's runs lead it.
//!
//! A state is a set of terms that must hold from the current position on. Its moves are worked out
//! for one letter at a time, with every atom known, which leaves few of them. A move owes each
//! `until` that it puts off, and a run is accepted unless it owes one for good.

use std::hash::Hash;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::terms::{Atom, Term, TermId, Terms};
use crate::engine::explicit::Stopped;
use crate::engine::explicit::pace::Pace;

/// The state with nothing left to check, which accepts every run.
pub const SATISFIED: u32 = 0;
/// A state with more moves than this would hold up the other checks, and never be done with.
const MOST_WAYS: usize = 4096;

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
pub struct Move {
    pub to: u32,
    /// The number of the set of terms that it owes.
    pub owed: u32,
}

/// One way to satisfy terms at the current position. Both lists are sorted.
#[derive(Clone, Debug, Default)]
struct Way {
    next: Vec<TermId>,
    owed: Vec<TermId>,
}

impl Way {
    fn and(&self, other: &Self) -> Self {
        let union = |left: &[TermId], right: &[TermId]| left.iter().merge(right).copied().dedup().collect();
        Self { next: union(&self.next, &other.next), owed: union(&self.owed, &other.owed) }
    }

    fn asks_no_more_than(&self, other: &Self) -> bool {
        let within = |left: &[TermId], right: &[TermId]| left.iter().all(|term| right.binary_search(term).is_ok());
        within(&self.next, &other.next) && within(&self.owed, &other.owed)
    }
}

#[derive(Debug)]
pub struct Buchi {
    pub terms: Terms,
    pub initial: u32,
    /// Sets of terms: the states, and what moves owe.
    pub sets: Interner<Vec<TermId>>,
    /// Sets of true atoms, of which the first is empty.
    pub valuations: Interner<FixedBitSet>,
    moves: FxHashMap<(u32, Letter), Rc<[Move]>>,
}

impl Buchi {
    pub fn new(terms: Terms, formula: TermId) -> Self {
        let mut sets = Interner::new(Vec::new());
        let initial = sets.number(&terms.conjuncts(formula));
        Self { terms, initial, sets, valuations: Interner::new(FixedBitSet::new()), moves: FxHashMap::default() }
    }

    pub fn moves(&mut self, state: u32, letter: Letter, pace: &Pace) -> Result<Rc<[Move]>, Stopped> {
        if let Some(moves) = self.moves.get(&(state, letter)) {
            return Ok(moves.clone());
        }
        let mut reading = Reading { buchi: self, letter, known: FxHashMap::default(), pace };
        let ways = reading.all(self.sets.get(state))?;
        let mut moves = Vec::new();
        for Way { mut next, owed } in ways {
            // A release asks for its right side anew at each position.
            let implied: Vec<_> = next
                .iter()
                .filter_map(
                    |&term| if let Term::Release(_, right) = self.terms.get(term) { Some(*right) } else { None },
                )
                .flat_map(|right| self.terms.conjuncts(right))
                .collect();
            next.retain(|term| !implied.contains(term));
            let found = Move { to: self.sets.number(&next), owed: self.sets.number(&owed) };
            moves.extend((!moves.contains(&found)).then_some(found));
        }
        Ok(self.moves.entry((state, letter)).or_insert(moves.into()).clone())
    }
}

/// The ways to satisfy terms under one letter, leaving out those that ask more than another.
struct Reading<'a> {
    buchi: &'a Buchi,
    letter: Letter,
    known: FxHashMap<TermId, Vec<Way>>,
    pace: &'a Pace<'a>,
}

impl Reading<'_> {
    fn ways(&mut self, id: TermId) -> Result<Vec<Way>, Stopped> {
        if let Some(ways) = self.known.get(&id) {
            return Ok(ways.clone());
        }
        let Buchi { terms, valuations, .. } = self.buchi;
        let ways = match *terms.get(id) {
            Term::Literal(atom, truth) => {
                let (valuation, position) = match atom {
                    Atom::State(position) => (self.letter.0, position),
                    Atom::Event(position) => (self.letter.1, position),
                };
                (valuations.get(valuation).contains(position) == truth).then(Way::default).into_iter().collect()
            }
            Term::All(ref parts) => self.all(parts)?,
            Term::Any(ref parts) => {
                let each: Vec<_> = parts.iter().map(|&part| self.ways(part)).try_collect()?;
                self.least(each.into_iter().flatten())?
            }
            Term::Next(inner) => vec![Way { next: terms.conjuncts(inner), owed: Vec::new() }],
            Term::Until(left, right) => {
                let later = Way { next: vec![id], owed: vec![id] };
                let (left, right) = (self.ways(left)?, self.ways(right)?);
                self.least(right.into_iter().chain(left.iter().map(|way| way.and(&later))))?
            }
            Term::Release(left, right) => {
                let (mut left, right) = (self.ways(left)?, self.ways(right)?);
                left.push(Way { next: vec![id], owed: Vec::new() });
                self.both(&left, &right)?
            }
        };
        self.known.insert(id, ways.clone());
        Ok(ways)
    }

    fn all(&mut self, parts: &[TermId]) -> Result<Vec<Way>, Stopped> {
        parts.iter().try_fold(vec![Way::default()], |so_far, &part| {
            let ways = self.ways(part)?;
            self.both(&so_far, &ways)
        })
    }

    fn both(&self, left: &[Way], right: &[Way]) -> Result<Vec<Way>, Stopped> {
        self.least(left.iter().cartesian_product(right).map(|(left, right)| left.and(right)))
    }

    fn least(&self, ways: impl Iterator<Item = Way>) -> Result<Vec<Way>, Stopped> {
        let mut kept = Vec::<Way>::new();
        for way in ways {
            self.pace.tick(8 + kept.len())?;
            if kept.len() > MOST_WAYS {
                return Err(Stopped::FormulaTooLarge);
            }
            if !kept.iter().any(|other| other.asks_no_more_than(&way)) {
                kept.retain(|other| !way.asks_no_more_than(other));
                kept.push(way);
            }
        }
        Ok(kept)
    }
}
