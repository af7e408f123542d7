//! Unit propagation over cubes that must not become true, with two watched literals.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Literal, Space, Values, Var};
use crate::model::index_type;

index_type!(
    /// A literal that a propagator knows.
    LiteralId
);
index_type!(
    /// A cube that a propagator has been given.
    CubeId
);

/// One narrowing of a domain.
#[derive(Debug)]
pub struct Change {
    pub var: Var,
    pub before: Values,
    /// The position of the variable's previous change.
    pub previous: Option<u32>,
    /// `None` for an assumption.
    pub cause: Option<CubeId>,
}

#[derive(Clone, Copy, Debug)]
struct Watch {
    cube: CubeId,
    /// Another of its literals. While that is false, the cube needs no visit.
    blocker: LiteralId,
}

/// The values that each variable may still have, if no cube is true.
#[derive(Debug, Default)]
pub struct Propagator {
    /// By variable. Sums past the end have not been narrowed.
    domains: Vec<Values>,
    latest: Vec<Option<u32>>,
    literals_of: Vec<Vec<LiteralId>>,
    literals: Vec<Literal>,
    numbers: FxHashMap<Literal, LiteralId>,
    watches: Vec<Vec<Watch>>,
    /// The first two literals of each are watched.
    cubes: Vec<SmallVec<[LiteralId; 4]>>,
    trail: Vec<Change>,
    /// The changes before this have been propagated.
    head: usize,
    /// Literals and watches looked at, as a measure of work.
    pub visits: usize,
}

impl Propagator {
    pub fn new(space: &Space) -> Self {
        let count = space.basic_count();
        let domains = (0..count).map(|var| space.domain(Var::new(var))).collect();
        Self { domains, latest: vec![None; count], literals_of: vec![Vec::new(); count], ..Self::default() }
    }

    fn reserve(&mut self, var: Var) {
        if var.index() >= self.domains.len() {
            self.domains.resize(var.index() + 1, Values::ANY_INTEGER);
            self.latest.resize(var.index() + 1, None);
            self.literals_of.resize(var.index() + 1, Vec::new());
        }
    }

    pub fn number(&mut self, literal: &Literal) -> LiteralId {
        self.numbers.get(literal).copied().unwrap_or_else(|| {
            let id = LiteralId::new(self.literals.len());
            self.reserve(literal.var);
            self.literals_of[literal.var.index()].push(id);
            self.literals.push(literal.clone());
            self.watches.push(Vec::new());
            self.numbers.insert(literal.clone(), id);
            id
        })
    }

    #[inline]
    pub fn literal(&self, id: LiteralId) -> &Literal {
        &self.literals[id.index()]
    }

    /// The literals of a variable that some cube waits for.
    pub fn watched(&self, var: Var) -> impl Iterator<Item = &Literal> {
        let own = self.literals_of.get(var.index()).into_iter().flatten();
        own.filter(|id| !self.watches[id.index()].is_empty()).map(|&id| self.literal(id))
    }

    pub fn cube(&self, id: CubeId) -> &[LiteralId] {
        &self.cubes[id.index()]
    }

    #[inline]
    pub fn domain(&self, var: Var) -> &Values {
        self.domains.get(var.index()).unwrap_or(&Values::ANY_INTEGER)
    }

    #[inline]
    pub fn is_true(&self, literal: &Literal) -> bool {
        self.domain(literal.var).is_within(&literal.values)
    }

    #[inline]
    pub fn is_false(&self, literal: &Literal) -> bool {
        !self.domain(literal.var).meets(&literal.values)
    }

    pub fn trail(&self) -> &[Change] {
        &self.trail
    }

    /// The position of the variable's last change.
    pub fn latest(&self, var: Var) -> Option<u32> {
        *self.latest.get(var.index())?
    }

    /// Stores a cube, which has no effect until it is attached.
    pub fn store(&mut self, literals: SmallVec<[LiteralId; 4]>) -> CubeId {
        self.cubes.push(literals);
        CubeId::new(self.cubes.len() - 1)
    }

