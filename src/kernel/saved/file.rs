//! A certificate as it is saved: its claim in the user's words, and the proof.

use serde::{Deserialize, Serialize};

use super::renumber::{from_names, to_names};
use crate::front::source::{Diagnostic, Source};
use crate::kernel::proof::{Certificate, Rejection};
use crate::model::Check;

const FORMAT: &str = "quipu certificate";

/// Any change to a name in `dictionary`, or to the meaning of a step, needs a new version. Version 1
/// has the numbers of the front end and of `encode` in place of names, and no verdict.
const VERSION: u32 = 2;

/// What a certificate was saved as a proof of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavedVerdict {
    Holds,
    Violated,
}

impl SavedVerdict {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Violated }
    }
}

/// What a certificate is about. The model's text is not part of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub target: String,
    pub defines: Vec<(String, String)>,
    pub check: String,
    pub property: String,
    /// Those of the property files, such as durations and fluents.
    pub declarations: String,
    /// The check stands in the model, so the model's wording of it is the one to prove.
    pub is_declared_in_model: bool,
    pub fair_choice: bool,
}

/// The contents of a certificate file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CertificateFile {
    format: String,
    version: u32,
    pub claim: Claim,
    /// Absent exactly in version 1, as are the names.
    pub verdict: Option<SavedVerdict>,
    /// What each number in the proof stands for.
    names: Option<Vec<String>>,
    proof: Certificate,
}

/// Read first, so that a later version is named as such and not as malformed.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

impl CertificateFile {
    /// It fails only if the certificate is no proof of the check.
    pub fn new(claim: Claim, certificate: &Certificate, check: &Check) -> Result<Self, Rejection> {
        let verdict = Some(SavedVerdict::of(certificate.claims(check)?.holds));
        let (proof, names) = to_names(certificate, check)?;
        Ok(Self { format: FORMAT.into(), version: VERSION, claim, verdict, names: Some(names), proof })
    }

    /// The proof, in the numbers that this check's network has.
    pub fn certificate(&self, check: &Check) -> Result<Certificate, Rejection> {
        match &self.names {
            Some(names) => from_names(&self.proof, names, check),
            None => Ok(self.proof.clone()),
        }
    }

    pub fn read(source: &Source) -> Result<Self, Diagnostic> {
        let malformed = |error: serde_json::Error| {
            let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
            source.span(at..at + 1).error(format!("this is not a certificate: {cause}"))
        };
        let Header { format, version } = serde_json::from_str(source.text()).map_err(malformed)?;
        if format != FORMAT {
            return Err(source.span(0..1).error(format!("this is not a certificate: its format is not `{FORMAT}`")));
        }
        if !(1..=VERSION).contains(&version) {
            let error = source.span(0..1).error(format!("this release cannot read certificates of version {version}"));
            return Err(error.hint("a later release of quipu may have written it"));
        }
        let file: Self = serde_json::from_str(source.text()).map_err(malformed)?;
        if [file.verdict.is_some(), file.names.is_some()] != [version > 1; 2] {
            let cause = "this is not a certificate: version 2 has a `verdict` and `names`, and version 1 has neither";
            return Err(source.span(0..1).error(cause));
        }
        Ok(file)
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("every key is a string") + "\n"
    }
}
