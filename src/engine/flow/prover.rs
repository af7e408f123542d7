//! The flow engine's entry points.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::inquiry::Inquiry;
use super::invariants::Invariants;
use super::refine::Settings;
use crate::engine::Budget;
use crate::engine::Ledger;
use crate::engine::flow::solver::Search;
use crate::kernel::encode::{Case, Encoding, Skeleton, cases};
use crate::kernel::ilp::Meaning;
use crate::kernel::proof::Verifier;
use crate::model::{Bound, Check, Condition, Linear, Network, PlaceId, Query, Scenario};
use crate::portfolio::Board;

/// What all checks of one network share.
pub struct Analysis {
    pub skeleton: Arc<Skeleton>,
    invariants: OnceLock<Invariants>,
}

impl Analysis {
    pub fn invariants(&self) -> &Invariants {
        self.invariants.get_or_init(|| Invariants::new(&self.skeleton))
    }
}

/// The flow engine. One prover serves any number of checks and threads.
pub struct Prover {
    pub(super) settings: Settings,
    analyses: Mutex<Vec<Arc<Analysis>>>,
}

impl Prover {
    pub fn new(settings: Settings) -> Self {
        Self { settings, analyses: Mutex::default() }
    }

    pub(super) fn analysis(&self, network: &Arc<Network>) -> Arc<Analysis> {
        let mut analyses = self.analyses.lock().unwrap_or_else(PoisonError::into_inner);
        analyses.iter().find(|known| Arc::ptr_eq(&known.skeleton.network, network)).cloned().unwrap_or_else(|| {
            let analysis = Arc::new(Analysis {
                skeleton: Arc::new(Skeleton::new(Arc::clone(network))),
                invariants: OnceLock::new(),
            });
            analyses.push(Arc::clone(&analysis));
            analysis
        })
    }

    /// Works on a check until it is closed, the budget is over, or nothing is left to try.
    pub fn decide(&self, ledger: &dyn Ledger, index: usize, budget: &Budget) {
        let check = ledger.check(index);
        let Some(cases) = cases(&check.network, &check.query) else { return };
        let analysis = self.analysis(&check.network);
        let mut inquiry = Inquiry::new(&analysis, &self.settings, cases);
        inquiry.pursue(ledger, index, budget);
        if ledger.is_open(index)
            && let Some(ceiling) = inquiry.some_ceiling(ledger.best(index), budget)
        {
            inquiry.conclude(ledger, index, Some(ceiling));
        }
    }

    /// The program of each case of a check: the first or, with `refined`, the one that the
    /// refinement loop ends with. `None` for a temporal formula that cannot be restated.
    pub fn programs(&self, check: &Check, refined: bool, budget: &Budget) -> Option<Vec<(Case, Encoding)>> {
        let analysis = self.analysis(&check.network);
        let mut inquiry = Inquiry::new(&analysis, &self.settings, cases(&check.network, &check.query)?);
        if refined {
            inquiry.pursue(&Board::new(vec![check.clone()], 1), 0, budget);
        }
        Some(inquiry.programs())
    }

    /// By view, a lower bound that holds in every run of an encoding's case.
    pub fn limits(&self, encoding: &Encoding, budget: &Budget) -> Vec<i64> {
        let analysis = self.analysis(&encoding.skeleton.network);
        let mut encoding = encoding.clone();
        encoding.program.clauses.clear();
        if let Some(most) = self.most_tokens(&analysis, budget) {
            let counters = analysis.skeleton.network.counters().len();
            for column in &mut encoding.program.columns {
                if matches!(column.meaning, Meaning::Tokens { place, .. } if (place as usize) < counters) {
                    column.upper.get_or_insert(most);
                }
            }
        }
        let mut search = Search::new(&encoding.program, false);
        analysis.invariants().add_to(&mut encoding, &mut search);
        search.implied_bounds(&encoding.program).to_vec()
    }

    /// A proved limit on the tokens in all counters together.
    fn most_tokens(&self, analysis: &Analysis, budget: &Budget) -> Option<i64> {
        let network = &analysis.skeleton.network;
        let objective = Linear {
            tokens: (0..network.counters().len()).map(|counter| (PlaceId::new(counter), 1)).collect(),
            ..Linear::default()
        };
        let query = Query::Bound(Bound { scenario: Scenario::reaching(Condition::TRUE), objective, negated: false });
        let mut inquiry = Inquiry::new(analysis, &self.settings, cases(network, &query)?);
        inquiry.try_to_refute(None, budget);
        let ceiling = inquiry.some_ceiling(None, budget);
        let certificate = inquiry.certificate(Some(ceiling?)).ok()?;
        Verifier::new(Arc::clone(network)).verify(certificate, &query).ok()?.ceiling
    }
}
