//! What a certificate sets out to prove of a check.

use super::{Certificate, Constant, Proof, Rejection};
use crate::kernel::encode::{Case, cases};
use crate::model::{Check, Query};

/// Cases that have no run, if their proofs are sound, and the verdict that follows.
pub struct Claims<'a> {
    pub cases: Vec<(Case, &'a Proof)>,
    pub holds: bool,
}

impl Certificate {
    /// Pairs each proof with its case. It fails if the certificate does not have the check's shape.
    pub fn claims(&self, check: &Check) -> Result<Claims<'_>, Rejection> {
        let network = &*check.network;
        let mut parts = Vec::new();
        let mut query = check.query.simplified(network);
        for Constant { condition, truth, cases } in &self.constants {
            let condition =
                query.conditions().into_iter().nth(*condition).ok_or("the formula has no such condition")?;
            query = query.assuming(network, &condition, *truth);
            parts.push((Query::always(if *truth { condition } else { !condition }), cases));
        }
        let (holds, rest) = match query.as_constant() {
            Some(truth) => (truth, Query::Never(Vec::new())),
            None => {
                let rest = query.restated(network).map_or(query, |restatement| restatement.query);
                (!matches!(rest, Query::Possibly(_)), rest)
            }
        };
        let mut claims = Claims { cases: Vec::new(), holds };
        for (part, proofs) in parts.into_iter().chain([(rest, &self.cases)]) {
            let cases = cases(network, &part).ok_or("the flow equations cannot express this formula")?;
            if cases.len() != proofs.len() {
                return Err(Rejection(format!("the claim has {} cases, but {} are proved", cases.len(), proofs.len())));
            }
            claims.cases.extend(cases.into_iter().zip(proofs));
        }
        Ok(claims)
    }
}
