//! Saves a design's proofs, and checks saved ones against the text of a model.

use std::fmt;
use std::path::Path;

use crate::front::Question;
use crate::front::load::{Model, Selection};
use crate::front::source::{Diagnostic, Source};
use crate::kernel::proof::{self, CertificateFile, Claim};
use crate::model::Query;
use crate::output::report::Answer;
use crate::{Design, Questions};

/// What [`verify`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verification {
    /// The check and the instance of the model that the certificate is about.
    pub subject: String,
    /// What is proved, or why nothing is.
    pub finding: Result<String, String>,
}

impl fmt::Display for Verification {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.finding {
            Ok(proved) => write!(out, "verified  {}\n  {proved}", self.subject),
            Err(why) => write!(out, "rejected  {}\n  {why}", self.subject),
        }
    }
}

impl Design {
    /// The text of a certificate file, if the answer to one of these questions rests on a certificate.
    pub fn certificate(&self, questions: &Questions, answer: &Answer) -> Option<String> {
        let claim = Claim {
            target: self.model().target().into(),
            defines: self.defines.clone(),
            check: answer.check.name.clone(),
            property: answer.check.text.clone(),
            declarations: answer.check.declarations.to_string(),
            is_declared_in_model: questions.files.is_empty() && questions.properties.is_empty(),
            fair_choice: !questions.no_fair_choice,
        };
        Some(CertificateFile::new(claim, proof::Certificate::clone(answer.outcome.certificate.as_ref()?)).text())
    }
}

/// Checks a certificate against a model, with no solver and no floating point. The certificate
/// names its target and its constants; what `overrides` says takes their place.
pub fn verify(
    model: impl AsRef<Path>,
    certificate: &Source,
    overrides: &Selection,
) -> Result<Verification, Diagnostic> {
    let CertificateFile { claim, proof, .. } = CertificateFile::read(certificate)?;
    let is_kept = |(name, _): &&(String, String)| overrides.defines.iter().all(|(other, _)| other != name);
    let selection = Selection {
        target: Some(overrides.target.clone().unwrap_or_else(|| claim.target.clone())),
        defines: claim.defines.iter().filter(is_kept).chain(&overrides.defines).cloned().collect(),
    };
    let defines: String = selection.defines.iter().map(|(name, value)| format!(", {name}={value}")).collect();
    let subject = format!("{} of {}{defines}", claim.check, selection.target.as_deref().unwrap_or_default());
    let check = match Model::open(&model, &selection) {
        Ok(model) => check_of(&model, &claim),
        // A model that is sound in itself is merely not the one that the certificate is about.
        Err(misfit) => Model::open(&model, overrides).map(|_| Err(misfit))?,
    };
    let finding = check
        .map_err(|misfit| format!("its claim cannot be stated of this model: {}", misfit.message))
        .and_then(|check| {
            let holds = proof::verify(&proof, &check.check())
                .map_err(|why| format!("it does not prove `{}`: {why}", check.text))?;
            Ok(proved(&check, holds, proof.ceiling))
        });
    Ok(Verification { subject, finding })
}

fn check_of(model: &Model, claim: &Claim) -> Result<Question, Diagnostic> {
    let declared = claim.is_declared_in_model.then(|| model.declared(&claim.check, claim.fair_choice)).flatten();
    declared.map_or_else(|| model.rebuild(&claim.check, &claim.property, &claim.declarations, claim.fair_choice), Ok)
}

fn proved(check: &Question, holds: bool, ceiling: Option<i64>) -> String {
    let text = &check.text;
    match (&check.query, ceiling.map(i128::from)) {
        (Query::Bound(bound), Some(ceiling)) if bound.negated => format!("`{text}` is at least {}", -ceiling),
        (Query::Bound(_), Some(ceiling)) => format!("`{text}` is at most {ceiling}"),
        (Query::Bound(_), None) => format!("`{text}` has no value: no run has such a stretch"),
        _ if holds => format!("`{text}` holds"),
        _ => format!("`{text}` is violated"),
    }
}
