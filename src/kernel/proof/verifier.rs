//! The one entry by which a certificate becomes a proof, for `check` and `verify` alike.

use std::ops::Deref;
use std::sync::Arc;

use super::{Certificate, Rejection, check_proof};
use crate::kernel::encode::Incidence;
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
}

impl Verifier {
    pub fn new(network: Arc<Network>) -> Self {
        Self { incidence: Arc::new(Incidence::new(network)) }
    }

    pub fn incidence(&self) -> &Arc<Incidence> {
        &self.incidence
    }

    /// Accepts the certificate only if it proves that no run fits the query's scenarios, or for a
    /// bound that none exceeds the certificate's ceiling.
    pub fn verify(&self, certificate: Certificate, query: &Query) -> Result<Verified, Rejection> {
        let claims = certificate.claims(&Check::new(Arc::clone(&self.incidence.network), query.clone()))?;
        for (number, (case, proof)) in claims.cases.iter().enumerate() {
            proof
                .encoding(&self.incidence, case)
                .and_then(|encoding| check_proof(encoding, certificate.ceiling, &proof.steps))
                .map_err(|why| Rejection(format!("case {number}: {why}")))?;
        }
        let holds = claims.holds;
        Ok(Verified { certificate, holds })
    }
}

/// Checks one certificate, and says whether the check then holds.
pub fn verify(certificate: &Certificate, check: &Check) -> Result<bool, Rejection> {
    Verifier::new(Arc::clone(&check.network)).verify(certificate.clone(), &check.query).map(|proof| proof.holds)
}
