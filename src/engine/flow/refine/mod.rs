//! Ways to rule out a solution that belongs to no run. Each proposes; the checker justifies.

mod connectivity;
mod cuts;
mod guards;
mod order;
mod siphons;
mod traps;

pub use cuts::next_cut;
pub use guards::prefixes;
pub use order::wider_products;
pub use siphons::never_marked;

use super::candidate::Candidate;
use crate::kernel::proof::Lemma;

/// A refinement of the flow equations. Switching one off can only turn a verdict into `unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refinement {
    /// A cycle carries flow only if the run reaches it.
    Connectivity,
    /// A set of states that can never be emptied is not empty.
    Traps,
    /// An event happens only if something has enabled it.
    Guards,
    /// A few processes that conflict are composed.
    Order,
    /// The run is cut at the first or last occurrence of an event.
    Cuts,
    /// Counts are whole numbers.
    Divisibility,
}

impl Refinement {
    /// Every refinement.
    pub const ALL: &[Self] =
        &[Self::Connectivity, Self::Traps, Self::Guards, Self::Order, Self::Cuts, Self::Divisibility];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Connectivity => "connectivity",
            Self::Traps => "traps",
            Self::Guards => "guards",
            Self::Order => "order",
            Self::Cuts => "cuts",
            Self::Divisibility => "divisibility",
        }
    }
}

/// How the flow engine works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The refinements to do without.
    pub without: Vec<Refinement>,
}

impl Settings {
    pub(crate) fn uses(&self, refinement: Refinement) -> bool {
        !self.without.contains(&refinement)
    }
}

type Finder = fn(&Candidate, usize) -> Vec<Lemma>;

/// Lemmas that hold of every solution come before those about the flows that this one leaves unused.
const FINDERS: [&[(Refinement, Finder)]; 3] = [
    &[
        (Refinement::Traps, traps::emptied),
        (Refinement::Guards, guards::never_enabled),
        (Refinement::Guards, guards::unmet_thresholds),
    ],
    &[(Refinement::Connectivity, connectivity::detached_cycles)],
    &[
        (Refinement::Guards, guards::not_enabled),
        (Refinement::Traps, traps::not_left),
        (Refinement::Guards, guards::short_supply),
    ],
];

/// Lemmas that the candidate breaks.
pub fn broken_lemmas(candidate: &Candidate, settings: &Settings) -> Vec<Lemma> {
    let segments = candidate.encoding.segments.iter().enumerate();
    let segments: Vec<_> = segments.filter(|(_, segment)| !segment.kind.is_step()).map(|(number, _)| number).collect();
    let mut lemmas = Vec::new();
    for tier in FINDERS {
        for (_, find) in tier.iter().filter(|(refinement, _)| settings.uses(*refinement)) {
            lemmas.extend(segments.iter().flat_map(|&segment| find(candidate, segment)));
        }
        if !lemmas.is_empty() {
            break;
        }
    }
    lemmas
}
