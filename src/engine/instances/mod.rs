//! Puts a check to the other strategies for one value of the parameters after another.
//!
//! That decides anything where the values are finitely many. It also serves `EF`, which must hold for
//! all values and so has no form as scenarios: one value refutes it, and a run that generalises proves it.

mod generalise;

use std::sync::Arc;

use super::{Context, Fit, Means, Method, Outcome, Strategy, Value, Verdict, Work};
use crate::model::trace::Witness;
use crate::model::{Check, Condition, Ctl, Feature, Paths, PlaceId, Query, Scenario, Valuations};

pub struct Instances;

impl Strategy for Instances {
    fn name(&self) -> &'static str {
        "the check of one instance after another"
    }

    fn takes(&self, Check { network, query }: &Check) -> Fit {
        (network.has_parameters() && (reachability_goal(query).is_some() || Valuations::new(network).is_finite()))
            .into()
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
        let (Context { ledger, budget, .. }, index) = (*context, checks[0]);
        let Check { network, query } = ledger.check(index);
        let goal = reachability_goal(query);
        let asked = goal.map_or_else(|| query.clone(), |goal| Query::Possibly(Scenario::reaching(goal.clone())));
        let mut valuations = Valuations::new(network);
        let mut work = Work::by(Method::Reach);
        for (values, number) in valuations.by_ref().zip(1u64..) {
            if !ledger.is_open(index) || !budget.proceed() {
                return;
            }
            let mut outcome =
                context.ask(Means::Any, Check::new(Arc::new(network.instance(&values)), asked.clone()), budget);
            work = outcome.work.unwrap_or(work);
            for witness in &mut outcome.witnesses {
                witness.parameters = values.clone();
            }
            if let (Some(goal), Some(run)) = (goal, outcome.witnesses.first())
                && number.is_power_of_two()
                && generalise::reaches_for_all(context, goal, run, budget)
            {
                return ledger.shown(index, true, run.clone(), work);
            }
            if !hand_in(context, index, query, outcome, values, work) {
                return;
            }
            if number.is_power_of_two() {
                ledger.remark(index, format!("the {number} smallest values of the parameters settle nothing"), work);
            }
        }
        match query {
            _ if !valuations.is_exhausted() => {}
            Query::Ltl(_) | Query::Ctl(_) | Query::Progress(_) => ledger.decided(index, true, None, work),
            _ => ledger.exhausted(index, ledger.best(index), work),
        }
    }
}

fn reachability_goal(query: &Query) -> Option<&Condition> {
    match query {
        Query::Ctl(Ctl::Eventually(Paths::Some, goal)) if let Ctl::State(condition) = &**goal => Some(condition),
        _ => None,
    }
}

/// Reports what one instance shows, and says whether the answer now rests on the other instances alone.
fn hand_in(
    context: &Context,
    index: usize,
    query: &Query,
    outcome: Outcome,
    values: Vec<(PlaceId, i64)>,
    work: Work,
) -> bool {
    let ledger = context.ledger;
    let run = outcome.witnesses.into_iter().next();
    match (query, outcome.verdict) {
        (_, Verdict::Unknown) => false,
        (Query::Never(_) | Query::Ltl(_) | Query::Ctl(_) | Query::Progress(_), Verdict::Holds) => true,
        (Query::Possibly(_), Verdict::Violated) => true,
        (Query::Ltl(_) | Query::Ctl(_) | Query::Progress(_), Verdict::Violated) => {
            // Even a run without steps names the values.
            let run = run.unwrap_or_else(|| Witness { parameters: values, ..Witness::of_steps(Vec::new()) });
            if ledger.offer(index, run.clone(), work).is_err() {
                ledger.decided(index, false, Some(run), work);
            }
            false
        }
        (Query::Bound(_), _) => {
            run.is_none_or(|run| ledger.offer(index, run, work).is_ok()) && outcome.value != Some(Value::Unbounded)
        }
        _ => {
            run.map(|run| ledger.offer(index, run, work));
            false
        }
    }
}
