//! What a proof consists of. `docs/certificates.md` describes the same as JSON.

use serde::{Deserialize, Serialize};

use super::induction::Invariant;
use super::{Combination, Direction, Rejection, Siphon, Statement, Supply, Threshold};
use crate::kernel::encode::{Case, CaseKind, Cut, Encoding, cases};
use crate::kernel::ilp::{ClauseId, Literal, Origin, RowId};
use crate::model::{AutomatonId, EventId, Network, Query};

/// No case has more prefixes than this, since each is as large as a segment.
pub const MOST_PREFIXES: usize = 256;

/// A proof that no run fits a query's scenarios, or that none takes its objective above a ceiling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    pub ceiling: Option<i128>,
    /// One for each case of the query, in order.
    pub cases: Vec<Proof>,
    /// For a temporal formula. Each simplifies it in turn, and `cases` are those of what is left.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<Constant>,
}

impl Certificate {
    /// Every proof in it, in the order of [`Certificate::claims`].
    pub fn proofs_mut(&mut self) -> impl Iterator<Item = &mut Proof> {
        self.constants.iter_mut().flat_map(|constant| &mut constant.cases).chain(&mut self.cases)
    }
}

/// A proof that a condition has one truth value in every reachable state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constant {
    /// Its position among the conditions of the formula, as simplified so far.
    pub condition: usize,
    pub truth: bool,
    pub cases: Vec<Proof>,
}

/// A refutation of one case's program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    /// The groups of automata whose products are added to the program.
    #[serde(rename = "windows")]
    pub products: Vec<Vec<AutomatonId>>,
    pub cuts: Vec<Cut>,
    pub steps: Vec<ProofStep>,
    /// The program assumes these at each of its points.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lemmas: Vec<ProvedLemma>,
    /// If given, this is the whole proof, and there is no program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invariant: Option<Invariant>,
}

/// A condition that is true at every point of a run before any ERROR, with its proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProvedLemma {
    pub condition: Statement,
    /// One for each of [`ProvedLemma::claims`].
    pub cases: Vec<Proof>,
}

impl ProvedLemma {
    /// The cases of the runs without ERROR that end where the condition is false. There is at most one.
    pub fn claims(&self, network: &Network) -> Result<Vec<Case>, Rejection> {
        let mut claims =
            cases(network, &Query::always(self.condition.condition(network)?)).ok_or("a lemma has no cases")?;
        claims.retain(|case| case.kind == CaseKind::ErrorFree);
        Ok(claims)
    }
}

/// Weights of rows. An inequality's weight is not negative.
pub type Multipliers = Vec<(RowId, i64)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ProofStep {
    /// Adds a weighted sum of rows as a new row.
    Combine(Multipliers),
    /// Adds a clause that follows from the network, and the sums that it names.
    Lemma(Lemma),
    /// Narrows the variables' bounds for good by what one constraint implies.
    Tighten(Constraint),
    /// Adds a clause, because assuming it false leads to a contradiction. The empty clause ends the proof.
    Learn { clause: Vec<Literal>, by: Argument },
}

impl ProofStep {
    /// Adds what the step would add to the program, so that later steps' numbers mean something.
    /// It checks no argument: that is the checker's work.
    pub fn extend(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        let program = &mut encoding.program;
        match self {
            Self::Combine(multipliers) => {
                if !Combination::new(program, multipliers).is_some_and(|sum| sum.add_to(program)) {
                    return Err("the multipliers name no row or an inequality, or overflow".into());
                }
            }
            Self::Lemma(lemma) => lemma.apply(encoding)?,
            Self::Tighten(_) => {}
            Self::Learn { clause, .. } => _ = program.clause(clause.clone(), Origin::Derived),
        }
        Ok(())
    }
}

/// A row or a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    Row(RowId),
    Clause(ClauseId),
}

/// How a contradiction comes about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// Narrowing the bounds by these constraints, in order, leaves some variable no value.
    Chain(Vec<Constraint>),
    /// The weighted sum of rows, and of the rows that clauses imply, cannot be met within the bounds.
    Farkas(Ray),
    /// In the weighted sum of equations, the unfixed variables have a common factor that the rest lacks.
    Divisibility(Multipliers),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ray {
    pub rows: Multipliers,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<(ClauseId, i64)>,
}

/// A fact about all runs that the flow equations do not imply.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Lemma {
    #[serde(rename = "fence")]
    Siphon(Siphon),
    Supply(Supply),
    Threshold(Threshold),
    /// The steps before the first of these events get equations of their own, and enable it.
    Prefix {
        segment: usize,
        events: Vec<EventId>,
    },
}

impl Lemma {
    /// What reports call it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Siphon(Siphon { direction: Direction::Forwards, .. }) => "siphon",
            Self::Siphon(Siphon { direction: Direction::Backwards, .. }) => "trap",
            Self::Supply(_) => "supply",
            Self::Threshold(_) => "threshold",
            Self::Prefix { .. } => "prefix",
        }
    }

    /// The segment that the lemma is about.
    pub fn segment_mut(&mut self) -> &mut usize {
        let (Self::Siphon(Siphon { segment, .. })
        | Self::Supply(Supply { segment, .. })
        | Self::Threshold(Threshold { segment, .. })
        | Self::Prefix { segment, .. }) = self;
        segment
    }

    /// Checks the lemma against the network and adds it to the program.
    pub fn apply(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        match self {
            Self::Siphon(siphon) => siphon.apply(encoding),
            Self::Supply(supply) => supply.apply(encoding),
            Self::Threshold(threshold) => threshold.apply(encoding),
            Self::Prefix { segment, events } => {
                let exists = |event: &EventId| event.index() < encoding.incidence.event_count();
                if *segment >= encoding.segments.len() || !events.iter().all(exists) {
                    return Err("the prefix names no segment or event".into());
                }
                if encoding.prefixes >= MOST_PREFIXES {
                    return Err("there are too many prefixes".into());
                }
                encoding.add_prefix(*segment, events);
                Ok(())
            }
        }
    }
}
