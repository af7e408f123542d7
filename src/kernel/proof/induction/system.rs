//! A transition system, and how its steps act on literals.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Formula, Literal, Space, Term, Values, Var, is_contradictory};
use crate::model::{EventId, Move, index_type};

index_type!(
    /// A transition of a system.
    TransitionId
);
index_type!(
    /// A [`Moves`] of a system.
    MovesId
);

/// What some transitions do to one finite variable.
#[derive(Clone, Debug)]
pub struct Moves {
    pub var: Var,
    /// Sorted pairs of an old and a new value, with at most one for each old value.
    pub arcs: Vec<(u32, u32)>,
    /// That it has one of the old values, unless those are all.
    pub guard: Option<Literal>,
    /// No arc changes the value.
    pub is_idle: bool,
    pub transitions: Vec<TransitionId>,
}

impl Moves {
    #[inline]
    pub fn target(&self, from: u32) -> Option<u32> {
        self.arcs.binary_search_by_key(&from, |arc| arc.0).ok().map(|found| self.arcs[found].1)
    }
}

/// An integer's new value: the sum of the sources' old ones, and the change.
#[derive(Clone, Debug)]
pub struct Update {
    pub var: Var,
    pub sources: SmallVec<[Var; 1]>,
    pub change: i128,
}

/// One way for an event to happen. It leads from a state to at most one other.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// `None` passes from one interval to the next, without a step.
    pub event: Option<EventId>,
    /// Beside the guards of the moves.
    pub guard: Vec<Literal>,
    /// Sorted by variable, as are the updates.
    pub moves: Vec<MovesId>,
    pub updates: Vec<Update>,
    /// What each participant with copies does, in the network's order.
    pub copies: Vec<Move>,
}

/// Every run of a case is a path of its system, from a start to a state where the goal is true.
#[derive(Clone, Debug)]
pub struct System {
    pub space: Space,
    pub transitions: Vec<Transition>,
    pub moves: Vec<Moves>,
    /// By finite variable, its moves.
    pub moves_of: Vec<Vec<MovesId>>,
    /// By basic variable, the transitions that update it.
    pub updaters: Vec<Vec<TransitionId>>,
    /// By basic variable, its first value, unless that depends on parameters.
    pub initial: Vec<Option<i64>>,
    /// Every start is in one of these cubes. Without parameters there are none.
    pub starts: Vec<Vec<Literal>>,
    /// Each marker, and what is true wherever it is assumed.
    pub markers: Vec<(Literal, Formula)>,
    /// The last phase is the one after a step to ERROR.
    pub is_failing: bool,
    /// The weights of events that each tally adds up.
    pub tallies: Vec<Vec<(EventId, i64)>>,
}

impl System {
    pub fn transition_ids(&self) -> impl Iterator<Item = TransitionId> + use<> {
        (0..self.transitions.len()).map(TransitionId::new)
    }

    /// All that is true where the transition can be taken.
    pub fn guard(&self, id: TransitionId) -> impl Iterator<Item = &Literal> {
        let transition = &self.transitions[id.index()];
        transition.moves.iter().filter_map(|moves| self.moves[moves.index()].guard.as_ref()).chain(&transition.guard)
    }

    pub fn moves_in(&self, id: TransitionId, var: Var) -> Option<&Moves> {
        let own = &self.transitions[id.index()].moves;
        let found = own.binary_search_by_key(&var, |moves| self.moves[moves.index()].var).ok()?;
        Some(&self.moves[own[found].index()])
    }

    fn update_in(&self, id: TransitionId, var: Var) -> Option<&Update> {
        let own = &self.transitions[id.index()].updates;
        Some(&own[own.binary_search_by_key(&var, |update| update.var).ok()?])
    }

