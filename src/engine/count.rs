//! What `explore` finds, by any engine.

use num_bigint::BigUint;

/// The size of a state graph, counted as LTSA does and, for a net, as the contest does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateCount {
    /// ERROR is not a state, and processes that have all terminated are in one state.
    pub states: BigUint,
    /// One for each way in which an event can happen in a state, those to ERROR included.
    pub transitions: BigUint,
    /// Whether a run gets stuck other than at proper termination.
    pub deadlock: bool,
    /// Whether a run reaches ERROR.
    pub error: bool,
    /// The most tokens in one place and in one state. Local states count as places.
    pub most_in_place: i128,
    pub most_in_marking: i128,
}
