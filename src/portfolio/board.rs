//! The ledger that turns findings into verdicts.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{Evidence, Outcome, Value, Verdict};
use crate::engine::{Ledger, Method, Work};
use crate::kernel::proof::Certificate;
use crate::model::trace::{ReplayError, Shown, Witness, replay, replay_run};
use crate::model::{Check, Query};

/// That no run fits, or none takes a bound's objective above `ceiling`.
struct Limit {
    ceiling: Option<i128>,
    certificate: Option<Arc<Certificate>>,
}

#[derive(Default)]
struct Findings {
    witnesses: Vec<Witness>,
    best: Option<i128>,
    unbounded: bool,
    limit: Option<Limit>,
    /// Of a temporal query.
    truth: Option<(bool, Evidence)>,
    /// The proof of `truth`.
    certificate: Option<Arc<Certificate>>,
    /// Two findings disagree, or one failed its replay after a complete search.
    fault: Option<String>,
    work: Option<Work>,
    remarks: BTreeMap<Method, String>,
    settled_after: Option<Duration>,
}

/// The findings about a list of checks.
pub struct Board {
    checks: Vec<Check>,
    findings: Vec<Mutex<Findings>>,
    open: Vec<AtomicBool>,
    witnesses_wanted: usize,
    started: Instant,
}

impl Board {
    /// A check with a witness stays open until it has `witnesses_wanted` different ones.
    pub fn new(checks: Vec<Check>, witnesses_wanted: usize) -> Self {
        Self {
            findings: checks.iter().map(|_| Mutex::default()).collect(),
            open: checks.iter().map(|_| AtomicBool::new(true)).collect(),
            checks,
            witnesses_wanted,
            started: Instant::now(),
        }
    }

    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// The answer as it stands. `interruption` is the cause to give if work was cut short.
    pub fn outcome(&self, index: usize, interruption: Option<&str>) -> Outcome {
        let findings = self.findings(index);
        let query = &self.checks[index].query;
        let mut outcome = Outcome {
            verdict: Verdict::Unknown,
            value: None,
            evidence: None,
            work: findings.work,
            elapsed: findings.settled_after.unwrap_or_else(|| self.started.elapsed()),
            witnesses: findings.witnesses.clone(),
            certificate: None,
            note: String::new(),
            warnings: Vec::new(),
        };
        if let Some(fault) = &findings.fault {
            outcome.witnesses.clear();
            outcome.note = format!("internal fault, please report it: {fault}");
        } else if let Some((holds, evidence)) = findings.judgement(query) {
            outcome.verdict = if holds { Verdict::Holds } else { Verdict::Violated };
            outcome.evidence = Some(evidence);
            let of_limit = || findings.limit.as_ref().and_then(|limit| limit.certificate.clone());
            outcome.certificate = findings.certificate.clone().or_else(of_limit);
            if let Query::Bound(bound) = query {
                let exact = findings.best.map(|best| Value::Exact(if bound.negated { -best } else { best }));
                outcome.value = if findings.unbounded { Some(Value::Unbounded) } else { exact };
                if outcome.value.is_none() {
                    outcome.note = "no run has such a stretch, so there is no value".into();
                }
            }
        } else {
            let causes = interruption.into_iter().chain(findings.remarks.values().map(String::as_str));
            outcome.note = findings.range(query).into_iter().chain(causes.map(String::from)).join("; ");
        }
        outcome
    }

    /// Reports the truth of a temporal query, which was established for an equivalent one.
    pub fn settle(
        &self,
        index: usize,
        truth: (bool, Evidence),
        illustration: Option<Witness>,
        certificate: Option<Arc<Certificate>>,
        work: Work,
    ) {
        let unreal = illustration.as_ref().and_then(|run| replay_run(&self.checks[index].network, run).err());
        self.record(index, work, |findings| {
            if let Some(error) = unreal {
                findings.fault = Some(error.to_string());
            } else if findings.judgement(&self.checks[index].query).is_some_and(|(known, _)| known != truth.0) {
                findings.fault = Some("two strategies disagree".into());
            } else if findings.settled_after.is_none() {
                (findings.truth, findings.certificate) = (Some(truth), certificate);
                findings.witnesses.extend(illustration);
            }
        });
    }

