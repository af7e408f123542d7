//! Who found something, and how large the job was.

/// The engine that a strategy belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    Flow,
    Reach,
}

/// The size of the job behind a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    pub method: Method,
    /// Columns and rows of the integer program.
    pub program: Option<(usize, usize)>,
    /// States stored.
    pub states: Option<u64>,
}

impl Work {
    /// With nothing to measure.
    pub fn by(method: Method) -> Self {
        Self { method, program: None, states: None }
    }

    pub fn flow(variables: usize, constraints: usize) -> Self {
        Self { program: Some((variables, constraints)), ..Self::by(Method::Flow) }
    }

    pub fn reach(states: Option<u64>) -> Self {
        Self { states, ..Self::by(Method::Reach) }
    }
}
