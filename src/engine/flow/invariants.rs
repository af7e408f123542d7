//! Adds the network's linear invariants to a program.
//!
//! They follow from the flow equations, so they add nothing in logic. But they speak of tokens
//! alone, which lets propagation settle what would otherwise take a simplex solve for each case.

use std::sync::Arc;

use itertools::Itertools;

use super::solver::{Derivation, Solver};
use crate::engine::facts::{Invariants, Weighting, Weights};
use crate::kernel::encode::{Encoding, Incidence, Segment, SegmentKind};
use crate::kernel::ilp::{Meaning, Origin, RowId};
use crate::kernel::proof::Combination;
use crate::model::PlaceId;

/// Adds the invariants at each point of the run, and restates sums of counts in tokens.
pub fn add_invariants(invariants: &Invariants, encoding: &mut Encoding, solver: &mut Solver) {
    restate_counts(invariants, encoding, solver);
    let sizes = encoding.incidence.owners.iter().map(|places| Weighting {
        places: Arc::new(places.clone().map(|place| (PlaceId::new(place).0, 1)).collect()),
        choices: Arc::default(),
    });
    let sizes: Vec<_> = sizes.collect();
    let straight = encoding.segments.iter().take_while(|segment| !segment.kind.is_cycle());
    for point in 1..=straight.count() {
        for weighting in sizes.iter().chain(&invariants.weightings) {
            let (start, before, end) = (&encoding.points[0], &encoding.points[point - 1], &encoding.points[point]);
            if weighting.places.iter().all(|&(place, _)| before[place as usize] == end[place as usize]) {
                continue;
            }
            let terms = weighting
                .places
                .iter()
                .flat_map(|&(place, weight)| [(end[place as usize], weight), (start[place as usize], -weight)]);
            if encoding.program.derived_equation(terms.collect(), 0) {
                let segments = encoding.segments[..point].iter();
                let parts = segments.flat_map(|segment| laid_over(weighting, segment, &encoding.incidence));
                solver.add_derived(&encoding.program, Derivation { parts: parts.collect() });
            }
        }
    }
}

/// Where a sum of one segment's counts equals a sum of tokens, says so.
fn restate_counts(invariants: &Invariants, encoding: &mut Encoding, solver: &mut Solver) {
    for index in 0..encoding.program.rows.len() {
        let program = &encoding.program;
        if program.rows[index].origin != Origin::Definition {
            continue;
        }
        let counts =
            program.rows[index].terms.iter().filter_map(|&(var, weight)| match program.columns[var.index()].meaning {
                Meaning::Flow { segment, flow } => Some((segment, (flow, weight))),
                _ => None,
            });
        let (segments, counts): (Vec<_>, Vec<_>) = counts.unzip();
        let only = segments.iter().all_equal_value().ok().and_then(|&only| encoding.segments.get(only as usize));
        let Some(segment) = only.filter(|segment| segment.kind == SegmentKind::Run) else { continue };
        let Some((scale, weighting)) = invariants.cancelling(&encoding.incidence, counts) else { continue };
        let mut parts = laid_over(&weighting, segment, &encoding.incidence).to_vec();
        parts.push((RowId::new(index), Arc::new(vec![(0, scale)])));
        let derivation = Derivation { parts };
        if Combination::new(program, &derivation.multipliers()).is_some_and(|sum| sum.add_to(&mut encoding.program)) {
            solver.add_derived(&encoding.program, derivation);
        }
    }
}

fn laid_over(weighting: &Weighting, segment: &Segment, incidence: &Incidence) -> [(RowId, Arc<Weights>); 2] {
    let first_choice = RowId::new(segment.first_row.index() + incidence.place_count());
    [(segment.first_row, Arc::clone(&weighting.places)), (first_choice, Arc::clone(&weighting.choices))]
}
