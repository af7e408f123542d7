//! Data-flow analysis in the manner of FLAVERS (Dwyer, Clarke, Cobleigh and Naumovich 2004).
//!
//! It propagates the state of the property together with those of a few *constraints*, which are
//! processes and counters. All else may take any step at any time. A path to a violation that the
//! network cannot take names the next constraint. `docs/dataflow.md` has the method.

mod propagation;
mod refinement;
#[cfg(test)]
mod tests;

use self::propagation::{Constraints, Propagation};
use self::refinement::Verdict;
use super::systems::{self, Finding};
use super::{Context, Fit, Meter, Method, Strategy, Work, induction};
use crate::kernel::proof::induction::System;
use crate::model::{Check, Feature};

pub struct Dataflow;

impl Strategy for Dataflow {
    fn name(&self) -> &'static str {
        "the data-flow engine"
    }

    fn takes(&self, check: &Check) -> Fit {
        systems::is_safety(check).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        systems::decide(context, checks[0], Work::by(Method::Dataflow), |system, work| {
            solve(context, system, work).unwrap_or_else(|cause| {
                context.ledger.remark(checks[0], cause, *work);
                Finding::Nothing
            })
        });
    }
}

fn solve(context: &Context, system: System, work: &mut Work) -> Result<Finding, String> {
    let (network, meter) = (context.facts.network(), Meter::new(context.budget));
    let mut constraints = Constraints::new(&system);
    let cubes = loop {
        let count = constraints.count();
        let stopped = |why| format!("data-flow analysis stopped with {count} constraints: {why}");
        let mut propagation = Propagation::new(&system, &constraints);
        let path = propagation.run(&meter).map_err(stopped)?;
        *work.rounds.get_or_insert(0) += 1;
        work.states = work.states.max(Some(propagation.tuple_count() as u64));
        let Some(path) = path else { break propagation.complement() };
        match refinement::examine(network, &system, &constraints, &path, &meter).map_err(stopped)? {
            Verdict::Real(path) => return Ok(Finding::Path(path)),
            Verdict::Spurious(culprits) if constraints.add(&culprits) => {}
            Verdict::Spurious(_) => return Err("data-flow analysis cannot follow counts that grow so large".into()),
        }
    };
    Ok(induction::complete(network, system, cubes, &meter).map_or(Finding::Nothing, Finding::Invariant))
}
