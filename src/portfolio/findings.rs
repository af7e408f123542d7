//! What has been found about one check, and the verdict that follows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::{Itertools, chain};

use crate::engine::{Evidence, Method, Outcome, Value, Verdict, Work};
use crate::kernel::proof::Verified;
use crate::model::Query;
use crate::model::trace::Witness;

/// That no run fits, or none takes a bound's objective above `ceiling`.
pub struct Limit {
    pub ceiling: Option<i128>,
    /// `None` after a complete search.
    pub proof: Option<Arc<Verified>>,
}

/// The truth of a temporal query.
pub struct Truth {
    pub holds: bool,
    pub evidence: Evidence,
    pub proof: Option<Arc<Verified>>,
}

#[derive(Default)]
pub struct Findings {
    pub witnesses: Vec<Witness>,
    pub best: Option<i128>,
    pub unbounded: bool,
    pub limit: Option<Limit>,
    pub truth: Option<Truth>,
    /// Two findings disagree, or one failed its replay after a complete search.
    pub fault: Option<String>,
    /// What the strategy that found the truth says about it.
    pub explanation: String,
    pub work: Option<Work>,
    /// Strategies that failed, or that lack something that the check needs.
    pub notes: Vec<String>,
    pub remarks: BTreeMap<Method, String>,
    pub settled_after: Option<Duration>,
}

impl Findings {
    /// Whether the check holds, and on what evidence.
    pub fn judgement(&self, query: &Query) -> Option<(bool, Evidence)> {
        if let Some(truth) = &self.truth {
            return Some((truth.holds, truth.evidence));
        }
        let wants_run = matches!(query, Query::Possibly(_) | Query::Bound(_));
        let is_bound = matches!(query, Query::Bound(_));
        if self.unbounded || (!is_bound && !self.witnesses.is_empty()) {
            return Some((wants_run, Evidence::Trace));
        }
        let limit = self.limit.as_ref().filter(|limit| limit.ceiling == self.best)?;
        let evidence = if limit.proof.is_some() { Evidence::Certificate } else { Evidence::Exhaustive };
        Some((is_bound || !wants_run, evidence))
    }

    pub fn is_contradictory(&self, query: &Query) -> bool {
        self.limit.as_ref().is_some_and(|limit| match (query, &self.truth) {
            (Query::Bound(_), _) => self.unbounded || self.best > limit.ceiling,
            (_, Some(truth)) => !truth.holds,
            (_, None) => !self.witnesses.is_empty(),
        })
    }

    /// `interruption` is the cause to give if work was cut short.
    pub fn outcome(&self, query: &Query, interruption: Option<&str>, elapsed: Duration) -> Outcome {
        let mut outcome = Outcome::unknown("", self.settled_after.unwrap_or(elapsed));
        outcome.work = self.work;
        if let Some(fault) = &self.fault {
            outcome.note = format!("internal fault, please report it: {fault}");
            return outcome;
        }
        outcome.witnesses = self.witnesses.clone();
        let Some((holds, evidence)) = self.judgement(query) else {
            let range = self.range(query);
            let remarks = chain(&self.notes, self.remarks.values()).map(String::as_str);
            outcome.note = chain!(range.as_deref(), interruption, remarks).join("; ");
            return outcome;
        };
        outcome.verdict = if holds { Verdict::Holds } else { Verdict::Violated };
        outcome.evidence = Some(evidence);
        outcome.note = self.explanation.clone();
        outcome.certificate = match (&self.truth, &self.limit) {
            (Some(Truth { proof, .. }), _) | (None, Some(Limit { proof, .. })) => proof.clone(),
            (None, None) => None,
        };
        if let Query::Bound(bound) = query {
            let exact = self.best.map(|best| Value::Exact(if bound.negated { -best } else { best }));
            outcome.value = if self.unbounded { Some(Value::Unbounded) } else { exact };
            if outcome.value.is_none() {
                outcome.note = "no run has such a stretch, so there is no value".into();
            }
        }
        outcome
    }

    /// What is known of an inexact bound.
    fn range(&self, query: &Query) -> Option<String> {
        let Query::Bound(bound) = query else { return None };
        let (reached, proved) = (self.best, self.limit.as_ref().and_then(|limit| limit.ceiling));
        let (low, high) =
            if bound.negated { (proved.map(|value| -value), reached.map(|value| -value)) } else { (reached, proved) };
        match (low, high) {
            (Some(low), Some(high)) => Some(format!("the value is in {low}..{high}")),
            (Some(low), None) => Some(format!("the value is at least {low}")),
            (None, Some(high)) => Some(format!("the value is at most {high}")),
            (None, None) => None,
        }
    }
}