    /// Forbids a cube from now on. Returns false if it is true already.
    #[must_use]
    pub fn attach(&mut self, id: CubeId) -> bool {
        let mut cube = std::mem::take(&mut self.cubes[id.index()]);
        cube.sort_by_key(|&literal| self.is_true(self.literal(literal)));
        if let [first, second, ..] = cube[..] {
            self.watches[first.index()].push(Watch { cube: id, blocker: second });
            self.watches[second.index()].push(Watch { cube: id, blocker: first });
        }
        let is_unit = cube.get(1).is_none_or(|&second| self.is_true(self.literal(second)));
        let is_kept = !is_unit || cube.first().is_some_and(|&first| self.deny(first, id));
        self.cubes[id.index()] = cube;
        is_kept
    }

    /// Allows these cubes again. What they have implied stays until it is undone.
    pub fn detach(&mut self, cubes: std::ops::Range<usize>) {
        let mut watched: Vec<_> = self.cubes[cubes.clone()].iter().flat_map(|cube| cube.iter().take(2)).collect();
        watched.sort_unstable();
        watched.dedup();
        for literal in watched {
            self.watches[literal.index()].retain(|watch| !cubes.contains(&watch.cube.index()));
        }
    }

    /// Makes the literal true. Returns false if it is false already.
    #[must_use]
    pub fn assume(&mut self, literal: &Literal) -> bool {
        let is_possible = !self.is_false(literal);
        if is_possible && !self.is_true(literal) {
            self.reserve(literal.var);
            self.narrow(literal.var, self.domain(literal.var).and(&literal.values), None);
        }
        is_possible
    }

    /// Makes the literal false. Returns false if it is true already.
    fn deny(&mut self, id: LiteralId, cause: CubeId) -> bool {
        let literal = self.literal(id);
        let is_possible = !self.is_true(literal);
        if is_possible && !self.is_false(literal) {
            self.narrow(literal.var, self.domain(literal.var).without(&literal.values), Some(cause));
        }
        is_possible
    }

    fn narrow(&mut self, var: Var, values: Values, cause: Option<CubeId>) {
        let before = std::mem::replace(&mut self.domains[var.index()], values);
        let previous = self.latest[var.index()].replace(Var::new(self.trail.len()).0);
        self.trail.push(Change { var, before, previous, cause });
    }

    /// Takes back all but the first changes.
    pub fn undo(&mut self, kept: usize) {
        for change in self.trail.drain(kept..).rev() {
            self.domains[change.var.index()] = change.before;
            self.latest[change.var.index()] = change.previous;
        }
        self.head = self.head.min(kept);
    }

    /// Denies the last open literal of every cube, until nothing changes or it returns a true cube.
    pub fn propagate(&mut self) -> Option<CubeId> {
        while let Some(change) = self.trail.get(self.head) {
            let (var, position) = (change.var.index(), self.head);
            self.head += 1;
            self.visits += self.literals_of[var].len();
            for index in 0..self.literals_of[var].len() {
                let id = self.literals_of[var][index];
                let values = &self.literal(id).values;
                if !self.watches[id.index()].is_empty()
                    && self.domains[var].is_within(values)
                    && !self.trail[position].before.is_within(values)
                    && let Some(conflict) = self.visit(id)
                {
                    return Some(conflict);
                }
            }
        }
        None
    }

    /// Looks at the cubes that watch a literal that has become true.
    fn visit(&mut self, id: LiteralId) -> Option<CubeId> {
        let mut watches = std::mem::take(&mut self.watches[id.index()]);
        let (mut index, mut conflict) = (0, None);
        while let Some(&Watch { cube, blocker }) = watches.get(index).filter(|_| conflict.is_none()) {
            self.visits += 1;
            index += 1;
            if self.is_false(self.literal(blocker)) {
                continue;
            }
            if self.cubes[cube.index()][0] == id {
                self.cubes[cube.index()].swap(0, 1);
            }
            let literals = &self.cubes[cube.index()];
            let other = literals[0];
            if let Some(open) = (2..literals.len()).find(|&open| !self.is_true(self.literal(literals[open]))) {
                self.watches[literals[open].index()].push(Watch { cube, blocker: other });
                self.cubes[cube.index()].swap(1, open);
                index -= 1;
                watches.swap_remove(index);
            } else if !self.deny(other, cube) {
                conflict = Some(cube);
            }
        }
        self.watches[id.index()] = watches;
        conflict
    }
}
