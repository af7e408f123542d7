//! What is known of a network whatever the check. Each fact is found once, and every engine reads it.

mod bounds;
mod elimination;
mod invariants;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub use elimination::{Eliminator, Weights};
pub use invariants::{Invariants, Weighting};

use crate::kernel::encode::Incidence;
use crate::kernel::proof::Verifier;
use crate::model::Network;

/// The facts about one network.
pub struct Facts {
    network: Arc<Network>,
    verifier: OnceLock<Verifier>,
    invariants: OnceLock<Invariants>,
    bounds: OnceLock<Vec<Option<i64>>>,
}

impl Facts {
    pub fn new(network: Arc<Network>) -> Self {
        Self { network, verifier: OnceLock::new(), invariants: OnceLock::new(), bounds: OnceLock::new() }
    }

    pub fn network(&self) -> &Arc<Network> {
        &self.network
    }

    /// The kernel's checker, which keeps the network's incidence from one certificate to the next.
    pub fn verifier(&self) -> &Verifier {
        self.verifier.get_or_init(|| Verifier::new(Arc::clone(&self.network)))
    }

    pub fn incidence(&self) -> &Arc<Incidence> {
        self.verifier().incidence()
    }

    pub fn invariants(&self) -> &Invariants {
        self.invariants.get_or_init(|| Invariants::new(self.incidence()))
    }

    /// By place, a number of tokens that no run without ERROR passes, where one is known.
    pub fn bounds(&self) -> &[Option<i64>] {
        self.bounds.get_or_init(|| bounds::upper_bounds(self.incidence(), self.invariants()))
    }
}

/// The facts about each network of a run.
#[derive(Default)]
pub struct FactBase(Mutex<FxHashMap<usize, Arc<Facts>>>);

impl FactBase {
    /// The facts about this network, which are kept from now on.
    pub fn keep(&self, network: &Arc<Network>) -> Arc<Facts> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let facts = known.entry(Arc::as_ptr(network).addr());
        Arc::clone(facts.or_insert_with(|| Arc::new(Facts::new(Arc::clone(network)))))
    }

    /// Those that are kept, or else new ones: a sub-question's network may not outlast the question.
    pub fn about(&self, network: &Arc<Network>) -> Arc<Facts> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(&Arc::as_ptr(network).addr()).cloned().unwrap_or_else(|| Arc::new(Facts::new(Arc::clone(network))))
    }
}
