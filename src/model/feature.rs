//! What a network may have beyond automata and counters. Whatever is not valid for one of these
//! declines it by an exhaustive `match`, so that the compiler finds the place when another is added.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Priority,
    /// A set of initial markings that is more than `copies(any)`.
    Parameters,
    Guards,
    Transfers,
    /// Fairness is assumed, and not simply of each event: see `Network::fair_actions`.
    Actions,
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Priority => "priority",
            Self::Parameters => "parameters",
            Self::Guards => "guards on counts",
            Self::Transfers => "resets, transfers or broadcasts to copies",
            Self::Actions => "fairness of chosen events, or of events with data",
        })
    }
}
