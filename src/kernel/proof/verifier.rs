//! The one entry by which a certificate becomes a proof, for `check` and `verify` alike.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Certificate, Proof, ProvedLemma, Rejection, check_proof};
use crate::kernel::encode::{Case, Incidence};
use crate::model::{Check, Network, Query};

/// A certificate that the checker has accepted whole. Only [`Verifier::verify`] makes one.
#[derive(Debug)]
pub struct Verified {
    certificate: Certificate,
    holds: bool,
}

impl Verified {
    /// The verdict that it proves.
    pub fn holds(&self) -> bool {
        self.holds
    }
}

impl Deref for Verified {
    type Target = Certificate;

    fn deref(&self) -> &Certificate {
        &self.certificate
    }
}

/// Checks certificates about one network.
pub struct Verifier {
    incidence: Arc<Incidence>,
    /// Many cases and certificates may contain one lemma.
    accepted: Mutex<Vec<ProvedLemma>>,
}

impl Verifier {
    pub fn new(network: Arc<Network>) -> Self {
        Self { incidence: Arc::new(Incidence::new(network)), accepted: Mutex::default() }
    }

    pub fn incidence(&self) -> &Arc<Incidence> {
        &self.incidence
    }

    /// Accepts the certificate only if it proves that no run fits the query's scenarios, or for a
    /// bound that none exceeds the certificate's ceiling.
    pub fn verify(&self, certificate: Certificate, query: &Query) -> Result<Verified, Rejection> {
        let claims = certificate.claims(&Check::new(Arc::clone(&self.incidence.network), query.clone()))?;
        for (number, (case, proof)) in claims.cases.iter().enumerate() {
            self.check_case(case, proof, certificate.ceiling)
                .map_err(|why| Rejection(format!("case {number}: {why}")))?;
        }
        let holds = claims.holds;
        Ok(Verified { certificate, holds })
    }

    fn check_case(&self, case: &Case, proof: &Proof, ceiling: Option<i128>) -> Result<(), Rejection> {
        if let Some(invariant) = &proof.invariant {
            return invariant.check(&self.incidence.network, case, ceiling);
        }
        for (number, lemma) in proof.lemmas.iter().enumerate() {
            self.check_lemma(lemma).map_err(|why| Rejection(format!("lemma {number}: {why}")))?;
        }
        check_proof(proof.encoding(&self.incidence, case)?, ceiling, &proof.steps)
    }

    pub fn check_lemma(&self, lemma: &ProvedLemma) -> Result<(), Rejection> {
        let accepted = || self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        if accepted().contains(lemma) {
            return Ok(());
        }
        let claims = lemma.claims(&self.incidence.network)?;
        if claims.len() != lemma.cases.len() {
            return Err("it does not have one proof for each case".into());
        }
        for (case, proof) in claims.iter().zip(&lemma.cases) {
            self.check_case(case, proof, None)?;
        }
        accepted().push(lemma.clone());
        Ok(())
    }
}

/// Checks one certificate, and says whether the check then holds.
#[cfg(test)]
pub fn verify(certificate: &Certificate, check: &Check) -> Result<bool, Rejection> {
    Verifier::new(Arc::clone(&check.network)).verify(certificate.clone(), &check.query).map(|proof| proof.holds)
}
