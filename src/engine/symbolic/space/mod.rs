//! A network's states and steps in one order of the variables.
//!
//! The top level says whether the run has reached ERROR. If every event tested it, saturation would
//! have nothing local to work with. So closures are taken among the states that have not failed,
//! and the steps to ERROR, after which nothing happens, are added at the end.

mod conditions;
mod relations;
mod runs;

use std::rc::Rc;

pub use conditions::{LIMITLESS, factorise};
pub use relations::Relation;
pub use runs::Run;

use super::diagram::{Forest, Halt, IDENTITY, Level, Local, NEVER, Rule, Set, State};
use super::encoding::{Encoding, Kind};
use crate::engine::{Budget, Method, Work};
use crate::model::{EventId, Network};

/// A weighted count of events that joins the state.
///
/// It is kept exactly while it is within `reach` of zero. Past that, only its side is known, and it
/// may come back at any step that leads that way. So the space has every true run, and maybe more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// It counts in this interval of a scenario only.
    pub interval: usize,
    pub counts: Vec<(EventId, i64)>,
    pub reach: u32,
}

/// How a space is laid out.
#[derive(Clone)]
pub struct Layout<'a> {
    pub encoding: Rc<Encoding<'a>>,
    /// The variables from the top down. The registers are numbered after those of the encoding.
    pub order: Vec<usize>,
    pub registers: Vec<Register>,
    /// Whether a step that would take a register to its reach is left out, so that every run is true.
    pub is_exact: bool,
    /// The most tokens that a transfer's source is expected to have.
    pub most_transferred: u32,
}

impl<'a> Layout<'a> {
    pub fn new(encoding: Rc<Encoding<'a>>, order: Vec<usize>) -> Self {
        let transferred = encoding.variables.iter().filter(|variable| variable.kind == Kind::Transferred);
        let most_transferred = transferred.map(|variable| variable.initial).fold(1, u32::max);
        Self { encoding, order, registers: Vec::new(), is_exact: false, most_transferred }
    }
}

pub struct Space<'a> {
    pub forest: Forest<'a>,
    pub layout: Layout<'a>,
    pub network: &'a Network,
    /// Of each variable.
    levels: Vec<Level>,
    top: Level,
    pub start: State,
    /// Every step, with no register counting.
    pub steps: Relation,
    /// The test that a preferred event is possible.
    preferred: Rule,
    /// The test that the run has failed, or `NEVER` if none can.
    failed: Rule,
    /// The work that a search for a shortest path may take.
    patience: usize,
}

impl<'a> Space<'a> {
    pub fn new(layout: Layout<'a>, budget: &'a Budget) -> Result<Self, Halt> {
        let (network, top) = (layout.encoding.net.network, layout.order.len() as Level + 1);
        let (mut levels, mut start) = (vec![0; layout.order.len()], vec![0; top as usize + 1]);
        let firsts = layout.encoding.variables.iter().map(|variable| variable.initial);
        let firsts: Vec<_> = firsts.chain(layout.registers.iter().map(|register| register.reach)).collect();
        for (&variable, level) in layout.order.iter().rev().zip(1..) {
            (levels[variable], start[level as usize]) = (level, firsts[variable]);
        }
        let mut forest = Forest::new(top, budget);
        let failed = if network.can_fail() { forest.rules.step(top, Local::arc(1, 1), IDENTITY) } else { NEVER };
        let (steps, patience) = (Relation::default(), runs::PATIENCE);
        let mut space = Self { forest, layout, network, levels, top, start, steps, preferred: NEVER, failed, patience };
        space.preferred = space.possibility(network.preferred.iter())?;
        space.steps = space.relation(network.event_ids(), None)?;
        Ok(space)
    }

    pub fn initial(&mut self) -> Result<Set, Halt> {
        self.forest.singleton(&self.start)
    }

    pub fn reachable(&mut self) -> Result<Set, Halt> {
        let initial = self.initial()?;
        self.forward(&initial, &self.steps.clone(), &Set::anything())
    }

    /// The states of the set that have not failed.
    pub fn running(&mut self, set: &Set) -> Result<Set, Halt> {
        self.forest.disabled(set, self.failed)
    }

    /// The states that paths within `care` reach from the set, which lies within it.
    pub fn forward(&mut self, set: &Set, relation: &Relation, care: &Set) -> Result<Set, Halt> {
        let running = self.running(set)?;
        let closed = self.forest.forward(&running, relation.safe, care)?;
        if self.failed == NEVER {
            return Ok(closed);
        }
        let failed = self.forest.image(&closed, relation.failing, care)?;
        let failed = self.forest.union(&failed, set)?;
        self.forest.union(&closed, &failed)
    }

    /// The states from which a path within `care` reaches the set, which lies within it.
    pub fn backward(&mut self, set: &Set, relation: &Relation, care: &Set) -> Result<Set, Halt> {
        let (running, failing) = (self.running(set)?, self.forest.preimage(set, relation.failing, care)?);
        let seeds = self.forest.union(&running, &failing)?;
        let closed = self.forest.backward(&seeds, relation.safe, care)?;
        if self.failed == NEVER { Ok(closed) } else { self.forest.union(&closed, set) }
    }

    pub fn level(&self, variable: usize) -> Level {
        self.levels[variable]
    }

    pub fn variable(&self, level: Level) -> Option<usize> {
        (level < self.top).then(|| self.layout.order[(self.top - 1 - level) as usize])
    }

    /// The registers of an interval, with their levels.
    fn registers(&self, interval: Option<usize>) -> impl Iterator<Item = (Level, &Register)> {
        let levels = self.levels[self.layout.encoding.variables.len()..].iter().copied();
        levels.zip(&self.layout.registers).filter(move |(_, register)| Some(register.interval) == interval)
    }

    pub fn work(&self) -> Work {
        Work { peak_nodes: Some(self.forest.peak_nodes() as u64), ..Work::by(Method::Symbolic) }
    }
}
