//! Who found something, and how large the job was.

use std::time::Duration;

/// The engine that a strategy belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    Flow,
    Reach,
    Symbolic,
    Induction,
    Dataflow,
}

impl Method {
    /// As `--engine` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flow => "flow",
            Self::Reach => "reach",
            Self::Symbolic => "symbolic",
            Self::Induction => "induction",
            Self::Dataflow => "dataflow",
        }
    }

    /// The Model Checking Contest's word for it.
    pub fn technique(self) -> &'static str {
        match self {
            Self::Flow => "STATE_EQUATIONS",
            Self::Reach => "EXPLICIT",
            Self::Symbolic => "DECISION_DIAGRAMS",
            Self::Induction => "SAT_SMT",
            Self::Dataflow => "ABSTRACTIONS",
        }
    }
}

/// The size of the job behind a finding. An engine fills in what it measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub method: Method,
    /// Columns and rows of the integer program.
    pub program: Option<(usize, usize)>,
    /// States stored.
    pub states: Option<u64>,
    /// Rounds of refinement, or frames of an induction.
    pub rounds: Option<u64>,
    pub lemmas: LemmaCounts,
    pub conflicts: Option<u64>,
    /// The time spent on linear programs.
    pub simplex: Option<Duration>,
    pub proof_steps: Option<u64>,
    /// The most nodes that a decision diagram had.
    pub peak_nodes: Option<u64>,
    /// The processes that a proof speaks of, and all that there are.
    pub processes: Option<(usize, usize)>,
}

impl Work {
    /// With nothing to measure.
    pub fn by(method: Method) -> Self {
        let (program, states, rounds, lemmas, conflicts, simplex, proof_steps, peak_nodes, processes) = <_>::default();
        Self { method, program, states, rounds, lemmas, conflicts, simplex, proof_steps, peak_nodes, processes }
    }

    pub fn flow(variables: usize, constraints: usize) -> Self {
        Self { program: Some((variables, constraints)), ..Self::by(Method::Flow) }
    }

    pub fn reach(states: Option<u64>) -> Self {
        Self { states, ..Self::by(Method::Reach) }
    }
}

/// How many lemmas there are of each kind, such as `traps`. No engine has more kinds than fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LemmaCounts([(&'static str, u64); 10]);

impl LemmaCounts {
    /// The kinds that have any.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.0.into_iter().filter(|&(_, count)| count > 0)
    }
}

/// Counts of one kind are added up.
impl FromIterator<(&'static str, u64)> for LemmaCounts {
    fn from_iter<I: IntoIterator<Item = (&'static str, u64)>>(counts: I) -> Self {
        let mut all = Self::default();
        for (kind, count) in counts {
            let entry = all.0.iter_mut().find(|entry| entry.0 == kind || entry.0.is_empty());
            let entry = entry.expect("there is room for every kind");
            *entry = (kind, entry.1 + count);
        }
        all
    }
}
