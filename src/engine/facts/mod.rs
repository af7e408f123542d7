//! What is known of a network whatever the check. Each fact is found once, and every engine reads it.

mod bounds;
mod elimination;
mod invariants;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub use elimination::{Eliminator, Weights};
pub use invariants::{Invariants, Weighting};

use crate::kernel::encode::Incidence;
use crate::kernel::proof::{Proof, ProvedLemma, Statement, Verifier};
use crate::model::{Condition, Network};

/// The facts about one network.
pub struct Facts {
    network: Arc<Network>,
    verifier: OnceLock<Verifier>,
    invariants: OnceLock<Invariants>,
    bounds: OnceLock<Vec<Option<i64>>>,
    lemmas: Mutex<Vec<ProvedLemma>>,
}

impl Facts {
    pub fn new(network: Arc<Network>) -> Self {
        let (verifier, invariants, bounds, lemmas) = <_>::default();
        Self { network, verifier, invariants, bounds, lemmas }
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

    /// The conditions that are proved to hold until any ERROR. Later calls only add to the end.
    pub fn lemmas(&self) -> Vec<ProvedLemma> {
        self.lemma_list().clone()
    }

    pub fn lemma_count(&self) -> usize {
        self.lemma_list().len()
    }

    pub fn has_lemma(&self, condition: &Condition) -> bool {
        let statement = Statement::from(condition);
        self.lemma_list().iter().any(|lemma| lemma.condition == statement)
    }

    /// Keeps a lemma if the kernel accepts `cases`, which are those of `Query::always(condition)`.
    pub fn add_lemma(&self, condition: &Condition, cases: &[Proof]) -> bool {
        let mut lemma = ProvedLemma { condition: condition.into(), cases: Vec::new() };
        let needed = lemma.claims(&self.network).map_or(0, |claims| claims.len());
        lemma.cases.extend(cases.iter().take(needed).cloned());
        let is_proved = self.verifier().check_lemma(&lemma).is_ok();
        if is_proved && !self.has_lemma(condition) {
            self.lemma_list().push(lemma);
        }
        is_proved
    }

    fn lemma_list(&self) -> MutexGuard<'_, Vec<ProvedLemma>> {
        self.lemmas.lock().unwrap_or_else(PoisonError::into_inner)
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
