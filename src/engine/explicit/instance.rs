//! What every search is given: the limits, and a way to report.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use super::graph::Graph;
use super::hints::Hints;
use super::space::{PackedNetwork, Space};
use super::stubborn::Dependencies;
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::engine::{Budget, Ledger, Work, runs};
use crate::model::trace::{ReplayError, Witness};
use crate::model::{Linear, Network, PlaceId};

/// The work of a search's first round, in the units of [`Meter`].
pub const FIRST_ROUND: usize = 1 << 14;

/// Where a search keeps its states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Graph,
    Own,
    /// It starts afresh in each round, and goes on only while another search is at work or has run out of memory.
    Rounds,
}

/// A search that takes turns with others.
pub trait Task<'a> {
    /// The checks that it works for.
    fn checks(&self) -> Vec<usize>;

    /// Works for about as long as it has so far, at most, and says whether more is left to do.
    fn advance(&mut self, graph: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped>;

    fn storage(&self) -> Storage {
        Storage::Graph
    }

    /// How many states it has stored.
    fn states(&self, graph: &Graph) -> usize {
        graph.states()
    }

    /// Its share of the time, against that of other tasks.
    fn weight(&self) -> f64 {
        1.0
    }
}

/// Some checks on one network, with one value for each parameter.
pub struct Instance<'a> {
    pub ledger: &'a dyn Ledger,
    pub network: &'a Network,
    pub parameters: &'a [(PlaceId, i64)],
    pub meter: Meter<'a>,
    pub dependencies: OnceCell<Option<Arc<Dependencies>>>,
    pub hints: Hints,
    always_ends: OnceCell<bool>,
    packed: RefCell<Arc<PackedNetwork<'a>>>,
}

fn work(states: usize) -> Work {
    Work::reach(Some(states as u64))
}

impl<'a> Instance<'a> {
    pub fn new(
        ledger: &'a dyn Ledger,
        network: &'a Network,
        parameters: &'a [(PlaceId, i64)],
        budget: &'a Budget,
    ) -> Self {
        let packed = RefCell::new(Arc::new(PackedNetwork::new(network, parameters)));
        Self {
            ledger,
            network,
            parameters,
            meter: Meter::new(budget),
            dependencies: OnceCell::new(),
            hints: Hints::default(),
            always_ends: OnceCell::new(),
            packed,
        }
    }

    pub fn packed(&self) -> Arc<PackedNetwork<'a>> {
        self.packed.borrow().clone()
    }

    /// Whether every run is seen to be finite.
    pub fn always_ends(&self) -> bool {
        *self.always_ends.get_or_init(|| super::termination::always_ends(self.network))
    }

    /// Spares later rounds the widening of counters that this one needed.
    pub fn keep_layout(&self, space: &Space<'a>) {
        self.packed.replace(space.packed.clone());
    }

    /// Whether a complete search covers every run, and not just those from one initial marking.
    pub fn is_general(&self) -> bool {
        self.parameters.is_empty()
    }

    /// Hands in a run that may well be refused.
    pub fn propose(&self, index: usize, witness: Witness, states: usize) -> Result<(), ReplayError> {
        self.ledger.offer(index, self.finished(witness), work(states))
    }

    /// Hands in the run with a pump in it, if it has one that replay accepts.
    pub fn propose_pump(&self, index: usize, run: &Witness, objective: Option<&Linear>, states: usize) -> bool {
        runs::offer_pump(self.network, run, objective, |pump| self.propose(index, pump, states).is_ok())
    }

    fn finished(&self, witness: Witness) -> Witness {
        let intervals = witness.intervals.into_iter().map(runs::compress).collect();
        Witness { parameters: self.parameters.to_vec(), intervals, ..witness }
    }

    /// Hands in a run that the search is sure of.
    pub fn offer(&self, index: usize, witness: Witness, states: usize) {
        if let Err(error) = self.propose(index, witness, states) {
            self.remark(index, format!("the search found a run that could not be replayed: {error}"), states);
        }
    }

    /// Hands in a run that may have needless steps.
    pub fn offer_shortened(&self, index: usize, witness: Witness, states: usize) {
        // Repetitions would keep it from being shortened.
        let plain = Witness { parameters: self.parameters.to_vec(), ..witness };
        if let Err(error) = self.ledger.offer_shortened(index, plain, work(states)) {
            self.remark(index, format!("the search found a run that could not be replayed: {error}"), states);
        }
    }

    pub fn exhausted(&self, index: usize, ceiling: Option<i128>, states: usize) {
        if self.is_general() {
            self.ledger.exhausted(index, ceiling, work(states));
        }
    }

    pub fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, states: usize) {
        if self.is_general() {
            self.ledger.decided(index, holds, illustration.map(|run| self.finished(run)), work(states));
        } else if !holds {
            let run = illustration.unwrap_or_else(|| Witness::of_steps(Vec::new()));
            self.ledger.decided(index, false, Some(self.finished(run)), work(states));
        }
    }

    pub fn remark(&self, index: usize, cause: String, states: usize) {
        self.ledger.remark(index, cause, work(states));
    }
}