    fn findings(&self, index: usize) -> MutexGuard<'_, Findings> {
        self.findings[index].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, index: usize, work: Work, change: impl FnOnce(&mut Findings)) {
        let query = &self.checks[index].query;
        let mut findings = self.findings(index);
        change(&mut findings);
        if findings.is_contradictory(query) {
            findings.fault = Some("a replayed run contradicts a proof or a complete search".into());
        }
        let judged = findings.judgement(query);
        if findings.settled_after.is_none() {
            findings.work = Some(work);
            findings.settled_after = judged.map(|_| self.started.elapsed());
        }
        let wants_more = matches!(query, Query::Never(_) | Query::Possibly(_))
            && (1..self.witnesses_wanted).contains(&findings.witnesses.len());
        if findings.fault.is_some() || (judged.is_some() && !wants_more) {
            self.open[index].store(false, Ordering::Relaxed);
        }
    }

    fn limit(&self, index: usize, limit: Limit, work: Work) {
        self.record(index, work, |findings| {
            if findings.limit.as_ref().is_none_or(|known| limit.ceiling < known.ceiling) {
                findings.limit = Some(limit);
            }
        });
    }
}

impl Findings {
    fn judgement(&self, query: &Query) -> Option<(bool, Evidence)> {
        let limit = self.limit.as_ref();
        let proof =
            limit.map(|limit| if limit.certificate.is_some() { Evidence::Certificate } else { Evidence::Exhaustive });
        let witnessed = !self.witnesses.is_empty();
        match (query, self.truth) {
            (Query::Bound(_), _) if self.unbounded => Some((true, Evidence::Trace)),
            (Query::Bound(_), _) => {
                proof.filter(|_| limit.is_some_and(|limit| limit.ceiling == self.best)).map(|proof| (true, proof))
            }
            (Query::Possibly(_), _) if witnessed => Some((true, Evidence::Trace)),
            (Query::Possibly(_), _) => proof.map(|proof| (false, proof)),
            (_, Some(truth)) => Some(truth),
            (_, None) if witnessed => Some((false, Evidence::Trace)),
            (_, None) => proof.map(|proof| (true, proof)),
        }
    }

    fn is_contradictory(&self, query: &Query) -> bool {
        self.limit.as_ref().is_some_and(|limit| match (query, self.truth) {
            (Query::Bound(_), _) => self.unbounded || self.best > limit.ceiling,
            (_, Some((truth, _))) => !truth,
            (_, None) => !self.witnesses.is_empty(),
        })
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

impl Ledger for Board {
    fn check(&self, index: usize) -> &Check {
        &self.checks[index]
    }

    fn is_open(&self, index: usize) -> bool {
        self.open[index].load(Ordering::Relaxed)
    }

    fn best(&self, index: usize) -> Option<i128> {
        self.findings(index).best
    }

    fn ceiling(&self, index: usize) -> Option<i128> {
        self.findings(index).limit.as_ref().and_then(|limit| limit.ceiling)
    }

    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        let Check { network, query, .. } = &self.checks[index];
        let shown = replay(network, query, &witness)?;
        self.record(index, work, |findings| match shown {
            Shown::Fits => {
                let is_new = findings.witnesses.iter().all(|known| known.text(network) != witness.text(network));
                if findings.witnesses.len() < self.witnesses_wanted && is_new {
                    findings.witnesses.push(witness);
                }
            }
            Shown::Value(value) if findings.unbounded || Some(value) <= findings.best => {}
            Shown::Value(value) => (findings.best, findings.witnesses) = (Some(value), vec![witness]),
            Shown::Unbounded => (findings.unbounded, findings.witnesses) = (true, vec![witness]),
        });
        Ok(())
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.limit(index, Limit { ceiling, certificate: None }, work);
    }

    fn proved(&self, index: usize, ceiling: Option<i128>, certificate: Arc<Certificate>, work: Work) {
        self.limit(index, Limit { ceiling, certificate: Some(certificate) }, work);
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.settle(index, (holds, Evidence::Exhaustive), illustration, None, work);
    }

    fn remark(&self, index: usize, cause: String, work: Work) {
        self.record(index, work, |findings| {
            findings.remarks.insert(work.method, cause);
        });
    }
}