    /// Given the guard, what is true before the transition if the literal is true after it.
    pub fn preimage(&mut self, literal: &Literal, id: TransitionId) -> Formula {
        if let Values::Among(set) = &literal.values {
            let Some(moves) = self.moves_in(id, literal.var).filter(|moves| !moves.is_idle) else {
                return Formula::Literal(literal.clone());
            };
            let mut sources = moves.arcs.iter().filter(|arc| set.contains(arc.1)).map(|arc| arc.0).peekable();
            let is_possible = sources.peek().is_some();
            return if is_possible { Formula::Literal(self.space.among(literal.var, sources)) } else { Formula::FALSE };
        }
        let ((after, mut least), mut before) = (self.space.comparison(literal), Vec::new());
        for own in after.chunk_by(|left, right| left.var == right.var) {
            let Term { var, weight, .. } = own[0];
            // A sum keeps its form under idle moves, unless their guard fixes the variable's share.
            let is_fixed = |moves: &Moves| moves.arcs.iter().map(|arc| Space::weight(own, arc.1)).all_equal();
            if let Some(moves) = self.moves_in(id, var).filter(|moves| !moves.is_idle || is_fixed(moves)) {
                let terms = moves.arcs.iter().map(|&(value, to)| Term { var, value, weight: Space::weight(own, to) });
                let floor = terms.clone().map(|term| term.weight).min().unwrap_or(0);
                before.extend(terms.map(|term| Term { weight: term.weight - floor, ..term }));
                least -= floor;
            } else if let Some(update) = self.update_in(id, var) {
                before.extend(update.sources.iter().map(|&var| Term { var, value: 0, weight }));
                least = least.strict_sub(weight * update.change);
            } else {
                before.extend(own);
            }
        }
        self.space.at_least(before, least)
    }

    /// The transitions that may make the literal true where it was false, and perhaps more.
    pub fn entering(&self, literal: &Literal) -> Vec<TransitionId> {
        let moves_of =
            |var: Var| self.moves_of.get(var.index()).into_iter().flatten().map(|id| &self.moves[id.index()]);
        if let Values::Among(set) = &literal.values {
            let enters = |moves: &&Moves| moves.arcs.iter().any(|&(from, to)| !set.contains(from) && set.contains(to));
            return moves_of(literal.var).filter(enters).flat_map(|moves| moves.transitions.iter().copied()).collect();
        }
        // The most that each transition adds to the sum; `None` where a transfer leaves that open.
        let mut gains: FxHashMap<TransitionId, Option<i128>> = FxHashMap::default();
        let mut add = |id, gain: Option<i128>| {
            let total = gains.entry(id).or_insert(Some(0));
            *total = total.zip(gain).and_then(|(total, gain)| total.checked_add(gain));
        };
        for own in self.space.comparison(literal).0.chunk_by(|left, right| left.var == right.var) {
            let Term { var, weight, .. } = own[0];
            for moves in moves_of(var) {
                let gain = moves.arcs.iter().map(|&(from, to)| Space::weight(own, to) - Space::weight(own, from)).max();
                if gain != Some(0) {
                    moves.transitions.iter().for_each(|&id| add(id, gain));
                }
            }
            for &id in &self.updaters[var.index()] {
                let plain = self.update_in(id, var).filter(|update| update.sources[..] == [var]);
                add(id, plain.map(|update| weight * update.change));
            }
        }
        gains.into_iter().filter(|(_, gain)| gain.is_none_or(|gain| gain > 0)).map(|(id, _)| id).collect()
    }

    /// Whether a start may be in the cube.
    pub fn may_start_in<'a>(&'a self, cube: impl Iterator<Item = &'a Literal> + Clone) -> bool {
        let value = |term: &Term| {
            let value = self.initial[term.var.index()]?;
            let is_finite = self.space.size(term.var).is_some();
            Some(term.weight * i128::from(if is_finite { (value == i64::from(term.value)).into() } else { value }))
        };
        let is_false = |literal: &Literal| match self.initial.get(literal.var.index()) {
            Some(first) => first.is_some_and(|first| !literal.values.contains(first)),
            None => {
                let (terms, least) = self.space.comparison(literal);
                terms.iter().try_fold(0i128, |sum, term| sum.checked_add(value(term)?)).is_some_and(|sum| sum < least)
            }
        };
        let fits = |start: &'a Vec<Literal>| !is_contradictory(&self.space, cube.clone().chain(start));
        !cube.clone().any(is_false) && (self.starts.is_empty() || self.starts.iter().any(fits))
    }
}
