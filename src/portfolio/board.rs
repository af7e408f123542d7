//! The only place where a verdict is made. It replays every run, and has the kernel check every proof.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use super::findings::{Findings, Limit, Truth};
use crate::engine::{Evidence, Facts, Ledger, Outcome, Work, walk};
use crate::kernel::proof::{Certificate, Rejection};
use crate::model::trace::{ReplayError, Shown, Witness, replay, replay_run};
use crate::model::{Check, Query};

/// How often a search is told of a simpler formula. It starts that formula afresh each time.
const MOST_REVISIONS: usize = 6;

/// One check and what is known of it.
struct Row {
    asked: Check,
    /// A formula as scenarios, where that is exact.
    restated: Option<Check>,
    revisions: Vec<OnceLock<Check>>,
    facts: Arc<Facts>,
    findings: Mutex<Findings>,
    is_open: AtomicBool,
}

impl Row {
    /// The form that runs are replayed against.
    fn check(&self) -> &Check {
        self.restated.as_ref().unwrap_or(&self.asked)
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The findings about a list of checks.
pub struct Board {
    rows: Vec<Row>,
    witnesses_wanted: usize,
    started: Instant,
}

impl Board {
    /// With no facts yet.
    pub fn new(checks: Vec<Check>, witnesses_wanted: usize) -> Self {
        let base = crate::engine::FactBase::default();
        Self::with_facts(checks.into_iter().map(|check| (check.clone(), base.keep(&check.network))), witnesses_wanted)
    }

    /// A check with a witness stays open until it has `witnesses_wanted` different ones.
    pub fn with_facts(checks: impl Iterator<Item = (Check, Arc<Facts>)>, witnesses_wanted: usize) -> Self {
        let rows = checks.map(|(asked, facts)| Row {
            revisions: vec![OnceLock::new(); if asked.query.is_formula() { MOST_REVISIONS } else { 0 }],
            asked,
            restated: None,
            facts,
            findings: Mutex::default(),
            is_open: true.into(),
        });
        Self { rows: rows.collect(), witnesses_wanted, started: Instant::now() }
    }

    /// Shows strategies each invariant, reachability question or liveness form as scenarios.
    pub fn restating(mut self) -> Self {
        for row in self.rows.iter_mut().filter(|row| row.asked.query.is_formula()) {
            let network = &row.asked.network;
            let simplest = row.asked.query.simplified(network);
            // The scenarios of a formula that is plainly false would ask for a whole run, where none is needed.
            if simplest.as_constant().is_none()
                && let Some(restatement) = simplest.restated(network)
                && restatement.is_exact
            {
                row.restated = Some(Check::new(Arc::clone(network), restatement.query));
            }
        }
        self
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn facts(&self, index: usize) -> &Facts {
        &self.rows[index].facts
    }

    /// The answer as it stands. `interruption` is the cause to give if work was cut short.
    pub fn outcome(&self, index: usize, interruption: Option<&str>) -> Outcome {
        let row = &self.rows[index];
        let mut outcome = row.findings().outcome(&row.check().query, interruption, self.started.elapsed());
        if row.restated.is_some() {
            outcome.witnesses = outcome.witnesses.into_iter().map(Witness::uncut).collect();
        }
        outcome
    }

    /// Adds a cause to give if the check stays unknown.
    pub fn note(&self, index: usize, cause: String) {
        let notes = &mut self.rows[index].findings().notes;
        if !notes.contains(&cause) {
            notes.push(cause);
        }
    }

    fn record(&self, index: usize, work: Work, change: impl FnOnce(&mut Findings)) {
        let row = &self.rows[index];
        let (query, mut findings) = (&row.check().query, row.findings());
        change(&mut findings);
        if findings.is_contradictory(query) {
            findings.fault = Some("a replayed run contradicts a proof or a complete search".into());
        }
        let is_judged = findings.judgement(query).is_some();
        if findings.settled_after.is_none() {
            findings.work = Some(work);
            findings.settled_after = is_judged.then(|| self.started.elapsed());
        }
        let wants_more = matches!(query, Query::Never(_) | Query::Possibly(_))
            && (1..self.witnesses_wanted).contains(&findings.witnesses.len());
        if findings.fault.is_some() || (is_judged && !wants_more) {
            row.is_open.store(false, Ordering::Relaxed);
        }
    }

    fn limit(&self, index: usize, limit: Limit, work: Work) {
        self.record(index, work, |findings| {
            if findings.limit.as_ref().is_none_or(|known| limit.ceiling < known.ceiling) {
                findings.limit = Some(limit);
            }
        });
    }

    fn settle(&self, index: usize, truth: Truth, illustration: Option<Witness>, work: Work) {
        let Check { network, query } = self.rows[index].check();
        let unreal = illustration.as_ref().and_then(|run| replay_run(network, run).err());
        self.record(index, work, |findings| {
            if let Some(error) = unreal {
                findings.fault = Some(error.to_string());
            } else if findings.judgement(query).is_some_and(|(known, _)| known != truth.holds) {
                findings.fault = Some("two strategies disagree".into());
            } else if findings.settled_after.is_none() {
                findings.truth = Some(truth);
                findings.witnesses.extend(illustration);
            }
        });
    }
}

impl Ledger for Board {
    fn check(&self, index: usize) -> &Check {
        let row = &self.rows[index];
        row.revisions.iter().rev().find_map(OnceLock::get).unwrap_or_else(|| row.check())
    }

    fn asked(&self, index: usize) -> &Check {
        &self.rows[index].asked
    }

    fn is_open(&self, index: usize) -> bool {
        self.rows[index].is_open.load(Ordering::Relaxed)
    }

    fn best(&self, index: usize) -> Option<i128> {
        self.rows[index].findings().best
    }

    fn ceiling(&self, index: usize) -> Option<i128> {
        self.rows[index].findings().limit.as_ref().and_then(|limit| limit.ceiling)
    }

    fn offer(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        let Check { network, query } = self.rows[index].check();
        let shown = replay(network, query, &witness)?;
        self.record(index, work, |findings| match shown {
            Shown::Fits if findings.truth.as_ref().is_some_and(|truth| truth.holds) => {
                findings.fault = Some("a replayed run breaks a formula that was found to hold".into());
            }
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

    fn offer_shortened(&self, index: usize, witness: Witness, work: Work) -> Result<(), ReplayError> {
        let short = walk::shortened(self.rows[index].check(), &witness);
        let is_accepted = short.is_some_and(|short| self.offer(index, short, work).is_ok());
        // Where several runs are wanted, different ones may have the same short form.
        if is_accepted && !self.is_open(index) { Ok(()) } else { self.offer(index, witness, work) }
    }

    fn exhausted(&self, index: usize, ceiling: Option<i128>, work: Work) {
        self.limit(index, Limit { ceiling, proof: None }, work);
    }

    fn proved(&self, index: usize, certificate: Certificate, work: Work) -> Result<(), Rejection> {
        let row = &self.rows[index];
        let verified = row.facts.verifier().verify(certificate, &row.asked.query).inspect_err(|why| {
            self.note(index, format!("the checker rejected a proof ({why}); please report it"));
        })?;
        for lemma in &row.asked.network.lemmas {
            if row.asked.query == Query::always(lemma.clone()) {
                row.facts.add_lemma(lemma, &verified.cases);
            }
        }
        let (holds, ceiling) = (verified.holds(), verified.ceiling);
        let proof = Some(Arc::new(verified));
        let query = &row.check().query;
        if query.is_formula() {
            self.settle(index, Truth { holds, evidence: Evidence::Certificate, proof }, None, work);
        } else if holds == matches!(query, Query::Possibly(_)) {
            return Err("it proves the opposite of what the scenarios ask".into());
        } else {
            self.limit(index, Limit { ceiling, proof }, work);
        }
        Ok(())
    }

    fn decided(&self, index: usize, holds: bool, illustration: Option<Witness>, work: Work) {
        self.settle(index, Truth { holds, evidence: Evidence::Exhaustive, proof: None }, illustration, work);
    }

    fn shown(&self, index: usize, holds: bool, run: Witness, work: Work) {
        self.settle(index, Truth { holds, evidence: Evidence::Trace, proof: None }, Some(run), work);
    }

    fn concluded(&self, index: usize, holds: bool, evidence: Evidence, run: Option<Witness>, note: String, work: Work) {
        self.rows[index].findings().explanation = note;
        self.settle(index, Truth { holds, evidence, proof: None }, run, work);
    }

    fn revise(&self, index: usize, query: Query) {
        let row = &self.rows[index];
        if let Some(slot) = row.revisions.iter().find(|slot| slot.get().is_none()) {
            slot.get_or_init(|| Check::new(Arc::clone(&row.asked.network), query));
        }
    }

    fn remark(&self, index: usize, cause: String, work: Work) {
        self.record(index, work, |findings| {
            findings.remarks.insert(work.method, cause);
        });
    }
}
