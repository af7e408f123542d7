//! What a proof consists of. `docs/certificates.md` describes the same as JSON.

use serde::{Deserialize, Serialize};

use super::{Combination, Direction, Rejection, Siphon, Supply};
use crate::kernel::encode::{Cut, Encoding};
use crate::kernel::ilp::{ClauseId, Literal, Origin, RowId};
use crate::model::AutomatonId;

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
#[serde(rename_all = "snake_case")]
pub enum Lemma {
    #[serde(rename = "fence")]
    Siphon(Siphon),
    Supply(Supply),
}

impl Lemma {
    /// What reports call it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Siphon(Siphon { direction: Direction::Forwards, .. }) => "siphon",
            Self::Siphon(Siphon { direction: Direction::Backwards, .. }) => "trap",
            Self::Supply(_) => "supply",
        }
    }

    /// The segment that the lemma is about.
    pub fn segment_mut(&mut self) -> &mut usize {
        let (Self::Siphon(Siphon { segment, .. }) | Self::Supply(Supply { segment, .. })) = self;
        segment
    }

    /// Checks the lemma against the network and adds it to the program.
    pub fn apply(&self, encoding: &mut Encoding) -> Result<(), Rejection> {
        match self {
            Self::Siphon(siphon) => siphon.apply(encoding),
            Self::Supply(supply) => supply.apply(encoding),
        }
    }
}
