//! A certificate as it is saved: its claim in the user's words, and the proof.

use serde::{Deserialize, Serialize};

use super::Certificate;
use crate::front::source::{Diagnostic, Source};

const FORMAT: &str = "quipu certificate";

/// Any change to what `encode` numbers, or to the meaning of a step, needs a new version and a
/// migration of the old.
const VERSION: u32 = 1;

/// What a certificate is about. The model's text is not part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub proof: Certificate,
}

/// Read first, so that a later version is named as such and not as malformed.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

impl CertificateFile {
    pub fn new(claim: Claim, proof: Certificate) -> Self {
        Self { format: FORMAT.into(), version: VERSION, claim, proof }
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
        if version != VERSION {
            let error = source.span(0..1).error(format!("this release cannot read certificates of version {version}"));
            return Err(error.hint("a later release of quipu may have written it"));
        }
        serde_json::from_str(source.text()).map_err(malformed)
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("every key is a string") + "\n"
    }
}
