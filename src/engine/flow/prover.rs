//! The flow engine's entry points.

use std::cell::RefCell;
use std::sync::Arc;

use super::inquiry::Inquiry;
use super::invariants::add_invariants;
use super::refine::Settings;
use super::solver::Solver;
use crate::engine::{Budget, Facts, Ledger};
use crate::kernel::encode::{Case, Encoding, cases};
use crate::kernel::ilp::{LIMIT, Meaning};
use crate::model::{Bound, Check, Condition, Linear, PlaceId, Query, Scenario};

/// The flow engine. One prover serves any number of checks and threads.
pub struct Prover {
    settings: Settings,
}

impl Prover {
    pub fn new(settings: Settings) -> Self {
        Self { settings }
    }

    /// Works on a check until it is closed, the budget is over, or nothing is left to try.
    pub fn decide(&self, facts: &Facts, ledger: &dyn Ledger, index: usize, budget: &Budget) {
        if let Some(cases) = cases(facts.network(), &ledger.check(index).query) {
            Inquiry::new(facts, &self.settings, &RefCell::default(), cases).decide(ledger, index, budget);
        }
    }

    /// The program of each case of a check: the first or, with `refined`, the one that the
    /// refinement loop ends with. `None` for a temporal formula that cannot be restated.
    pub fn programs(&self, check: &Check, refined: bool, budget: &Budget) -> Option<Vec<(Case, Encoding)>> {
        let (facts, statistics) = (Facts::new(Arc::clone(&check.network)), RefCell::default());
        let query = check.query.restated(&check.network).map_or_else(|| check.query.clone(), |restated| restated.query);
        let mut inquiry = Inquiry::new(&facts, &self.settings, &statistics, cases(&check.network, &query)?);
        if refined {
            inquiry.refine(&query, budget);
        }
        Some(inquiry.programs())
    }

    /// By view, a lower bound that holds in every run of an encoding's case.
    pub fn limits(&self, encoding: &Encoding, budget: &Budget) -> Vec<i64> {
        let facts = Facts::new(Arc::clone(&encoding.incidence.network));
        let mut encoding = encoding.clone();
        encoding.program.clauses.clear();
        if let Some(most) = self.most_tokens(&facts, budget) {
            let counters = facts.network().counters().len();
            for column in &mut encoding.program.columns {
                if matches!(column.meaning, Meaning::Tokens { place, .. } if (place as usize) < counters) {
                    column.upper.get_or_insert(most);
                }
            }
        }
        let mut solver = Solver::new(&encoding.program, false);
        add_invariants(facts.invariants(), &mut encoding, &mut solver);
        solver.implied_bounds(&encoding.program).to_vec()
    }

    /// A proved limit on the tokens in all counters together.
    fn most_tokens(&self, facts: &Facts, budget: &Budget) -> Option<i64> {
        let objective = Linear {
            tokens: (0..facts.network().counters().len()).map(|counter| (PlaceId::new(counter), 1)).collect(),
            ..Linear::default()
        };
        let query = Query::Bound(Bound { scenario: Scenario::reaching(Condition::TRUE), objective, negated: false });
        let statistics = RefCell::default();
        let mut inquiry = Inquiry::new(facts, &self.settings, &statistics, cases(facts.network(), &query)?);
        inquiry.try_to_refute(None, budget);
        let proof = facts.verifier().verify(inquiry.some_ceiling(None, budget)?, &query).ok()?;
        i64::try_from(proof.ceiling?).ok().filter(|&most| most <= LIMIT)
    }
}
