//! Saves a design's proofs, and checks saved ones against the text of a model.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::front::Question;
use crate::front::load::{Model, Selection, View, is_colour_blind};
use crate::front::source::{Diagnostic, Source};
use crate::kernel::proof::{Rejection, Verified, Verifier};
use crate::kernel::saved::{CertificateFile, Claim, SavedVerdict};
use crate::model::Query;
use crate::model::trace::{Witness, replay};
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
        let file = CertificateFile::new(claim, answer.outcome.certificate.as_ref()?, &answer.check.check());
        Some(file.expect("the kernel has accepted this certificate for this check").text())
    }
}

/// Checks a certificate against a model, with no solver and no floating point. The certificate
/// names its target and its constants; what `overrides` says takes their place. It is rejected
/// unless it proves the verdict that it was saved for.
pub fn verify(
    model: impl AsRef<Path>,
    certificate: &Source,
    overrides: &Selection,
) -> Result<Verification, Diagnostic> {
    let file = CertificateFile::read(certificate)?;
    let claim = &file.claim;
    let is_kept = |(name, _): &&(String, String)| overrides.defines.iter().all(|(other, _)| other != name);
    let selection = Selection {
        target: Some(overrides.target.clone().unwrap_or_else(|| claim.target.clone())),
        defines: claim.defines.iter().filter(is_kept).chain(&overrides.defines).cloned().collect(),
    };
    let defines: String = selection.defines.iter().map(|(name, value)| format!(", {name}={value}")).collect();
    let subject = format!("{} of {}{defines}", claim.check, selection.target.as_deref().unwrap_or_default());
    let check = match Model::open(&model, &selection) {
        Ok(model) if model.is_coloured() => coloured_check_of(&model, &file),
        Ok(model) => check_of(&model, claim),
        // A model that is sound in itself is merely not the one that the certificate is about.
        Err(misfit) => Model::open(&model, overrides).map(|_| Err(misfit))?,
    };
    let finding = check
        .map_err(|misfit| format!("its claim cannot be stated of this model: {}", misfit.message))
        .and_then(|check| {
            let text = &check.text;
            let proof = verified(&file, &check).map_err(|why| format!("it does not prove `{text}`: {why}"))?;
            let saved = match file.verdict {
                Some(verdict) => verdict,
                None => unstated_verdict(model.as_ref(), &file, &check, *overrides == Selection::default())?,
            };
            match (saved, proof.holds()) {
                (SavedVerdict::Holds, false) => {
                    Err(format!("it was saved as a proof that `{text}` holds, but here that is violated"))
                }
                (SavedVerdict::Violated, true) => {
                    Err(format!("it was saved as a proof that `{text}` is violated, but here that holds"))
                }
                _ => Ok(proved(&check, &proof)),
            }
        });
    Ok(Verification { subject, finding })
}

fn verified(file: &CertificateFile, check: &Question) -> Result<Verified, Rejection> {
    Verifier::new(Arc::clone(&check.network)).verify(file.certificate(&check.check())?, &check.query)
}

/// The verdict that a file of version 1 was saved for: what it would prove of the property, the target
/// and the constants that it records. `check` is what it is now put to.
fn unstated_verdict(
    model: &Path,
    file: &CertificateFile,
    check: &Question,
    is_same_instance: bool,
) -> Result<SavedVerdict, String> {
    let Claim { target, defines, check: name, property, declarations, fair_choice, .. } = &file.claim;
    let unknown =
        |why: String| format!("it is of version 1, and the verdict that it was saved for cannot be worked out: {why}");
    let original = if is_same_instance && *property == check.text {
        check.check()
    } else {
        let model = Model::open(model, &Selection { target: Some(target.clone()), defines: defines.clone() });
        let question = model.and_then(|model| match check_of(&model, &file.claim) {
            Ok(question) if question.text == *property => Ok(question),
            _ => model.rebuild(name, property, declarations, *fair_choice),
        });
        question.map_err(|why| unknown(why.message))?.check()
    };
    let holds = file.certificate(&original).and_then(|proof| Ok(proof.claims(&original)?.holds));
    // A formula that the empty run breaks was reported with that run, and never with a certificate.
    let has_trace = matches!(original.query, Query::Ltl(_))
        && replay(&original.network, &original.query, &Witness::of_steps(Vec::new())).is_ok();
    Ok(SavedVerdict::of(holds.map_err(|why| unknown(why.0))? || has_trace))
}

fn check_of(model: &Model, claim: &Claim) -> Result<Question, Diagnostic> {
    let declared = claim.is_declared_in_model.then(|| model.declared(&claim.check, claim.fair_choice)).flatten();
    declared.map_or_else(|| model.rebuild(&claim.check, &claim.property, &claim.declarations, claim.fair_choice), Ok)
}

/// The claim as a question of the first plain net that the proof fits, of those that may stand for a coloured one.
fn coloured_check_of(model: &Model, file: &CertificateFile) -> Result<Question, Diagnostic> {
    let fits = |check: &Question| verified(file, check).is_ok();
    if let Some(folded) = check_of(model, &file.claim).ok().filter(|folded| folded.warnings.is_empty()) {
        if let Some(check) = model.relaxed(&folded).filter(fits) {
            return Ok(check);
        }
        if model.can_merge()
            && is_colour_blind(&folded.query)
            && let Ok(merged) = model.view(View::Merged, &|| true)
            && let Some(check) = merged.restated(&folded).ok().filter(fits)
        {
            return Ok(check);
        }
    }
    check_of(model.unfolded()?, &file.claim)
}

fn proved(check: &Question, proof: &Verified) -> String {
    let text = &check.text;
    match (&check.query, proof.ceiling) {
        (Query::Bound(bound), Some(ceiling)) if bound.negated => {
            format!("`{text}` is at least {}", ceiling.saturating_neg())
        }
        (Query::Bound(_), Some(ceiling)) => format!("`{text}` is at most {ceiling}"),
        (Query::Bound(_), None) => format!("`{text}` has no value: no run has such a stretch"),
        _ if proof.holds() => format!("`{text}` holds"),
        _ => format!("`{text}` is violated"),
    }
}
